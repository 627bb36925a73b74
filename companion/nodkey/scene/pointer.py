"""Nodkey's own pointer hides what it rests on. That is read from the screen as it was before the pointer came.

A menu that opens under the pointer can be misread, and a label that changes wholly beneath it is read as it was.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.screen import images, shapes
from nodkey.screen.shapes import Mask

Levels = NDArray[np.float32]

_SMALLEST_REACH = 36  # Pixels. A pointer is at most this high, and more on a screen of many lines.
_REACHES_IN_A_SCREEN = 20
_QUALITY = 95


def reach(frame: Frame) -> int:
    """How far a pointer extends from its tip, and how near to it a tooltip or a list of suggestions begins."""
    return max(frame.height // _REACHES_IN_A_SCREEN, _SMALLEST_REACH)


def hangs_from(box: Box, anchor: Box, frame: Frame) -> bool:
    """Whether the box begins at the anchor or just below it, or ends just above it."""
    y = anchor.centre[1]
    beside = anchor.x < box.x + box.width + reach(frame) and box.x < anchor.x + anchor.width + reach(frame)
    return beside and (abs(box.y - y) <= reach(frame) or 0 <= y - box.y - box.height <= reach(frame))


@dataclass(frozen=True, eq=False)
class Pointer:
    at: Point
    in_a_field: bool = False  # A click there has placed the caret.
    before: Frame | None = None  # The screen before the pointer came, unless something has been typed since.
    arrived: Frame | None = None  # The first screen to show it there.

    def near(self, frame: Frame) -> Box:
        """All that the pointer may hide, whatever its shape."""
        return images.clip(images.widened(Box(*self.at, 1, 1), reach(frame)), frame.width, frame.height)

    def covers(self, box: Box) -> bool:
        """Whether an ordinary arrow or bar lies over the box."""
        return images.overlap(box, Box(self.at[0] - 5, self.at[1] - 4, 22, 24))

    def painted_out(self, frame: Frame) -> Frame:
        """The frame without the pointer, or as it is if more than the pointer has changed there.

        Only hidden pixels are replaced, so every letter that shows is read as it now stands.
        """
        if not (self.before and self.arrived and frame.width == self.before.width == self.arrived.width):
            return frame
        limit = None
        if frame is not self.arrived and (limit := self._first_shape) is None:
            return frame
        pixels = images.decode(frame.jpeg)
        here = images.area(self._surroundings)
        found = _lone_shape(self._hidden, pixels[here], self._tip, reach(frame))
        if found is None or (limit is not None and (found[0] & ~_grown(limit)).any()):
            return frame
        shape, restored = found
        np.copyto(pixels[here], restored.astype(np.uint8), where=_grown(shape)[..., np.newaxis])
        return replace(frame, jpeg=images.encode(pixels, _QUALITY))

    @cached_property
    def _surroundings(self) -> Box:
        assert self.before
        around = images.widened(self.near(self.before), reach(self.before))
        return images.clip(around, self.before.width, self.before.height)

    @property
    def _tip(self) -> Point:
        return self.at[0] - self._surroundings.x, self.at[1] - self._surroundings.y

    @cached_property
    def _hidden(self) -> images.Pixels:
        assert self.before
        return images.decode(self.before.jpeg)[images.area(self._surroundings)].copy()

    @cached_property
    def _first_shape(self) -> Mask | None:
        """What later grows beyond this is no pointer, such as a digit that changes at its edge."""
        assert self.arrived
        pixels = images.decode(self.arrived.jpeg)[images.area(self._surroundings)]
        found = _lone_shape(self._hidden, pixels, self._tip, reach(self.arrived))
        return found[0] if found else None


def _lone_shape(was: images.Pixels, now: images.Pixels, tip: Point, size: int) -> tuple[Mask, Levels] | None:
    """The pointer's shape, and the earlier marks in today's colours, since a hover may have lit them."""
    if was.shape != now.shape or not was.size:
        return None
    ground = cv2.medianBlur(now, size | 1).astype(np.float32)
    old, new = was.astype(np.float32) - cv2.medianBlur(was, size | 1), now - ground
    # A selection turns dark letters light in one row, and leaves the next alone.
    agreement, strength = (cv2.blur((old * marks).sum(axis=2), (4 * size, 5)) for marks in (new, old))
    gain = np.where(agreement < -strength / 4, -1, 1)[..., np.newaxis]
    gain = gain * np.where(gain < 0, np.minimum(-agreement / np.maximum(strength, 1), 1)[..., np.newaxis], 1)
    restored = np.asarray(ground + gain * old, np.float32).clip(0, 255)
    differs = np.abs(now - restored).mean(axis=2) > 2 * shapes.INK
    rules = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, np.ones((1, size), np.uint8)) > 0  # A focus ring.
    blobs = shapes.closed(differs & ~rules, 2, 2)
    labels = cv2.connectedComponents(blobs.view(np.uint8))[1]
    at_the_tip = labels[images.area(images.widened(Box(*tip, 1, 1), size // 4))]
    shape = np.isin(labels, at_the_tip[at_the_tip > 0])
    box = shapes.bounds(shape)
    # A pointer is higher than it is wide. Letters that have changed beside it would widen it, or stand in its rows.
    if not 0 < box.width <= box.height <= size:
        return None
    beside = images.area(Box(box.x - size // 2, box.y, box.width + size, box.height))
    others = shapes.pieces((blobs & ~shape)[beside])
    return None if any(min(each.width, each.height) > 2 for each in others) else (shape, restored)


def _grown(mask: Mask) -> Mask:
    """With the faint rim and shadow that a shape has."""
    return cv2.dilate(mask.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
