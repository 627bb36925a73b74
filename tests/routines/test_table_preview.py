"""A table held against a routine, and its preview in the API."""

import base64
import tomllib

import pytest

from nodkey.config.preferences import Calibration
from nodkey.config.secrets import Secrets
from nodkey.config.tables import TargetSettings
from nodkey.core.errors import Invalid
from nodkey.core.table import Row, Table
from nodkey.routines.file import Routine
from nodkey.routines.table_preview import TableChoices, preview
from tests import needs
from tests.run.virtual import Start, simulated
from tests.sheets.support import Raw, attached, xlsx

PAY = """title = "Pay"
parameters = {payee = {}, due_date = {}, memo = "Rent"}
[[steps]]
click = "{payee}"
[[steps]]
type = "{due_date}\\t{memo}\\n"
"""
SECRETS = Secrets.model_validate({"bank": "hunter2-x", "mail": "Tajné Heslo-č9"})


async def previewed(content, routine=PAY, layout="us", by_number=False, **chosen):
    choices = TableChoices(**{"columns": {}, "parameters": {}, "answers": {}, **chosen})
    routine = Routine.model_validate(tomllib.loads(routine))
    calibration = Calibration(target=TargetSettings(layout=layout), by_number=by_number)
    return await preview(routine, attached(content), choices, calibration, SECRETS)


def places(found):
    return [(fault.row, fault.column) for fault in found.faults]


async def test_columns_meet_parameters_by_name_and_the_rest_get_their_default():
    found = await previewed("Other,DUE DATE,Payee\nx,01.02.,Zoe\u0308\n")
    assert found.table() == Table("table.csv", ("payee", "due_date", "memo"), (Row(2, ("Zoë", "01.02.", "Rent")),))
    assert found.remarks == ("No column is called memo, so every row gets its default.",)


async def test_the_owner_chooses_columns_and_values():
    columns = {"payee": "who", "memo": ""}
    found = await previewed("Who,payee,memo\nAnn,x,y\n", columns=columns, parameters={"due_date": "1", "memo": ""})
    assert found.table().rows == (Row(2, ("Ann", "1", "")),)


@pytest.mark.parametrize(
    ("content", "chosen", "cause"),
    [
        ("payee\nAnn\n", {}, "due_date: It has no column and no default"),
        (
            "a\nb\n",
            {"parameters": {"payee": "A", "due_date": "1"}, "answers": {"header": "1"}},
            "No column has the name of a parameter",
        ),
        (
            "payee,due_date\nAnn,1\n",
            {"columns": {"memo": "Note"}},
            "memo: The column that was chosen for it is not there",
        ),
        ("payee,due_date\nAnn,1\n", {"parameters": {"payee": "Bob"}}, "both the column “payee” and one value"),
        ("payee,due_date,memo,Memo\nAnn,1,a,b\n", {}, "memo: Several columns have its name"),
        ("payee,due_date\nAnn,1\n", {"parameters": {"mmeo": "x"}}, "no parameter named 'mmeo'"),
        ("payee,due_date\nAnn,1\n", {"parameters": {"memo": "a\tb"}}, "Parameter memo: A value is one line"),
        ("payee,due_date\nAnn,1E+15\n", {}, 'In answers, set "spoilt-B" to "keep"'),
    ],
)
async def test_no_table_comes_of_choices_that_do_not_fit(content, chosen, cause):
    with pytest.raises(Invalid, match=cause):
        (await previewed(content, **chosen)).table()


async def test_a_question_about_a_column_that_is_not_used_is_not_asked():
    assert (await previewed("payee,due_date,other\nAnn,1,#N/A\n")).is_ready


async def test_an_empty_cell_is_empty_unless_a_step_must_find_it():
    found = await previewed("payee,due_date,memo\nAnn,1,\n,2,x\nBob,3,y\n")
    assert found.rows[0].values == ("Ann", "1", "")
    assert [fault.words for fault in found.faults] == [
        "Row 3, column “payee”: It is empty, and step 1 must find it on the screen."
    ]


@pytest.mark.parametrize(("landmark", "faults"), [("{memo}", [(2, "memo")]), ("Memo: {memo}", [])])
async def test_a_landmark_needs_some_text(landmark, faults):
    found = await previewed("payee,due_date,memo\nAnn,1,\n", PAY + f'sees = {{"{landmark}" = [255, 0]}}')
    assert places(found) == faults


async def test_only_what_is_typed_needs_keys():
    content = "payee,due_date,memo\nMüller,1,Köln\n"
    (fault,) = (await previewed(content)).faults
    assert (fault.row, fault.column) == (2, "memo") and "Write 'o' for 'ö'" in fault.problem
    assert (await previewed(content, layout="de")).is_ready
    assert (await previewed(content, by_number=True)).is_ready


async def test_a_secret_is_a_fault_and_is_shown_nowhere():
    found = await previewed("payee,due_date,hunter2-x\nAnn,my HUNTER2-x,1\n", parameters={"memo": "hunter2-x"})
    assert places(found) == [(None, None), (2, "due_date")] and "“bank”" in found.faults[1].problem
    assert "hunter2" not in repr(found).lower()


@pytest.mark.parametrize("answers", [{}, {"encoding": "cp1252"}, {"encoding": "cp1250"}])
async def test_a_secret_is_shown_in_no_code_page(answers):
    found = await previewed("payee;due_date\nDvořák;Tajné Heslo-č9\n".encode("cp1250"), answers=answers)
    assert "Heslo" not in repr(found) and "Tajn" not in repr(found) and places(found) == [(2, "due_date")]


@needs.real_time
async def test_a_formula_with_no_result_is_a_fault_only_where_it_is_used():
    book = xlsx(Sheet=[["payee", "due_date", "other"], ["Ann", "1", Raw("><f>1+1</f><v/>")]])
    assert (await previewed(book)).is_ready
    with pytest.raises(Invalid, match="Row 2, column “other”: The formula was saved without its result"):
        (await previewed(book, columns={"memo": "other"})).table()


async def test_each_fault_has_its_row_and_column():
    rows = [f"{'a' * 201},1,x", 'Ann,"two\nlines",x', f"Ann,1,{'b' * 2001}", f"{'a' * 200},1,{'b' * 2000}"]
    found = await previewed("\n".join(["payee,due_date,memo", *rows]))
    assert places(found) == [(2, "payee"), (3, "due_date"), (4, "memo")]
    assert "Step 1 cannot take it" in found.faults[0].problem


async def test_many_faults_are_counted():
    found = await previewed("payee,due_date\n" + "Ann,→\n" * 5000)
    assert (len(found.faults), found.fault_count) == (100, 5000)
    with pytest.raises(Invalid, match=r"^Row 2, column “due_date”: .*4,995 more"):
        found.table()


async def test_a_repeated_row_is_remarked_on_and_kept():
    found = await previewed("payee,due_date,memo\nAnn,1,x\nBob,1,x\nAnn,1,x\n")
    assert len(found.table().rows) == 3 and "row 4 is the same as row 2" in found.remarks[0]


@pytest.fixture
def start(tmp_path):
    return Start(tmp_path)


@simulated
async def test_the_api_previews_for_operators(start):
    table = {"name": "a.csv", "content": base64.b64encode(b"Who;Due date\nAnn;007\nBob;#N/A\n").decode()}
    request = {"table": table, "columns": {"payee": "Who"}}
    async with start() as rig:
        await rig.operator.put("/v1/routines/pay", json={"text": PAY})
        found = (await rig.operator.post("/v1/routines/pay/preview", json=request)).json()
        assert found["matches"] == {"payee": "Who", "due_date": "Due date", "memo": None}
        assert found["rows"][0] == {"number": 2, "values": {"payee": "Ann", "due_date": "007", "memo": "Rent"}}
        assert (found["ready"], [question["id"] for question in found["questions"]]) == (False, ["spoilt-B"])
        request["answers"] = {"spoilt-B": "keep"}
        assert (await rig.operator.post("/v1/routines/pay/preview", json=request)).json()["ready"]
        assert (await rig.agent.post("/v1/routines/pay/preview", json=request)).status_code == 403
        assert (await rig.operator.post("/v1/routines/gone/preview", json=request)).status_code == 404
