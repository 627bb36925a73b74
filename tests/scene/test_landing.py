"""A prompt is told from prose, and a field from a document, by real OCR on drawn screens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.policy.focus import Focus
from nodkey.run.reading.uncommitted import Line
from nodkey.run.reading.whereabouts import where_it_shows
from nodkey.scene.prompts import after_prompt, terminal_line
from nodkey.scene.readings import Readings
from nodkey.scene.scenes import Scene
from tests import needs
from tests.screen.capture_devices import DONGLE, desktop

TEXT = "The report is ready"
LIGHT = {"paper": "#ffffff", "ink": "#202020"}
DARK = {"paper": "#202225", "ink": "#e0e0e0"}


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        ("ada@desk:~$", ""),
        ("(venv) ada@desk:~/My Files$ git status|", "git status"),
        ("[ada@desk src]$ ls", "ls"),
        ("ada@Adas-Air src % make", "make"),
        ("root@box:/etc# ", ""),
        ("C:\\Users\\Ada>format D: /q_", "format D: /q"),
        ("PS C:\\> ", ""),
        *[(bare, "") for bare in ("$", "bash-5.2$", "DISKPART>", ">>>", "postgres=#")],
        *[(prose, None) for prose in ("anna@example.org owes $40", "bob@example.org 15%", "bob@example.org has 15 %")],
        *[(prose, None) for prose in (">", "C#", "15%", "5$", "</div>", "# A heading", "It costs 5 $")],
    ],
)
def test_a_prompt_is_told_from_prose(line, rest):
    assert after_prompt(line) == rest


@given(st.text(st.characters(exclude_characters="$#%>❯"), max_size=60))
def test_with_no_sign_there_is_no_prompt(line):
    assert after_prompt(line) is None


def framed(y, height, colours):
    return (190, y, 700, height, "#808080"), (191, y + 1, 698, height - 2, colours["paper"])


def places(colours):
    """For each: what is drawn, a hint that the text ousts, where the text begins, and what has the keys."""
    lit = "#eeeeee" if colours is LIGHT else "#34363a"
    return {
        "blank page": ((), "", 200, "document"),
        "lit line": (((0, 397, 1280, 24, lit), (200, 376, "Dear Sam,")), "", 200, "document"),
        "end of a sentence": (((200, 400, "Dear Sam,"),), "", 284, "document"),
        "text area": (framed(390, 260, colours), "", 200, "document"),
        "field": (framed(390, 38, colours), "", 200, "field"),
        "composer": (framed(390, 90, colours), "Ask anything", 200, "field"),
        "underlined": (((190, 424, 700, 1, "#808080"),), "", 200, "field"),
        "search": (framed(390, 38, colours), "Search mail", 200, "search"),
        "no frame": ((), "Message Sam", 200, "unclear"),
        "prompt": (((200, 400, "ada@desk:~$"),), "", 310, "terminal"),
        "strange prompt": (((200, 400, "-> src"),), "", 254, "unclear"),
    }


def scene_of(reader, marks, colours, at=0):
    return Scene(DONGLE.frame(desktop(*marks, size=(1280, 720), **colours), at, at), Readings(reader))


@needs.real_time
@pytest.mark.parametrize("colours", [LIGHT, DARK], ids=["light", "dark"])
async def test_where_a_text_appears_tells_what_has_the_keys(reader, colours):
    found = {}
    for name, (marks, hint, x, _) in places(colours).items():
        before = scene_of(reader, [*marks, (x, 400, hint)], colours)
        after = scene_of(reader, [*marks, (x, 400, TEXT)], colours, 1)
        found[name] = (await where_it_shows(Line(TEXT, before.frame), Focus(), after, ())).kind
    assert found == {name: kind for name, (*_, kind) in places(colours).items()}


@needs.real_time
async def test_only_the_last_line_of_the_pane_at_the_point_is_a_prompt(reader):
    window = (100, 100, 500, 300, "#000000"), (104, 110, "ada@desk:~$ ls"), (104, 132, "notes.txt")
    busy, idle = (scene_of(reader, marks, DARK) for marks in (window, (*window, (104, 154, "ada@desk:~$"))))
    assert await terminal_line(idle, (300, 300)) == ""
    assert await terminal_line(busy, (300, 300)) is await terminal_line(idle, (900, 500)) is None
