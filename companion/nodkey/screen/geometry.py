"""The one mapping from a planner's image to the frame, the active picture and the HID range.

A pixel is an area, so every step maps the pixel's centre.
"""

import math
from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt, model_validator

from nodkey.actions import Box, Point
from nodkey.errors import Invalid
from nodkey.screen.frame import Frame
from nodkey.screen.images import decode
from nodkey.tomlfile import Table

HID_RANGE = 32_768
MIN_SAMPLES = 3
AGREEMENT = 4  # Pixels by which a sighting of the pointer may be off: its outline is invisible on some backgrounds.

_BAR_BRIGHTEST, _BAR_NOISE = 40, 6
_JPEG_BLOCK = 8
_HOT_SPOT_ERROR = 24  # An unusual pointer's hot spot may be misjudged by this much, equally in every sighting.
_SCREEN_SHAPES = (5 / 4, 4 / 3, 3 / 2, 16 / 10, 5 / 3, 16 / 9, 9 / 5, 256 / 135, 64 / 27, 43 / 18, 12 / 5, 32 / 9)

Size = tuple[int, int]
Extent = tuple[float, float]


class Geometry(Table):
    """Where the target's desktop lies in a frame of this size. All lengths are pixels of the frame."""

    width: PositiveInt
    height: PositiveInt
    picture: Box
    # The edges of the desktop, which the HID range spans. With a second monitor they are outside the frame.
    across: Extent
    down: Extent
    gain: PositiveFloat = 1  # Pixels for one count of the relative mouse.

    @model_validator(mode="after")
    def _picture_is_reachable(self) -> Self:
        x, y, width, height = self.picture
        for start, end, size, (low, high) in (
            (x, x + width, self.width, self.across),
            (y, y + height, self.height, self.down),
        ):
            if not max(0, low) <= start < end <= min(size, high):
                raise ValueError("the picture must lie inside both the frame and the desktop")
        return self

    @classmethod
    def whole(cls, width: int, height: int) -> Self:
        return cls(width=width, height=height, picture=Box(0, 0, width, height), across=(0, width), down=(0, height))

    @classmethod
    def fit(
        cls,
        width: int,
        height: int,
        samples: Sequence[tuple[Point, Point | None]],
        *,
        picture: Box | None = None,
        relative: bool = False,
    ) -> Self:
        """Calibrate from pairs of a HID position and the pixel where the pointer then was, or None if it was unseen.

        `picture` is the result of active_picture(), which tells bars from a desktop that goes on past them.
        `relative` says that the relative mouse made the moves, with one count for each pixel of Geometry.whole().
        """
        picture = picture or Box(0, 0, width, height)
        # A relative mouse that was sent too far stops at the edge, which says nothing of its gain.
        reach = picture._replace(width=picture.width - AGREEMENT, height=picture.height - AGREEMENT)
        seen = np.array([(*hid, *at) for hid, at in samples if at and (not relative or reach.contains(at))], float)
        if len(seen) < MIN_SAMPLES:
            raise Invalid(
                f"The pointer was seen at {len(seen)} of {len(samples)} positions; calibration needs {MIN_SAMPLES}. "
                "Make the captured screen the primary display, or mirror the displays. Enlarge a tiny pointer. "
                'If the pointer did not move at all, set pointer = "relative".'
            )
        across, down = _upright_desktop(seen, (width, height))
        gain = math.dist((across[0], down[0]), (across[1], down[1])) / math.hypot(width, height) if relative else 1
        if relative:  # Only the corner that the mouse starts from has been measured.
            across, down = (across[0], width - max(0, across[0])), (down[0], height - max(0, down[0]))
        across, x, right = _settle(across, picture.x, picture.x + picture.width, width)
        down, y, bottom = _settle(down, picture.y, picture.y + picture.height, height)
        if right <= x or bottom <= y:
            raise Invalid("The pointer was seen outside the picture. Show a still, bright desktop and calibrate again.")
        return cls(
            width=width, height=height, picture=Box(x, y, right - x, bottom - y), across=across, down=down, gain=gain
        )

    def to_hid(self, point: Point) -> Point:
        """The position to give the absolute pointer."""
        self._check(point)
        return _to_hid(point[0], *self.across), _to_hid(point[1], *self.down)

    def to_counts(self, point: Point) -> Point:
        """How far the relative mouse must move from the desktop's top left corner."""
        self._check(point)
        return round((point[0] - self.across[0]) / self.gain), round((point[1] - self.down[0]) / self.gain)

    def _check(self, point: Point) -> None:
        if not self.picture.contains(point):
            x, y, width, height = self.picture
            raise Invalid(
                f"The point {point} is outside the picture, which is x {x}-{x + width - 1}, y {y}-{y + height - 1}."
            )


def probe_points(width: int, height: int) -> tuple[Point, ...]:
    """Positions for calibration, so spread that any half or third of the desktop has enough of them."""
    rows = (1, 9, 5, 3, 11, 7, 0, 8, 4, 2, 10, 6)
    return tuple((width * (2 * n + 1) // 24, height * (2 * row + 1) // 24) for n, row in enumerate(rows))


def active_picture(frame: Frame) -> Box:
    """The frame without the bars that a scaler adds around a screen of another shape."""
    grey = decode(frame.jpeg, cv2.IMREAD_GRAYSCALE).astype(np.int16)
    height, width = grey.shape
    beside, above = _bar(grey), _bar(grey.T)
    picture = Box(beside, above, width - 2 * beside, height - 2 * above)
    shape = max(picture.width / picture.height, picture.height / picture.width)
    # A scaler fills the frame one way. Dark margins all round, or around an odd shape, belong to the screen.
    if (beside and above) or not any(math.isclose(shape, known, rel_tol=0.006) for known in _SCREEN_SHAPES):
        return Box(0, 0, width, height)
    return picture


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


def _to_hid(pixel: int, low: float, high: float) -> int:
    # The outermost pixels get the ends of the range, which hot corners and hidden docks wait for.
    if pixel <= low:
        return 0
    if pixel + 1 >= high:
        return HID_RANGE - 1
    return int((pixel + 0.5 - low) / (high - low) * HID_RANGE)


def _upright_desktop(seen: NDArray[np.float64], size: Size) -> tuple[Extent, Extent]:
    """A turned picture is named, and not calibrated, since neither a planner nor OCR could read it."""
    try:
        return _desktop(seen, size)
    except Invalid:
        for turn in ("sideways", "upside down", "sideways"):
            seen, size = np.column_stack([seen[:, :2], seen[:, 3], size[0] - 1 - seen[:, 2]]), (size[1], size[0])
            short_of_the_edge = (seen[:, 2:] + _HOT_SPOT_ERROR < size).all(axis=1)  # Where a relative mouse stops.
            if _fits(seen[short_of_the_edge], size):
                raise Invalid(
                    f"The desktop arrives {turn}: the computer rotates its picture for this screen. "
                    "Set that screen's orientation to landscape in the display settings, and calibrate again."
                ) from None
        raise


def _fits(seen: NDArray[np.float64], size: Size) -> bool:
    try:
        return len(seen) >= MIN_SAMPLES and bool(_desktop(seen, size))
    except Invalid:
        return False


def _desktop(seen: NDArray[np.float64], size: Size) -> tuple[Extent, Extent]:
    """The desktop's edges from rows of (HID x, HID y, pixel x, pixel y). Up to a fifth may be wrong."""

    def attempt(rows: NDArray[np.float64]) -> tuple[float, Extent, Extent]:
        (x_error, across), (y_error, down) = (_line(rows[:, axis], rows[:, axis + 2], size[axis]) for axis in (0, 1))
        return max(x_error, y_error), across, down

    for _ in range(len(seen) // 5):
        if attempt(seen)[0] > AGREEMENT / 2:
            seen = min([np.delete(seen, n, axis=0) for n in range(len(seen))], key=attempt)
    error, across, down = attempt(seen)
    if error > AGREEMENT:
        raise Invalid(
            "The places where the pointer was seen do not agree with where it was sent, or are too close together. "
            "Show a still, plain desktop, keep hands off the mouse, turn off pointer acceleration, and calibrate again."
        )
    return across, down


def _line(hid: NDArray[np.float64], pixels: NDArray[np.float64], size: int) -> tuple[float, Extent]:
    """The worst error of a straight line through the sightings, and where it puts the ends of the HID range."""
    if np.ptp(hid) == 0 or np.ptp(pixels) < size / 8:
        return math.inf, (0, 0)
    slope, start = map(float, np.polyfit(hid / HID_RANGE, pixels + 0.5, 1))
    error = float(np.abs(start + slope * hid / HID_RANGE - pixels - 0.5).max())
    return error if slope > 0 else math.inf, (start, start + slope)


def _settle(desktop: Extent, first: int, last: int, size: int) -> tuple[Extent, int, int]:
    """Remove the small errors of sighting by what is known exactly. Returns the desktop's edges and the picture's."""
    low, high = desktop
    if abs(high - low - (last - first)) <= AGREEMENT and abs(low - first) <= _HOT_SPOT_ERROR:
        return (first, last), first, last
    if abs(low - (size - high)) <= 2 * AGREEMENT:  # One screen, in the middle of the frame.
        low = round((low + size - high) / 2)
        low = next((edge for edge in (0, first) if abs(low - edge) <= AGREEMENT), low)
        return (low, size - low), max(0, low), min(size, size - low)
    # With more screens, one edge of the desktop is often the picture's, and the same error is in the other.
    shift = next((gap for gap in (first - low, last - high) if abs(gap) <= AGREEMENT), 0)
    low, high = round(low + shift, 2), round(high + shift, 2)
    return (low, high), max(first, math.ceil(low)), min(last, math.floor(high))


def _bar(grey: NDArray[np.int16]) -> int:
    """The width of equal, flat, dark bars at the left and right, each ending in an edge along most of its length."""
    shade = np.median(grey[:, 0])
    unlike = (np.abs(grey - shade) > _BAR_NOISE).mean(axis=0)
    contrast = np.median(np.abs(grey - shade), axis=0)
    widths = []
    for side, steps in ((unlike, contrast), (unlike[::-1], contrast[::-1])):
        near = int(np.argmax(side > 0.5))
        if shade > _BAR_BRIGHTEST or near == 0 or side[: max(1, near - _JPEG_BLOCK)].max() > 0.01:
            return 0
        # JPEG rings ahead of an edge, so the edge is where half of the full contrast is reached.
        block = steps[near : near + _JPEG_BLOCK + 1]
        widths.append(near + int(np.argmax(block >= block.max() / 2)))
    return min(widths) if abs(widths[0] - widths[1]) <= 2 and 2 * max(widths) < len(unlike) else 0
