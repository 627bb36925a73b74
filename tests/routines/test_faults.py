"""Each mistake is told on its own line, in the owner's words."""

import re

import pytest

from nodkey.config.tomlfile import FaultyLine
from nodkey.core.errors import Invalid
from nodkey.routines.faults import Fault, explained
from nodkey.routines.file import RoutineFolder
from tests.run.virtual import Start, simulated

HEAD = 'title = "Note"\n\n[parameters]\nnote = "a"\n'
STEPS = HEAD + '\n[[steps]]\npress = "tab"\n\n[[steps]]\n'
LIST = 'title = "Note"\nsteps = [{press = "a"},\n  # More\n  {press = "b"}, {type = """c\nd"""},\n'
HERE = "☞"  # Begins the line that is at fault.


def fault(text, tmp_path):
    with pytest.raises(Invalid) as refusal:
        RoutineFolder(tmp_path).parse("note", text)
    return explained(refusal.value, "note", text)


@pytest.mark.parametrize(
    ("marked", "told"),
    [
        (
            STEPS + '☞type = "{nte}"',
            "step 2, “type”: no parameter or earlier read provides {nte}. Did you mean {note}?",
        ),
        (STEPS + 'click = "a"\n☞near = "{row}"', "Add row = {} under [parameters]."),
        (STEPS + 'drag = "a"\n☞to = "{x}"', "“to”: no parameter"),
        (STEPS + 'drag = "a"\n[steps.to]\ntext = "b"\n☞near = "{x}"', "“to”: no parameter"),
        (STEPS + 'click = "a"\n[steps.sees]\nb = [1, 2]\n☞"To: {x}" = [1, 2]', "provides {x}"),
        (STEPS + 'click = "a"\nsees = {}\n☞allows = ["b", "{x}"]', "“allows”: no parameter"),
        (STEPS + 'press = "a"\n☞does = "{x}"', "“does”: no parameter"),
        (STEPS + 'type = "a"\n☞click = "b"', "this one has type. Put [[steps]] above it."),
        (STEPS + 'type = "a"\n☞count = 2', "count does not go with type"),
        (STEPS + 'click = "a"\n☞away = [1, 2]', "only with near"),
        (STEPS + 'click = "a"\n☞blank = true', "only with offset"),
        (STEPS + 'click = "a"\n☞allows = ["b"]', "only with sees"),
        (STEPS + 'press = "a"\nhold = 1\n☞repeat = 2', "does not go with hold"),
        (STEPS + '☞read = "a"', "read needs a name"),
        (STEPS + '☞drag = "a"', "drag needs a place"),
        (STEPS + '☞scroll = "a"', "scroll needs a number"),
        (STEPS + '☞tpye = "a"', "step 2, “tpye”: unknown key; did you mean type?"),
        (STEPS + 'click = "a"\n☞offset = [1, 99999]', "“offset”: this must be at most"),
        (STEPS + 'click = "a"\n☞[[steps]]\nseconds = 1', "step 3: a step has exactly one of"),
        (HEAD + '☞Who = "b"\n[[steps]]\npress = "a"', "“parameters”: 'Who' is not a name"),
        (LIST + '☞  {type = "{x}"},\n  {press = "e"},\n]', "step 4, “type”"),
        (LIST + '  {press = "e"},\n☞  {tpye = "f"}]\nprofile = "a"', "step 5, “tpye”"),
        (STEPS + '☞type = "a\nseconds = 1', "a quote is not closed"),
        (STEPS + "☞type = 'a\nseconds = 1", "a quote is not closed"),
        (STEPS + '☞type = """a\nseconds = 1\n', "a quote is not closed"),
        (STEPS + '☞type = "a', "a quote is not closed"),
        (STEPS + "☞click = Save\n", "in straight quotes"),
        (STEPS + "☞click = “Save”\n", "in straight quotes"),
        (STEPS + '☞click "Save"\n', "write a key, = and its value"),
        (STEPS + '☞type = "say "hi""\n', "there is more after the value"),
        (STEPS + 'click = "a"\n☞click = "b"', "its own [[steps]]"),
        (HEAD + '[steps]\nclick = "a"\n☞[steps]\nclick = "b"', "double brackets"),
        (STEPS + '☞offset = [1, 2\n\nclick = "a"\n', "closing bracket"),
        (LIST + '  {press = "e"}\n☞  {press = "f"},\n]', "a comma is missing"),
        (STEPS + '☞type = "C:\\Users"\n', "use single quotes"),
    ],
)
def test_a_mistake_marks_its_own_line(marked, told, tmp_path):
    line = marked.partition(HERE)[0].count("\n") + 1
    found = fault(marked.replace(HERE, ""), tmp_path)
    assert found.line == line and re.match(f"Line {line}[,:] ", found.words)
    assert told in found.words and not re.search(r"\.toml|TOML|steps\[\d|column", found.words)


def test_what_is_on_no_line_marks_none(tmp_path):
    assert fault('[[steps]]\ntype = "line 2"', tmp_path) == Fault("“title”: this is required.")
    elsewhere = FaultyLine("\nrules = 1", "policy.toml", ("rules",), "this must be a list")
    assert explained(elsewhere, "note", STEPS) == Fault("policy.toml, line 2: rules: this must be a list")


@pytest.fixture
def start(tmp_path):
    return Start(tmp_path)


@simulated
async def test_the_list_tells_a_files_fault_in_the_same_words(start):
    async with start() as rig:
        (rig.data_dir / "routines/drawer.toml").mkdir(parents=True)
        (rig.data_dir / "routines/note.toml").write_text(STEPS + 'type = "{nte}"')
        page = (await rig.operator.get("/routines")).text
        assert "Line 10, step 2, “type”: no parameter" in page and "drawer.toml is a folder" in page
