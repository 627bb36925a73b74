"""From the place where something was seen to change, to the whole of that thing."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box
from nodkey.screen import images, shapes
from nodkey.screen.difference import TILE, Picture, Tiles, box_of, grown, pixels_of, scaled
from nodkey.screen.images import Pixels
from nodkey.screen.movers import BEATS, MARK, RIM, patches, sharp
from nodkey.screen.shapes import Mask

MUCH = 0.4  # Of a table, the least that is ground, that is lines of text, and that a beat rewrites.
_MOST = 0.6
_FIGURE_HEIGHTS = 12  # How far a figure may go on beside a change, in heights of its text.
_COLUMN_GAP = 80  # Pixels between the columns of a table, up to 1080 lines.
_LINE_GAP = 28  # An empty line, or a highlighted one.


def of_video(picture: Picture, moved: Tiles) -> Tiles:
    """The tiles that a video may reach: all of its box, but for still text and plain panels with text on them."""
    rim = grown(moved)  # A sliver of video in the next tile changes too slowly to be seen from frame to frame.
    box = box_of(rim)
    luma = picture.luma[images.area(box)]
    here = scaled(box, TILE)
    marked = np.where(rim[here], sharp(luma), sharp(luma, shapes.INK)) & ~moved[here]
    text = marked & (~rim[here] | np.roll(marked, 1, axis=1) | np.roll(marked, -1, axis=1))  # A lone tile is a corner.
    holes = cv2.connectedComponents((~shapes.closed(moved[here], 2, 2)).view(np.uint8))[1]
    held = grown(text)
    for hole in np.unique(holes[text & (holes > 0)]):
        if shapes.ground(luma[RIM::TILE, RIM::TILE][holes == hole][np.newaxis])[1] > 0.5:
            held |= holes == hole
    reach = rim.copy()
    reach[here] = (rim[here] | ~held) & ~text
    return reach


def of_figure(picture: Picture, stroke: Box) -> Box:
    """The figure that these changed pixels are part of: all of 16:04:59 for its last digit, but not the next word."""
    level = shapes.ground(picture.luma[images.area(images.widened(stroke, RIM + 1))])[0]
    height = stroke.height
    room = _FIGURE_HEIGHTS * height
    strip = images.clip((stroke.x - room, stroke.y, stroke.width + 2 * room, height), *picture.size)
    marks = _marks(picture.luma[images.area(strip)], level)
    columns = np.asarray(marks.any(axis=0))
    for pair in pairwise(_runs(columns)):
        # A colon or a point has more room around it than a digit has.
        dots = any(end - start <= height / 3 and marks[:, start:end].any(axis=1).mean() < _MOST for start, end in pair)
        if pair[1][0] - pair[0][1] <= (0.65 if dots else 0.4) * height:
            columns[pair[0][1] : pair[1][0]] = True
    columns[stroke.x - strip.x :][: stroke.width] = True
    start, end = next(run for run in _runs(columns) if run[0] <= stroke.x - strip.x < run[1])
    # The figure may gain a digit, where there is room.
    if not columns[max(start - 2 * height, 0) : start].any():
        start -= height
    if not columns[end : end + 2 * height].any():
        end += height
    return images.widened(Box(strip.x + start, strip.y, end - start, height), 2)


def of_table(picture: Picture, seed: Box, moved: Tiles) -> Tiles | None:
    """The block of close-set text around the seed, if several of its lines have moved."""
    level, share = shapes.ground(picture.luma[images.area(seed)])
    if share < MUCH:
        return None
    marks = _marks(picture.luma, level)
    scale = max(picture.height / 1080, 1)
    other = ~shapes.plain(picture.luma, level)
    box = images.clip(images.widened(seed, TILE), *picture.size)
    for roomy in (False, False, True):
        rows = images.area(box)[0]
        left, right = _spread(marks[rows], other[rows], seed.centre[0], round(_COLUMN_GAP * scale), roomy)
        if left == right:
            return None
        top, bottom = _spread(marks.T[left:right], other.T[left:right], seed.centre[1], round(_LINE_GAP * scale))
        box = Box(left, top, right - left, bottom - top)
        if not box.area:
            return None
    text = marks[images.area(box)]
    moving = pixels_of(moved)[images.area(box)]
    lines = [(start, end) for start, end in _runs(np.asarray(text.any(axis=1))) if end - start >= 5]
    live = sum((text & moving)[start:end].any(axis=1).mean() > 0.7 for start, end in lines)
    if live < BEATS or (len(lines) < 8 and live < _MOST * len(lines)) or text.any(axis=1).mean() < MUCH:
        return None
    covers = shapes.pieces(shapes.closed(patches(picture.luma[images.area(box)], level), 2 * TILE, 2 * TILE))
    held = picture.tiles_of(*(images.placed(box, cover) for cover in covers))
    return picture.tiles_of(images.widened(box, 2)) & ~held


def of_progress_bar(picture: Picture, steps: Sequence[Box]) -> Box | None:
    """All of a progress bar's way, if these solid strokes, oldest first, are its advance."""
    trail = images.union(steps)
    front = steps[-1]
    forwards = front.x > steps[0].x
    # The bar is read along its upper rim, since a caption may stand in the middle.
    rim = picture.luma[max(front.y - 2, 0) : front.y + RIM, : picture.width].astype(np.int16)
    behind = rim[:, trail.x + 1 : trail.x + trail.width - 1]
    ahead = rim[:, trail.x + trail.width + RIM :] if forwards else rim[:, : max(trail.x - RIM, 0)][:, ::-1]
    if not behind.size or np.median(np.abs(behind - behind[:, [behind.shape[1] // 2]]).max(axis=0)) > shapes.INK:
        return None
    length = RIM + int(np.append(np.abs(ahead - ahead[:, :1]).max(axis=0) > shapes.INK, True).argmax())
    left = trail.x if forwards else trail.x - length
    return images.widened(trail._replace(x=left, width=trail.width + length), RIM)


def _spread(marks: Mask, other: Mask, middle: int, gap: int, roomy: bool = False) -> tuple[int, int]:
    """The columns that text fills on both sides of this one, up to a wider gap or a border."""
    text = np.asarray(marks.any(axis=0))
    wall = other.mean(axis=0) > 0.95
    for start, end in _runs(shapes.closed(wall[np.newaxis], 0, TILE)[0]):
        wall[start:end] = not TILE < end - start <= min(gap, _LINE_GAP * 2) or marks[:, start:end].all()
    return (
        middle - _extent(text[:middle][::-1], wall[:middle][::-1], gap, 2 * TILE if roomy else 0),
        middle + _extent(text[middle:], wall[middle:], gap, gap - 2 * TILE if roomy else 0),
    )


def _extent(text: Mask, wall: Mask, gap: int, room: int) -> int:
    limit = int(np.append(wall, True).argmax())
    end = 0
    for start, stop in _runs(text[:limit]):
        if start - end > gap:
            break
        end = stop
    return min(end + room, limit)  # The outer columns may come to hold longer words.


def _marks(luma: Pixels, level: int) -> Mask:
    return np.asarray(cv2.absdiff(luma, np.full_like(luma, level)) > MARK)


def _runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    ends = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))
