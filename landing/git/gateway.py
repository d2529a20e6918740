"""The one place where the lane starts git."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Self

from affected_tests.git import STREAMING, inherited_environment, locating
from deploy.runtime.masking import mask
from deploy.runtime.steps import Flag
from landing.errors import SetupError

OLDEST = (2, 38)
"""The first git whose merge-tree needs no checkout."""

_UPGRADE = f"Install git {OLDEST[0]}.{OLDEST[1]} or newer."
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    *("core.filesRefLockTimeout=2000", "reftable.lockTimeout=2000"),
    *("gc.auto=0", "maintenance.auto=false", "submodule.recurse=false"),
    *STREAMING,
)
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
}
_UNCONFIGURED = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_LOCKS = {
    **dict.fromkeys(("read-tree", "update-index"), ("index.lock",)),
    **dict.fromkeys(("update-ref", "fetch"), ("HEAD.lock", "packed-refs.lock", "ref*/**/*.lock")),
}
"""What these commands leave in the git directory if they are killed."""
_TRIES = 3

Process = subprocess.Popen[bytes]


class GitError(SetupError):
    def __init__(self, command: str, complaint: str) -> None:
        next_step = "Mend what git complains of, and try again."
        super().__init__("git-failed", f"git {command} failed: {complaint}", next_step)
        self.complaint = complaint


class _KilledError(GitError):
    """What git printed, and how it exited, then say nothing about the repository."""


@dataclass(frozen=True)
class Answer:
    code: int
    output: bytes
    complaint: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="surrogateescape").removesuffix("\n")

    @property
    def records(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.output.decode(errors="surrogateescape").split("\0")[:-1]


@dataclass(frozen=True)
class Git:
    """Runs git in one folder, without hooks, prompts or a caller's idea of the repository."""

    directory: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Sequence[str] = ()
    """Each is `name=value`, and outranks the user's."""
    isolated: bool = False
    """Also without the user's and the system's settings."""
    keep_open: Sequence[int] = ()
    """Locks that git holds too, so that they outlive us while it still writes."""

    def with_settings(self, *settings: str) -> Self:
        return replace(self, settings=(*self.settings, *settings))

    def with_patterns(self) -> Self:
        """Otherwise a path is only itself, whatever characters it has."""
        return replace(self, variables={**self.variables, "GIT_LITERAL_PATHSPECS": "0"})

    def at_root(self) -> Self:
        """Where the user runs `git fetch`: a relative URL, key or helper is found from there."""
        is_inside = self.directory.name == ".git"
        return replace(self, directory=self.directory.parent) if is_inside else self

    def setting(self, name: str) -> str:
        """Empty if it is not set. Every spelling of yes is `true`."""
        return self.run("config", "--type=bool-or-str", "--get", name, ok=None).text

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        ok: Collection[int] | None = (0,),
        timeout: float = 600,
        cancel: Flag | None = None,
    ) -> Answer:
        """Run a command to its end. An exit code outside `ok` raises; None allows any."""
        for _ in range(_TRIES - 1):
            with suppress(_KilledError):
                return self._run(arguments, stdin, ok, timeout, cancel)
        return self._run(arguments, stdin, ok, timeout, cancel)

    def _run(
        self,
        arguments: Sequence[str],
        stdin: bytes,
        ok: Collection[int] | None,
        timeout: float,
        cancel: Flag | None,
    ) -> Answer:
        deadline = time.monotonic() + timeout
        with self.start(*arguments) as process:
            while True:
                try:
                    output, errors = process.communicate(stdin, 0.1 if cancel else timeout)
                    break
                except subprocess.TimeoutExpired:
                    is_late = time.monotonic() >= deadline
                if is_late or (cancel and cancel.is_set()):
                    os.killpg(process.pid, signal.SIGTERM)  # unlike KILL, it lets git unlock
                    why = f"no answer in {timeout:g} s" if is_late else "cancelled"
                    raise GitError(arguments[0], why)
        answer = Answer(process.returncode, output, complaint_in(errors))
        if ok is not None and answer.code not in ok:
            said = answer.complaint or complaint_in(output[-1000:])  # git-lfs complains there
            raise GitError(arguments[0], said or f"exit code {answer.code}")
        return answer

    @contextmanager
    def start(self, *arguments: str) -> Iterator[Process]:
        """Start a command to talk to. It has a session of its own, so that whatever kills the
        lane leaves git to finish its step and release its locks."""
        settings = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        only_path = {"PATH": os.environ.get("PATH", os.defpath), **_UNCONFIGURED}
        inherited = only_path if self.isolated else inherited_environment()
        began = time.time() - 0.01  # The clock of files lags by up to a tick.
        try:
            process = subprocess.Popen(
                ["git", *settings, *locating(self.directory), *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**inherited, **_VARIABLES, **self.variables},
                pass_fds=self.keep_open,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise SetupError("git-missing", "git is not on PATH.", _UPGRADE) from None
        try:
            with process:
                yield process
        finally:
            if process.returncode == -signal.SIGKILL and arguments[0] in _LOCKS:
                self._unlock(_LOCKS[arguments[0]], began)
        if process.returncode == -signal.SIGKILL:
            raise _KilledError(arguments[0], "it was killed")

    def _unlock(self, patterns: Sequence[str], since: float) -> None:
        """Remove the locks that were taken while our git ran, and that nobody goes on to free."""
        until = time.time()
        time.sleep(0.05)
        asked = self.run("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        for folder, pattern in product(asked.text.splitlines(), patterns):
            for lock in Path(folder).glob(pattern):
                with suppress(FileNotFoundError):
                    if since <= lock.stat().st_mtime <= until:
                        lock.unlink()


def require_recent_git() -> None:
    said = Git(Path("/")).run("version").text
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST:
        raise SetupError("git-too-old", f"This is {said}, which is too old.", _UPGRADE)


def complaint_in(errors: bytes) -> str:
    return mask(errors.decode(errors="replace")).strip()
