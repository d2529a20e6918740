"""What /proc says of a process and all that it has started."""

import os
from contextlib import suppress
from pathlib import Path

from deploy.runtime import procfs

_CPU_TIMES = slice(11, 15)  # Its own and those of children that have ended.
_LISTENING = "0A"
_HEARS_LOOPBACK = ("00000000", "0100007F", "0" * 32)  # 0.0.0.0, 127.0.0.1 and ::


def is_busy(pid: int) -> bool:
    """Whether any of them runs, or waits for a core or a disk. Load does not change that."""
    return any(stat[:1] in ([b"R"], [b"D"]) for stat in _stats(pid))


def cpu_seconds(pid: int) -> float:
    ticks = sum(int(each) for stat in _stats(pid) for each in stat[_CPU_TIMES])
    return ticks / os.sysconf("SC_CLK_TCK")


def loopback_ports(pid: int) -> list[int]:
    """The TCP ports on which they can be reached at 127.0.0.1."""
    held = set()
    for descriptor in (fd for each in _family(pid) for fd in Path(f"/proc/{each}/fd").glob("*")):
        with suppress(OSError):
            held.add(os.readlink(descriptor))
    tables = Path("/proc/net").glob("tcp*")
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    ours = (r[1].split(":") for r in rows if r[3] == _LISTENING and f"socket:[{r[9]}]" in held)
    return sorted({int(port, 16) for address, port in ours if address in _HEARS_LOOPBACK})


def _stats(pid: int) -> list[list[bytes]]:
    """For each, the fields after its name."""
    return [procfs.read(each, "stat").rpartition(b") ")[2].split() for each in _family(pid)]


def _family(pid: int) -> list[int]:
    return [pid, *(each for each, _ in procfs.Table().descendants(pid))]
