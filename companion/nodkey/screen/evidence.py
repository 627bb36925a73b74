"""What a run of changes shows to be moving: a video, a figure, a monitor or a progress bar."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from nodkey.core.actions import Box
from nodkey.screen import extents, images, shapes
from nodkey.screen.difference import (
    CELL,
    MAX_LINE_HEIGHT,
    SOLID_SHARE,
    TILE,
    Picture,
    Tiles,
    box_of,
    peaks,
    regions,
    scaled,
    strongest,
)
from nodkey.screen.movers import BEATS, RIM, Kind, inked, repainted

MAX_MOVERS = 16
MANY_LOOKS = 5  # Windows that open and close give a place fewer.
_SPAN_SECONDS = 0.7  # Typing passes through a place in less.
_MAX_STROKES = 64
_MAX_TABLES = 3  # The search for each goes over the whole frame.
_MINORITY = 1 / 3  # A smaller part does not speak for the whole.


class Change(NamedTuple):
    at: float
    tiles: Tiles  # The tiles that took a new look, which a blink does not give them.
    rewritten: Tiles  # Those of the tiles that have marks both before and after.
    repainted: Tiles  # The tiles that got another ground, as when a window opens or closes.
    strokes: list[Box]  # The changes no higher than a line of text, to the pixel.
    solids: list[Box]  # The filled rectangles within the strokes.
    hairlines: list[Box]  # The changes that are as thin as a caret.

    @classmethod
    def between(cls, earlier: Picture, before: Picture, now: Picture, tiles: Tiles, at: float) -> Self:
        """`earlier` has each tile as it was before its last change."""
        box = box_of(tiles)
        here = scaled(box, TILE)
        oldest, old, new = (picture.luma[images.area(box)] for picture in (earlier, before, now))
        change = cls(at, tiles.copy(), np.zeros_like(tiles), np.zeros_like(tiles), [], [], [])
        change.tiles[here] &= peaks(cv2.absdiff(oldest, new), TILE) > peaks(cv2.absdiff(old, new), TILE) // 2
        for region in [region for region in regions(tiles) if region.height <= MAX_LINE_HEIGHT][:_MAX_STROKES]:
            shift = np.asarray(cv2.absdiff(before.luma[images.area(region)], now.luma[images.area(region)]))
            columns = np.square(shift, dtype=np.float32).sum(axis=0)
            if (columns > columns.max() / 2).sum() <= 2:
                change.hairlines.append(region)
            within = scaled(region, TILE)
            strong = strongest(shift) & (shift > shapes.GROUND)
            if change.tiles[within].sum() < _MINORITY * tiles[within].sum():
                change.tiles[within] = False
            elif strong.any():
                change.strokes.append(images.placed(region, shapes.bounds(strong)))
                change.solids.extend(images.placed(region, solid) for solid in _largest_solids(strong))
        change.rewritten[here] = change.tiles[here] & inked(old) & inked(new)
        change.repainted[here] = repainted(*(picture.cells[scaled(box, CELL)][..., 0] for picture in (before, now)))
        return change


def candidates(
    changes: Sequence[Change], now: Picture, unexplained: Tiles, claimed: Tiles
) -> Iterator[tuple[Kind, Tiles, Tiles]]:
    """What the last change shows to be moving: its kind, where it has moved, and where it may."""
    for front in changes[-1].solids:
        steps = _advance(changes, front) if (unexplained & now.tiles_of(front)).any() else None
        if steps and (way := extents.of_progress_bar(now, steps)):
            claimed = claimed | now.tiles_of(way)
            yield "bar", now.tiles_of(*steps), now.tiles_of(way)
    stack = np.stack([change.tiles for change in changes])
    counts = stack.sum(axis=0, dtype=np.uint8)
    rewrites = np.zeros_like(counts)
    for change in changes:  # Text on an earlier ground was another window's.
        rewrites = (rewrites + change.rewritten) * ~change.repainted
    lasting = stack[: sum(change.at <= changes[-1].at - _SPAN_SECONDS for change in changes)].any(axis=0) & stack[-1]
    # Several lines that were rewritten twice are a monitor. One line takes more, since a figure may be corrected.
    twice = np.asarray(rewrites >= 2)
    for seed in sorted(regions(twice & lasting & unexplained, 1), key=lambda box: -box.area)[:_MAX_TABLES]:
        reach = extents.of_table(now, seed, twice) if not claimed[scaled(seed, TILE)].all() else None
        beats = [change for change in changes if change.rewritten[scaled(seed, TILE)].any()][-2:]
        # Another page would have its text in other places.
        if reach is not None and all(b.rewritten[reach].sum() >= extents.MUCH * b.tiles[reach].sum() for b in beats):
            claimed = claimed | reach
            yield "table", reach & (counts >= 2), reach
    core = ((rewrites >= BEATS) | (counts >= MANY_LOOKS)) & lasting & unexplained & ~claimed
    # What had stopped by half time is no part of what moves beside it.
    half_time = (changes[0].at + changes[-1].at) / 2
    often = (counts >= 2) & stack[sum(change.at < half_time for change in changes) :].any(axis=0) & ~claimed
    groups = cv2.connectedComponents((shapes.closed(often, 1, 1) & ~claimed).view(np.uint8))[1]
    for group in np.unique(groups[core])[:MAX_MOVERS]:
        moved = (groups == group) & often
        box = box_of(moved)
        around = now.luma[images.area(images.widened(box, TILE))]
        if box.height > MAX_LINE_HEIGHT or shapes.ground(around)[1] < _MINORITY:
            if (counts[moved] >= MANY_LOOKS).mean() >= _MINORITY:  # A title bar changes more often than its window.
                yield "picture", moved, extents.of_video(now, moved)
            continue
        hairlines = sum(box.contains(line.centre) for change in changes for line in change.hairlines)
        if box.width <= 2 * TILE and hairlines > counts[moved].max() / 2:
            continue  # A caret that fades takes many looks too.
        latest = {stroke for change in changes[-BEATS - 1 :] for stroke in change.strokes}
        if strokes := [stroke for stroke in latest if box.contains(stroke.centre) and stroke.area <= 2 * box.area]:
            yield "line", moved, moved | now.tiles_of(*(extents.of_figure(now, stroke) for stroke in strokes))


def _largest_solids(strong: shapes.Mask) -> list[Box]:
    pieces = (piece for piece in shapes.pieces(strong) if piece.height >= RIM)
    solids = (piece for piece in pieces if strong[images.area(piece)].mean() > SOLID_SHARE)
    return sorted(solids, key=lambda solid: -solid.area)[:2]


def _advance(changes: Sequence[Change], front: Box) -> list[Box] | None:
    """The solid strokes that led up to this one, oldest first, if there are enough and they took long enough."""
    for direction in (1, -1):
        steps = [front]
        since = changes[-1].at
        for change in reversed(changes[:-1]):
            if step := next((solid for solid in change.solids if _leads_to(solid, steps[0], direction)), None):
                steps = [step, *steps]
                since = change.at
        if len(steps) >= BEATS and changes[-1].at - since >= _SPAN_SECONDS:
            return steps
    return None


def _leads_to(step: Box, later: Box, direction: int) -> bool:
    left, right = (step, later) if direction > 0 else (later, step)
    level = abs(step.y - later.y) < RIM and abs(step.height - later.height) <= RIM
    return level and left.x < right.x and abs(left.x + left.width - right.x) < RIM
