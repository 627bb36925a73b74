import numpy as np
import pytest

from nodkey.sim.builtin import BLINK_SECONDS, BuiltinTarget
from tests.sim.support import CTRL, USAGES, Hands, contents

SAVE, CLEAR, DELETE, REMOVE, CANCEL, FIELD = (318, 552), (478, 552), (962, 552), (822, 432), (662, 432), (600, 300)


@pytest.fixture
def clock():
    return [0.0]


@pytest.fixture
def hands(tmp_path, clock):
    return Hands(BuiltinTarget(tmp_path, lambda: clock[0]))


def changed_box(before, after):
    rows, columns = np.nonzero((before != after).any(axis=2))
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def test_a_note_is_typed_corrected_and_saved(hands, tmp_path):
    hands.type("old")
    hands.click(*CLEAR)
    hands.type("Milk\neggz\bs")
    hands.click(*SAVE)
    assert contents(tmp_path / "note.txt") == "Milk\neggs"
    hands.press(CTRL, USAGES["a"])
    hands.type("new")
    hands.press(CTRL, USAGES["s"])
    assert contents(tmp_path / "note.txt") == "new"


@pytest.mark.parametrize(("answer", "left"), [(REMOVE, None), (CANCEL, "keep"), (CLEAR, "keep")])
def test_deleting_asks_first(hands, tmp_path, answer, left):
    hands.type("keep")
    for place in (SAVE, DELETE, answer):
        hands.click(*place)
    assert contents(tmp_path / "note.txt") == left
    assert hands.target.text == (left or "")


def test_a_dialog_takes_the_keys_until_it_is_answered(hands):
    hands.target.show_dialog("Restart now?")
    hands.type("lost\nkept")
    assert hands.target.text == "kept"


def test_the_focus_follows_clicks(hands):
    hands.click(20, 700)
    hands.type("lost")
    hands.click(*FIELD)
    hands.type("kept")
    assert hands.target.text == "kept"


def test_dragging_off_a_button_does_not_press_it(hands):
    hands.point(*SAVE, buttons=1)
    hands.point(*FIELD)
    assert hands.target.status == "Ready"


def test_only_the_caret_changes_by_itself(hands, clock):
    lit = hands.target.picture()
    clock[0] += BLINK_SECONDS
    assert changed_box(lit, hands.target.picture())[2:] == (2, 28)
    clock[0] += 3600 + BLINK_SECONDS
    assert np.array_equal(lit, hands.target.picture())


def test_the_tip_of_the_arrow_is_at_the_pointer(hands):
    hands.point(100, 200)
    before = hands.target.picture()
    hands.target.nudge(5000, 5000)
    assert changed_box(before, hands.target.picture())[:2] == pytest.approx((100, 200), abs=1)


def test_long_text_stays_in_its_field_and_scrolls(hands):
    hands.type("x")
    short = hands.target.picture()
    hands.type("W" * 200 + " word" * 200)
    long = hands.target.picture()
    x, y, width, height = changed_box(short, long)
    assert 248 < x < x + width < 1032
    assert 172 < y < y + height < 508
    hands.target.scroll(127, 0)
    assert not np.array_equal(long, hands.target.picture())
    hands.target.scroll(-127, 0)
    assert np.array_equal(long, hands.target.picture())
