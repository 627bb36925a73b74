"""How boxes lie to one another."""

from collections.abc import Iterable
from math import inf

from nodkey.core.actions import Box
from nodkey.screen.images import gap


def right(box: Box) -> int:
    return box.x + box.width


def bottom(box: Box) -> int:
    return box.y + box.height


def is_level(a: Box, b: Box) -> bool:
    """Whether they stand in one row."""
    return -2 * gap(a, b)[1] > min(a.height, b.height)


def is_centred(box: Box, on: Box, size: float) -> bool:
    return abs(box.centre[0] - on.centre[0]) <= size / 2


def grouped(boxes: Iterable[Box], space: float) -> list[list[Box]]:
    """The boxes from left to right, parted at each gap that is wider than `space`."""
    groups: list[list[Box]] = []
    end = -inf
    for box in sorted(boxes):
        if box.x - end > space:
            groups.append([])
        groups[-1].append(box)
        end = max(end, right(box))
    return groups
