"""Typed text is found on the screen as it was typed, or the difference is told."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.indentation import overindented
from nodkey.scene.pointer import Pointer
from nodkey.scene.readback import read_back, words_at
from nodkey.scene.readings import Readings
from nodkey.scene.scenes import Scene
from tests import needs
from tests.screen.capture_devices import DONGLE, desktop
from tests.screen.films import Recording

REFUND = "Refund 12500 to account 40417733"
PITCH = 10
BLANK = DONGLE.frame(desktop())


class Showing:
    def __init__(self, *lines, sure=1):
        self.words = tuple(self._word(row, line, sure) for row, line in enumerate(lines) if line.strip())

    @staticmethod
    def _word(row, line, sure):
        """A ~ is a letter that takes its room, and that OCR passes over."""
        places = [at for at, letter in enumerate(line) if letter not in " ~"]
        box = Box(50 + PITCH * places[0], 50 + 20 * row, PITCH * len(line.strip()), 16)
        return Word(line.strip().replace("~", ""), box, sure, tuple(55 + PITCH * at for at in places))

    async def read(self, _frame, _box, _search=None):
        return self.words


async def test_a_scrap_of_the_line_above_is_no_part_of_a_wrapped_text():
    reader = Showing()
    reader.words = Word("demod", Box(50, 56, 48, 13), 1), Word("short", Box(50, 67, 52, 23), 1)
    assert [word.text for word in await words_at(Scene(BLANK, Readings(reader)), Box(48, 64, 64, 24), 5)] == ["short"]


async def fate(text, *lines, before="", pointer=None, has_caret=True, frame=BLANK, sure=1):
    scene = Scene(frame, Readings(Showing(*lines, sure=sure)), pointer and Pointer(pointer))
    earlier = Scene(frame, Readings(Showing(before)))
    return (await read_back(text, scene, earlier, [Box(0, 40, 640, 300)], has_caret)).fate


@pytest.mark.parametrize(
    ("typed", "seen", "expected"),
    [
        (REFUND, f"$ {REFUND}|", "shown"),
        (REFUND, "Refund l25OO to account 40417733", "shown"),
        (REFUND, "Refund 12,500.00 toaccount 40417733", "shown"),
        ("At 11:00", "At ll:00", "shown"),
        ("125", "125.00", "shown"),
        ('Say "well" -- or not', "Say “well” – or not", "shown"),
        (REFUND, "Refund 1200 to account 40417733", "differs"),
        (REFUND, "Refund 12500 to account 4041773", "differs"),
        (REFUND, "Refund 125000 to account 40417733", "differs"),
        (REFUND, "Refund 125.00 to account 40417733", "differs"),
        (REFUND, "Refnd 12500 to account 40417733", "differs"),
        (REFUND, "12500 to account 40417733", "differs"),
        (REFUND, "Refund 12500 to", "differs"),
        ("84", "8", "differs"),
        ("-250", "250", "differs"),
        ("12.00", "1200", "differs"),
        ("192.168.1.10", "192.168.1.1", "differs"),
        ("12.50", "1250", "differs"),
        ("0012", "12", "differs"),
        ("chmod 644 1.txt", "chmod 6441.txt", "differs"),
        ("we studied teh whole evening", "we studied thermodynamics whole evening", "differs"),
        ("125", "0125", "runs on"),
        ("125", "1250", "runs on"),
        ("12", "0.12", "runs on"),
        ("500", "1,500", "runs on"),
        ("250", "-250", "runs on"),
        ("125", "125 000", "runs on"),
        ("admin", "rootadmin", "runs on"),
        ("=A1+20", "=A120", "differs"),
        ("125", "1", "differs"),
        ("Nº 12500", "Nº 1200", "differs"),
        ("10", "100 10", "shown"),
        ("saman", "samantha@example.org", "runs on"),
        ("example", "example.org", "runs on"),
        (REFUND, "Thank you for your message", "nowhere"),
        ("hunter22", "••••••••", "unseen"),
        ("Привет, как дела", "Npnbet, kak gena", "unseen"),
        ("y", "Thank you for your message", "unseen"),
    ],
)
async def test_a_slip_of_ocr_is_passed_over_and_any_other_difference_is_not(typed, seen, expected):
    assert await fate(typed, seen) == expected


async def test_a_figure_is_not_made_up_from_the_next_line():
    assert await fate("1250", "125", "0 items") == "differs"


async def test_a_files_old_ending_may_follow_a_name_that_has_none():
    assert await fate("lease", "lease.txt", before="scan.txt") == "shown"
    for with_a_caret in "leasel.txt", "leaseltxt":
        assert await fate("lease", with_a_caret, before="scan.txt") == "shown"
        assert await fate("lease", with_a_caret, before="scan") == "runs on"
    assert await fate("lease.txt", "lease.txt.txt", before="scan.txt") == "runs on"


async def test_unsure_ocr_excuses_a_letter_and_never_a_digit():
    assert await fate(REFUND, "Refumd 12500 to account 40417733", sure=0.6) == "shown"
    assert await fate(REFUND, "Refund 12600 to account 40417733", sure=0.6) == "differs"


async def test_the_pointer_excuses_what_it_hides_and_not_what_is_lost_beneath_it():
    assert await fate(REFUND, "Refund 12~00 to account 40417733", pointer=(142, 52)) == "shown"
    assert await fate(REFUND, "Refund 1200 to account 40417733", pointer=(142, 52)) == "differs"


async def test_a_narrow_field_may_hide_the_start_but_never_the_caret():
    field = DONGLE.frame(desktop((44, 44, 1, 28, "gray"), (306, 44, 1, 28, "gray")))
    assert await fate(REFUND, "12500 to account 40417733", frame=field) == "shown"
    assert await fate(REFUND, "Refund 12500 to account 4", frame=field) == "differs"
    assert await fate(REFUND, "Refund 12500 to account 4", frame=field, has_caret=False) == "shown"


@given(st.text("abcdefgh 0123456789", min_size=12, max_size=120), st.integers(12, 50))
async def test_a_text_that_is_only_wrapped_is_as_typed(text, width):
    text = " ".join(text.split()) + " end"
    assert await fate(text, *(text[at : at + width] for at in range(0, len(text), width))) in ("shown", "unseen")


@given(st.integers(10, 10**12), st.data())
async def test_any_lost_digit_is_found(amount, data):
    at = data.draw(st.integers(0, len(str(amount)) - 1))
    lost = str(amount)[:at] + str(amount)[at + 1 :]
    assert await fate(f"Pay {amount} now", f"Pay {lost} now") == "differs"
    assert await fate(str(amount), lost) == "differs"


CODE = "def total(rows):\n    first = rows[0]\n    second = rows[1]\n    third = rows[2]\n    return first + second\n"
IN_REAL_PROGRAMS = {  # By the frame of the recording.
    3: ("we studied teh whole evening long", "differs"),
    4: ('echo "Invoice INV-1041, 75.50 EUR" > /dev/null && printf "%s\\n" hello world', "shown"),
    5: (
        'The committee met on 14 March and agreed, after some "lively" debate -- to raise the fee from 120.00 to '
        "135.50, i.e. by 12.9%. members who have already paid will not be asked for the difference until next year",
        "shown",
    ),
    7: (
        "A subject that is far too long for the narrow field in which it is typed, so that its beginning scrolls "
        "out of sight",
        "shown",
    ),
}


@needs.real_time
async def test_real_programs_are_read_back_through_a_capture_card(reader):
    scenes = [Scene(DONGLE.frame(each, n), Readings(reader)) for n, each in enumerate(Recording("typed").pictures)]
    page = Box(0, 110, 1280, 600)
    assert [bool(overindented(CODE, await scene.words(page))) for scene in scenes[:2]] == [True, False]
    for number, (text, expected) in IN_REAL_PROGRAMS.items():
        arrival = await read_back(text, scenes[number], scenes[0], [page], has_caret=True)
        assert arrival.fate == expected, arrival
