"""A table's results as CSV. Each cell stays text in a spreadsheet."""

import calendar
import csv
import io
import re
from collections.abc import Iterator
from itertools import chain

from nodkey.core.plain import plain
from nodkey.gate.states import ENDED
from nodkey.record.history import RunRecord
from nodkey.record.table_runs import RecordedTable

ROWS_A_PART = 50
MAY_BE_ENTERED = "Some of its steps may have gone out. Look whether it is in the program."

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_LEFT_AS_TEXT = re.compile(rf"[\W\d]|(true|false)$|({'|'.join(calendar.month_abbr[1:])})[a-z]*\W*\d", re.IGNORECASE)
# In many countries a spreadsheet parts the cells at semicolons, and then heeds no quotation mark within a line.
_BEFORE_A_FORMULA = re.compile(r';(?=[\s"]*[=+@-])')


def results_csv(run: RunRecord, recorded: RecordedTable, later: RunRecord | None) -> Iterator[str]:
    """In parts. `later` is the run that went on with the rows that this one left."""
    assert run.table
    table = recorded.table
    reads = [*dict.fromkeys(chain(run.table.reads, *(result.read for result in recorded.results)))]
    part = io.StringIO()
    part.write("\ufeff")  # Which tells Excel that this is UTF-8.
    writer = csv.writer(part, quoting=csv.QUOTE_NONNUMERIC)
    read_headings = (f"{name} as read" if name in table.parameters else name for name in reads)
    writer.writerow(("Row", *table.parameters, "Outcome", *read_headings, "Doubtful", "Detail"))
    for index, row in enumerate(table.rows):
        if index < len(recorded.results):
            result = recorded.results[index]
            found = (result.read.get(name, "") for name in reads)
            cells = (result.outcome, *found, " ".join(result.doubtful), result.detail)
        else:
            outcome, detail = _unsettled(run, later, recorded.next_is_in_doubt and index == len(recorded.results))
            cells = (outcome, *("" for _ in reads), "", detail)
        writer.writerow((row.number, *map(as_text, (*row.values, *cells))))
        if index % ROWS_A_PART == 0:
            yield part.getvalue()
            part.seek(0)
            part.truncate()
    yield part.getvalue()


def as_text(cell: str) -> str:
    shown = _BEFORE_A_FORMULA.sub(";'", plain(cell))
    return f"'{shown}" if _NOT_LEFT_AS_TEXT.match(shown) else shown


def _unsettled(run: RunRecord, later: RunRecord | None, is_in_doubt: bool) -> tuple[str, str]:
    if later:
        return "passed on", f"See the results of the run {later.id}."
    if not is_in_doubt:
        return "not entered", ""
    return ("unknown", MAY_BE_ENTERED) if run.state in ENDED else ("under way", "")
