"""Something on a card's frame to magnify."""

from dataclasses import dataclass
from typing import Literal

from nodkey.core.actions import Box, Point


@dataclass(frozen=True)
class CloseUp:
    """It is in pieces, so that a wide row can wrap as text does."""

    subject: Literal["target", "row", "last click", "last change", "addresses"]
    pieces: tuple[Box, ...]
    text_height: int  # By which the page scales it.
    point: Point | None = None
    has_more: bool = False  # Not all of it is in the pieces.
