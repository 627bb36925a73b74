"""Reads the record back as runs, events and steps."""

import json
import sqlite3
import time
from typing import Any

from pydantic import BaseModel

from nodkey.actions import Action, MouseButton
from nodkey.errors import NotFound
from nodkey.record.database import Database
from nodkey.record.writer import frame_path
from nodkey.screen import images
from nodkey.screen.frame import Frame

LAST_ID = 2**63 - 1


class Event(BaseModel):
    id: int
    run: str
    at: float
    kind: str
    data: dict[str, Any]
    frame: str | None
    hash: str


class RunRecord(BaseModel):
    """A run's first event, with its latest change of state."""

    id: str
    created_at: float
    task: str
    planner: str
    profile: str
    started_by: str
    agent: int | None = None
    routine: str | None = None
    state: str = "awaiting_arm"
    reason: str | None = None
    message: str = ""
    steps: int = 0
    tokens: int = 0
    dollars: float = 0


class StepRecord(BaseModel):
    """The events of one step, folded together."""

    step: int
    at: float
    actions: tuple[Action, ...]
    reason: str = ""
    label: str | None = None
    held: tuple[MouseButton, ...] = ()
    risk: str = ""
    rules: tuple[str, ...] = ()
    decided_by: str | None = None
    status: str = "not_sent"
    detail: str = ""
    before: str | None = None
    after: str | None = None
    deciding_ms: int | None = None
    gap_ms: int | None = None
    sending_ms: int | None = None
    tokens: int = 0
    dollars: float = 0

    def facts(self) -> list[tuple[str, str]]:
        """Named, for people. What is not known is left out."""
        timings = {"Deciding": self.deciding_ms, "Frame to first report": self.gap_ms, "Sending": self.sending_ms}
        facts = {
            "When": when(self.at),
            "Planner's reason": self.reason,
            "OCR read": self.label,
            "Risk": self.risk,
            "Rules": "; ".join(self.rules),
            "Decided by": self.decided_by,
            "Detail": self.detail,
            **{name: f"{ms} ms" for name, ms in timings.items() if ms is not None},
            "Cost": f"{self.tokens:,} tokens, ${self.dollars:.4f}" if self.tokens else "",
        }
        return [(name, value) for name, value in facts.items() if value]


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(seconds))


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def runs(
        self, limit: int, before: int = LAST_ID, agent: int | None = None
    ) -> tuple[list[RunRecord], int | None]:
        """A page of runs, newest first, and the `before` of the next page."""

        def select(connection: sqlite3.Connection) -> tuple[list[RunRecord], int | None]:
            rows = connection.execute(
                """SELECT * FROM events WHERE kind = 'created' AND id < :before
                   AND (:agent IS NULL OR json_extract(data, '$.agent') = :agent) ORDER BY id DESC LIMIT :limit""",
                {"before": before, "agent": agent, "limit": limit + 1},
            ).fetchall()
            return [_run(connection, row) for row in rows[:limit]], rows[limit - 1]["id"] if rows[limit:] else None

        return await self._database.read(select)

    async def run(self, run: str) -> RunRecord:
        def select(connection: sqlite3.Connection) -> RunRecord:
            row = connection.execute("SELECT * FROM events WHERE run = ? ORDER BY id LIMIT 1", (run,)).fetchone()
            if row is None or row["kind"] != "created":
                raise NotFound("There is no such run in the record.")
            return _run(connection, row)

        return await self._database.read(select)

    async def events(self, run: str, after: int = 0, limit: int = -1) -> list[Event]:
        query = "SELECT * FROM events WHERE run = ? AND id > ? ORDER BY id LIMIT ?"
        return await self._database.read(
            lambda connection: [
                Event.model_validate({**row, "data": json.loads(row["data"])})
                for row in connection.execute(query, (run, after, limit))
            ]
        )

    async def steps(self, run: str, after: int = 0, last: int = LAST_ID) -> list[StepRecord]:
        """The steps numbered above `after`, up to `last`."""

        def fold(connection: sqlite3.Connection) -> list[StepRecord]:
            steps: dict[int, dict[str, Any]] = {}
            for event in connection.execute(
                """SELECT * FROM events WHERE run = ? AND json_extract(data, '$.step') BETWEEN ? + 1 AND ?
                   ORDER BY json_extract(data, '$.step'), id""",
                (run, after, min(last, LAST_ID)),
            ):
                data = json.loads(event["data"])
                step = steps.setdefault(data["step"], {"at": event["at"]})
                step |= data
                if event["kind"] == "intent":
                    step["status"] = "unknown"  # Until an outcome says otherwise.
                if event["frame"]:
                    step["after" if event["kind"] == "after" else "before"] = event["frame"]
            return [StepRecord.model_validate(step) for step in steps.values() if "actions" in step]

        return await self._database.read(fold)

    async def frame(self, digest: str) -> Frame:
        def load(connection: sqlite3.Connection) -> Frame:
            path = frame_path(self._database.folder, digest)
            if (
                not connection.execute("SELECT 1 FROM frames WHERE digest = ?", (digest,)).fetchone()
                or not path.exists()
            ):
                raise NotFound("That frame is not in the record.")
            jpeg = path.read_bytes()
            height, width = images.decode(jpeg).shape[:2]
            return Frame(jpeg, width, height, 0)

        return await self._database.read(load)


def _run(connection: sqlite3.Connection, created: sqlite3.Row) -> RunRecord:
    latest = connection.execute(
        "SELECT data FROM events WHERE run = ? AND kind = 'state' ORDER BY id DESC LIMIT 1", (created["run"],)
    ).fetchone()
    fields = json.loads(created["data"]) | (json.loads(latest["data"]) if latest else {})
    return RunRecord(id=created["run"], created_at=created["at"], **fields)
