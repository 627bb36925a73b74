"""Reads a picture a little at a time, and reads a line again only once its pixels have changed.

Only the OCR process holds pages. A change is what the guard calls one, which can miss a stroke in small, pale print.
So only a whole frame is read from memory, and a box never is.
"""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from nodkey.core.actions import Box
from nodkey.core.words import READINGS_AT_ONCE, Word
from nodkey.screen import difference, images
from nodkey.screen.difference import Picture, Tiles
from nodkey.screen.images import Pixels

MIN_CONFIDENCE = 0.5
# The detector's memory grows with its input, so it gets bands. Text up to twice the margin in height is whole in one.
_BAND_PIXELS = 1920 * 384
_MARGIN = 32
_PIXELS_TO_A_HEIGHT = 8_000  # Searching these takes as long as reading a square of text.
_SAME_ROW = 10  # Lines whose tops are closer than this go from left to right.


class Recogniser(Protocol):
    def find_lines(self, pixels: Pixels, band: Box) -> list[Box]: ...

    def read_line(self, pixels: Pixels, box: Box) -> Word: ...


@dataclass
class Page:
    box: Box
    unsearched: list[Box]
    unread: list[Box] = field(default_factory=list)  # Lines that have been found.
    lines: list[Word] = field(default_factory=list)

    @property
    def left(self) -> list[Box]:
        return [*self.unread, *self.unsearched]

    @property
    def words(self) -> list[Word]:
        """From top to bottom."""
        rows: list[list[Word]] = []
        for word in sorted(self.lines, key=lambda word: word.box.y):
            if not rows or word.box.y - rows[-1][-1].box.y >= _SAME_ROW:
                rows.append([])
            rows[-1].append(word)
        in_order = (word for row in rows for word in sorted(row, key=lambda word: word.box.x))
        return [word for word in in_order if word.text and word.confidence >= MIN_CONFIDENCE]

    def after(self, changes: Sequence[Box]) -> "Page":
        """The page of a later frame, less all that those changes touch."""
        found = [*self.unread, *(line.box for line in self.lines)]
        touched = {box for box in found if any(images.overlap(box, change) for change in changes)}
        unread = [box for box in self.unread if box not in touched]
        lines = [line for line in self.lines if line.box not in touched]
        return Page(self.box, [*self.unsearched, *changes, *touched], unread, lines)

    def advance(self, recogniser: Recogniser, pixels: Pixels, first_row: int = 0) -> float:
        """Reads one line, or searches one band for lines. It works down from `first_row`, and then from the top.

        Returns the work, as the length of a line that takes as long to read, in its own heights.
        """
        following = min(self.left, key=lambda box: (_bottom(box) <= first_row, box.y))
        if following in self.unread:
            self.unread.remove(following)
            self.lines.append(recogniser.read_line(pixels, following))
            return following.width / following.height
        top = first_row if following.y < first_row < _bottom(following) else following.y
        band, end = self._band_from(top)
        self._search(recogniser, pixels, band, top, end)
        return band.area / _PIXELS_TO_A_HEIGHT

    def _search(self, recogniser: Recogniser, pixels: Pixels, band: Box, top: int, end: int) -> None:
        found = [line for line in recogniser.find_lines(pixels, band) if top <= line.centre[1] < end]
        known = [*self.unread, *(line.box for line in self.lines)]
        # A new line may have grown out of a known one, which is then found anew, in however many pieces.
        taken = [line for line in found if any(images.overlap(line, box) for box in self.unsearched)]
        replaced: set[Box] = set()
        while more := {box for box in known if box not in replaced and any(_is_same(box, line) for line in taken)}:
            replaced |= more
            taken += [line for line in found if line not in taken and any(_is_same(box, line) for box in more)]
        self.unread = [*(box for box in self.unread if box not in replaced), *taken]
        self.lines = [line for line in self.lines if line.box not in replaced]
        self.unsearched = [rest for box in self.unsearched for rest in _outside(box, top, end)]

    def _band_from(self, top: int) -> tuple[Box, int]:
        """The band in which to search, and the row up to which the lines that it finds are its own."""
        end = top
        for box in sorted(self.unsearched, key=lambda box: box.y):
            if box.y <= end + 2 * _MARGIN:
                end = max(end, _bottom(box))
        band_top = max(top - _MARGIN, self.box.y)
        highest = max(_BAND_PIXELS // self.box.width // _MARGIN, 6) * _MARGIN
        bottom = min(end + _MARGIN, _bottom(self.box))
        if bottom > band_top + highest:
            bottom = band_top + highest
            end = bottom - _MARGIN
        return self.box._replace(y=band_top, height=bottom - band_top), end


class Pages:
    def __init__(self) -> None:
        # Each with the pixels that were read.
        self._wholes: OrderedDict[Hashable, tuple[Page, Picture]] = OrderedDict()
        self._parts: OrderedDict[Hashable, Page] = OrderedDict()

    def of(self, jpeg: bytes, box: Box, is_whole: bool) -> Page:
        """The page as far as it has been read. A whole frame's begins from the kept one that is most like it."""
        kept = self._wholes if is_whole else self._parts
        key = jpeg, box
        if is_whole and key not in kept:
            self._wholes[key] = self._begin(Picture.of(jpeg), box)
        elif key not in kept:
            self._parts[key] = Page(box, [box])
        kept.move_to_end(key)
        if len(kept) > READINGS_AT_ONCE:
            kept.popitem(last=False)
        return self._wholes[key][0] if is_whole else self._parts[key]

    def _begin(self, now: Picture, box: Box) -> tuple[Page, Picture]:
        earlier = [(page, was, _changed(was, now)) for page, was in self._wholes.values() if was.size == now.size]
        if not earlier:
            return Page(box, [box]), now
        page, was, tiles = min(reversed(earlier), key=lambda each: each[2].sum())
        changes = [images.clip(each, *now.size) for each in difference.regions(tiles, reach=1)]
        # What has not changed keeps its first pixels, so that a slow fade adds up.
        return page.after(changes), was.updated(now, tiles) if changes else was


def _changed(was: Picture, now: Picture) -> Tiles:
    return difference.changed(was, now, difference.noise_between(was, now))


def _bottom(box: Box) -> int:
    return box.y + box.height


def _is_same(one: Box, other: Box) -> bool:
    """Whether two boxes hold some of the same text. Those of neighbouring lines overlap only at their edges."""
    across, down = images.gap(one, other)
    return -max(across, down) > min(one.height, other.height) / 2


def _outside(box: Box, top: int, end: int) -> list[Box]:
    above = box._replace(height=min(_bottom(box), top) - box.y)
    below = box._replace(y=max(box.y, end), height=_bottom(box) - max(box.y, end))
    return [each for each in (above, below) if each.height > 0]
