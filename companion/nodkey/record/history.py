"""Reads the record back as runs, events and steps."""

import asyncio
import json
import shutil
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime, tzinfo
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nodkey.core.actions import Action, Box, Declared, MouseButton
from nodkey.core.errors import NotFound
from nodkey.core.frame import Frame
from nodkey.core.jpeg_header import read_header
from nodkey.record import frames
from nodkey.record.database import Database
from nodkey.record.query import folded, names_run
from nodkey.record.sent import SentPart, from_version_1
from nodkey.record.writer import last_event

Model = TypeVar("Model", bound=BaseModel)

LAST_ID = 2**63 - 1
EVENTS_A_READ = 200
DAMAGED = "Part of this is damaged in the record, and cannot be read. `nodkey runs verify` says which."

# An event's columns, each with its right type even where a bad byte has changed that.
EVENT = """id, coalesce(CAST(run AS TEXT), '') AS run, coalesce(CAST(at AS REAL), 0.0) AS at,
           coalesce(CAST(kind AS TEXT), '') AS kind, coalesce(CAST(data AS TEXT), '') AS data,
           CAST(frame AS TEXT) AS frame, coalesce(CAST(hash AS TEXT), '') AS hash"""
# Steps are found through the index, which still knows the step of an event that can no longer be parsed.
_OF_STEPS = "FROM events INDEXED BY steps_by_run WHERE events.run = ? AND json_extract(events.data, '$.step')"
_TEXTS = """SELECT atom FROM events, json_tree(CASE WHEN json_valid(data) THEN data END) AS part
            WHERE events.run = ? AND part.type = 'text' AND (path = '$.parameters' OR key IN
                ('task', 'routine', 'planner', 'started_by', 'message', 'reason', 'text', 'keys', 'label', 'detail'))"""
_WIDEST_STEP_GAP = 1_000  # More than could ever lie between the numbers of two steps.


class Event(BaseModel):
    id: int
    run: str
    at: float
    kind: str
    data: dict[str, Any]
    frame: str | None
    hash: str


class TableFacts(BaseModel):
    """The table that a run enters."""

    name: str
    rows: int
    parameters: tuple[str, ...]
    reads: tuple[str, ...] = ()  # The names of what the routine reads in each row.
    digest: str  # Of all the values in the file, by which a second run of them is known.
    rest_of: str | None = None  # The run that left these rows.
    first_is_in_doubt: bool = False  # That run had sent some of the first.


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
    parameters: dict[str, str] = {}  # The values that a routine was given.
    table: TableFacts | None = None
    files: tuple[str, ...] = ()  # The names of those that came with a model's task.
    state: str = "awaiting_arm"
    reason: str | None = None
    message: str = ""
    summary: str = ""  # Of the latest result, whatever became of the run afterwards.
    steps: int = 0
    tokens: int = 0
    dollars: float = 0


class Figure(BaseModel):
    """A figure that kept changing under a card."""

    text: str
    box: Box


class StepRecord(BaseModel):
    """The events of one step, folded together."""

    step: int
    at: float
    actions: tuple[Action, ...]
    reason: str = ""
    label: str | None = None
    row: tuple[str, ...] = ()
    table_row: int | None = None
    dialog: str | None = None
    figures: tuple[Figure, ...] = ()
    held: tuple[MouseButton, ...] = ()
    risk: str = ""
    consequence: str | None = None
    reviewer: str | None = None
    rules: tuple[str, ...] = ()
    decided_by: str | None = None
    status: str = "not_sent"
    detail: str = ""
    sent: SentPart | None = None  # Only of a step that failed.
    before: str | None = None
    after: str | None = None
    deciding_ms: int | None = None
    gap_ms: int | None = None
    sending_ms: int | None = None
    tokens: int = 0
    dollars: float = 0
    damaged: bool = False

    def frames(self) -> list[tuple[str, str]]:
        return [(name, digest) for name, digest in (("Before", self.before), ("After", self.after)) if digest]

    def facts(self) -> list[tuple[str, str]]:
        """The step's facts, named for people. What is not known is left out."""
        timings = {"Deciding": self.deciding_ms, "Frame to first report": self.gap_ms, "Sending": self.sending_ms}
        does = (action.does for action in self.actions if isinstance(action, Declared) and action.does)
        facts = {
            "Damaged": DAMAGED if self.damaged else "",
            "Row of the table": str(self.table_row or ""),
            "Planner's reason": self.reason,
            "Planner's words": "; ".join(does),
            "OCR read": self.label,
            "In the row": " · ".join(self.row),
            "In the menu or dialog": self.dialog,
            "Kept changing": " · ".join(figure.text for figure in self.figures),
            "Risk": self.risk,
            "Consequence": self.consequence,
            "Rules": "; ".join(self.rules),
            "Reviewer": self.reviewer,
            "Decided by": self.decided_by,
            "Detail": self.detail,
            **{name: f"{ms} ms" for name, ms in timings.items() if ms is not None},
            "Cost": f"{self.tokens:,} tokens, ${self.dollars:.4f}" if self.tokens else "",
        }
        return [(name, value) for name, value in facts.items() if value]


def when(seconds: float, zone: tzinfo | None = None) -> str:
    """The time in this zone, or else in this machine's."""
    try:
        return datetime.fromtimestamp(seconds, UTC).astimezone(zone).strftime("%Y-%m-%d %H:%M:%S %Z")
    except (OverflowError, OSError, ValueError):
        return "an unknown time"


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def runs(
        self, limit: int, before: int = LAST_ID, agent: int | None = None
    ) -> tuple[list[RunRecord], int | None]:
        """A page of runs, newest first, and the `before` of the next page."""

        def select(connection: sqlite3.Connection) -> tuple[list[RunRecord], int | None]:
            rows = connection.execute(
                f"""SELECT {EVENT} FROM events WHERE events.kind = 'created' AND id < :before AND (:agent IS NULL
                        OR CASE WHEN json_valid(data) THEN json_extract(data, '$.agent') END = :agent)
                    ORDER BY id DESC LIMIT :limit""",
                {"before": before, "agent": agent, "limit": limit + 1},
            ).fetchall()
            runs = [_run(connection, row["run"], row) for row in rows[:limit]]
            has_more = len(rows) > limit
            return runs, rows[limit - 1]["id"] if has_more else None

        return await self._database.read(select)

    async def run(self, run: str) -> RunRecord:
        return await self._database.read(lambda connection: _run(connection, run, _end_event(connection, run, "ASC")))

    async def starts(self, limit: int, after: int = 0, before: int = LAST_ID, oldest_first: bool = False) -> list[int]:
        """The ids of the events with which runs began."""
        query = f"""SELECT id FROM events WHERE kind = 'created' AND id > ? AND id < ?
                    ORDER BY id {"ASC" if oldest_first else "DESC"} LIMIT ?"""
        rows = await self._database.read(
            lambda connection: connection.execute(query, (after, before, limit)).fetchall()
        )
        # A damaged index could lead a reader in circles.
        return [start for (start,) in rows if isinstance(start, int) and after < start < before]

    async def run_started_at(self, start: int) -> RunRecord | None:
        """None if the run has been dropped."""

        def select(connection: sqlite3.Connection) -> RunRecord | None:
            row = connection.execute(f"SELECT {EVENT} FROM events WHERE id = ?", (start,)).fetchone()
            return _run(connection, row["run"], row) if row else None

        return await self._database.read(select)

    async def last(self, run: str, kind: str) -> dict[str, Any]:
        """The data of the run's last event of that kind. Empty if it has none."""
        return await self._database.read(lambda connection: _last(connection, run, kind))

    async def mentions(self, run: str, terms: Iterable[str]) -> bool:
        """Whether each of the folded terms names the run, or is in one of its texts."""

        def search(connection: sqlite3.Connection) -> bool:
            missing = {term for term in terms if not names_run(term, run)}
            with closing(connection.execute(_TEXTS, (run,))) as texts:
                while missing and (row := texts.fetchone()):
                    text = folded(row[0])
                    missing = {term for term in missing if term not in text}
            return not missing

        return await self._database.read(search)

    async def texts(self, run: str, max_characters: int) -> set[str] | None:
        """All that was asked, said, clicked or typed in the run, folded. None if that is too much."""

        def collect(connection: sqlite3.Connection) -> set[str] | None:
            texts: set[str] = set()
            characters = 0
            with closing(connection.execute(_TEXTS, (run,))) as rows:
                while characters < max_characters:
                    if not (row := rows.fetchone()):
                        return texts
                    if (text := folded(row[0])) not in texts:
                        texts.add(text)
                        characters += len(text)
            return None

        return await self._database.read(collect)

    async def head(self, run: str) -> str:
        """The hash of the run's last event."""
        return await self._database.read(lambda connection: str(_end_event(connection, run, "DESC")["hash"]))

    async def events(self, run: str, after: int = 0, limit: int = -1, kinds: Sequence[str] = ()) -> list[Event]:
        """An event whose data cannot be parsed has `{"damaged": what is left of it}`."""
        of_a_kind = f"AND events.kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        query = f"SELECT {EVENT} FROM events WHERE events.run = ? AND id > ? {of_a_kind} ORDER BY id LIMIT ?"
        return await self._database.read(
            lambda connection: [
                Event.model_validate({**row, "data": _data(row)})
                for row in connection.execute(query, (run, after, *kinds, limit))
                if row["id"] > after  # A damaged index could lead a reader in circles.
            ]
        )

    async def steps(self, run: str, after: int = 0, last: int = LAST_ID) -> list[StepRecord]:
        """The steps numbered above `after`, up to `last`."""

        def select(connection: sqlite3.Connection) -> list[StepRecord]:
            steps: list[StepRecord] = []
            for number in range(max(after, 0) + 1, min(last, last_event(connection) + _WIDEST_STEP_GAP) + 1):
                ahead = connection.execute(
                    f"SELECT 1 {_OF_STEPS} BETWEEN ? AND ?", (run, number, number + _WIDEST_STEP_GAP)
                )
                if not ahead.fetchone():
                    break
                events = connection.execute(f"SELECT {EVENT} {_OF_STEPS} = ? ORDER BY id", (run, number)).fetchall()
                if step := _step(number, events):
                    steps.append(step)
            return steps

        return await self._database.read(select)

    async def free_megabytes(self) -> float:
        return (await asyncio.to_thread(shutil.disk_usage, self._database.folder)).free / 1e6

    async def last_step(self, run: str) -> int:
        query = (
            f"SELECT json_extract(events.data, '$.step') {_OF_STEPS} BETWEEN 1 AND {LAST_ID} ORDER BY 1 DESC LIMIT 1"
        )
        row = await self._database.read(lambda connection: connection.execute(query, (run,)).fetchone())
        return int(row[0]) if row else 0

    async def latest_run_to_send(self, table_digest: str) -> RunRecord | None:
        """The latest run of that table in which any step may have gone out."""
        has_sent = "EXISTS (SELECT 1 FROM events AS step WHERE step.run = events.run AND step.kind = 'intent')"
        return await self._latest_table_run("digest", table_digest, has_sent)

    async def run_of_the_rest(self, run: str) -> RunRecord | None:
        """The run that took over the rows that this one left."""
        return await self._latest_table_run("rest_of", run)

    async def _latest_table_run(self, fact: str, value: str, condition: str = "TRUE") -> RunRecord | None:
        def select(connection: sqlite3.Connection) -> RunRecord | None:
            query = f"""SELECT {EVENT} FROM events WHERE events.kind = 'created'
                            AND CASE WHEN json_valid(data) THEN json_extract(data, ?) END = ? AND {condition}
                        ORDER BY id DESC LIMIT 1"""
            row = connection.execute(query, (f"$.table.{fact}", value)).fetchone()
            return _run(connection, row["run"], row) if row else None

        return await self._database.read(select)

    async def each_event(self, run: str, after: int = 0, kinds: Sequence[str] = ()) -> AsyncIterator[Event]:
        while page := await self.events(run, after, EVENTS_A_READ, kinds):
            for event in page:
                yield event
            after = page[-1].id

    async def frame(self, digest: str) -> Frame:
        def load(_: sqlite3.Connection) -> Frame:
            jpeg = frames.read(self._database.folder, digest)
            header = read_header(jpeg)
            return Frame(jpeg, header.width, header.height, 0)

        return await self._database.read(load)


def _end_event(connection: sqlite3.Connection, run: str, order: str) -> sqlite3.Row:
    query = f"SELECT {EVENT} FROM events WHERE events.run = ? ORDER BY id {order} LIMIT 1"
    row: sqlite3.Row | None = connection.execute(query, (run,)).fetchone()
    if row is None:
        raise NotFound("There is no such run in the record.")
    return row


def _last(connection: sqlite3.Connection, run: str, kind: str, holding: str = "") -> dict[str, Any]:
    query = f"""SELECT {EVENT} FROM events WHERE events.run = ? AND events.kind = ? AND instr(events.data, ?)
                ORDER BY id DESC LIMIT 1"""
    row = connection.execute(query, (run, kind, holding)).fetchone()
    return _data(row) if row else {}


def _run(connection: sqlite3.Connection, run: str, created: sqlite3.Row) -> RunRecord:
    latest_state = _last(connection, run, "state") or {"state": "awaiting_arm"}
    summary = _last(connection, run, "state", '"state": "awaiting_review"').get("message", "")
    fields = _data(created) | latest_state | {"id": run, "created_at": created["at"], "summary": summary}
    unknown = dict.fromkeys(("task", "planner", "profile", "started_by"), "(damaged)")
    found, whole = _salvage(RunRecord, fields, unknown)
    if whole and "state" in latest_state:
        return found
    steps = connection.execute(f"SELECT count(*) {_OF_STEPS} > 0 AND kind = 'step'", (run,)).fetchone()[0]
    state = found.state if "state" in latest_state else "failed"
    message = f"{DAMAGED} {found.message}".strip()
    return found.model_copy(
        update={"state": state, "reason": "damaged", "message": message, "steps": found.steps or steps}
    )


def _step(number: int, events: Sequence[sqlite3.Row]) -> StepRecord | None:
    fields: dict[str, Any] = {}
    for event in events:
        fields = {"at": event["at"]} | fields | _data(event)
        if event["kind"] == "intent":
            fields["status"] = "unknown"  # Until an outcome says otherwise.
        if event["frame"]:
            fields["after" if event["kind"] == "after" else "before"] = event["frame"]
    if "actions" not in fields and not any(event["kind"] == "step" for event in events):
        return None
    if fields.get("status") == "failed" and "sent" not in fields:
        fields["sent"] = from_version_1(str(fields.get("detail")))
    found, whole = _salvage(StepRecord, fields | {"step": number}, {"actions": (), "at": 0})
    return found if whole else found.model_copy(update={"damaged": True})


def _data(event: sqlite3.Row) -> dict[str, Any]:
    text = event["data"]
    try:
        # The data was written as ASCII, so anything else is a bad byte, though the rest can be read.
        return {**json.loads(text), **({} if text.isascii() else {"damaged": text})}
    except (ValueError, TypeError):
        return {"damaged": text}


def _salvage(model: type[Model], fields: dict[str, Any], stand_ins: dict[str, Any]) -> tuple[Model, bool]:
    """The model from those of its fields that can be read, and whether that was all of them."""
    readable = {name: value for name, value in fields.items() if name != "damaged"}
    try:
        return model.model_validate(readable), readable == fields
    except ValidationError as error:
        for fault in error.errors():
            readable.pop(str(fault["loc"][0]), None)
        return model.model_validate(stand_ins | readable), False
