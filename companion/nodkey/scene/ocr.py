"""Read text off the screen. The work is done in another process, so it can neither delay nor crash the heartbeat."""

import asyncio
import json
import logging
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from nodkey.core.actions import Box, Point
from nodkey.core.errors import Unavailable
from nodkey.core.frame import Frame
from nodkey.core.words import READINGS_AT_ONCE, Search, Target, Word
from nodkey.screen import images
from nodkey.screen.images import Rectangle

__all__ = ["Reader", "Target", "Word"]

# For one turn at a reading. A busy Pi can load the models in this time.
HANG_SECONDS = 120.0
_MAX_ANSWER_BYTES = 8 * 1024 * 1024
_SHUT_DOWN = {"error": "it was shut down"}

log = logging.getLogger(__name__)


class Reader:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._closed = False
        self._asking = asyncio.Lock()
        self._readings = asyncio.Semaphore(READINGS_AT_ONCE)
        self._exchange: asyncio.Task[Any] | None = None

    async def start(self) -> None:
        """Load the models now, so that the first label does not wait for them."""
        self._closed = False
        await self._ask({"job": "start"})

    async def close(self) -> None:
        """End the process. Calls fail from now on, those in progress too, until the next `start`."""
        self._closed = True
        if self._exchange:
            self._exchange.cancel()
            await asyncio.wait([self._exchange])
        await self._kill()

    async def read(self, frame: Frame, box: Rectangle | None = None, search: Search | None = None) -> tuple[Word, ...]:
        """The text in the frame, or in a box of it, from top to bottom. Boxes are in the frame's pixels."""
        inside = images.within(frame, box or (0, 0, frame.width, frame.height))
        async with self._readings:
            return await self._read(frame, inside, search or Search())

    async def _read(self, frame: Frame, inside: Box, search: Search) -> tuple[Word, ...]:
        while True:
            rows, rest = await self._ask({"job": "read", "box": inside, "first_row": search.first_row}, frame.jpeg)
            words = [Word(text, Box(*place), confidence, *map(tuple, each)) for text, place, confidence, *each in rows]
            left = [Box(*each) for each in rest]
            if not left:
                return tuple(words)
            for stretch in _stretches(words, left):
                # What is unread may go on from the first line or the last, and deny it.
                if search.is_answer and await search.is_answer(stretch) and await search.is_answer(stretch[1:-1]):
                    return tuple(stretch)
            if search.on_progress:
                rows_left = {y for box in left for y in range(box.y, box.y + box.height)}
                search.on_progress(1 - len(rows_left) / inside.height)

    async def target(self, frame: Frame, point: Point) -> Target:
        """The label at the point, or an empty field's caption, and what bears it. If OCR fails, neither is known."""
        try:
            text, shape, box = await self._ask({"job": "target", "point": point}, frame.jpeg)
        except Unavailable as error:
            log.warning("%s", error)
            return Target()
        return Target(text, shape, Box(*box) if box else None)

    async def _ask(self, request: dict[str, object], jpeg: bytes = b"") -> Any:
        async with self._asking:
            # An exchange outlives a caller who gives up, or the next caller would be given its answer.
            if self._exchange:
                await asyncio.wait([self._exchange])
            exchange = asyncio.create_task(self._converse(request, jpeg))
            self._exchange = exchange
            await asyncio.wait([exchange])
        reply = _SHUT_DOWN if exchange.cancelled() else exchange.result()
        if "error" in reply:
            raise Unavailable(f"OCR failed: {reply['error']}. Try again, or run `nodkey doctor`.", code="ocr_failed")
        return reply["answer"]

    async def _converse(self, request: dict[str, object], jpeg: bytes) -> Any:
        if self._closed:
            return _SHUT_DOWN
        try:
            async with asyncio.timeout(HANG_SECONDS):
                if self._process is None or self._process.returncode is not None:
                    # A process group of its own keeps Ctrl+C from the worker, which ends when its input closes.
                    command = (sys.executable, "-P", "-m", "nodkey.scene.ocr_worker")
                    self._process = await asyncio.create_subprocess_exec(
                        *command, stdin=PIPE, stdout=PIPE, limit=_MAX_ANSWER_BYTES, process_group=0
                    )
                assert self._process.stdin and self._process.stdout
                self._process.stdin.write(json.dumps(request | {"bytes": len(jpeg)}).encode() + b"\n" + jpeg)
                return json.loads(await self._process.stdout.readline())
        except (OSError, ValueError) as error:
            await self._kill()
            return {"error": "its process hung" if isinstance(error, TimeoutError) else "its process ended"}

    async def _kill(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


def _stretches(words: Sequence[Word], left: Sequence[Box]) -> list[list[Word]]:
    """The words of the rows that are read whole, parted wherever something is yet to be read."""
    whole = (word for word in words if not any(box.y <= word.box.centre[1] < box.y + box.height for box in left))
    return [[*stretch] for _, stretch in groupby(whole, lambda word: sum(box.y < word.box.centre[1] for box in left))]
