"""What is drawn in a plane of brightness: ink, plain ground, straight edges, and the rectangles that they make."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box
from nodkey.screen import images
from nodkey.screen.images import Pixels

Mask = NDArray[np.bool_]
Plane = Pixels | NDArray[np.int16]  # Brightness, or a difference in it.

INK = 32  # Levels between neighbouring pixels.
GROUND = 10  # Levels by which one plain colour may vary.
_EDGE = 3  # Levels by which a line stands out from those around it. A step of 8 levels does.
_RUN = 17  # Pixels for which an edge must run straight. The strokes of letters are shorter.
_CORNER = 18  # How far a rounded corner or a shadow may keep two sides apart.
_MAX_SIDES = 80
_BAND = 128  # Rows that are worked on at once. All of a frame would take 25 MB of scratch.


def ink(luma: Pixels, contrast: int = INK) -> Mask:
    return np.asarray(_gradient(luma) > contrast)


def ground(luma: Pixels) -> tuple[int, float]:
    """The commonest level, and the share of the pixels that have it."""
    counts = np.convolve(np.bincount(luma[::2, ::2].ravel(), minlength=256), np.ones(5), "same")
    level = int(counts.argmax())
    return level, float(plain(luma[::2, ::2], level).mean())


def plain(luma: Pixels, level: int) -> Mask:
    return (luma >= max(level - GROUND, 0)) & (luma <= min(level + GROUND, 255))


def likeness(a: Pixels, b: Pixels) -> float:
    """How well the marks on two planes agree, whatever their colours: 1 if fully, about 0 if by chance."""
    first, second = (np.clip(_gradient(plane), INK // 2, 2 * INK).astype(np.float32) for plane in (a, b))
    first = first - first.mean()
    second = second - second.mean()
    return float((first * second).sum() / max(np.sqrt((first * first).sum() * (second * second).sum()), 1))


def closed(mask: Mask, down: int, across: int) -> Mask:
    """The mask with gaps of up to twice this many rows and columns filled."""
    kernel = np.ones((2 * down + 1, 2 * across + 1), np.uint8)
    padded = np.zeros((len(mask) + 2 * down, mask.shape[1] + 2 * across), np.uint8)
    inside = slice(down, down + len(mask)), slice(across, across + mask.shape[1])
    padded[inside] = mask
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel, borderValue=0)[inside] > 0


def pieces(mask: Mask) -> list[Box]:
    """A box around each connected part."""
    stats = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))[2]
    return [Box(*row[:4]) for row in stats[1:].tolist()]


def bounds(mask: Mask) -> Box:
    return Box(*cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8)))


def new_rectangles(before: Pixels, after: Pixels, least: tuple[int, int]) -> Iterator[Box]:
    """Outlines of at least this width and height that only `after` has, largest first.

    Two sides that meet must be new. The others may lie along an old line, or at the border.
    """
    now = _Edges.of(after)
    # An edge is new if it also stands out in the difference.
    shift = _Edges.of(np.subtract(after, before, dtype=np.int16))
    new = _Edges(now.flat.shared_with(shift.flat), now.upright.shared_with(shift.upright))
    # When only its surroundings change, an old outline stands out anew.
    if outlined := _outlined(now, new, cv2.absdiff(before, after), least):
        was = _Edges.of(before)
        yield from (box for box in outlined if (now.outline(box) - was.outline(box)).max() > 0.35)


def rectangles(luma: Pixels, least: tuple[int, int]) -> list[Box]:
    """All outlines of at least this width and height, largest first. The plane's own border is none."""
    edges = _Edges.of(luma)
    return [box for box in _outlined(edges, edges, luma, least) if not edges.is_the_border(box)]


def _outlined(edges: "_Edges", starts: "_Edges", filling: cv2.typing.MatLike, least: tuple[int, int]) -> list[Box]:
    """The boxes at which two of `starts` meet, that have some `filling` in them and `edges` all around."""
    flats = _sides(starts.flat.mask(), least[0])
    uprights = [Box(y, x, height, width) for x, y, width, height in _sides(starts.upright.mask(), least[1])]
    corners = {images.union([flat, upright]) for flat in flats for upright in uprights if _meet(flat, upright)}
    large = (box for box in corners if box.width >= least[0] and box.height >= least[1])
    marks = filling > 2 * GROUND
    filled = (box for box in large if np.count_nonzero(marks[images.area(images.widened(box, -_CORNER // 2))]) > 60)
    return sorted((box for box in filled if edges.outline(box).min() > 0.6), key=lambda box: (-box.area, box))


def is_outlined(luma: Pixels, box: Box) -> bool:
    return first_outlined(luma, [box]) is not None


def first_outlined(luma: Pixels, boxes: Sequence[Box]) -> Box | None:
    near = images.clip(images.widened(images.union(boxes), 24), *luma.shape[::-1])
    if not near.area:
        return None
    edges = _Edges.of(luma[images.area(near)])
    return next(
        (box for box in boxes if edges.outline(box._replace(x=box.x - near.x, y=box.y - near.y)).min() > 0.6), None
    )


class _Lines(NamedTuple):
    """Edges that run along the rows of a plane, as `_lines` finds them, with eight pixels in a byte."""

    straight: Pixels
    gaps: Pixels
    width: int

    @classmethod
    def of(cls, plane: Plane) -> "_Lines":
        bands = [np.packbits(_lines(plane[wider]), axis=2)[:, within] for wider, within in _bands(len(plane))]
        straight, gaps = np.concatenate(bands, axis=1)
        return cls(straight, gaps, plane.shape[1])

    def mask(self) -> Mask:
        return np.unpackbits(self.straight, 1, self.width).view(np.bool_)

    def shared_with(self, other: "_Lines") -> "_Lines":
        return self._replace(straight=self.straight & other.straight)

    def is_at_the_border(self, row: int) -> bool:
        return not _CORNER // 2 < row < len(self.straight) - _CORNER // 2

    def drawn(self, row: int, start: int, length: int) -> float:
        """The share of this side that is drawn. The border of the plane may hide one."""
        if self.is_at_the_border(row):
            return 1
        reach = _CORNER // 2
        near = (np.unpackbits(bits[row - reach : row + reach], 1, self.width) for bits in (self.straight, self.gaps))
        straight, gaps = (mask[:, start : start + length].mean(axis=1) for mask in near)
        return float((straight * (gaps < straight / 9)).max())


class _Edges(NamedTuple):
    flat: _Lines
    upright: _Lines  # Transposed.

    @classmethod
    def of(cls, plane: Plane) -> "_Edges":
        return cls(_Lines.of(plane), _Lines.of(cast(Plane, cv2.transpose(plane))))

    def is_the_border(self, box: Box) -> bool:
        x, y, width, height = box
        flats = map(self.flat.is_at_the_border, (y, y + height))
        return all(flats) and all(map(self.upright.is_at_the_border, (x, x + width)))

    def outline(self, box: Box) -> NDArray[np.float64]:
        """The share of each side that is drawn."""
        x, y, width, height = box
        flats = [self.flat.drawn(row, x, width) for row in (y, y + height)]
        return np.array(flats + [self.upright.drawn(column, y, height) for column in (x, x + width)])


def _lines(plane: Plane) -> tuple[Mask, Mask]:
    """Where a row is brighter than its neighbours, or darker, for a whole run.

    Then the gaps in those runs: where that holds only on average, as it does for a row of letters.
    """
    levels = plane.astype(np.int16) * 4
    raw = cv2.subtract(levels, cv2.blur(levels, (1, 5)))
    relief = cv2.blur(raw, (5, 1))
    run = np.ones((1, _RUN), np.uint8)
    sides = relief > 4 * _EDGE, relief < -4 * _EDGE
    light, dark = (cv2.morphologyEx(side.view(np.uint8), cv2.MORPH_OPEN, run) > 0 for side in sides)
    return light | dark, (light & (2 * raw < relief)) | (dark & (2 * raw > relief))


def _bands(height: int) -> Iterator[tuple[slice, slice]]:
    """Each band with the two rows on either side that an edge is judged by, and where it lies within those."""
    for top in range(0, height, _BAND):
        above = min(top, 2)
        yield slice(top - above, top + _BAND + 2), slice(above, above + _BAND)


def _sides(edges: Mask, least: int) -> list[Box]:
    # No line crosses an empty row, so each run of other rows can be labelled alone, in far less memory.
    ends = np.flatnonzero(np.diff(edges.any(axis=1), prepend=False, append=False)).reshape(-1, 2).tolist()
    found = (box._replace(y=top + box.y) for top, end in ends for box in pieces(closed(edges[top:end], 0, _CORNER)))
    lines = (box for box in found if box.width >= least - _CORNER and box.height <= _CORNER)
    return sorted(lines, key=lambda box: -box.width)[:_MAX_SIDES]


def _meet(flat: Box, upright: Box) -> bool:
    x, y = upright.centre[0], flat.centre[1]
    across = min(abs(x - flat.x), abs(x - flat.x - flat.width))
    return max(across, min(abs(y - upright.y), abs(y - upright.y - upright.height))) <= _CORNER


def _gradient(luma: Pixels) -> Pixels:
    return np.asarray(cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)), np.uint8)
