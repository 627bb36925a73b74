"""Looks at the screen, and holds it to what was seen."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from nodkey.actions import Box
from nodkey.screen.capture import Capture
from nodkey.screen.frame import Frame
from nodkey.screen.guard import Baseline
from nodkey.screen.settle import settle

BLINK_SECONDS = 1.3  # The slowest common caret, GTK's, takes 1.2 s for both phases.
WATCH_INTERVAL_SECONDS = 0.3
RESTLESS_SECONDS = 2.5  # Long enough to see a clock's seconds take three values.
FRESH_SECONDS = 0.2  # A look this young is as good as a new one. The guard checks either.


class ScreenChanged(Exception):
    def __init__(self, boxes: tuple[Box, ...], frame: Frame) -> None:
        self.boxes = boxes
        self.frame = frame


@dataclass(frozen=True)
class Look:
    """The frames of one settled screen. Nothing is ever added, so no later change can be learned as normal."""

    frames: tuple[Frame, ...]
    baselines: dict[tuple[Box, ...], asyncio.Future[Baseline]] = field(default_factory=dict)

    @property
    def frame(self) -> Frame:
        return self.frames[-1]


class Watcher:
    def __init__(self, capture: Capture, ignored: Callable[[Frame], tuple[Box, ...]]) -> None:
        self._capture = capture
        self._ignored = ignored
        self._latest: Look | None = None

    async def look(self, after: float, restless: bool = False) -> Look:
        """The screen at rest. A restless one is watched for longer, so that what keeps moving is learned."""
        latest = self._latest
        fresh = (
            latest
            and latest.frames[0].grabbed_at > after
            and time.monotonic() - latest.frame.grabbed_at < FRESH_SECONDS
        )
        if latest and fresh and not restless:
            return latest
        ignored = self._ignored(await self._capture.next(after))
        self._latest = Look(await settle(self._capture, after, ignored, RESTLESS_SECONDS * restless))
        return self._latest

    def baseline(self, look: Look) -> asyncio.Future[Baseline]:
        """It is learned from this call on, once, whether or not anybody waits for it."""
        ignored = self._ignored(look.frame)
        if ignored not in look.baselines:
            jpegs = [frame.jpeg for frame in look.frames]
            look.baselines[ignored] = asyncio.ensure_future(asyncio.to_thread(Baseline.from_images, jpegs, ignored))
        return asyncio.shield(look.baselines[ignored])

    async def confirm(self, baseline: Baseline) -> Frame:
        """A frame grabbed after this call that matches, or ScreenChanged."""
        started = after = time.monotonic()
        while True:
            frame = await self._capture.next(after)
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
