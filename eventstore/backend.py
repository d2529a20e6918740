"""What a store needs from a database."""

import importlib.util
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol

from sqlalchemy import Connection, make_url
from sqlalchemy.exc import ArgumentError

from eventstore.errors import StoreError


class Backend(Protocol):
    shared: bool
    """Whether processes on several machines can use it."""

    def has_tables(self) -> bool: ...

    def reading(self) -> AbstractContextManager[Connection]:
        """A snapshot that cannot write and never waits for a writer."""

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that excludes every other writer from its first read on."""

    def wait(self, after: int, timeout: float) -> bool:
        """Block until the log is longer than `after`. False if the time ran out first."""

    def lead(self) -> bool:
        """Become the one leader until `close` or death, unless another process is."""

    def bar_leaders(self, writing: Connection, held: ExitStack) -> bool:
        """Let no other process lead during a write, which `held` outlasts. False if one does."""

    def resign(self) -> None: ...

    def has_leader(self) -> bool: ...

    def damage(self) -> list[str]:
        """What the database's own check of its files finds."""

    def close(self) -> None: ...


def connect(url: str, create: bool) -> Backend:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise _bad_url() from None
    if parsed.get_backend_name() == "sqlite" and parsed.database:
        from eventstore.sqlite import SQLite

        return SQLite(parsed.database, create)
    # An @ that was not escaped would put the rest of a password in the host, and so in messages.
    if parsed.get_backend_name() in ("postgresql", "postgres") and "@" not in (parsed.host or ""):
        if importlib.util.find_spec("psycopg") is None:
            cure = "Install this program with its `postgres` extra."
            raise StoreError("extra-missing", "PostgreSQL needs psycopg.", cure)
        from eventstore.postgres import PostgreSQL

        return PostgreSQL(parsed)
    raise _bad_url()


def _bad_url() -> StoreError:
    # The URL is not repeated: one that cannot be parsed may hold a password anywhere.
    return StoreError(
        "bad-store-url",
        "The store's URL names no database that is supported.",
        "Give sqlite:////absolute/events.db or postgresql://user@host/database, "
        "with any @ in a password written as %40.",
    )
