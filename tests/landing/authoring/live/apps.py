"""One small app for each framework, with the same page, in a repository with a lane."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from deploy.runtime import process
from eventstore import locks
from landing.authoring.jobs import drive
from landing.submit.rules.proposals import digest_of
from tests.support.project import Project, landing, until

HERE = Path(__file__).parent
PATIENCE = 240
IGNORED = "node_modules/\n.svelte-kit/\n.next/\nnext-env.d.ts\nAGENTS.md\nCLAUDE.md\n"
VITE = ("vite/bin/vite.js", "dev", "--strictPort", "--host", "127.0.0.1", "--port")


@dataclass(frozen=True)
class Fixture:
    source: str
    sheet: str
    throws: str | None
    """Markup that compiles, and throws when it is rendered."""
    loop: str
    app: str = "."
    base: str = "/"
    serve: tuple[str, ...] = VITE


FIXTURES = {
    "sveltekit": Fixture(
        *["apps/web/src/routes/+page.svelte"] * 2,
        "{missing.name}",
        "{#each teas as tea (tea.name)}",
        app="apps/web",
    ),
    "react": Fixture("src/App.jsx", "src/App.css", "{missing.name}", "{teas.map((tea) => ("),
    "vue": Fixture(*["src/App.vue"] * 2, "{{ missing.name }}", 'v-for="tea in', base="/shop/"),
    "html": Fixture("index.html", "style.css", None, "<li>Assam: 3.00</li>"),
    "next": Fixture(
        "app/page.jsx",
        "app/globals.css",
        "{missing.name}",
        "{teas.map((tea) => (",
        serve=("next/dist/bin/next", "dev", "--hostname", "127.0.0.1", "--port"),
    ),
}


def install(cache: Path, into: Path) -> Path:
    """The packages are installed once, and linked above all the apps, as a monorepo hoists them."""
    wanted = (HERE / "packages.json").read_bytes()
    (folder := cache / digest_of(wanted)[:12]).mkdir(parents=True, exist_ok=True)
    with locks.take(folder / "lock", 900):
        if not (folder / "installed").exists():
            (folder / "package.json").write_bytes(wanted)
            quiet = ("--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
            subprocess.run(["npm", "install", *quiet], cwd=folder, check=True, capture_output=True)
            (folder / "installed").touch()
    parts = [folder / name for name in ("node_modules", "package.json", "package-lock.json")]
    if subprocess.run(["cp", "-al", *parts, into], capture_output=True).returncode:
        subprocess.run(["cp", "-a", *parts, into], check=True)
    return into


class App:
    def __init__(self, packages: Path, name: str, folder: str, policy: str = ""):
        self.fixture, self._packages = FIXTURES[name], packages
        self.project = Project(packages / folder)
        shutil.copytree(HERE / "apps" / name, self.project.path, dirs_exist_ok=True)
        self.project.git("add", "--all")
        self.project.start(policy, {".gitignore": IGNORED}, paths="")
        self.root, self.source = (
            self.project.path / p for p in (self.fixture.app, self.fixture.source)
        )
        self.url, self.helper, self._server = None, None, None

    def serve(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
        program, *arguments = self.fixture.serve
        offline = f"--require {json.dumps(str(HERE / 'loopback.cjs'))}"
        self._server = process.start(
            ("node", str(self._packages / "node_modules" / program), *arguments, str(port)),
            cwd=self.root,
            # Vite ends with its stdin, unless CI is set.
            env=os.environ
            | {"NEXT_TELEMETRY_DISABLED": "1", "NODE_OPTIONS": offline, "CI": "true"},
            log=(log := self.project.folder / "dev-server.log"),
        )
        self.url = f"http://127.0.0.1:{port}{self.fixture.base}"

        def answers():
            assert self._server.poll() is None, log.read_text()
            with suppress(OSError):
                return request(self.url)[0] == 200

        until(answers, PATIENCE)
        return self

    def stop_serving(self):
        if self._server:
            self._server.stop()

    def start(self, url=None):
        """`landing live`, which finds the app by itself."""
        with (log := self.project.folder / "live.log").open("wb") as told:
            self.helper = self.project.spawn("live", "--url", url or self.url, stderr=told)
        until(lambda: self.helper.poll() is not None or "Alt+L" in log.read_text(), PATIENCE)
        assert self.helper.poll() is None, log.read_text()
        if not url:  # The dev server has noticed, so it will not reload the page later.
            script = self.status()["helper"].encode()
            until(lambda: script in request(self.url)[2], PATIENCE)
        return self

    def cli(self, *arguments):
        return landing("-C", self.project.path, *arguments, "--json")

    def status(self):
        return self.cli("live", "status").json

    def job(self, job):
        return self.cli("job", "show", job).json

    def states(self, job):
        return [each.state for each in drive.show(self.project.lane, job).variants]

    def line_of(self, text, nth=0):
        lines = enumerate(self.source.read_text().split("\n"), 1)
        return f"{self.fixture.source}:{[number for number, line in lines if text in line][nth]}"

    def ask(self, text, write, nth=0):
        """Ask about the element on the line with this text, and answer as the caller."""
        asked = self.cli("live", "ask", self.line_of(text, nth), "Bolder")
        assert asked.code == 3, asked.out
        return self.answer(write)["id"]

    def request(self):
        waiting = self.cli("live", "wait", "--timeout", PATIENCE)
        assert waiting.code == 3, self.status()
        return waiting.json["requests"][0]

    def answer(self, write):
        """`write` makes variants of the request's markup."""
        asked = self.request()
        (file := self.project.folder / "answer.json").write_text(
            json.dumps({"variants": write(asked["input"]["markup"])})
        )
        reply = self.cli("job", "answer", asked["job"], asked["id"], file)
        assert reply.code == 3, reply.out
        return reply.json

    def changed(self):
        return self.project.git("status", "--porcelain").split()[1::2]

    def revisions(self):
        return [
            *self.root.glob("node_modules/.landing-live/*/*/"),
            *self.root.glob("public/*/*/*/"),
        ]

    def reset(self):
        for job in self.status()["jobs"]:
            self.cli("live", "discard", job["id"])
        self.cli("live", "stop")
        self.helper.wait(PATIENCE)
        if self.changed():
            self.project.git("checkout", "-q", "--", ".")

    def close(self):
        self.stop_serving()
        self.project.close()


def request(url, body=None, **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.hostname, parts.port, timeout=PATIENCE)
    try:
        method, sent = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, parts.path, sent, {"Accept": "text/html", **headers})
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read()
    finally:
        connection.close()


COLOURS = ["rgb(255, 240, 200)", "rgb(200, 240, 255)", "rgb(220, 255, 220)"]
PARAMS = [
    {
        "id": "space",
        "kind": "range",
        "label": "Space",
        "min": 0,
        "max": 40,
        "step": 4,
        "default": 8,
    },
    {
        "id": "tone",
        "kind": "steps",
        "label": "Tone",
        "options": ["calm", "loud"],
        "default": "calm",
    },
    {"id": "round", "kind": "toggle", "label": "Round", "default": False},
]
TUNABLE = f"""
.card {{ padding: calc(var(--p-space) * 1px); background: {COLOURS[1]}; }}
[data-p-tone="calm"] .title {{ color: rgb(0, 0, 90); }}
[data-p-tone="loud"] .title {{ color: rgb(200, 0, 0); }}
.card[data-p-round="true"] {{ border-radius: 12px; }}
"""


def three(markup):
    """The first adds a class, the second replaces a rule and can be tuned, the third is dirty."""
    named = markup.replace('"card"', '"card sunny"')
    stray = f".card {{ background: {COLOURS[2]}; margin: var(--p-stray); }}"
    return [
        {"label": "Sunny", "markup": named, "css": f".sunny {{ background: {COLOURS[0]}; }}"},
        {"label": "Airy", "markup": markup.replace("h2", "h3"), "css": TUNABLE, "params": PARAMS},
        {"label": "Minty", "markup": markup, "css": stray},
    ]
