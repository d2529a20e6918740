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
import time

MARK = "LANDING_PROCESS_TREE"
CUT = b"\n[... output was cut here to keep the log small ...]\n"

_SET_PDEATHSIG = 1
_SET_CHILD_SUBREAPER = 36
_CHUNK = 1 << 16
_HANDLED = (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def stat(pid: int) -> tuple[int, int] | None:
    """Return the parent and the start time of a process that has not ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return None
    # A process whose first thread has ended reads as a zombie while its other threads run.
    if not fields or (fields[0] in b"ZX" and int(fields[17]) <= 1):
        return None
    return int(fields[1]), int(fields[19])


def processes() -> dict[int, tuple[int, int]]:
    """Return `stat` for every process."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return {pid: found for pid in pids if (found := stat(pid))}


def descendants(root: int) -> list[tuple[int, int]]:
    """Return the pid and start time of each process below `root`, parents first."""
    children: dict[int, list[tuple[int, int]]] = {}
    for pid, (parent, started) in processes().items():
        children.setdefault(parent, []).append((pid, started))
    found = children.pop(root, [])
    for pid, _ in found:
        found.extend(children.pop(pid, []))
    return found


def send(pid: int, started: int, number: int) -> bool:
    """Signal a process, unless it has ended or its pid has gone to another."""
    try:
        handle = os.pidfd_open(pid)
    except (AttributeError, OSError):
        handle = None  # Some builds of Python and some sandboxes have none; it must still end.
    try:
        if (found := stat(pid)) is None or found[1] != started:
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


class Log:
    """A file of bounded size that keeps its start and its end, and holds no secret."""

    def __init__(self, path: str, limit: int, secrets: list[bytes]) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        self._limit = limit
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._held = b""

    def write(self, data: bytes) -> None:
        text = self._held + data
        ready = self._settled(text)
        self._held = text[ready:]
        self._append(text[:ready])

    def close(self) -> None:
        self._append(self._held)
        os.close(self._file)

    def _append(self, text: bytes) -> None:
        for secret in self._secrets:
            text = text.replace(secret, b"***")
        try:
            os.write(self._file, text)
            self._trim()
        except OSError:
            return  # A full disk loses output. It must not end the command.

    def _settled(self, text: bytes) -> int:
        """Return how much of `text` can be masked without seeing what follows it."""
        ready = len(text)
        while True:
            starts = [
                start
                for secret in self._secrets
                for start in range(max(0, ready - len(secret) + 1), ready)
                if secret.startswith(text[start : start + len(secret)])
            ]
            if not starts:
                return ready
            ready = min(starts)

    def _trim(self) -> None:
        size = os.fstat(self._file).st_size
        if size > self._limit:
            end = os.pread(self._file, self._limit // 2, size - self._limit // 2)
            os.ftruncate(self._file, self._limit // 8)
            os.write(self._file, CUT + end)


class Guardian:
    """Watches the main process, and ends the tree when it ends or when told to."""

    def __init__(self, main: int, grace: float, logs: dict[int, Log], wake: int) -> None:
        self._main = main
        self._grace = grace
        self._logs = logs
        self._wake = wake
        self._poll = select.poll()
        self._deadline: float | None = None
        self.code: int | None = None
        self.killed = False
        for source in (0, wake, *logs):
            self._poll.register(source, select.POLLIN)

    def watch(self) -> None:
        while self._reap():
            if self.code is not None and self._deadline is None:
                self._stop(self._grace)
            for source, _ in self._poll.poll(self._enforce_deadline()):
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
        deadline = time.monotonic() + grace
        if self._deadline is None:
            for pid, started in descendants(os.getpid()):
                send(pid, started, signal.SIGTERM)
                send(pid, started, signal.SIGCONT)
        self._deadline = min(deadline, self._deadline or deadline)

    def _enforce_deadline(self) -> float | None:
        """Kill what has outstayed its grace, and return the milliseconds until the next look."""
        if self._deadline is None:
            return None
        if (left := self._deadline - time.monotonic()) > 0:
            return min(left, 3600) * 1000
        for pid, started in descendants(os.getpid()):
            self.killed |= send(pid, started, signal.SIGKILL)
        return 20


def _launch(
    argv: list[str], cwd: str, env: dict[str, str], stdin: str, out: int, errors: int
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
        os.dup2(out, 1)
        os.dup2(errors, 2)
        os.dup2(os.open(stdin, os.O_RDONLY), 0)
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
    pid = _launch(order["argv"], order["cwd"], order["env"], order["stdin"], inlets[-1], inlets[0])
    for inlet in inlets:
        os.close(inlet)
    _report(pid)
    guardian = Guardian(pid, order["grace"], {outlet: log for (outlet, _), log in pipes}, wake)
    guardian.watch()
    assert guardian.code is not None
    _report(guardian.code, guardian.killed * 1)
    os._exit(0)


if __name__ == "__main__":
    main()
