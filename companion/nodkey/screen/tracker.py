"""Learns what moves by itself. The tracker knows time only from the frames' stamps.

Only changes between two frames with no input between them, nor just before them, are evidence. What was learned
outlasts a step that leaves it alone, and is forgotten once it stops.
"""

import math
import operator
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np

from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.screen import shapes
from nodkey.screen.capture import HISTORY_SECONDS, MAX_AGE_SECONDS
from nodkey.screen.difference import (
    MAX_LINE_HEIGHT,
    Picture,
    Tiles,
    alike,
    box_of,
    changed,
    grown,
    noise_between,
    only_caret,
)
from nodkey.screen.evidence import MANY_LOOKS, MAX_MOVERS, Change, candidates
from nodkey.screen.images import Rectangle
from nodkey.screen.movers import BEATS, Mover, sharp

ECHO_SECONDS = 0.5  # Until this long after input, every change is taken for its answer.
LARGE_ECHO_SECONDS = 3.0  # A page may scroll or load for this long.
SMALL_SHARE = 0.03
_VIDEO_SHARE = 0.003
_MAX_CHANGES = 80


class MotionTracker:
    def __init__(self) -> None:
        self.movers: tuple[Mover, ...] = ()
        self.seen_at = -math.inf
        self.input_at = -math.inf
        self.sending = False  # Input is under way, and its end is not known yet.
        self._resumed_at = -math.inf  # The first frame after input, or after a break.
        self._changes: deque[Change] = deque(maxlen=_MAX_CHANGES)
        self._lock = threading.Lock()  # A thread outlives the look that was cancelled.
        self._picture: Picture | None = None
        self._last: Picture | None = None  # The last frame, while `_picture` is made up of several.
        self._newest: Picture  # Held so that the baseline and the news need not decode it again.
        self._earlier: Picture  # Each tile as it was before its last change.

    def see(self, now: Picture, at: float, ignore: Iterable[Rectangle] = (), learn: bool = True) -> None:
        """Without `learn`, the frame only shows whether what is known still moves."""
        with self._lock:
            if at > self.seen_at:
                self._newest = now
                self._see(now, at, ignore, learn)

    def catch_up(self, history: Sequence[Frame], input_from: float, input_to: float, ignore: Sequence[Box]) -> None:
        """See what came while nobody looked. On a screen where nothing moves, two frames prove that."""
        if self.movers and input_to > self.input_at:
            earlier = [frame for frame in history if self.seen_at < frame.grabbed_at <= min(input_from, input_to)]
            count = MANY_LOOKS if any(mover.kind == "table" for mover in self.movers) else 1
            for frame in earlier[-count:]:
                self.see(Picture.of(frame.jpeg), frame.grabbed_at, ignore, learn=False)
        self.input_at = max(self.input_at, input_to)
        unseen = [frame for frame in history if frame.grabbed_at > max(self.input_at, self.seen_at)]
        if len(unseen) > BEATS and not self.movers and alike(Picture.of(unseen[0].jpeg), Picture.of(unseen[-1].jpeg)):
            unseen = unseen[-1:]
        for frame in unseen:
            self.see(Picture.of(frame.jpeg), frame.grabbed_at, ignore)

    def _see(self, now: Picture, at: float, ignore: Iterable[Rectangle], learn: bool) -> None:
        before = self._picture
        last_seen = self.seen_at
        self.seen_at = at
        if before is None or before.size != now.size:
            self._picture = now
            self._last = None
            self._earlier = now
            self.movers = ()
            self._changes.clear()
            return
        if self.sending:
            self.input_at = max(self.input_at, at)
        across_input = last_seen <= self.input_at
        if across_input or at - last_seen > MAX_AGE_SECONDS:
            self._resumed_at = at
        while self._changes and self._changes[0].at <= max(at - HISTORY_SECONDS, self.input_at):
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
        change = Change.between(self._earlier, before, now, tiles, at)
        self._earlier = self._earlier.updated(before, tiles)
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

    def _follow(
        self,
        mover: Mover,
        before: Picture,
        now: Picture,
        noise: float,
        tiles: Tiles,
        change: Change,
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
        if mover.kind == "picture" and box_of(inside).height <= MAX_LINE_HEIGHT < box_of(mover.moved).height:
            return self._unless_overdue(mover)  # Nor must a counter at its edge keep a video alive.
        timed = mover.changed_at > self._resumed_at
        return replace(
            mover, changed_at=at, gaps=(*mover.gaps[1 - BEATS :], at - mover.changed_at) if timed else mover.gaps
        )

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
        for kind, moved, reach in candidates(list(self._changes), now, unexplained, claimed):
            if reach.mean() > SMALL_SHARE and self.seen_at < self.input_at + LARGE_ECHO_SECONDS:
                continue
            times = [change.at for change in self._changes if (change.tiles & moved).any()]
            gaps = tuple(later - earlier for earlier, later in pairwise(times[-BEATS - 1 :]))
            others = [mover for mover in self.movers if (mover.reach & ~reach).any()]
            if gaps and len(others) < MAX_MOVERS:
                self.movers = (*others, Mover(kind, moved, reach, times[0], times[-1], gaps))


def _disturbed(mover: Mover, tiles: Tiles) -> bool:
    """Whether input did something to the mover: scrolled it away, typed beside it, or ended its program."""
    around = grown(mover.excused, 2) & ~mover.excused
    if mover.kind in ("line", "bar"):
        return bool((tiles & around)[mover.moved.any(axis=1)].any())
    strange = tiles & mover.reach & ~grown(mover.moved)
    return bool(tiles[around].sum() > around.sum() / 4 or (mover.kind == "table" and strange.sum() > mover.moved.sum()))
