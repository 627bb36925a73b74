"""Between JPEG and pixels. Everything here takes milliseconds, so the event loop calls it in a thread."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.jpeg_header import read_header
from nodkey.core.memory import make_room

Pixels = NDArray[np.uint8]
Rectangle = tuple[int, int, int, int]  # A Box, or a plain tuple in its order.

_END = b"\xff\xd9"  # The end marker of ITU-T T.81, table B.1.
_READ_AHEAD = bytes(16)
_OUTLINE_SLACK = 12

# OpenCV's own threads cost more than they save on work this short, and compete with the heartbeat.
cv2.setNumThreads(1)
# A decode in colour takes 12 MB at 1080 lines, and the phone and the model want each new screen at the same time.
_SCALING = threading.Lock()


def decode(jpeg: bytes, mode: int = cv2.IMREAD_COLOR) -> Pixels:
    """Decode to BGR, or as one of OpenCV's cheaper `IMREAD_` modes says. A picture that stops short is refused."""
    # At an early end marker the decoder paints the rest grey and reports success. With no marker it fails.
    # So the marker and any padding are taken off, and a frame is whole exactly when its data fills it.
    end = jpeg.find(_END, read_header(jpeg).scan)
    data = (jpeg[:end] if end > 0 else jpeg.rstrip(b"\x00\xff")) + _READ_AHEAD
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None:
        raise Invalid("The JPEG is cut short or corrupt.")
    return np.asarray(pixels, np.uint8)


@lru_cache(maxsize=2)
def quartered(jpeg: bytes) -> Pixels:
    """In colour, at a quarter of each side. A frame's inspection and its comparison share it, so neither may write."""
    return decode(jpeg, cv2.IMREAD_REDUCED_COLOR_4)


def encode(pixels: Pixels, quality: int = 80) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def clip(box: Rectangle, width: int, height: int) -> Box:
    """The part of the box that lies in a picture of this size. Its area is zero if there is none."""
    x, y, across, down = box
    left, top = max(x, 0), max(y, 0)
    return Box(left, top, max(min(x + across, width) - left, 0), max(min(y + down, height) - top, 0))


def union(boxes: Sequence[Box]) -> Box:
    """The smallest box around all the boxes."""
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(x, y, max(box.x + box.width for box in boxes) - x, max(box.y + box.height for box in boxes) - y)


def widened(box: Box, by: int) -> Box:
    return Box(box.x - by, box.y - by, box.width + 2 * by, box.height + 2 * by)


def gap(a: Box, b: Box) -> tuple[int, int]:
    """The space between two boxes, across and down. It is negative where they overlap."""
    return max(a.x, b.x) - min(a.x + a.width, b.x + b.width), max(a.y, b.y) - min(a.y + a.height, b.y + b.height)


def overlap(a: Box, b: Box) -> bool:
    return max(gap(a, b)) < 0


def alike(a: Box, b: Box) -> bool:
    """Whether two outlines are one thing's. A shadow or a rounded corner moves a side a little."""
    return max(abs(one - other) for one, other in zip(a, b, strict=True)) <= _OUTLINE_SLACK


def placed(outer: Box, box: Box) -> Box:
    """A box that was measured from the corner of another, in the pixels of the whole."""
    return box._replace(x=outer.x + box.x, y=outer.y + box.y)


def area(box: Rectangle) -> tuple[slice, slice]:
    """The box as an index into an array."""
    x, y, width, height = box
    return slice(max(y, 0), max(y + height, 0)), slice(max(x, 0), max(x + width, 0))


def within(frame: Frame, box: Rectangle) -> Box:
    """Clip the box to the frame, and refuse one that misses it."""
    inside = clip(box, frame.width, frame.height)
    if not inside.area:
        raise Invalid(f"The region {tuple(box)} lies outside the {frame.width}x{frame.height} screen.")
    return inside


def fit(frame: Frame, max_width: int, max_height: int, quality: int = 80) -> Frame:
    """Shrink the frame to fit, keeping its shape. One that fits already is returned as it is."""
    if frame.width <= max_width and frame.height <= max_height:
        return frame
    width, height = _fitted(frame.width, frame.height, max_width, max_height)
    with _SCALING:
        make_room()
        # The result keeps its colour at half size, so it is read at half size, in a quarter of the memory.
        luma = cv2.resize(decode(frame.jpeg, cv2.IMREAD_GRAYSCALE), (width, height), interpolation=cv2.INTER_AREA)
        pixels = cv2.cvtColor(decode(frame.jpeg, cv2.IMREAD_REDUCED_COLOR_2), cv2.COLOR_BGR2YCrCb)
        method = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_LINEAR
        pixels = cv2.resize(pixels, (width, height), interpolation=method)
        pixels[..., 0] = luma
        cv2.cvtColor(pixels, cv2.COLOR_YCrCb2BGR, pixels)
        return Frame(encode(np.asarray(pixels, np.uint8), quality), width, height, frame.grabbed_at)


def crop(frame: Frame, box: Rectangle, max_width: int, max_height: int, quality: int = 85) -> Frame:
    """Cut the box out at full resolution, then scale it up or down to fit, keeping its shape."""
    inside = within(frame, box)
    width, height = _fitted(inside.width, inside.height, max_width, max_height)
    method = cv2.INTER_AREA if inside.width > max_width or inside.height > max_height else cv2.INTER_CUBIC
    with _SCALING:
        make_room()
        pixels = cv2.resize(decode(frame.jpeg)[area(inside)], (width, height), interpolation=method)
    return Frame(encode(np.asarray(pixels, np.uint8), quality), width, height, frame.grabbed_at)


def _fitted(width: int, height: int, max_width: int, max_height: int) -> tuple[int, int]:
    scale = min(max_width / width, max_height / height)
    return max(round(width * scale), 1), max(round(height * scale), 1)
