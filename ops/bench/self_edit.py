"""A public agent is adopted, and then changes itself, with its own tools and a scripted model.

    python -m ops.bench.self_edit nanobot|bub CLONE --registries HOST,... [--adopt-only]

CLONE is a clone of HKUDS/nanobot at 3852956a, or of bubbuild/bub at 5e11ec55, and the script
commits to its trunk. If it has a policy there already, the adoption is left out.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TypeVar

from landing import api
from ops.bench.self_edit_agents import AGENTS, MEMORY, Agent, Scene, ToolCall
from ops.bench.support import LANDING, Cost, call, cost_of, print_table

_T = TypeVar("_T")


class Model(BaseHTTPRequestHandler):
    """Answers a turn with the tool calls that are due, one at a time. As a proxy, it refuses."""

    due: list[ToolCall] = []

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message: dict[str, object] = {"role": "assistant", "content": "Done."}
        if calls := bool(self.due and request.get("tools")):
            name, arguments = self.due.pop(0)
            function = {"name": name, "arguments": json.dumps(arguments)}
            tool = {"index": 0, "id": f"c{time.time_ns()}", "type": "function"}
            message |= {"content": None, "tool_calls": [tool | {"function": function}]}
        streams = request.get("stream")
        choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        choices = [choice | {"delta" if streams else "message": message}]
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        kind = "chat.completion.chunk" if streams else "chat.completion"
        about = {"id": "0", "object": kind, "created": 0, "model": "mock"}
        body = json.dumps(about | {"choices": choices, "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if streams else body).encode())

    def log_message(self, *_: object) -> None:
        pass


def until(condition: Callable[[], _T | None], timeout: float = 1800) -> _T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise SystemExit("It did not come to pass. See `landing status`.")
        time.sleep(0.5)
    return value


def is_at_rest(lane: api.Client) -> bool:
    status = lane.status()
    is_deployed = status.live and status.live.commit == status.trunk.commit and not status.deploy
    is_serving = status.process and status.process.health == "serving" and not status.process.search
    return bool(is_deployed and is_serving and all(each.done for each in status.landings))


def environment(
    agent: Agent, home: Path, ports: tuple[int, int], registries: str
) -> dict[str, str]:
    """The agent gets a home of its own and no key. It can reach the model, and the registries."""
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{model.server_port}"
    kept = ("PATH", "LANG", "XDG_", "SSL_CERT_", "NODE_EXTRA_CA_", "UV_", "PIP_", "PYENV_", "NPM_")
    return {
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
        "XDG_STATE_HOME": str(Path.home() / ".local/state"),
        "NPM_CONFIG_CACHE": str(Path.home() / ".npm"),
        **{name: value for name, value in os.environ.items() if name.startswith(kept)},
        **agent.configure(home, url, *ports),
        "HOME": str(home),
        "http_proxy": url,
        "https_proxy": url,
        "no_proxy": f"127.0.0.1,localhost,{registries}",
    }


@dataclass(frozen=True)
class Trial:
    agent: Agent
    clone: Path
    env: dict[str, str]
    health_port: int
    chat_port: int

    def adopt(self) -> None:
        """The steps of docs/adopting.md, with no edit between them."""

        def landing(*arguments: str) -> None:
            subprocess.run([LANDING, *arguments], cwd=self.clone, env=self.env, check=True)

        def commit(title: str, *paths: str) -> None:
            call("git", "add", *paths, cwd=self.clone)
            call("git", "commit", "-m", title, cwd=self.clone)

        def up() -> None:
            with self.up():
                pass

        for path, text in self.agent.plugin.items():
            (self.clone / path).parent.mkdir(exist_ok=True)
            (self.clone / path).write_text(text)
        if self.agent.plugin:
            commit("Add a channel on loopback", *self.agent.plugin)
        steps: dict[str, Callable[[], None]] = {
            "init": partial(landing, "init"),
            "doctor --deploy --write": partial(landing, "doctor", "--deploy", "--write"),
            "git commit": partial(commit, "Set the policy", "landing.toml"),
            "up, until it serves, and its stop": up,
        }
        costs = {name: cost_of(step)[1] for name, step in steps.items()}
        print_table(("Step", "Takes"), [*costs.items(), ("All", sum(costs.values(), Cost()))])

    @contextmanager
    def up(self) -> Iterator[api.Client]:
        command = [LANDING, "up", "--port", "0"]
        with (
            api.connect(self.clone) as lane,
            subprocess.Popen(command, cwd=self.clone, env=self.env) as up,
        ):
            try:
                until(lambda: up.poll() is not None or (is_at_rest(lane) and self.mood()))
                if up.returncode is not None:
                    raise SystemExit(f"`landing up` exited with {up.returncode}.")
                yield lane
            finally:
                up.terminate()

    def mood(self) -> str | None:
        """None while the agent does not answer."""
        link = HTTPConnection("127.0.0.1", self.health_port, timeout=30)
        with suppress(OSError, HTTPException), closing(link):
            link.request("GET", "/health")
            return link.getresponse().getheader("X-Mood", "none")
        return None

    def say(self, lane: api.Client, text: str) -> None:
        live = until(lambda: lane.status().live)
        chat = ("python", "-c", self.agent.chat, str(self.chat_port), text)
        call(live.launch, *chat, cwd=Path(live.path))

    def play(self, lane: api.Client, scene: Scene) -> tuple[object, ...]:
        before, began = lane.status(), time.monotonic()
        assert before.live is not None
        number = max((each.id for each in before.landings), default=0) + 1
        Model.due += scene.first
        for path, old, new in scene.edits:
            Model.due.append(self.agent.edit(f"{before.live.path}/{path}", old, new))
        mood = scene.mood or self.mood()
        for text in filter(None, (scene.title, scene.then_say)):
            self.say(lane, text)
        until(lambda: any(each.id == number and each.done for each in lane.status().landings))
        until(lambda: is_at_rest(lane))
        landing, live = lane.show(number), until(lambda: lane.status().live)
        path, _, new = scene.edits[-1]
        on_trunk = new in call("git", "show", f"{live.commit}:{path}", cwd=self.clone)
        if (landing.state, on_trunk) != (scene.ends, scene.ends == "running"):
            raise SystemExit(f"{scene.title}: {landing.state}. {landing.message}")
        until(lambda: self.mood() == mood)
        until(lambda: call("git", "status", "--porcelain", cwd=Path(live.path)) == "")
        return scene.title, landing.state, landing.reason, f"{time.monotonic() - began:.0f}"

    def change_itself(self) -> None:
        with self.up() as lane:
            Model.due += self.agent.remember
            self.say(lane, MEMORY)
            rows = [self.play(lane, scene) for scene in self.agent.scenes]
            problems = [problem.message for problem in lane.status().problems]
        print_table(("Scene", "Ends", "Reason", "Seconds"), rows)
        kept = Path(self.env["HOME"]).glob(self.agent.memory)
        remembers = any(MEMORY in file.read_text() for file in kept)
        if problems or not remembers:
            raise SystemExit(f"Problems: {problems}. It remembers: {remembers}.")


def free_ports(first: int) -> Iterator[int]:
    """The same ones each time if they are free, since the policy's `ready` names one."""
    for port in range(first, first + 100):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        yield port


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=AGENTS)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--registries", required=True, help="The hosts that packages come from.")
    parser.add_argument("--adopt-only", action="store_true")
    parser.add_argument("--port", type=int, default=18790, help="The first one to try.")
    asked = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that `landing up` is stopped.
    free = free_ports(asked.port)
    agent, clone, ports = AGENTS[asked.agent], asked.clone.resolve(), (next(free), next(free))
    with tempfile.TemporaryDirectory() as home:
        env = environment(agent, Path(home), ports, asked.registries)
        trial = Trial(agent, clone, env, *ports)
        if not call("git", "ls-files", "landing.toml", cwd=clone):
            trial.adopt()
        if not asked.adopt_only:
            trial.change_itself()


if __name__ == "__main__":
    main()
