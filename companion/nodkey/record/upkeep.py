"""Checks the chain, and drops the oldest runs to protect the SD card."""

import hashlib
import sqlite3
from dataclasses import dataclass
from functools import partial

from nodkey.record.database import Database
from nodkey.record.writer import event_hash, frame_path
from nodkey.settings.config import RecordSettings


@dataclass(frozen=True)
class Audit:
    events: int
    head: str
    faults: list[str]


async def verify(database: Database) -> Audit:
    def walk(connection: sqlite3.Connection) -> Audit:
        previous, head = connection.execute("SELECT anchor, head FROM chain").fetchone()
        faults, count = [], 0
        for event in connection.execute("SELECT * FROM events ORDER BY id"):
            where = f"Event {event['id']} of run {event['run']}"
            if event_hash(previous, *(event[key] for key in ("run", "at", "kind", "data", "frame"))) != event["hash"]:
                faults.append(f"{where} was edited, or an event before it was removed.")
            if event["frame"]:
                path = frame_path(database.folder, event["frame"])
                if not path.exists():
                    faults.append(f"{where}: its frame {path.name} is missing.")
                elif hashlib.sha256(path.read_bytes()).hexdigest() != event["frame"]:
                    faults.append(f"{where}: its frame {path.name} was edited.")
            previous, count = event["hash"], count + 1
        if previous != head:
            faults.append("Events were removed from the end of the record.")
        return Audit(count, head, faults)

    return await database.read(walk)


async def prune(database: Database, settings: RecordSettings, now: float) -> None:
    """Drops whole runs, oldest first and never the latest. One at a time, so that a live run never waits long."""
    while (digests := await database.write(partial(_drop_oldest, settings=settings, now=now))) is not None:
        await database.write(partial(_drop_frames, database=database, digests=digests))


def _drop_oldest(connection: sqlite3.Connection, settings: RecordSettings, now: float) -> set[str] | None:
    # Only the latest run is ever written to, so the oldest run is a prefix of the chain.
    starts = connection.execute("SELECT id FROM events WHERE kind = 'created' ORDER BY id LIMIT 2").fetchall()
    if len(starts) < 2:
        return None
    last = connection.execute("SELECT * FROM events WHERE id < ? ORDER BY id DESC LIMIT 1", tuple(starts[1])).fetchone()
    (used,) = connection.execute(
        """SELECT (SELECT total(bytes) FROM frames) + (page_count - freelist_count) * page_size
           FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    ).fetchone()
    if now - last["at"] < settings.keep_days * 86_400 and used < settings.keep_megabytes * 1e6:
        return None
    connection.execute("UPDATE chain SET anchor = ?", (last["hash"],))
    dropped = connection.execute("DELETE FROM events WHERE id <= ? RETURNING frame", (last["id"],))
    return {row["frame"] for row in dropped if row["frame"]}


def _drop_frames(connection: sqlite3.Connection, database: Database, digests: set[str]) -> None:
    for digest in digests:
        if not connection.execute("SELECT 1 FROM events WHERE frame = ?", (digest,)).fetchone():
            connection.execute("DELETE FROM frames WHERE digest = ?", (digest,))
            frame_path(database.folder, digest).unlink(missing_ok=True)
