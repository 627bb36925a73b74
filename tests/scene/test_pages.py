"""A page that is read bit by bit, and from memory, says what a fresh reading of the same frame would."""

import random

import cv2
import numpy as np
import pytest
from PIL import Image

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.pages import Pages
from nodkey.screen import images
from tests.screen.capture_devices import DEVICES, DONGLE

WHOLE = Box(0, 0, 1920, 720)
PITCH, HEIGHT = 11, 22


class Sheet:
    """Texts on a screen, and a recogniser that knows them. A band that cuts a line spoils it."""

    def __init__(self, texts):
        self.texts, self.read, self.searched = texts, [], 0

    def boxes(self):
        return {Box(x, y, PITCH * len(text), HEIGHT): text for (x, y), text in self.texts.items()}

    def picture(self):
        pixels = np.full((WHOLE.height, WHOLE.width, 3), 245, np.uint8)
        for box, text in self.boxes().items():
            for place, letter in enumerate(text):
                origin = box.x + PITCH * place, box.y + 16
                cv2.putText(pixels, letter, origin, cv2.FONT_HERSHEY_PLAIN, 1.1, (20, 20, 20), 1, cv2.LINE_AA)
        return Image.fromarray(pixels)

    def find_lines(self, _pixels, band):
        self.searched += band.height
        cut = (images.clip(box._replace(y=box.y - band.y), band.width, band.height) for box in self.boxes())
        return [images.placed(band, box) for box in cut if box.area]

    def read_line(self, _pixels, box):
        self.read.append(self.boxes().get(box, "spoilt"))
        return Word(self.read[-1], box, 1)


def ledger(pick):
    return {(x, y): f"{pick.uniform(1, 9999):.2f}" for y in range(5, 690, 29) for x in (40, 700, 1400)}


def reading(pages, sheet, jpeg, turns=10_000, first_row=0):
    sheet.read, sheet.searched = [], 0
    page = pages.of(jpeg, WHOLE, is_whole=True)
    for _ in range(turns):
        if page.left:
            page.advance(sheet, None, first_row)
    return page


@pytest.mark.parametrize("seed", range(6))
def test_whatever_changes_and_wherever_a_reading_is_left_off_it_ends_as_a_fresh_one(seed):
    pick, pages = random.Random(seed), Pages()
    sheet = Sheet(ledger(pick))
    for number in range(8):
        for place in pick.sample(sorted(sheet.texts), pick.choice((0, 1, 5))):
            text = sheet.texts.pop(place)
            x, y = place
            edits = [{}, {place: text + "0"}, {place: text[1:] or "1"}, {(x + 3 * PITCH, y): text}, {place: "-" + text}]
            sheet.texts |= pick.choice(edits)
        jpeg = DONGLE.shoot(sheet.picture(), number)
        page = reading(pages, sheet, jpeg, pick.choice((1, 20, 10_000)), pick.randrange(WHOLE.height))
        assert {word.box: word.text for word in page.words}.items() <= sheet.boxes().items()
        if not page.left:
            assert [word.text for word in page.words] == [sheet.texts[at] for at in sorted(sheet.texts, key=by_row)]


def by_row(place):
    return place[::-1]


@pytest.mark.parametrize("device", DEVICES.values(), ids=DEVICES)
@pytest.mark.parametrize(("was", "now"), [("1208.50", "1203.50"), ("1208.50", "1208,50"), ("1208 50", "1208.50")])
def test_noise_costs_no_reading_and_one_changed_character_costs_little(device, was, now):
    pages, sheet = Pages(), Sheet(ledger(random.Random(0)) | {(700, 295): was})
    reading(pages, sheet, device.shoot(sheet.picture(), 0))
    assert len(sheet.read) == len(sheet.texts)
    reading(pages, sheet, device.shoot(sheet.picture(), 1))
    assert (sheet.read, sheet.searched) == ([], 0)

    sheet.texts[700, 295] = now
    page = reading(pages, sheet, device.shoot(sheet.picture(), 2))
    texts = [word.text for word in page.words]
    assert now in texts and was not in texts and len(sheet.read) <= 3 and sheet.searched < WHOLE.height / 4


def test_a_reading_begins_where_it_is_told_to():
    sheet = Sheet(ledger(random.Random(0)))
    page = reading(Pages(), sheet, DONGLE.shoot(sheet.picture()), turns=4, first_row=500)
    assert [word.box.y for word in page.words] == [498] * 3
