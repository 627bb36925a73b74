"""Frames, and a stand-in for OCR, for tests of the planners."""

import functools

import numpy as np

from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.core.planner import Observation, Outcome
from nodkey.scene.ocr import Word
from nodkey.screen.images import encode


@functools.cache
def frame(width=320, height=200, shade=200, at=0.0):
    return Frame(encode(np.full((height, width, 3), shade, np.uint8)), width, height, at)


def after(*statuses, notes=(), answer=None, detail="", screen=None):
    """What the run loop reports once a proposal has met these fates."""
    screen = screen or frame()
    outcomes = tuple(Outcome(status, "" if status == "done" else detail) for status in statuses)
    return Observation(screen, outcomes, tuple(notes), answer=answer)


class Labels:
    """Makes frames that are said to show some text, and reads it back. A letter is 8 pixels wide and 16 high."""

    def __init__(self):
        self._words = {}
        self._shades = {}
        self.reads = 0

    def show(self, *labels, at=0.0):
        screen = frame(1280, 720, self._shades.setdefault(labels, 250 - 25 * len(self._shades)), at)
        self._words[screen.digest] = tuple(Word(text, Box(x, y, 8 * len(text), 16), 0.99) for text, x, y in labels)
        return screen

    async def read(self, frame, box=None, _search=None):
        self.reads += 1
        return self._words[frame.digest]
