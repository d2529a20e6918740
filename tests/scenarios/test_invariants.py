"""Any order of submits, cancels, verdicts, outside commits, rollbacks and crashes."""

import itertools
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from landing.errors import RefusedError
from landing.reports.status import status_of
from landing.rollout.commands import claim, release, report, request
from landing.submit.commands import cancel
from tests.support.checks import check
from tests.support.crashes import run_and_die
from tests.support.project import Project

pytestmark = pytest.mark.slow

CHANGES = {
    "core": ("shop/{}", "fine"),
    "hot": ("prompts/{}", "fine"),
    "bad": ("shop/{}", "BAD"),
    "clash": ("shop/clash", "{}"),
}


class Lane(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project = Project(Path(self.folder.name))
        self.outage = self.project.folder / "outage"
        script = f"test -e '{self.outage}' && exit 75; ! grep -rq BAD shop"
        self.project.start(check("lint", script) + "[deploy]")
        self.project.write({"README.md": "mine"})
        self.names = (f"c{n}" for n in itertools.count())
        self.kinds, self.cancelled, self.outside = {}, set(), []

    @initialize(kinds=st.lists(st.sampled_from(list(CHANGES)), min_size=2, max_size=3))
    def a_first_release_and_some_changes(self, kinds):
        request(self.project.lane)
        self.supervise(healthy=True)
        for kind in kinds:
            self.submit(kind, 0)

    @rule(kind=st.sampled_from(list(CHANGES)), priority=st.integers(0, 1))
    def submit(self, kind, priority):
        name = next(self.names)
        path, content = (part.format(name) for part in CHANGES[kind])
        self.kinds[self.project.submit(name, {path: content}, priority=priority)] = kind

    @rule(pick=st.integers(0, 9))
    def cancel(self, pick):
        landing = list(self.kinds)[pick % len(self.kinds)]
        with suppress(RefusedError):
            cancel(self.project.lane, landing)
            self.cancelled.add(landing)

    @rule()
    def toggle_the_outage(self):
        self.outage.unlink() if self.outage.exists() else self.outage.touch()

    @precondition(lambda self: self.project.git("diff", "--cached", "--name-only") == "")
    @rule()
    def commit_straight_on_trunk(self):
        self.outside.append(self.project.commit({f"shop/{next(self.names)}": "theirs"}))

    @rule(boundary=st.integers(1, 24))
    def crash(self, boundary):
        run_and_die(self.project, at_boundary=boundary)

    @rule(healthy=st.booleans())
    def supervise(self, healthy):
        self.project.run()
        if restart := claim(self.project.lane):
            release(self.project.lane, restart.id)
            report(self.project.lane, restart.id, "ready")
            report(self.project.lane, restart.id, "live" if healthy else "failed")

    @invariant()
    def trunk_moved_only_to_what_passed(self):
        passed = {
            e.stream for e in self.project.events("candidate-judged") if e.data["verdict"] == "pass"
        }
        verified = {
            e.data["commit"] for e in self.project.events("candidate-planned") if e.stream in passed
        }
        assert {each.data["commit"] for each in self.project.events("trunk-advanced")} <= verified
        landed = self.project.landed()
        assert len(landed) == len(set(landed))
        assert not [
            each for each in landed if self.kinds.get(each) == "bad" or each in self.cancelled
        ]

    @invariant()
    def nobody_is_wrongly_blamed_and_running_is_true(self):
        status = status_of(self.project.lane)
        for view in map(self.project.show, self.kinds):
            assert view.reason != "check-failed" or self.kinds[view.id] == "bad"
            assert view.state != "rolled-back" or self.kinds[view.id] != "hot"
            if view.state == "running":
                path, content = (part.format(view.branch) for part in CHANGES[self.kinds[view.id]])
                assert (Path(status.live.path) / path).read_text() == content

    @invariant()
    def the_users_work_is_whole(self):
        assert (self.project.path / "README.md").read_text() == "mine"
        assert all(
            self.project.lane.repository.contains(self.project.trunk(), c) for c in self.outside
        )

    def teardown(self):
        try:
            self.outage.unlink(missing_ok=True)
            self.project.run()
            status = self.project.status()
            assert not [
                each for each in status.landings if each.state in ("queued", "verifying", "held")
            ]
            assert self.project.git("status", "-s") == "M README.md"
            self.project.lane.store.rebuild()
            assert self.project.status() == status
        finally:
            self.project.close()
            self.folder.cleanup()


TestLane = Lane.TestCase
TestLane.settings = settings(
    max_examples=8,
    stateful_step_count=12,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
