import json
import os
import pty
import signal
import subprocess

import httpx

from landing.submit.commands import approve
from landing.wiring import loop_of
from tests.deploy.deployment import Deployment, traits
from tests.landing.entrypoints.http.site import OUTSIDE_SUPERVISOR
from tests.support.project import until


def start(project, command):
    process = project.spawn(command, "--port", 0, "--json", stdout=subprocess.PIPE)
    with process.stdout:
        return process, json.loads(process.stdout.readline())["url"]


def status(url):
    return httpx.get(f"{url}/api/status", trust_env=False).json()


def output(project):
    return (project.folder / "process-0.log").read_text()


def test_serve_runs_no_lane_logs_no_token_and_stops_cleanly(project):
    project.start("")
    token = project.cli("token", "operator").out.strip()
    process, url = start(project, "serve")

    assert url.startswith("http://127.0.0.1:")
    assert not status(url)["lane"]["running"]
    process.send_signal(signal.SIGINT)

    assert process.wait(30) == 0
    assert token not in output(project)


def test_on_a_terminal_serve_prints_a_link_that_signs_in(project):
    project.start("")
    screen, terminal = pty.openpty()
    project.spawn("serve", "--port", 0, stderr=terminal)
    os.close(terminal)

    with open(screen) as lines:
        link = lines.readline().strip()

    assert link.endswith(f"/#token={project.cli('token', 'operator').out.strip()}")


def test_up_is_a_plain_queue_until_the_policy_gains_a_process(project):
    agent = Deployment(project).create()
    with_a_process = agent.policy()
    project.commit({"landing.toml": with_a_process["landing.toml"].partition("[deploy]")[0]})
    process, url = start(project, "up")
    until(lambda: "no [deploy] table" in output(project))

    policy = project.submit("deploy", with_a_process)
    until(lambda: project.fate(policy)[0] == "held")
    approve(project.lane, policy)
    agent.serving("v1")
    change = project.submit("v2", traits("v2"))
    until(lambda: project.fate(change) == ("running", "released"))

    assert agent.ask()["version"] == "v2"
    assert status(url)["live"]["commit"] == project.trunk()
    os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does, to the group that it leads
    assert process.wait(30) == 0
    assert agent.instances() == []
    assert not project.status().lane.running
    assert output(project).count("Deploy 1: Building the release.") == 1


def test_up_leaves_restarts_to_an_outside_supervisor(project):
    project.start(OUTSIDE_SUPERVISOR)
    start(project, "up")

    landing = project.submit("tax", {"shop/tax.py": "RATE = 21\n"})

    assert project.cli("deploy", "next", "--wait", 60, "--json").json["landings"] == [landing]


def test_up_starts_no_agent_beside_a_lane_that_is_already_running(project):
    agent = Deployment(project).create()
    with loop_of(project.lane) as other:
        other.start()

        assert project.cli("up", "--port", 0, "--json").error == "already-running"
        assert agent.history() == []


def test_up_ends_if_another_supervisor_has_the_process(project):
    agent = Deployment(project).start()
    try:
        reply = project.cli("up", "--port", 0)

        assert reply.code == 1
        assert "supervisor-running" in reply.err
        assert agent.ask()["version"] == "v1"
    finally:
        agent.stop()
