"""Workbooks, and LibreOffice's own files against what it shows."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.core.errors import Invalid
from nodkey.sheets import workbook_text
from nodkey.sheets.formats import formatted_moment, formatted_number
from tests import needs
from tests.sheets.support import Hidden, Number, Raw, asked, cells, read, saved_by_libreoffice, xlsx

FIRST_OF_FEBRUARY = 45323
EVERYWHERE_ALIKE = {
    "zip": Number(123, "00000"),
    "count": Number(42),
    "phone": Number(5551234, "000\\-0000"),
    "code": Number(7, '"A-"000'),
    "share": Number(0.15, "0%"),
    "day": Number(FIRST_OF_FEBRUARY, "dd\\.mm\\.yyyy"),
    "iso": Number(FIRST_OF_FEBRUARY + 0.75, "yyyy\\-mm\\-dd\\ hh:mm"),
    "clock": Number(0.3958333333333333, "h:mm"),
    "hours": Number(1.5, "[h]:mm"),
    "account": "12345678901234567890",
    "name": "Müller",
}
REGIONAL = {
    "price": Number(1234.5, "#,##0.00\\ [$€-407]"),
    "debt": Number(-2.675, "0.00;[Red]\\(0.00\\)"),
    "weight": Number(0.1 + 0.2),
}


@needs.program("soffice", "libreoffice-calc")
@pytest.mark.parametrize(
    ("locale", "point", "price"), [("en-US", "point", "1,234.50 €"), ("de-DE", "comma", "1.234,50 €")]
)
async def test_libreoffice_files_read_as_it_shows_them(tmp_path, locale, point, price):
    columns = EVERYWHERE_ALIKE | REGIONAL | {"price": Number(1234.5, '#,##0.00\\ "€"')}
    book = xlsx(Payments=[["Payments"], [], ["", *columns], ["", *columns.values()]])
    shown = await read(saved_by_libreoffice(tmp_path, book, locale, "csv:Text - txt - csv (StarCalc):59,34,76"))
    assert cells(shown)[0][:2] == ["00123", "42"] and price in cells(shown)[0]
    assert (await read(saved_by_libreoffice(tmp_path, book, locale, "ods"))).rows == shown.rows
    for content in (book, *(saved_by_libreoffice(tmp_path, book, locale, kind) for kind in ("xlsx", "xls"))):
        questions = (await read(content, ["name"])).questions
        assert [question.column for question in questions] == [*REGIONAL]
        sheet = await read(content, **{question.id: point for question in questions})
        assert (sheet.columns, sheet.rows, sheet.questions) == (shown.columns, shown.rows, ())


@needs.program("soffice", "libreoffice-calc")
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
async def test_hidden_rows_errors_and_lost_digits_are_asked_about(tmp_path, kind):
    rows = [
        ["name", "sum", "card"],
        ["Ann", Raw("><f>1/0</f>"), Number(4111111111111111111)],
        Hidden(["Bob", "1", "2"]),
    ]
    content = saved_by_libreoffice(tmp_path, xlsx(Cards=rows), "en-US", kind)
    assert [*asked(await read(content))] == ["hidden", "spoilt-B", "spoilt-C"]
    assert [row.cells[0] for row in (await read(content, hidden="skip")).rows] == ["Ann"]


@needs.real_time
async def test_what_the_region_decides_is_asked_with_examples():
    book = xlsx(Sheet=[["n", "due"], [REGIONAL["price"], Number(FIRST_OF_FEBRUARY, 14)]])
    questions = asked(await read(book))
    assert [*questions["numbers-A"].values()] == ["“1,234.50 €”", "“1.234,50 €”", "“1234.5”", "“1234,5”"]
    assert questions["dates-B"]["dd/mm/yyyy"] == "“01/02/2024”"
    assert cells(await read(book, numbers_A="plain-comma", dates_B="m/d/yyyy")) == [["1234,5", "2/1/2024"]]


@needs.real_time
async def test_a_format_that_is_not_understood_is_asked_about():
    assert asked(await read(xlsx(Sheet=[["n"], [Number(5000, '0,"k"')]]))) == {"numbers-A": {"point": "“5000”"}}


@needs.real_time
async def test_one_late_fraction_is_asked_about():
    book = xlsx(Sheet=[["n"], *([Number(n)] for n in range(200)), [Number(0.5)]])
    assert asked(await read(book))["numbers-A"]["comma"].startswith("“0,5”")


@needs.real_time
async def test_hours_that_are_owed_keep_their_sign():
    assert cells(await read(xlsx(Sheet=[["n"], [Number(-0.0625, "[h]:mm")]]))) == [["-01:30"]]


@needs.real_time
async def test_the_worksheet_is_found_by_its_names_or_asked_for():
    march, april = ([["Name"], [name]] for name in ("Ann", "Bob"))
    sheet = await read(xlsx(Notes=[["Read me"], ["first"]], Empty=[], March=march), ["name"])
    assert (cells(sheet), sheet.questions) == ([["Ann"]], ())
    book = xlsx(March=march, April=april)
    assert [*asked(await read(book, ["name"]))["worksheet"]] == ["March", "April"]
    assert cells(await read(book, ["name"], worksheet="April")) == [["Bob"]]


@needs.real_time
async def test_no_worksheet_is_passed_over_in_silence():
    book = xlsx(Jan=[["name", "amount"], ["Ann", "1"]], Feb=[["name", "amount EUR"], ["Bob", "2"]])
    sheet = await read(book, ["name", "amount"])
    assert (sheet.questions, sheet.remarks) == ((), ("Only the worksheet “Jan” is read. Left out: “Feb”.",))
    assert [*asked(await read(book, ["name", "amount", "memo"]))] == ["worksheet"]


@needs.real_time
async def test_a_built_in_time_gains_no_zero_unasked():
    book = xlsx(Sheet=[["n", "m"], [Number(545 / 1440, 20), Number(0.5, 21)]])
    assert asked(await read(book)) == {"dates-A": {"h:mm": "“9:05”", "hh:mm": "“09:05”"}}
    assert cells(await read(book, dates_A="h:mm")) == [["9:05", "12:00:00"]]


@needs.program("soffice", "libreoffice-calc")
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
async def test_a_merged_cell_gives_its_value_to_each_row(tmp_path, kind):
    rows = [["Title"], ["name", "n", "m"], ["Ann", Number(7, "000"), "x"], ["", "", "y"], ["Bob", "none"]]
    book = xlsx(merged=["A1:C1", "A3:A4", "B3:B4", "B5:C5"], Sheet=rows)
    book = saved_by_libreoffice(tmp_path, book, "en-US", kind)
    assert [*asked(await read(book))] == ["merged-C"]
    assert cells(await read(book, merged_C="empty")) == [["Ann", "007", "x"], ["Ann", "007", "y"], ["Bob", "none", ""]]


@needs.program("soffice", "libreoffice-calc")
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
async def test_a_model_reads_what_the_owner_sees(tmp_path, kind):
    rows = [["name", "pay", "n"], ["Ann", "900", Number(7, "000")], Hidden(["Bob", "800", "2"])]
    book = saved_by_libreoffice(tmp_path, xlsx(hidden_column=2, Staff=rows, Empty=[], Note=[["Pay"]]), "en-US", kind)
    assert await workbook_text(book, 1000) == (
        "Worksheet Staff:\nname\tn\nAnn\t007\n(Hidden rows and columns are left out.)\n\nWorksheet Note:\nPay"
    )


REFUSED = {
    "“Sheet”: A table has at most 5,000 rows": lambda: xlsx(Sheet=[["name"]] + [["a"]] * 5001),
    "unpacks to more than 100 MB": lambda: xlsx({"xl/sharedStrings.xml": b" " * 100_000_001}, Sheet=[["name"], ["a"]]),
    "far from the others": lambda: xlsx(Sheet={1: ["name"], 2: ["a"], 1_000_000: [""] * 16_000 + ["x"]}),
    "too large to read": lambda: xlsx(Sheet={1: ["name"], 2: ["a"], 100_000: [""] * 400 + ["x"]}),
    "damaged": lambda: xlsx(Sheet=[["name"], ["a"]])[:400],
    "is empty": lambda: xlsx(Sheet=[]),
}


@needs.real_time
@pytest.mark.parametrize("cause", REFUSED)
async def test_a_refusal_names_its_cause(cause):
    with pytest.raises(Invalid, match=cause):
        await read(REFUSED[cause]())


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (12.5, '_-* #,##0.00\\ "€"_-;\\-* #,##0.00\\ "€"_-;_-* "-"??\\ "€"_-;_-@_-', "12.50 €"),
        (0, '_-* #,##0.00_-;\\-* #,##0.00_-;_-* "-"??_-;_-@_-', "-"),
        (-5, '"$"#,##0', "-$5"),
        (0.5, "#.##", ".5"),
        (1.5, ".00", "1.50"),
        (123456789012345, "General", "123456789012345"),
        (1.5e-7, "General", "0.00000015"),
        (1.5, "# ?/?", None),
        (1500, "0.00E+00", None),
        (123, "[<=99999]00000;00000\\-0000", None),
    ],
)
def test_number_formats(value, code, shown):
    assert formatted_number(value, code, ".") == shown


@pytest.mark.parametrize("code", ["dd/mm/yyyy", "d\\-mmm\\-yy", "[$-F800]dd\\.mm\\.yyyy", ""])
def test_a_date_that_the_region_has_a_say_in_is_not_guessed(code):
    assert formatted_moment(date(2024, 2, 1), code) is None


@given(st.integers(-(10**14), 10**14))
def test_cents_keep_every_digit(cents):
    assert formatted_number(cents / 100, "#,##0.00", ".") == f"{cents / 100:,.2f}"


@given(st.floats(allow_nan=False, allow_infinity=False), st.text('0#?.,%;"\\[]$_*@/E-dmyhs: ', max_size=10))
def test_any_code_gives_a_text_or_is_not_understood(value, code):
    assert isinstance(formatted_number(value, code, ","), str | None)
    assert isinstance(formatted_moment(date(2024, 2, 1), code), str | None)
