"""Writes the record: one hash chain of events, with frames as files named by their hash."""

import asyncio
import hashlib
import json
import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nodkey.core.frame import Frame
from nodkey.core.signal import Signal
from nodkey.record import frames
from nodkey.record.database import Database, RecordError

STALL_SECONDS = 5
LAST_EVENT = "last-event"


class NewEvent(NamedTuple):
    kind: str
    data: Mapping[str, object]
    frame: Frame | None = None


def event_hash(previous: str, run: str, at: float, kind: str, data: str, frame: str | None) -> str:
    return hashlib.sha256(json.dumps([previous, run, at, kind, data, frame]).encode()).hexdigest()


def last_event(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])


def note_last_event(data_dir: Path, number: int) -> None:
    """The note lies outside the database, in case that loses its end. One that lags is harmless, so none is synced."""
    with suppress(OSError), open(os.open(data_dir / LAST_EVENT, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
        file.write(f"{number:020}\n")  # In place, which needs no new space.


def noted_last_event(data_dir: Path) -> int | None:
    try:
        return int((data_dir / LAST_EVENT).read_bytes())
    except (OSError, ValueError):
        return None


class Record:
    def __init__(self, database: Database, clock: Callable[[], float] = time.monotonic) -> None:
        self.written = Signal()
        self._database = database
        self._clock = clock
        self._queued_at: deque[float] = deque()
        self._failure: BaseException | None = None

    def append(
        self, run: str, kind: str, data: Mapping[str, object], frame: Frame | None = None
    ) -> asyncio.Future[None]:
        """Queues an event. Await the result to know that it is on the disk; `check` reports a failure either way."""
        return self.append_all(run, [NewEvent(kind, data, frame)])

    def append_all(self, run: str, events: Iterable[NewEvent]) -> asyncio.Future[None]:
        """As `append`. A power cut leaves all of them or none."""
        at = time.time()
        written = [(kind, json.dumps(data), frame) for kind, data, frame in events]

        def insert(connection: sqlite3.Connection) -> None:
            for kind, text, frame in written:
                if frame:
                    frames.keep(connection, self._database.folder, frame)
                fields = (run, at, kind, text, frame.digest if frame else None)
                head = event_hash(connection.execute("SELECT head FROM chain").fetchone()[0], *fields)
                connection.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", (*fields, head))
                connection.execute("UPDATE chain SET head = ?", (head,))
            number = last_event(connection)
            connection.commit()
            note_last_event(self._database.folder, number)

        self._queued_at.append(self._clock())
        write = self._database.write(insert)
        write.add_done_callback(self._finished)
        # A waiter that is cancelled must not take the write with it.
        waiter = asyncio.shield(write)
        waiter.add_done_callback(lambda done: done.cancelled() or done.exception())
        return waiter

    def check(self) -> None:
        """Raises if a write has failed since `forget_failure`, or is stuck."""
        if self._failure:
            raise RecordError(self._failure.__cause__ or self._failure)
        if self._queued_at and self._clock() - self._queued_at[0] > STALL_SECONDS:
            raise RecordError(f"a write has taken over {STALL_SECONDS} s")

    def forget_failure(self) -> None:
        self._failure = None

    @property
    def busy(self) -> bool:
        return bool(self._queued_at)

    async def flushed(self) -> None:
        """Waits for what is queued now."""
        count = self.written.count + len(self._queued_at)
        await self.written.until(lambda: self.written.count >= count)

    def _finished(self, write: asyncio.Future[None]) -> None:
        self._queued_at.popleft()
        self._failure = write.exception() or self._failure
        self.written.notify()
