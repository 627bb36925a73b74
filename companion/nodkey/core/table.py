"""A table as a routine takes it: every value has been checked, and is typed just as it stands here."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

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


RowOutcome = Literal["entered", "done by hand", "skipped"]


class RowResult(BaseModel):
    """What became of one row."""

    row: int
    outcome: RowOutcome
    detail: str = ""
    read: dict[str, str] = {}  # What the routine's `read` steps found, by name.
    doubtful: tuple[str, ...] = ()  # The names of the readings that OCR was not sure of.
