"""Starting the process once, in a throwaway release, to see what it reads and writes."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

from deploy.model.deploys import Deploy
from deploy.model.errors import FaultError, host_faults
from deploy.model.spec import ReleaseSpec
from deploy.model.text import listed
from deploy.releases import locks
from deploy.releases.build import build
from deploy.releases.copying import copy
from deploy.releases.release import Release
from deploy.runtime.files import remove
from deploy.runtime.setup_cache.sources import entries
from deploy.runtime.setup_cache.watching import opened_by
from deploy.runtime.steps import spelled
from deploy.supervisor import probes
from deploy.supervisor.service import ExitedError, Service
from eventstore.locks import take
from landing.errors import SetupError
from landing.git.gateway import Git
from landing.lane.context import Lane
from landing.onboarding import processes
from landing.onboarding.rules.trial import Trial
from landing.rollout.plan import folders_of
from landing.rollout.source import ReleaseSource

_HEALTH_PATHS = ("/health", "/healthz", "/api/health", "/")
_FIRST_EPHEMERAL_PORT = 32768
_MOST_CPU = 30
"""Seconds after which a start counts as over. By the clock, a busy machine would cut it short."""
_LONGEST_START = 600
_NEVER = Event()


def try_out(
    lane: Lane, commit: str, spec: ReleaseSpec, seconds: float, tell: Callable[[str], None]
) -> Trial:
    """Build, start, watch for `seconds`, and stop. The lane's own releases are not touched."""
    assert spec.settings.command
    with _throwaway(lane, commit, spec) as release:
        try:
            tell("Building a throwaway release...")
            _build(lane, release)
        except FaultError as error:
            return Trial(log=str(release.log("build").resolve()), fault=error.fault)
        tell(f"Starting `{spelled(spec.settings.command)}`...")
        return _Run(release, seconds, tell).observe()


@contextmanager
def _throwaway(lane: Lane, commit: str, spec: ReleaseSpec) -> Iterator[Release]:
    real = folders_of(lane)
    lock = None if locks.supervisor_is_up(real) else take(real.home / "trial.lock")
    if lock is None:
        raise SetupError(
            "agent-running",
            "The agent may be running, and a second copy would use the same keys and ports.",
            "Stop `landing up`, or the other `landing doctor --deploy`, and try again.",
        )
    folders, logs = replace(real, home=real.home / "trial"), lane.manifest.logs / "doctor/deploy"
    now = datetime.now(UTC)
    deploy = Deploy(
        id=0,
        target=commit,
        spec=spec,
        landings=(),
        because=(),
        forced_by=(),
        planned=now,
        updated=now,
    )
    with lock:
        try:
            remove(folders.home)
            remove(logs)
            folders.home.mkdir(0o700)
            for link, kept in ((folders.logs, logs), (folders.home / "setup", real.home / "setup")):
                kept.mkdir(parents=True, exist_ok=True)
                link.symlink_to(kept)
            yield Release.made_by(folders, deploy)
        finally:
            remove(folders.home)


def _build(lane: Lane, release: Release) -> None:
    folders = release.folders
    with host_faults("copying the shared paths"):
        for path in release.settings.shared:  # Copied even where a link would be adopted.
            sources = (folders_of(lane).shared / path, folders.checkout / path)
            if found := next(filter(Path.exists, sources), None):
                copy(found.resolve(), folders.shared / path)
    with locks.held(folders, "build") as lock:
        build(release, ReleaseSource(lane, folders), lock.fileno(), link=True)


class _Run:
    def __init__(self, release: Release, seconds: float, tell: Callable[[str], None]) -> None:
        self._release, self._seconds, self._tell = release, seconds, tell
        self._service = Service(release.folders)
        self._outputs = {output for step in release.deploy.spec.setup for output in step.outputs}

    def observe(self) -> Trial:
        release, service = self._release, self._service
        self._open_up()
        before, trial = self._listing(), Trial(log=str(release.log("process").resolve()))
        folders = ["", *(path.rstrip("/") for path in before if path.endswith("/"))]
        try:
            first = opened_by(self._start, release.path, folders, ())
            trial = replace(trial, read_first=first, seconds=service.ready_at - service.started)
            self._tell(
                f"Watching it for {self._seconds:g} s. "
                "A message that it gets now shows which files it reads afresh..."
            )
            later = opened_by(self._watch, release.path, folders, ())
            trial = replace(trial, read_later=later, answers_at=self._health_url(first or set()))
        except FaultError as error:
            trial = replace(trial, fault=error.fault)
        finally:
            killed = service.stop_own()
            service.listener.hold(None)
        after = self._listing()
        written = sorted(path for path in after if after[path] != before.get(path))
        return replace(trial, written=written, built=before.keys(), killed=killed)

    def _open_up(self) -> None:
        """A write must be seen, not refused. And git must not have to read a file to trust it."""
        tree, earlier = self._release.path, time.time() - 60
        for _, entry in entries(tree, "", self._outputs):
            found = entry.stat(follow_symlinks=False)
            if stat.S_ISREG(found.st_mode) and found.st_nlink == 1:
                os.chmod(entry, found.st_mode | stat.S_IWUSR)
                os.utime(entry, (earlier, earlier))
        if (tree / ".git").exists():
            Git(tree).run("update-index", "-q", "--refresh", ok=None)

    def _listing(self) -> dict[str, int]:
        """When each file was written. Folders end with a slash."""
        listing = {}
        for path, entry in entries(self._release.path, "", self._outputs):
            if entry.is_dir(follow_symlinks=False):
                listing[f"{path}/"] = 0
            elif entry.is_file(follow_symlinks=False):
                listing[path] = entry.stat().st_mtime_ns
        return listing

    def _start(self) -> None:
        """A process may go on loading after it is ready, and is ready at once with no probe."""
        self._service.start(self._release, _NEVER)
        pid, busy = self._service.pid or 0, [True] * 20
        deadline = time.monotonic() + _LONGEST_START
        while sum(busy[-20:]) > 3 and processes.cpu_seconds(pid) < _MOST_CPU:
            self._pass(0.05)
            busy.append(processes.is_busy(pid) and time.monotonic() < deadline)

    def _watch(self) -> None:
        ready, deadline = self._release.settings.ready, time.monotonic() + self._seconds
        failures: list[str] = []
        while True:
            why = self._service.probe(self._release, _NEVER)
            failures = [*failures, why] if why else []
            if ready and len(failures) >= ready.failures:
                detail = (
                    f"The process was ready, and then stopped answering: {listed(failures, 1)}."
                )
                raise FaultError("not-ready", detail, self._release.output("process"))
            left = deadline - time.monotonic()
            self._pass(ready.interval if ready and why else min(max(left, 0), 1))
            if left <= 0 and not why:
                return

    def _pass(self, seconds: float) -> None:
        if ended := self._service.wait(seconds, _NEVER):
            raise ExitedError(self._release, ended, f"after {self._service.uptime:.1f} s")

    def _health_url(self, read: set[str]) -> str | None:
        """One that would serve as `ready`, on a port that the process itself has opened."""
        if self._release.settings.ready:
            return None
        ports = processes.loopback_ports(self._service.pid or 0)
        fixed = [p for p in ports if p < _FIRST_EPHEMERAL_PORT or self._is_stated(str(p), read)]
        urls = (f"http://127.0.0.1:{port}{path}" for path in _HEALTH_PATHS for port in fixed)
        return next((url for url in urls if probes.ask_http("GET", url, 5, _NEVER) is None), None)

    def _is_stated(self, port: str, read: set[str]) -> bool:
        """If not, the kernel may have chosen it, and will choose another."""
        settings = self._release.settings
        for file in (self._release.path / path for path in (*read, *settings.shared)):
            with suppress(OSError):
                is_text = file.is_file() and file.stat().st_size < 1 << 20
                if is_text and port.encode() in file.read_bytes():
                    return True
        return port in f"{settings.command} {settings.env}"
