"""Keeps what OCR has read, so that nothing is read twice, whoever asks."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.core.words import Search, Target, TextReader, Word

REMEMBERED = 256


class Readings:
    def __init__(self, reader: TextReader) -> None:
        self._reader = reader
        self._kept: dict[tuple[str, Box | Point], asyncio.Future[Any]] = {}
        self._waiting: Counter[asyncio.Future[Any]] = Counter()

    def words(self, frame: Frame, box: Box) -> Awaitable[tuple[Word, ...]]:
        return self._once((frame.digest, box), lambda: self._reader.read(frame, box))

    def search(self, frame: Frame, box: Box, search: Search) -> Awaitable[tuple[Word, ...]]:
        """It may end early, so its words are not kept here."""
        return self.words(frame, box) if (frame.digest, box) in self._kept else self._reader.read(frame, box, search)

    def target(self, frame: Frame, point: Point) -> Awaitable[Target]:
        return self._once((frame.digest, point), lambda: self._reader.target(frame, point))

    async def _once(self, key: tuple[str, Box | Point], read: Callable[[], Awaitable[Any]]) -> Any:
        """A reading goes on for as long as anybody waits for it. One that failed or was dropped is begun again."""
        if key not in self._kept:
            self._kept[key] = asyncio.ensure_future(read())
            if len(self._kept) > REMEMBERED:
                del self._kept[next(iter(self._kept))]
        reading = self._kept[key]
        self._waiting[reading] += 1
        try:
            return await asyncio.shield(reading)
        finally:
            self._waiting -= Counter([reading])
            is_dropped = not self._waiting[reading] and reading.cancel()
            has_failed = reading.done() and (reading.cancelled() or reading.exception())
            if (is_dropped or has_failed) and self._kept.get(key) is reading:
                del self._kept[key]
