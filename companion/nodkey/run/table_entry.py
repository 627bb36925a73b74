"""A run that enters a table: which row each step belongs to, and what the owner has approved for the rows so far."""

from collections.abc import Sequence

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
        self._arrivals: list[Arrival] = []  # Since the row began, or the owner last looked.

    def row_of(self, claim: Claim) -> TableRow:
        row = self.progress.row
        assert row
        readings = self._planner.doubtful_readings.items()
        doubts = (
            *self.unread(),
            *(f'Its {name} was read as "{shortened(text)}", with doubt' for name, text in readings),
        )
        return TableRow(row.number, row.values, self._planner.due.places_of(claim), doubts)

    def remaining(self) -> RowsScope | None:
        """What a card may offer for this row and those after it."""
        row = self.progress.row
        return RowsScope(tuple(self._approved.values()), row.number, self.progress.left) if row else None

    def note_arrivals(self, arrivals: Sequence[Arrival]) -> None:
        self._arrivals += arrivals

    def unread(self) -> tuple[str, ...]:
        """A doubt for each text that was typed and has never been seen. One that was seen to differ has its own."""
        seen = [each.text for each in self._arrivals if each.fate == "shown" or each.is_amiss]
        typed = dict.fromkeys(each.text for each in self._arrivals if not is_too_short(each.text))
        unseen = (text for text in typed if not any(text in other for other in seen))
        return tuple(f'"{shortened(text)}" was typed, and could not be read back' for text in unseen)

    def going_out(self, ticket: Ticket) -> None:
        claim = ticket.offer.claim
        if ticket.permit.kind is PermitKind.TAP:
            self._arrivals = [each for each in self._arrivals if each.fate == "shown"]
        if ticket.permit.kind in _SHOWN and not claim.verdict.cautions:
            self._approved_in_this_row.append(claim)

    def _settled(self, result: RowResult) -> None:
        self._log(table_runs.RESULT, **result.model_dump(exclude_defaults=True))
        self._budget.begin_row()
        for claim in self._approved_in_this_row if result.outcome == "entered" else ():
            if claim.table_row and claim.table_row.places:
                self._approved[claim.table_row.places] = claim
        self._approved_in_this_row = []
        self._arrivals = []
