"""A consequence is found and named, however it is reached."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.config.rules import Policy, Profile, Rule, with_builtin
from nodkey.core.actions import Box, Click, Key, Move, Type
from nodkey.core.words import Word
from nodkey.keyboard.layout import load_layout
from nodkey.policy import menu_bars
from nodkey.policy.context import StepContext
from nodkey.policy.judge import judge
from nodkey.policy.line import TypedLine
from nodkey.policy.popups import Popup

RELAXED = with_builtin(Policy()).profile("relaxed")
ENTER = Key(keys="enter")


def popup(width, *rows):
    """Each row is a text at the left, or a list of buttons towards the right."""
    words = []
    for number, row in enumerate(rows):
        places = [(20, row)] if isinstance(row, str) else [(width // 2 + 90 * n, text) for n, text in enumerate(row)]
        words += [Word(text, Box(x, 30 * number, 8 * len(text), 18), 1) for x, text in places]
    return Popup.of(Box(0, 0, width, 30 * len(rows)), words, 1280)


MENU = popup(220, "Open", "Copy Ctrl+C", "Delete", "Properties")
QUESTION = popup(
    400, "Attention", "Are you sure that you want to permanently", "delete old.txt? It is lost.", ["Cancel", "Delete"]
)
SAVE_AS = popup(700, "Name", "Documents", ["Cancel", "Save"])


def sentence(actions, label=None, **context):
    verdict = judge(RELAXED, actions, label, context=StepContext(**context))
    assert (verdict.risk == "risky") == bool(verdict.consequence) and not (verdict.consequence and verdict.lesson)
    return verdict.consequence


@pytest.mark.parametrize(
    ("layout", "keys", "ruling"), [("us", "ctrl+!", "refuse"), ("de", "ctrl+!", "refuse"), ("fr", "ctrl+!", "ask")]
)
def test_a_chord_is_the_keys_that_it_presses(layout, keys, ruling):
    profile = Profile(rules=(Rule(name="No", then="refuse", chord="ctrl+shift+1"),))
    assert judge(profile, [Key(keys=keys)], None, context=StepContext(load_layout(layout, "linux"))).ruling == ruling


@pytest.mark.parametrize("action", [ENTER, Key(keys="space"), Key(keys="y"), Key(keys="alt+d"), Type(text="j")])
def test_any_key_that_could_answer_a_question_confirms_it(action):
    assert sentence([action], popup=QUESTION) == 'Confirm "Are you sure that you want to permanently delete old.txt?"'


def test_a_click_in_a_dialog_is_judged_by_its_question_unless_it_is_known_to_be_harmless():
    click = [Click(x=1, y=1)]
    assert sentence(click, "Cancel", popup=QUESTION) is sentence([Key(keys="escape")], popup=QUESTION) is None
    assert all("delete old.txt?" in sentence(click, label, popup=QUESTION) for label in ("OK", "Frobnicate", None))


def test_a_letter_in_a_menu_is_a_choice():
    assert sentence([Key(keys="d")], popup=MENU) == 'Press D, which may choose "Delete"'
    assert sentence([ENTER], popup=MENU) == 'Press Enter, which may choose "Delete"'
    assert judge(RELAXED, [Key(keys="o")], None, context=StepContext(popup=MENU)).risk == "unknown"
    assert judge(RELAXED, [Key(keys="down")], None, context=StepContext(popup=MENU)).ruling == "allow"


def test_saving_and_paying_get_the_same_answer_by_key_as_by_mouse():
    assert sentence([Type(text="letter")], popup=SAVE_AS) is None
    assert sentence([Type(text="letter\n")], popup=SAVE_AS) == 'Press Enter, which may choose "Save"'
    assert sentence([Click(x=1, y=1)], "Save") and sentence([Key(keys="ctrl+s")])
    assert sentence([ENTER], form=("Town", "Pay 120.00")) == 'Press Enter, which may choose "Pay 120.00"'


def test_a_programs_window_is_no_dialog():
    assert popup(640, "notes.txt", "File Edit Search View Help", "Shall we delete it?", "Please send") is None


@pytest.mark.parametrize(
    ("row", "is_title"),
    [
        ("File Edit View ^Format Tools Help", True),
        ("Datei|Bearbeiten|^Ausführen|Hilfe", True),
        ("文件(F)|编辑(E)|^运行(R)|帮助(H)", True),
        ("Inbox||||File Edit ^Terminal Help||||Today", True),
        ("Open View Edit ^Delete Copy", False),
        ("File ^Delete Help", False),
        ("File Edit View Help ^Send", False),
        ("File Edit View||||^Delete||||Window Help", False),
        ("File Edit ^Format Hilfe", False),
        ("^", False),
    ],
)
def test_a_menus_title_stands_in_one_run_between_file_and_help(row, is_title):
    text, words, left = row.replace("^", ""), [], 0
    for each in text.split("|"):
        if each:
            words.append(Word(each, Box(8 * left, 0, 8 * len(each), 18), 1))
        left += len(each) + 1
    assert menu_bars.is_title(words, (8 * row.index("^") + 12, 9)) is is_title


def test_neither_a_menus_title_nor_pointing_at_a_label_has_its_consequence():
    click = [Click(x=1, y=1)]
    assert judge(RELAXED, click, "Format").risk == "risky"
    assert judge(RELAXED, click, "Format", shape="menu").risk == "low"
    assert judge(RELAXED, [Move(x=1, y=1, expect="Send To")], "Send To").risk == "low"


@given(st.text("ab \n", max_size=20), st.integers(0, 20))
def test_a_line_is_the_same_however_it_is_cut_into_steps(text, cut):
    line, entered = TypedLine(), []
    for piece in filter(None, (text[:cut], text[cut:])):
        line, more = line.edited([Type(text=piece)], StepContext().layout)
        entered += more
    assert [*entered, line.text] == text.split("\n")


def test_a_right_click_only_opens_a_menu_unless_it_is_in_one():
    right = [Click(x=1, y=1, button="right")]
    assert judge(RELAXED, right, "Trash").risk == "unknown" and sentence(right, "Delete", popup=MENU)
