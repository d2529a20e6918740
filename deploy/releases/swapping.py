"""Replacing a file that a process may be writing at this very moment."""

import ctypes
import errno
import fcntl
import os
import signal
from contextlib import suppress
from pathlib import Path

_HERE, _NO_REPLACE, _EXCHANGE = -100, 1, 2
"""AT_FDCWD, and the flags of renameat2(2)."""


def swap_in(new: Path, target: Path) -> None:
    """Move `new` to `target` in one step. Whatever stood there until then is left at `new`."""
    for flag in (_EXCHANGE, _NO_REPLACE, _EXCHANGE):
        if (error := _rename(new, target, flag)) == 0:
            return
        if error not in (errno.ENOENT, errno.EEXIST):  # Those mean that it has come or gone.
            break
    # NFS, for one, knows neither flag. The second link misses only a save by rename, just now.
    former = new.with_name(".former")
    with suppress(FileNotFoundError):
        os.link(target, former, follow_symlinks=False)
    new.replace(target)
    with suppress(FileNotFoundError):
        former.rename(new)


def is_being_written(file: Path) -> bool:
    """Whether a process has it open for writing. The kernel then refuses a lease on it."""
    try:
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # The default would end us.
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    finally:
        os.close(descriptor)
    return False


def _rename(old: Path, new: Path, flag: int) -> int:
    """Return the error's number, or 0."""
    if (call := getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)) is None:
        return errno.ENOSYS
    return ctypes.get_errno() if call(_HERE, bytes(old), _HERE, bytes(new), flag) else 0
