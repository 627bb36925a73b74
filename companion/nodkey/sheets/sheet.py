"""A file's table, with every cell as text."""

from collections.abc import Mapping
from typing import NamedTuple

from nodkey.sheets.questions import Question


class SheetRow(NamedTuple):
    number: int  # As a spreadsheet numbers it.
    cells: tuple[str, ...]  # One for each column.

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def at(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


class Sheet(NamedTuple):
    columns: tuple[str, ...]  # No two are the same.
    rows: tuple[SheetRow, ...]
    questions: tuple[Question, ...] = ()  # The open ones. The rows are as each one's first choice would make them.
    settled: tuple[Question, ...] = ()  # By an answer, or by the file. Another answer can still be given.
    remarks: tuple[str, ...] = ()
    uncomputed: Mapping[str, int] = {}  # For a column, the first row whose formula was saved with no result.
