"""How a worksheet shows its cells. calamine gives only their values, in which 00123 is 123."""

import io
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple, TypeVar
from xml.etree import ElementTree

import xlrd

from nodkey.sheets.names import column_index

Item = TypeVar("Item")
Grid = defaultdict[
    int, dict[int, Item]
]  # By a column's index, and then a row's number. A pair as key takes thrice the room.

REGIONAL_HOUR = "{hour}"  # Stands for h or hh, as the reader's region has it.
# ECMA-376 part 1, 18.8.30. The formats that it leaves to the reader's region are missing, and so are asked about.
_BUILT_IN = {
    0: "General",
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    49: "@",
    20: f"{REGIONAL_HOUR}:mm",
    21: f"{REGIONAL_HOUR}:mm:ss",
    45: "mm:ss",
    46: "[h]:mm:ss",
}
_FIRST_CUSTOM = 164
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def grid() -> Grid[Item]:
    return defaultdict(dict)


class Merge(NamedTuple):
    rows: range  # Their numbers.
    columns: range  # Their indexes.


@dataclass
class Styles:
    formats: Grid[str] = field(default_factory=grid)  # Excel's format codes. Empty for one that is unknown.
    texts: Grid[str] = field(default_factory=grid)  # OpenDocument keeps what each number looked like.
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merges: list[Merge] = field(default_factory=list)
    uncomputed: Grid[None] = field(default_factory=grid)  # Formulas that were saved with no result.


def styles_of(content: bytes, worksheet: str) -> Styles:
    if not content.startswith(b"PK"):
        return _of_xls(content, worksheet)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _of_ods(archive, worksheet) if "content.xml" in archive.namelist() else _of_xlsx(archive, worksheet)


def _of_xls(content: bytes, worksheet: str) -> Styles:
    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=sys.stderr
    )
    sheet = book.sheet_by_name(worksheet)
    custom = {key: each.format_str for key, each in book.format_map.items() if key >= _FIRST_CUSTOM}
    codes = [(_BUILT_IN | custom).get(style.format_key, "") for style in book.xf_list]
    styles = Styles(hidden_rows={row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden})
    styles.hidden_columns = {column for column, info in sheet.colinfo_map.items() if info.hidden}
    styles.merges = [Merge(range(top + 1, end + 1), range(*columns)) for top, end, *columns in sheet.merged_cells]
    for number, row in enumerate(sheet.get_rows(), 1):
        for column, cell in enumerate(row):
            if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                styles.formats[column][number] = codes[cell.xf_index]
    return styles


def _of_xlsx(archive: zipfile.ZipFile, worksheet: str) -> Styles:
    def part(name: str) -> ElementTree.Element:
        return ElementTree.fromstring(archive.read(name) if name in archive.namelist() else "<missing/>")

    entry = next(each for each in part("xl/workbook.xml").iterfind(".//{*}sheet") if each.get("name") == worksheet)
    relation = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in part("xl/_rels/workbook.xml.rels") if each.get("Id") == relation)
    book = part("xl/styles.xml")
    custom = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in book.iterfind("{*}numFmts/*")}
    codes = [(_BUILT_IN | custom).get(int(each.get("numFmtId", 0)), "") for each in book.iterfind("{*}cellXfs/*")]

    styles = Styles()
    number = 0
    for event, row in _events(archive.open(target[1:] if target.startswith("/") else f"xl/{target}"), "}row"):
        if event == "end" and row.tag.endswith("}cols"):
            for each in filter(_is_hidden, row):
                styles.hidden_columns.update(range(int(each.attrib["min"]) - 1, int(each.attrib["max"])))
        if event == "end" and row.tag.endswith("}mergeCells"):
            styles.merges = [_merge(each.attrib["ref"]) for each in row]
        if event != "end" or not row.tag.endswith("}row"):
            continue
        number = int(row.get("r", number + 1))
        if _is_hidden(row):
            styles.hidden_rows.add(number)
        column = -1
        namespace = row.tag.removesuffix("row")
        for cell in row:
            column = column_index(cell.get("r", "").rstrip("0123456789")) if "r" in cell.attrib else column + 1
            if cell.get("t", "n") not in ("n", "d"):
                continue
            if cell.findtext(f"{namespace}v"):
                styles.formats[column][number] = codes[int(cell.get("s", 0))] if codes else "General"
            elif cell.find(f"{namespace}f") is not None:
                styles.uncomputed[column][number] = None
    return styles


def _is_hidden(element: ElementTree.Element) -> bool:
    return element.get("hidden") in ("1", "true") or element.get(f"{_TABLE}visibility", "visible") != "visible"


def _merge(reference: str) -> Merge:
    """Of such as "A2:B3"."""
    letters, numbers = re.findall("[A-Z]+", reference), re.findall("[0-9]+", reference)
    columns = range(column_index(letters[0]), column_index(letters[-1]) + 1)
    return Merge(range(int(numbers[0]), int(numbers[-1]) + 1), columns)


def _of_ods(archive: zipfile.ZipFile, worksheet: str) -> Styles:
    styles = Styles()
    number = 1
    columns = range(0)
    is_wanted = False
    for event, element in _events(archive.open("content.xml"), "}table-row"):
        if element.tag == f"{_TABLE}table":
            if is_wanted:
                break
            is_wanted = element.get(f"{_TABLE}name") == worksheet
        elif is_wanted and event == "end" and element.tag == f"{_TABLE}table-column":
            columns = _ods_columns(element, columns.stop)
            if _is_hidden(element):
                styles.hidden_columns.update(columns)
        elif is_wanted and event == "end" and element.tag == f"{_TABLE}table-row":
            numbers = range(number, number + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            number = numbers.stop
            if _is_hidden(element) and any(element.itertext()):
                styles.hidden_rows.update(numbers)
            _add_ods_cells(element, numbers, styles)
    return styles


def _ods_columns(element: ElementTree.Element, first: int) -> range:
    return range(first, first + int(element.get(f"{_TABLE}number-columns-repeated", 1)))


def _add_ods_cells(row: ElementTree.Element, numbers: range, styles: Styles) -> None:
    """The merges, and the texts of the cells that hold something other than plain text."""
    columns = range(0)
    for cell in row:
        columns = _ods_columns(cell, columns.stop)
        down, across = (int(cell.get(f"{_TABLE}number-{each}-spanned", 1)) for each in ("rows", "columns"))
        if down * across > 1:
            styles.merges.append(Merge(range(numbers[0], numbers[0] + down), range(columns[0], columns[0] + across)))
        is_text = cell.get(f"{_OFFICE}value-type") == "string" and f"{_TABLE}formula" not in cell.attrib
        paragraph = cell.find(f"{_TEXT}p")
        if paragraph is not None and not (is_text or cell.get(f"{_OFFICE}string-value")):
            text = re.sub(r"\s", " ", "".join(paragraph.itertext()))
            for column in columns:
                styles.texts[column] |= dict.fromkeys(numbers, text)


def _events(source: IO[bytes], row_tag: str) -> Iterator[tuple[str, ElementTree.Element]]:
    """Drops each row once it has been seen, so that memory does not grow with the worksheet."""
    for event, element in ElementTree.iterparse(source, ("start", "end")):
        yield event, element
        if event == "end" and element.tag.endswith(row_tag):
            element.clear()
