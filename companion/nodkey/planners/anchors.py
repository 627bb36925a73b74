"""Finds the one place that a routine's text means, or says why there is none."""

import math
from collections.abc import Sequence

from nodkey.actions import Box, Point
from nodkey.planners.contract import PlannerError
from nodkey.screen.ocr import Word, find

NEARER_BY = 1.5  # How much further from `near` the runner-up must be.
PHRASE_GAP = 1.0  # In line heights. A wider gap is another label or column.
VALUE_GAP = 12  # In line heights: how far right of its label a value may stand.


class Lost(PlannerError):
    """The screen does not show what a step needs."""

    code = "text_not_found"


def locate(words: Sequence[Word], text: str, near: str = "") -> Box:
    boxes = find(words, text)
    if not boxes:
        raise Lost(f'"{text}" is not on the screen.')
    if near:
        landmark = locate(words, near)
        # In a table, the button on the landmark's row is hardly nearer than the one on the next.
        boxes = tuple(box for box in boxes if _same_line(box, landmark)) or boxes
        nearest = min(math.dist(box.centre, landmark.centre) for box in boxes)
        boxes = tuple(box for box in boxes if math.dist(box.centre, landmark.centre) <= nearest * NEARER_BY)
    if len(boxes) > 1:
        where = f'near "{near}"' if near else "on the screen"
        message = f'"{text}" is {where} {len(boxes)} times. Use longer text, or name what is beside it with near.'
        raise Lost(message, code="text_ambiguous")
    return boxes[0]


def phrases(words: Sequence[Word]) -> list[Word]:
    """Words that stand together on a line, joined."""
    found: list[Word] = []
    for word in sorted(words, key=lambda word: word.box.x):
        for index, phrase in enumerate(found):
            if _same_line(word.box, phrase.box) and word.box.x - _right(phrase.box) <= PHRASE_GAP * word.box.height:
                top = min(phrase.box.y, word.box.y)
                bottom = max(box.y + box.height for box in (phrase.box, word.box))
                box = Box(phrase.box.x, top, _right(word.box) - phrase.box.x, bottom - top)
                found[index] = Word(f"{phrase.text} {word.text}", box, min(phrase.confidence, word.confidence))
                break
        else:
            found.append(word)
    return found


def text_after(words: Sequence[Word], label: Box) -> str:
    following = phrases([word for word in words if _same_line(word.box, label) and word.box.centre[0] > _right(label)])
    if not following or following[0].box.x - _right(label) > VALUE_GAP * label.height:
        raise Lost("No text follows it on its line.")
    return following[0].text


def text_at(words: Sequence[Word], point: Point) -> str:
    for phrase in phrases(words):
        if phrase.box.contains(point):
            return phrase.text
    raise Lost("There is no text at that offset.")


def _same_line(box: Box, other: Box) -> bool:
    return abs(box.centre[1] - other.centre[1]) * 2 <= max(box.height, other.height)


def _right(box: Box) -> int:
    return box.x + box.width
