"""What can be done inside one transaction: read a snapshot, or read and append."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, func, insert, select

from eventstore import codec, schema
from eventstore.catalog import Catalog
from eventstore.errors import VersionConflictError
from eventstore.events import Event, Recorded
from eventstore.projections import Document, Projection

_PAGE = 1000
_LONGEST_NAME = 400  # PostgreSQL cannot index a row of more than about 2,700 bytes

_log, _documents, _tags = schema.events.c, schema.documents.c, schema.tags.c
_Row = tuple[object, ...]
"""In the order of its table's columns, where the primary key comes first."""


class Reader:
    """One consistent snapshot of the log and its projections."""

    def __init__(
        self,
        connection: Connection,
        catalog: Catalog,
        keeper: Callable[[Projection[Any]], Connection] | None = None,
    ) -> None:
        self._connection = connection
        self._catalog = catalog
        self._keeper = keeper or (lambda projection: connection)
        """The database that keeps a projection's documents."""

    def position(self) -> int:
        """The position of the last event, or 0."""
        return self._connection.scalar(select(func.max(_log.position))) or 0

    def version(self, stream: str) -> int:
        """How many events a stream holds."""
        query = select(func.max(_log.version)).where(_log.stream == stream)
        return self._connection.scalar(query) or 0

    def stream(self, stream: str, after: int = 0, limit: int | None = None) -> list[Recorded]:
        """A stream's events, from past position `after` of the whole log."""
        matches = (_log.stream == stream) & (_log.position > after)
        query = select(schema.events).where(matches).order_by(_log.version).limit(limit)
        return [self._catalog.decode(row) for row in self._connection.execute(query)]

    def events(self, after: int = 0, limit: int = _PAGE) -> list[Recorded]:
        query = select(schema.events).where(_log.position > after).order_by(_log.position)
        return [self._catalog.decode(row) for row in self._connection.execute(query.limit(limit))]

    def pages(self, after: int = 0) -> Iterator[list[Recorded]]:
        while page := self.events(after):
            yield page
            after = page[-1].position

    def get(self, projection: Projection[Document], key: int | str) -> Document | None:
        return next(iter(self.get_all(projection, [key])), None)

    def get_all(
        self, projection: Projection[Document], keys: Iterable[int | str]
    ) -> list[Document]:
        """The documents that exist, in the order of `keys`."""
        names = [_name(key) for key in keys]
        found = self._load(projection, names)
        return [found[name] for name in names if name in found]

    def find(
        self,
        projection: Projection[Document],
        tag: str,
        *also: str,
        limit: int | None = None,
        descending: bool = False,
        below: int | None = None,
    ) -> list[Document]:
        """Documents that have all the tags, by rank. Put the rarest tag first."""
        query = select(_tags.key).where(_has(projection, tag, *also)).limit(limit)
        if below is not None:
            query = query.where(_tags.rank < below)
        order = (_tags.rank.desc(), _tags.key.desc()) if descending else (_tags.rank, _tags.key)
        names = self._keeper(projection).scalars(query.order_by(*order)).all()
        found = self._load(projection, names)
        return [found[name] for name in names]

    def find_any(self, projection: Projection[Document], tags: Iterable[str]) -> list[Document]:
        """Documents that have at least one of the tags, by rank."""
        names: set[str] = set()
        for page in _pages([_name(tag) for tag in tags]):
            matches = (_tags.projection == projection.name) & _tags.tag.in_(page)
            names.update(self._keeper(projection).scalars(select(_tags.key).where(matches)))
        return sorted(self._load(projection, sorted(names)).values(), key=projection.rank)

    def count(self, projection: Projection[Any], tag: str) -> int:
        query = select(func.count()).where(_has(projection, tag))
        return self._keeper(projection).scalar(query) or 0

    def ranks(self, projection: Projection[Any], tag: str, *also: str) -> set[int]:
        """Those of all that `find` would give. No document is read."""
        query = select(_tags.rank).where(_has(projection, tag, *also))
        return set(self._keeper(projection).scalars(query))

    def search(self, projection: Projection[Any], prefix: str, part: str) -> set[int]:
        """The ranks of the tags that have `part` somewhere after `prefix`. This scans them all."""
        query = select(_tags.tag, _tags.rank).where(
            _tags.projection == projection.name,
            _tags.tag.startswith(prefix, autoescape=True),
            _tags.tag.contains(_name(part), autoescape=True),
        )
        # LIKE also matches inside an escape, and on SQLite in any case.
        found = self._keeper(projection).execute(query)
        return {rank for tag, rank in found if part in _unescaped(tag).removeprefix(prefix)}

    def _load(self, projection: Projection[Document], names: Sequence[str]) -> dict[str, Document]:
        found = {}
        for page in _pages(names):
            matches = (_documents.projection == projection.name) & _documents.key.in_(page)
            query = select(_documents.key, _documents.body).where(matches)
            for name, body in self._keeper(projection).execute(query):
                found[name] = codec.loads(projection.document, body)
        return found


class Writer(Reader):
    """The only writer for as long as it lasts, so what it reads stays true until it commits."""

    def __init__(
        self,
        connection: Connection,
        catalog: Catalog,
        projections: Sequence[Projection[Any]],
        clock: Callable[[], datetime],
    ) -> None:
        super().__init__(connection, catalog)
        self._projections = projections
        self._clock = clock

    def append(
        self, stream: str, events: Sequence[Event], expected: int | None = None
    ) -> list[Recorded]:
        """Append to a stream, which must be at version `expected` if that is given."""
        version = self.version(stream)
        if expected is not None and expected != version:
            raise VersionConflictError(f"{stream} is at version {version}, not {expected}")
        position, now = self.position(), self._clock()
        recorded = [
            Recorded(position + offset, stream, version + offset, now, event)
            for offset, event in enumerate(events, start=1)
        ]
        self.copy(recorded)
        return recorded

    def copy(self, recorded: Sequence[Recorded]) -> None:
        """Append events that already have their places, as those of another store do."""
        if recorded:
            rows = [self._catalog.encode(each) for each in recorded]
            self._connection.execute(insert(schema.events), rows)
            self.fold([recorded])

    def rebuild(self) -> None:
        names = [projection.name for projection in self._projections]
        for table in (schema.documents, schema.tags):
            self._connection.execute(delete(table).where(table.c.projection.in_(names)))
        self.fold(self.pages())

    def fold(self, pages: Iterable[Sequence[Recorded]]) -> None:
        for page in pages:
            for projection in self._projections:
                self._fold(projection, page)

    def _fold(self, projection: Projection[Document], recorded: Sequence[Recorded]) -> None:
        steps = [(_name(key), each) for each in recorded for key in projection.keys(each)]
        if not steps:
            return
        before = self._load(projection, sorted({name for name, _ in steps}))
        after: dict[str, Document | None] = dict(before)

        def pass_on(changed: Document, cause: Recorded) -> None:
            for name in map(_name, projection.dependents(changed)):
                if name not in after:
                    before.update(self._load(projection, [name]))
                if (dependent := after.get(name, before.get(name))) is not None:
                    after[name] = followed = projection.follow(dependent, changed, cause)
                    pass_on(followed, cause)

        for name, each in steps:
            after[name] = changed = projection.evolve(after.get(name), each)
            if changed is not None:
                pass_on(changed, each)
        of = projection.name
        bodies = [(of, name, codec.dumps(new)) for name, new in after.items() if new is not None]
        self._replace(schema.documents, [(of, name) for name in before], bodies)
        old_tags, new_tags = _tag_rows(projection, before), _tag_rows(projection, after)
        self._replace(schema.tags, old_tags - new_tags, new_tags - old_tags)

    def _replace(self, table: Table, old: Collection[_Row], new: Collection[_Row]) -> None:
        by_key = delete(table).where(*(each == bindparam(each.name) for each in table.primary_key))
        for statement, rows in ((by_key, old), (insert(table), new)):
            if named := [dict(zip(table.columns.keys(), row, strict=False)) for row in rows]:
                self._connection.execute(statement, named)


def _tag_rows(
    projection: Projection[Document], documents: Mapping[str, Document | None]
) -> set[_Row]:
    return {
        (projection.name, name, _name(tag), rank)
        for name, document in documents.items()
        if document is not None
        for each in projection.tags(document)
        for tag, rank in [(each, projection.rank(document)) if isinstance(each, str) else each]
    }


def _has(projection: Projection[Any], tag: str, *also: str) -> ColumnElement[bool]:
    has = (_tags.projection == projection.name) & (_tags.tag == _name(tag))
    for other in also:
        again = schema.tags.alias().c
        same = (again.projection == projection.name) & (again.key == _tags.key)
        has &= select(1).where(same, again.tag == _name(other)).exists()
    return has


def _name(key: int | str) -> str:
    """A key or tag as every database can hold and index it."""
    name = str(key).encode("unicode_escape")
    return name.decode() if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()


def _unescaped(name: str) -> str:
    return name.encode().decode("unicode_escape")


def _pages(names: Sequence[str]) -> Iterable[Sequence[str]]:
    return (names[start : start + _PAGE] for start in range(0, len(names), _PAGE))
