"""Where to move the pointer when it, or its tooltip, hides what the scene cannot see behind."""

import math
from collections.abc import Iterable
from itertools import product

from nodkey.core.actions import Box, Point
from nodkey.routines import anchors
from nodkey.routines.look import Look
from nodkey.scene import likeness, names
from nodkey.scene.pointer import reach
from nodkey.screen import images, shapes


def off_the_text(look: Look, sought: Iterable[str]) -> Point | None:
    """A place along the same row, if the pointer seems to hide one of the texts."""
    for text in sought:
        for run in (run for run in look.words if likeness.resembles(run.text, text)):
            hidden = look.is_under_the_pointer(run.box) if look.scene.pointer else run.confidence < anchors.CERTAIN
            point = run.box.x + run.box.width + run.box.height, run.box.centre[1]
            if hidden and not names.is_name(text, run.text) and look.whole.contains(point):
                return point
    return None


def off_the_control(look: Look, pointer: Point) -> Point:
    """The nearest of the barest places, where the pointer is least likely to hide something or raise a tooltip."""
    room, ink = reach(look.scene.frame), shapes.ink(look.luma)
    inner = images.widened(look.whole, -room)  # A corner may be a hot one.
    grid = product(range(room, inner.width, room), range(room, inner.height, room))

    def crowding(point: Point) -> int:
        return int(ink[images.area(images.widened(Box(*point, 0, 0), room))].sum())

    return min(
        grid, key=lambda point: (math.dist(point, pointer) < 2 * room, crowding(point), math.dist(point, pointer))
    )
