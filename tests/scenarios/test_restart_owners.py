"""Other owners of the process: a real supervisord, the example supervisor, and systemd's units."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.deploy.deployment import CRASHES_IN_PROBATION, traits
from tests.support.project import until

pytestmark = pytest.mark.slow

pytest_plugins = ["tests.deploy.fixtures"]

OPS = Path(__file__).parents[2] / "ops"
PROGRAMS = Path(sys.executable).parent
SUPERVISORD = """
[supervisord]
nodaemon = true
logfile = {folder}/supervisord.log
pidfile = {folder}/supervisord.pid
childlogdir = {folder}
[unix_http_server]
file = {folder}/socket
[supervisorctl]
serverurl = unix://{folder}/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface
[program:agent]
command = {launch} python -m agent
autostart = false
autorestart = false
startsecs = 0
stopasgroup = true
"""


@pytest.fixture
def supervisorctl(agent, project):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        settings = Path(folder, "supervisord.conf")
        launch = shlex.quote(str(agent.home / "launch"))
        settings.write_text(SUPERVISORD.format(folder=folder, launch=launch))
        command = [PROGRAMS / "supervisord", "-c", settings]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as daemon:
            try:
                until(Path(folder, "socket").exists)
                yield [str(PROGRAMS / "supervisorctl"), "-c", str(settings)]
            finally:
                agent.stop()
                daemon.terminate()


def test_supervisord_restarts_the_process_and_the_lane_still_rolls_back(
    agent, project, supervisorctl
):
    boots = "def before(): print(VERSION, file=open('data/boots', 'a'))\n"
    agent.start(
        code=boots,
        command=None,
        restart=[*supervisorctl, "restart", "agent"],
        stop=[*supervisorctl, "stop", "agent"],
        shared=["data/"],
        snapshot=["data/"],
    )
    first = agent.ask()
    assert (first["cwd"], first["env"]["LANDING_RELEASE"]) == (agent.live.path, agent.live.release)

    fatal = agent.release("fatal", traits("v2", boots + CRASHES_IN_PROBATION))

    assert project.fate(fatal) == ("rolled-back", "not-ready")
    assert agent.ask()["release"] == first["release"]
    assert (agent.files / "data/boots").read_text().split() == ["v1"] * 3
    project.run()
    fix = agent.release("fatal", traits("v3"), start="fatal")
    agent.stop()
    assert (project.fate(fix), agent.problems()) == (("running", "released"), {})
    assert agent.instances() == [agent.serving("v3")["pid"]], "it is not the supervisor's to end"


def test_another_owners_process_is_watched_too_and_outlives_the_supervisor(
    agent, project, supervisorctl
):
    formats = "def probed(count): Path('prompts/system.md').read_text().format()"
    restart = [*supervisorctl, "restart", "agent"]
    agent.start(code=formats, command=None, restart=restart, start_timeout=2).stop()
    agent.supervise()
    until(lambda: project.status().process.health == "serving")
    assert agent.notes() == ["started v1"]

    bad = agent.land("bad", {"prompts/system.md": "answer in {json"})

    until(lambda: project.fate(bad) == ("rolled-back", "not-ready"))
    assert agent.ask()["prompt"] == "Be brief."


def test_the_example_supervisor_deploys_and_rolls_back(agent, project):
    agent.create(command=None, probation=0.1)
    example = [sys.executable, OPS / "examples/outside_supervisor.py", f"{agent.url}/health"]
    env = {**os.environ, "PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    with subprocess.Popen(
        [*example, "python", "-m", "agent"], cwd=project.path, env=env
    ) as outside:
        try:
            assert agent.settled().state == "live"

            fatal = agent.release("fatal", traits("v2", CRASHES_IN_PROBATION))

            assert project.fate(fatal) == ("rolled-back", "reported")
            assert agent.ask()["release"] == agent.live.path
            assert agent.notes() == ["started v1", "started v2", "started v1"]
        finally:
            outside.terminate()
    assert agent.instances() == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    units = [each.name.replace("@", "@srv-agent") for each in (OPS / "systemd").iterdir()]
    env = {
        **os.environ,
        "SYSTEMD_UNIT_PATH": f"{OPS / 'systemd'}:",
        "XDG_RUNTIME_DIR": str(tmp_path),
    }

    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", *units], env=env, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert [line for line in done.stderr.splitlines() if "agent" in line or "landing" in line] == []


def test_what_a_restart_command_leaves_running_is_left_alone(agent, project):
    pid_file = agent.folder / "pid"
    agent.create(command=None, restart=f"python -m agent & echo $! > {pid_file}").supervise()
    try:
        assert agent.settled().state == "live"
        assert agent.ask()["pid"] == int(pid_file.read_text())
    finally:
        with suppress(ProcessLookupError):
            os.kill(int(pid_file.read_text()), signal.SIGTERM)


def test_state_is_not_touched_if_the_owner_cannot_stop_the_process(agent, project):
    agent.create(command=None, restart="true", stop="exit 4", migrate='echo ran >> "$NOTES"')
    agent.supervise()

    assert agent.settled().reason == "host-error"
    assert "`exit 4` exited with 4" in agent.problems()["host-error"]
    assert agent.notes() == []
