"""Telling the policy's notify command of each rejection, hold and rollback, at least once."""

import os
from contextlib import suppress

from deploy.runtime import process, python
from eventstore import Recorded, codec
from landing.errors import SetupError
from landing.lane.lookup import views_of
from landing.lane.subscriptions import Subscriber
from landing.model.lifecycle import LANDINGS
from landing.model.subscriptions import NOTICES
from landing.notify.rules import concerned, notice_of
from landing.policy.tables import Policy

_LOG_LIMIT = 1024 * 1024


class Notifier(Subscriber):
    subscription = NOTICES

    def deal_with(self, recorded: Recorded, trunk: str) -> None:
        policy, manifest = self.lane.policy_at(trunk), self.lane.manifest
        assert policy.notify is not None
        with self.lane.store.read() as reader:
            landings = views_of(reader, reader.get_all(LANDINGS, concerned(recorded)))
        state = manifest.cache / "notify"
        state.mkdir(parents=True, exist_ok=True)
        stdin, log = state / "notice.json", manifest.logs / "notify.log"
        stdin.write_text(codec.dumps(notice_of(recorded, landings)) + "\n")
        self._provide_python(policy)
        ended = process.run(
            policy.notify.command,
            cwd=manifest.folder,
            env=python.activate(state, os.environ) | {"LANDING_REPO": str(manifest.folder)},
            stdin=stdin,
            log=log,
            log_limit=_LOG_LIMIT,
            timeout=policy.notify.timeout,
            cancel=self.stopping,
        )
        if not ended.ok:
            raise SetupError(
                "notify-failed",
                f"The notify command {ended.describe()}, so notices are waiting.",
                f"Mend what {log} shows. They are then sent by themselves.",
            )
        with self.lane.store.write() as writer:
            self.settle(writer, recorded)

    def _provide_python(self, policy: Policy) -> None:
        """A missing interpreter may be the very thing that a notice is about."""
        manifest, path = self.lane.manifest, os.environ.get("PATH", os.defpath)
        with suppress(python.InterpreterError):
            found = python.find_interpreter(policy.python.interpreter, manifest.checkout, path)
            python.build_overlay(manifest.folder, manifest.cache / "notify", found, None)
