"""The store: opening it, its transactions, and following it."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, insert, inspect, select

from eventstore import schema
from eventstore.backend import connect
from eventstore.catalog import Catalog
from eventstore.errors import StoreError, StoreUnavailableError, too_new
from eventstore.events import Event, Recorded
from eventstore.projections import Projection
from eventstore.transactions import Reader, Writer

_SEALED = "(moved)"


class Store:
    """One log. Threads may share it; every program that writes must name the same projections."""

    def __init__(
        self,
        url: str,
        events: Iterable[type[Event]],
        projections: Sequence[Projection[Any]] = (),
        *,
        create: bool = False,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._catalog = Catalog(events)
        self._projections = tuple(projections)
        self._clock = clock
        self._backend = connect(url, create)
        try:
            self._bring_up_to_date(create)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._backend.reading() as connection:
            yield Reader(connection, self._catalog)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """All that is appended commits together, or not at all. Do nothing slow in here."""
        with self._backend.writing() as connection:
            # A newer version may have taken the store over since this process opened it.
            self._stale_projections(connection)
            yield self._writer(connection)

    def wait(self, after: int, timeout: float) -> bool:
        """Block until there is an event past position `after`. False if the time ran out first."""
        return self._backend.wait(after, timeout)

    def replay(self, after: int = 0) -> Iterator[Recorded]:
        """Yield the events past `after`. No transaction stays open while the caller works."""
        while True:
            with self.read() as reader:
                page = reader.events(after)
            if not page:
                return
            yield from page
            after = page[-1].position

    def follow(self, after: int = 0) -> Iterator[Recorded]:
        """Yield every event past `after`, in order, for ever."""
        while True:
            try:
                for recorded in self.replay(after):
                    yield recorded
                    after = recorded.position
                self.wait(after, timeout=60)
            except StoreUnavailableError:
                time.sleep(1)

    @property
    def shared(self) -> bool:
        """Whether processes on several machines can use this store."""
        return self._backend.shared

    def lead(self) -> bool:
        """Become, or remain, the store's one leader. False if another process is.

        A leader that has lost the lead gets DeposedError, here and on every write.
        """
        return self._backend.lead()

    def resign(self) -> None:
        self._backend.resign()

    def has_leader(self) -> bool:
        return self._backend.has_leader()

    def rebuild(self) -> int:
        """Make every projection again from the log, and return the number of events."""
        with self.write() as writer:
            writer.rebuild(self._projections)
            return writer.position()

    def verify(self) -> list[str]:
        """Read the whole store, and say what is wrong with it."""
        findings, expected = self._backend.damage(), 1
        try:
            for recorded in self.replay():
                if recorded.position != expected:
                    findings.append(f"events {expected} to {recorded.position - 1} are missing")
                expected = recorded.position + 1
        except (StoreError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            findings.append(f"the log cannot be read past event {expected - 1}: {cause}")
        return findings

    def copy_to(self, target: "Store") -> int:
        """Give another store the events that it lacks, as of now. Return the number in all."""
        with self.read() as reader, target.write() as writer:
            return _copy(reader, writer)

    def move_to(self, target: "Store", switch: Callable[[], None]) -> int:
        """Copy the whole log, call `switch` while nobody can append, and seal this store."""
        self.copy_to(target)  # most of it, without holding anyone up
        with self._backend.writing() as connection:
            with target.write() as writer:
                count = _copy(self._writer(connection), writer)
            switch()
            connection.execute(insert(schema.projections).values(name=_SEALED, version=1))
        return count

    def close(self) -> None:
        self._backend.close()

    def _writer(self, connection: Connection) -> Writer:
        return Writer(connection, self._catalog, self._projections, self._clock)

    def _bring_up_to_date(self, create: bool) -> None:
        with self._backend.reading() as connection:
            revision = _revision(connection)
            if revision == schema.REVISION and not self._stale_projections(connection):
                return
        if revision is None and not create:
            raise StoreError(
                "store-missing", "The store holds no log.", "Restore a backup of the store."
            )
        from eventstore import migrations

        if revision is not None and revision not in migrations.revisions():
            raise too_new(f"its schema is {revision}, and this one knows {schema.REVISION}")
        with self._backend.writing() as connection:
            migrations.upgrade(connection)
            if stale := self._stale_projections(connection):
                self._writer(connection).rebuild(stale)

    def _stale_projections(self, connection: Connection) -> list[Projection[Any]]:
        stored = {row.name: row.version for row in connection.execute(select(schema.projections))}
        if _SEALED in stored:
            cure = "Start this process again, so that it finds the new one."
            raise StoreError("store-moved", "The log has been moved to another store.", cure)
        ours = {projection.name: projection.version for projection in self._projections}
        for name, version in stored.items():
            if version > ours.get(name, 0):
                raise too_new(f"it keeps version {version} of the view {name!r}")
        return [each for each in self._projections if stored.get(each.name) != each.version]


def _copy(source: Reader, target: Writer) -> int:
    after = target.position()
    if after and target.events(after - 1) != source.events(after - 1, limit=1):
        cure = "Name a new file, or an empty database."
        raise StoreError("store-in-use", "The other store already holds a different log.", cure)
    while page := source.events(after):
        target.copy(page)
        after = page[-1].position
    return after


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.exec_driver_sql(
        "SELECT version_num FROM alembic_version"
    ).scalar()
    return revision
