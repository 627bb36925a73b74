"""Looks at the screen for a run, and holds it to what was seen."""

import asyncio
import time
from dataclasses import dataclass, field

from nodkey.actions import Box
from nodkey.run.parts import Parts
from nodkey.screen import Baseline, images
from nodkey.screen.frame import Frame
from nodkey.screen.settle import settle

BLINK_SECONDS = 1.3  # The slowest common caret, GTK's, takes 1.2 s for both phases.
WATCH_INTERVAL_SECONDS = 0.3
RESTLESS_SECONDS = 2.5  # Long enough to see a clock's seconds take three values.
FRESH_SECONDS = 0.2  # A sight this young is as good as a new one. The guard checks either.
SMALL_SPOT_SHARE = 0.004


class ScreenChanged(Exception):
    def __init__(self, boxes: tuple[Box, ...], frame: Frame) -> None:
        self.boxes = boxes
        self.frame = frame


@dataclass(frozen=True)
class Sight:
    """The frames of one settled screen. Nothing is ever added, so no later change can be learned as normal."""

    frames: tuple[Frame, ...]
    baselines: dict[tuple[Box, ...], asyncio.Future[Baseline]] = field(default_factory=dict)

    @property
    def frame(self) -> Frame:
        return self.frames[-1]


class Eyes:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._last_change: Box | None = None
        self._latest: Sight | None = None

    async def look(self, after: float, restless: bool = False) -> Sight:
        """The screen at rest. A restless one is watched for longer, so that what keeps moving is learned."""
        latest = self._latest
        fresh = (
            latest
            and latest.frames[0].grabbed_at > after
            and time.monotonic() - latest.frame.grabbed_at < FRESH_SECONDS
        )
        if latest and fresh and not restless:
            return latest
        ignored = self._ignored(await self._parts.capture.next(after))
        self._latest = Sight(await settle(self._parts.capture, after, ignored, RESTLESS_SECONDS * restless))
        return self._latest

    def baseline(self, sight: Sight) -> asyncio.Future[Baseline]:
        """It is learned from this call on, once, whether or not anybody waits for it."""
        ignored = self._ignored(sight.frame)
        if ignored not in sight.baselines:
            jpegs = [frame.jpeg for frame in sight.frames]
            sight.baselines[ignored] = asyncio.ensure_future(asyncio.to_thread(Baseline.from_images, jpegs, ignored))
        return asyncio.shield(sight.baselines[ignored])

    async def confirm(self, baseline: Baseline) -> Frame:
        """A frame grabbed after this call that matches, or ScreenChanged."""
        started = after = time.monotonic()
        while True:
            frame = await self._parts.capture.next(after)
            comparison = await asyncio.to_thread(baseline.compare, frame.jpeg)
            if comparison.same:
                return frame
            # The baseline may hold one phase of the caret only. Waiting for that phase excuses nothing.
            if not comparison.caret_like or frame.grabbed_at - started > BLINK_SECONDS:
                self._latest = None
                raise ScreenChanged(tuple(comparison.boxes), frame)
            after = frame.grabbed_at

    async def watch(self, baseline: Baseline) -> None:
        """Ends only by raising, once the screen has changed."""
        while True:
            await asyncio.sleep(WATCH_INTERVAL_SECONDS)
            await self.confirm(baseline)

    def restless_spot(self, boxes: tuple[Box, ...], frame: Frame) -> Box | None:
        """A region worth ignoring, when this change is small and where the last one was."""
        if not boxes:
            return None
        earlier, spot = self._last_change, _around(boxes, 0, 0, frame)
        self._last_change = spot
        if earlier is None:
            return None
        if _around((spot, earlier), 0, 0, frame).area > SMALL_SPOT_SHARE * frame.width * frame.height:
            return None
        # A clock's slower digits stand beside the ones that were seen to change.
        return _around((spot, earlier), 4 * spot.height, 4, frame)

    def _ignored(self, frame: Frame) -> tuple[Box, ...]:
        return self._parts.preferences.ignored.at(frame.width, frame.height)


def _around(boxes: tuple[Box, ...], margin_x: int, margin_y: int, frame: Frame) -> Box:
    x, y, width, height = images.union(boxes)
    widened = x - margin_x, y - margin_y, width + 2 * margin_x, height + 2 * margin_y
    return images.clip(widened, frame.width, frame.height)
