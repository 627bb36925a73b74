"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from nodkey.core.errors import Invalid
from nodkey.core.table import MAX_ROWS
from nodkey.sheets.encodings import encoding_of, not_text
from nodkey.sheets.layout import HEADER_WITHIN, finish, gather, lay_out, likeliest_header
from nodkey.sheets.questions import Choice, Interview
from nodkey.sheets.sheet import Sheet, SheetRow

SEPARATORS = "\t;,|"  # Of two that fit as well, the one that is rarer in values.
MAX_LINE = 100_000
MAX_LINES = 1_048_576  # A whole worksheet, which Excel may export as empty rows.
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta)\b", re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # How exports keep a spreadsheet from dropping zeros.


def read_delimited(content: bytes, wanted: Sequence[str], interview: Interview) -> Sheet:
    encoding = encoding_of(content, interview)
    first = next(_lines(content, encoding), "")
    if _MARKUP.match(first):
        raise Invalid("The file is a web page or XML, whatever its name. Open it in a spreadsheet, and save it as CSV.")
    declared = _DECLARATION.fullmatch(first)

    def records(separator: str, has_quoting: bool = True) -> Iterator[tuple[int, list[str]]]:
        return _records(islice(_lines(content, encoding), 1 if declared else 0, None), separator, has_quoting)

    separator = declared[1] if declared else max(SEPARATORS, key=lambda each: _fit(records(each), wanted))
    has_quoting = b'"' not in content or _has_quoting(partial(records, separator), separator, interview)
    layout = lay_out(gather(records(separator, has_quoting)), wanted, interview)
    if layout.header:
        width = next(len(cells) for number, cells in records(separator, has_quoting) if number == layout.header.number)
        if long := next((row for row in layout.rows if len(row.cells) > width), None):
            raise Invalid(
                f"Row {long.number} has {len(long.cells)} cells, and row {layout.header.number} names {width} columns. "
                f"Put quotes around a value that holds {separator!r}, or name every column."
            )
    return finish(layout, interview)


def _lines(content: bytes, encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise Invalid(f"Line {number} has more than {MAX_LINE:,} characters. Is this a table?")
            if number > MAX_LINES:
                raise Invalid(f"The file has more than {MAX_LINES:,} lines. Delete the empty ones.")
            yield line.removeprefix("\ufeff").removesuffix("\x1a")  # DOS ends a file with Ctrl+Z.
    except UnicodeError:
        raise not_text() from None


def _has_quoting(
    records: Callable[[bool], Iterator[tuple[int, list[str]]]], separator: str, interview: Interview
) -> bool:
    """Whether quotes enclose values. Two ditto marks would enclose all that is between them."""
    starts = (separator, "\r", "\n")
    try:
        swallowing = [
            number
            for number, cells in islice(records(True), MAX_ROWS + HEADER_WITHIN)
            if any(cell.lstrip(" ").startswith(starts) and separator in cell for cell in cells)
        ]
    except Invalid:
        # Many programs write tabs with no quoting. Their quotes come in pairs, within a value.
        opened = (cell for _, cells in records(False) for cell in cells if cell.startswith('"'))
        if separator != "\t" or any(cell.endswith('"') or cell.count('"') % 2 for cell in opened):
            raise
        return False
    if not swallowing:
        return True
    words = (
        f'Row {swallowing[0]} has a quote (") that stands alone. If it means “as above”, write the value out in the '
        "file. Otherwise, what is it?"
    )
    choices = [Choice("value", "A value, to be typed as it stands"), Choice("quoting", "The start of a longer value")]
    return interview.ask("quotes", words, choices) == "quoting"


def _records(lines: Iterator[str], separator: str, has_quoting: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        lines, delimiter=separator, quotechar='"' if has_quoting else None, skipinitialspace=True, strict=True
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(cells):
                yield number, [kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell for cell in cells]
    except csv.Error:
        raise Invalid(
            f'Row {number + 1} has a quote (") that is not closed at the end of its value. '
            'Inside quotes, write a quote twice: "a 5"" nail".'
        ) from None


def _fit(records: Iterator[tuple[int, list[str]]], wanted: Sequence[str]) -> tuple[int, bool, float, int]:
    """How well a separator splits the first rows: the names found, and how many rows are as wide as the header."""
    lines: list[SheetRow] = []
    with suppress(Invalid):  # The separator that is chosen meets the fault again.
        for number, cells in islice(records, 2 * HEADER_WITHIN):
            lines.append(SheetRow(number, tuple(cells)))
    if not lines:
        return 0, False, 0, 0
    header = likeliest_header(lines, wanted)
    widths = [len(line.cells) for line in lines[header.position :]]
    has_names = sum(any(map(str.isalpha, cell)) for cell in lines[header.position].cells) > 1
    return header.matches, has_names, widths.count(widths[0]) / len(lines), header.width
