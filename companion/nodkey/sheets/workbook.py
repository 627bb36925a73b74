"""Excel and OpenDocument workbooks. Only the worker imports this, as a small file can take any amount of memory."""

import io
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from itertools import islice
from typing import NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from nodkey.core.errors import Invalid
from nodkey.core.plain import plain
from nodkey.sheets import formats
from nodkey.sheets.layout import HEADER_WITHIN, Layout, finish, gather, lay_out, likeliest_header
from nodkey.sheets.names import column_letters, name_key
from nodkey.sheets.questions import Choice, Interview, examples, row_numbers
from nodkey.sheets.sheet import Sheet, SheetRow
from nodkey.sheets.styles import REGIONAL_HOUR, Grid, Merge, Styles, grid, styles_of

MAX_UNPACKED = 100_000_000
SAMPLE_OF_A_KIND = 50
Value = float | formats.Moment


class Notation(NamedTuple):
    """One way to write the cells that are not text."""

    follows_format: bool
    point: str
    day: str = "{year}-{month:02}-{day:02}"
    hour: str = "hh"

    def write(self, value: Value, code: str) -> str:
        code = code.replace(REGIONAL_HOUR, self.hour)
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
TIME_NOTATIONS = {"h:mm": Notation(True, ".", hour="h"), "hh:mm": Notation(True, ".")}


def read_workbook(content: bytes, wanted: Sequence[str], interview: Interview) -> Sheet:
    book = _opened(content)
    name, *others = _worksheets_by_choice(book, wanted, interview)
    with _naming(name):
        sheet = _read_worksheet(content, book.get_sheet_by_name(name), wanted, interview)
    if not others:
        return sheet
    remark = (
        f"Only the worksheet {examples([name])} is read. Left out: {', '.join(examples([each]) for each in others)}."
    )
    return sheet._replace(remarks=(remark, *sheet.remarks))


def visible_lines(content: bytes) -> Iterator[str]:
    """All that the owner sees, for a model. Tabs part the cells, as CSV's doubled quotes could hide a secret."""
    book = _opened(content)
    names = _visible_worksheets(book)
    for name in names:
        with _naming(name):
            lines = _visible_lines_of(content, book.get_sheet_by_name(name))
        if lines and names[1:]:
            lines = [f"Worksheet {plain(name)}:", *lines, ""]
        yield from lines
    if any(each.visible != SheetVisibleEnum.Visible for each in book.sheets_metadata):
        yield "(Hidden worksheets are left out.)"


def _visible_lines_of(content: bytes, worksheet: CalamineSheet) -> list[str]:
    lines, values, styles = _cells(content, worksheet)
    places = sorted({place for line in lines for place, cell in enumerate(line.cells) if cell})
    rows = [line for line in lines if line.number not in styles.hidden_rows]
    columns = {place: "" for place in places if place not in styles.hidden_columns}
    written = _with_texts(rows, _written(Layout(columns, rows, None, []), values, styles, Interview({})))
    shown = ["\t".join(plain(row.at(place)) for place in columns).rstrip("\t") for row in gather(written)]
    if len(rows) < len(lines) or len(columns) < len(places):
        shown.append("(Hidden rows and columns are left out.)")
    if styles.uncomputed:
        shown.append("(Formulas that were saved without their results are left empty.)")
    return shown


def _opened(content: bytes) -> CalamineWorkbook:
    _require_small(content)
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(content))
    except PasswordError:
        raise Invalid("The workbook has a password. Save a copy without one.") from None


@contextmanager
def _naming(worksheet: str) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid(f"Worksheet “{worksheet}”: {error.message}") from None


def _read_worksheet(content: bytes, worksheet: CalamineSheet, wanted: Sequence[str], interview: Interview) -> Sheet:
    lines, values, styles = _cells(content, worksheet)
    lines = _merged_down(lines, values, styles)
    layout = lay_out(_without_hidden(lines, styles, interview), wanted, interview)
    layout = layout._replace(rows=gather(_with_texts(layout.rows, _written(layout, values, styles, interview))))
    layout = layout._replace(rows=_merged_across(layout, styles.merges, interview))
    left_out = {line.number for line in lines} - {row.number for row in layout.rows}
    top = layout.header.number if layout.header else 0
    uncomputed = {
        column: min(numbers)
        for place, column in layout.columns.items()
        if (numbers := [number for number in styles.uncomputed[place].keys() - left_out if number > top])
    }
    return finish(layout, interview)._replace(uncomputed=uncomputed)


def _cells(content: bytes, worksheet: CalamineSheet) -> tuple[list[SheetRow], Grid[Value], Styles]:
    """The lines, and those of their numbers and dates that are yet to be written as their formats show them."""
    values: Grid[Value] = grid()
    lines = gather(_lines(worksheet, values))
    styles = styles_of(content, worksheet.name)
    for place, texts in styles.texts.items():
        for number in texts.keys() & values[place].keys():
            if formats.has_lost_digits(values[place][number]):
                del texts[number]  # It may be shown with zeros for them, and the loss would pass unnoticed.
            else:
                del values[place][number]
    if styles.texts:
        lines = gather(_with_texts(lines, styles.texts))
    return lines, values, styles


def _rows_in(merge: Merge, rows: Sequence[SheetRow]) -> Sequence[SheetRow]:
    start, stop = (bisect_left(rows, end, key=lambda row: row.number) for end in (merge.rows.start, merge.rows.stop))
    return rows[start:stop]


def _merged_down(lines: list[SheetRow], values: Grid[Value], styles: Styles) -> list[SheetRow]:
    """A cell that spans rows gives its value to each."""
    texts: Grid[str] = grid()
    for merge in styles.merges:
        top, place = merge.rows[0], merge.columns[0]
        rows = _rows_in(merge, lines)
        for row in rows[1:] if rows and rows[0].number == top else ():
            texts[place][row.number] = rows[0].at(place)
            values[place].pop(row.number, None)
            if top in values[place]:
                values[place][row.number] = values[place][top]
                styles.formats[place][row.number] = styles.formats[place].get(top, "")
    return gather(_with_texts(lines, texts)) if texts else lines


def _merged_across(layout: Layout, merges: Sequence[Merge], interview: Interview) -> list[SheetRow]:
    """A cell that spans columns may be meant for each, or may only have needed the room."""
    texts: Grid[str] = grid()
    for merge in merges:
        for row in _rows_in(merge, layout.rows):
            if value := row.at(merge.columns[0]):
                for place in filter(layout.columns.__contains__, merge.columns[1:]):
                    texts[place][row.number] = value
    for place, spanning in texts.items():
        column = layout.columns[place]
        words = f"A merged cell reaches into column “{column}” in {row_numbers(sorted(spanning))}. What is typed there?"
        choices = [Choice("value", f"Its value: {examples(spanning.values())}"), Choice("empty", "Nothing")]
        if interview.ask(f"merged-{column_letters(place)}", words, choices, column=column) == "empty":
            texts[place] = dict.fromkeys(spanning, "")
    return gather(_with_texts(layout.rows, texts)) if texts else layout.rows


def _require_small(content: bytes) -> None:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                raise Invalid(
                    f"The workbook unpacks to more than {MAX_UNPACKED // 10**6} MB. "
                    "Copy the table into a new workbook, or save it as CSV."
                )


def _visible_worksheets(book: CalamineWorkbook) -> list[str]:
    return [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]


def _worksheets_by_choice(book: CalamineWorkbook, wanted: Sequence[str], interview: Interview) -> list[str]:
    """Those that hold a table, with the one to read first."""
    names = _visible_worksheets(book)
    if len(names) == 1:
        return names
    matches, choices = {}, []
    for name in names:
        lines = [*islice(_lines(book.get_sheet_by_name(name), grid()), HEADER_WITHIN)]
        if lines[1:]:
            header = likeliest_header([SheetRow(number, tuple(cells)) for number, cells in lines], wanted)
            matches[name] = header.matches
            choices.append(Choice(name, f"{plain(name)}: {examples(lines[header.position][1])}"))
    if not choices:
        raise Invalid("The workbook has no worksheet with a table.")
    choices.sort(key=lambda choice: -matches[choice.answer])
    best, second, *_ = *sorted(matches.values(), reverse=True), 0
    has_every_name = best == len(set(map(name_key, wanted)))
    evident = len(choices) == 1 or (best > second and (has_every_name or not second))
    chosen = interview.ask("worksheet", "Which worksheet holds the table?", choices, evident=evident)
    return sorted(matches, key=lambda name: name != chosen)


def _lines(worksheet: CalamineSheet, values: Grid[Value]) -> Iterator[tuple[int, list[str]]]:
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
                values[place][number] = cell
                cells.append(NUMBER_NOTATIONS["plain-point"].write(cell, ""))
            else:
                cells.append(cell.value if isinstance(cell, CellError) else cell)
        yield number, cells


def _with_texts(rows: Sequence[SheetRow], texts: Grid[str]) -> Iterator[tuple[int, list[str]]]:
    width = max(texts, default=0) + 1
    for number, cells in rows:
        padded = (*cells, *[""] * (width - len(cells)))
        yield number, [texts.get(place, {}).get(number, cell) for place, cell in enumerate(padded)]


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


def _written(layout: Layout, values: Grid[Value], styles: Styles, interview: Interview) -> Grid[str]:
    """Each column's numbers and dates, as their formats show them. Where the reader's region has a say, it asks."""
    texts: Grid[str] = grid()
    for place, column in layout.columns.items():
        its_values, codes = values.pop(place, {}), styles.formats.pop(place, {})
        filled = [row.number for row in layout.rows if row.number in its_values]
        numbers = [row for row in filled if isinstance(its_values[row], int | float)]
        dates = [row for row in filled if not isinstance(its_values[row], int | float)]
        for kind, rows, notations in (("numbers", numbers, NUMBER_NOTATIONS), ("dates", dates, DATE_NOTATIONS)):
            cells = [(its_values[row], codes.get(row, "")) for row in rows]
            written = _in_one_notation(cells, notations, f"{kind}-{column_letters(place)}", kind, column, interview)
            texts[place].update(zip(rows, written, strict=True))
    return texts


def _in_one_notation(
    cells: Sequence[tuple[Value, str]],
    notations: dict[str, Notation],
    question: str,
    kind: str,
    column: str,
    interview: Interview,
) -> Sequence[str]:
    evident = all(_is_evident(*cell) for cell in dict.fromkeys(cells))
    if not evident and any(REGIONAL_HOUR in code for _, code in cells) and kind == "dates":
        notations = TIME_NOTATIONS | notations
    sample = _sample(cells)
    ways: dict[tuple[str, ...], str] = {}
    for name, notation in notations.items():
        if name != "formatted" or evident:
            ways.setdefault(tuple(notation.write(*cell) for cell in sample), name)
    name = next(iter(ways.values()))
    if len(ways) > 1 or not evident:
        # The examples are the cells that tell the most choices apart.
        telling = sorted(range(len(sample)), key=lambda index: -len({way[index] for way in ways}))
        choices = [Choice(each, examples(way[index] for index in telling)) for way, each in ways.items()]
        words = f"How are the {kind} in column “{column}” to be typed?"
        name = interview.ask(question, words, choices, evident=evident, column=column)
    return [notations[name].write(*cell) for cell in cells]


def _sample(cells: Sequence[tuple[Value, str]]) -> list[tuple[Value, str]]:
    """Enough cells to tell the notations apart: some of each format, with a fraction and without, evident and not."""
    kinds: defaultdict[tuple[str, bool, bool], list[tuple[Value, str]]] = defaultdict(list)
    for value, code in dict.fromkeys(cells):
        kinds[code, isinstance(value, float) and not value.is_integer(), _is_evident(value, code)].append((value, code))
    return [cell for kind in kinds.values() for cell in kind[:SAMPLE_OF_A_KIND]]


def _is_evident(value: Value, code: str) -> bool:
    """Whether the cell looks the same in every region."""
    if isinstance(value, int | float):
        formatted = formats.formatted_number(value, code, ".")
        is_alike = formatted is not None and formatted == formats.formatted_number(value, code, ",")
        return is_alike or formats.has_lost_digits(value)  # Which has a question of its own.
    short, padded = (formats.formatted_moment(value, code.replace(REGIONAL_HOUR, hour)) for hour in ("h", "hh"))
    return short is not None and short == padded
