"""A caret is a place that goes to and fro between two looks which differ by a bar. It may fade, and it may stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from nodkey.core.actions import Box
from nodkey.screen import images
from nodkey.screen.difference import Picture, caret_between, changed

_SWING = 1 / 3  # Of the way from one look to the other. Frames seldom catch a fade at its very end.


@dataclass(frozen=True, eq=False)
class Caret:
    region: Box
    bar: Box
    ends: tuple[Picture, Picture]  # The region with the bar and without, in either order.
    blinked: bool  # The bar came and went, or went and came. A letter does only one of the two.

    @classmethod
    def among(cls, looks: Sequence[Picture], usual: Picture, region: Box, noise: float) -> Self | None:
        """The bar by which these looks of the region differ most, if the usual look is one of its phases.

        The looks are in time order. One that shows anything else as well is no evidence of a blink.
        """
        first = _furthest(looks, usual)
        ends = first, _furthest(looks, first)
        bar = caret_between(*ends, region._replace(x=0, y=0))
        if bar is None or not _is_blend(ends, usual, noise):
            return None
        phases = np.array([_phase(ends, look) for look in looks if _is_blend(ends, look, noise)])
        rise = (phases - np.minimum.accumulate(phases)).max()
        fall = (np.maximum.accumulate(phases) - phases).max()
        return cls(region, images.placed(region, bar), ends, bool(min(rise, fall) > _SWING))

    @property
    def is_upright(self) -> bool:
        """One that lies flat could be a minus sign."""
        return self.bar.height > self.bar.width

    def is_in_place_of(self, other: Self) -> bool:
        return self.bar.contains(other.bar.centre) or other.bar.contains(self.bar.centre)

    def explains(self, look: Picture, noise: float) -> bool:
        return _is_blend(self.ends, look, noise)


def _is_blend(ends: tuple[Picture, Picture], look: Picture, noise: float) -> bool:
    """This is as exact as comparing the look with one of the ends."""
    first, second = ends
    phase = _phase(ends, look)
    blend = replace(
        first,
        luma=np.asarray(cv2.addWeighted(first.luma, 1 - phase, second.luma, phase, 0), np.uint8),
        cells=np.asarray(cv2.addWeighted(first.cells, 1 - phase, second.cells, phase, 0), np.uint8),
        luma_steps=np.maximum(first.luma_steps, second.luma_steps),
        chroma_steps=np.maximum(first.chroma_steps, second.chroma_steps),
    )
    return not changed(blend, look, noise).any()


def _furthest(looks: Sequence[Picture], start: Picture) -> Picture:
    return max(looks, key=lambda look: cv2.norm(look.luma, start.luma))


def _phase(ends: tuple[Picture, Picture], look: Picture) -> float:
    """How far the look has gone from the first end to the second, from 0 to 1."""
    way, gone = (np.subtract(picture.luma, ends[0].luma, dtype=np.float32) for picture in (ends[1], look))
    return float(np.clip(np.vdot(way, gone) / np.vdot(way, way), 0, 1))
