"""The parent of one command and, as a subreaper, of every process that the command leaves behind.

`process.start` runs this file as a script. It reads orders on stdin and reports on stdout. The end
of stdin means that its owner is gone, however that happened, and the tree goes too. It starts once
per command, so it imports only what costs next to nothing.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` imports enum: 4 ms
import ctypes
import marshal
import os
import select
import sys
import time

if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))

from deploy.runtime import procfs
from deploy.runtime.bounded_log import Log

MARK = "LANDING_PROCESS_TREE"

_SET_PDEATHSIG = 1
_SET_CHILD_SUBREAPER = 36
_CHUNK = 1 << 16
_HANDLED = (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_LAST_CALL = 1.0
"""The most seconds for processes whose parent has used up the grace."""


class Ending:
    """TERM goes down a tree in turns, so that a parent can finish what its children are doing."""

    def __init__(self, main: int, grace: float) -> None:
        self.killed = False
        self._main = main
        self._grace, self._deadline = grace, time.monotonic() + grace
        self._turn: list[procfs.Process] = []
        self._told: set[procfs.Process] = set()
        self._passed_over: set[procfs.Process] = set()
        self._overdue = False

    def hurry(self, grace: float) -> None:
        self._grace = min(self._grace, grace)
        self._deadline = min(self._deadline, time.monotonic() + grace)

    def advance(self) -> None:
        if time.monotonic() >= self._deadline:
            self._enforce()
        elif not (self._overdue or any(procfs.runs(*each) for each in self._turn)):
            self._next_turn()

    def _next_turn(self) -> None:
        table = procfs.Table()
        roots = table.children(os.getpid())
        self._turn = []
        for root in [each for each in roots if each[0] == self._main] or roots:
            launchers, programs = table.launched(root, signal.SIGTERM)
            self._turn += programs
            # A launcher must not go on to its next command, nor pass the signal on a second time.
            for each in launchers:
                if each in self._passed_over or not procfs.catches(each[0], signal.SIGTERM):
                    self._tell(each)
            self._passed_over.update(launchers)
        for each in self._turn:
            self._tell(each)

    def _enforce(self) -> None:
        for each in procfs.Table().descendants(os.getpid()):
            if self._overdue or each in self._told:
                self.killed |= procfs.send(*each, signal.SIGKILL)
            else:
                self._tell(each)
        if not self._overdue:
            self._overdue, self._deadline = True, time.monotonic() + min(self._grace, _LAST_CALL)

    def _tell(self, process: procfs.Process) -> None:
        if process not in self._told:
            self._told.add(process)
            procfs.send(*process, signal.SIGTERM)
            procfs.send(*process, signal.SIGCONT)


class Guardian:
    """Watches the main process, and ends the tree when it ends or when told to."""

    def __init__(self, main: int, grace: float, logs: dict[int, Log], wake: int) -> None:
        self._main = main
        self._grace = grace
        self._logs = logs
        self._wake = wake
        self._poll = select.poll()
        self.code: int | None = None
        self.ending: Ending | None = None
        for source in (0, wake, *logs):
            self._poll.register(source, select.POLLIN)

    def watch(self) -> None:
        while self._reap():
            if self.code is not None and self.ending is None:
                self._stop(self._grace)
            if self.ending:
                self.ending.advance()
            for source, _ in self._poll.poll(20 if self.ending else None):
                self._read(source)
        for source, log in self._logs.items():
            os.set_blocking(source, False)
            with open(source, "rb", buffering=0) as rest:
                log.write(rest.read(16 * _CHUNK) or b"")
            log.close()

    def _reap(self) -> bool:
        """Collect what has ended, and say whether anything is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid == self._main and self.code is None:
                self.code = os.waitstatus_to_exitcode(status)

    def _read(self, source: int) -> None:
        data = os.read(source, _CHUNK)
        if not data:
            self._poll.unregister(source)
        if source in self._logs:
            self._logs[source].write(data)
        elif source == self._wake:
            if set(data) != {signal.SIGCHLD}:
                self._stop(self._grace)
        else:
            self._stop(min(map(float, data.split()), default=self._grace))

    def _stop(self, grace: float) -> None:
        self.ending = self.ending or Ending(self._main, grace)
        self.ending.hurry(grace)


def _launch(
    argv: list[str],
    cwd: str,
    env: dict[str, str],
    stdin: str,
    outputs: list[int],
    socket: int | None,
) -> int:
    guardian = os.getpid()
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Until the child has dropped our handlers, they would swallow a signal that is meant to end it.
    signal.pthread_sigmask(signal.SIG_SETMASK, _HANDLED)
    if pid := os.fork():
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        return pid
    code = 126
    try:
        os.dup2(outputs[-1], 1)
        os.dup2(outputs[0], 2)
        os.dup2(os.open(stdin, os.O_RDONLY), 0)
        if socket is not None:  # As sd_listen_fds(3) expects it.
            os.set_inheritable(os.dup2(socket, 3), True)
            env |= {"LISTEN_FDS": "1", "LISTEN_PID": str(os.getpid())}
        os.setsid()  # A command that kills its own group must not take its guardian with it.
        prctl(_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        for number in (*_HANDLED, signal.SIGPIPE, signal.SIGQUIT, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.chdir(cwd)
        if os.getppid() == guardian:
            os.execvpe(argv[0], argv, env)
    except FileNotFoundError:
        code = 127
        missing = f"{argv[0]}: command" if os.path.isdir(cwd) else f"{cwd}: working directory"
        os.write(2, os.fsencode(f"{missing} not found\n"))
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"{argv[0]}: cannot be started: {error}\n"))
    finally:
        os._exit(code)


def _wake_on_signals() -> int:
    wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for number in _HANDLED:
        signal.signal(number, lambda *_: None)
    return wake


def _receive(size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := os.read(0, size - len(data))):
            os._exit(0)  # The owner went before it gave the order.
        data += more
    return data


def _report(*numbers: int) -> None:
    try:
        os.write(1, " ".join(map(str, numbers)).encode() + b"\n")
    except BrokenPipeError:
        return  # The owner is gone, which the end of stdin says too.


def main() -> None:
    order = marshal.loads(_receive(int.from_bytes(_receive(8))))
    for held in order["keep_open"]:
        os.set_inheritable(held, False)
    wake = _wake_on_signals()
    pipes = [(os.pipe(), Log(path, order["limit"], secrets)) for path, secrets in order["logs"]]
    inlets = [inlet for (_, inlet), _ in pipes]
    pid = _launch(
        order["argv"], order["cwd"], order["env"], order["stdin"], inlets, order["socket"]
    )
    for inlet in inlets:
        os.close(inlet)
    _report(pid)
    guardian = Guardian(pid, order["grace"], {outlet: log for (outlet, _), log in pipes}, wake)
    guardian.watch()
    assert guardian.code is not None
    _report(guardian.code, int(guardian.ending is not None and guardian.ending.killed))
    os._exit(0)


if __name__ == "__main__":
    main()
