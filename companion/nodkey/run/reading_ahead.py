"""While a model thinks, OCR has nothing to do. What it reads then, the next `expect` need not wait for."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from nodkey.run.run import Run
from nodkey.screen.capture import Capture

THINKING_SECONDS = 1  # A planner that answers sooner would only find OCR busy.


@contextmanager
def reading_ahead(run: Run, capture: Capture) -> Iterator[None]:
    async def read() -> None:
        await asyncio.sleep(THINKING_SECONDS)
        if run.led_by_a_model and (frame := capture.latest()):
            await run.config.reader.read_ahead(frame)

    reading = asyncio.ensure_future(read())
    try:
        yield
    finally:
        reading.cancel()
