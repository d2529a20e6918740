"""Notes child processes. A Python child keeps a journal; any other is watched from outside."""

from __future__ import annotations

import _posixsubprocess
import os
import sys
from _io import FileIO
from os import access, environb, fsdecode, fsencode, listdir

from . import INTO, journal, programs
from .journal import note
from .places import absolute, in_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    _AfterStart = Callable[[int], int]
    """Takes the child's process id, and hands it back."""

UNRECORDED = "blind:it runs a Python that the recorder cannot reach"
_STARTUP = fsencode(os.path.dirname(os.path.dirname(__file__)))
# Of the project's files, these read only those that their arguments name.
_HARMLESS = (
    *("uname", "file", "ldconfig", "lscpu", "sysctl", "sw_vers"),
    *("cat", "echo", "false", "head", "sleep", "tail", "true", "which"),
)


def watch() -> None:
    os.register_at_fork(after_in_child=journal.become_child)
    fork_exec = _watched_fork_exec(_posixsubprocess.fork_exec)
    _posixsubprocess.fork_exec = fork_exec
    if hasattr(sys.modules.get("subprocess"), "_fork_exec"):
        sys.modules["subprocess"]._fork_exec = fork_exec  # type: ignore[attr-defined]
    for name in ("posix_spawn", "posix_spawnp"):
        setattr(os, name, _watched_spawn(getattr(os, name)))
    os.fork = _watched_fork(os.fork)


def ran_unseen(command: Any, *_: object) -> None:
    for program in fsdecode(command).split()[:1]:  # `os.system("")` only turns on colours
        note(f"blind:it runs {_program(program)}")


def with_journals() -> set[str]:
    names = (name.partition(".") for name in listdir(f"{journal.FOLDER}/children"))
    return {f"child:{pid}" for family, _, pid in names if family == journal.family}


def facts_of(pid: int) -> set[str]:
    """A program may have both kinds, if it has made way for a Python."""
    facts = programs.started[pid].facts() if pid in programs.started else set()
    try:
        with FileIO(f"{journal.FOLDER}/children/{journal.family}.{pid}") as file:
            return facts.union(file.readall().decode("utf-8", "surrogateescape").split("\0")[:-1])
    except OSError:
        return facts or {UNRECORDED}


def _watched_fork_exec(plain: Callable[..., int]) -> Callable[..., int]:
    def fork_exec(*arguments: Any) -> int:
        argv, candidates, close, keep, folder, environment, *rest = arguments
        after = _before_start(argv, candidates, folder) if _can_start(candidates, folder) else int
        pid = plain(argv, candidates, close, keep, folder, _with_startup(environment), *rest)
        return after(pid)

    return fork_exec


def _watched_spawn(plain: Callable[..., int]) -> Callable[..., int]:
    def posix_spawn(path: Any, argv: Any, *arguments: Any, **options: Any) -> int:
        is_sought_on_path = "/" not in fsdecode(path)
        can_start = is_sought_on_path or _can_start([path], None)
        after = _before_start(argv, [path], None) if can_start else int
        return after(plain(path, argv, *arguments, **options))

    return posix_spawn


def _watched_fork(plain: Callable[[], int]) -> Callable[[], int]:
    def fork() -> int:
        child = programs.Program()
        pid = plain()
        return pid and child.has_started(pid)

    return fork


def _with_startup(environment: list[bytes] | None) -> list[bytes] | None:
    """Tests often pass on their own environment with another PYTHONPATH."""
    if environment is None and _STARTUP not in environb.get(b"PYTHONPATH", _STARTUP):
        environment = [b"=".join(variable) for variable in environb.items()]
    if not environment or not any(each.startswith(fsencode(INTO + "=")) for each in environment):
        return environment
    return [
        b"PYTHONPATH=" + _STARTUP + b":" + each.partition(b"=")[2]
        if each.startswith(b"PYTHONPATH=") and each != b"PYTHONPATH=" and _STARTUP not in each
        else each
        for each in environment
    ]


def _can_start(candidates: Sequence[Any], folder: Any) -> bool:
    """Trying a program that is not there, such as a git hook, hides nothing."""
    try:
        paths = _from(folder, candidates)
        for path in filter(None, map(in_tree, paths)):
            note(f"stat:{path}")
        return any(access(path, os.F_OK) for path in paths)
    except (OSError, TypeError, ValueError):
        return True


def _before_start(argv: Sequence[Any], candidates: Sequence[Any], folder: Any) -> _AfterStart:
    """Afterwards, this work would tip races with the child."""
    program = _program(fsdecode(candidates[0]) if candidates else "")
    try:
        if program.startswith(("python", "pypy")) or _is_script(_from(folder, candidates)):
            return programs.Program().has_started
        for path in filter(None, map(in_tree, _from(folder, argv))):
            note(f"open:{path}")
        if program in _HARMLESS:
            return int
        if not journal.in_child():  # only the pytest process watches the tree
            return programs.Program(program).has_started
    except (OSError, TypeError, ValueError):
        pass
    note(f"blind:it runs {program}")
    return int


def _program(path: str) -> str:
    return path.rpartition("/")[2] or "a program"


def _from(folder: Any, paths: Iterable[Any]) -> list[str]:
    base = absolute(folder or ".")
    return [absolute(p if p.startswith("/") else f"{base}/{p}") for p in map(fsdecode, paths)]


def _is_script(candidates: list[str]) -> bool:
    """Whether the first of these that exists is a Python script."""
    for path in candidates:
        try:
            with FileIO(path) as file:
                first, _, rest = file.read(512).partition(b"\n")
        except OSError:
            continue
        # Installers start a script with `sh` when the interpreter's path is long.
        return first.startswith(b"#!") and (b"python" in first or rest.startswith(b"'''exec'"))
    return False
