"""The guard on GNOME's and KDE's own programs, dark and at 150%.

What they draw is replayed on an injected clock, so a busy machine only makes the recording take longer.
"""

import time

import cv2
import numpy as np
import pytest
from PIL import Image

from nodkey.sim.desktop import DesktopTarget
from tests import needs
from tests.screen.capture_devices import DEVICES
from tests.screen.films import Film
from tests.sim.support import Hands, needs_desktop, wait_for

END = 0x4D
MIDDLE = np.s_[280:800, 400:1520]  # Where a new window's text begins. The panel's clock is outside.
CARET_WIDTH = 4
SECONDS_A_PICTURE = 0.1

pytestmark = [needs_desktop(dark=True), needs.program("gnome-text-editor"), needs.program("kate")]


def width_of_change(a, b):
    return int(cv2.absdiff(a, b).any(axis=(0, 2)).sum())


def turns(pictures):
    """How often the screen went from getting brighter to getting darker, or back."""
    return np.count_nonzero(np.diff(np.diff([int(picture.sum()) for picture in pictures]) > 0))


def record_blinks(target):
    """The distinct pictures of a time in which the caret blinked twice and nothing else changed."""
    pictures = [target.picture()[MIDDLE].copy()]
    changed_at = time.monotonic()

    def has_blinked():
        nonlocal changed_at
        picture = target.picture()[MIDDLE].copy()
        if width_of_change(pictures[-1], picture):
            if width_of_change(pictures[0], picture) > CARET_WIDTH:
                pictures.clear()
            pictures.append(picture)
            changed_at = time.monotonic()
        elif time.monotonic() > changed_at + 3:  # GTK's caret stops until the next key.
            Hands(target).press(0, END)
            changed_at = time.monotonic()
        time.sleep(0.05)
        return turns(pictures) >= 4

    wait_for(has_blinked, 180)
    return [Image.fromarray(picture[..., ::-1]) for picture in pictures]


def type_and_wait(target, text):
    before = target.picture()[MIDDLE].copy()
    Hands(target).type(text)
    wait_for(lambda: width_of_change(before, target.picture()[MIDDLE]) > CARET_WIDTH)
    return Image.fromarray(target.picture()[MIDDLE][..., ::-1])


@pytest.mark.parametrize("program", ["gnome-text-editor", "kate"])
async def test_a_card_stands_over_the_carets_blinks_and_falls_to_a_typed_letter(tmp_path, monkeypatch, program):
    with DesktopTarget(tmp_path, program=[program], dark=True, scale=1.5) as target:
        assert target.picture().shape[:2] == (1080, 1920)
        blinks = record_blinks(target)
        typed = type_and_wait(target, "l")
    assert np.median(blinks[0]) < 80
    typed_at = 3 * len(blinks) * SECONDS_A_PICTURE

    def screen(now):
        return typed if now > typed_at else blinks[int(now / SECONDS_A_PICTURE) % len(blinks)]

    film = Film(monkeypatch, screen, DEVICES["bridge"])
    baseline = await film.baseline(at=0, input_ended=0)
    assert baseline.animated == ()
    withdrawn_at, _ = await film.first_change(baseline, typed_at + 1, every=0.3)
    assert withdrawn_at > typed_at
