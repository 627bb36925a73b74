"""The one mapping from a planner's image to the frame, the active picture and the HID range.

A pixel is an area, so every step maps the pixel's centre.
"""

from nodkey.actions import Box, Point
from nodkey.errors import Invalid

Size = tuple[int, int]


def scale_point(point: Point, from_size: Size, to_size: Size) -> Point:
    """The pixel at the same place in an image of another size."""
    if not Box(0, 0, *from_size).contains(point):
        raise Invalid(f"The point {point} is outside the {from_size[0]}x{from_size[1]} image.")
    x, y = ((2 * at + 1) * new // (2 * old) for at, old, new in zip(point, from_size, to_size, strict=True))
    return x, y


def scale_box(box: Box, from_size: Size, to_size: Size) -> Box:
    """The smallest box that covers the same area in an image of another size."""
    (old_width, old_height), (width, height) = from_size, to_size
    right, bottom = box.x + box.width, box.y + box.height
    if not (0 <= box.x < right <= old_width and 0 <= box.y < bottom <= old_height):
        raise Invalid(
            f"The region {tuple(box)} (x, y, width, height) is not inside the {old_width}x{old_height} image."
        )
    x, y = box.x * width // old_width, box.y * height // old_height
    return Box(x, y, -(-right * width // old_width) - x, -(-bottom * height // old_height) - y)
