"""Ada in a temporary repository, with a real lane and supervisor around it."""

import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from deploy.runtime import process
from deploy.runtime.files import remove
from deploy.runtime.steps import Flag
from landing.errors import RefusedError
from landing.git.gateway import Git, require_recent_git
from landing.lane.lookup import show
from landing.model.views import LandingView
from landing.reports.rules.narration import tell
from landing.reports.story import story
from landing.submit.commands import submit
from landing.wiring import open_lane

_Value = TypeVar("_Value")
_PATIENCE = 120
_LOOPS = ("run", "supervise")
_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Ada"), ("EMAIL", "ada@localhost"))
}


class DemoFailedError(RefusedError):
    def __init__(self, what: str) -> None:
        next_step = (
            "Run `landing demo --keep`, then read `landing status` and the logs that it leaves."
        )
        super().__init__("demo-failed", what, next_step)


class Edit(NamedTuple):
    path: str
    old: str
    """The text to replace. Empty for a new file."""
    new: str


class Answer(NamedTuple):
    text: str
    pid: int


@contextmanager
def staged(
    folder: Path, stopping: Flag, news: Callable[[str], None] = lambda _: None
) -> Iterator["Stage"]:
    """Run Ada in an empty folder. Once `stopping` is set, each wait raises KeyboardInterrupt."""
    require_recent_git()
    with ExitStack() as cleanup:
        yield Stage(folder, stopping, news, cleanup)


@contextmanager
def temporary_folder(keep: bool) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="landing-demo-")).resolve()
    try:
        yield folder
    finally:
        if not keep:
            remove(folder)


class Stage:
    def __init__(
        self, folder: Path, stopping: Flag, news: Callable[[str], None], cleanup: ExitStack
    ) -> None:
        self.repository, self.port = folder / "ada", _free_port()
        self._folder, self._stopping, self._news, self._told = folder, stopping, news, 0
        self._git = Git(self.repository, _PLAIN_GIT | _AUTHOR | {"XDG_CONFIG_HOME": "/"})
        self._write_agent()
        (folder / "tmp").mkdir()
        with self._start("init", "--home", str(folder / "home")) as init:
            ended = init.wait(_PATIENCE, stopping)
        self._heed_a_stop()
        if ended is None or not ended.ok:
            raise self._ended("init")
        self.lane = cleanup.enter_context(open_lane(self.repository))
        # Left after the loops have ended, so that no request can still be waiting for Ada.
        self._caller = cleanup.enter_context(ThreadPoolExecutor(1))
        self._loops = {name: cleanup.enter_context(self._start(name)) for name in _LOOPS}

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def submit(self, branch: str, title: str, edits: Sequence[Edit]) -> int:
        """Commit on a branch, which is cut from trunk if it is new, and submit that."""
        is_new = self.lane.repository.commit_of(f"refs/heads/{branch}") is None
        self._git.run("switch", *(["-c"] if is_new else []), branch)
        for edit in edits:
            file = self.repository / edit.path
            before = file.read_text(encoding="utf-8") if edit.old else ""
            file.write_text(before.replace(edit.old, edit.new, 1), encoding="utf-8")
        self._commit(title)
        self._git.run("switch", "main")
        return submit(self.lane, branch).id

    def outcome(self, landing_id: int) -> LandingView:
        """Wait until a landing has gone as far as it can, and say why each test was chosen."""

        def settled() -> bool:
            view = show(self.lane, landing_id)
            return view.done or view.state == "held"

        self.until(settled, f"Landing {landing_id} did not end")
        return story(self.lane, landing_id).landing

    def ask(self, question: str) -> Answer:
        reply = self.call("GET", f"/ask?{urlencode({'q': question})}")
        return Answer(reply["answer"], reply["pid"])

    def call(self, method: str, path: str) -> Any:
        return json.loads(self.fetch(method, path))

    def fetch(self, method: str, path: str) -> str:
        reply = self._caller.submit(self._request, method, path)
        self.until(reply.done, f"Ada did not answer {method} {path}")
        try:
            return reply.result()
        except (OSError, HTTPException) as error:
            raise DemoFailedError(f"Ada did not answer {method} {path}: {error}") from error

    def until(self, condition: Callable[[], _Value | None], otherwise: str) -> _Value:
        """Return the condition's first true value, and pass on the lane's news meanwhile."""
        deadline = time.monotonic() + _PATIENCE
        while not (value := condition()):
            self._heed_a_stop()
            for name, loop in self._loops.items():
                if loop.poll():
                    raise self._ended(name)
            if time.monotonic() > deadline:
                raise DemoFailedError(f"{otherwise} within {_PATIENCE} s.")
            self.lane.store.wait(self._told, 0.05)
            for recorded in self.lane.store.replay(self._told):
                self._told = recorded.position
                if text := tell(recorded.event):
                    self._news(text)
        return value

    def _heed_a_stop(self) -> None:
        if self._stopping.is_set():
            raise KeyboardInterrupt

    def _request(self, method: str, path: str) -> str:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=_PATIENCE)
        try:
            connection.request(method, path)
            return connection.getresponse().read().decode()
        finally:
            connection.close()

    def _write_agent(self) -> None:
        source = Path(__file__).with_name("ada")
        blanks = {"python": json.dumps(sys.executable, ensure_ascii=False), "port": self.port}
        for template in source.rglob("*.tmpl"):
            file = self.repository / template.relative_to(source).with_suffix("")
            file.parent.mkdir(parents=True, exist_ok=True)
            text = Template(template.read_text(encoding="utf-8")).substitute(blanks)
            file.write_text(text, encoding="utf-8")
        self._git.run("init", "--initial-branch=main", "--template=")
        self._commit("Add Ada")

    def _commit(self, title: str) -> None:
        self._git.run("add", "--all")
        self._git.run("commit", "-m", title)

    def _start(self, command: str, *options: str) -> process.ProcessTree:
        """Run `landing` on Ada's repository, whatever lane or role the caller has."""
        theirs = ("LANDING_", "GIT_", "ADA_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        return process.start(
            (sys.executable, "-m", "landing_launcher", "-C", "ada", command, *options),
            cwd=self._folder,
            env=env | _PLAIN_GIT | {"TMPDIR": str(self._folder / "tmp")},
            log=self._folder / f"{command}.log",
            grace=10,
        )

    def _ended(self, command: str) -> DemoFailedError:
        said = process.tail(self._folder / f"{command}.log", 1000).strip()
        return DemoFailedError(f"`landing {command}` stopped short. It said: {said}")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port
