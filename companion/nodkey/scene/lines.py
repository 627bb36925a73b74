"""Joins a surface's marks into lines of text, and reads those. A line that is in any doubt is not read at all."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median

import numpy as np

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.grounds import Surface, View, size_of
from nodkey.scene.placing import bottom, grouped, is_centred, right
from nodkey.screen import images
from nodkey.screen.images import gap, overlap

BoxReader = Callable[[Box], Word]

MIN_CONFIDENCE = 0.8
# Lengths are in heights of the text.
NEAR = 2  # The most padding that a control has, and the widest gap between an icon and its text.
ROW = 6  # The tallest row of a list, field or bar.
PROSE = 40  # A longer line is no label, and slow to read.
# A wider gap parts two labels. Each allows for the space of a monospaced font.
_SPACE_IN_HEIGHTS = 1.1
_SPACE_IN_SMALL_LETTERS = 1.3  # Until a line is read, its height may be that of its small letters.
_SPACE_IN_WIDTHS = 1.6
# From one baseline to the next.
_TIGHT_LINES = 1.7
_LOOSE_LINES = 2.2
_HALF_A_LETTER = 0.7  # Of the widest.

_UNSPACED = "\u3041-\u30ff\u4e00-\u9fff"  # Japanese and Chinese.
_LETTER = f"0-9A-Za-zÀ-ÖØ-öø-țµΑ-ω{_UNSPACED}"
_WORD = re.compile(rf"[{_LETTER}][.,:'’/@_()-]*[{_LETTER}]")  # An icon is read as one character at most.
# What underlines, carets, check boxes and icons are read as. An underscore is part of a file's name, though.
_DEBRIS = re.compile(
    rf"^x(?= )|_(?!\S*\.\w)|[|×\u2460-\u24ff]|(?![{_UNSPACED}\uff01-\uff5e])[\u2500-\U0010ffff]"
    rf"|(?<![{_UNSPACED}])[{_UNSPACED}](?![{_UNSPACED}])(?<!\d[元円])"
)
_NO_ICON = re.compile(rf"[$€£¥{_UNSPACED}]")
_BULLETS = ("•", "·")


@dataclass(frozen=True)
class Run:
    """Marks that stand in a line, from left to right."""

    marks: list[Box]

    @cached_property
    def box(self) -> Box:
        return images.union(self.marks)

    @cached_property
    def size(self) -> float:
        return size_of(self.marks)

    @cached_property
    def words(self) -> list[list[Box]]:
        return grouped(self.marks, self.size / 4)

    @property
    def last_letter(self) -> Box:
        return max(self.marks, key=lambda mark: (2 * mark.height > self.size, mark.x))

    @cached_property
    def baseline(self) -> float:
        """Most letters stand on it, and the others hang below."""
        feet = sorted(bottom(mark) for mark in self.marks if mark.height > self.size / 2)
        return feet[len(feet) // 3] if feet else bottom(self.box)


@dataclass(frozen=True)
class Line(Run):
    """A run that was read. Its marks are those of the text, without any icon at its ends."""

    text: str
    has_icon: bool


class Lines:
    """The text on one surface."""

    def __init__(self, view: View, surface: Surface, read_box: BoxReader) -> None:
        self.view = view
        self.surface = surface
        self.read_box = read_box
        self.letters = [mark for mark in surface.marks if mark.height > view.unit / 3 + 1]  # And icons, but no specks.

    def without(self, boxes: list[Box]) -> "Lines":
        """The same surface, less the marks that reach into these boxes."""
        marks = [mark for mark in self.surface.marks if not any(overlap(mark, box) for box in boxes)]
        return Lines(self.view, replace(self.surface, marks=marks), self.read_box)

    def run_through(self, seed: Box, space: float = np.inf) -> Run:
        """The marks in line with this one, up to any gap that is too wide for a space."""
        reach = 2 * max(seed.height, self.view.unit)
        row = [mark for mark in self.surface.marks if gap(mark, seed)[1] < 0 and mark.height < reach]
        near = [mark for mark in row if gap(mark, seed)[0] < reach]
        size = size_of(near)
        middle = median(mark.centre[1] for mark in near if 2 * mark.height > size or mark == seed)
        space = min(space, _SPACE_IN_SMALL_LETTERS * size)
        # A caret, or a line between two buttons, is thin and taller than any letter.
        letters = [
            mark
            for mark in self.surface.marks
            if abs(mark.centre[1] - middle) < _HALF_A_LETTER * size
            and mark.height < size * (1.4 if 3 * mark.width < size else 2)
        ]
        return Run(next(run for run in grouped({seed, *letters}, space) if seed in run))

    def through(self, seed: Box) -> Line | None:
        """The line that this mark stands in, as a letter or as an icon."""
        run = self.run_through(seed)
        # If it cannot be read, its neighbours may be to blame, as in a long menu bar.
        line = self._read(run) or self._read(self.run_through(seed, run.size))
        if line is None:
            return None
        # Only now is the width of a letter known, and with it the gap between one menu title and the next.
        inked = sum(images.union(word).width for word in line.words)
        letter = inked / len(line.text.replace(" ", ""))
        item = self.run_through(seed, min(_SPACE_IN_WIDTHS * letter, _SPACE_IN_HEIGHTS * line.size))
        return line if set(line.marks) <= set(item.marks) else self._read(item)

    def next_to(self, run: Run, side: int, reach: float = _LOOSE_LINES) -> Run | None:
        """The run above (-1) or below (1) this one, with its baseline at most `reach` heights away."""
        box, size, baseline = run.box, run.size, run.baseline
        marks = [
            mark
            for mark in self.surface.marks
            if gap(mark, box)[0] < 0 and size < 2 * mark.height < 3 * size
            if size < side * (bottom(mark) - baseline) < (reach + 1) * size
        ]
        if not marks:
            return None
        other = self.run_through(min(marks, key=lambda mark: abs(bottom(mark) - baseline)))
        return other if size < abs(other.baseline - baseline) <= reach * max(size, other.size) else None

    def with_wraps(self, line: Line) -> list[Line]:
        """The whole label, or nothing: "Cancel" may stand just above "membership"."""
        above, below = (self._stack(line, side) for side in (-1, 1))
        others = [*above, *below]
        centred = all(is_centred(each.box, line.box, line.size) for each in others)
        flush = all(abs(each.box.x - line.box.x) <= line.size / 2 for each in others)
        centred = centred and (is_centred(line.box, self.surface.box, line.size) or not flush)
        pair = len(others) == 1 and abs(others[0].baseline - line.baseline) <= _TIGHT_LINES * line.size

        def goes_on(upper: Line, lower: Line) -> bool:
            """The items of a list stand as close as the lines of a text, but each begins as the others do."""
            if lower.has_icon or lower.text.startswith(_BULLETS):
                return False
            in_the_middle = centred and is_centred(upper.box, lower.box, line.size)  # Now without their icons.
            return in_the_middle or pair or (lower.text[0].islower() and not upper.text[0].islower())

        label = [line]
        for side, runs in ((-1, above), (1, below)):
            last = line
            for run in runs:
                other = self._read(run)
                if other is None and (centred or pair):
                    return []
                if other is None or not goes_on(*(last, other)[::side]):
                    break
                label.append(other)
                last = other
        return sorted(label, key=lambda each: each.box.y)

    def _stack(self, line: Line, side: int) -> list[Run]:
        """Up to two runs on one side of the line that it could wrap to."""
        runs: list[Run] = [line]
        while len(runs) <= 2 and (other := self.next_to(runs[-1], side)):
            flush = any(abs(mark.x - line.box.x) <= line.size / 2 for mark in other.marks)
            if not ((flush and line.box.x - other.box.x < 3 * line.size) or is_centred(other.box, line.box, line.size)):
                break
            runs.append(other)
        return runs[1:]

    def _read(self, run: Run) -> Line | None:
        box, within = run.box, self.surface.box
        if not _HALF_A_LETTER * box.height < box.width <= PROSE * box.height:
            return None
        padded = images.widened(box, round(run.size / 4))  # That takes in the dots of umlauts, too.
        inside = images.clip(padded._replace(x=padded.x - within.x, y=padded.y - within.y), *within[2:])
        word = self.read_box(images.placed(within, inside))
        places = [index for index, character in enumerate(word.text) if not character.isspace()]
        centres = dict(zip(places, word.centres, strict=True))
        icons = _read_from_icons(run, word.text, centres)
        text = "".join(" " if index in icons else each for index, each in enumerate(_DEBRIS.sub(" ", word.text)))
        kept = {index: x for index, x in centres.items() if text[index] != " "}
        # Hebrew is read as zeros.
        if not (_WORD.search(text) and text.strip(" 0:")):
            return None
        marks = _read_marks(run, [*kept.values()])
        if not marks or fmean(word.sureness[index] for index in kept) < MIN_CONFIDENCE:
            return None
        return Line(marks, " ".join(text.split()), marks[0].x - box.x > run.size / 2)


def _read_from_icons(run: Run, text: str, centres: dict[int, int]) -> list[int]:
    """The characters that are drawings, as the Q before "Search" is. A letter would stand on the baseline."""
    found = []
    for end in map(images.union, (run.words[0], run.words[-1])):
        held = [index for index, x in centres.items() if end.x - 1 <= x <= right(end) + 1]
        drawn = bottom(end) > run.baseline + 1 and end.width > _HALF_A_LETTER * end.height and not is_wordlike(end)
        if drawn and len(held) == 1 and not _NO_ICON.match(text, held[0]):
            found += held
    return [index for index in found if index == 0 or not text[index].isalnum()]  # As the Q of "Plan Q" is no icon.


def _read_marks(run: Run, centres: list[int]) -> list[Box]:
    """The marks of the characters, or none if more than icons were passed over.

    The model skips letters that it lacks, and is sure of the rest: "Удалить PDF" is read as "PDF".
    """
    marks: list[Box] = []
    for word in run.words:
        box = images.union(word)
        if right(box) >= centres[0] and box.x <= centres[-1]:
            marks += [mark for mark in word if right(mark) > centres[0] - run.size * _HALF_A_LETTER]
        elif is_wordlike(box) and box.height > run.size / 2:
            return []
    columns = np.unique([x for mark in marks for x in range(mark.x, right(mark))])
    unread = np.abs(columns[:, None] - np.array(centres)).min(axis=1) > _HALF_A_LETTER * run.size
    return marks if unread.sum() <= run.size else []


def is_wordlike(box: Box) -> bool:
    """Whether it is too long to be an icon."""
    return box.width > 1.7 * box.height
