"""The default backend: one SQLite file in WAL mode."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, Engine, QueuePool, create_engine, inspect
from sqlalchemy.exc import DBAPIError, IntegrityError

from eventstore import locks
from eventstore.errors import StoreError, StoreUnavailableError, missing

_PATIENCE = 60.0
_POLL = 0.02
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class SQLite:
    shared = False

    def __init__(self, path: str, create: bool) -> None:
        self.path = Path(path).absolute()
        self._leadership: BinaryIO | None = None
        self._create = create
        self._reader, self._writer = self._engine("ro"), self._engine("rw")

    def has_tables(self) -> bool:
        if not self.path.is_file():
            if self._create:
                return False
            raise missing(f"The store {self.path} does not exist.")
        with self.reading() as connection:
            return inspect(connection).has_table("alembic_version")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained(), self._reader.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._explained(), self._lock(), self._made(), self._writer.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def wait(self, after: int, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        with self._explained(), closing(self._reader.raw_connection()) as raw:
            cursor = raw.cursor()
            while True:
                cursor.execute("SELECT 1 FROM events WHERE position > ? LIMIT 1", (after,))
                if cursor.fetchall():
                    return True
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                time.sleep(min(_POLL, left))

    def lead(self) -> bool:
        # A moment's patience, since `has_leader` takes the lock for an instant.
        self._leadership = self._leadership or self._take("leader", patience=0.5)
        return self._leadership is not None

    def bar_leaders(self, writing: Connection, held: ExitStack) -> bool:
        if self._leadership is None and (lock := self._take("leader", patience=0.5)):
            held.enter_context(lock)
            return True
        return self._leadership is not None

    def has_leader(self) -> bool:
        return locks.is_taken(self._beside("leader"))

    def resign(self) -> None:
        if self._leadership is not None:
            self._leadership.close()
            self._leadership = None

    def damage(self) -> list[str]:
        with self.reading() as connection:
            found = connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars()
            return [line for line in found if line != "ok"]

    def close(self) -> None:
        self.resign()
        self._reader.dispose()
        self._writer.dispose()

    def _engine(self, mode: str) -> Engine:
        return create_engine(
            "sqlite://", creator=lambda: self._connect(mode), poolclass=QueuePool, max_overflow=-1
        )

    def _connect(self, mode: str) -> sqlite3.Connection:
        # The driver's own transactions begin too late to exclude other writers, so we begin ours.
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode={mode}",
            uri=True,
            timeout=_PATIENCE,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    @contextmanager
    def _made(self) -> Iterator[None]:
        """The first write makes the file, and takes it away again if it fails."""
        is_new = self._create and not self.path.exists()
        try:
            if self._create:
                with closing(self._connect("rwc")) as connection:
                    connection.execute("PRAGMA journal_mode = WAL")
            yield
        except BaseException:
            if is_new:
                self._writer.dispose()
                for suffix in ("", "-wal", "-shm", ".lock"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            raise
        self._create = False

    @contextmanager
    def _lock(self) -> Iterator[None]:
        # Before 3.51.3, a checkpoint that races another connection's commit can corrupt the file.
        # Checkpoints happen inside commits, so a lock around commits rules that out.
        lock = self._take("lock", _PATIENCE)
        if lock is None:
            raise self._unusable("another process is holding it")
        with lock:
            yield

    def _take(self, suffix: str, patience: float) -> BinaryIO | None:
        try:
            return locks.take(self._beside(suffix), patience)
        except OSError as error:
            raise self._unusable(str(error)) from error

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if getattr(cause, "sqlite_errorname", "").startswith(_DAMAGED):
                raise StoreError(
                    "store-damaged",
                    f"The store {self.path} is damaged: {cause}.",
                    "Keep a copy of it, then restore a backup to that path.",
                ) from error
            raise self._unusable(str(cause)) from error

    def _unusable(self, cause: str) -> StoreUnavailableError:
        return StoreUnavailableError(
            "store-unavailable",
            f"The store {self.path} cannot be used: {cause}.",
            "Check that its disk has room, and that you may write to its folder: readers must too.",
        )
