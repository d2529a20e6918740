"""The public agents of `self_edit`: their settings, how to talk to them, and what they do."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ToolCall = tuple[str, dict[str, object]]
MEMORY = "The owner is called Ada."


class Scene(NamedTuple):
    title: str
    edits: list[tuple[str, str, str]]
    ends: str
    mood: str | None = None
    """What /health then shows of the edit, in its X-Mood header."""
    first: tuple[ToolCall, ...] = ()
    then_say: str | None = None


class Agent(NamedTuple):
    configure: Callable[[Path, str, int, int], dict[str, str]]
    """Given a home, the model's URL, and ports for health and chat, it returns variables."""
    chat: str
    """A script for the agent's own Python. It takes the port and a message, and awaits a reply."""
    edit: Callable[[str, str, str], ToolCall]
    remember: tuple[ToolCall, ...]
    memory: str
    """A glob in its home."""
    scenes: list[Scene]
    plugin: dict[str, str] = {}
    """Files to commit before the adoption."""


def _configure_nanobot(home: Path, model: str, health: int, chat: int) -> dict[str, str]:
    channel = {"port": chat, "websocketRequiresToken": False, "streaming": False}
    settings = {
        "agents": {"defaults": {"provider": "custom", "model": "mock"}},
        "providers": {"custom": {"apiBase": f"{model}/v1"}},
        "gateway": {"port": health},
        "channels": {"websocket": channel | {"host": "127.0.0.1", "allowFrom": ["*"]}},
        "tools": {"web": {"enable": False}, "exec": {"enable": False}},
    }
    (home / ".nanobot").mkdir()
    (home / ".nanobot" / "config.json").write_text(json.dumps(settings))
    return {}


_GATEWAY = "nanobot/cli/gateway_runtime.py"
_HEADER = '"Connection: close\\r\\n"'
_SERVES = "        server = await asyncio.start_server(handle, host, health_port)"
_SHORTENS = "def _abbreviate_url("
_NANOBOT = Agent(
    _configure_nanobot,
    chat="""
import json, sys
from websockets.sync.client import connect
with connect(f"ws://127.0.0.1:{sys.argv[1]}/?client_id=owner", proxy=None) as link:
    link.recv(60)
    link.send(json.dumps({"content": sys.argv[2]}))
    while not json.loads(link.recv(120)).get("text", "").startswith(("Done", "Restarting")):
        pass
""",
    edit=lambda path, old, new: ("edit_file", {"path": path, "old_text": old, "new_text": new}),
    remember=(("write_file", {"path": "memory/MEMORY.md", "content": MEMORY}),),
    memory=".nanobot/workspace/memory/MEMORY.md",
    scenes=[
        Scene(
            "Edit a skill",
            [("nanobot/skills/weather/SKILL.md", "\n# Weather\n", "\n# Weather, in Celsius\n")],
            "running",
        ),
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
            then_say="/restart",
        ),
        Scene(
            "Break its start, where no test looks",
            [(_GATEWAY, _SERVES, f"        __import__('os')._exit(3)\n{_SERVES}")],
            "rolled-back",
        ),
    ],
)

# Bub's only channel for a service is Telegram, so a plug-in stands in for that on loopback.
_BUB_CHANNEL = """# mypy: ignore-errors
import asyncio, os
from aiohttp import web
from bub import framework, hookimpl
from bub.channels.base import Channel
from bub.channels.message import ChannelMessage

class Loopback(Channel):
    name = "loopback"

    def __init__(self, receive):
        self.receive, self.replies = receive, asyncio.Queue()

    async def start(self, stop_event):
        app = web.Application()
        app.add_routes([web.get("/health", self.health), web.post("/", self.chat)])
        self.runner = web.AppRunner(app)
        await self.runner.setup()
        for port in os.environ["LOOPBACK_PORTS"].split():
            await web.TCPSite(self.runner, "127.0.0.1", int(port)).start()

    async def stop(self):
        await self.runner.cleanup()

    async def health(self, request):
        return web.Response(headers={"X-Mood": getattr(framework, "MOOD", "none")})

    async def chat(self, request):
        await self.receive(ChannelMessage("owner", self.name, await request.text()))
        return web.Response(text=await self.replies.get())

    async def send(self, message):
        await self.replies.put(message.content)

@hookimpl
def provide_channels(message_handler):
    return [Loopback(message_handler)]
"""


def _configure_bub(home: Path, model: str, health: int, chat: int) -> dict[str, str]:
    return {
        "LOOPBACK_PORTS": f"{health} {chat}",
        "BUB_MODEL": "openai:mock",
        "BUB_API_BASE": f"{model}/v1",
        "BUB_API_KEY": "none",
    }


_FRAMEWORK, _HOME = "src/bub/framework.py", "DEFAULT_HOME = Path"
_LISTENS = "    asyncio.run(manager.listen_and_run())\n\n\ndef chat("
_BUB = Agent(
    _configure_bub,
    chat="""
import http.client, sys
link = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=300)
link.request("POST", "/", sys.argv[2])
reply = link.getresponse().read()
assert reply.startswith(b"Done"), reply
""",
    edit=lambda path, old, new: ("fs_edit", {"path": path, "old": old, "new": new}),
    remember=(),
    memory=".bub/tapes/*",
    scenes=[
        Scene(
            "Edit a skill",
            [("src/skills/gh/SKILL.md", "## Prerequisites", "## Before you begin")],
            "running",
        ),
        Scene("Edit its core", [(_FRAMEWORK, _HOME, f'MOOD = "calm"\n{_HOME}')], "running", "calm"),
        Scene(
            "Add a dependency",
            [
                (_FRAMEWORK, "import pluggy\n", "import humanize\nimport pluggy\n"),
                (_FRAMEWORK, '"calm"', "humanize.ordinal(2)"),
            ],
            "running",
            "2nd",
            first=(("bash", {"cmd": "uv add humanize", "timeout_seconds": 240}),),
        ),
        Scene(
            "Break a function that has tests",
            [("src/bub/envelope.py", "return list(batch)", "return list(batch)[1:]")],
            "rejected",
        ),
        Scene(
            "Break its start, where no test looks",
            [("src/bub/builtin/cli.py", _LISTENS, f"    os._exit(3)\n{_LISTENS}")],
            "rolled-back",
        ),
    ],
    plugin={
        "src/loopback.py": _BUB_CHANNEL,
        "src/loopback-0.dist-info/METADATA": "Name: loopback\nVersion: 0\n",
        "src/loopback-0.dist-info/entry_points.txt": "[bub]\nloopback = loopback\n",
    },
)

AGENTS = {"nanobot": _NANOBOT, "bub": _BUB}
