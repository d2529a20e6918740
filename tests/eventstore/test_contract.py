"""What every backend must do."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import insert, text

from eventstore import (
    Event,
    Frozen,
    Projection,
    Store,
    StoreError,
    VersionConflictError,
    migrations,
    schema,
)
from eventstore.backend import connect

REVISIONS = [each.revision for each in ScriptDirectory(migrations.__path__[0]).walk_revisions()]


class Paid(Event):
    type = "paid"
    amount: int
    note: str = ""


class PaidInCents(Event):
    type, schema_version = "paid", 2
    cents: int

    @classmethod
    def upgrade(cls, data, version):
        return {"cents": data["amount"] * 100}


class Account(Frozen):
    total: int
    note: str


BALANCES = Projection(
    "balances",
    Account,
    keys=lambda recorded: [recorded.stream],
    evolve=lambda account, recorded: Account(
        total=(account.total if account else 0) + recorded.event.amount, note=recorded.event.note
    ),
    tags=lambda account: ["all", "rich" if account.total >= 10 else "poor", f"note:{account.note}"],
    rank=lambda account: account.total,
)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.needs("postgres"))])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/events.db"
    return request.getfixturevalue("postgres").database()


@pytest.fixture
def open_store(url):
    with ExitStack() as stores:

        def open_store(events=(Paid,), projections=(BALANCES,), at=url, create=True, **options):
            store = Store(at, events, projections, create=create, **options)
            return stores.enter_context(closing(store))

        yield open_store


@pytest.fixture
def store(open_store):
    store = open_store()
    store.upgrade()
    return store


def pay(store, stream, amount, note=""):
    with store.write() as writer:
        writer.append(stream, [Paid(amount=amount, note=note)])


def totals(store, *tags, **options):
    with store.read() as reader:
        return [account.total for account in reader.find(BALANCES, *tags, **options)]


def behind_its_back(url, statement):
    with closing(connect(url, create=False)) as backend, backend.writing() as connection:
        connection.execute(text(statement))


def test_streams_share_one_order_and_events_come_back_typed(store):
    before = datetime.now(UTC)
    for stream, amount in [("a", 1), ("b", 2), ("a", 3)]:
        pay(store, stream, amount)

    log = list(store.replay())
    assert [(e.position, e.stream, e.version) for e in log] == [
        (1, "a", 1),
        (2, "b", 1),
        (3, "a", 2),
    ]
    assert before <= log[0].at <= datetime.now(UTC)
    with store.read() as reader:
        assert [each.event for each in reader.stream("a")] == [Paid(amount=1), Paid(amount=3)]


def test_one_stale_version_undoes_the_whole_transaction_and_leaves_no_gap(store):
    def pay_both():
        with store.write() as writer:
            writer.append("b", [Paid(amount=5)], expected=0)
            writer.append("a", [Paid(amount=5)], expected=0)

    pay(store, "a", 1)
    with pytest.raises(VersionConflictError):
        pay_both()
    pay(store, "a", 1)

    assert ([each.position for each in store.replay()], totals(store, "all")) == ([1, 2], [2])


def test_racing_writers_lose_nothing_and_a_follower_skips_nothing(store, open_store):
    def count_up(store):
        for _ in range(25):
            with store.write() as writer:
                writer.append("a", [Paid(amount=writer.version("a"))])

    with ThreadPoolExecutor(5) as pool:
        stores = [open_store() for _ in range(5)]
        seen = pool.submit(lambda: list(itertools.islice(stores[0].follow(), 100)))
        list(pool.map(count_up, stores[1:]))
        assert [each.event.amount for each in seen.result()] == list(range(100))


def test_a_reader_keeps_its_snapshot_and_never_waits_for_a_writer(store):
    with store.read() as early:
        assert early.position() == 0
        with store.write() as writer:
            writer.append("a", [Paid(amount=1)])
            assert totals(store, "all") == []
        assert early.position() == 0


def test_wait_ends_with_an_event_or_with_its_time(store):
    assert not store.wait(0, timeout=0.01)
    with ThreadPoolExecutor(1) as pool:
        woken = pool.submit(store.wait, 0, 600)
        pay(store, "a", 1)
        assert woken.result(60)


def test_documents_are_found_by_their_current_tags_in_order(store):
    for stream, amount, note in [("a", 3, "x"), ("b", 1, "x"), ("c", 20, "y"), ("a", 8, "x")]:
        pay(store, stream, amount, note)

    assert totals(store, "poor") == [1]
    assert totals(store, "rich", "note:x") == [11]
    assert totals(store, "all", descending=True, below=20, limit=1) == [11]


def test_tags_are_searched_by_a_part_and_may_have_a_rank_of_their_own(open_store):
    def tags(account):
        return [*BALANCES.tags(account), ("backwards", -account.total)]

    store = open_store(projections=[replace(BALANCES, tags=tags)], create=True)
    for amount, note in enumerate(["100%", "d\u0434b", "a_b\\", "Note"], start=1):
        pay(store, f"s{amount}", amount, note)

    assert totals(store, "backwards") == [4, 3, 2, 1]
    with store.read() as reader:
        assert reader.ranks(BALANCES, "poor", "note:Note") == {4}
        for part, found in {"%": {1}, "\u0434": {2}, "04": set(), "\\": {3}, "note": set()}.items():
            assert reader.search(BALANCES, "note:", part) == found, part


def test_a_document_follows_the_one_that_names_it_in_a_rebuild_too(open_store):
    chained = replace(
        BALANCES,
        dependents=lambda account: account.note.split(),
        follow=lambda dependent, account, _: dependent.but(total=account.total + 1),
    )
    store = open_store(projections=[chained], create=True)
    for stream, amount, note in [("a", 1, ""), ("b", 5, "a"), ("c", 9, "b nobody")]:
        pay(store, stream, amount, note)

    assert (totals(store, "poor"), totals(store, "rich")) == ([9], [10, 11])
    store.rebuild()
    assert (totals(store, "poor"), totals(store, "rich")) == ([9], [10, 11])


@pytest.mark.parametrize(
    "note", ["\udcff", "nul\0", "'; --", "文\n", pytest.param("é" * 9000, id="long")]
)
def test_any_text_survives(store, note):
    pay(store, "a", 1, note)

    assert next(store.replay()).event.note == note
    assert totals(store, f"note:{note}") == [1]


def test_a_projection_is_rebuilt_on_request_and_when_its_version_rises(store, open_store, url):
    pay(store, "a", 4)
    behind_its_back(url, "DELETE FROM tags")
    assert (store.rebuild(), totals(store, "all")) == (1, [4])

    newer = open_store(projections=[replace(BALANCES, version=2, tags=lambda account: ["new"])])
    newer.upgrade()
    assert totals(newer, "new") == [4]
    with pytest.raises(StoreError, match="newer version"):
        pay(store, "a", 1)


def test_a_newer_reader_folds_each_event_once_and_keeps_its_snapshot(store, open_store):
    def doubled(account, recorded):
        folded.append(recorded.position)
        return Account(total=(account.total if account else 0) + 2 * recorded.event.amount, note="")

    folded, doubles = [], replace(BALANCES, version=2, evolve=doubled)
    added = replace(BALANCES, name="added")
    newer = open_store(projections=[doubles, added])
    pay(store, "a", 1)
    with newer.read() as early:
        assert early.count(doubles, "poor") == 1
        pay(store, "a", 5)
        assert totals(newer, "rich") == totals(newer, "all") == [12]
        assert (early.get(doubles, "a").total, early.find_any(added, ["all"])[0].total) == (2, 1)

    pay(store, "a", 1)
    assert (totals(newer, "all"), totals(store, "all"), folded) == ([14], [7], [1, 2, 3])


def test_an_older_schema_is_read_as_it_is_and_backed_up_for_its_own_version(
    store, open_store, tmp_path, monkeypatch
):
    @contextmanager
    def upgrading(is_led, back_up):
        back_up(tmp_path / "backup.db")
        yield

    pay(store, "a", 4)
    later = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
    (later / "versions/later.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999', {schema.REVISION!r}\n"
        "def upgrade(): op.execute('CREATE TABLE later (id integer)')\n"
    )
    with monkeypatch.context() as version:
        version.setattr(migrations, "__file__", str(later / "__init__.py"))
        version.setattr(schema, "REVISION", "9999")
        newer = open_store(upgrading=upgrading)
        assert totals(newer, "all") == [4]
        pay(store, "a", 1)
        pay(newer, "a", 2)

    assert totals(newer, "all") == [7]
    assert totals(open_store(at=f"sqlite:///{tmp_path}/backup.db"), "all") == [5]
    with pytest.raises(StoreError, match="newer version"):
        totals(store, "all")


def test_racing_writers_upgrade_once_and_nobody_leads_meanwhile(store, open_store):
    @contextmanager
    def upgrading(is_led, back_up):
        upgrades.append((is_led, store.lead()))
        yield

    def pay_as_newer(_):
        pay(open_store(projections=[replace(BALANCES, version=2)], upgrading=upgrading), "a", 1)

    upgrades = []
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(pay_as_newer, range(3)))
    assert upgrades == [(False, False)]


def test_a_first_write_that_fails_leaves_no_store(open_store, url, tmp_path):
    with pytest.raises(VersionConflictError), open_store().write() as writer:
        writer.append("a", [Paid(amount=1)], expected=1)

    assert list(tmp_path.glob("events.db*")) == []
    with closing(connect(url, create=True)) as backend:
        assert not backend.has_tables()


def test_an_old_event_is_upgraded_and_a_newer_one_is_refused(open_store):
    old, new = open_store([Paid], []), open_store([PaidInCents], [])
    pay(old, "a", 3)
    with new.write() as writer:
        writer.append("a", [PaidInCents(cents=5)])

    assert [each.event.cents for each in new.replay()] == [300, 5]
    with pytest.raises(StoreError, match="newer version"):
        list(old.replay())


def test_a_newer_schema_is_refused(store, open_store, url):
    behind_its_back(url, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer version"):
        open_store()


def test_a_store_without_events_is_missing(store, open_store):
    with pytest.raises(StoreError, match="holds no log"):
        open_store(create=False)


def test_a_store_is_never_made_unasked(open_store):
    with pytest.raises(StoreError) as raised:
        open_store(create=False)
    assert raised.value.code == "store-missing"


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_filled_store_of_any_revision_opens_with_the_declared_schema(open_store, url, revision):
    event = {"stream": "a", "type": "paid", "schema_version": 1, "at": 0, "data": '{"amount": 1}'}
    with closing(connect(url, create=True)) as backend:
        with backend.writing() as connection:
            migrations.upgrade(connection, revision)
            rows = [{**event, "position": n, "version": n} for n in range(1, 1502)]
            connection.execute(insert(schema.events), rows)

        store = open_store(create=False)
        assert totals(store, "all") == [1501]
        store.upgrade()
        assert totals(store, "all") == [1501]
        with backend.reading() as connection:
            assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    assert REVISIONS[0] == max(REVISIONS) == schema.REVISION


def test_racing_first_writes_all_succeed(open_store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: pay(open_store(), "a", 1), range(4)))
    assert totals(open_store(), "all") == [4]


def test_there_is_one_leader_at_a_time(open_store):
    first, second = open_store(), open_store()
    assert not second.has_leader()
    assert (first.lead(), first.lead(), second.lead(), second.has_leader()) == (
        True,
        True,
        False,
        True,
    )

    first.resign()
    assert second.lead()


def test_verify_finds_a_gap_and_an_unreadable_event(store, url):
    for _ in range(3):
        pay(store, "a", 1)
    assert store.verify() == []

    behind_its_back(url, "DELETE FROM events WHERE position = 2")
    assert store.verify() == ["events 2 to 2 are missing"]
    behind_its_back(url, "UPDATE events SET data = '{' WHERE position = 3")
    assert "cannot be read" in store.verify()[-1]


def test_a_moved_log_is_whole_and_the_old_store_takes_no_more(store, open_store, tmp_path):
    old = open_store(at=f"sqlite:///{tmp_path}/old.db")
    pay(old, "a", 1, "\udcff")
    with store.write() as interrupted:
        interrupted.copy(list(old.replay()))
    pay(old, "b", 12)
    log, switched = list(old.replay()), []

    assert old.move_to(store, lambda: switched.append(True)) == 2
    assert (list(store.replay()), totals(store, "all"), switched) == (log, [1, 12], [True])
    with pytest.raises(StoreError, match="moved"):
        pay(old, "a", 1)
    with pytest.raises(StoreError, match="moved"):
        totals(old, "all")


def test_a_copy_never_lands_on_a_different_log(store, open_store, tmp_path):
    other = open_store(at=f"sqlite:///{tmp_path}/other.db")
    pay(store, "a", 1)
    pay(other, "a", 2)

    with pytest.raises(StoreError, match="different log"):
        other.move_to(store, pytest.fail)
