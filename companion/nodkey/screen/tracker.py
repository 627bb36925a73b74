"""Learns what moves by itself. The tracker knows time only from the frames' stamps.

Only changes between two frames with no input between them, nor just before them, are evidence. What was learned
outlasts a step that leaves it alone, and is forgotten once it stops.
"""

import math
import operator
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from nodkey.core.actions import Box
from nodkey.screen import extents, images, shapes
from nodkey.screen.difference import (
    TILE,
    Picture,
    Tiles,
    box_of,
    changed,
    grown,
    noise_between,
    only_caret,
    peaks,
    pixels_of,
    regions,
    scaled,
)
from nodkey.screen.images import Pixels, Rectangle
from nodkey.screen.movers import Kind, Mover, inked, sharp

MEMORY_SECONDS = 11.0
ECHO_SECONDS = 0.5  # Until this long after input, every change is taken for its answer.
LARGE_ECHO_SECONDS = 3.0  # A page may scroll or load for this long.
SMALL_SHARE = 0.03
_VIDEO_SHARE = 0.003
_SPAN_SECONDS = 0.7  # Typing passes through a place in less.
_BREAK_SECONDS = 2.0
_MAX_CHANGES = 80
_MAX_MOVERS = 16
_MAX_STROKES = 64
_STROKE_HEIGHT = 80


class _Change(NamedTuple):
    at: float
    tiles: Tiles  # The tiles that took a new look, which a blink does not give them.
    rewritten: Tiles  # Those of the tiles that have marks both before and after.
    strokes: list[Box]  # The changes no higher than a line of text, to the pixel.
    solids: list[Box]  # The filled rectangles within the strokes.
    bars: list[Box]  # The changes that have an upright caret's shape.


class MotionTracker:
    def __init__(self) -> None:
        self.movers: tuple[Mover, ...] = ()
        self.seen_at = -math.inf
        self.input_at = -math.inf
        self.sending = False  # Input is under way, and its end is not known yet.
        self._resumed_at = -math.inf  # The first frame after input, or after a break.
        self._changes: deque[_Change] = deque(maxlen=_MAX_CHANGES)
        self._lock = threading.Lock()  # A thread outlives the look that was cancelled.
        self._picture: Picture | None = None
        self._last: Picture | None = None  # The last frame, while `_picture` is made up of several.
        self._newest: Picture  # Held so that the baseline and the news need not decode it again.
        self._earlier: Pixels  # Each tile as it was before its last change.

    def see(self, now: Picture, at: float, ignore: Iterable[Rectangle] = (), learn: bool = True) -> None:
        """Without `learn`, the frame only shows whether what is known still moves."""
        with self._lock:
            if at > self.seen_at:
                self._newest = now
                self._see(now, at, ignore, learn)

    def _see(self, now: Picture, at: float, ignore: Iterable[Rectangle], learn: bool) -> None:
        before = self._picture
        last_seen = self.seen_at
        self.seen_at = at
        if before is None or before.size != now.size:
            self._picture = now
            self._last = None
            self._earlier = now.luma.copy()
            self.movers = ()
            self._changes.clear()
            return
        if self.sending:
            self.input_at = max(self.input_at, at)
        across_input = last_seen <= self.input_at
        if across_input or at - last_seen > _BREAK_SECONDS:
            self._resumed_at = at
        while self._changes and self._changes[0].at <= max(at - MEMORY_SECONDS, self.input_at):
            self._changes.popleft()
        noise = noise_between(before, now, self.excused(now))
        skip = now.tiles_of(*ignore)
        last = self._last
        self._last = None
        if last and not changed(last, now, noise, skip).any():  # What drift was left over is no new change.
            before = now
            self._picture = now
        tiles = changed(before, now, noise, skip)
        if not tiles.any():
            self.movers = tuple(filter(None, map(self._unless_overdue, self.movers)))
            return
        change = self._describe(before, now, tiles)
        if learn and last_seen > self.input_at and at > self.input_at + ECHO_SECONDS:
            self._changes.append(change)
        followed = (self._follow(mover, before, now, noise, tiles, change, across_input) for mover in self.movers)
        self._picture = now
        self.movers = tuple(filter(None, followed))
        # The soft parts of a video keep their look until they change, so that a slow drift adds up.
        if tiles.mean() > _VIDEO_SHARE:
            text = grown(sharp(now.luma, shapes.INK))
            if (tiles & ~text).mean() > _VIDEO_SHARE:
                self._picture = before.updated(now, tiles | text)
                self._last = now
        if self._changes and self._changes[-1] is change:
            self._learn(now)

    def excused(self, picture: Picture) -> Tiles:
        return reduce(operator.or_, (mover.excused for mover in self.movers), picture.tiles_of())

    def _describe(self, before: Picture, now: Picture, tiles: Tiles) -> _Change:
        box = box_of(tiles)
        pixels = images.area(box)
        here = scaled(box, TILE)
        old = before.luma[pixels]
        new = now.luma[pixels]
        earlier = self._earlier[pixels]
        shift = np.asarray(cv2.absdiff(old, new))
        novel = tiles.copy()
        rewritten = np.zeros_like(tiles)
        novel[here] &= peaks(cv2.absdiff(earlier, new), TILE) > peaks(shift, TILE) // 2
        np.copyto(earlier, old, where=pixels_of(tiles[here]))
        strokes = []
        solids = []
        bars = []
        for region in [region for region in regions(tiles) if region.height <= _STROKE_HEIGHT][:_MAX_STROKES]:
            part = shift[images.area(region._replace(x=region.x - box.x, y=region.y - box.y))]
            columns = np.square(part, dtype=np.float32).sum(axis=0)
            if (columns > columns.max() / 2).sum() <= 2:
                bars.append(region)
            within = scaled(region, TILE)
            if 3 * novel[within].sum() < tiles[within].sum():
                novel[within] = False
                continue
            strong = part > max(part.max() // 3, shapes.GROUND)
            filled = [p for p in shapes.pieces(strong) if p.height >= 3 and strong[images.area(p)].mean() > 0.75]
            if strong.any():
                strokes.append(images.placed(region, shapes.bounds(strong)))
            solids += [images.placed(region, piece) for piece in sorted(filled, key=lambda piece: -piece.area)[:2]]
        rewritten[here] = novel[here] & inked(old) & inked(new)
        return _Change(self.seen_at, novel, rewritten, strokes, solids, bars)

    def _follow(
        self,
        mover: Mover,
        before: Picture,
        now: Picture,
        noise: float,
        tiles: Tiles,
        change: _Change,
        across_input: bool,
    ) -> Mover | None:
        at = self.seen_at
        inside = tiles & mover.excused
        # A slow bar's advance is shaped like a caret, but it never goes back as a blink does.
        goes_on = mover.kind == "line" or (mover.kind == "bar" and (change.tiles & inside).any())
        if not inside.any() or (not goes_on and only_caret(before, now, inside)):
            return self._unless_overdue(mover)
        if across_input and _disturbed(mover, tiles):
            return None
        if box := mover.news(before, now, noise):
            rest = ~now.tiles_of(box)
            self._keep_evidence(rest)
            if mover.kind not in ("picture", "table") or not (mover.moved & rest).any():
                return None
            return replace(mover, moved=mover.moved & rest, reach=mover.reach & rest)
        answers_input = at <= self.input_at + ECHO_SECONDS or (across_input and at <= self._resumed_at)
        if mover.kind == "table" and answers_input:
            return self._unless_overdue(mover)  # Typing into a terminal must not keep its last program alive.
        timed = mover.changed_at > self._resumed_at
        return replace(mover, changed_at=at, gaps=(*mover.gaps[-2:], at - mover.changed_at) if timed else mover.gaps)

    def _unless_overdue(self, mover: Mover) -> Mover | None:
        if not mover.overdue(self.seen_at):
            return mover
        self._keep_evidence(~mover.reach)
        return None

    def _keep_evidence(self, where: Tiles) -> None:
        """Elsewhere, what moved earlier says nothing about what is there now."""
        for change in self._changes:
            np.logical_and(change.tiles, where, out=change.tiles)
            np.logical_and(change.rewritten, where, out=change.rewritten)

    def _learn(self, now: Picture) -> None:
        unexplained = self._changes[-1].tiles & ~self.excused(now)
        if len(self._changes) < 2 or not unexplained.any():
            return
        claimed = now.tiles_of(*(mover.box for mover in self.movers if mover.kind in ("bar", "table")))
        for kind, moved, reach in _candidates(self._changes, now, unexplained, claimed):
            if reach.mean() > SMALL_SHARE and self.seen_at < self.input_at + LARGE_ECHO_SECONDS:
                continue
            times = [change.at for change in self._changes if (change.tiles & moved).any()]
            gaps = tuple(later - earlier for earlier, later in pairwise(times[-4:]))
            others = [mover for mover in self.movers if (mover.reach & ~reach).any()]
            if gaps and len(others) < _MAX_MOVERS:
                self.movers = (*others, Mover(kind, moved, reach, times[0], times[-1], gaps))


def _candidates(
    changes: Sequence[_Change], now: Picture, unexplained: Tiles, claimed: Tiles
) -> Iterator[tuple[Kind, Tiles, Tiles]]:
    """What the last change shows to be moving: its kind, where it has moved, and where it may."""
    for steps in _advances(changes):
        if not (unexplained & now.tiles_of(steps[-1])).any():
            continue
        if way := extents.of_progress_bar(now, steps):
            claimed = claimed | now.tiles_of(way)
            yield "bar", now.tiles_of(*steps), now.tiles_of(way)
    stack = np.stack([change.tiles for change in changes])
    counts = stack.sum(axis=0, dtype=np.uint8)
    rewrites = np.sum([change.rewritten for change in changes], axis=0, dtype=np.uint8)
    lasting = stack[: sum(change.at <= changes[-1].at - _SPAN_SECONDS for change in changes)].any(axis=0) & stack[-1]
    # Several lines that were rewritten twice are a monitor. One line takes more, since a figure may be corrected.
    twice = np.asarray(rewrites >= 2)
    for seed in sorted(regions(twice & lasting & unexplained, 1), key=lambda box: -box.area)[:3]:
        reach = extents.of_table(now, seed, twice) if not claimed[scaled(seed, TILE)].all() else None
        beats = [change for change in changes if change.rewritten[scaled(seed, TILE)].any()][-2:]
        # Another page would have its text in other places.
        if reach is not None and all(beat.rewritten[reach].sum() >= 0.4 * beat.tiles[reach].sum() for beat in beats):
            claimed = claimed | reach
            yield "table", reach & (counts >= 2), reach
    core = ((rewrites >= 3) | (counts >= 5)) & lasting & unexplained & ~claimed
    often = (counts >= 2) & ~claimed
    groups = cv2.connectedComponents((shapes.closed(often, 1, 1) & ~claimed).view(np.uint8))[1]
    for group in np.unique(groups[core])[:_MAX_MOVERS]:
        moved = (groups == group) & often
        box = box_of(moved)
        if box.height > _STROKE_HEIGHT or shapes.ground(now.luma[images.area(images.widened(box, TILE))])[1] < 0.3:
            # Windows that close and open change much once or twice, and a title bar more often.
            if 3 * (counts[moved] >= 5).sum() >= moved.sum():
                yield "picture", moved, extents.of_video(now, moved)
            continue
        strokes = {stroke for change in list(changes)[-4:] for stroke in change.strokes if box.contains(stroke.centre)}
        strokes = {stroke for stroke in strokes if stroke.area <= 2 * box.area}
        # A caret that fades takes many looks too.
        is_caret = (
            box.width <= 2 * TILE
            and 2 * sum(box.contains(bar.centre) for change in changes for bar in change.bars) > counts[moved].max()
        )
        if strokes and not is_caret:
            yield "line", moved, moved | now.tiles_of(*(extents.of_figure(now, stroke) for stroke in strokes))


def _advances(changes: Sequence[_Change]) -> Iterator[list[Box]]:
    """Three or more solid strokes of one height, each beginning where the one before it ended."""
    for front in changes[-1].solids:
        for direction in (1, -1):
            steps = [front]
            since = changes[-1].at
            for change in reversed(list(changes)[:-1]):
                if step := next((solid for solid in change.solids if _leads_to(solid, steps[0], direction)), None):
                    steps = [step, *steps]
                    since = change.at
            if len(steps) >= 3 and changes[-1].at - since >= _SPAN_SECONDS:
                yield steps


def _leads_to(step: Box, later: Box, direction: int) -> bool:
    left, right = (step, later) if direction > 0 else (later, step)
    level = abs(step.y - later.y) <= 2 and abs(step.height - later.height) <= 3
    return level and left.x < right.x and abs(left.x + left.width - right.x) <= 2


def _disturbed(mover: Mover, tiles: Tiles) -> bool:
    """Whether input did something to the mover: scrolled it away, typed beside it, or ended its program."""
    around = grown(mover.excused, 2) & ~mover.excused
    if mover.kind in ("line", "bar"):
        return bool((tiles & around)[mover.moved.any(axis=1)].any())
    strange = tiles & mover.reach & ~grown(mover.moved)
    return bool(tiles[around].sum() > around.sum() / 4 or (mover.kind == "table" and strange.sum() > mover.moved.sum()))
