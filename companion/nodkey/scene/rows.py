"""A target's row. Equal buttons stand in the rows of a list, so a label alone does not say which is meant."""

from collections.abc import Iterable

from nodkey.actions import Box, Point
from nodkey.scene import likeness, names
from nodkey.screen.frame import Frame
from nodkey.screen.words import Word

_REACH = 12  # From a point in a row to its top or bottom, up to 1080 lines.


def band(frame: Frame, point: Point, within: Box | None) -> Box:
    """Where to read. OCR needs some room around a line."""
    reach, across = 2 * _reach(frame), within or Box(0, 0, frame.width, frame.height)
    return Box(across.x, point[1] - reach, across.width, 2 * reach)


def texts(words: Iterable[Word], frame: Frame, point: Point, label: str | None) -> list[str]:
    """From left to right, without icons and without the target's own label."""

    def is_the_label(word: Word) -> bool:
        return label is not None and (names.is_name(label, word.text) or likeness.may_be_misread(label, word.text))

    at_its_height = (word for word in words if abs(word.box.centre[1] - point[1]) <= _reach(frame))
    written = sorted((word for word in at_its_height if any(map(str.isalnum, word.text))), key=lambda word: word.box.x)
    own = min(filter(is_the_label, written), key=lambda word: abs(word.box.centre[0] - point[0]), default=None)
    return [word.text for word in written if word is not own]


def is_untouched(changed: Iterable[Box], frame: Frame, point: Point) -> bool:
    reach = _reach(frame)
    return not any(box.y - reach <= point[1] < box.y + box.height + reach for box in changed)


def _reach(frame: Frame) -> int:
    return round(_REACH * max(frame.height / 1080, 1))
