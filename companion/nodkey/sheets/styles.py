"""How a worksheet shows its cells. calamine gives only their values, in which 00123 is 123."""

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

import xlrd

from nodkey.sheets.names import column_index

Place = tuple[int, int]  # A row's number, and a column's index.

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
    20: "hh:mm",
    21: "hh:mm:ss",
    45: "mm:ss",
    46: "[h]:mm:ss",
}
_FIRST_CUSTOM = 164
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


@dataclass
class Styles:
    formats: dict[Place, str] = field(default_factory=dict)  # Excel's format codes. Empty for one that is unknown.
    texts: dict[Place, str] = field(default_factory=dict)  # OpenDocument keeps what each number looked like.
    hidden_rows: set[int] = field(default_factory=set)
    uncomputed: list[Place] = field(default_factory=list)  # Formulas that were saved with no result.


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
    formats = {
        (row + 1, column): codes[cell.xf_index]
        for row in range(sheet.nrows)
        for column, cell in enumerate(sheet.row(row))
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE)
    }
    return Styles(formats, hidden_rows={row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden})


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
        if event != "end" or not row.tag.endswith("}row"):
            continue
        number = int(row.get("r", number + 1))
        if row.get("hidden") in ("1", "true"):
            styles.hidden_rows.add(number)
        column = -1
        namespace = row.tag.removesuffix("row")
        for cell in row:
            column = column_index(cell.get("r", "").rstrip("0123456789")) if "r" in cell.attrib else column + 1
            if cell.get("t", "n") not in ("n", "d"):
                continue
            if cell.findtext(f"{namespace}v"):
                styles.formats[number, column] = codes[int(cell.get("s", 0))] if codes else "General"
            elif cell.find(f"{namespace}f") is not None:
                styles.uncomputed.append((number, column))
    return styles


def _of_ods(archive: zipfile.ZipFile, worksheet: str) -> Styles:
    styles = Styles()
    number = 1
    is_wanted = False
    for event, element in _events(archive.open("content.xml"), "}table-row"):
        if element.tag == f"{_TABLE}table":
            if is_wanted:
                break
            is_wanted = element.get(f"{_TABLE}name") == worksheet
        elif is_wanted and event == "end" and element.tag == f"{_TABLE}table-row":
            numbers = range(number, number + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            number = numbers.stop
            if element.get(f"{_TABLE}visibility", "visible") != "visible" and any(element.itertext()):
                styles.hidden_rows.update(numbers)
            styles.texts |= {(row, column): text for column, text in _ods_texts(element) for row in numbers}
    return styles


def _ods_texts(row: ElementTree.Element) -> Iterator[tuple[int, str]]:
    """Of the cells that hold something other than plain text."""
    column = 0
    for cell in row:
        columns = range(column, column + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
        column = columns.stop
        is_text = cell.get(f"{_OFFICE}value-type") == "string" and f"{_TABLE}formula" not in cell.attrib
        paragraph = cell.find(f"{_TEXT}p")
        if paragraph is not None and not (is_text or cell.get(f"{_OFFICE}string-value")):
            text = re.sub(r"\s", " ", "".join(paragraph.itertext()))
            yield from ((each, text) for each in columns)


def _events(source: IO[bytes], row_tag: str) -> Iterator[tuple[str, ElementTree.Element]]:
    """Drops each row once it has been seen, so that memory does not grow with the worksheet."""
    for event, element in ElementTree.iterparse(source, ("start", "end")):
        yield event, element
        if event == "end" and element.tag.endswith(row_tag):
            element.clear()
