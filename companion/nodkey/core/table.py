"""A table as a routine takes it: every value has been checked, and is typed just as it stands here."""

from typing import NamedTuple

MAX_ROWS = 5_000


class Row(NamedTuple):
    number: int  # As a spreadsheet numbers it, so that the owner can find it in the file.
    values: tuple[str, ...]  # One for each of the table's parameters.


class Table(NamedTuple):
    name: str  # The file's.
    parameters: tuple[str, ...]
    rows: tuple[Row, ...]

    def values_of(self, row: Row) -> dict[str, str]:
        return dict(zip(self.parameters, row.values, strict=True))
