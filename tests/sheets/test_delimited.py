"""CSV as people save it."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.core.errors import Invalid
from nodkey.sheets import decode_text, is_a_table
from nodkey.sheets.delimited import read_delimited
from nodkey.sheets.names import column_index, column_letters
from nodkey.sheets.questions import Interview
from tests.sheets.support import asked, cells, read

CLEAN = 'name,account,amount\nMüller,00123,"12,50"\nAnn Lee,12345678901234567890,01/02/2024\n'
VALUES = [["Müller", "00123", "12,50"], ["Ann Lee", "12345678901234567890", "01/02/2024"]]
SEMICOLONS = "name;account;amount\nMüller;00123;12,50\nAnn Lee;12345678901234567890;01/02/2024\n"
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "bars": SEMICOLONS.replace(";", "|"),
    "declared": "sep=:\r\n" + SEMICOLONS.replace(";", ":"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
    "old mac": CLEAN.replace("\n", "\r"),
    "marked": CLEAN.encode("utf-8-sig"),
    "unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "unmarked utf-16": CLEAN.encode("utf-16-be"),
    "title": "Payments, March\n\n" + SEMICOLONS,
    "padded title": "Payments;;\n;;\n" + SEMICOLONS + ";;\n;;\n",
    "empty rows": CLEAN.replace("\n", "\n\n"),
    "spaces": SEMICOLONS.replace(";", " ; "),
    "empty columns": "".join(f";{line};;\n" for line in SEMICOLONS.splitlines()),
    "kept as text": CLEAN.replace("00123", '="00123"'),
    "header again": CLEAN.replace("Ann", "name,account,amount\nAnn"),
}


@pytest.mark.parametrize("wanted", [("name",), ("name", "amount")])
@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
async def test_a_file_as_people_save_it_reads_as_a_clean_one(content, wanted):
    sheet = await read(content, wanted)
    assert (sheet.columns, cells(sheet), sheet.questions) == (("name", "account", "amount"), VALUES, ())


async def test_rows_are_numbered_as_in_a_spreadsheet():
    sheet = await read('sep=,\nTitle\n\nname,note\nAnn,"two\nlines"\n\nBob,x\n')
    assert [row.number for row in sheet.rows] == [4, 6]
    assert sheet.remarks == ("Left out, above the columns' names: row 1.",)


@pytest.mark.parametrize("wanted", [(), ("amount",)])
async def test_one_column_with_decimal_commas_is_not_split(wanted):
    assert cells(await read("Amount\n12,50\n3,20\n", wanted)) == [["12,50"], ["3,20"]]


async def test_wanted_names_find_the_header_under_lines_as_wide():
    sheet = await read("Bank,First\nPeriod,March\nDue Date:,NAME\n1.3.,Ann\n", ["name", "due_date"])
    assert cells(sheet) == [["1.3.", "Ann"]]


async def test_a_first_row_of_values_is_not_lost():
    assert "none" in asked(await read("Ann,12\nBob,13\n"))["header"]
    sheet = await read("Ann,12\nBob,13\n", header="none")
    assert (sheet.columns, cells(sheet)) == (("Column A", "Column B"), [["Ann", "12"], ["Bob", "13"]])


async def test_columns_of_one_name_are_told_apart():
    assert (await read("a,A,,b\n1,2,3,4\n", ["b"])).columns == ("a (column A)", "A (column B)", "Column C", "b")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Nuño Genève", "cp1252"),
        ("Dvořák Łódź", "cp1250"),
        ("Иван Москва", "cp1251"),
        ("山田 東京", "cp932"),
        ("Straße Köln", "cp850"),
        ("12 €", "cp1252"),
        ("O’Neil", "cp1252"),
        ("Şişli Iğdır", "cp1254"),
        ("Zoë", "mac_roman"),
        ("Köln", "mac_roman"),
        ("Straße", "cp850"),
        ("Yılmaz", "cp1254"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 3000])
async def test_a_code_page_is_read_rightly_or_asked_about(text, encoding, plain_rows):
    content = ("name,city\n" + "Ann Lee,Leeds\n" * plain_rows + f"{text},x\n").encode(encoding)
    sheet = await read(content)
    if sheet.questions:
        choices = asked(sheet)["encoding"]
        assert all(choices.values())
        sheet = await read(
            content, encoding=next(each for each in choices if content.decode(each).endswith(f"{text},x\n"))
        )
    assert (sheet.rows[-1].cells[0], sheet.questions) == (text, ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_a_long_unicode_file_asks_nothing(encoding):
    sheet = await read(("name,mood\n" + "Zoë,😀😀😀\n" * 4000).encode(encoding))
    assert ({row.cells for row in sheet.rows}, sheet.questions) == ({("Zoë", "😀😀😀")}, ())


@pytest.mark.parametrize("value", ["1.23E+15", "4,00638E+12", "#N/A", "#DIV/0!", "#WERT!", "#####"])
async def test_what_a_spreadsheet_has_spoilt_is_asked_about(value):
    content = f"name;account\nAnn;1\nBob;{value}\n"
    (question,) = (await read(content)).questions
    assert (question.id, question.column) == ("spoilt-B", "account") and "row 3" in question.words
    assert (await read(content, spoilt_B="keep")).questions == ()
    assert (await read(content, spoilt_B="anything")).questions == (question,)


@pytest.mark.parametrize("note", ["{}Total,3\n", "{},3\n", "{}\nExported today\n", ",EUR\n{}", "{}```\n"])
async def test_a_total_or_a_note_is_asked_about(note):
    content = "name,amount\n" + note.format("Ann,1\nBob,2\n")
    assert [*asked(await read(content))] == ["notes"]
    assert cells(await read(content, notes="skip")) == [["Ann", "1"], ["Bob", "2"]]
    assert len((await read(content, notes="keep")).rows) == 3


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("Ann,Berlin\nBob,Paris\n", "none"),
        ("Kunde,Art\nAnn,Phone\nBob,Email\nCy,Post\n", "1"),
        ("Kunde,Art\nBob,Email\nCy,Post\n", "1"),
        ("Kunde,Art\nBob,Email\n", "1"),
        ("Art\nPhone\nEmail\nPost\n", "1"),
        ("Name:,Smith Ltd,\nPeriod:,May,\n,,\nName,Total due,City\nBob,1,X\n", "4"),
    ],
)
async def test_a_doubtful_header_is_asked_for(content, header):
    assert header in asked(await read(content, ["name", "email"]))["header"]


@pytest.mark.parametrize(
    "content",
    [
        "Guests\nname\nAnn\nBob\n",
        "Payments, March\nname,amount\nAnn,1\n",
        "name,amount\nAnn,1\nBob,2\nCy,3\nDi,6\n",
        "name,amount\nAnn,100\nBob,100\nCy,200\nTotal Energies,70\n",
        "name,amount,by\nAnn,1,Post\nBob,2,Name\n",
        "name;amount\nMüller;12 €\nJosé Weiß;3 €\n".encode("cp1252"),
    ],
)
async def test_a_clean_file_asks_nothing(content):
    assert (await read(content, ["name", "amount"])).questions == ()


@pytest.mark.parametrize(
    "rows",
    [
        "Ann;1|Bob;2|*Total 2026;3",
        "Ann;1|Bob;2|*Gesamtergebnis;3",
        "Ann;1|*Ann Total;1|Bob;2|Bob;5|*Bob Total;7|*Grand Total;8",
        "Ann;1|Bob;|Cy;2|*;3",
        "Ann;1.200,50 €|Bob;-3,20 €|*Yhteensä;1.197,30 €",
        "Ann;$1,200.50|Bob;$3.20|*合計;$1,203.70",
    ],
)
async def test_a_sum_of_the_rows_above_is_asked_about(rows):
    content = "name;amount\n" + rows.replace("|", "\n").replace("*", "")
    assert [*asked(await read(content))] == ["notes"]
    assert cells(await read(content, notes="skip")) == [row.split(";") for row in rows.split("|") if "*" not in row]


@pytest.mark.parametrize("below", ["\namount,name\n3,Cy", "AMOUNT,Name\n3,Cy", "\ncity,zip\nRome,7", "sum,name\n9,Cy"])
async def test_a_second_table_is_asked_about(below):
    content = "name,amount\nAnn,1\nBob,2\n" + below
    assert [*asked(await read(content, ["name", "amount"]))] == ["below"]
    assert cells(await read(content, below="skip")) == [["Ann", "1"], ["Bob", "2"]]


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("rows", ['A;1;x|";2;x|B;3;x|";4;x', 'A;1;x|B;2;"|C;3;"', 'A;1;x|";";y'])
async def test_ditto_marks_swallow_nothing_unasked(rows, separator):
    content = f"name;n;note|{rows}|".replace(";", separator).replace("|", "\n")
    assert [(each.id, each.column) for each in (await read(content)).questions] == [("quotes", None)]
    assert cells(await read(content, quotes="value")) == [row.split(";") for row in rows.split("|")]


async def test_tabs_need_no_quoting():
    sheet = await read('name\tn\n"Big" Al\t1\n')
    assert (cells(sheet), sheet.questions) == ([['"Big" Al', "1"]], ())
    with pytest.raises(Invalid, match="Row 3 has a quote"):
        await read('name\tn\nAnn\t1\n"\t2\n')


async def test_the_most_rows_are_read():
    assert len((await read("Title\nname,n\n" + "Ann,1\n\n" * 5000)).rows) == 5000


REFUSED = {
    "The file is empty": "\n \n",
    "no rows under": "name,amount\n",
    "at most 5,000 rows": "name\n" + "a\n" * 5001,
    "Row 3 has 3 cells, and row 1 names 2": "name,amount\nAnn,1\nBob,12,50\n",
    "Row 2 has a quote": 'name,amount\n"Ann,1\nBob,2\n',
    "at most 500 columns": "name,amount\n" + "," * 600 + "x\n",
    "more than 100,000 characters": "," * 200_000,
    "not text": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0\0\0\0\x01\x08",
    "mixes encodings": "name\nMüller\n".encode() * 2 + "Köln\n".encode("cp1252"),
    "a web page or XML": "<html><table><tr><td>name</td></tr>\n<tr><td>Ann</td></tr></table></html>",
}


@pytest.mark.parametrize("cause", REFUSED)
async def test_a_refusal_names_its_cause(cause):
    with pytest.raises(Invalid, match=cause):
        await read(REFUSED[cause], ["name", "amount"])


CELL = st.text('ab1 ,;|\t"\né', max_size=6).map(lambda text: f"1{text}x")


@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_what_is_written_is_read(rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("name", "note"), *rows])
    sheet = read_delimited(text.getvalue().encode(encoding), ["name"], Interview({}))
    assert ([row.cells for row in sheet.rows], sheet.questions) == (rows, ())


@given(st.binary(max_size=40) | st.text('a1,;"\n\r =sep\0é', max_size=30).map(str.encode))
def test_any_bytes_give_a_whole_table_or_a_refusal(content):
    try:
        sheet = read_delimited(content, ["a"], Interview({}))
    except Invalid:
        return
    assert sheet.rows and {len(row.cells) for row in sheet.rows} == {len(set(sheet.columns))}


@given(st.integers(0, 20_000))
def test_a_column_is_found_by_its_letters(index):
    assert column_index(column_letters(index)) == index and column_letters(26) == "AA"


def test_text_and_names():
    assert {decode_text("Grüße".encode(each)) for each in ("utf-8-sig", "utf-16", "cp1252")} == {"Grüße"}
    assert decode_text(b"") == ""
    with pytest.raises(Invalid, match="save it again in UTF-8"):
        decode_text("Dvořák".encode("cp1250"))
    assert is_a_table("March.XLSX") and not is_a_table("notes.txt")
