"""Is the screen still the one that was seen?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import NamedTuple, Self

from nodkey.core.actions import Box, Point
from nodkey.core.errors import Invalid
from nodkey.screen import images
from nodkey.screen.carets import Caret
from nodkey.screen.difference import (
    MIN_NOISE,
    TILE,
    Picture,
    Tiles,
    alike,
    box_of,
    changed,
    few_boxes,
    is_scroll_bar,
    noise_between,
    only_caret,
    regions,
    scaled,
)
from nodkey.screen.images import Rectangle
from nodkey.screen.movers import Mover

MAX_IGNORED_SHARE = 0.10
MAX_ANIMATED_SHARE = 0.15
MAX_SEEN = 16  # Of more frames than this, the last ones count.
_MAX_MOVING_REGIONS = 32
_MARGIN = 2 * TILE  # How far beyond its box an excused region can hide a change.
_TARGET_REACH = 48  # To either side of a target, where its label may stand.


@dataclass(frozen=True)
class Comparison:
    same: bool
    boxes: tuple[Box, ...] = ()
    caret_like: bool = False  # The one difference could be a caret in a phase that the baseline has not seen.


class _Variant(NamedTuple):
    """Another look that a region may have."""

    region: Box
    look: Picture


@dataclass(frozen=True, eq=False)
class Baseline:
    """The last of some frames, and what the others showed to blink or move. A baseline learns nothing later."""

    ignored: tuple[Box, ...]
    animated: tuple[Box, ...]
    _jpeg: bytes = field(repr=False)
    picture: Picture = field(repr=False)
    noise: float
    _excused: Tiles = field(repr=False)
    movers: tuple[Mover, ...] = field(repr=False)
    _blinks: tuple[_Variant, ...] = field(repr=False)
    _carets: tuple[Caret, ...] = field(repr=False)
    _clock: _Variant | None = field(default=None, repr=False)

    @classmethod
    def from_images(cls, seen: Sequence[bytes], ignore: Iterable[Rectangle] = (), movers: Iterable[Mover] = ()) -> Self:
        """Learn from JPEGs in time order. Changes within the `ignore` boxes never count.

        `movers` are known from a longer watch. Whatever their size, they may go on as they were.
        """
        if not seen:
            raise Invalid("A baseline needs at least one image.")
        seen = seen[-MAX_SEEN:]
        decoded = {jpeg: Picture.of(jpeg) for jpeg in set(seen)}
        last = decoded[seen[-1]]
        ignored = tuple(Box(*box) for box in ignore)
        skip = last.tiles_of(*ignored)
        if skip.mean() > MAX_IGNORED_SHARE:
            raise Invalid(
                f"The ignored regions cover {skip.mean():.0%} of the screen; the limit is {MAX_IGNORED_SHARE:.0%}. "
                "Remove one, or draw it smaller."
            )
        pictures = [decoded[jpeg] for jpeg in seen if decoded[jpeg].size == last.size]
        movers = tuple(mover.with_overlay(pictures[0], last) for mover in movers if mover.reach.shape == skip.shape)
        for mover in movers:
            skip |= mover.excused
        noise = min((noise_between(a, b, skip) for a, b in pairwise(pictures)), default=MIN_NOISE)
        moving, blinks, carets = _learn(pictures, noise, skip)
        animated = (*moving, *dict.fromkeys(blink.region for blink in blinks))
        if last.tiles_of(*animated).mean() > MAX_ANIMATED_SHARE:
            animated = ()
            moving = []
            blinks = []
        animated += tuple(images.clip(mover.box, *last.size) for mover in movers)
        excused = skip | last.tiles_of(*moving)
        return cls(ignored, animated, seen[-1], last, noise, excused, movers, tuple(blinks), tuple(carets))

    @property
    def unwatched(self) -> tuple[Box, ...]:
        return self.ignored + self.animated

    @property
    def changing(self) -> tuple[Box, ...]:
        """Where a change has been seen and will be excused. Text over a video is watched, so videos are left out."""
        reaches = {images.clip(mover.box, *self.picture.size) for mover in self.movers}
        moved = (box_of(mover.moved) for mover in self.movers if mover.kind != "picture")
        return *(box for box in self.animated if box not in reaches), *moved

    def aimed_at(self, targets: Iterable[Point]) -> Self:
        """A copy in which text and bars may not change near these points, nor the row of a table that one is in."""
        if not (self.movers or self._clock):
            return self
        excused = self._excused.copy()
        clock = self._clock
        for x, y in targets:
            near = Box(x - _TARGET_REACH, y - _MARGIN, 2 * _TARGET_REACH, 2 * _MARGIN)
            row = near._replace(x=0, width=self.picture.width)
            for mover in self.movers:
                if mover.kind != "picture" and not (mover.kind == "line" and mover.is_animation):
                    within = mover.kind == "table" and mover.box.contains((x, y))
                    excused &= ~(mover.excused & self.picture.tiles_of(row if within else near))
            if clock and images.widened(clock.region, _MARGIN).contains((x, y)):
                clock = None
        return replace(self, _excused=excused, _clock=clock)

    def with_clock(self, box: Box, picture: Picture) -> Self:
        """A copy in which this box may also look as it does in that picture."""
        region = box_of(self.picture.tiles_of(images.widened(box, TILE)))
        return replace(self, _clock=_Variant(region, self.look_of(region, picture)))

    def with_pointer(self, box: Box, picture: Picture) -> Self:
        """The same, for the pointer's other look."""
        region = box_of(self.picture.tiles_of(box))
        return replace(self, _blinks=(*self._blinks, _Variant(region, self.look_of(region, picture))))

    def admits(self, caret: Caret) -> bool:
        """A second caret, in another place, is a move of the focus."""
        return all(caret.is_in_place_of(known) for known in self._carets if known.blinked)

    def with_caret(self, caret: Caret) -> Self:
        """A copy in which this caret may blink. The one before is kept, since it may have more of a fade."""
        return replace(self, _carets=(*self._carets[-1:], caret))

    def look_of(self, region: Box, picture: Picture) -> Picture:
        """That region of a later picture, with whatever is excused in it as the baseline has it."""
        return picture.part(region).updated(self.picture.part(region), self._excused[scaled(region, TILE)])

    def hides(self, point: Point) -> bool:
        """Whether the point is in or at a region in which a change could pass unseen."""
        return any(images.widened(box, _MARGIN).contains(point) for box in self.unwatched)

    def compare(self, image: bytes, point: Point | None = None) -> Comparison:
        """Compare a later JPEG. `point` is where the action will land; if the guard is blind there, it refuses."""
        found = Comparison(True) if image == self._jpeg else self._difference(image)
        return Comparison(False, found.boxes) if point is not None and self.hides(point) else found

    def _difference(self, image: bytes) -> Comparison:
        size = self.picture.size
        everything = Comparison(False, (Box(0, 0, *size),))
        try:
            now = Picture.of(image)
        except Invalid:
            return everything
        if now.size != size:
            return everything
        tiles = changed(self.picture, now, self.noise, self._excused)
        for region in regions(tiles, reach=1):
            if is_scroll_bar(self.picture, now, region):
                tiles[scaled(region, TILE)] = False
        for caret in self._carets:
            here = scaled(caret.region, TILE)
            if tiles[here].any() and caret.explains(self.look_of(caret.region, now), self.noise):
                tiles[here] = False
        for region, look in filter(None, (*self._blinks, self._clock)):
            here = scaled(region, TILE)
            if tiles[here].any() and not changed(look, now.part(region), self.noise, self._excused[here]).any():
                tiles[here] = False
        for mover in self.movers:
            if box := mover.news(self.picture, now, self.noise):
                tiles |= now.tiles_of(box)
        if not tiles.any():
            return Comparison(True)
        return Comparison(False, few_boxes(tiles, size), only_caret(self.picture, now, tiles))


def _learn(pictures: list[Picture], noise: float, skip: Tiles) -> tuple[list[Box], list[_Variant], list[Caret]]:
    """Find the regions that move, those that blink, and the caret. Whatever else changed is bound to the last frame."""
    last = pictures[-1]
    restless = last.tiles_of()
    for index in reversed(range(len(pictures) - 1)):
        more = restless | changed(pictures[index], last, noise, skip)
        if more.mean() > MAX_ANIMATED_SHARE:  # That was another screen, and so was all before it.
            pictures = pictures[index + 1 :]
            break
        restless = more
    found = regions(restless, reach=1)
    if len(found) > _MAX_MOVING_REGIONS:
        return [], [], []
    moving = []
    blinks = []
    carets = []
    for region in found:
        here = skip[scaled(region, TILE)]
        looks = [picture.part(region).updated(last.part(region), here) for picture in pictures]
        # A caret may have blinked only since something else changed beside it.
        latest = (Caret.among(looks[start:], looks[-1], region, noise) for start in range(len(looks) - 1))
        caret = next(filter(None, latest), None)
        if not (caret and all(caret.explains(look, noise) for look in looks)) and _keeps_changing(looks, noise):
            moving.append(images.clip(images.widened(region, TILE), *last.size))
        elif caret:
            carets.append(caret)
        else:
            differs = [bool(changed(look, looks[-1], noise).any()) for look in looks]
            since = differs.index(False)  # Only a look that the region left its last one for, and came back from.
            blinks += [_Variant(region, look) for look in compress(looks[since:], differs[since:])]
    # Going back would be a bar's second change. But two that each changed once are a move of the focus.
    return moving, blinks, [caret for caret in carets if caret.blinked or (caret.is_upright and len(carets) == 1)]


def _keeps_changing(looks: list[Picture], noise: float) -> bool:
    """Whether the region took a new look at least twice, a caret aside, and had not stopped by half time."""
    new = [n for n in range(1, len(looks)) if not any(alike(old, looks[n], noise) for old in reversed(looks[:n]))]
    return len(new) >= 2 and 2 * new[-1] >= len(looks)
