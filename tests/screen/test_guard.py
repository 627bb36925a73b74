import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodkey.core.actions import Box
from nodkey.core.errors import Invalid
from nodkey.screen import Baseline, Comparison, difference, guard
from tests.screen.capture_devices import DEVICES, DONGLE, desktop, spinning

CARET = (200, 100, 1, 18, "black")


def learn(*screens, ignore=(), device=DONGLE):
    return Baseline.from_images([device.shoot(screen, number) for number, screen in enumerate(screens)], ignore)


def compare(baseline, screen, point=None):
    return baseline.compare(DONGLE.shoot(screen, 21), point)


def amount(text, *marks):
    return desktop((100, 200, text), *marks)


@settings(max_examples=40)
@given(
    st.sampled_from(list(DEVICES.values())),
    st.tuples(st.integers(320, 335), st.integers(200, 215)),
    st.tuples(st.integers(0, 333), st.integers(40, 213)),
    st.sampled_from([("white", "black"), ("black", "#aaa"), ("#0000aa", "yellow"), ("#ddd", "#555")]),
)
def test_a_dot_anywhere_is_a_change_and_noise_is_none(device, size, dot, colours):
    paper, ink = colours
    x, y = min(dot[0], size[0] - 10), min(dot[1], size[1] - 10)
    plain = desktop(size=size, paper=paper, ink=ink)
    seen = learn(plain, plain, device=device)
    assert seen.compare(device.shoot(plain, 5)) == Comparison(True)
    found = seen.compare(device.shoot(desktop((x, y, 2, 2, ink), size=size, paper=paper, ink=ink), 5))
    assert not found.same
    assert any(box.contains((x + dx, y + dy)) for box in found.boxes for dx in (0, 1) for dy in (0, 1))


@pytest.mark.parametrize("size", [(643, 401), (641, 407)])
def test_the_last_row_and_column_of_an_odd_size_are_watched(size):
    seen = learn(desktop(size=size))
    for line in [(size[0] - 1, 50, 1, 20, "black"), (50, size[1] - 1, 20, 1, "black")]:
        assert not compare(seen, desktop(line, size=size)).same


def test_a_change_of_colour_alone_is_a_change():
    red, green = ((300, 200, 12, 12, colour) for colour in ("#ff3030", "#20a520"))
    assert not compare(learn(desktop(red)), desktop(green)).same


def test_many_changes_come_as_a_few_boxes_that_cover_them():
    places = [(x, y) for x in range(20, 640, 100) for y in range(50, 400, 90)]
    boxes = compare(learn(desktop()), desktop(*((*place, 6, 6, "black") for place in places))).boxes
    assert len(boxes) <= difference.MAX_BOXES
    assert all(any(box.contains(place) for box in boxes) for place in places)


def test_another_resolution_or_a_broken_image_is_never_the_same():
    seen, whole = learn(desktop()), DONGLE.shoot(desktop())
    for image in (DONGLE.shoot(desktop(size=(640, 399))), whole[: len(whole) // 2] + b"\xff\xd9", b""):
        assert seen.compare(image) == Comparison(False, (Box(0, 0, 640, 400),))
    with pytest.raises(Invalid):
        Baseline.from_images([])


def test_the_same_bytes_are_not_decoded(monkeypatch):
    seen = learn(desktop())
    monkeypatch.setattr(guard.Picture, "of", None)
    assert seen.compare(DONGLE.shoot(desktop(), 0)).same


@pytest.mark.parametrize("history", ["111999", "199999", "111119", "159999"])
def test_what_changed_and_stayed_is_bound_to_the_last_frame(history):
    seen = learn(*(amount(f"{digit}00") for digit in history))
    assert [compare(seen, amount(text)).same for text in ("900", "100", "500")] == [True, False, False]
    assert seen.animated == ()


def test_a_change_beside_a_blinking_caret_is_bound_too():
    caret = (130, 200, 1, 18, "black")
    seen = learn(amount("100", caret), amount("100"), amount("109", caret), amount("109"), amount("109", caret))
    assert compare(seen, amount("109")).same
    assert not compare(seen, amount("100")).same
    assert not compare(seen, amount("100", caret)).same


def test_comparing_teaches_nothing():
    seen = learn(amount("100"), amount("100"))
    assert not any(compare(seen, amount(text)).same for text in ("200", "300", "400", "200"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        seen.animated = (Box(0, 0, 640, 400),)


@pytest.mark.parametrize("caret", [CARET, (200, 100, 9, 18, "black"), (200, 115, 9, 2, "black")])
def test_a_caret_in_an_unseen_phase_is_refused_but_recognised(caret):
    for before, after in ((desktop(), desktop(caret)), (desktop(caret), desktop())):
        found = compare(learn(before), after)
        assert (found.same, found.caret_like) == (False, True)
    blinking = learn(desktop(caret), desktop(), desktop(caret))
    assert compare(blinking, desktop(), point=(200, 108)).same


@pytest.mark.parametrize(
    "marks", [[(200, 100, "8")], [CARET, (400, 300, "8")], [(200, 100, 14, 14, "black")], [(200, 50, 2, 200, "black")]]
)
def test_other_changes_are_not_taken_for_a_caret(marks):
    assert not compare(learn(desktop()), desktop(*marks)).caret_like


def test_a_caret_seen_to_go_off_once_passes_in_both_phases():
    assert compare(learn(desktop(CARET), desktop()), desktop(CARET)).same


def test_a_minus_sign_that_went_or_a_focus_that_moved_is_no_blink():
    minus = (90, 210, 7, 2, "black")
    assert not compare(learn(amount("100", minus), amount("100")), amount("100", minus)).same
    assert not compare(learn(desktop(CARET), desktop((200, 300, *CARET[2:]))), desktop(CARET)).same


def test_other_blinking_passes_only_in_its_seen_phases_and_is_disclosed():
    seen = learn(amount("REC"), amount(""), amount("REC"))
    assert [compare(seen, amount(text)).same for text in ("REC", "", "PAY")] == [True, True, False]
    assert seen.hides((110, 208))


def test_animation_is_excused_but_not_what_is_beside_it_nor_a_click_into_it():
    seen = learn(*(spinning(desktop((560, 105, "1")), n / 6) for n in range(6)))
    later = spinning(desktop((560, 105, "1")), 0.41)
    [box] = seen.animated
    assert box.contains((515, 115)) and box.area < 80 * 80
    assert compare(seen, later, point=(100, 100)).same
    assert not compare(seen, later, point=(515, 115)).same
    assert not compare(seen, spinning(desktop((560, 105, "7")), 0.41)).same


def test_too_much_animation_is_not_excused():
    films = [desktop((100, 50, 300, 200, (40 * n,) * 3)) for n in range(6)]
    seen = learn(*films[:5])
    assert seen.animated == ()
    assert [compare(seen, films[n]).same for n in (3, 4, 5)] == [False, True, False]


def test_frames_of_an_earlier_screen_teach_nothing():
    other, small = desktop(paper="black"), desktop(size=(320, 200))
    seen = learn(small, desktop(), other, desktop(CARET), desktop(), desktop(CARET))
    assert compare(seen, desktop()).same
    assert not compare(seen, other).same


def test_an_ignored_region_hides_its_changes_and_refuses_a_click_in_or_at_it():
    seen = learn(desktop((560, 370, "09:41")), ignore=[(558, 370, 900, 20)])
    assert seen.ignored == (Box(558, 370, 900, 20),)
    assert compare(seen, desktop((560, 370, "10:58"))).same
    assert not compare(seen, desktop((560, 370, "09:41"), (535, 370, "!"))).same
    unchanged = DONGLE.shoot(desktop((560, 370, "09:41")))
    assert [seen.compare(unchanged, (x, 380)).same for x in (570, 550, 500)] == [False, False, True]


@pytest.mark.parametrize("ignore", [[(0, 0, 640, 60)], [(0, y, 640, 1) for y in range(0, 400, 8)]])
def test_too_much_cannot_be_ignored_even_in_slivers(ignore):
    with pytest.raises(Invalid, match="limit is 10%"):
        learn(desktop(), ignore=ignore)


@pytest.mark.parametrize("device", DEVICES.values())
def test_a_scroll_bar_may_fade_and_a_column_of_digits_may_not_change(device):
    def column(digit):
        return [(300, 60 + 16 * row, digit) for row in range(10)]

    baseline = Baseline.from_images([device.shoot(desktop((610, 80, 5, 200, "#808080"), *column("1")))])
    assert baseline.compare(device.shoot(desktop(*column("1")), 1)).same
    assert not baseline.compare(device.shoot(desktop(*column("7")), 1)).same
