"""With `listen`, clients wait through a restart."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from deploy.runtime.shell import in_place
from deploy.supervisor import probes
from tests.deploy.deployment import traits
from tests.support.project import until

pytest_plugins = ["tests.deploy.fixtures"]

APPS = """
import json
from agent.traits import VERSION

BODY = json.dumps({"version": VERSION}).encode()


def wsgi(_, start):
    start("200 OK", [])
    return [BODY]


async def asgi(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": BODY})
"""
UVICORN = "python -m uvicorn --lifespan off apps:asgi"
GUNICORN = pytest.param("cd . && A=1 gunicorn -w 2 apps:wsgi", marks=pytest.mark.needs("gunicorn"))


@pytest.fixture
def address(agent):
    return f"127.0.0.1:{agent.port}"


@pytest.mark.parametrize("command", [f"{UVICORN} --fd 3", GUNICORN])
def test_no_connection_is_refused_through_a_restart_and_a_rollback(agent, address, command):
    agent.start({"apps.py": APPS}, command=command, listen=address)
    done = threading.Event()

    def keep_connecting():
        while not done.wait(0.02):
            socket.create_connection(("127.0.0.1", agent.port)).close()

    with ThreadPoolExecutor(1) as thread:
        client = thread.submit(keep_connecting)
        try:
            agent.release("v2", traits("v2"))
            assert agent.ask() == {"version": "v2"}
            agent.release("v3", traits("v3", "raise RuntimeError"))
            assert agent.ask() == {"version": "v2"}
        finally:
            done.set()
        client.result()
    agent.stop()
    socket.create_server(("127.0.0.1", agent.port)).close()


def test_a_release_can_take_up_listen_and_drop_it_again(agent, address):
    agent.start({"apps.py": APPS})

    agent.release("on", agent.policy(command=f"{UVICORN} --fd 3", listen=address))
    assert agent.ask() == {"version": "v1"}
    agent.release("off", agent.policy())

    assert "pid" in agent.ask()


def test_an_address_that_is_taken_blames_nobody(agent, address):
    with socket.create_server(("127.0.0.1", agent.port)):
        agent.create(listen=address).supervise()

        assert "listens at" in until(lambda: agent.problems().get("already-serving"))


def test_a_drain_that_nobody_took_is_not_left_for_the_next_process():
    with socket.create_server(("127.0.0.1", 0)) as held:
        url = f"http://127.0.0.1:{held.getsockname()[1]}/drain"

        assert "timed out" in probes.ask_http("POST", url, 0.1, threading.Event())

        with held.accept()[0] as link:
            assert link.recv(100) == b""


@pytest.mark.parametrize(
    "command",
    [
        "<>serve --port $PORT >> log 2>&1",
        """. ./env; cd "my app" && A='b; c' D=e <>serve 'x && y'""",
        "set -e\n<>serve \\\n  --loud",
        "exec serve",
        "serve | tee log",
        "serve & wait",
        "while true; do serve; done",
        "serve; exit $?",
        "serve $(date; true)",
    ],
)
def test_the_last_command_of_a_plain_string_takes_the_shells_pid(command):
    assert in_place(command.replace("<>", "")) == command.replace("<>", "exec ")
