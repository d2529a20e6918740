"""Upgrading, moving and losing a store, under the processes that use it."""

import os
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import select

from deploy.releases import locks
from eventstore import StoreError, schema
from eventstore.backend import connect
from landing import wiring
from landing.model.lifecycle import LANDINGS
from landing.rollout.plan import folders_of
from landing.rollout.supervise import supervision
from tests.support.project import SHOP, until

SUPERVISED = '[deploy]\ncommand = ["sleep", "600"]\n'


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.needs("postgres"))])
def url(request, project):
    if request.param == "sqlite":
        return f"sqlite:///{project.home}/events.db"
    return request.getfixturevalue("postgres").database()


@pytest.fixture
def install_newer(monkeypatch):
    """What this process opens from then on is newer than `project.lane` and what it spawns."""
    newer = [replace(each, version=each.version + 1) for each in wiring.PROJECTIONS]
    newer.append(replace(LANDINGS, name="added"))
    return lambda: monkeypatch.setattr(wiring, "PROJECTIONS", newer)


def contents(url):
    with closing(connect(url, create=False)) as backend, backend.reading() as connection:
        return [set(connection.execute(select(table))) for table in schema.metadata.sorted_tables]


def backups(project):
    return list(project.home.glob("before-upgrade-*"))


def supervisor_lock(project):
    return locks.acquire(folders_of(project.lane), "supervisor", patience=0)


def test_a_newer_version_reads_and_is_refused_without_a_trace(project, url, install_newer):
    project.start("", SHOP, "--store", url).land("first", {"shop/a": ""})
    before, status = contents(url), project.cli("status", "--json").json
    install_newer()

    assert project.cli("status", "--json").json == status
    for command in (["show", 1], ["wait", 1], ["events"], ["plan", "first"], ["doctor", "--quick"]):
        assert project.cli(*command).code == 0, command
    assert project.cli("backup", project.folder / "backup.db").code == 0
    assert project.cli("cancel", 9, "--json").error == "unknown-landing"

    assert contents(url) == contents(f"sqlite:///{project.folder}/backup.db") == before
    assert backups(project) == []


def test_a_write_upgrades_after_a_backup_once_no_older_loop_runs(project, url, install_newer):
    def refusal(command):
        error = project.cli(command, "--json").json["error"]
        assert (error["code"], contents(url), backups(project)) == ("store-too-old", before, [])
        return error["next"]

    older = project.start("", SHOP, "--store", url).lane.store
    before = contents(url)
    install_newer()
    assert older.lead()
    assert "Stop the lane (" in refusal("run")
    with supervisor_lock(project):
        assert "Stop the lane and the supervisor" in refusal("pause")
        older.resign()
        assert "Stop the supervisor" in refusal("pause")

    assert project.cli("run", "--once").code == project.cli("pause").code == 0
    assert [contents(f"sqlite:///{file}") for file in backups(project)] == [before]
    with pytest.raises(StoreError, match="newer version"):
        project.status()


def test_a_newer_supervisor_does_not_take_itself_for_an_older_one(project, url, install_newer):
    project.start(SUPERVISED, SHOP, "--store", url)
    install_newer()
    with wiring.open_lane(project.path) as lane, supervision(lane, threading.Event()):
        assert project.cli("pause").code == 0
    assert len(backups(project)) == 1


def test_a_newer_wait_follows_an_older_lane(project, url, install_newer):
    landing = project.start("", SHOP, "--store", url).submit("work", {"shop/a": ""})
    install_newer()
    lane = project.spawn("run")

    assert project.cli("wait", landing, "--timeout", 60).code == 0
    assert (project.landed(), lane.poll()) == ([landing], None)


def test_a_store_stays_in_its_place_under_a_supervisor(project, url):
    project.start(SUPERVISED, SHOP, "--store", url)
    other, backup = f"sqlite:///{project.folder}/other.db", project.folder / "backup.db"
    project.cli("backup", backup)
    supervisor = project.spawn("supervise")
    until(lambda: locks.supervisor_is_up(folders_of(project.lane)))

    for command in (["move-store", other], ["init", "--store", f"sqlite:///{backup}"]):
        assert project.cli(*command, "--json").error == "already-running"
    assert list(project.folder.glob("other.db*")) == []
    supervisor.terminate()
    supervisor.wait()
    assert project.cli("move-store", other).code == 0


def test_a_home_stays_in_its_place_under_a_lane(project):
    assert project.start("").lane.store.lead()
    moved = project.home.rename(project.folder / "moved")

    assert project.cli("init", "--home", moved, "--json").error == "already-running"
    project.lane.store.resign()
    assert project.cli("init", "--home", moved).code == 0


@pytest.mark.parametrize("command", [["move-store"], ["init", "--store"]])
def test_a_process_that_holds_the_old_store_is_told(project, url, command):
    project.start("", SHOP, "--store", url).status()
    project.cli("backup", project.folder / "other.db")
    assert project.cli(*command, f"sqlite:///{project.folder}/other.db").code == 0

    for use in (project.status, project.lane.store.rebuild):
        with pytest.raises(StoreError, match="has been moved"):
            use()


def test_a_store_is_not_moved_onto_itself(project, url):
    project.start("", SHOP, "--store", url)
    (project.folder / "link").symlink_to(project.home)
    alias = url.replace("postgresql:", "postgres:").replace("/home/events", "/link/events")

    for same in (url, alias):
        assert project.cli("move-store", same, "--json").error == "same-store"


@pytest.mark.parametrize("emptied", [False, True])
def test_a_lost_store_is_not_begun_again(project, emptied):
    project.start("").branch("work", {"shop/a": ""})
    for file in project.home.glob("events.db*"):
        file.unlink()
    if emptied:
        (project.home / "events.db").touch()
    before = {file: file.stat().st_size for file in project.home.iterdir()}

    assert project.cli("init", "--json").error == "store-empty"
    assert project.cli("submit", "work", "--json").error == "store-missing"
    assert {file: file.stat().st_size for file in project.home.iterdir()} == before


@pytest.mark.needs("postgres")
def test_a_refused_init_makes_no_tables(project, postgres):
    empty = postgres.database()
    assert project.start("").cli("init", "--store", empty, "--json").error == "store-empty"
    with closing(connect(empty, create=False)) as backend:
        assert not backend.has_tables()


@pytest.mark.parametrize("store", ["sqlit:///x.db", "sqlite:///{}/no/x.db", "sqlite:///{}/notes"])
def test_a_mistyped_store_leaves_nothing(project, store):
    project.commit(SHOP)
    (project.folder / "notes").write_text("This is no database, but it is long enough for one.")
    store, before = store.format(project.folder), set(os.listdir(project.folder))

    assert project.cli("init", "--home", project.folder / "a/b", "--store", store).code == 2
    assert project.cli("status", "--json").error == "not-initialised"
    assert set(os.listdir(project.folder)) == before
    assert project.cli("init", "--home", project.home).code == 0
    assert project.cli("move-store", store).code == 2
    assert set(os.listdir(project.folder)) == {*before, "home"}
