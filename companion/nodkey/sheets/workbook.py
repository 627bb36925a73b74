"""Excel and OpenDocument workbooks. Only the worker imports this, as a small file can take any amount of memory."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from itertools import islice
from typing import NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from nodkey.core.errors import Invalid
from nodkey.core.plain import plain
from nodkey.sheets import formats
from nodkey.sheets.layout import HEADER_WITHIN, Layout, finish, gather, lay_out, likeliest_header
from nodkey.sheets.names import column_letters
from nodkey.sheets.questions import Choice, Interview, examples, row_numbers
from nodkey.sheets.sheet import Sheet, SheetRow
from nodkey.sheets.styles import Place, Styles, styles_of

MAX_UNPACKED = 100_000_000
Value = float | formats.Moment


class Notation(NamedTuple):
    """One way to write the cells that are not text."""

    follows_format: bool
    point: str
    day: str = "{year}-{month:02}-{day:02}"

    def write(self, value: Value, code: str) -> str:
        if isinstance(value, int | float):
            formatted = formats.formatted_number(value, code, self.point) if self.follows_format else None
            return formats.plain_number(value, self.point) if formatted is None else formatted
        formatted = formats.formatted_moment(value, code) if self.follows_format else None
        return formats.plain_moment(value, self.day) if formatted is None else formatted


NUMBER_NOTATIONS = {
    "point": Notation(True, "."),
    "comma": Notation(True, ","),
    "plain-point": Notation(False, "."),
    "plain-comma": Notation(False, ","),
}
DATE_NOTATIONS = {
    "formatted": Notation(True, "."),
    "yyyy-mm-dd": Notation(False, "."),
    "dd.mm.yyyy": Notation(False, ".", "{day:02}.{month:02}.{year}"),
    "dd/mm/yyyy": Notation(False, ".", "{day:02}/{month:02}/{year}"),
    "mm/dd/yyyy": Notation(False, ".", "{month:02}/{day:02}/{year}"),
    "m/d/yyyy": Notation(False, ".", "{month}/{day}/{year}"),
}


def read_workbook(content: bytes, wanted: Sequence[str], interview: Interview) -> Sheet:
    _require_small(content)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except PasswordError:
        raise Invalid("The workbook has a password. Save a copy without one.") from None
    worksheet = book.get_sheet_by_name(_chosen_worksheet(book, wanted, interview))
    try:
        return _read_worksheet(content, worksheet, wanted, interview)
    except Invalid as error:
        raise Invalid(f"Worksheet “{worksheet.name}”: {error.message}") from None


def _read_worksheet(content: bytes, worksheet: CalamineSheet, wanted: Sequence[str], interview: Interview) -> Sheet:
    values: dict[Place, Value] = {}
    lines = gather(_lines(worksheet, values))
    styles = styles_of(content, worksheet.name)
    if styles.uncomputed:
        number, place = styles.uncomputed[0]
        raise Invalid(
            f"The formula in row {number}, column {column_letters(place)} was saved without its result. "
            "Open the workbook in a spreadsheet, and save it again."
        )
    for place in filter(lambda place: formats.has_lost_digits(values[place]), values):
        styles.texts.pop(place, None)  # Shown with zeros for them, the loss would pass unnoticed.
    if styles.texts:
        lines = gather(_with_texts(lines, styles.texts))
    layout = lay_out(_without_hidden(lines, styles, interview), wanted, interview)
    texts = _written(
        layout, {place: each for place, each in values.items() if place not in styles.texts}, styles, interview
    )
    return finish(layout._replace(rows=gather(_with_texts(layout.rows, texts))), interview)


def _require_small(content: bytes) -> None:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                raise Invalid(
                    f"The workbook unpacks to more than {MAX_UNPACKED // 10**6} MB. "
                    "Copy the table into a new workbook, or save it as CSV."
                )


def _chosen_worksheet(book: CalamineWorkbook, wanted: Sequence[str], interview: Interview) -> str:
    names = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    if len(names) == 1:
        return names[0]
    matches, choices = {}, []
    for name in names:
        lines = [*islice(_lines(book.get_sheet_by_name(name), {}), HEADER_WITHIN)]
        if lines[1:]:
            header = likeliest_header([SheetRow(number, tuple(cells)) for number, cells in lines], wanted)
            matches[name] = header.matches
            choices.append(Choice(name, f"{plain(name)}: {examples(lines[header.position][1])}"))
    if not choices:
        raise Invalid("The workbook has no worksheet with a table.")
    choices.sort(key=lambda choice: -matches[choice.answer])
    evident = [*matches.values()].count(max(matches.values())) == 1
    return interview.ask("worksheet", "Which worksheet holds the table?", choices, evident=evident)


def _lines(worksheet: CalamineSheet, values: dict[Place, Value]) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, in a plain notation. Their numbers and dates are added to `values`."""
    if worksheet.start is None:
        return
    left = worksheet.start[1]
    rows: Iterator[Sequence[str | Value | CellError]] = worksheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") == len(row):
            continue
        cells = [""] * left
        for place, cell in enumerate(row, left):
            if isinstance(cell, bool):
                cells.append(str(cell).upper())
            elif isinstance(cell, int | float | date | time | timedelta):
                values[number, place] = cell
                cells.append(NUMBER_NOTATIONS["plain-point"].write(cell, ""))
            else:
                cells.append(cell.value if isinstance(cell, CellError) else cell)
        yield number, cells


def _with_texts(rows: Sequence[SheetRow], texts: dict[Place, str]) -> Iterator[tuple[int, list[str]]]:
    width = max((place + 1 for _, place in texts), default=0)
    for number, cells in rows:
        padded = (*cells, *[""] * (width - len(cells)))
        yield number, [texts.get((number, place), cell) for place, cell in enumerate(padded)]


def _without_hidden(lines: list[SheetRow], styles: Styles, interview: Interview) -> list[SheetRow]:
    hidden = [line.number for line in lines if line.number in styles.hidden_rows]
    if not hidden:
        return lines
    words = f"The worksheet hides or filters out {row_numbers(hidden)}. Do hidden rows belong to the table?"
    if (
        interview.ask("hidden", words, [Choice("keep", "Yes, keep them"), Choice("skip", "No, leave them out")])
        == "keep"
    ):
        return lines
    return [line for line in lines if line.number not in styles.hidden_rows]


def _written(layout: Layout, values: dict[Place, Value], styles: Styles, interview: Interview) -> dict[Place, str]:
    """Each column's numbers and dates, as their formats show them. Where the reader's region has a say, it asks."""
    texts: dict[Place, str] = {}
    for place, column in layout.columns.items():
        places = [(row.number, place) for row in layout.rows if (row.number, place) in values]
        numbers = [each for each in places if isinstance(values[each], int | float)]
        dates = [each for each in places if not isinstance(values[each], int | float)]
        for kind, cells, notations in (("numbers", numbers, NUMBER_NOTATIONS), ("dates", dates, DATE_NOTATIONS)):
            coded = [(values[each], styles.formats.get(each, "")) for each in cells]
            written = _in_one_notation(coded, notations, f"{kind}-{column_letters(place)}", kind, column, interview)
            texts.update(zip(cells, written, strict=True))
    return texts


def _in_one_notation(
    cells: Sequence[tuple[Value, str]],
    notations: dict[str, Notation],
    question: str,
    kind: str,
    column: str,
    interview: Interview,
) -> Sequence[str]:
    distinct = [*dict.fromkeys(cells)]
    evident = all(_is_evident(*cell) for cell in distinct)
    ways: dict[tuple[str, ...], str] = {}
    for name, notation in notations.items():
        if name != "formatted" or evident:
            ways.setdefault(tuple(notation.write(*cell) for cell in distinct), name)
    name = next(iter(ways.values()))
    if len(ways) > 1 or not evident:
        # The examples are the cells that tell the most choices apart.
        telling = sorted(range(len(distinct)), key=lambda index: -len({way[index] for way in ways}))
        choices = [Choice(each, examples(way[index] for index in telling)) for way, each in ways.items()]
        words = f"How are the {kind} in column “{column}” to be typed?"
        name = interview.ask(question, words, choices, evident=evident, column=column)
    return [notations[name].write(*cell) for cell in cells]


def _is_evident(value: Value, code: str) -> bool:
    """Whether the cell looks the same in every region."""
    if isinstance(value, int | float):
        formatted = formats.formatted_number(value, code, ".")
        is_alike = formatted is not None and formatted == formats.formatted_number(value, code, ",")
        return is_alike or formats.has_lost_digits(value)  # Which has a question of its own.
    return formats.formatted_moment(value, code) is not None
