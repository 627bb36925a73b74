"""What a step did to the screen: where it changed, and whether a window, dialog, menu or pop-up opened."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.screen import images, shapes
from nodkey.screen.difference import (
    TILE,
    Picture,
    Tiles,
    box_of,
    changed,
    few_boxes,
    is_the_pointer,
    noise_between,
    only_caret,
    regions,
    scaled,
)
from nodkey.screen.images import Pixels, Rectangle

# The size of what opens, in pixels up to 1080 lines. What is lower is a tooltip, a hovered row or a field.
LEAST_WIDTH = 64
LEAST_HEIGHT = 44
_SAME_MARKS = 0.6
_MAX_TRIED = 24
_LINES_SHARE = 0.1  # Of the height of the screen.
_TITLE_SHARE = 0.2  # Of its width. No title bar is narrower.
_NARROW = 150  # Too narrow for a sentence, and so for a dialog.


@dataclass(frozen=True)
class News:
    changed: tuple[Box, ...] = ()  # Empty if nothing changed, a caret's blink and what is known to move aside.
    opened: Box | None = None  # The largest, if several things opened.


def news(before: Frame, after: Frame, moving: Iterable[Rectangle] = ()) -> News:
    """Changes within `moving` count only if something opened there. This takes some decodes, so call it in a thread."""
    if before.jpeg == after.jpeg:
        return News()
    was, now = Picture.of(before.jpeg), Picture.of(after.jpeg)
    if was.size != now.size:
        return News((Box(0, 0, *now.size),), Box(0, 0, *now.size))
    skip = now.tiles_of(*moving)
    tiles = changed(was, now, noise_between(was, now, skip))
    window = replaced(was, now, tiles & ~skip) or next(opened(was, now, tiles), None)
    if window:
        skip &= ~now.tiles_of(window)
    tiles &= ~skip
    return News() if only_caret(was, now, tiles) else News(few_boxes(tiles, now.size), window)


def changes(before: Frame, after: Frame, moving: Iterable[Rectangle] = (), tip: Point | None = None) -> tuple[Box, ...]:
    """As `News.changed`, with no search for what has opened, and without a pointer that has come to this `tip`."""
    if before.jpeg == after.jpeg:
        return ()
    was, now = Picture.of(before.jpeg), Picture.of(after.jpeg)
    if was.size != now.size:
        return (Box(0, 0, *now.size),)
    skip = now.tiles_of(*moving)
    tiles = changed(was, now, noise_between(was, now, skip), skip)
    boxes = () if only_caret(was, now, tiles) else few_boxes(tiles, now.size)
    return tuple(box for box in boxes if not (tip and is_the_pointer(was, now, box, tip)))


def is_repainted(before: Frame, after: Frame, box: Box) -> bool:
    """Whether more has changed in the box than a line or two of writing, as it does when a window gains the keys."""
    if (before.width, before.height) != (after.width, after.height) or box.height > _LINES_SHARE * after.height:
        return True
    was, now = (shapes.ground(Picture.of(frame.jpeg).luma[images.area(box)])[0] for frame in (before, after))
    return box.width > _TITLE_SHARE * after.width and abs(was - now) > shapes.GROUND


def have_the_same_marks(before: Frame, after: Frame, boxes: Iterable[Box]) -> bool:
    """Whether each box holds what it did, in whatever colours."""
    was, now = Picture.of(before.jpeg), Picture.of(after.jpeg)
    parts = map(images.area, boxes)
    return was.size == now.size and all(shapes.likeness(was.luma[each], now.luma[each]) > _SAME_MARKS for each in parts)


def opened_in_its_place(earlier: Frame, before: Frame, after: Frame, seeming: Box | None) -> Box | None:
    """What opened as a menu or dialog closed, found against the frame from before that one.

    Against its own frame, what it uncovers is new too, and may hide a dialog's outline or seem part of it.
    """
    was, then, now = (Picture.of(frame.jpeg) for frame in (earlier, before, after))
    if not was.size == then.size == now.size:
        return seeming
    found = opened(was, now, changed(was, now, noise_between(was, now)))
    if seeming is None or uncovered(was, now, seeming):
        return next((box for box in found if not shapes.is_outlined(then.luma, box)), None)
    around = images.widened(seeming, 2 * TILE)
    inside = (box for box in found if images.union([around, box]) == around and 3 * box.area > around.area)
    return next(inside, seeming)


def opened(was: Picture, now: Picture, tiles: Tiles, outline_suffices: bool = False) -> Iterator[Box]:
    """New rectangles around new content, among these changed tiles, largest first.

    A selection, a hover or a focus ring keeps the marks that were there. Scrolling brings them from above or below.
    A window's frame may be drawn well before its content, so one who cannot wait lets the outline suffice.
    """
    scale = max(now.height / 1080, 1)
    least = round(LEAST_WIDTH * scale), round(LEAST_HEIGHT * scale)
    large = [box for box in regions(tiles, 2) if box.width >= least[0] and box.height >= least[1]]
    if not large:
        return
    near = images.clip(images.widened(images.union(large), 4 * TILE), *now.size)
    before, after = was.luma[images.area(near)], now.luma[images.area(near)]
    found: list[Box] = []
    scroll = None
    for box in islice(shapes.new_rectangles(before, after, least), _MAX_TRIED):
        inside = images.area(images.widened(box, -6))
        if any(outer.contains(box.centre) for outer in found):
            continue
        if outline_suffices:
            if box.width < _NARROW * scale and _shows_through(before[inside], after[inside]):
                continue
        elif not _new_marks(before[inside], after[inside], _coloured(now, images.placed(near, box))):
            continue
        if scroll is None:
            scroll = _scroll(before, after)
        if not (scroll and _scrolled_in(before, after, box, scroll)):
            found.append(box)
            yield images.placed(near, box)


def replaced(was: Picture, now: Picture, tiles: Tiles) -> Box | None:
    """A window that fills the screen has no outline. It shows by changing the screen from top to bottom."""
    x, y, width, height = box_of(tiles)
    if tiles.mean() < 0.1 or width < 0.8 * now.width or height < 0.8 * now.height:
        return None
    box = images.clip((x, y, width, height), *now.size)
    before, after = was.luma[images.area(box)], now.luma[images.area(box)]
    # A window's own bars stay as they are, whatever happens to the document between them.
    bars = slice(0, now.height // 8)
    if tiles[: len(tiles) // 8].mean() < 0.15 or shapes.likeness(was.luma[bars], now.luma[bars]) > _SAME_MARKS:
        return None
    return None if _scroll(before, after) or shapes.likeness(before, after) > _SAME_MARKS else box


def uncovered(earlier: Picture, now: Picture, box: Box) -> bool:
    """Whether the box holds what it held earlier, so that nothing new can be in it."""
    if earlier.size != now.size:
        return False
    was = earlier.luma[images.area(box)]
    here = now.luma[images.area(box)]
    tiles = changed(earlier, now, noise_between(earlier, now)) & now.tiles_of(box)
    return shapes.likeness(was, here) > _SAME_MARKS and not any(opened(earlier, now, tiles, outline_suffices=True))


def _new_marks(before: Pixels, after: Pixels, coloured: bool) -> bool:
    """A highlight keeps the marks, though a strong colour hides some. One too narrow for a sentence is an icon's."""
    if shapes.ink(after).sum() < 60 or (coloured and after.shape[1] < _NARROW):
        return False
    return shapes.likeness(before, after) <= (_SAME_MARKS / 2 if coloured else _SAME_MARKS)


def _shows_through(before: Pixels, after: Pixels) -> bool:
    """A menu hides what it lies over. A sheet's cursor and its lit heading only happen to frame some cells."""
    marks = shapes.ink(before)
    return bool(marks.sum() >= 60 and (cv2.absdiff(before, after)[marks] <= shapes.INK).mean() > _SAME_MARKS)


def _coloured(now: Picture, box: Box) -> bool:
    colours = now.cells[scaled(box, 4)][..., 1:].astype(np.int16)
    return bool(np.median(np.abs(colours - 128).max(axis=2)) > 24)


def _scroll(before: Pixels, after: Pixels) -> int:
    """By how many rows most of what changed has moved down, or 0 if it has not just moved."""
    differs = cv2.absdiff(before, after) > shapes.INK
    old, new = (
        cv2.resize((shapes.ink(plane) & differs).astype(np.float32), (64, len(plane)), interpolation=cv2.INTER_AREA)
        for plane in (before, after)
    )
    rows = 2 * len(old)
    first, second = (np.fft.rfft(np.diff(plane, axis=0), rows, axis=0) for plane in (old, new))
    fit = np.fft.irfft((first.conj() * second).sum(axis=1), rows)
    # An upright line or a plain ground fits at any distance, so only what varies down the screen counts.
    marks = differs & (cv2.absdiff(after, np.roll(after, 1, axis=0)) > 2 * shapes.INK)
    inked = shapes.ink(before)

    def explained(by: int) -> float:
        source, landed = (slice(0, -by), slice(by, None)) if by > 0 else (slice(-by, None), slice(0, by))
        found = marks[landed] & inked[source] & (cv2.absdiff(before[source], after[landed]) <= shapes.INK)
        return float(found.sum() / max(marks[landed].sum(), marks.sum() / 2, 200))

    # Rows that repeat fit at several distances.
    distances = [by if by < len(old) else by - rows for by in np.argsort(-fit)[:4].tolist()]
    best = max(((explained(by), by) for by in distances if 0 < abs(by) < 0.8 * len(old)), default=(0, 0))
    return best[1] if best[0] > 0.6 else 0


def _scrolled_in(before: Pixels, after: Pixels, box: Box, by: int) -> bool:
    """Whether the box came with the rest: from elsewhere on the screen, or in the strip that scrolling uncovered."""
    page = shapes.bounds(np.asarray(cv2.absdiff(before, after) > shapes.INK))
    top, bottom = max(box.y, page.y + by), min(box.y + box.height, page.y + page.height + by)
    if bottom - top < 3 * TILE:
        return True
    columns = slice(box.x, box.x + box.width)
    return shapes.likeness(before[top - by : bottom - by, columns], after[top:bottom, columns]) > _SAME_MARKS
