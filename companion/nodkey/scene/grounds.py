"""Divides the screen around a point into surfaces, and the marks upon them.

A surface is ground that no edge crosses, whatever its colour or gradient. A mark is a hole in it: a letter, an icon,
or a whole control with a surface of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box, Point
from nodkey.screen import images
from nodkey.screen.images import Pixels

# Steps of brightness from one pixel to the next.
FAINT = 6  # The weakest outline.
INK = 28  # The weakest text.
GREY = 42  # The channels of white, grey and black differ by no more.

_JPEG_TILE = 8
_SMALLEST_LETTER = 7  # In pixels. OCR reads nothing lower.


@dataclass(frozen=True)
class Surface:
    box: Box
    colour: Pixels
    marks: list[Box]  # Letters and icons.
    panels: list[Box]  # Other controls, panes, rules and large icons.
    panel_at_point: Box | None

    @property
    def neutral(self) -> bool:
        return bool(np.ptp(self.colour) <= GREY)


class View:
    """The rows of the screen around a point, in which a step of more than `faintest` is an edge."""

    def __init__(self, pixels: Pixels, point: Point, faintest: int = FAINT) -> None:
        self.pixels = pixels
        self.point = point
        self.spot = Box(*point, 1, 1)
        self.reach = len(pixels) // 4
        self.box = images.clip((0, point[1] - self.reach, pixels.shape[1], 2 * self.reach), *pixels.shape[1::-1])
        luma, red, blue = cv2.split(cv2.cvtColor(pixels[images.area(self.box)], cv2.COLOR_BGR2YCrCb))
        self._steps = cv2.max(_steps(luma), cv2.max(_steps(red), _steps(blue)) // 2)  # Colour is coded more coarsely.
        # At least a quarter of a screen is plain, and shows how noisy the capture is.
        noise = np.percentile(self._steps[:: _JPEG_TILE + 1, :: _JPEG_TILE + 1], 25)
        faintest = max(faintest, round(4 * noise))
        # Ringing is no edge: it is faint beside the stroke that causes it, and never long and straight.
        half_a_tile = np.ones((_JPEG_TILE + 1, _JPEG_TILE + 1), np.uint8)
        strongest = cv2.dilate(self._steps, half_a_tile)
        in_the_tile = cv2.dilate(strongest, half_a_tile)
        edges = (self._steps > faintest) & (self._steps > cv2.max(strongest // 3, in_the_tile // 12))
        level, upright = (_straight_edges(luma, axis, faintest) for axis in (0, 1))
        self._ink = (edges & (self._steps > INK) & (self._steps > in_the_tile // 4) & ~level).view(np.uint8)
        # A faint outline would leak at its round corners.
        outlines = cv2.dilate((edges & (strongest < 2 * INK)).view(np.uint8), np.ones((2, 2), np.uint8))
        ground = ~(edges | outlines.view(np.bool_) | level | upright)
        _, self._grounds = cv2.connectedComponents(ground.view(np.uint8), connectivity=4)

    @cached_property
    def unit(self) -> float:
        """The usual height of a letter near the point. Every other length is measured in it."""
        pieces = [each for each in self.ink_in(self.box) if _SMALLEST_LETTER <= each.height < 2 * each.width]
        pieces.sort(key=lambda each: abs(each.x - self.point[0]) + abs(each.y - self.point[1]))
        # Small letters run together, so a piece counts as often as it is long.
        heights = [each.height for each in pieces[:40] for _ in range(min(2 * each.width // each.height, 8))]
        return min(median(heights), self.reach / 6) if heights else 2 * _SMALLEST_LETTER

    def ink_in(self, box: Box) -> list[Box]:
        """Each piece of ink in the box, whatever surface it is on."""
        box = self._clipped(box)
        outlines, _ = cv2.findContours(self._part(self._ink, box), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        outer = (each for each in outlines if cv2.contourArea(each, oriented=True) <= 0)
        return [images.placed(box, Box(*cv2.boundingRect(each))) for each in outer]

    def surfaces(self) -> Iterator[Surface]:
        """The surfaces that hold the point, from the innermost outwards."""
        x, y = self.point[0], self.point[1] - self.box.y
        row, column = self._grounds[y], self._grounds[:, x]
        # Whatever holds the point is met in at least three directions from it.
        met = np.bincount(np.concatenate([np.unique(ray) for ray in (row[:x], row[x:], column[:y], column[y:])]))
        numbers = {int(number) for number in (*np.flatnonzero(met > 2), row[x]) if number}
        outlines = {number: self._outline(number) for number in numbers}
        least = cv2.contourArea(outlines[row[x]]) if row[x] else 0
        for number, outline in sorted(outlines.items(), key=lambda item: cv2.contourArea(item[1])):
            large = cv2.contourArea(outline) >= max(least, 2 * self.unit**2)
            if large and cv2.pointPolygonTest(outline, self.point, False) >= 0:
                yield self._surface(number, outline)

    def page_around(self, surface: Surface) -> Surface | None:
        """The surface on which this one stands alone. A row of a list or a table has others beside it."""
        around = self._clipped(images.widened(surface.box, round(self.unit * 0.6)))
        part = self._part(self._grounds, around)
        rim = np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]])
        number = int(np.bincount(rim).argmax())
        if not number or (rim == number).sum() < 0.8 * np.count_nonzero(rim):
            return None
        return self._surface(number, self._outline(number), images.widened(surface.box, 2))  # A caption may touch it.

    def _outline(self, number: int) -> cv2.typing.MatLike:
        ground: Pixels = (self._grounds == number).view(np.uint8)
        outlines, _ = cv2.findContours(ground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=self.box[:2])
        return cv2.convexHull(outlines[0])  # Text that touches the edge bites into the ground.

    def _surface(self, number: int, outline: cv2.typing.MatLike, without: Box | None = None) -> Surface:
        box = Box(*cv2.boundingRect(outline))
        ground = self._part(self._grounds, box) == number
        holes = np.zeros(ground.shape, np.uint8)
        cv2.fillConvexPoly(holes, outline - box[:2], [1])
        cv2.polylines(holes, [outline - box[:2]], True, [0], 2)
        holes[ground] = 0
        if without:
            holes[images.area(without._replace(x=without.x - box.x, y=without.y - box.y))] = 0
        marks, panels = [], []
        at_point = None
        for each in cv2.findContours(holes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=box[:2])[0]:
            hole = Box(*cv2.boundingRect(each))
            if self._is_panel(hole, each):
                panels.append(hole)
                if cv2.pointPolygonTest(each, self.point, False) >= 0:
                    at_point = hole
            elif hole.height > 2 * self.unit:  # An icon may be pale.
                marks.append(hole)
            elif (ink := Box(*cv2.boundingRect(self._part(self._ink, hole)))).area > 4:
                marks.append(images.placed(hole, ink))
        sparse = np.s_[:: box.height // 16 + 1, :: box.width // 16 + 1]
        colour = np.median(self.pixels[images.area(box)][sparse].reshape(-1, 3), axis=0).astype(np.uint8)
        return Surface(box, colour, marks, panels, at_point)

    def _is_panel(self, hole: Box, outline: cv2.typing.MatLike) -> bool:
        thickness, length = sorted(hole[2:])
        if length > 3 * self.unit and not self.unit / 2 < thickness < 2.5 * self.unit:
            return True
        # Letters that run together can be as convex as a button, but not as tall.
        slab = hole.height > 1.6 * self.unit and hole.width > 1.4 * hole.height
        return slab and cv2.contourArea(outline) > 0.92 * cv2.contourArea(cv2.convexHull(outline))

    def _clipped(self, box: Box) -> Box:
        inside = images.clip(box._replace(y=box.y - self.box.y), self.box.width, self.box.height)
        return images.placed(self.box, inside)

    def _part(self, plane: cv2.typing.MatLike, box: Box) -> cv2.typing.MatLike:
        return plane[images.area(box._replace(y=box.y - self.box.y))]


def size_of(marks: list[Box]) -> float:
    """The height of the tall letters among these marks, of which a few may be dots or icons."""
    usual = sorted(mark.height for mark in marks)[(2 * len(marks) - 1) // 3]
    return max(_SMALLEST_LETTER, *(mark.height for mark in marks if mark.height <= 1.4 * usual))


def _steps(plane: cv2.typing.MatLike) -> cv2.typing.MatLike:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))


def _straight_edges(luma: cv2.typing.MatLike, axis: int, faintest: int) -> NDArray[np.bool_]:
    """Finds an outline even where strong text runs close beside it."""
    along = np.ones((2 * _JPEG_TILE + 1, 1) if axis else (1, 3 * _JPEG_TILE + 1), np.uint8)
    before = np.roll(luma, 1, axis)
    steps = cv2.subtract(luma, before), cv2.subtract(before, luma)
    up, down = (cv2.morphologyEx(each, cv2.MORPH_OPEN, along) for each in steps)
    return cv2.max(up, down) > faintest
