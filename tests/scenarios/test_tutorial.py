"""docs/tutorial.md, run as it is written, but on free ports."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
MARK = "--- next step ---"


def steps_of(page):
    """Each command or script, with the lines that it is said to print."""
    for kind, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", page):
        if kind == "sh":
            yield f"set -e\n{block}set +e", []
        else:
            for command, output in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", block):
                yield command, output.splitlines()


def on_free_ports(page):
    with ExitStack() as held:
        for port in ("8101", "8102"):
            free = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            page = re.sub(rf"\b{port}\b", str(free), page)
    return page


@pytest.mark.slow
@pytest.mark.needs("curl")
def test_the_tutorial_prints_what_it_says(tmp_path):
    steps = list(steps_of(on_free_ports(PAGE.read_text())))
    script = "trap 'kill $(jobs -p) 2>/dev/null' EXIT\n"
    script += "".join(f"{command}\necho '{MARK}'\n" for command, _ in steps)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    ran = subprocess.run(
        ["timeout", "400", "bash", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    printed = ran.stdout.split(MARK)[:-1]
    assert len(printed) == len(steps) > 20, ran.stdout
    for (command, lines), output in zip(steps, printed, strict=True):
        for line in lines:
            pattern = ".*".join(map(re.escape, line.split("…")))
            assert re.search(f"(?m)^{pattern} *$", output), f"{command}\n{output}"
