"""How far apart two things on the screen are."""

from nodkey.core.actions import Box


def gap(a: Box, b: Box) -> tuple[int, int]:
    """The space between two boxes, across and down. It is negative where they overlap."""
    return max(a.x, b.x) - min(a.x + a.width, b.x + b.width), max(a.y, b.y) - min(a.y + a.height, b.y + b.height)
