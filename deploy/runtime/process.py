"""Whole process trees: started under a guardian, waited for, and ended without survivors."""

import marshal
import math
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Required, Self, TypedDict, Unpack

from deploy.runtime import guardian, procfs
from deploy.runtime.steps import Command, Flag, argv

LOG_LIMIT = 8 << 20
GRACE = 2.0
_KILL_WAIT = 10.0  # A process stuck in the kernel outlives SIGKILL; nothing waits for it for ever.
_GLANCE = 0.05


@dataclass(frozen=True)
class Identity:
    """Names a tree by its guardian, in a way that no later process can be mistaken for."""

    pid: int
    started: int
    boot: str

    @property
    def mark(self) -> str:
        return f"{self.pid}:{self.started}:{self.boot}"


@dataclass(frozen=True)
class Exit:
    """How the main process ended. The rest of its tree is gone too."""

    code: int
    """Negative for a signal; 127 if the command was not found, 126 if it could not start."""
    killed: bool = False
    """Something outstayed its grace and was sent SIGKILL."""
    lost: bool = False
    """Its guardian was killed, so the end says nothing about the command."""
    timed_out: bool = False
    cancelled: bool = False

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out and not self.cancelled

    def describe(self) -> str:
        if self.cancelled:
            return "was cancelled"
        if self.timed_out:
            return "ran out of time"
        if self.lost:
            return "was lost when its guardian was killed"
        if self.code < 0:
            return f"was ended by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"exited with {self.code}"


class ProcessTree:
    """A running command and all that it starts. It ends if this object, or this process, does."""

    def __init__(self, child: subprocess.Popen[bytes], identity: Identity, grace: float) -> None:
        assert child.stdin is not None
        assert child.stdout is not None
        self.identity = identity
        self._guardian, self._orders, self._reports = child, child.stdin, child.stdout
        self._grace = grace
        self._exit: Exit | None = None
        self._lock = threading.Lock()
        self.pid = int(self._reports.readline() or 0)
        """The main process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __del__(self) -> None:
        self._orders.close()  # `subprocess` would keep the pipe, and so the tree, alive.

    def poll(self) -> Exit | None:
        return self.wait(0)

    def wait(self, timeout: float | None = None, cancel: Flag | None = None) -> Exit | None:
        """Return how the tree ended, or None if the time is up or `cancel` is set before that."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            self._collect(max(0, min(_GLANCE, deadline - time.monotonic())))
            if self._exit or time.monotonic() >= deadline or (cancel and cancel.is_set()):
                return self._exit

    def signal(self, number: int) -> bool:
        """Signal the program alone, behind whatever launched it. False if it has ended."""
        table = procfs.Table()
        main = [each for each in table.children(self.identity.pid) if each[0] == self.pid]
        return bool(main) and procfs.send(*table.receiver(main[0], number), number)

    def stop(self, grace: float | None = None) -> Exit:
        """Send SIGTERM down the tree, and SIGKILL to what is left after `grace` seconds."""
        grace = self._grace if grace is None else grace
        with suppress(BrokenPipeError, ValueError):  # It has ended already.
            self._orders.write(f"{grace}\n".encode())
        if ended := self.wait(grace + _KILL_WAIT):
            return ended
        ensure_gone(self.identity, 0)
        return self.wait(_GLANCE) or Exit(-signal.SIGKILL, killed=True)

    def _collect(self, seconds: float) -> None:
        with self._lock:
            if self._exit is not None:
                return
            poll = select.poll()
            poll.register(self._reports, select.POLLIN)
            if not poll.poll(seconds * 1000):
                return
            report = self._reports.readline().split()
            self._guardian.wait()
            self._orders.close()
            self._reports.close()
            if report:
                self._exit = Exit(int(report[0]), killed=report[1] == b"1")
            else:
                ensure_gone(self.identity, 0)
                self._exit = Exit(-signal.SIGKILL, killed=True, lost=True)


class Options(TypedDict, total=False):
    cwd: Required[Path]
    env: Required[Mapping[str, str]]
    log: Required[Path]
    """Output is appended to it."""
    log_limit: int
    secrets: Sequence[str]
    """Masked in the log."""
    stdin: Path
    stdout: Path
    """Takes standard output as it is, in place of the log."""
    grace: float
    announce: Callable[[Identity], None] | None
    """Called before the command starts, so that an identity can be recorded with no gap."""
    keep_open: Sequence[int]
    """Descriptors, such as locks, that stay open until the whole tree is gone."""
    socket: int | None
    """A listening socket, which the command gets as descriptor 3."""


def start(command: Command, **options: Unpack[Options]) -> ProcessTree:
    secrets = [os.fsencode(each) for each in options.get("secrets", ()) if each]
    logs: list[tuple[Path, list[bytes] | None]] = [(options["log"], secrets)]
    if "stdout" in options:
        logs.append((options["stdout"], None))
    grace, socket = options.get("grace", GRACE), options.get("socket")
    keep_open = [*options.get("keep_open", ()), *([] if socket is None else [socket])]
    for path, _ in logs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    child = subprocess.Popen(
        [sys.executable, "-I", "-S", guardian.__file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd="/",
        start_new_session=True,
        pass_fds=keep_open,
    )
    try:
        identity = _identify(child.pid)
        if announce := options.get("announce"):
            announce(identity)
        order = {
            "argv": [os.fspath(word) for word in argv(command)],
            "cwd": str(options["cwd"].absolute()),
            "env": {**options["env"], guardian.MARK: identity.mark},
            "stdin": os.path.abspath(options.get("stdin", os.devnull)),
            "logs": [(str(path.absolute()), masked) for path, masked in logs],
            "limit": options.get("log_limit", LOG_LIMIT),
            "grace": grace,
            "keep_open": keep_open,
            "socket": socket,
        }
        _give(child, marshal.dumps(order))
    except BaseException:
        child.communicate()
        raise
    return ProcessTree(child, identity, grace)


def run(
    command: Command, *, timeout: float, cancel: Flag | None = None, **options: Unpack[Options]
) -> Exit:
    """Run a command to its end, or stop it once `timeout` has passed or `cancel` is set."""
    with start(command, **options) as tree:
        if ended := tree.wait(timeout, cancel):
            return ended
        cancelled = cancel is not None and cancel.is_set()
        return replace(tree.stop(), cancelled=cancelled, timed_out=not cancelled)


def is_alive(identity: Identity) -> bool:
    """Say whether the tree's guardian still runs."""
    return procfs.runs(identity.pid, identity.started) and identity.boot == _boot()


def ensure_gone(identity: Identity, grace: float = GRACE) -> bool:
    """End whatever is left of a tree, also one of an earlier run. False if something survives."""
    if identity.boot != _boot():
        return True
    kill_at = time.monotonic() + grace
    if not procfs.send(identity.pid, identity.started, signal.SIGTERM):
        for member in _members(identity):
            procfs.send(*member, signal.SIGTERM)
    while (members := _members(identity)) or is_alive(identity):
        if time.monotonic() > kill_at + _KILL_WAIT:
            return False
        if time.monotonic() >= kill_at:
            # The guardian goes last: while it lives, no orphan can slip out of the tree.
            for member in members or [(identity.pid, identity.started)]:
                procfs.send(*member, signal.SIGKILL)
        time.sleep(0.01)
    return True


def tail(log: Path, limit: int = 4096) -> str:
    """Return the end of a log as text that any store accepts; nothing if there is no log."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - limit))
            return file.read(limit).decode(errors="replace").replace("\0", "")
    except FileNotFoundError:
        return ""


def _members(identity: Identity) -> list[procfs.Process]:
    if is_alive(identity):
        return procfs.Table().descendants(identity.pid)
    # With the guardian killed, what it started is known by the mark in its environment.
    mark = f"{guardian.MARK}={identity.mark}".encode()
    return [
        (pid, started)
        for pid, started in procfs.Table().all()
        if started >= identity.started
        and pid != os.getpid()
        and mark in procfs.read(pid, "environ").split(b"\0")
    ]


def _identify(pid: int) -> Identity:
    """A guardian that is killed this early is found lost, like any other."""
    if not os.path.exists("/proc/self/stat"):
        raise ChildProcessError("a command's guardian was not found in /proc; Linux is needed")
    found = procfs.stat(pid)
    return Identity(pid, found[1] if found else 0, _boot())


def _give(child: subprocess.Popen[bytes], order: bytes) -> None:
    assert child.stdin is not None
    with suppress(BrokenPipeError), open(child.stdin.fileno(), "wb", closefd=False) as orders:
        orders.write(len(order).to_bytes(8) + order)


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
