"""The one place where the lane starts git."""

import os
import re
import signal
import subprocess
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from landing.errors import SetupError

OLDEST = (2, 38)
"""The first git whose merge-tree needs no checkout."""
TIMEOUT = 600.0

# `git rev-parse --local-env-vars`. A hook passes these on, and they would beat `-C`.
_LOCAL_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG GIT_CONFIG_COUNT "
    "GIT_CONFIG_PARAMETERS GIT_DIR GIT_GRAFT_FILE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE "
    "GIT_INTERNAL_SUPER_PREFIX GIT_NO_REPLACE_OBJECTS GIT_OBJECT_DIRECTORY GIT_PREFIX "
    "GIT_REPLACE_REF_BASE GIT_SHALLOW_FILE GIT_WORK_TREE"
)
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.filesRefLockTimeout=2000", "gc.auto=0")
_VARIABLES = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")

Process = subprocess.Popen[bytes]


class GitError(SetupError):
    def __init__(self, command: str, complaint: str) -> None:
        super().__init__(
            "git-failed",
            f"git {command} failed: {complaint}",
            "Mend what git complains of, and try again.",
        )
        self.complaint = complaint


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


class Git:
    """Runs git in one folder, without hooks, prompts or a caller's idea of the repository."""

    def __init__(self, directory: Path, variables: Mapping[str, str] | None = None) -> None:
        self.directory = directory
        self._variables = {**_VARIABLES, **(variables or {})}

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        ok: Collection[int] | None = (0,),
        timeout: float = TIMEOUT,
    ) -> Answer:
        """Run a command to its end. An exit code outside `ok` raises; None allows any."""
        with self.start(*arguments) as process:
            try:
                output, errors = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGTERM)  # unlike KILL, it lets git drop its locks
                raise GitError(arguments[0], f"no answer in {timeout:g} s") from None
        answer = Answer(process.returncode, output, complaint_in(errors))
        if ok is not None and answer.code not in ok:
            raise GitError(arguments[0], answer.complaint or f"exit code {answer.code}")
        return answer

    @contextmanager
    def start(self, *arguments: str) -> Iterator[Process]:
        """Start a command to talk to. It has a session of its own, so that whatever kills the
        lane leaves git to finish its step and release its locks."""
        options = [word for setting in _SETTINGS for word in ("-c", setting)]
        command = ["git", "--no-replace-objects", "--literal-pathspecs", *options]
        command += ["-C", str(self.directory), *arguments]
        unset = [name for name in _LOCAL_VARIABLES.split() if name not in self._variables]
        with self._spawn(command, [name for name in unset if name in os.environ]) as process:
            yield process

    @contextmanager
    def _spawn(self, command: list[str], unset: list[str]) -> Iterator[Process]:
        import git  # here, since importing GitPython takes longer than most commands do

        # GitPython can add variables but not remove them.
        scrub = ["env", *(word for name in unset for word in ("-u", name))] if unset else []
        handle = git.Git("/").execute(
            [*scrub, *command],
            istream=subprocess.PIPE,
            as_process=True,
            env=self._variables,
            start_new_session=True,
        )
        assert handle.proc is not None
        with handle.proc as process:
            yield process


class QuickGit(Git):
    """For commands that must answer in less time than GitPython takes to import."""

    @contextmanager
    def _spawn(self, command: list[str], unset: list[str]) -> Iterator[Process]:
        inherited = {name: value for name, value in os.environ.items() if name not in unset}
        pipe = subprocess.PIPE
        try:
            started = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=inherited | self._variables,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise SetupError("git-missing", "git is not on PATH.", _upgrade()) from None
        with started as process:
            yield process


def require_recent_git() -> None:
    said = QuickGit(Path("/")).run("version").text
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST:
        raise SetupError("git-too-old", f"This is {said}, which is too old.", _upgrade())


def complaint_in(errors: bytes) -> str:
    return _CREDENTIALS.sub("", errors.decode(errors="replace")).strip()


def _upgrade() -> str:
    return f"Install git {OLDEST[0]}.{OLDEST[1]} or newer."
