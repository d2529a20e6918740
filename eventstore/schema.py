"""The tables. Alembic makes them; a test holds the two in step.

`events` and `projections` are read before any migration, so their columns never change.
"""

from sqlalchemy import (
    BigInteger,
    Column,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0001"
"""The newest migration, so that reading need not import Alembic. Revisions sort by age."""

metadata = MetaData()

events = Table(
    "events",
    metadata,
    # As INTEGER it is SQLite's row id, so the log is stored in order.
    Column(
        "position",
        BigInteger().with_variant(Integer, "sqlite"),
        primary_key=True,
        autoincrement=False,
    ),
    Column("stream", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("type", Text, nullable=False),
    Column("schema_version", Integer, nullable=False),
    Column("at", BigInteger, nullable=False),  # microseconds since 1970, UTC
    Column("data", Text, nullable=False),
    UniqueConstraint("stream", "version", name="events_by_stream"),
)

projections = Table(
    "projections",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("projection", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

tags = Table(
    "tags",
    metadata,
    Column("projection", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("tag", Text, primary_key=True),
    Column("rank", BigInteger, nullable=False),
    Index("tags_in_order", "projection", "tag", "rank", "key"),
    sqlite_with_rowid=False,
)
