"""Whether a screen shows anything that the last few did not. The answer steers a model, and no approval rests on it."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.screen import images
from nodkey.screen.difference import CELL, Picture, scaled
from nodkey.screen.images import Pixels

REMEMBERED = 16
_LEVELS = 12  # In a cell's mean. Noise stays well below, and a thin focus ring above.
_POINTER_REACH = 40
_PANEL_SHARE = 0.05  # Of the screen's height.
_CLOCK_SHARE = 0.04  # Of the screen's width.


@dataclass(frozen=True, eq=False)
class _Sketch:
    cells: Pixels
    pointer: Point | None
    moving: tuple[Box, ...]

    def resembles(self, other: "_Sketch") -> bool:
        if self.cells.shape != other.cells.shape:
            return False
        differs = cv2.absdiff(self.cells, other.cells) > _LEVELS
        pointers = [] if self.pointer == other.pointer else [at for at in (self.pointer, other.pointer) if at]
        for box in (*self.moving, *other.moving, *(images.widened(Box(*at, 1, 1), _POINTER_REACH) for at in pointers)):
            differs[scaled(images.clip(box, CELL * differs.shape[1], CELL * len(differs)), CELL)] = False
        panel = max(round(_PANEL_SHARE * len(differs)), 1)
        in_panels = np.count_nonzero(differs[:panel].any(axis=0) | differs[-panel:].any(axis=0))
        return bool(not differs[panel:-panel].any() and in_panels <= _CLOCK_SHARE * differs.shape[1])


class RecentScreens:
    """A caret needs no rule of its own: each of its phases is new only once."""

    def __init__(self) -> None:
        self._new: deque[_Sketch] = deque(maxlen=REMEMBERED)
        self._last: _Sketch | None = None

    def is_new(self, frame: Frame, pointer: Point | None, moving: Iterable[Box]) -> bool:
        """Neither the pointer, a panel's clock nor what is in `moving` counts. This decodes, so call it in a thread."""
        now = _Sketch(Picture.of(frame.jpeg).cells[..., 0].copy(), pointer, tuple(moving))
        last = self._last
        self._last = now
        known = [*self._new]
        if last and last.pointer == pointer and not now.resembles(last):
            # A change right under the pointer would be excused by a screen with the pointer elsewhere.
            known = [each for each in known if each.pointer == pointer]
        if any(map(now.resembles, reversed(known))):
            return False
        self._new.append(now)
        return True
