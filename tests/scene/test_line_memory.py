"""What is read from memory is what a fresh reading would give."""

import random

import pytest

from nodkey.core.words import Word
from nodkey.scene import line_memory
from nodkey.scene.line_memory import MAX_LOOKS, LineMemory
from tests.scene.test_pages import WHOLE, Sheet, ledger
from tests.screen.capture_devices import DEVICES, DONGLE


def read(memory, sheet, number=0, device=DONGLE):
    sheet.read, sheet.searched = [], 0
    memory.show(device.shoot(sheet.picture(), number))
    return {box: memory.read_line(None, box).text for box in memory.find_lines(None, WHOLE)}


@pytest.mark.parametrize("device", DEVICES.values(), ids=DEVICES)
@pytest.mark.parametrize(("was", "now"), [("1208.50", "1203.50"), ("1208.50", "1208,50"), ("1208 50", "1208.50")])
def test_one_changed_character_is_read_anew(device, was, now):
    sheet = Sheet({(700, 295): was})
    memory = LineMemory(sheet)
    read(memory, sheet, 0, device)
    sheet.texts[700, 295] = now
    assert [*read(memory, sheet, 1, device).values()] == [now] and sheet.searched


def test_screens_that_come_round_again_cost_no_reading():
    screens = [ledger(random.Random(seed)) for seed in range(5)]
    sheet = Sheet({})
    memory = LineMemory(sheet)
    for number, sheet.texts in enumerate(screens * 2):
        assert read(memory, sheet, number) == sheet.boxes()
        assert bool(sheet.read or sheet.searched) == (number < len(screens))


@pytest.mark.parametrize("seed", range(4))
def test_whatever_comes_goes_or_is_forgotten_the_reading_is_true_and_the_memory_bounded(seed, monkeypatch):
    monkeypatch.setattr(line_memory, "MAX_BYTES", 100_000)
    pick, sheet = random.Random(seed), Sheet({})
    memory = LineMemory(sheet)
    for number in range(2 * MAX_LOOKS):
        sheet.texts = {(40, 29 * row): f"{pick.randrange(10, 22)}.50" for row in pick.sample(range(6), 4)}
        assert read(memory, sheet, number) == sheet.boxes()
        assert sum(each.weight for looks in memory._lines._by_box.values() for each in looks) <= 100_000


def test_a_line_with_one_unsure_character_is_read_again():
    sheet = Sheet({(700, 295): "10"})
    readings = iter([Word("1O", WHOLE, 0.95, sureness=(1, 0.6)), Word("10", WHOLE, 1, sureness=(1, 1))])
    sheet.read_line = lambda _pixels, _box: next(readings)
    memory = LineMemory(sheet)
    assert [[*read(memory, sheet, number).values()] for number in range(3)] == [["1O"], ["10"], ["10"]]
