import json
import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from landing import api
from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.scenes import Play
from landing.entrypoints.demo.stage import DemoFailedError, staged
from tests.support.project import LANDING

pytestmark = pytest.mark.slow


@pytest.fixture
def temp(tmp_path):
    (tmp_path / "temp dir").mkdir()
    return tmp_path / "temp dir"


@pytest.fixture
def demo(tmp_path, temp):
    """Starts `landing demo` for someone with no git identity, and awkward settings."""
    home, started = tmp_path / "home", []
    home.mkdir()
    (home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT", "XDG"))}
    env |= {
        "HOME": str(home),
        "TMPDIR": str(temp),
        "LANDING_ROLE": "agent",
        "LANDING_REPO": str(home),
    }

    def start(*options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*LANDING, "demo", *options]
        started.append(subprocess.Popen(command, cwd=home, env=env, process_group=0, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.communicate()
    assert [each.name for each in home.iterdir()] == [".gitconfig"]


def descendants_of(process):
    return psutil.Process(process.pid).children(recursive=True)


def working_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)):
                found.append(process)
    return found


def test_the_demo_shows_each_fate_and_ada_reads_the_result_of_its_own_change(demo, temp):
    process = demo("--json", "--keep")
    out, told = process.communicate()

    assert process.returncode == 0, out + told
    report = json.loads(out)
    landings = {each["name"]: each["landing"] for each in report["scenes"] if each["landing"]}
    assert {
        name: (each["verification"]["tier"], each["state"], each["reason"])
        for name, each in landings.items()
    } == {
        "prompt": (1, "running", "deploy-skipped"),
        "ui": (2, "running", "released"),
        "core": (3, "running", "released"),
        "broken": (3, "rejected", "check-failed"),
        "fatal": (3, "rolled-back", "crashed"),
        "fix": (3, "running", "released"),
        "self": (3, "running", "released"),
    }
    assert told.count("   ✓") == sum(len(each["claims"]) for each in report["scenes"])
    assert working_in(temp) == []
    assert list(temp.iterdir()) == [Path(report["repository"]).parent]

    # Ada proposed this from inside its release. The process that replaced it read the outcome.
    assert [each["topic"] for each in report["scenes"][-1]["claims"]][:3] == [
        "wait",
        "deploy",
        "status",
    ]
    with api.connect(report["repository"]) as lane:
        status = lane.status(agent="ada")
    [own] = status.landings
    assert (own.id, own.branch, own.merged) == (landings["self"]["id"], None, status.live.commit)
    assert Path(status.live.path, "agent/generation.py").read_text() == "GENERATION = 2\n"


def test_ctrl_c_leaves_no_process_and_no_folder(demo, temp):
    process = demo()
    next(line for line in process.stdout if "submitted as landing 2" in line)
    started = descendants_of(process)

    os.killpg(process.pid, signal.SIGINT)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate()

    assert (process.returncode, errors.strip()) == (130, "")
    assert len(started) >= 4, "the lane and the supervisor, each with its guardian"
    assert [each for each in started if each.is_running()] == []
    assert (working_in(temp), list(temp.iterdir())) == ([], [])


def test_a_claim_that_does_not_hold_ends_the_demo(temp, capsys):
    narrator = Narrator(stderr=False)

    with staged(temp, threading.Event()) as stage:
        play = Play(stage, narrator)
        play.start()
        release = Path(api.Client(stage.lane).status().live.path)
        (release / "prompts").chmod(0o755)
        (release / "prompts/3-stray.md").write_text("Greeting: Boo\n")
        with pytest.raises(DemoFailedError, match="Ahoy"):
            play.prompt_edit()

    assert "✗ Ada" in capsys.readouterr().out
    assert working_in(temp) == []
