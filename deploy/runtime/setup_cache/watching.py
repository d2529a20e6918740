"""Which files and folders of a tree are opened while a command runs, by inotify.

It needs no privilege and no help from the command, and works whatever a mount does with access
times. It does not see a `stat`, or a look for a file that is not there.
"""

import ctypes
import os
import select
import struct
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

_OPEN, _OVERFLOW, _ONCE = 0x20, 0x4000, 0x80000000
_EVENT = struct.Struct("iIII")


def opened_by(
    work: Callable[[], None], tree: Path, folders: Iterable[str], roughly: Iterable[str]
) -> set[str] | None:
    """Do the work, and return what it opened in these folders. None if that cannot be told.

    A folder that is listed counts as opened. In those watched `roughly`, only the first is told.
    """
    libc = ctypes.CDLL(None)
    if (queue := libc.inotify_init1(os.O_CLOEXEC)) < 0:
        work()
        return None
    try:
        masks = dict.fromkeys(folders, _OPEN) | dict.fromkeys(roughly, _OPEN | _ONCE)
        watches = {
            libc.inotify_add_watch(queue, os.fsencode(tree / folder), ctypes.c_uint(mask)): folder
            for folder, mask in masks.items()
        }
        over = Event()
        with ThreadPoolExecutor(1, "watch") as thread:
            reading = thread.submit(_drain, queue, over)
            try:
                work()
            finally:
                over.set()
    finally:
        os.close(queue)
    events = reading.result()
    if -1 in watches or any(mask & _OVERFLOW for _, mask, _ in events):
        return None
    paths = (os.path.join(watches[watch], name) for watch, mask, name in events if mask & _OPEN)
    return {path.rstrip("/") for path in paths}


def _drain(queue: int, over: Event) -> set[tuple[int, int, str]]:
    """Read events as they come, since the kernel keeps only some thousands."""
    events, waiting = set(), select.poll()
    waiting.register(queue, select.POLLIN)
    while True:
        is_last = over.wait(0.01)
        while waiting.poll(0):
            batch, at = os.read(queue, 1 << 20), 0
            while at < len(batch):
                watch, mask, _, length = _EVENT.unpack_from(batch, at)
                at += _EVENT.size + length
                events.add((watch, mask, os.fsdecode(batch[at - length : at].rstrip(b"\0"))))
        if is_last:
            return events
