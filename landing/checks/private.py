"""The places on the lane's machine that no sandboxed job may see, wherever it runs."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from landing.lane.manifest import Manifest
from landing.policy.tables import Policy

_SQLITE = re.compile(r"^sqlite[^:]*:///(/[^?]*)/")
_SOCKET = re.compile(r"(?:socket://(?:[^/]*@)?|[?&]host=)(/[^?&]*)")


def private_paths(manifest: Manifest, policy: Policy) -> Iterator[Path]:
    yield from (manifest.home, manifest.repository, manifest.folder)
    for link in manifest.repository.glob("worktrees/*/gitdir"):
        with suppress(OSError):
            yield (link.parent / os.fsdecode(link.read_bytes()).strip()).parent
    for url in (manifest.store, manifest.broker or ""):
        yield from map(Path, (*_SQLITE.findall(url), *_SOCKET.findall(unquote(url))))
    if deploy := policy.deploy:
        yield from (
            manifest.home / "shared" / path for path in deploy.shared
        )  # Each may be a link.
        yield manifest.folder / os.path.expanduser(deploy.workdir or "")
