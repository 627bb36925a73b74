"""Finds the table among a file's lines: the row that names the columns, and the rows that belong under it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nodkey.core.errors import Invalid
from nodkey.core.plain import plain
from nodkey.core.table import MAX_ROWS
from nodkey.sheets.names import column_letters, name_key
from nodkey.sheets.questions import Choice, Interview, examples, row_numbers
from nodkey.sheets.sheet import Sheet, SheetRow

HEADER_WITHIN = 30  # Of the rows that are not empty.
MAX_COLUMNS = 500
MAX_CELLS = 500_000  # Some 30 MB in memory, beside their text.
MAX_CHARACTERS = 10_000_000
MAX_COLUMN_NAME = 100
OTHER_HEADERS = 3  # So many rows after the likeliest header are offered too.
MAX_FOOTER = 5
NO_HEADER = "none"

# A spreadsheet's error, or a long number that it has cut short.
_SPOILT = re.compile(r"#[A-ZÄÖÜ¡¿/0]{2,12}[!?]|#N/?[AVDB]|#{3,}|Err:5\d\d|-?\d([.,]\d+)?E\+0?[1-9]\d+")
_TOTAL_OR_RULE = re.compile(
    r"(grand |sub)?(totaa?l[es]?|sum|summe|gesamt(summe)?|somme|suma|summa|razem|celkem)\W*|[-=_`]{3,}", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+]?\d[\d.,\s]*")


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
    keys = set(map(name_key, wanted))
    headers = [
        Header(position, len(keys & {name_key(cell[:MAX_COLUMN_NAME]) for cell in line.cells}), _filled(line))
        for position, line in enumerate(lines[:HEADER_WITHIN])
    ]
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
    rows = _without_notes(rows, interview)
    if len(rows) > MAX_ROWS:
        raise _too_many_rows()
    return Layout(_column_names(header, rows), rows, header, remarks)


def finish(layout: Layout, interview: Interview) -> Sheet:
    rows = [SheetRow(row.number, tuple(cell_at(row, place) for place in layout.columns)) for row in layout.rows]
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


def cell_at(row: SheetRow, place: int) -> str:
    return row.cells[place] if place < len(row.cells) else ""


def _chosen_header(lines: Sequence[SheetRow], wanted: Sequence[str], interview: Interview) -> SheetRow | None:
    found = likeliest_header(lines, wanted)
    likeliest = lines[found.position]
    offered = {str(line.number): line for line in (likeliest, *lines[: found.position + 1 + OTHER_HEADERS])}
    choices = [Choice(number, f"Row {number}: {examples(line.cells)}") for number, line in offered.items()]
    choices.append(Choice(NO_HEADER, "None: every row holds values"))
    has_only_names = all(any(map(str.isalpha, cell)) for cell in likeliest.cells if cell)
    evident = found.matches > 0 or has_only_names
    return offered.get(interview.ask("header", "Which row names the columns?", choices, evident=evident))


def _without_notes(rows: list[SheetRow], interview: Interview) -> list[SheetRow]:
    doubted = {row.number: row for row in (*_units(rows), *filter(_is_a_total_or_a_rule, rows), *_footer(rows))}
    if len(doubted) in (0, len(rows)):
        return rows
    shown = examples(cell for row in doubted.values() for cell in row.cells)
    words = f"There may be a total or a note in {row_numbers(sorted(doubted))}: {shown}. Is that part of the table?"
    if interview.ask("notes", words, [Choice("keep", "Yes, keep it"), Choice("skip", "No, leave it out")]) == "keep":
        return rows
    return [row for row in rows if row.number not in doubted]


def _units(rows: list[SheetRow]) -> list[SheetRow]:
    """A second row of headings: it has no figure at all, and has words above a column of numbers."""
    first, *others = rows
    if len(others) < 2 or any(map(str.isdecimal, "".join(first.cells))):
        return []
    places = (place for place, cell in enumerate(first.cells) if cell)
    return [first] if any(all(_NUMBER.fullmatch(cell_at(row, place)) for row in others) for place in places) else []


def _is_a_total_or_a_rule(row: SheetRow) -> bool:
    return bool(_TOTAL_OR_RULE.fullmatch(next(filter(None, row.cells))))


def _footer(rows: list[SheetRow]) -> list[SheetRow]:
    """Last rows that stand apart, and are emptier than all above them."""
    for start in range(max(1, len(rows) - MAX_FOOTER), len(rows)):
        stands_apart = rows[start].number > rows[start - 1].number + 1 or not rows[start].cells[0]
        if stands_apart and max(map(_filled, rows[start:])) < min(map(_filled, rows[:start])):
            return rows[start:]
    return []


def _column_names(header: SheetRow | None, rows: Sequence[SheetRow]) -> dict[int, str]:
    """A column with no name is called by its letter, and so are two with the same."""
    header = header or SheetRow(0, ())
    places = sorted({place for row in (header, *rows) for place, cell in enumerate(row.cells) if cell})
    names = {
        place: plain(" ".join(cell_at(header, place)[:MAX_COLUMN_NAME].split())) or f"Column {column_letters(place)}"
        for place in places
    }
    while True:
        counts = Counter(map(name_key, names.values()))
        same = [place for place, name in names.items() if counts[name_key(name)] > 1]
        if not same:
            return names
        names |= {place: f"{names[place]} (column {column_letters(place)})" for place in same}


def _filled(line: SheetRow) -> int:
    return len(line.cells) - line.cells.count("")


def _too_many_rows() -> Invalid:
    return Invalid(f"A table has at most {MAX_ROWS:,} rows, and this one has more. Split the file.")
