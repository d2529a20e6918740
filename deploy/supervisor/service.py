"""The one process: the supervisor's own child, or another owner's, moved by commands."""

import json
import signal
import time
from dataclasses import asdict

from deploy.model.errors import FaultError, check, host_faults
from deploy.model.events import ExitKind
from deploy.model.folders import Folders
from deploy.releases import retention
from deploy.releases.release import Release
from deploy.runtime import process
from deploy.runtime.process import Exit, Identity, ProcessTree
from deploy.runtime.steps import Flag
from deploy.supervisor import handover, probes, process_manager

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
# A shell between us and the process gives 128 plus the signal.
_DOUBTFUL = (0, -signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGKILL, 128 + signal.SIGTERM)


class ExitedError(FaultError):
    """The process ended unasked."""

    def __init__(self, release: Release, ended: Exit, when: str = "") -> None:
        detail = f"The process {ended.describe()} {when}".rstrip() + "."
        super().__init__("crashed", detail, release.output("process"))
        self._ended = ended

    def kind(self, by_design: bool = False) -> ExitKind:
        """An agent may exit with 0 in order to be restarted, and anybody may have sent a KILL."""
        if self._ended.lost or (self._ended.code == 0 and by_design):
            return "excused"
        return "doubtful" if self._ended.code in _DOUBTFUL else "failed"


class Service:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._note = folders.work("process.json")
        self._tree: ProcessTree | None = None
        self._notify: probes.NotifySocket | None = None
        self.listener = handover.Listener()
        self._owner_has_stopped = False
        self._may_linger = True
        self.release: Release | None = None
        """What this supervisor has started, and has not seen end."""
        self.started = self.ready_at = 0.0

    @property
    def uptime(self) -> float:
        return round(time.monotonic() - self.started, 3)

    @property
    def pid(self) -> int | None:
        return self._tree.pid if self._tree else None

    def has_ended(self) -> bool:
        return self._tree is not None and self._tree.poll() is not None

    def announce(self, identity: Identity) -> None:
        """Note a process tree before it starts, for the next supervisor to find."""
        # Written in place, which needs no new block: the agent must restart on a full disk too.
        self._note.touch()
        with self._note.open("r+") as file:
            file.write(json.dumps(asdict(identity)).ljust(256))

    def outlive_predecessor(self, grace: float) -> bool:
        """Wait out the tree that an earlier supervisor left. False if some of it survives."""
        try:
            identity = Identity(**json.loads(self._note.read_text()))
        except (FileNotFoundError, ValueError):
            self._may_linger = False
            return True
        self._may_linger = not process.ensure_gone(identity, grace)
        return not self._may_linger

    def start(self, release: Release, cancel: Flag) -> None:
        """Make a release the one that runs, and return once it is ready."""
        self.stop_own()
        settings = release.settings
        if settings.command:
            self.expect_silence(release, cancel)
        else:
            self.listener.hold(None)
        self.started, self._owner_has_stopped = time.monotonic(), False
        try:
            with host_faults("starting the process"):
                retention.point_current_at(self._folders, release.name)
                self._launch(release, cancel)
            self._await_ready(release, cancel)
        except BaseException:
            self.stop_own()
            raise
        self.ready_at = time.monotonic()

    def adopt(self, release: Release) -> None:
        """Watch a process that another owner kept running while there was no supervisor."""
        self.release = release
        self.started = self.ready_at = time.monotonic()

    def runs(self, release: Release) -> bool:
        return self.release is not None and self.release.name == release.name

    def stop(self, release: Release, cancel: Flag) -> bool:
        """End the process, whoever owns it, and say whether that took a KILL."""
        killed = self.stop_own()
        settings = release.settings
        if settings.stop and not self._owner_has_stopped:
            if why := process_manager.tell(release, settings.stop, cancel):
                raise FaultError("host-error", f"The process could not be stopped: {why}.")
            self._owner_has_stopped = True
        return killed

    def stop_own(self) -> bool:
        killed = self._tree is not None and self._tree.stop().killed
        self._may_linger |= killed
        if self._notify:
            self._notify.close()
        self._tree = self._notify = self.release = None
        return killed

    def expect_silence(self, release: Release, cancel: Flag) -> None:
        """Whatever answers while the process is stopped would be taken for the new one."""
        if self._may_linger and not self.outlive_predecessor(0):
            raise FaultError("already-serving", "Part of the old process has survived KILL.")
        self.listener.hold(release.settings.listen)
        url = release.settings.ready.http if release.settings.ready else None
        if url and not self.listener.takes(url) and self.probe(release, cancel) is None:
            raise FaultError(
                "already-serving", f"Something that the supervisor did not start answers at {url}."
            )

    def wait(self, seconds: float, cancel: Flag) -> Exit | None:
        """Pass some time. If the process ends in it, say how, at once."""
        if self._notify:
            self._notify.ask()
        if self._tree:
            return self._tree.wait(seconds, cancel)
        deadline = time.monotonic() + seconds
        while not cancel.is_set() and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
        return None

    def probe(self, release: Release, cancel: Flag) -> str | None:
        """None if the process serves, or else why not."""
        ready = release.settings.ready
        if ready and ready.http:
            return probes.ask_http("GET", ready.http, ready.timeout, cancel, self.has_ended)
        if ready and ready.run:
            return probes.ask_command(release, ready.run, ready.timeout, cancel)
        return self._notify.ask() if self._notify else None

    def signal(self, name: str) -> bool:
        return self._tree is not None and self._tree.signal(signal.Signals[name])

    def _launch(self, release: Release, cancel: Flag) -> None:
        settings = release.settings
        if settings.restart:
            if why := process_manager.tell(release, settings.restart, cancel):
                raise FaultError(
                    "not-ready", f"The restart failed: {why}.", release.output("process")
                )
        else:
            self._notify = (
                probes.NotifySocket() if settings.ready and settings.ready.notify else None
            )
            extra = {"NOTIFY_SOCKET": str(self._notify.path)} if self._notify else {}
            release.mark("process", f"start {release.name} at {release.commit[:12]}")
            self._tree = release.start(extra, self.announce, self.listener.hand_over())
        self.release = release

    def _await_ready(self, release: Release, cancel: Flag) -> None:
        deadline = time.monotonic() + release.settings.start_timeout
        while True:
            why = self.probe(release, cancel)
            # Asking often at first keeps the gap short; less often later leaves a slow boot alone.
            pause = min(max((time.monotonic() - self.started) / 20, _FIRST_PAUSE), _LONGEST_PAUSE)
            ended = self.wait(pause if why else 0, cancel)
            check(cancel)
            if ended:
                raise ExitedError(release, ended, "before it was ready")
            if why is None:
                return
            if time.monotonic() > deadline:
                limit = release.settings.start_timeout
                detail = f"The process was not ready within {limit:g} s: {why}."
                raise FaultError("not-ready", detail, release.output("process"))
