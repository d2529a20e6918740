"""A store's format: the revision of its schema, and the versions of its events and projections."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, MetaData, delete, insert, select, text

from eventstore import schema
from eventstore.errors import moved, too_new

_SEALED = "(moved)"
_VERSIONS = select(schema.projections.c.name, schema.projections.c.version)


@dataclass(frozen=True)
class Format:
    revision: str
    versions: dict[str, int]

    def stored(self, connection: Connection) -> "Format":
        """The store's own format, which is this one or an older one."""
        revision = _revision(connection)
        if revision > self.revision:
            raise too_new(f"its schema is {revision}, and this one knows {self.revision}")
        versions = dict(connection.execute(_VERSIONS).all())
        if _SEALED in versions:
            raise moved()
        for name, version in versions.items():
            if version > self.versions.get(name, 0):
                raise too_new(f"it keeps version {version} of {name!r}")
        return Format(revision, versions)

    def impose(self, connection: Connection) -> None:
        from eventstore import migrations

        migrations.upgrade(connection)
        connection.execute(delete(schema.projections))
        rows = [{"name": name, "version": version} for name, version in self.versions.items()]
        connection.execute(insert(schema.projections), rows)


def seal(connection: Connection) -> None:
    connection.execute(insert(schema.projections).values(name=_SEALED, version=1))


def back_up(source: Connection, file: Path) -> None:
    """Copy row for row to an SQLite file, so that the version that wrote the store can open it."""
    from eventstore import migrations
    from eventstore.sqlite import SQLite

    with tempfile.TemporaryDirectory(dir=file.parent) as aside:
        copy, tables = Path(aside, file.name), MetaData()
        with closing(SQLite(str(copy), create=True)) as backend, backend.writing() as target:
            migrations.upgrade(target, _revision(source))
            tables.reflect(target, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                rows = source.execute(select(table).execution_options(yield_per=1000))
                for page in rows.mappings().partitions():
                    target.execute(insert(table), [dict(row) for row in page])
        copy.chmod(0o600)
        copy.rename(file)


def _revision(connection: Connection) -> str:
    return connection.scalar(text("SELECT version_num FROM alembic_version")) or ""
