"""A table's results stay text, in a real spreadsheet too."""

import csv
import io
import re
import subprocess

from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from nodkey.core.plain import plain
from nodkey.core.table import Row, RowResult, Table
from nodkey.record.history import RunRecord, TableFacts
from nodkey.record.table_runs import RecordedTable
from nodkey.server.results import results_csv
from tests import needs

TEMPTING = [
    "=1+1",
    "+49 30 1234",
    "-5",
    "@SUM(A1)",
    " =1+1",
    "007",
    "1234567890123456789",
    "12,50",
    "1e5",
    "2026-01-02",
]
TEMPTING += ["3/4", "10:30", "50%", "$5", "(5)", "TRUE", "MAR1", "Sep-2", "March 3, 2026", 'a,"b";c', "Zoë", "INV-7"]
TEMPTING += ["ref;007", "see;=1+1;x"]


def guarded(value):
    first, *later = plain(value).split(";")
    return ";".join([first, *(f"'{part}" if re.match(r'[\s"]*[=+@-]', part) else part for part in later)])


def written(values):
    """Each value is typed in its row, and read there."""
    rows = tuple(Row(number, (value,)) for number, value in enumerate(values, 2))
    results = tuple(RowResult(row=row.number, outcome="entered", read={"name": row.values[0]}) for row in rows)
    facts = TableFacts(name="t.csv", rows=len(rows), parameters=("name",), digest="")
    run = RunRecord(id="1", created_at=0, task="", planner="routine", profile="", started_by="", table=facts)
    return "".join(results_csv(run, RecordedTable(Table("t.csv", ("name",), rows), results, False), None))


@given(st.lists(st.text() | st.sampled_from(TEMPTING), max_size=60))
def test_every_value_comes_back_in_its_own_cell_and_none_as_a_formula(values):
    header, *rows = csv.reader(io.StringIO(written(values).removeprefix("\ufeff"), newline=""))
    assert header[:3] == ["Row", "name", "Outcome"] and len(rows) == len(values)
    for row, value in zip(rows, values, strict=True):
        assert row[1] == row[header.index("name as read")] and row[1] in (guarded(value), f"'{guarded(value)}")
        assert not row[1].startswith(tuple("=+-@ \t\r"))


def test_nor_does_a_formula_come_of_parting_the_lines_at_semicolons():
    parts = written(["see;=1+1;x", 'a; +1;"@b', "c;-d"]).split(";")
    assert len(parts) == 11 and not any(part.lstrip(' "').startswith(tuple("=+-@")) for part in parts)


@needs.program("soffice", "libreoffice-calc")
def test_libreoffice_takes_no_cell_for_anything_but_text(tmp_path):
    (tmp_path / "results.csv").write_text(written(TEMPTING), "utf-8", newline="")
    detecting_everything = "--infilter=CSV:44/59/9,34,76,1,,1033,false,true"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", detecting_everything, "--convert-to", "ods", "results.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    book = CalamineWorkbook.from_path(tmp_path / "results.ods")
    cells = [row[1] for row in book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]]
    assert [cell.removeprefix("'") for cell in cells] == [*map(guarded, TEMPTING)]
