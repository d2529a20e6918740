"""The shared backend: PostgreSQL 14 or newer, through psycopg 3."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psycopg
from sqlalchemy import URL, Connection, create_engine, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from eventstore.errors import DeposedError, StoreError, StoreUnavailableError

LEASE = 15.0
"""Seconds after which the server drops a leader, or a writer, that has fallen silent."""
PATIENCE = 15.0
"""Seconds for which a database that has answered before is waited for."""

_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
_CHANNEL = "eventstore"
# Advisory locks belong to a database. The first key tells its schemas apart.
_SCHEMA = "hashtext(current_schema()) & 2147483647"
_WRITER, _LEADER = 1, 2

_Session = psycopg.Connection[tuple[object, ...]]


class PostgreSQL:
    shared = True

    def __init__(self, url: URL) -> None:
        self._url = url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query})
        self._engine = create_engine(self._url, pool_pre_ping=True, max_overflow=-1)
        self._autocommit = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        self._patience = 0.0
        self._term: _Term | None = None

    def has_tables(self) -> bool:
        with self.reading() as connection:
            return inspect(connection).has_table("alembic_version")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._connected() as connection, connection.begin():
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        # Writers take turns, so positions commit in order and a follower can never skip one.
        with self._connected() as connection, connection.begin():
            connection.exec_driver_sql(
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
                "SET LOCAL lock_timeout = '60s';"
                f"SET LOCAL idle_in_transaction_session_timeout = {int(LEASE * 1000)};"
                f"SELECT pg_advisory_xact_lock({_SCHEMA}, {_WRITER});"
                f"NOTIFY {_CHANNEL}"
            )
            if (term := self._term) and not term.holds(connection):
                raise DeposedError
            yield connection

    def wait(self, after: int, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            # A dropped connection may have swallowed a notice, so listen afresh and look again.
            with self._connected(autocommit=True) as connection:
                try:
                    return _listen(connection, after, deadline)
                except (DBAPIError, psycopg.OperationalError) as error:
                    if isinstance(error, DBAPIError) and not error.connection_invalidated:
                        raise
                    connection.invalidate()

    def lead(self) -> bool:
        with self._connected(autocommit=True) as connection:
            if self._term is not None:
                if not self._term.holds(connection):
                    raise DeposedError
                return True
            arguments, options = self._engine.dialect.create_connect_args(self._url)
            self._term = _Term.begin(psycopg.connect(*arguments, **options, autocommit=True))
        if self._term is None:
            return False
        with self.writing():  # waits out a last write that the old leader may have begun
            return True

    def bar_leaders(self, writing: Connection, held: ExitStack) -> bool:
        bar = text(f"SELECT pg_try_advisory_xact_lock({_SCHEMA}, {_LEADER})")
        return self._term is not None or bool(writing.scalar(bar))

    def resign(self) -> None:
        term, self._term = self._term, None
        if term is not None:
            term.end()

    def has_leader(self) -> bool:
        query = (
            "SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database"
            " WHERE datname = current_database() AND locktype = 'advisory' AND granted"
            f" AND classid = ({_SCHEMA})::oid AND objid = {_LEADER} AND objsubid = 2"
        )
        with self.reading() as connection:
            return bool(connection.scalar(text(query)))

    def damage(self) -> list[str]:
        return []  # the server checks its own pages as it reads them

    def close(self) -> None:
        self.resign()
        self._engine.dispose()

    @contextmanager
    def _connected(self, autocommit: bool = False) -> Iterator[Connection]:
        try:
            with self._connect(autocommit) as connection:
                yield connection
        except IntegrityError:
            raise
        except (DBAPIError, psycopg.Error) as error:
            raise self._explained(error) from None

    def _connect(self, autocommit: bool) -> Connection:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                connection = (self._autocommit if autocommit else self._engine).connect()
            except DBAPIError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.2)
            else:
                self._patience = PATIENCE
                return connection

    def _explained(self, error: Exception) -> StoreError:
        cause = error.orig if isinstance(error, DBAPIError) else error
        said = " ".join(str(cause).partition("\n")[0].split()).rstrip(".")
        for password in filter(None, (self._url.password, self._url.query.get("password"))):
            said = said.replace(str(password), "***")
        return StoreUnavailableError(
            "store-unavailable",
            f"The PostgreSQL database {self._url.database} cannot be used: {said}.",
            "Check that the server runs, that the database exists, and that the URL is right.",
        )


class _Term:
    """One spell of leadership. It lasts as long as the session that took the lock."""

    def __init__(self, session: _Session) -> None:
        # The session also locks a random number, by which any other can ask whether it lives.
        self._session, self._token = session, secrets.randbits(63)
        session.execute(f"SELECT pg_advisory_lock({self._token})")
        session.execute(f"SET idle_session_timeout = {int(LEASE * 1000)}")
        self._ended = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="leader", daemon=True)
        self._heart.start()

    @classmethod
    def begin(cls, session: _Session) -> "_Term | None":
        with ExitStack() as unless_kept:
            unless_kept.callback(session.close)
            won = session.execute(f"SELECT pg_try_advisory_lock({_SCHEMA}, {_LEADER})").fetchone()
            if won != (True,):
                return None
            term = cls(session)
            unless_kept.pop_all()
            return term

    def holds(self, connection: Connection) -> bool:
        free = text(f"SELECT pg_try_advisory_xact_lock_shared({self._token})")
        return not connection.scalar(free)

    def end(self) -> None:
        self._ended.set()
        self._heart.join()

    def _beat(self) -> None:
        with suppress(psycopg.Error), self._session:
            while not self._ended.wait(LEASE / 5):
                self._session.execute("SELECT 1")
            self._session.execute("SELECT pg_advisory_unlock_all()")


def _listen(connection: Connection, after: int, deadline: float) -> bool:
    news = text("SELECT count(*) FROM (SELECT FROM events WHERE position > :after LIMIT 1) AS one")
    connection.exec_driver_sql(f"LISTEN {_CHANNEL}")
    while not (found := connection.scalar(news, {"after": after})):
        if (left := deadline - time.monotonic()) <= 0:
            break
        list(_driver(connection).notifies(timeout=left, stop_after=1))
    connection.exec_driver_sql(f"UNLISTEN {_CHANNEL}")
    return bool(found)


def _driver(connection: Connection) -> _Session:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver
