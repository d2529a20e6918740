"""A lane on PostgreSQL, and moving or restoring its log."""

import pytest

from eventstore import DeposedError
from landing.queue.advance import advance, intend
from landing.wiring import loop_of, open_lane
from tests.support.checks import Gate, check
from tests.support.postgres import PASSWORD
from tests.support.project import SHOP, until
from tests.support.resident import resident, settled

needs_postgres = pytest.mark.needs("postgres")
LANDED = ("landed", None)


def test_a_backup_taken_under_a_running_lane_restores(project):
    backup = project.folder / "backup.db"
    project.start("").land("first", {"shop/a": ""})
    held = project.submit("held", {"SAFETY.md": ""})
    with resident(project):
        settled(project, held)
        assert project.cli("backup", backup, "--json").json["events"] == len(project.events())
    assert project.cli("backup", backup, "--json").error == "file-exists"
    before = project.cli("status", "--json").json
    for file in project.home.glob("events.db*"):
        file.unlink()

    assert project.cli("init", "--store", f"sqlite:///{backup}").code == 0
    assert project.cli("status", "--json").json == before
    assert project.cli("approve", held).code == project.cli("run", "--once").code == 0
    assert project.landed() == [1, held]


@needs_postgres
def test_a_log_moves_to_postgres_whole_and_no_password_is_shown(project, postgres):
    url = postgres.database()
    project.start(check("lint", "env")).land("first", {"shop/a": ""})
    project.submit("second", {"shop/b": ""})
    before = project.cli("events").out
    assert project.cli("init", "--store", url, "--json").error == "store-empty"

    replies = [project.cli("move-store", url), project.cli("events")]
    assert replies[1].out == before
    for command in (["run", "--once"], ["status"], ["init"], ["logs", 2], ["events"], ["doctor"]):
        replies.append(project.cli(*command))
    for wrong in (url.replace(PASSWORD, f"{PASSWORD}!"), url.replace(PASSWORD, f"a@{PASSWORD}")):
        replies.append(project.cli("init", "--store", wrong))
        assert replies[-1].code == 2

    assert project.landed() == [1, 2]
    assert not [reply for reply in replies if PASSWORD in reply.out + reply.err]


@needs_postgres
def test_a_lane_that_stands_by_takes_over_from_a_killed_leader(project, postgres):
    gate = Gate(project.folder)
    project.start(gate.check(), SHOP, "--store", postgres.database())
    landings = [project.submit(name, {f"shop/{name}": ""}) for name in "ab"]
    leader = project.spawn("run")
    gate.reached()
    with resident(project):
        leader.kill()
        gate.reached(2)
        gate.open()
        assert settled(project, *landings) == [LANDED] * 2

    assert project.landed() == landings


@needs_postgres
@pytest.mark.parametrize("mishap", ["restart", "dropped connections"])
def test_losing_the_database_in_mid_check_loses_nothing(project, postgres, mishap):
    gate = Gate(project.folder)
    first = project.start(gate.check(), SHOP, "--store", postgres.database()).submit("a", {"a": ""})
    with resident(project):
        gate.reached()
        if mishap == "restart":
            postgres.stop()
            postgres.start()
        else:
            postgres.drop_connections()
        second = project.submit("b", {"b": ""})
        gate.open()
        assert settled(project, first, second) == [LANDED] * 2

    assert project.landed() == [first, second]


@needs_postgres
def test_a_deposed_leader_can_neither_move_trunk_nor_append(project, postgres):
    project.start("", SHOP, "--store", postgres.database()).submit("work", {"shop/a": ""})
    before = project.trunk()
    with open_lane(project.path) as old, loop_of(old) as loop:
        loop.tick()
        until(lambda: project.events("candidate-judged"))
        candidate = intend(old, 1)
        postgres.drop_connections()

        with pytest.raises(DeposedError):
            advance(old, candidate)
        with pytest.raises(DeposedError), old.store.write():
            pass
        assert (project.trunk(), project.git("status", "-s")) == (before, "")

    project.run()
    assert project.landed() == [1]


@needs_postgres
def test_a_leader_that_falls_silent_is_deposed(project, postgres, monkeypatch):
    project.start("", SHOP, "--store", postgres.database())
    with open_lane(project.path) as frozen:
        with monkeypatch.context() as silence:
            silence.setattr("eventstore.postgres.LEASE", 0.5)
            silence.setattr("eventstore.postgres._Term._beat", lambda term: None)
            assert frozen.store.lead()

        until(project.lane.store.lead)
        with pytest.raises(DeposedError):
            frozen.store.lead()
