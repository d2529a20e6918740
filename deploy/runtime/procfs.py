"""What /proc says of processes, and which of a tree's processes a signal is meant for.

The guardian imports this for each command, so it imports only what costs next to nothing.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` imports enum: 4 ms
import os

Process = tuple[int, int]
"""A pid and a start time, which no later process shares."""

_SHELLS = {"sh", "ash", "bash", "dash", "ksh", "zsh"}
_RUNNERS = {"conda", "hatch", "npm", "npx", "pdm", "pixi", "pnpm", "uv", "uvx", "yarn"}
_WRAPPERS = {"dumb-init", "make", "timeout", "tini"}


def stat(pid: int) -> tuple[int, int] | None:
    """Return the parent and the start time of a process that has not ended."""
    fields = read(pid, "stat").rpartition(b")")[2].split()
    # A process whose first thread has ended reads as a zombie while its other threads run.
    if not fields or (fields[0] in b"ZX" and int(fields[17]) <= 1):
        return None
    return int(fields[1]), int(fields[19])


def read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def runs(pid: int, started: int) -> bool:
    found = stat(pid)
    return found is not None and found[1] == started


def send(pid: int, started: int, number: int) -> bool:
    """Signal a process, unless it has ended or its pid has gone to another."""
    try:
        handle = os.pidfd_open(pid)
    except (AttributeError, OSError):
        handle = None  # Some builds of Python and some sandboxes have none; it must still end.
    try:
        if not runs(pid, started):
            return False
        if handle is None:
            os.kill(pid, number)
        else:
            signal.pidfd_send_signal(handle, number)
    except OSError:
        return False
    finally:
        if handle is not None:
            os.close(handle)
    return True


class Table:
    """All processes, at one moment."""

    def __init__(self) -> None:
        self._children: dict[int, list[Process]] = {}
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            if found := stat(pid):
                self._children.setdefault(found[0], []).append((pid, found[1]))

    def all(self) -> list[Process]:
        return [each for children in self._children.values() for each in children]

    def children(self, pid: int) -> list[Process]:
        return self._children.get(pid, [])

    def descendants(self, pid: int) -> list[Process]:
        """Parents come first."""
        found = list(self.children(pid))
        for child, _ in found:
            found += [each for each in self.children(child) if each[0] != pid]
        return found

    def launched(self, root: Process, number: int) -> tuple[list[Process], list[Process]]:
        """Return the launchers from `root` down, and the programs that they are waiting for."""
        launchers, programs, found = [], [], [root]
        for process in found:
            children = self.children(process[0]) if _is_launcher(process[0]) else []
            # A shell has what it starts with `&` ignore QUIT.
            ahead = [each for each in children if not _has(each[0], b"SigIgn", signal.SIGQUIT)]
            if ahead or (children and not catches(process[0], number)):
                launchers.append(process)
                found += ahead or children
            else:
                programs.append(process)
        # Of `agent | tee log`, the one that is prepared for the signal.
        return launchers, [each for each in programs if catches(each[0], number)] or programs

    def receiver(self, root: Process, number: int) -> Process:
        """Return the process that is to get a signal which it should outlive."""
        launchers, programs = self.launched(root, number)
        first = programs[0]
        if catches(first[0], number):
            return first
        if len(only := self.children(first[0])) == 1:  # It may be a launcher that we do not know.
            below = self.receiver(only[0], number)
            if catches(below[0], number):
                return below
        scripts = [each for each in launchers if _names(each[0]) & _SHELLS]
        return next((each for each in reversed(scripts) if catches(each[0], number)), first)


def catches(pid: int, number: int) -> bool:
    return _has(pid, b"SigCgt", number)


def _has(pid: int, field: bytes, number: int) -> bool:
    [mask, *_] = read(pid, "status").partition(b"\n" + field + b":")[2].split() or [b"0"]
    return bool(int(mask, 16) >> (number - 1) & 1)


def _is_launcher(pid: int) -> bool:
    return bool(_names(pid) & (_SHELLS | _RUNNERS | _WRAPPERS))


def _names(pid: int) -> set[str]:
    """The program and its script, as in `node /usr/bin/yarn.js`. npm rewrites its own title."""
    words = os.fsdecode(read(pid, "cmdline")).split("\0")[:2]
    return {os.path.basename(word).partition(" ")[0].partition(".")[0] for word in words}
