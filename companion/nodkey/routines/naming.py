"""Names a point of a recorded frame so that a replay finds it again, and checks that by finding it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from nodkey.core.actions import Box, Point
from nodkey.core.errors import Invalid
from nodkey.core.words import Word
from nodkey.policy.labels import Meaning, meaning
from nodkey.routines import anchors, places
from nodkey.routines.anchors import NEIGHBOUR_GAP, NotOnScreen
from nodkey.routines.hindsight import Hindsight
from nodkey.routines.landmarks import MAX_CHARACTERS, Landmarks
from nodkey.routines.look import Look
from nodkey.routines.places import SoughtTarget
from nodkey.scene.likeness import resembles, skeleton
from nodkey.scene.names import SHORTCUT
from nodkey.scene.rows import Row
from nodkey.screen.images import gap

MAX_OFFSET = 600  # Text further off than this may well be in another window.
_MANY_WORDS = 4  # So many are a bar of menus or a sentence, and no one label.
_LONG_WORD = 4
_CLOSE = 4  # In line heights, from an icon to its caption.
_MARGIN = 4  # Pixels around a text in which a click is on it.
_PADDING = 120  # How far from its label a button may have been clicked.


class TargetNamer:
    def __init__(self, look: Look, window: Box, landmarks: Landmarks, hindsight: Hindsight) -> None:
        self._look = look
        self._landmarks = landmarks
        self._hindsight = hindsight
        self._lines = self._look.within(window)
        self._cells = anchors.cell_texts(self._lines)
        self._phrases = landmarks.phrases(look, self._lines)

    async def target(
        self, point: Point, verb: str, expected: str | None = None, then_types: bool = False
    ) -> SoughtTarget:
        """Name the point by its label if it has one. Otherwise name it by other text, and by how it looks."""
        target = await self._look.scene.target(point)
        written_in = target.shape in ("field", "entry", "body") or (target.shape == "cell" and not target.text)
        blank = written_in or places.is_plain(self._look, point)
        row = Row.at(self._look.scene.frame, point)
        content = (cell for cell in self._cells if row.holds(cell.box.centre[1]) and self._hindsight.types_over(cell))
        # What is typed over right after the click is a field's content, and no row's name.
        if written_in or (blank and then_types and any(content)):
            return replace(self.offset(point, verb, target.text if target.shape == "field" else None), blank=True)
        for label in self._labels(point, target.text, expected):
            for place in self._with_neighbours(label):
                with suppress(NotOnScreen):
                    aimed, doubts = await places.aim(self._look, place)
                    sure = not doubts or self._identifies_a_row(Word(place.near, label.box, 1))
                    if sure and label.box.contains(aimed):
                        return place
        if blank:
            return replace(self.offset(point, verb, in_a_row=True), blank=True)
        place = self.offset(point, verb, in_a_row=True, reach=math.inf)
        return replace(place, picture=places.picture(self._look, point))

    def offset(
        self, point: Point, verb: str, caption: str | None = None, in_a_row: bool = False, reach: float = MAX_OFFSET
    ) -> SoughtTarget:
        """A row's name comes first even if the run erases it, since any other text would lead to the next row."""

        def how_far(word: Word) -> float:
            return math.hypot(*(max(each, 0) for each in gap(word.box, Box(*point, 1, 1))))

        def rank(word: Word) -> tuple[bool, bool, float]:
            captions = skeleton(word.text) == skeleton(caption or "") and not self._hindsight.erases_at_once(word)
            return not captions, self._hindsight.erases(word), how_far(word)

        height = 2 * Row.at(self._look.scene.frame, point).reach
        row = self._row_names(Box(point[0], point[1] - height // 2, 1, height)) if in_a_row else []
        # One misread word would lose a long line, so its nearest long word comes first.
        lasting = [
            each
            for phrase in sorted(self._phrases, key=rank)
            for each in (*sorted(self._long_words(phrase), key=how_far), phrase)
            if not any(map(str.isdigit, each.text))
        ]
        elsewhere = sorted(self._landmarks.phrases(self._look, self._look.lines), key=how_far)
        # An icon or a box to tick belongs to its row, unless a caption stands closer.
        identifying = [word for word in row if self._identifies_a_row(word) or how_far(word) < _CLOSE * word.box.height]
        for word in (*identifying, *row, *lasting, *elsewhere):
            with suppress(NotOnScreen):
                box, _ = places.locate(self._look, SoughtTarget(word.text))
                place = SoughtTarget(word.text, offset=(point[0] - box.centre[0], point[1] - box.centre[1]))
                sure = self._identifies_a_row(word) or not places.locate(self._look, place).doubts
                if sure and word.box.contains(box.centre) and (word in row or math.dist(box.centre, point) <= reach):
                    return place
        raise Invalid(f"there is no unambiguous text within {MAX_OFFSET} pixels of its {verb} at {point}.")

    def _labels(self, point: Point, read: str | None, expected: str | None) -> Iterator[Word]:
        spot = Box(*point, 1, 1)
        for value in self._landmarks.values_in(self._lines):
            is_meant = max(gap(value.box, spot)) < _MARGIN or skeleton(value.text) == skeleton(read or "")
            if is_meant and max(gap(value.box, spot)) < _PADDING:
                yield value
        if expected and not self._look.find(expected):  # Under the pointer, its proposer read it better than OCR.
            spoilt = (cell.box for cell in self._look.misread(expected) if cell.box.contains(point))
            yield from (Word(expected, box, 1) for box in spoilt)
        if text := SHORTCUT.sub("", read or "").lstrip("×✕✓ "):
            found = min(self._look.find(text), key=lambda match: max(gap(match.box, spot)), default=None)
            if found and max(gap(found.box, spot)) < _PADDING and len(text) <= MAX_CHARACTERS:
                yield Word(text, found.box, 1)
        for cell in (cell for cell in self._cells if cell.box.contains(point) and _usable(cell)):
            words = [word for line in self._lines for word in line if cell.box.contains(word.box.centre)]
            word = min(words, key=lambda word: gap(word.box, spot)[0])
            # OCR joins a row of menus or buttons, and their middle would be another's.
            if len(words) >= _MANY_WORDS and cell.text.istitle():
                yield word
            elif word.box.contains(cell.box.centre) or resembles(read or "", cell.text):
                yield cell

    def _with_neighbours(self, label: Word) -> Iterator[SoughtTarget]:
        """What names the label's row comes first, even if no other row has this label today."""
        row = self._row_names(label.box)
        is_value = self._landmarks.holds_a_value(label.text)
        acts = meaning(label.text).consequences or (meaning(label.text).harmless and "." not in label.text)
        identifying = [
            word for word in row if self._landmarks.holds_a_value(word.text) or (acts and self._identifies_a_row(word))
        ]
        bar = [word for word in self._beside(label.box) if self._landmarks.phrases(self._look, [[word]])]
        neighbours = [*identifying, *bar]
        if meaning(label.text).consequences:
            # A dialog's other buttons are no name of a row.
            neighbours += [word for word in row if meaning(word.text) == Meaning()]
        if not is_value:
            for word in neighbours:
                yield SoughtTarget(label.text, word.text, anchors.distance(word.box, label.box))
        yield SoughtTarget(label.text)
        others = [word for word in self._phrases if max(gap(word.box, label.box)) >= 0]
        others.sort(key=lambda word: (self._hindsight.erases(word), math.dist(word.box.centre, label.box.centre)))
        for word in (*row, *others):
            yield SoughtTarget(label.text, word.text, anchors.distance(word.box, label.box))

    def _long_words(self, phrase: Word) -> list[Word]:
        words = [word for line in self._lines for word in line if phrase.box.contains(word.box.centre)]
        return [word for word in words if len(word.text) >= _LONG_WORD] if len(words) > _MANY_WORDS else []

    def _beside(self, box: Box) -> list[Word]:
        words = (word for line in self._lines for word in line if anchors.same_line(word.box, box))
        return [word for word in words if 0 <= gap(word.box, box)[0] < NEIGHBOUR_GAP * box.height]

    def _row_names(self, box: Box) -> list[Word]:
        """The other text on the box's line: a parameter first, then a code, then a name. An amount names nothing."""
        values = self._landmarks.values_in(self._lines)
        words = [word for line in self._lines for word in line if self._identifies_a_row(word)]
        names = [cell for cell in self._cells if anchors.is_worded(cell.text) and not self._look.is_passing(cell.box)]
        names = [cell for cell in names if not (SHORTCUT.match(cell.text) or self._landmarks.holds_a_value(cell.text))]
        names.sort(key=lambda cell: gap(cell.box, box)[0])
        return [
            word
            for word in dict.fromkeys([*values, *filter(self._identifies_a_row, self._cells), *words, *names])
            if anchors.same_line(word.box, box) and gap(word.box, box)[0] >= 0
            if word in values or (_usable(word) and not self._look.is_under_the_pointer(word.box))
        ]

    def _identifies_a_row(self, word: Word) -> bool:
        """Whether the word is a parameter's value or a code, either of which tells one row from the others."""
        is_code = " " not in word.text and any(map(str.isalpha, word.text)) and sum(map(str.isdigit, word.text)) > 1
        return self._landmarks.holds_a_value(word.text) or (is_code and not SHORTCUT.match(word.text))


def _usable(word: Word) -> bool:
    # A lone character is as likely to be the pointer or an icon.
    legible = word.confidence >= anchors.MIN_CONFIDENCE and sum(map(str.isalnum, word.text)) >= 2
    return legible and len(word.text) <= MAX_CHARACTERS and not set(word.text) & set("<>\\^~")
