"""Things that move by themselves: how far each reaches, and what would be news in it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import cv2
import numpy as np

from nodkey.core.actions import Box
from nodkey.screen import images, shapes
from nodkey.screen.difference import CELL, TILE, Picture, Tiles, box_of, changed, grown, peaks, pixels_of
from nodkey.screen.images import Pixels
from nodkey.screen.shapes import Mask

# A video or an animation; a clock or a counter; a monitor or a log; a progress bar.
Kind = Literal["picture", "line", "table", "bar"]

ANIMATION_SECONDS = 0.25  # What changes this often is an animation, and nobody reads it.
BEATS = 3  # Fewer changes could be a correction, and fewer lines a sentence.
RIM = 3  # Pixels by which compression and smoothing blur an edge.
MARK = 48  # Levels by which a letter stands out from its ground.
_SHARP = 80  # Levels between neighbouring pixels. Text has them, and filmed things seldom do.
_PATCH = (22, 48)  # Rows and columns. Higher than a highlighted row, and smaller than any pop-up.


@dataclass(frozen=True, eq=False)
class Mover:
    kind: Kind
    moved: Tiles = field(repr=False)  # Where the mover was seen to change.
    reach: Tiles = field(repr=False)  # Where the mover may change.
    since: float
    changed_at: float
    gaps: tuple[float, ...]  # The seconds between its last few changes.
    overlay: Mask | None = field(default=None, repr=False)  # Within the box, the strokes of still text over a picture.

    @property
    def is_animation(self) -> bool:
        return max(self.gaps) < ANIMATION_SECONDS

    @property
    def excused(self) -> Tiles:
        """What stands beside a spinner is not more digits of it."""
        return grown(self.moved) if self.kind == "line" and self.is_animation else self.reach

    @property
    def box(self) -> Box:
        return box_of(self.excused)

    def overdue(self, now: float) -> bool:
        """A table may miss a beat, which could fall into a step. What has moved for long may pause for longer."""
        patience = (2.2 if self.kind == "table" else 1.5) * max(self.gaps) + 0.1
        return now - self.changed_at > patience + min((self.changed_at - self.since) / 10, 1)

    def with_overlay(self, earlier: Picture, last: Picture) -> Self:
        """Note the thin, stark strokes that stood still while the picture moved under them."""
        if self.kind != "picture":
            return self
        before, after = (picture.luma[images.area(self.box)] for picture in (earlier, last))
        shift = cv2.absdiff(before, after)
        stark = (cv2.absdiff(after, cv2.medianBlur(after, 7)) > _SHARP // 2) & (np.minimum(after, ~after) < _SHARP // 2)
        stirred = cv2.blur((shift > shapes.GROUND).astype(np.float32), (49, 49)) > 0.1
        return replace(self, overlay=stark & stirred & (shift <= 2 * shapes.GROUND) & _letters(after, 2))

    def news(self, was: Picture, now: Picture, noise: float) -> Box | None:
        """Where the change from one picture to the other is not of this mover's kind."""
        box = self.box
        before, after = was.luma[images.area(box)], now.luma[images.area(box)]
        found = None
        if self.kind in ("picture", "table"):
            found = next(shapes.new_rectangles(before, after, (_PATCH[1], _PATCH[0] + 6)), None)
            if found:
                found = images.widened(found, -TILE - 2)  # In the tiles of its outline the motion goes on.
        if self.kind in ("picture", "bar"):
            found = found or _new_text(before, after) or self._overlay_changed(before, after)
        else:
            found = found or _covered(before, after)
        if self.kind == "table" and not found:
            tiles = changed(was, now, noise, ~self.reach)
            if tiles.any() and not (tiles & self.moved).any():  # A monitor does not change its still parts alone.
                return box_of(tiles)
        return images.placed(box, found) if found else None

    def _overlay_changed(self, before: Pixels, after: Pixels) -> Box | None:
        if self.overlay is None:
            return None
        gone = self.overlay & (cv2.absdiff(before, after) > _SHARP // 2)
        return shapes.bounds(gone) if gone.sum() >= 4 else None


def inked(luma: Pixels) -> Tiles:
    return peaks(luma, TILE) - ~peaks(~luma, TILE) > MARK


def patches(luma: Pixels, level: int) -> Mask:
    """Where something of another colour lies on this ground."""
    other = (~shapes.plain(luma, level)).view(np.uint8)
    return cv2.morphologyEx(other, cv2.MORPH_OPEN, np.ones(_PATCH, np.uint8), borderValue=0) > 0


def repainted(before: Pixels, after: Pixels) -> Tiles:
    """The tiles that got another ground, from the brightness of their cells. New words do that to no whole patch."""
    patch = np.ones([-(-side // CELL) for side in _PATCH], np.uint8)
    shifts = (cv2.subtract(before, after) > shapes.GROUND, cv2.subtract(after, before) > shapes.GROUND)
    darker, lighter = (cv2.morphologyEx(each.view(np.uint8), cv2.MORPH_OPEN, patch, borderValue=0) for each in shifts)
    return shapes.closed(peaks(cv2.max(darker, lighter), TILE // CELL) > 0, 2, 2)


def _covered(before: Pixels, after: Pixels) -> Box | None:
    """Text may become other text. It may not be covered, or get another ground, or go."""
    level = shapes.ground(before)[0]
    fewer = shapes.ink(after).sum() < shapes.ink(before).sum() / 4
    if fewer or shapes.plain(after, level).mean() < shapes.plain(before, level).mean() / 2:
        return Box(0, 0, after.shape[1], after.shape[0])
    new = patches(after, level) & shapes.plain(before, level)
    return shapes.bounds(new) if new.sum() > _PATCH[0] * _PATCH[1] / 2 else None


def _new_text(before: Pixels, after: Pixels) -> Box | None:
    old = sharp(before)
    new = sharp(after) & ~grown(old, 2)
    # Where there were sharp things, they may have moved.
    return box_of(new) if new.sum() > 5 + 2 * (old & ~sharp(after)).sum() else None


def sharp(luma: Pixels, contrast: int = _SHARP) -> Tiles:
    """The tiles with sharp edges both ways, which a straight border does not have."""
    across, down = (peaks(cv2.absdiff(luma, np.roll(luma, 1, axis)), TILE) > contrast for axis in (1, 0))
    across[:, 0] = down[0] = False
    return across & down


def _letters(luma: Pixels, margin: int) -> Mask:
    """A lone sharp tile is the picture's own corner."""
    tiles = sharp(luma)
    nearby = cv2.boxFilter(tiles.view(np.uint8), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return pixels_of(grown(tiles & (nearby > 1), margin))
