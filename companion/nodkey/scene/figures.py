"""Figures that keep changing, such as a live price. The guard excuses them, so a consequence's card must name them."""

import re
from collections.abc import Iterable, Sequence

from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.core.words import Word
from nodkey.screen import images
from nodkey.screen.images import gap

_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_TIME_OF_DAY = re.compile(r"\d\d?(?::[0-5]\d){1,2}")
_NAME_REACH = 6  # In heights of the changing part. What names a figure stands beside it.


def around(frame: Frame, changing: Box) -> Box:
    """Where to read a changing figure, together with what names it."""
    x, y, width, height = images.widened(changing, 8)
    reach = _NAME_REACH * min(height, frame.height // 20)
    return Box(x - reach, y, width + 2 * reach, height)


def among(words: Iterable[Word], changing: Box) -> Sequence[Word]:
    """The lines in which a number changes. A clock is no figure."""

    def has_one(word: Word) -> bool:
        numbers = (found for found in _NUMBER.finditer(word.text) if not _TIME_OF_DAY.fullmatch(found[0]))
        return any(max(gap(word.span(*found.span()), changing)) < 0 for found in numbers)

    return [*filter(has_one, words)]
