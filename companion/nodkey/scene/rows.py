"""A target's row. Equal buttons stand in the rows of a list, so a label alone does not say which is meant."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.core.words import Word
from nodkey.scene import likeness, names
from nodkey.screen import images

QUESTION_MARK = re.compile(r"[?？](?![a-z])")  # One in an address asks nothing.
_LINE_REACH = 12  # From a point in a line of text to its top or bottom, up to 1080 lines.
_REPEAT_REACH = 12  # In line reaches: how far off the same button of the next row may be.


@dataclass(frozen=True)
class Row:
    point: Point
    reach: int  # From the point to the row's top or bottom.

    @classmethod
    def at(cls, frame: Frame, point: Point) -> Self:
        """The row of one line at the point."""
        return cls(point, round(_LINE_REACH * max(frame.height / 1080, 1)))

    @property
    def column(self) -> Box:
        """Where to look for the same control in the rows above and below."""
        return images.widened(Box(*self.point, 0, 0), _REPEAT_REACH * self.reach)

    def between_repeats(self, label: str, column: Iterable[Word]) -> Self:
        """A row of several lines reaches half way to the next one."""
        x, y = self.point
        repeats = (word.box for word in column if names.is_label(label, word.text))
        distances = [abs(box.centre[1] - y) for box in repeats if abs(box.centre[0] - x) <= box.width]
        nearest = min((distance for distance in distances if distance > 2 * self.reach), default=0)
        return type(self)(self.point, max(self.reach, nearest // 2))

    def band(self, within: Box) -> Box:
        """Where to read the row. OCR needs some room around a line."""
        return Box(within.x, self.point[1] - 2 * self.reach, within.width, 4 * self.reach)

    def holds(self, y: int) -> bool:
        return abs(y - self.point[1]) <= self.reach

    def contains(self, box: Box) -> bool:
        return self.holds(box.centre[1]) and box.height <= self.band(box).height

    def written(self, words: Iterable[Word]) -> list[Word]:
        """The words that stand in this row, from left to right and without icons."""
        own = (word for word in words if self.holds(word.box.centre[1]) and any(map(str.isalnum, word.text)))
        return sorted(own, key=lambda word: word.box.x)

    def texts(self, words: Iterable[Word], label: str | None) -> list[str]:
        """The row's texts from left to right, without icons and without the target's own label."""

        def is_the_label(word: Word) -> bool:
            if label is None or not images.widened(word.box, 4 * self.reach).contains(self.point):
                return False
            return names.is_label(label, word.text) or likeness.may_be_misread(label, word.text)

        return [word.text for word in self.written(words) if not is_the_label(word)]

    def is_untouched(self, changed: Iterable[Box]) -> bool:
        return not any(box.y - self.reach <= self.point[1] < box.y + box.height + self.reach for box in changed)
