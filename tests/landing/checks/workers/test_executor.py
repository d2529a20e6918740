"""Whatever happens to a worker or the broker, a job gets its true result or none."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from landing.checks.workers.executor import CeleryExecutor
from landing.checks.workers.worker import LOG_LIMIT
from tests.landing.checks.local.bench import PYTEST, Bench, pid_in, runs
from tests.landing.checks.workers.fleet import PASSWORD
from tests.support.project import until

pytestmark = pytest.mark.needs("redis-server")


class RemoteBench(Bench):
    def __init__(self, fleet):
        super().__init__(fleet.folder)
        self.fleet = fleet
        self.source = self.path.as_uri()
        self.threads = ThreadPoolExecutor()
        self.executor = CeleryExecutor(fleet.url)

    def hold(self, cancelled=None):
        """Start a check that passes once it is let go. Return its future and its pid."""
        pid, go = self.fleet.folder / "pid", self.fleet.folder / "go"
        script = f"echo $$ > {pid}; until [ -e {go} ]; do sleep 0.05; done"
        return self.threads.submit(self.run, script, cancelled), pid_in(pid)

    def let_go(self):
        (self.fleet.folder / "go").touch()


@pytest.fixture
def bench(fleet):
    made = RemoteBench(fleet)
    yield made
    made.let_go()
    made.executor.close()


def test_a_worker_fetches_the_commit_and_returns_the_report_and_a_bounded_log(bench, fleet):
    fleet.start_worker("ada", bench.source, slots=2, env={"KEY": "only-here"})
    name = os.fsdecode(b"caf\xe9")
    bench.commit({"test_a.py": "def test_a():\n    assert 1 == 2\n", name: ""})

    failed = bench.run(**PYTEST, tests=["test_a.py"])
    assert (failed.outcome, failed.worker, failed.failures[0].line) == ("fail", "ada", 2)
    assert "1 failed" in bench.log.read_text()
    assert bench.run(["grep", "x", "{file}"], files=[name]).failures[0].id == name

    bench.commit({"later": ""})
    assert bench.run("seq 300000; ls later; echo $KEY; pwd", pass_env=["KEY"]).outcome == "pass"
    assert bench.log.read_text().endswith(f"later\n***\n{fleet.folder}/ada/trees/0/tree\n")
    assert bench.log.stat().st_size < LOG_LIMIT + 100
    assert bench.executor.slots() == 2

    unknown = bench.run("true", commit="1" * 40)
    assert unknown.outcome == "unavailable"
    assert "`git fetch` of 111111111111" in unknown.detail


def test_a_job_waits_its_turn_and_a_cancel_ends_it_wherever_it_is(bench, fleet, lease):
    fleet.start_worker("ada", bench.source)
    lease(2)
    cancel_first, cancel_second = threading.Event(), threading.Event()
    first, check = bench.hold(cancel_first)
    second = bench.threads.submit(bench.run, f"touch {fleet.folder}/second", cancel_second)
    third = bench.threads.submit(bench.run, "true")

    with pytest.raises(TimeoutError):
        third.result(timeout=3)  # Longer than the lease: waiting and running are not being lost.
    assert fleet.running() == [("ada", "check")]
    cancel_second.set()
    assert second.result().detail == "The check was cancelled."
    cancel_first.set()

    assert first.result().detail == "The check was cancelled."
    assert not runs(check)
    assert third.result().outcome == "pass"
    assert not (fleet.folder / "second").exists()


def test_the_late_pass_of_a_worker_given_up_for_lost_is_ignored(bench, fleet, lease):
    worker = fleet.start_worker("ada", bench.source)
    lease(2)
    first, check = bench.hold()
    worker.send_signal(signal.SIGSTOP)
    bench.let_go()
    until(lambda: not runs(check))

    assert first.result().outcome == "unavailable"
    assert "worker ada was lost" in first.result().detail
    worker.send_signal(signal.SIGCONT)
    until(lambda: ": pass" in fleet.output("ada"))
    assert bench.run("false").outcome == "fail"


def test_a_restarted_broker_costs_one_attempt_and_shows_no_password(bench, fleet):
    fleet.start_worker("ada", bench.source)
    first, check = bench.hold()

    fleet.kill_broker()
    while_down = bench.run("true")
    assert bench.executor.slots() is None
    fleet.start_broker()

    assert (first.result().outcome, while_down.outcome) == ("unavailable", "unavailable")
    assert "cannot be used" in while_down.detail
    until(lambda: not runs(check))
    until(bench.executor.slots)
    assert bench.run("true").outcome == "pass"
    assert PASSWORD not in repr([first.result(), while_down]) + fleet.output("ada")


def test_a_worker_that_is_asked_to_stop_finishes_its_check_and_leaves(bench, fleet, lease):
    worker = fleet.start_worker("ada", bench.source)
    held, _ = bench.hold()

    worker.terminate()
    until(lambda: "Stopping" in fleet.output("ada"))
    bench.let_go()

    assert held.result().outcome == "pass"
    assert worker.wait(60) == 0
    lease(0.2)
    nobody = bench.run("true")
    assert nobody.outcome == "unavailable"
    assert "No worker is connected" in nobody.detail
    assert PASSWORD not in nobody.detail


def test_a_second_ctrl_c_ends_the_running_check(bench, fleet):
    worker = fleet.start_worker("ada", bench.source)
    held, check = bench.hold()

    worker.send_signal(signal.SIGINT)
    until(lambda: "again" in fleet.output("ada"))
    worker.send_signal(signal.SIGINT)

    assert held.result(30).outcome == "unavailable"
    assert not runs(check)
    assert worker.wait(30) == 0


def test_a_worker_can_be_stopped_while_the_broker_is_down(bench, fleet):
    worker = fleet.start_worker("ada", bench.source)
    assert bench.run("true").outcome == "pass"
    fleet.kill_broker()
    until(lambda: "onnect" in fleet.output("ada"))

    worker.terminate()

    assert worker.wait(30) == 0
    assert "Traceback" not in fleet.output("ada")
