import struct
from unittest.mock import Mock, call

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.sim.hid_driver import KEYBOARD, MOUSE, POINTER
from tests.sim.support import ALT, CAPS_LOCK, CTRL, SHIFT, SUPER, USAGES, Hands, keyboard_report

A, B = USAGES["a"], USAGES["b"]


@pytest.fixture
def hands():
    return Hands(Mock())


def test_the_whole_us_layout(hands):
    for modifiers in (0, SHIFT):
        for usage in range(0x1D, 0x39):
            hands.press(modifiers, usage)
    assert hands.driver.typed == "z1234567890\n\t -=[]\\\\;'`,./" + 'Z!@#$%^&*()\n\t _+{}||:"~<>?'


@pytest.mark.parametrize("modifier", [CTRL, ALT, SUPER, CTRL << 4, ALT << 4, SUPER << 4])
def test_chords_type_nothing(hands, modifier):
    hands.press(modifier, A)
    assert hands.driver.typed == ""


def test_caps_lock_swaps_the_case_of_letters_alone(hands):
    hands.press(0, CAPS_LOCK)
    hands.type("aB1")
    assert hands.driver.typed == "Ab1"


def test_a_key_types_once_while_it_stays_down(hands):
    for usages in [(A,), (A,), (A, B), (B,), (B, A)]:
        hands.send(KEYBOARD, keyboard_report(0, *usages))
    assert hands.driver.typed == "aba"


def test_held_names_modifiers_keys_and_buttons(hands):
    hands.send(KEYBOARD, keyboard_report(CTRL | SHIFT << 4, A, 0x50, 0x68))
    hands.point(0, 0, buttons=0b10001)
    assert hands.driver.held == ["ctrl", "right_shift", "a", "left", "usage_0x68", "mouse_left", "mouse_forward"]


def test_the_pointer_moves_before_its_button_goes_down(hands):
    hands.send(POINTER, struct.pack("<BHHbb", 0b10, 5, 32767, -1, 2))
    assert hands.target.mock_calls == [call.place(5, 32767), call.button(2, True), call.scroll(-1, 2)]


def test_one_pointing_device_does_not_release_the_button_of_the_other(hands):
    hands.point(0, 0, buttons=1)
    hands.send(MOUSE, struct.pack("<Bbbbb", 0, -3, 4, 0, 0))
    assert hands.target.mock_calls[1:] == [call.button(1, True), call.nudge(-3, 4)]


sizes = {KEYBOARD: 8, POINTER: 7, MOUSE: 5}
reports = st.one_of(st.tuples(st.just(which), st.binary(min_size=n, max_size=n)) for which, n in sizes.items())


@given(st.lists(reports, max_size=12))
def test_presses_and_releases_alternate_and_an_unplug_leaves_nothing_down(sequence):
    hands = Hands(Mock())
    for interface, report in sequence:
        hands.send(interface, report)
    for event in hands.driver.unplugged():
        event(hands.target)
    down = set()
    for name, (what, pressed), _ in hands.target.mock_calls:
        if name in ("key", "button"):
            assert pressed == ((name, what) not in down)
            down ^= {(name, what)}
    assert not down
    assert hands.driver.held == []
