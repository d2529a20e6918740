"""A lane as one file. Git can track neither a nested repository nor a file's mode."""

import json
import os
import tarfile
from pathlib import Path, PurePath
from typing import Any

from ops.snapshot.driver import Driver, SnapshotError

ROOT = Path("/tmp/landing-snapshot")
"""Every lane is written here, since its events and manifest hold absolute paths."""
ARCHIVE = "lane.tar.xz"
_SHOWN = "shown.json"
_LEFT_OUT = ("home/cache", "home/trees", "home/repair", "home/environments/*/python", "__pycache__")
_NAME_THE_ROOT = ("repo/.git/landing.json", "home/launch", "home/environments/*/launch")


def pack(lane: Driver, folder: Path, private: list[Path]) -> None:
    """Keep the lane, and what its own release shows of it. No `private` path may be in it."""
    landings = sum(each["type"] == "landing-submitted" for each in lane.ask("events"))
    done = [each["id"] for each in lane.ask("job list") if each["state"] == "done"]
    readings = ["events", "status", "flaky", "deploy history", "deploy logs", "token agent"]
    readings += [f"{verb} {id}" for id in range(1, landings + 1) for verb in ("show", "logs")]
    readings += ["job list", *(f"job show {id}" for id in done)]
    shown = {reading: lane.ask(reading) for reading in readings}
    (lane.root / _SHOWN).write_text(json.dumps(shown))

    def kept(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if any(map(PurePath(member.name).match, _LEFT_OUT)):
            return None
        file = lane.root / member.name
        content = file.read_bytes() if member.isfile() else os.fsencode(member.linkname)
        if found := [path for path in private if os.fsencode(path) in content]:
            raise SnapshotError(f"{file} names {found[0]}, a path of this machine.")
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(folder / ARCHIVE, "w:xz") as archive:
        for name in ("repo", "home", _SHOWN):
            archive.add(lane.root / name, name, filter=kept)


def unpack(folder: Path, root: Path) -> None:
    """Move the lane to `root` by hand: `landing init` would leave today's manifest and store."""
    with tarfile.open(folder / ARCHIVE) as archive:
        for member in archive:
            member.linkname = member.linkname.replace(str(ROOT), str(root))
        archive.extraction_filter = lambda member, _: member  # Releases hold absolute links.
        archive.extractall(root)
    for file in (file for pattern in _NAME_THE_ROOT for file in root.glob(pattern)):
        file.write_text(file.read_text().replace(str(ROOT), str(root)))


def shown_by_the_release(root: Path) -> dict[str, Any]:
    """Each reading command of an unpacked lane, with the reply that it had."""
    return dict(json.loads((root / _SHOWN).read_text()))
