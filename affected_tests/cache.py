"""Facts by blob, and the latest graphs, for any thread or process. Trouble costs only time."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from affected_tests.facts import Facts

_MOST_ROWS = 300_000
_MOST_GRAPHS = 8
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
)


def load(folder: Path, keys: Sequence[str]) -> dict[str, Facts]:
    found = {}
    with _database(folder) as database:
        rows = database.execute(
            "SELECT key, checksum, CAST(facts AS BLOB) FROM parsed"
            " WHERE version = ? AND key IN (SELECT value FROM json_each(?))",
            (_version(), json.dumps(keys)),
        )
        for key, checksum, encoded in rows:
            if encoded and checksum == _checksum(key, encoded):
                found[key] = Facts(*json.loads(encoded))
    return found


def store(folder: Path, parsed: Mapping[str, Facts]) -> None:
    encoded = {key: json.dumps(facts).encode() for key, facts in parsed.items()}
    with _database(folder) as database, database:
        database.executemany(
            "INSERT OR REPLACE INTO parsed VALUES (?, ?, ?, ?)",
            ((_version(), key, _checksum(key, facts), facts) for key, facts in encoded.items()),
        )
        database.execute(
            "DELETE FROM parsed WHERE rowid <= (SELECT max(rowid) FROM parsed) - ?", (_MOST_ROWS,)
        )


def load_graph(folder: Path, key: str) -> Any:
    with suppress(OSError, ValueError, zlib.error):  # zlib checks a sum, and so finds half a file
        return json.loads(zlib.decompress(_graph_file(folder, key).read_bytes()))


def store_graph(folder: Path, key: str, graph: object) -> None:
    with suppress(OSError):
        _graph_file(folder, key).write_bytes(zlib.compress(json.dumps(graph).encode(), 1))
        for old in sorted(folder.glob("graph-*"), key=os.path.getmtime)[:-_MOST_GRAPHS]:
            old.unlink()


def _graph_file(folder: Path, key: str) -> Path:
    return folder / f"graph-{_version()}-{hashlib.sha256(key.encode()).hexdigest()}"


@contextmanager
def _database(folder: Path) -> Iterator[sqlite3.Connection]:
    """Open the cache. An error ends the block early, and damage removes the file."""
    file = folder / "facts.sqlite"
    try:
        database = _open(file)
    except (sqlite3.Error, OSError) as error:
        _discard_if_damaged(file, error)
        database = _open(None)
    with closing(database):
        try:
            yield database
        except sqlite3.Error as error:
            _discard_if_damaged(file, error)


def _open(file: Path | None) -> sqlite3.Connection:
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(file or ":memory:")
    try:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(
            "CREATE TABLE IF NOT EXISTS parsed"
            " (version INT, key TEXT, checksum INT, facts BLOB, UNIQUE (version, key))"
        )
    except sqlite3.Error:
        database.close()
        raise
    return database


def _discard_if_damaged(file: Path, error: Exception) -> None:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if isinstance(error, sqlite3.Error) and code not in _NOT_DAMAGE:
        with suppress(OSError):
            file.unlink()


def _checksum(key: str, encoded: bytes) -> int:
    return zlib.crc32(encoded, zlib.crc32(key.encode()))


@cache
def _version() -> int:
    """Any edit of a parser makes its earlier results unreachable; nobody has to remember to."""
    package = Path(__file__).parent
    sources = [*package.glob("*.py"), *package.glob("languages/**/*.py")]
    return zlib.crc32(b"".join(source.read_bytes() for source in sorted(sources)))
