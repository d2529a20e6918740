"""The part of a set-up step's key that is known before it runs."""

import glob
import hashlib
import json
import os
import platform
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from deploy.runtime.setup_cache.reads import overlap
from deploy.runtime.setup_cache.sources import content
from deploy.runtime.steps import SetupStep, spelled

# Not every variable, or a release would never share the install of the checks before it.
_STEERS_A_BUILD = re.compile(
    r"(PIP|UV|POETRY|NPM_CONFIG|YARN|PNPM|VITE|NEXT_PUBLIC|REACT_APP)_\w+"
    r"|NODE_(ENV|OPTIONS)|CC|CXX|(C|CPP|CXX|LD)FLAGS",
    re.IGNORECASE,
)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def inputs(tree: Path, step: SetupStep, generated: Collection[str]) -> list[tuple[str, str]]:
    """Return the files that the step names as inputs, each with a digest."""
    names = sorted({name for name in _matches(tree, step) if not overlap([name], generated)})
    return [(name, content((tree / name).resolve())) for name in names]


def _matches(tree: Path, step: SetupStep) -> Iterator[str]:
    for pattern in step.inputs:
        literal_brackets = pattern.replace("[", "[[]")
        for whole in (literal_brackets, f"{literal_brackets}/**"):
            for name in glob.iglob(whole, root_dir=tree, recursive=True, include_hidden=True):
                path = PurePosixPath(name)
                if {".git", "__pycache__"}.isdisjoint(path.parts) and (tree / name).is_file():
                    yield str(path)


def surroundings(
    tree: Path, step: SetupStep, env: Mapping[str, str], interpreter: Collection[str]
) -> object:
    """Return what decides the step outside the tree: the machine, its programs, some variables."""
    command = spelled(step.run)
    named = set(re.findall(r"\$\{?(\w+)", command)) - {"PWD", "PATH"}
    variables = sorted(v for v in env.items() if v[0] in named or _STEERS_A_BUILD.fullmatch(v[0]))
    words = {"node", *re.findall(r"[\w./+-]+", command)}
    path = env.get("PATH", os.defpath)
    found = (shutil.which(word, path=path) for word in words if "/" not in word or word[0] == "/")
    programs = {Path(each).resolve() for each in (*found, *interpreter) if each}
    times = [(str(p), p.stat().st_mtime_ns) for p in programs if not p.is_relative_to(tree)]
    return [step.run, step.cwd, step.outputs, platform.machine(), variables, sorted(times)]
