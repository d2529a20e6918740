"""A real lane whose checks run on real workers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from landing.checks.workers.board import LEASE
from tests.landing.checks.local.bench import pid_in, runs
from tests.landing.checks.workers.fleet import PASSWORD
from tests.support.project import PYTEST, SHOP, until

pytestmark = pytest.mark.needs("redis-server")


def held_open(folder):
    """A check that passes once it is let go."""
    wait = f"echo $$ > {folder}/pid; until [ -e {folder}/go ]; do sleep 0.05; done"
    return f'[[check]]\nname = "slow"\nrun = "{wait}"\ntimeout = 60\n'


def test_a_worker_rejects_the_broken_change_and_passes_the_sound_one(project, fleet):
    project.start(PYTEST, SHOP, "--broker", fleet.url)
    fleet.start_worker("ada", project.path.as_uri())
    broken = project.submit("raise-vat", {"shop/tax.py": "RATE = 21\n"})
    sound = project.submit("reword", {"shop/receipt.py": "TITLE = 'Thanks'\n"})

    project.run()

    assert project.landed() == [sound]
    assert project.fate(broken) == ("rejected", "check-failed")
    assert "test_rate" in project.cli("logs", broken).out
    assert not (project.home / "trees").exists()
    assert PASSWORD not in project.cli("status").out + project.cli("events").out


@pytest.mark.parametrize("lost", ["worker", "broker"])
def test_a_loss_in_mid_check_blames_nobody_and_the_change_lands_once(project, fleet, lost, lease):
    project.start(held_open(fleet.folder), SHOP, "--broker", fleet.url)
    worker = fleet.start_worker("ada", project.path.as_uri())
    change = project.submit("reword", {"shop/receipt.py": "TITLE = 'Thanks'\n"})

    with ThreadPoolExecutor() as threads:
        lease(2)
        lane = threads.submit(project.run)
        check = pid_in(fleet.folder / "pid")
        activity = project.cli("status", "--json").json["lane"]
        worker.kill() if lost == "worker" else fleet.kill_broker()
        lane.result()
    assert [(each["check"], each["worker"]) for each in activity["checks"]] == [("slow", "ada")]
    assert project.fate(change) == ("held", "no-verdict")
    assert project.landed() == []
    until(lambda: not runs(check))

    (fleet.folder / "go").touch()
    lease(LEASE)
    fleet.start_worker("bob", project.path.as_uri()) if lost == "worker" else fleet.start_broker()
    until(fleet.board.workers)
    assert project.cli("retry", change).code == 0
    project.run()

    assert project.landed() == [change]
