"""A run that enters a table: which row each step belongs to, and what the owner has approved for the rows so far."""

from collections.abc import Sequence
from dataclasses import replace

from nodkey.core.table import RowResult
from nodkey.gate.authorise import Ticket
from nodkey.gate.claim import Claim, Place, TableRow
from nodkey.gate.permit import PermitKind
from nodkey.gate.scopes import RowsScope
from nodkey.policy.wording import shortened
from nodkey.record import table_runs
from nodkey.record.log import RunLog
from nodkey.routines.table_replay import TablePlanner
from nodkey.run.limits import Budget
from nodkey.run.reading.uncommitted import Line
from nodkey.scene.readback import Arrival, is_too_short

_SHOWN = (PermitKind.TAP, PermitKind.BATCH)


class TableEntry:
    def __init__(self, planner: TablePlanner, log: RunLog, budget: Budget) -> None:
        self.progress = planner.progress
        self.progress.on_settled = self._settled
        self.typed_readings = [name for name in planner.routine.reads if planner.routine.uses(name)]
        self._planner = planner
        self._log = log
        self._budget = budget
        budget.begin_row()
        self._approved: dict[tuple[Place, ...], Claim] = {}  # In rows that were then entered to their end.
        self._approved_in_this_row: list[Claim] = []
        self._fields: dict[tuple[float, int], Arrival] = {}  # Of this row, by when their line began, and their place.

    def row_of(self, claim: Claim) -> TableRow:
        row = self.progress.row
        assert row
        return TableRow(row.number, row.values, self._planner.due.places_of(claim))

    def remaining(self) -> RowsScope | None:
        """What a card may offer for this row and those after it."""
        row = self.progress.row
        return RowsScope(tuple(self._approved.values()), row.number, self.progress.left) if row else None

    def note_arrivals(self, line: Line, arrivals: Sequence[Arrival]) -> None:
        for place, arrival in enumerate(arrivals):
            field = line.since.grabbed_at if line.since else 0, place
            earlier = self._fields.get(field)
            has_gone_out_of_sight = earlier and earlier.text == arrival.text and _is_unread(arrival)
            if not has_gone_out_of_sight:
                self._fields[field] = arrival

    def doubts(self) -> tuple[str, ...]:
        """Nobody watches a table's rows, so a step that may commit one needs its text to have been seen."""
        unread = (each.text for each in self._fields.values() if _is_unread(each))
        readings = self._planner.doubtful_readings.items()
        return (
            *(f'"{shortened(text)}" was typed, and could not be read back' for text in unread),
            *(f'Its {name} was read as "{shortened(text)}", which may be wrong' for name, text in readings),
        )

    def going_out(self, ticket: Ticket) -> None:
        claim = ticket.offer.claim
        if ticket.permit.kind is PermitKind.TAP and set(self.doubts()) <= set(claim.verdict.cautions):
            self._fields = {field: replace(each, fate="shown") for field, each in self._fields.items()}  # To the owner.
        if ticket.permit.kind in _SHOWN and not claim.verdict.cautions:
            self._approved_in_this_row.append(claim)

    def _settled(self, result: RowResult) -> None:
        self._log(table_runs.RESULT, **result.model_dump(exclude_defaults=True))
        self._budget.begin_row()
        for claim in self._approved_in_this_row if result.outcome == "entered" else ():
            if claim.table_row and claim.table_row.places:
                self._approved[claim.table_row.places] = claim
        self._approved_in_this_row = []
        self._fields = {}


def _is_unread(arrival: Arrival) -> bool:
    """A text that was seen to differ has a doubt of its own."""
    return arrival.fate != "shown" and not arrival.is_amiss and not is_too_short(arrival.text)
