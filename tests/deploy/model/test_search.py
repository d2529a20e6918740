"""The search for a guilty change, against a simulated process and on values alone."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deploy.model import blame, decisions, planner
from deploy.model import events as ev
from deploy.model.fold import evolve_state
from deploy.model.health import is_by_design
from deploy.model.problems import problems
from deploy.model.spec import DeploySettings, ReleaseSpec
from deploy.model.state import DeployState
from eventstore import Recorded

START = datetime(2026, 1, 1, tzinfo=UTC)
CRASH = ev.Fault(reason="crashed", detail="It crashed.")


class World:
    """Commit n holds landings 1 to n. `dies(n, t)` is for how long it serves from a start at t."""

    def __init__(self, dies, hot=(), **table):
        self.dies, self.hot, self.clock, self.trunk, self.events = dies, set(hot), 0, 0, []
        self.spec = ReleaseSpec(settings=DeploySettings(command="agent", **table))
        self.state, self.started = DeployState(requested=True), None
        self.run(7200)

    @property
    def now(self):
        return START + timedelta(seconds=self.clock)

    @property
    def live(self):
        return int(self.state.live.commit)

    def of(self, kind):
        return [each for each in self.events if isinstance(each, kind)]

    def problems(self):
        return [each.code for each in problems(self.state, self.now, True, None)]

    def land(self, count=1, then=0):
        self.trunk += count
        return self.run(then)

    def run(self, seconds):
        """Until the time is up, or somebody is blamed."""
        end = self.clock + seconds
        while self.clock <= end and not self.of(ev.Blamed):
            if not self.step():
                self.clock += max(1, (end - self.clock) // 2 * self._is_at_rest())
        return self

    def _is_at_rest(self):
        state = self.state
        lasts = self.started is not None and self.lifetime is None
        return lasts and not (state.search or state.trouble or state.failure)

    def record(self, *events):
        for event in events:
            self.events.append(event)
            self.state = evolve_state(self.state, Recorded(1, ev.STREAM, 1, self.now, event))
        return bool(events)

    def step(self):
        state = self.state
        if state.retreat:
            self.started = None
            maker = next(e for e in self.of(ev.RestartPlanned) if e.deploy == state.retreat.to)
            name = f"r{maker.deploy}"
            return self.record(ev.Retreated(release=name, target=maker.target, spec=maker.spec))
        served = 0 if self.started is None else self.clock - self.started
        if self.started is not None and self.lifetime is not None and served >= self.lifetime:
            return self.exit("failed")
        if self.record(*blame.judge(state, self.now, served)):
            return True
        if state.live and self.started is None:
            self.clock += 1
            return self.start(state.live.release, state.live.commit) or self.exit("failed")
        return self._deploy()

    def start(self, release, commit):
        self.lifetime = self.dies(int(commit), self.clock)
        if self.lifetime != 0:
            self.started = self.clock
            return self.record(ev.ProcessReady(release=release, commit=commit, pid=1))
        return False

    def exit(self, kind, release=None):
        self.started, name = None, release or self.state.live.release
        return self.record(ev.ProcessExited(release=name, detail="Down.", uptime=0, kind=kind))

    def _deploy(self):
        search, live = self.state.search, self.live if self.state.live else 0
        if self.state.is_engaged:
            return False
        if search and not search.suspects:
            ids = range(live + 1, int(search.bad) + 1)
            suspects = [
                ev.Suspect(before=str(n - 1), commit=str(n), landing=n, hot=n in self.hot)
                for n in ids
            ]
            return self.record(ev.SuspectsListed(suspects=suspects))
        target = int(search.next_trial) if search else self.trunk
        ids = range(live + 1, target + 1)
        own = {n: {str(n): "reload" if n in self.hot else "restart"} for n in ids}
        scope = planner.Scope(str(live), str(target), self.spec, {}, own)
        moved = self.record(*planner.plan(self.state, scope, self.now))
        if skip := self.state.skip:
            self.record(ev.SkipFinished(target=skip.target, landings=skip.landings, release="r"))
            self.exit("excused")
        if self.state.open:
            self._restart(self.state.open)
        return moved

    def _restart(self, deploy):
        id, name = deploy.id, f"r{deploy.id}"
        step = {"deploy": id, "release": name, "landings": deploy.landings}
        self.record(*decisions.claim(self.state), ev.ReleaseBuilt(deploy=id, release=name))
        self.record(ev.OldReleaseStopped(deploy=id))
        if self.start(name, deploy.target):
            self.record(ev.ProbationBegun(**step))
            if self.lifetime is None or self.lifetime > deploy.settings.probation:
                self.clock += deploy.settings.probation
                self.record(ev.WentLive(**step))
                return
            self.clock += self.lifetime
        self.record(ev.RollbackBegun(deploy=id, fault=CRASH))
        self.exit("excused", name)
        self.record(*blame.fail_restart(self.state, self.state.open, None, self.now))


def guilty(landing, after):
    return lambda commit, _: after if commit >= landing else None


bursts = st.lists(st.tuples(st.integers(1, 4), st.sampled_from([0, 5, 50])), min_size=1, max_size=4)
hot = st.sets(st.integers(1, 16))
lifetimes = st.sampled_from([0, 2, 33])
examples = settings(derandomize=True, max_examples=40, deadline=None)


@examples
@given(bursts, hot, lifetimes, st.data())
def test_the_guilty_landing_is_found_wherever_it_is(bursts, hot, after, data):
    culprit = data.draw(st.integers(1, sum(count for count, _ in bursts)))
    world = World(guilty(culprit, after), hot)

    for count, pause in bursts:
        world.land(count, pause)
    world.run(3600)

    assert [each.blamed for each in world.of(ev.Blamed)] == [(culprit,)]
    assert (world.live, "crash-loop" in world.problems()) == (culprit - 1, False)


@examples
@given(bursts, hot, lifetimes, st.integers(0, 200), st.integers(1, 600))
def test_an_outside_cause_convicts_nobody_whenever_it_ends(bursts, hot, after, begins, lasts):
    outage = range(7200 + begins, 7200 + begins + lasts)
    world = World(lambda _, time: after if int(time) in outage else None, hot)

    for count, pause in bursts:
        world.land(count, pause)
    world.run(1800)

    assert (world.of(ev.Blamed), world.live, world.problems()) == ([], world.trunk, [])


def test_a_guilty_landing_is_found_once_an_outside_cause_has_ended():
    world = World(lambda commit, time: 0 if commit >= 2 or 7210 < time < 7500 else None, hot={1, 2})

    assert "outside-cause" in world.land(then=20).land(then=100).problems()
    assert world.run(3600).of(ev.Blamed)[0].blamed == (2,)


def test_a_fault_that_older_code_has_too_leaves_the_newest_running_and_the_search_at_rest():
    world = World(lambda _, time: 40 if time > 7100 else None, watch=300).land(3, then=1800)
    searched = len(world.of(ev.RetreatBegun))

    assert searched == len(world.run(1800).of(ev.RetreatBegun))
    assert (world.live, world.problems()) == (3, ["outside-cause", "crash-loop"])


@pytest.mark.parametrize("table", [{"watch": 0}, {"watch": 100}])
def test_what_went_live_before_the_watch_is_only_restarted(table):
    world = World(lambda commit, time: 33 if commit and time > 7400 else None, **table)
    world.land(then=300).exit("excused")

    assert (world.run(300).problems(), world.of(ev.TrialFailed)) == (["crash-loop"], [])


def test_the_old_release_failing_beside_a_failed_trial_is_not_forgotten():
    world = World(guilty(1, 0)).land()
    while not world.state.search.suspects:
        world.clock += not world.step()
    world.exit("failed")
    world.record(world.state.search.first)

    assert world.state.health.has_failed(times=1)


@pytest.mark.parametrize(("kind", "exits"), [("failed", 3), ("doubtful", 6), ("excused", None)])
def test_how_many_exits_begin_a_search(kind, exits):
    world, began = World(lambda *_: None).land(then=60), []

    for count in range(1, 8):
        world.exit(kind)
        began += [count] * bool(blame.judge(world.state, world.now, 0))
        world.start("r2", "1")

    assert next(iter(began), None) == exits


def test_a_crash_that_is_too_rare_for_a_search_is_still_reported():
    world = World(guilty(1, 480)).land(then=1500)

    assert (world.problems(), world.of(ev.TrialFailed)) == (["crash-loop"], [])


def test_an_exit_with_0_every_33_s_counts_unless_there_was_something_new_to_load():
    assert not is_by_design(33, has_news=False)
    assert is_by_design(33, has_news=True)
    assert is_by_design(600, has_news=False)
