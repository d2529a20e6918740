"""`landing up` as the first process of a PID namespace, as in a container."""

import json
import os
import signal

import pytest

from tests.support.project import LANDING, SHOP, until

pytestmark = [pytest.mark.slow, pytest.mark.needs("bwrap")]

AGENT = """
trap 'echo stopped >> data/diary; exit' TERM
echo started >> data/diary
while :; do sleep 1 & wait; done
"""
DEPLOY = """
[deploy]
command = ["sh", "agent.sh"]
shared = ["data/"]
probation = 0
"""


def start(project):
    """The container, and the pid that its first process has outside it."""
    reading, writing = os.pipe()
    apart = ["--unshare-pid", "--as-pid-1", "--die-with-parent", "--info-fd", str(writing)]
    command = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", *apart, *LANDING]
    container = project.spawn("up", "--port=0", command=command, pass_fds=[writing])
    os.close(writing)
    with open(reading) as info:
        return container, json.load(info)["child-pid"]


def test_it_stops_the_agent_on_term_and_comes_back_after_kill(project):
    project.start(DEPLOY, {**SHOP, "agent.sh": AGENT})
    diary = project.home / "shared/data/diary"

    def starts():
        return diary.read_text().count("started") if diary.exists() else 0

    container, first = start(project)
    until(lambda: project.status().live and starts() == 1)
    os.kill(first, signal.SIGKILL)
    container.wait(60)
    diary.unlink()  # The guardian may have stopped the agent before the kernel killed both.

    container, first = start(project)
    until(starts)
    os.kill(first, signal.SIGTERM)

    assert container.wait(60) == 0
    assert diary.read_text().split() == ["started", "stopped"]
