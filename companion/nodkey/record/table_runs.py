"""A table in the record: its rows follow its run's first event, and each row's result follows that row's last step."""

from dataclasses import dataclass

from nodkey.core.errors import Conflict
from nodkey.core.table import Row, RowResult, Table
from nodkey.record.history import History, RunRecord
from nodkey.record.writer import NewEvent

ROWS = "table_rows"
RESULT = "row"
ROWS_AN_EVENT = 50
DAMAGED = "Some of this run's table is missing from the record, so nobody can tell which rows were entered."


@dataclass(frozen=True)
class RecordedTable:
    table: Table
    results: tuple[RowResult, ...]  # Of the first rows, in order.
    next_is_in_doubt: bool  # Input for the row after those may have gone out.


def events_of(table: Table) -> list[NewEvent]:
    starts = range(0, len(table.rows), ROWS_AN_EVENT)
    return [NewEvent(ROWS, {"rows": table.rows[start : start + ROWS_AN_EVENT]}) for start in starts]


async def load(history: History, run: RunRecord) -> RecordedTable:
    facts = run.table
    if facts is None:
        raise Conflict("That run has no table.")
    rows: list[Row] = []
    results: list[RowResult] = []
    settled_at = 0
    try:
        async for event in history.each_event(run.id, kinds=(ROWS, RESULT)):
            if "damaged" in event.data:
                raise Conflict(DAMAGED)
            if event.kind == ROWS:
                rows += (Row(number, tuple(values)) for number, values in event.data["rows"])
            else:
                results.append(RowResult.model_validate(event.data))
                settled_at = event.id
    except (KeyError, TypeError, ValueError):
        raise Conflict(DAMAGED) from None
    if len(rows) != facts.rows or [each.row for each in results] != [row.number for row in rows[: len(results)]]:
        raise Conflict(DAMAGED)
    # An intent is on the disk before its step goes out, and after the result of the row before.
    has_intended = await history.events(run.id, settled_at, limit=1, kinds=("intent",))
    in_doubt = bool(has_intended) or (facts.first_is_in_doubt and not results)
    return RecordedTable(Table(facts.name, facts.parameters, tuple(rows)), tuple(results), in_doubt)
