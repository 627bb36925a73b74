"""Where a routine's text stands among what OCR read. Whether it is that text is for scene/names.py to say."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from nodkey.core.actions import Box, Point
from nodkey.core.planner import PlannerError
from nodkey.core.words import Word
from nodkey.scene import names
from nodkey.scene.proofreading import SURE
from nodkey.screen import images
from nodkey.screen.images import gap

NEARER_BY = 1.5  # How much further from `near` the runner-up must be.
MIN_CONFIDENCE = 0.8
CERTAIN = 0.97  # Text with the pointer on it is read with less.
_FEWEST_LETTERS = 3  # Less may be an icon, a unit or a column's heading.
_NEARLY = 0.8  # Of a line's height. OCR's boxes vary by the rest.
# These three gaps are in line heights.
NEIGHBOUR_GAP = 1.5  # Further apart, letters are not of one word, nor titles of one menu bar.
VALUE_GAP = 12  # How far right of its label a value may stand.
CAPTION_GAP = 8  # How far below `near` a target may stand that is not on its line.

QUOTES = '"“„«»'
_UNSPACED = "\u3040-\u9fff"  # Japanese and Chinese, and what icons are read as.
_PIECE = re.compile(rf"[{_UNSPACED}]+|[^\s|{_UNSPACED}]+")
_ICON = re.compile(rf"[\W_]+|[{_UNSPACED}]")

Line = list[Word]
Finder = Callable[[str, str], list[tuple[int, int]]]


class NotOnScreen(PlannerError):
    """The screen does not show what a step needs."""

    code = "text_not_found"
    pointer_aside: Point | None = None  # Where the pointer would be out of the way, if it may be the cause.


@dataclass(frozen=True)
class Match:
    box: Box
    text: str
    cell: Word  # All the text that it stands in, up to a wide gap on either side.
    alone: bool  # The match is the whole cell, but for icons.
    in_a_word: bool


def pieces(phrase: Word) -> list[Word]:
    """The single words of a phrase, less any caret."""
    letters = [at for at, letter in enumerate(phrase.text) if not letter.isspace()]
    placed = zip(letters[1:], pairwise(phrase.centres), strict=False)
    # OCR reads across an icon or a border without a space.
    cuts = [
        0,
        *(at for at, (left, right) in placed if right - left > NEIGHBOUR_GAP * phrase.box.height),
        len(phrase.text),
    ]
    words = (word for start, end in pairwise(cuts) for word in _PIECE.finditer(phrase.text, start, end))
    return [Word(word[0], phrase.span(*word.span()), phrase.confidence) for word in words]


def lines(words: Iterable[Word]) -> list[Line]:
    """Single words, from the top and from the left. OCR joins and parts its runs differently at each look."""
    found: list[list[Word]] = []
    for phrase in sorted(words, key=lambda phrase: phrase.box.x):
        line = next(
            (line for line in found if same_line(line[-1].box, phrase.box) and _follows(line[-1], phrase)), None
        )
        if line is None:
            found.append([phrase])
        else:
            line.append(phrase)
    found.sort(key=lambda line: line[0].box.centre[1])
    split = ([piece for phrase in line for piece in pieces(phrase)] for line in found)
    return [line for line in split if line]


def cells(line: Line) -> list[Line]:
    found = [line[:1]]
    for before, word in pairwise(line):
        if gap(before.box, word.box)[0] > 0.9 * min(before.box.height, word.box.height):
            found.append([])
        found[-1].append(word)
    return found


def within(among: Iterable[Line], box: Box) -> list[Line]:
    inside = ([word for word in line if box.contains(word.box.centre)] for line in among)
    return [line for line in inside if any(any(map(str.isalnum, word.text)) for word in line)]


def cell_texts(among: Iterable[Line]) -> list[Word]:
    return [joined(without_icons(cell)) for line in among for cell in cells(line)]


def is_worded(text: str) -> bool:
    return sum(map(str.isalpha, text)) >= _FEWEST_LETTERS


def without_icons(cell: Line) -> Line:
    """The cell without the icons at its ends."""
    real = [index for index, word in enumerate(cell) if not _ICON.fullmatch(word.text)]
    if len(real) > 1 and _is_a_misread_icon(cell[real[0]]):
        del real[0]
    return cell[real[0] : real[-1] + 1] if real else cell


def _is_a_misread_icon(word: Word) -> bool:
    return len(word.text) == 1 and word.confidence < MIN_CONFIDENCE and word.box.width > _NEARLY * word.box.height


def joined(words: Sequence[Word]) -> Word:
    box = images.union([word.box for word in words])
    confidence = min(word.confidence for word in words)
    return Word(" ".join(word.text for word in words), box, confidence)


def matches(among: Iterable[Line], text: str) -> list[Match]:
    """Each place where the text stands as words of its own."""
    return [match for match in mentions(among, text, names.spans) if not match.in_a_word]


def mentions(among: Iterable[Line], text: str, spans: Finder) -> list[Match]:
    """Each place of the text, even within a word. For a check, a file's name in its path will do."""
    found = []
    for line in among:
        texts = [word.text + ("\t" if word is cell[-1] else " ") for cell in cells(line) for word in cell]
        for start, end in spans(text, "".join(texts)):
            placed = zip(line, accumulate(map(len, texts), initial=0), strict=False)
            touched = [(word, at) for word, at in placed if at < end and start < at + len(word.text)]
            found.append(_match(line, {word: _part(word, start - at, end - at) for word, at in touched}))
    return found


def _part(word: Word, start: int, end: int) -> Word:
    start, end = max(start, 0), min(end, len(word.text))
    if names.is_name(word.text[start:end], word.text):
        return word
    return Word(word.text[start:end], word.span(start, end), word.confidence)


def _match(line: Line, parts: dict[Word, Word]) -> Match:
    cell = without_icons([word for cell in cells(line) if any(word in parts for word in cell) for word in cell])
    own = joined([*parts.values()])
    alone = all(parts.get(word) == word for word in cell)
    in_a_word = any(parts[word] != word for word in parts)
    return Match(own.box, own.text, joined(cell), alone, in_a_word)


def best(found: Sequence[Match]) -> list[Box]:
    """A label that is exactly the text wins over a line that contains it."""
    return [match.box for match in found if match.alone] or [match.box for match in found]


def beside(among: Sequence[Line], boxes: Sequence[Box], landmark: Box) -> list[Box]:
    """The boxes that belong to the landmark: on its line, or else just below it with no other row's name between."""
    found = [box for box in boxes if same_line(box, landmark)]
    rivals = found or boxes
    found = found or [box for box in boxes if _captioned_by(among, box, landmark)]
    nearest = min((math.dist(box.centre, landmark.centre) for box in found), default=-1)
    return [box for box in rivals if math.dist(box.centre, landmark.centre) <= nearest * NEARER_BY]


def at_a_distance(boxes: Sequence[Box], landmark: Box, away: Point) -> list[Box]:
    """The boxes that stand as the recorded one did. A table's columns may have become somewhat wider or narrower."""
    return [
        box
        for box in boxes
        if abs(distance(landmark, box)[0] - away[0]) <= abs(away[0]) / 4 + 2 * box.height
        and 2 * abs(distance(landmark, box)[1] - away[1]) <= box.height
    ]


def distance(landmark: Box, box: Box) -> Point:
    """The distance is between left ends, which stay put when a text's length changes."""
    return box.x - landmark.x, box.centre[1] - landmark.centre[1]


def _captioned_by(among: Sequence[Line], box: Box, landmark: Box) -> bool:
    across, down = gap(box, landmark)
    if box.y < landmark.y or down > CAPTION_GAP * landmark.height or across > 2 * landmark.height:
        return False
    return not any(
        gap(word.box, landmark)[0] < 0
        and max(gap(word.box, box)) >= 0
        and not same_line(word.box, landmark)
        and landmark.y < word.box.y < box.y + box.height
        and word.box.height > _NEARLY * landmark.height
        for line in among
        for word in line
    )


class Reading(NamedTuple):
    text: str
    box: Box
    is_sure: bool  # OCR was sure of every character.


def text_after(words: Sequence[Word], label: Box) -> Reading:
    for phrase in sorted((phrase for phrase in words if same_line(phrase.box, label)), key=lambda phrase: phrase.box.x):
        following = [piece for piece in _spelt(phrase) if piece.box.centre[0] > label.x + label.width]
        if following and gap(following[0].box, label)[0] <= VALUE_GAP * label.height:
            return _legible(following)
    raise NotOnScreen("No text follows it on its line.")


def text_at(words: Sequence[Word], point: Point) -> Reading:
    return _legible([piece for phrase in words if phrase.box.contains(point) for piece in _spelt(phrase)])


def _spelt(phrase: Word) -> list[Word]:
    found = re.finditer(r"\S+", phrase.text.rstrip("| "))
    return [
        Word(word[0], phrase.span(*word.span()), phrase.confidence, sureness=phrase.sureness[slice(*word.span())])
        for word in found
    ]


def _legible(words: Sequence[Word]) -> Reading:
    if not words or any(word.confidence < MIN_CONFIDENCE for word in words):
        raise NotOnScreen("The text there cannot be read with confidence.")
    weakest = min(min(word.sureness, default=word.confidence) for word in words)
    whole = joined(words)
    return Reading(whole.text, whole.box, weakest >= SURE)


def same_line(box: Box, other: Box) -> bool:
    return abs(box.centre[1] - other.centre[1]) * 2 <= min(box.height, other.height)


def _follows(phrase: Word, other: Word) -> bool:
    return other.box.x >= phrase.box.centre[0]
