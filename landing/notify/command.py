"""Telling the policy's notify command of whatever needs a person, at least once."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from deploy.runtime import masking, process, python
from eventstore import Event, Recorded, codec
from landing.errors import LaneError, SetupError
from landing.lane.context import Lane
from landing.lane.lookup import views_of
from landing.lane.subscriptions import Subscriber
from landing.model.events import Held
from landing.model.lifecycle import LANDINGS
from landing.model.subscriptions import NOTICES
from landing.notify.problems import ProblemWatch
from landing.notify.rules import Notice, concerned, is_repeat, notice_of
from landing.policy.tables import Policy

_LOG_LIMIT = 1024 * 1024


class Notifier(Subscriber):
    subscription = NOTICES

    def __init__(self, lane: Lane, wake: Callable[[], None]) -> None:
        super().__init__(lane, wake)
        self._problems = ProblemWatch(lane, self._send_unrecorded)
        self._trunk: str | None = None
        """The last one whose policy could be read."""
        with suppress(LaneError):
            self._trunk = lane.trunk_with_policy()[0]

    def tick(self, trunk: str, idle: bool) -> bool:
        is_wanted = self.lane.policy_at(trunk).notify is not None
        self._trunk = trunk
        sending = super().tick(trunk, idle)
        return (is_wanted and self._problems.look()) or sending

    def while_stalled(self) -> None:
        if self._trunk:
            self.tick(self._trunk, idle=False)

    def deal_with(self, recorded: Recorded, trunk: str) -> None:
        with self.lane.store.read() as reader:
            landings = views_of(reader, reader.get_all(LANDINGS, concerned(recorded)))
            story = reader.stream(recorded.stream) if isinstance(recorded.event, Held) else []
        if not is_repeat(recorded, story):
            self._send(notice_of(recorded, landings), trunk)
        with self.lane.store.write() as writer:
            self.settle(writer, recorded)

    def _send_unrecorded(self, event: Event) -> bool:
        assert self._trunk is not None
        try:
            self._send(notice_of(Recorded(0, "", 0, self.lane.now(), event), []), self._trunk)
        except (SetupError, OSError):
            return False
        return True

    def _send(self, notice: Notice, trunk: str) -> None:
        policy, manifest = self.lane.policy_at(trunk), self.lane.manifest
        assert policy.notify is not None
        state, log = manifest.cache / "notify", manifest.logs / "notify.log"
        self._provide_python(policy, state)
        with open(os.memfd_create("notice"), "w", encoding="utf-8") as stdin:  # It needs no disk.
            print(codec.dumps(notice), file=stdin, flush=True)
            ended = process.run(
                policy.notify.command,
                cwd=manifest.folder,
                env=python.activate(state, os.environ) | {"LANDING_REPO": str(manifest.folder)},
                stdin=Path(f"/proc/self/fd/{stdin.fileno()}"),
                keep_open=[stdin.fileno()],
                log=log,
                log_limit=_LOG_LIMIT,
                secrets=masking.secrets_in(os.environ),
                timeout=policy.notify.timeout,
                cancel=self.stopping,
            )
        if not ended.ok:
            raise SetupError(
                "notify-failed",
                f"The notify command {ended.describe()}, so notices are waiting.",
                f"Mend what {log} shows. They are then sent by themselves.",
            )

    def _provide_python(self, policy: Policy, state: Path) -> None:
        """A missing interpreter or a full disk may be the very thing that a notice is about."""
        manifest, path = self.lane.manifest, os.environ.get("PATH", os.defpath)
        with suppress(python.InterpreterError, OSError):
            state.mkdir(parents=True, exist_ok=True)
            found = python.find_interpreter(policy.python.interpreter, manifest.checkout, path)
            python.build_overlay(manifest.folder, state, found, None)
