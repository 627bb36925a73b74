"""Reads a CSV file or a workbook as its owner saw it, and asks where the file does not say."""

from nodkey.sheets.encodings import decode_text, misreadings
from nodkey.sheets.names import name_key
from nodkey.sheets.questions import Choice, Question
from nodkey.sheets.reading import SUFFIXES, is_a_table, is_an_archive, read_sheet, workbook_text
from nodkey.sheets.sheet import Sheet, SheetRow

__all__ = [
    "SUFFIXES",
    "Choice",
    "Question",
    "Sheet",
    "SheetRow",
    "decode_text",
    "is_a_table",
    "is_an_archive",
    "misreadings",
    "name_key",
    "read_sheet",
    "workbook_text",
]
