"""Follows the screen while a step types, for a window that opens in its way."""

import asyncio
import time
from collections.abc import Iterable

from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.screen import news
from nodkey.screen.capture import Capture
from nodkey.screen.difference import Picture, changed, noise_between
from nodkey.screen.images import Rectangle

INTERVAL_SECONDS = 0.05
ANSWER_SECONDS = 0.15  # From a key to its effect in a frame, for a program that is not busy.
_LAG_SECONDS = 0.25  # Frames are compared with one at least this old, so that a fade adds up.


class Opened(Exception):
    def __init__(self, box: Box, frame: Frame) -> None:
        self.box = box
        self.frame = frame


class SurpriseWatch:
    """Run `watch` beside the keys, and await `clear` before an Enter. Once either has raised, both always do."""

    def __init__(self, capture: Capture, start: Picture, moving: Iterable[Rectangle]) -> None:
        self._capture = capture
        self._start = start
        self._last = start
        self._older = start
        self._newer = start
        self._newer_at = 0.0
        self._moving = start.tiles_of(*moving)
        self._seen_at = time.monotonic() - capture.delay()  # The frames that are on their way count too.
        self._seen: Frame | None = None
        self._opened: Opened | None = None
        self._advancing = asyncio.Lock()

    async def watch(self) -> None:
        """Ends only by raising, once something has opened."""
        while True:
            await self._advance()

    async def clear(self) -> Frame:
        """A frame that has had time to answer the keys so far, and in which nothing has opened."""
        return await self.clear_at(time.monotonic() + ANSWER_SECONDS)

    async def clear_at(self, moment: float) -> Frame:
        """A frame from that moment or later, in which nothing has opened."""
        while self._seen is None or self._seen_at < moment:
            await self._advance()
        return self._seen

    async def _advance(self) -> None:
        async with self._advancing:
            if not self._opened:
                frame = await self._capture.next(self._seen_at + INTERVAL_SECONDS)
                if box := await asyncio.to_thread(self._see, frame):
                    self._opened = Opened(box, frame)
                else:
                    self._seen = frame
                    self._seen_at = frame.grabbed_at
            if self._opened:
                raise self._opened

    def _see(self, frame: Frame) -> Box | None:
        now = Picture.of(frame.jpeg)
        if now.size != self._start.size:
            return Box(0, 0, *now.size)
        noise = noise_between(self._last, now, self._moving)
        found = None
        if changed(self._last, now, noise).any():
            self._last = now
            tiles = changed(self._older, now, noise)
            boxes = news.opened(self._older, now, tiles, outline_suffices=True)
            found = next((box for box in boxes if not news.uncovered(self._start, now, box)), None)
            found = found or news.replaced(self._older, now, tiles & ~self._moving)
        if frame.grabbed_at - self._newer_at >= _LAG_SECONDS:
            self._older = self._newer
            self._newer = now
            self._newer_at = frame.grabbed_at
        return found
