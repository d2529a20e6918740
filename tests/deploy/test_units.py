"""The systemd units, read as systemd reads them."""

import ctypes
import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UNITS = pytest.mark.parametrize("unit", ["landing-run@.service", "landing-supervise@.service"])


def values(unit, key, **specifiers):
    found = re.findall(rf"^{key}=(.*)", (ROOT / "ops/systemd" / unit).read_text(), re.MULTILINE)
    return [re.sub("%(.)", lambda name: str(specifiers[name[1]]), value) for value in found]


def matches(pattern):
    """By glob(3), which takes a backslash for an escape. Python's glob does not."""
    return ctypes.CDLL(None).glob(os.fsencode(pattern), 0, None, ctypes.c_buffer(256)) == 0


@UNITS
@pytest.mark.parametrize(
    ("repository", "instance", "file"),
    [
        ("/srv/my-agent", r"srv-my\x2dagent", "landing/srv/my-agent.env"),
        ("/srv/agent", "srv-agent", "landing/srv-agent.env"),
    ],
)
def test_the_environment_file_is_found(tmp_path, unit, repository, instance, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).touch()

    patterns = values(unit, "EnvironmentFile", E=tmp_path, f=repository, i=instance)

    assert any(matches(pattern.removeprefix("-")) for pattern in patterns)


@UNITS
def test_path_has_the_readmes_install(unit):
    install = re.search(r'PATH="\$PATH:\$HOME(\S+)"', (ROOT / "README.md").read_text())[1]

    [path] = values(unit, "Environment=PATH", h="/home/ada")

    assert f"/home/ada{install}" in path.split(":")
