"""Keeps what OCR has read, so that nothing is read twice, whoever asks."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.core.words import Target, TextReader, Word

REMEMBERED = 256


class Readings:
    def __init__(self, reader: TextReader) -> None:
        self._reader = reader
        self._kept: dict[tuple[str, Box | Point], asyncio.Future[Any]] = {}

    def words(self, frame: Frame, box: Box) -> Awaitable[tuple[Word, ...]]:
        return self._once((frame.digest, box), lambda: self._reader.read(frame, box))

    def target(self, frame: Frame, point: Point) -> Awaitable[Target]:
        return self._once((frame.digest, point), lambda: self._reader.target(frame, point))

    def _once(self, key: tuple[str, Box | Point], read: Callable[[], Awaitable[Any]]) -> Awaitable[Any]:
        """A reading outlasts a caller who gives up, and one that failed is tried again."""

        def forget_a_failure(done: asyncio.Future[Any]) -> None:
            if done.cancelled() or done.exception():
                self._kept.pop(key, None)

        if key not in self._kept:
            self._kept[key] = asyncio.ensure_future(read())
            self._kept[key].add_done_callback(forget_a_failure)
            if len(self._kept) > REMEMBERED:
                del self._kept[next(iter(self._kept))]
        return asyncio.shield(self._kept[key])
