"""Finds the pointer in frames of one still screen, without knowing what it looks like.

The median of the frames is the screen without the pointer. The pointer is the small shape that differs from it and
turns up at another place in each frame; a caret, a clock or a hover effect does not travel.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box, Point
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.screen.images import Pixels, area, decode

MIN_FRAMES = 3
MAX_CHANGES = 60  # Separate changed areas in one frame, above which the screen is not still.

_MAX_SHAPES = 40  # The most that are followed through the frames, beginning with those from the calmest frame.
_CHANGED = 48  # Grey levels. JPEG noise stays below this.
_MATCH = 45  # The largest root mean square difference between two sightings of one shape.
# A pointer's sizes in pixels. They hold whichever way it lies, since a desktop may arrive sideways.
_NARROWEST = 5
_SHORTEST = 9
_LARGEST = 96


@dataclass(frozen=True)
class _Shape:
    box: Box
    pixels: Pixels
    mask: Pixels

    @property
    def hot_spot(self) -> Point:
        """From the shape's corner: the centre of a beam or a cross, and the tip of an arrow or a finger."""
        symmetric = (self.mask & self.mask[::-1, ::-1]).sum() > 0.85 * self.mask.sum()
        blunt = np.ptp(np.nonzero(self.mask[: self.box.height // 5])[1]) + 1 > 0.6 * self.box.width
        if symmetric or blunt:
            return self.box.width // 2, self.box.height // 2
        top = np.flatnonzero(self.mask[0])
        return int(top[0] + top[-1]) // 2, 0


@dataclass(frozen=True)
class _View:
    """One frame, the areas in which it differs from the still screen, and those of them that could be a pointer."""

    grey: Pixels
    changes: list[Box]
    shapes: list[_Shape]


def find_cursor(frames: Sequence[Frame]) -> list[Point | None]:
    """The pointer's hot spot in each frame, or None where it is not in the picture."""
    if len(frames) < MIN_FRAMES or len({(frame.width, frame.height) for frame in frames}) > 1:
        raise Invalid(f"Finding the pointer takes at least {MIN_FRAMES} frames of one size. Calibrate again.")
    greys = [decode(frame.jpeg, cv2.IMREAD_GRAYSCALE) for frame in frames]
    still = np.sort(greys, axis=0)[len(greys) // 2]
    views = [_view(grey, still) for grey in greys]
    shapes = [shape for view in sorted(views, key=lambda view: len(view.shapes)) for shape in view.shapes][:_MAX_SHAPES]
    tracks = [([_locate(shape, view, still) for view in views], int(shape.mask.sum())) for shape in shapes]
    # Of shapes that travel equally, the largest is the one with none of its outline lost in the background.
    track, _ = max(tracks, key=lambda found: (_count_places(found[0]), found[1]), default=([], 0))
    if _count_places(track) < 2:
        return [None] * len(frames)
    return [place or _only_new_shape(view, views) for place, view in zip(track, views, strict=True)]


def _view(grey: Pixels, still: Pixels) -> _View:
    changed = (cv2.absdiff(grey, still) > _CHANGED).astype(np.uint8)
    count, _, areas, _ = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((5, 5), np.uint8)))
    if count > MAX_CHANGES:
        raise Invalid("Too much of the screen is changing. Close videos and animations, and calibrate again.")
    changes = []
    shapes = []
    for found in areas[1:]:
        around = Box(*map(int, found[:4]))
        x, y, width, height = cv2.boundingRect(changed[area(around)])
        box = Box(around.x + x, around.y + y, width, height)
        changes.append(box)
        if min(width, height) >= _NARROWEST and _SHORTEST <= max(width, height) <= _LARGEST:
            mask = np.zeros((height, width), np.uint8)
            outlines, _ = cv2.findContours(changed[area(box)], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
            cv2.drawContours(mask, outlines, -1, (1,), cv2.FILLED)
            if mask.mean() < 0.85:  # A full rectangle is a block caret or a lit button.
                shapes.append(_Shape(box, grey[area(box)], mask))
    return _View(grey, changes, shapes)


def _locate(shape: _Shape, view: _View, still: Pixels) -> Point | None:
    """The hot spot of the best sighting of a shape that the still screen does not have."""
    best = 0.0
    found = None
    width, height = shape.box.width, shape.box.height
    for change in view.changes:
        x, y = max(0, change.x - width), max(0, change.y - height)
        near = Box(x, y, change.width + 2 * width, change.height + 2 * height)
        now, before = (_difference(image[area(near)], shape) for image in (view.grey, still))
        gain = np.where(now < _MATCH, before - now - _MATCH, 0)
        _, most, _, (left, top) = cv2.minMaxLoc(gain)
        if most > best:
            best = most
            found = (x + left + shape.hot_spot[0], y + top + shape.hot_spot[1])
    return found


def _difference(image: Pixels, shape: _Shape) -> NDArray[np.float32]:
    """The root mean square difference from the shape, for each place that it could have in the image."""
    squares = cv2.matchTemplate(image, shape.pixels, cv2.TM_SQDIFF, mask=shape.mask)
    return np.asarray(np.sqrt(np.maximum(squares, 0) / shape.mask.sum()), np.float32)


def _count_places(track: list[Point | None]) -> int:
    return len(set(filter(None, track)))


def _only_new_shape(view: _View, views: list[_View]) -> Point | None:
    """Over text or a link the pointer takes another shape, which may be seen only once."""
    elsewhere = [change for other in views if other is not view for change in other.changes]
    new = [shape for shape in view.shapes if not any(change.contains(shape.box.centre) for change in elsewhere)]
    if len(new) != 1:
        return None
    return new[0].box.x + new[0].hot_spot[0], new[0].box.y + new[0].hot_spot[1]
