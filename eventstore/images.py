"""Projections that a store does not keep as this program does, folded in private memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, NullPool, create_engine

from eventstore import schema

_memory = create_engine("sqlite://", poolclass=NullPool)


@dataclass(frozen=True)
class Image:
    """An SQLite database of documents. Each reader opens a copy, so none disturbs another."""

    position: int = 0
    content: bytes = b""

    @contextmanager
    def opened(self) -> Iterator[Connection]:
        with _memory.connect() as connection:
            if self.content:
                _driver(connection).deserialize(self.content)
            else:
                schema.metadata.create_all(connection)
            yield connection

    @classmethod
    def of(cls, connection: Connection, position: int) -> "Image":
        connection.commit()
        return cls(position, _driver(connection).serialize())


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver
