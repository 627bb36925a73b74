"""The SQLite file, its migrations, and the threads that keep a slow disk away from the event loop."""

import asyncio
import os
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from nodkey.errors import Forbidden, Unavailable

Result = TypeVar("Result")

FILE_NAME = "nodkey.sqlite"

# A released migration never changes. PRAGMA user_version counts those that a file has had.
MIGRATIONS = (
    (
        """CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, at REAL NOT NULL,
                                kind TEXT NOT NULL, data TEXT NOT NULL, frame TEXT, hash TEXT NOT NULL)""",
        "CREATE INDEX events_by_run ON events (run, id)",
        "CREATE INDEX states_by_run ON events (run, id) WHERE kind = 'state'",
        "CREATE INDEX steps_by_run ON events (run, json_extract(data, '$.step'))",
        "CREATE INDEX runs ON events (id) WHERE kind = 'created'",
        "CREATE INDEX events_by_frame ON events (frame) WHERE frame IS NOT NULL",
        "CREATE TABLE frames (digest TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE chain (anchor TEXT NOT NULL, head TEXT NOT NULL)",
        "INSERT INTO chain VALUES ('', '')",
        """CREATE TABLE tokens (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE, role TEXT NOT NULL,
                                name TEXT NOT NULL, created_at REAL NOT NULL)""",
        "CREATE TABLE pairings (hash TEXT PRIMARY KEY, created_at REAL NOT NULL)",
        "CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
)


class RecordError(Unavailable):
    code = "record_failed"

    def __init__(self, cause: object) -> None:
        super().__init__(f"The record cannot be used: {cause}. Check the disk and its free space.")


class Database:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir
        self._local = threading.local()
        self._writer = ThreadPoolExecutor(1, "record-writer")
        self._readers = ThreadPoolExecutor(2, "record-reader")
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise RecordError(error) from error
        if data_dir.stat().st_uid != os.geteuid() and not (data_dir / FILE_NAME).exists():
            # A record made by root would lock the service out.
            raise Forbidden(
                f"{data_dir} belongs to another user. Run this as that user, as in `sudo -u nodkey nodkey`."
            )
        self._writer.submit(self._transact, _migrate, "BEGIN IMMEDIATE").result()

    def write(self, work: Callable[[sqlite3.Connection], Result]) -> asyncio.Future[Result]:
        """Queues one durable transaction. They run in order, whether or not anybody waits for them."""
        return asyncio.get_running_loop().run_in_executor(self._writer, self._transact, work, "BEGIN IMMEDIATE")

    async def read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._transact, work, "BEGIN")

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()

    def _transact(self, work: Callable[[sqlite3.Connection], Result], begin: str) -> Result:
        try:
            if not hasattr(self._local, "connection"):
                self._local.connection = self._connect()
            with self._local.connection as connection:
                connection.execute(begin)
                return work(connection)
        except (sqlite3.Error, OSError) as error:
            raise RecordError(error) from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.folder / FILE_NAME, isolation_level=None)
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")  # An intent must survive a power cut.
        return connection


def _migrate(connection: sqlite3.Connection) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise Unavailable("A newer Nodkey wrote this data folder. Upgrade Nodkey to open it.", retryable=False)
    for number, statements in enumerate(MIGRATIONS[version:], version + 1):
        for statement in statements:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {number}")
