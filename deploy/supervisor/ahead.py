"""Assembling the next release while its commit is still being checked.

Nothing of this is recorded, and no failure counts: the restart then builds as it always does.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from deploy.model.deploys import Deploy
from deploy.model.folders import Folders
from deploy.releases import locks
from deploy.releases.build import assemble, discard
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.runtime.files import remove
from deploy.runtime.steps import Flag


class Ahead:
    def __init__(self, folders: Folders, source: Source) -> None:
        self._folders, self._source = folders, source
        self._work: tuple[Release, threading.Event, Future[None]] | None = None

    def begin(self, expected: Deploy) -> None:
        self.drop()
        release, stop = Release.made_by(self._folders, expected), threading.Event()
        pool = ThreadPoolExecutor(1, "ahead")
        self._work = release, stop, pool.submit(self._assemble, release, stop)
        pool.shutdown(wait=False)

    def take(self, release: Release, cancel: Flag) -> bool:
        """Whether this very release is assembled. Any other is thrown away."""
        if self._work:
            begun, _, job = self._work
            if (begun.name, begun.deploy.spec) == (release.name, release.deploy.spec):
                while wait([job], timeout=0.1).not_done and not cancel.is_set():
                    pass
                if job.done() and not job.exception():
                    self._note.unlink()
                    self._work = None
                    return True
        self.drop()
        return False

    def drop(self) -> None:
        """Also what a supervisor that was killed has left."""
        if self._work:
            (release, stop, job), self._work = self._work, None
            stop.set()
            job.exception()
            with suppress(OSError):
                release.log("build").unlink()
        with suppress(OSError):
            name = self._note.read_text()
            if name and not self._folders.launcher(name).exists():  # or it was built by command
                remove(self._folders.releases / name)
                remove(self._folders.environments / name)
            self._note.unlink()

    def _assemble(self, release: Release, stop: Flag) -> None:
        with locks.held(self._folders, "build", patience=0) as lock:
            self._note.write_text(release.name)
            discard(release)
            assemble(release, self._source, lock.fileno(), stop)

    @property
    def _note(self) -> Path:
        """It names the release that no restart has taken over."""
        return self._folders.work("ahead")
