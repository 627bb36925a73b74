"""How far a text stands out on its own screen. A theme keeps much of that; a veil, or losing the keys, takes it."""

import numpy as np

from nodkey.core.actions import Box
from nodkey.screen import images, shapes

WHITE = 255
_STRAY_PERCENT = 2  # Of a text's pixels, these may be JPEG's ringing.
_KEPT = 0.7  # The share of its light or of its contrast that a text keeps under any theme.

Tone = tuple[int, int]  # A text's ground and ink, where WHITE is the brightest on its screen.


def ground(luma: images.Pixels, box: Box) -> int:
    return shapes.ground(luma[images.area(box)])[0]


def tone(luma: images.Pixels, box: Box) -> Tone:
    paper = ground(luma, box)
    extremes = np.percentile(luma[images.area(box)], (_STRAY_PERCENT, 100 - _STRAY_PERCENT))
    ink = max(extremes.tolist(), key=lambda level: abs(level - paper))
    brightest = max(int(luma.max()), paper, 1)
    return round(WHITE * paper / brightest), round(WHITE * ink / brightest)


def has_faded(now: Tone, recorded: Tone) -> bool:
    """As the title of a window does that is not in front."""
    return abs(now[0] - now[1]) < _KEPT * abs(recorded[0] - recorded[1])


def is_dimmed(now: Tone, recorded: Tone = (WHITE, 0)) -> bool:
    """As all is behind a veil. Otherwise the ground is light, or in a dark theme the ink."""
    return max(now) < _KEPT * max(recorded)
