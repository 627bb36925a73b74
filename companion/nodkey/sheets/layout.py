"""Finds the table among a file's lines: the row that names the columns, and the rows that belong under it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nodkey.core.errors import Invalid
from nodkey.core.plain import plain
from nodkey.core.table import MAX_ROWS
from nodkey.sheets.names import column_letters, name_key
from nodkey.sheets.notes import another_table, doubted_rows
from nodkey.sheets.questions import Choice, Interview, examples, row_numbers
from nodkey.sheets.sheet import Sheet, SheetRow

HEADER_WITHIN = 30  # Of the rows that are not empty.
MAX_COLUMNS = 500
MAX_CELLS = 500_000  # Some 30 MB in memory, beside their text.
MAX_CHARACTERS = 10_000_000
MAX_COLUMN_NAME = 100
OTHER_HEADERS = 3  # So many rows after the likeliest header are offered too.
NO_HEADER = "none"

# A spreadsheet's error, or a long number that it has cut short.
_SPOILT = re.compile(r"#[A-ZÄÖÜ¡¿/0]{2,12}[!?]|#N/?[AVDB]|#{3,}|Err:5\d\d|-?\d([.,]\d+)?E\+0?[1-9]\d+")


class Header(NamedTuple):
    position: int  # Among the lines.
    matches: int  # How many of the wanted names it has.
    width: int  # How many of its cells are filled.


class Layout(NamedTuple):
    columns: dict[int, str]  # By their place in the file.
    rows: list[SheetRow]  # With all of the file's cells, and no empty ones at the end.
    header: SheetRow | None
    remarks: list[str]


def gather(lines: Iterable[tuple[int, Sequence[str]]]) -> list[SheetRow]:
    """The lines that are not empty, without the spaces around each cell. It stops at the first one past a limit."""
    kept: list[SheetRow] = []
    characters = widest = 0
    for number, written in lines:
        cells = [cell.strip() for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            continue
        kept.append(SheetRow(number, tuple(cells)))
        characters += sum(map(len, cells))
        widest = max(widest, len(cells))
        if len(kept) > MAX_ROWS + HEADER_WITHIN:
            raise _too_many_rows()
        if widest > MAX_COLUMNS:
            far = column_letters(widest - 1)
            raise Invalid(f"Row {number} has a cell in column {far}. A table has at most {MAX_COLUMNS} columns.")
        if widest * len(kept) > MAX_CELLS or characters > MAX_CHARACTERS:
            limits = f"{MAX_CELLS:,} cells and {MAX_CHARACTERS:,} characters"
            raise Invalid(f"A table has at most {limits}. Delete the columns that are not needed, or split the file.")
    return kept


def likeliest_header(lines: Sequence[SheetRow], wanted: Sequence[str]) -> Header:
    """The row with the most wanted names. Failing that, the first that is about as wide as the table."""
    headers = _possible_headers(lines, wanted)
    widest = max((header.width for header in headers), default=0)
    return max(headers, key=lambda header: (header.matches, 2 * header.width > widest), default=Header(0, 0, 0))


def lay_out(lines: Sequence[SheetRow], wanted: Sequence[str], interview: Interview) -> Layout:
    if not lines:
        raise Invalid("The file is empty.")
    header = _chosen_header(lines, wanted, interview)
    rows = [line for line in lines if header is None or line.number > header.number]
    remarks = []
    if above := [line.number for line in lines[: -len(rows) - 1]]:
        remarks.append(f"Left out, above the columns' names: {row_numbers(above)}.")
    if header and (repeats := [row.number for row in rows if row.cells == header.cells]):
        remarks.append(f"Left out, as a repeat of the columns' names: {row_numbers(repeats)}.")
        rows = [row for row in rows if row.cells != header.cells]
    if not rows:
        raise Invalid(f"The file has no rows under the columns' names, which are in row {lines[-1].number}.")
    if header:
        rows = _without_another_table(header, rows, interview)
    rows = _without_notes(rows, interview)
    if len(rows) > MAX_ROWS:
        raise _too_many_rows()
    return Layout(_column_names(header, rows), rows, header, remarks)


def finish(layout: Layout, interview: Interview) -> Sheet:
    rows = [SheetRow(row.number, tuple(row.at(place) for place in layout.columns)) for row in layout.rows]
    for position, (place, column) in enumerate(layout.columns.items()):
        if spoilt := [row for row in rows if _SPOILT.fullmatch(row.cells[position])]:
            interview.ask(
                f"spoilt-{column_letters(place)}",
                f"Column “{column}” has a spreadsheet's error, or a long number that has lost digits, in "
                f"{row_numbers([row.number for row in spoilt])}. Mend the file, with long numbers as text. "
                "Or is that really the value?",
                [Choice("keep", f"Type it as it stands: {examples(row.cells[position] for row in spoilt)}")],
                column=column,
            )
    return Sheet(
        tuple(layout.columns.values()),
        tuple(rows),
        tuple(question for question in interview.questions if question.answer is None),
        tuple(question for question in interview.questions if question.answer is not None),
        tuple(layout.remarks),
    )


def _possible_headers(lines: Sequence[SheetRow], wanted: Sequence[str]) -> list[Header]:
    keys = set(map(name_key, wanted))
    return [
        Header(position, len(keys & _keys(line)), line.filled) for position, line in enumerate(lines[:HEADER_WITHIN])
    ]


def _keys(line: SheetRow) -> set[str]:
    return {name_key(cell[:MAX_COLUMN_NAME]) for cell in line.cells if cell}


def _chosen_header(lines: Sequence[SheetRow], wanted: Sequence[str], interview: Interview) -> SheetRow | None:
    found = likeliest_header(lines, wanted)
    likeliest = lines[found.position]
    headers = _possible_headers(lines, wanted)
    tied = [lines[each.position] for each in headers if each.matches == found.matches > 0]
    rivals = [line for line in tied if _keys(line) != _keys(likeliest)]
    as_wide_above = sum(each.width >= found.width for each in headers[: found.position])
    titles = 1 if found.matches == found.width else 0  # A title can be as wide as a narrow table of wanted names.
    evident = found.matches > 0 and not rivals and as_wide_above <= titles
    shown = (likeliest, *rivals[:OTHER_HEADERS], *lines[: found.position + 1 + OTHER_HEADERS])
    offered = {str(line.number): line for line in shown}
    choices = [Choice(number, f"Row {number}: {examples(line.cells)}") for number, line in offered.items()]
    leaves_no_rows = likeliest is lines[-1] and not evident  # A guess must not end in a refusal.
    choices.insert(0 if leaves_no_rows else len(choices), Choice(NO_HEADER, "None: every row holds values"))
    return offered.get(interview.ask("header", "Which row names the columns?", choices, evident=evident))


def _without_another_table(header: SheetRow, rows: list[SheetRow], interview: Interview) -> list[SheetRow]:
    start = another_table(header, rows)
    if start is None:
        return rows
    words = f"Another table may begin in row {start.number}: {examples(start.cells)}. Does the first one end there?"
    choices = [Choice("skip", "Yes, leave out all from there on"), Choice("keep", "No, it is all one table")]
    return rows if interview.ask("below", words, choices) == "keep" else rows[: rows.index(start)]


def _without_notes(rows: list[SheetRow], interview: Interview) -> list[SheetRow]:
    doubted = {row.number: row for row in doubted_rows(rows)}
    if len(doubted) in (0, len(rows)):
        return rows
    shown = examples(cell for row in doubted.values() for cell in row.cells)
    words = f"There may be a total or a note in {row_numbers([*doubted])}: {shown}. Is that part of the table?"
    if interview.ask("notes", words, [Choice("keep", "Yes, keep it"), Choice("skip", "No, leave it out")]) == "keep":
        return rows
    return [row for row in rows if row.number not in doubted]


def _column_names(header: SheetRow | None, rows: Sequence[SheetRow]) -> dict[int, str]:
    """A column with no name is called by its letter, and so are two with the same."""
    header = header or SheetRow(0, ())
    places = sorted({place for row in (header, *rows) for place, cell in enumerate(row.cells) if cell})
    names = {
        place: plain(" ".join(header.at(place)[:MAX_COLUMN_NAME].split())) or f"Column {column_letters(place)}"
        for place in places
    }
    while True:
        counts = Counter(map(name_key, names.values()))
        same = [place for place, name in names.items() if counts[name_key(name)] > 1]
        if not same:
            return names
        names |= {place: f"{names[place]} (column {column_letters(place)})" for place in same}


def _too_many_rows() -> Invalid:
    return Invalid(f"A table has at most {MAX_ROWS:,} rows, and this one has more. Split the file.")
