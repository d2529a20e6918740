"""A real nanobot changes itself under `landing up`, with its own file tools and a scripted model.

    python -m ops.bench.self_edit CLONE

CLONE is a clone of HKUDS/nanobot at 3852956a with a lane, whose policy runs `nanobot gateway` with
`workspace = true` and installs each release's packages. The script commits to its trunk.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple, TypeVar

from landing import api
from ops.bench.support import LANDING, call, print_table

_T = TypeVar("_T")
_HEALTH_PORT, _CHAT_PORT = 18790, 18791
_GATEWAY, _SKILL = "nanobot/cli/gateway_runtime.py", "nanobot/skills/weather/SKILL.md"
_HEADER = '"Connection: close\\r\\n"'
_SERVES = "        server = await asyncio.start_server(handle, host, health_port)"
_SHORTENS = "def _abbreviate_url("
_MEMORY = "The owner is called Ada."
_CHAT = """
import json, sys
from websockets.sync.client import connect
with connect(sys.argv[1], proxy=None) as link:
    link.recv(60)
    link.send(json.dumps({"content": sys.argv[2]}))
    while not json.loads(link.recv(120)).get("text", "").startswith(("Done", "Restarting")):
        pass
"""


class Scene(NamedTuple):
    title: str
    edits: list[tuple[str, str, str]]
    ends: str
    header: str | None = None
    """What the health endpoint then shows of the edit."""
    restarts_itself: bool = False


SCENES = [
    Scene("Edit a skill", [(_SKILL, "\n# Weather\n", "\n# Weather, in Celsius\n")], "running"),
    Scene(
        "Edit its core",
        [(_GATEWAY, _HEADER, f'"X-Mood: calm\\r\\n"\n{" " * 24}{_HEADER}')],
        "running",
        "calm",
    ),
    Scene(
        "Add a dependency",
        [
            ("pyproject.toml", '    "tzdata>=', '    "humanize>=4",\n    "tzdata>='),
            (_GATEWAY, "import typer\n", "import humanize\nimport typer\n"),
            (_GATEWAY, '"X-Mood: calm', 'f"X-Mood: {humanize.ordinal(2)}'),
        ],
        "running",
        "2nd",
    ),
    Scene(
        "Break a function that has tests",
        [("nanobot/utils/path.py", _SHORTENS, f"abbreviate_path = len\n\n\n{_SHORTENS}")],
        "rejected",
    ),
    Scene(
        "Break an import, and restart itself",
        [(_GATEWAY, "import typer\n", "import typer\nimport no_such_module\n")],
        "rejected",
        restarts_itself=True,
    ),
    Scene(
        "Break its start, where no test looks",
        [(_GATEWAY, _SERVES, f"        __import__('os')._exit(3)\n{_SERVES}")],
        "rolled-back",
    ),
]


class Model(BaseHTTPRequestHandler):
    """Answers a turn with the tool calls that are due, one at a time. As a proxy, it refuses."""

    due: list[tuple[str, dict[str, str]]] = []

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
        body = json.dumps({"id": "0", "model": "mock", "choices": choices, "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if streams else body).encode())

    def log_message(self, *_: object) -> None:
        pass


def until(condition: Callable[[], _T | None], timeout: float = 300) -> _T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise SystemExit("It did not come to pass. See `landing status`.")
        time.sleep(0.5)
    return value


def mood() -> str | None:
    """None while nanobot does not answer."""
    with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", _HEALTH_PORT)) as to:
        to.request("GET", "/health")
        return to.getresponse().getheader("X-Mood", "none")
    return None


@contextmanager
def landing_up(clone: Path, home: Path) -> Iterator[None]:
    """nanobot gets a home of its own and no key. It can reach the model, and PyPI's packages."""
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{model.server_port}"
    chat = {"port": _CHAT_PORT, "websocketRequiresToken": False, "streaming": False}
    settings = {
        "agents": {"defaults": {"provider": "custom", "model": "mock"}},
        "providers": {"custom": {"apiBase": f"{url}/v1"}},
        "channels": {"websocket": chat | {"host": "127.0.0.1", "allowFrom": ["*"]}},
        "tools": {"web": {"enable": False}, "exec": {"enable": False}},
    }
    (home / ".nanobot").mkdir()
    (home / ".nanobot" / "config.json").write_text(json.dumps(settings))
    env = {
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
        **os.environ,
        "HOME": str(home),
        "https_proxy": url,
        "no_proxy": "127.0.0.1,localhost,pypi.org,files.pythonhosted.org",
    }
    with subprocess.Popen([LANDING, "up", "--port", "0"], cwd=clone, env=env) as up:
        try:
            yield
        finally:
            up.terminate()


def say(lane: api.Client, text: str) -> None:
    live = until(lambda: lane.status().live)
    address = f"ws://127.0.0.1:{_CHAT_PORT}/?client_id=owner"
    call(live.launch, "python", "-c", _CHAT, address, text, cwd=Path(live.path))


def is_at_rest(lane: api.Client) -> bool:
    status = lane.status()
    is_deployed = status.live and status.live.commit == status.trunk.commit and not status.deploy
    is_serving = status.process and status.process.health == "serving" and not status.process.search
    return bool(is_deployed and is_serving and all(each.done for each in status.landings))


def play(lane: api.Client, clone: Path, scene: Scene) -> tuple[object, ...]:
    before, began = lane.status(), time.monotonic()
    assert before.live is not None
    number = max((each.id for each in before.landings), default=0) + 1
    for path, old, new in scene.edits:
        edit = {"path": f"{before.live.path}/{path}", "old_text": old, "new_text": new}
        Model.due.append(("edit_file", edit))
    header = scene.header or mood()
    say(lane, scene.title)
    if scene.restarts_itself:
        say(lane, "/restart")
    until(lambda: any(each.id == number and each.done for each in lane.status().landings))
    until(lambda: is_at_rest(lane) and mood() == header)
    landing, live = lane.show(number), until(lambda: lane.status().live)
    until(lambda: call("git", "status", "--porcelain", cwd=Path(live.path)) == "")
    path, _, new = scene.edits[-1]
    on_trunk = new in call("git", "show", f"{live.commit}:{path}", cwd=clone)
    if (landing.state, on_trunk) != (scene.ends, scene.ends == "running"):
        raise SystemExit(f"{scene.title}: {landing.state}. {landing.message}")
    return scene.title, landing.state, landing.reason, f"{time.monotonic() - began:.0f}"


def main(clone: Path) -> None:
    with tempfile.TemporaryDirectory() as home, api.connect(clone) as lane:
        began = time.monotonic()
        with landing_up(clone, Path(home)):
            until(lambda: is_at_rest(lane))
            rows = [("Start", "live", "", f"{time.monotonic() - began:.0f}")]
            Model.due.append(("write_file", {"path": "memory/MEMORY.md", "content": _MEMORY}))
            say(lane, "Remember me")
            played = [play(lane, clone, scene) for scene in SCENES]
            problems = [problem.message for problem in lane.status().problems]
        memory = Path(home, ".nanobot/workspace/memory/MEMORY.md").read_text()
    print_table(("Scene", "Ends", "Reason", "Seconds"), [*rows, *played])
    if problems or memory != _MEMORY:
        raise SystemExit(f"Problems: {problems}. Memory: {memory!r}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
