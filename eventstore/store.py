"""The store: opening it, its transactions, and following it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, inspect

from eventstore import formats, schema
from eventstore.backend import connect
from eventstore.catalog import Catalog
from eventstore.errors import StoreError, StoreUnavailableError, missing, moved
from eventstore.events import Event, Recorded
from eventstore.formats import Format
from eventstore.images import Image
from eventstore.projections import Projection
from eventstore.transactions import Reader, Writer

Upgrading = Callable[[bool, Callable[[Path], None]], AbstractContextManager[object]]
"""Surrounds an upgrade, and may refuse it. It gets whether another leads, and a way to back up."""


class Store:
    """One log. Threads may share it.

    Reading never writes. The first write upgrades an older store in its own transaction or, with
    `create`, makes a new one. `is_moved` is asked in every transaction.
    """

    def __init__(
        self,
        url: str,
        events: Sequence[type[Event]],
        projections: Sequence[Projection[Any]] = (),
        *,
        create: bool = False,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        upgrading: Upgrading = lambda is_led, back_up: nullcontext(),
        is_moved: Callable[[], bool] = lambda: False,
    ) -> None:
        self._catalog = Catalog(events)
        self._projections = tuple(projections)
        versions = {each.name: each.version for each in projections}
        versions |= {f"event {kind.type}": kind.schema_version for kind in events}
        self._format = Format(schema.REVISION, versions)
        self._clock, self._upgrading, self._is_moved = clock, upgrading, is_moved
        self._images: dict[tuple[Projection[Any], ...], Image] = {}
        self._backend = connect(url, create)
        try:
            self._is_new = not self._backend.has_tables()
            if not (self._length() or create):
                raise missing("The store holds no log.")
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Reader]:
        images = dict(self._images)  # Before the snapshot begins, so that none is ahead of it.
        with self._backend.reading() as connection, ExitStack() as held:
            stale = self._stale(self._stored(connection))

            @cache
            def private() -> Connection:
                image, log = images.get(stale, Image()), Reader(connection, self._catalog)
                memory = held.enter_context(image.opened())
                if (position := log.position()) > image.position:
                    self._writer(memory, stale).fold(log.pages(image.position))
                    self._images = {stale: Image.of(memory, position)}
                return memory

            names = {each.name for each in stale}
            yield Reader(
                connection, self._catalog, lambda of: private() if of.name in names else connection
            )

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """All that is appended commits together, or not at all. Do nothing slow in here."""
        with ExitStack() as held, self._backend.writing() as connection:
            if self._is_new and not inspect(connection).has_table("alembic_version"):
                self._format.impose(connection)
            elif (stored := self._stored(connection)) != self._format:
                is_led = not self._backend.bar_leaders(connection, held)
                held.enter_context(self._upgrading(is_led, partial(formats.back_up, connection)))
                self._format.impose(connection)
                self._writer(connection, self._stale(stored)).rebuild()
            yield self._writer(connection, self._projections)
        self._is_new = False

    def upgrade(self) -> None:
        """Do now what the first write would do."""
        with self.write():
            pass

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
            writer.rebuild()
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

    def back_up(self, file: Path) -> int:
        """Copy the store as it stands to an SQLite file. Return the number of events."""
        with self._backend.reading() as connection:
            self._stored(connection)
            formats.back_up(connection, file)
            return Reader(connection, self._catalog).position()

    def move_to(self, target: "Store", switch: Callable[[], None]) -> int:
        """Copy the whole log, call `switch` while nobody can append, and seal this store."""
        with self._backend.writing() as connection:
            self._stored(connection)
            with target.write() as writer:
                count = _copy(Reader(connection, self._catalog), writer)
            switch()
            formats.seal(connection)
        return count

    def close(self) -> None:
        self._backend.close()

    def _length(self) -> int:
        if self._is_new:
            return 0
        with self.read() as reader:
            return reader.position()

    def _writer(self, connection: Connection, projections: Sequence[Projection[Any]]) -> Writer:
        return Writer(connection, self._catalog, projections, self._clock)

    def _stored(self, connection: Connection) -> Format:
        """Asked every time, since the store may be moved or upgraded while it is open."""
        if self._is_moved():
            raise moved()
        return self._format.stored(connection)

    def _stale(self, stored: Format) -> tuple[Projection[Any], ...]:
        versions = stored.versions if stored.revision == self._format.revision else {}
        return tuple(each for each in self._projections if versions.get(each.name) != each.version)


def _copy(source: Reader, target: Writer) -> int:
    after = target.position()
    if after and target.events(after - 1) != source.events(after - 1, limit=1):
        cure = "Name a new file, or an empty database."
        raise StoreError("store-in-use", "The other store already holds a different log.", cure)
    for page in source.pages(after):
        target.copy(page)
    return target.position()
