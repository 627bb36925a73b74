"""Which text labels the control under the pointer.

A text detector joins neighbouring buttons and knows nothing of icons, so the control is found from its shape: the
patch of one colour that the pointer is on, and the marks upon that patch. Any doubt gives None, which means unknown.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from nodkey.actions import Box, Point
from nodkey.screen import images
from nodkey.screen.images import Pixels
from nodkey.screen.words import Word

LineReader = Callable[[Pixels, Box], Word]

MIN_CONFIDENCE = 0.8
_REACH = 160  # Rows looked at, above and below the pointer.
_SHADE = 14  # Levels by which one surface may vary.
_FAINTEST_INK = 36
_MAX_CONTROL = Box(0, 0, 640, 120)  # A larger surface is a panel, whose text is not the label of its blank parts.
_MAX_LINE = 40  # In heights. Anything longer is prose, and slow to read.
# A gap wider than either of these parts two labels. Both allow for the space of a monospaced font.
_SPACE_IN_HEIGHTS = 1.6
_SPACE_IN_LETTERS = 1.55
_MAX_LETTER = 64
_CAPTION_REACH = 240
# What an icon is not read as: two or more Latin letters or digits. Other scripts would match no rule, and look safe.
_WORD = r"[0-9A-Za-zÀ-ÖØ-öø-ž][0-9A-Za-zÀ-ÖØ-öø-ž.,:'’/@-]*[0-9A-Za-zÀ-ÖØ-öø-ž]"
_WORDS = re.compile(rf"{_WORD}(?: [&a€$£] {_WORD})*")
_DEBRIS = re.compile(r"[_|\u2500-\U0010ffff]")  # What underlines, carets, check boxes and icons are read as.


@dataclass(frozen=True)
class _Surface:
    """A patch of one colour, and the marks on it: letters, icons and other controls."""

    box: Box
    colour: Pixels
    marks: list[Box]

    @classmethod
    def at(cls, pixels: Pixels, point: Point, around: Box) -> Self | None:
        """The surface whose colour fills most of `around`, if the point is on it or on one of its marks."""
        sample = pixels[images.area(around)].reshape(-1, 3)
        if not len(sample) or min(point) < 0:
            return None
        colour = np.median(sample, axis=0).astype(np.uint8)
        top = max(point[1] - _REACH, 0)
        luma, red, blue = cv2.split(_distance(pixels[top : point[1] + _REACH], colour))
        distance = cv2.max(luma, cv2.max(red, blue) // 2)  # Colour is coded more coarsely.
        _, patches = cv2.connectedComponents((distance <= _SHADE).view(np.uint8), connectivity=4)
        votes = np.bincount(patches[images.area(around._replace(y=around.y - top))].ravel(), minlength=2)
        if not votes[1:].any():
            return None
        patch = (patches == 1 + votes[1:].argmax()).view(np.uint8)
        hull = cv2.convexHull(cv2.findContours(patch, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0])
        if cv2.pointPolygonTest(hull, (point[0], point[1] - top), False) < 0:
            return None
        inside = cv2.erode(cv2.fillConvexPoly(np.zeros_like(patch), hull, [1]), np.ones((3, 3), np.uint8))
        # Ringing is no ink: it is faint beside the stroke that causes it.
        strongest = cv2.dilate(distance, np.ones((9, 9), np.uint8))
        ink = (inside > 0) & (distance > _FAINTEST_INK) & (distance > strongest // 3)
        stats = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:].tolist()
        marks = [Box(x, top + y, width, height) for x, y, width, height, size in stats if size > 1]
        x, y, width, height = cv2.boundingRect(hull)
        return cls(Box(x, top + y, width, height), colour, marks)

    def line_through(self, seed: Box, space: float = math.inf) -> Box:
        """The run of marks that this one stands in, up to any gap wider than `space`."""
        near = [mark for mark in self.marks if _gap(mark, seed)[1] < 0 and _gap(mark, seed)[0] < 24]
        typical = max(float(np.percentile([mark.height for mark in near], 75)), 7)
        line, rest = seed, {mark for mark in self.marks if mark.height < 2 * typical}
        space = min(space, _SPACE_IN_HEIGHTS * typical)
        while joining := {mark for mark in rest if _gap(mark, line)[1] < 0 and _gap(mark, line)[0] <= space}:
            line, rest = images.union([line, *joining]), rest - joining
        return line


def label_at(pixels: Pixels, point: Point, read_line: LineReader) -> str | None:
    x, y = point
    surface = _Surface.at(pixels, point, Box(x - 20, y - 10, 41, 21))
    if surface is None:
        return None
    box = surface.box
    control = box.width <= _MAX_CONTROL.width and box.height <= _MAX_CONTROL.height
    if _is_empty_field(surface):
        return _caption(pixels, surface, read_line)
    if not surface.marks:
        return None
    nearest = min(surface.marks, key=lambda mark: max(_gap(mark, Box(x, y, 1, 1))))
    if control and (lines := _stacked_lines(surface)):
        words = [_read(pixels, line, box, read_line) for line in lines]
    else:  # Its surface does not set this text apart from others, so the pointer must be on it.
        words = [_text_under(pixels, surface, nearest, point, read_line)]
    if not all(words) or not any(word and _spells(word, nearest) for word in words):
        return None
    return " ".join(word.text for word in words if word)


def _text_under(pixels: Pixels, surface: _Surface, mark: Box, point: Point, read_line: LineReader) -> Word | None:
    if mark.height > _MAX_LETTER:
        return None
    line = surface.line_through(mark)
    word = _read(pixels, line, surface.box, read_line)
    # Only now is the width of a letter known, and with it the gap between one menu item and the next.
    if word and (item := surface.line_through(mark, _SPACE_IN_LETTERS * line.width / len(word.text))) != line:
        line, word = item, _read(pixels, item, surface.box, read_line)
    across, down = _gap(line, Box(*point, 1, 1))
    return word if across <= 2 and down <= line.height / 2 else None


def _stacked_lines(surface: _Surface) -> list[Box] | None:
    """The lines of a button's label, or None if the surface holds things side by side, as a toolbar does."""
    lines: list[Box] = []
    for mark in sorted(surface.marks, key=lambda mark: -mark.height):
        if mark.height > 4 and not any(max(_gap(mark, line)) < 0 for line in lines):
            lines.append(surface.line_through(mark))
    beside = any(_gap(a, b)[0] >= 0 or _gap(a, b)[1] > a.height for a in lines for b in lines)
    return None if beside or not 0 < len(lines) <= 3 else sorted(lines, key=lambda line: line.y)


def _spells(word: Word, mark: Box) -> bool:
    """Whether the mark is a letter of this text, and not an icon that stands close to it."""
    if _gap(mark, word.box)[1] >= 0:
        return False
    spans = [word.span(*match.span()) for match in _WORDS.finditer(word.text)]
    return any(span.x - 2 <= mark.centre[0] <= span.x + span.width + 2 for span in spans)


def _is_empty_field(surface: _Surface) -> bool:
    box = surface.box
    shaped = 12 <= box.height <= _MAX_CONTROL.height and box.width >= 2.5 * box.height
    caret_at_most = len(surface.marks) <= 1 and all(
        m.height > 1.5 * m.width and m.x < box.x + 24 for m in surface.marks
    )
    return shaped and caret_at_most


def _caption(pixels: Pixels, surface: _Surface, read_line: LineReader) -> str | None:
    """The text just above the field's left end, or else the nearest to its left."""
    field = surface.box
    corner = field.x - 6, field.y - 6
    page = _Surface.at(pixels, corner, Box(field.x - 12, field.y - 12, field.width + 24, 8))
    # A field is grey or has the colour of the page. A blank shape in a colour of its own could be anything.
    if page is None or min(np.ptp(surface.colour), cv2.absdiff(surface.colour, page.colour).max()) > 3 * _SHADE:
        return None
    marks = [mark for mark in page.marks if max(_gap(mark, field)) > 0]
    left = [m for m in marks if m.x < field.x and _gap(m, field)[1] < -2 and _gap(m, field)[0] < _CAPTION_REACH]
    above = [m for m in marks if m.y < field.y and abs(m.x - field.x) < 16 and 0 <= _gap(m, field)[1] < 20]
    candidates = [max(left, key=lambda mark: mark.x + mark.width)] if left else []
    if above:
        close_left = candidates and _gap(candidates[0], field)[0] < 40
        candidates.insert(len(candidates) if close_left else 0, max(above, key=lambda mark: mark.height))
    page = replace(page, marks=marks)
    for mark in candidates:
        # A mark as tall as the field is another control, whose text is its own.
        if mark.height < field.height and mark.width < field.width / 2:
            word = _read(pixels, page.line_through(mark), page.box, read_line)
            if word and _WORDS.search(word.text):
                return word.text
    return None


def _read(pixels: Pixels, line: Box, surface: Box, read_line: LineReader) -> Word | None:
    if line.width > _MAX_LINE * line.height:
        return None
    pad = max(line.height // 3, 3)  # Takes in the dots of umlauts, too.
    x, y = line.x - pad - surface.x, line.y - pad - surface.y
    box = images.clip((x, y, line.width + 2 * pad, line.height + 2 * pad), surface.width, surface.height)
    word = read_line(pixels, box._replace(x=box.x + surface.x, y=box.y + surface.y))
    if word.confidence < MIN_CONFIDENCE:
        return None
    letters = zip("".join(word.text.split()), word.centres, strict=True)
    centres = tuple(x for letter, x in letters if not _DEBRIS.match(letter))
    text = " ".join(_DEBRIS.sub(" ", word.text).split())
    return replace(word, text=text, centres=centres) if text else None


def _distance(pixels: Pixels, colour: Pixels) -> cv2.typing.MatLike:
    reference = cv2.cvtColor(colour.reshape(1, 1, 3), cv2.COLOR_BGR2YCrCb)
    converted = cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb)
    return cv2.absdiff(converted, cv2.repeat(reference, *converted.shape[:2]))


def _gap(a: Box, b: Box) -> tuple[int, int]:
    """The space between two boxes, across and down. It is negative where they overlap."""
    return max(a.x, b.x) - min(a.x + a.width, b.x + b.width), max(a.y, b.y) - min(a.y + a.height, b.y + b.height)
