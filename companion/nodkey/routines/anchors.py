"""Finds the one place that a routine's text means, or says why there is none."""

import math
import re
from collections.abc import Sequence

from nodkey.actions import Box, Point
from nodkey.planner import PlannerError
from nodkey.screen.ocr import Word, find

NEARER_BY = 1.5  # How much further from `near` the runner-up must be.
MIN_CONFIDENCE = 0.8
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
        boxes = tuple(box for box in boxes if same_line(box, landmark)) or boxes
        nearest = min(math.dist(box.centre, landmark.centre) for box in boxes)
        boxes = tuple(box for box in boxes if math.dist(box.centre, landmark.centre) <= nearest * NEARER_BY)
    if len(boxes) > 1:
        where = f'near "{near}"' if near else "on the screen"
        message = f'"{text}" is {where} {len(boxes)} times. Use longer text, or name what is beside it with near.'
        raise Lost(message, code="text_ambiguous")
    return boxes[0]


def pieces(run: Word) -> list[Word]:
    """The single words of a run of text, less any caret at its end."""
    found = re.finditer(r"\S+", run.text.rstrip("| "))
    return [Word(word[0], run.span(*word.span()), run.confidence) for word in found]


def text_after(words: Sequence[Word], label: Box) -> str:
    for run in sorted((run for run in words if same_line(run.box, label)), key=lambda run: run.box.x):
        following = [piece for piece in pieces(run) if piece.box.centre[0] > _right(label)]
        if following and following[0].box.x - _right(label) <= VALUE_GAP * label.height:
            return _legible(following)
    raise Lost("No text follows it on its line.")


def text_at(words: Sequence[Word], point: Point) -> str:
    return _legible([piece for run in words if run.box.contains(point) for piece in pieces(run)])


def _legible(words: Sequence[Word]) -> str:
    if not words or any(word.confidence < MIN_CONFIDENCE for word in words):
        raise Lost("The text there cannot be read with confidence.")
    return " ".join(word.text for word in words)


def same_line(box: Box, other: Box) -> bool:
    return abs(box.centre[1] - other.centre[1]) * 2 <= max(box.height, other.height)


def _right(box: Box) -> int:
    return box.x + box.width
