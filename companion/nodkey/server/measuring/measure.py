"""Takes every measurement. It only watches: it never arms the board, and sends no input."""

import asyncio
import time

from nodkey.config.preferences import CaptureDelay
from nodkey.config.tables import CaptureSettings
from nodkey.core.errors import NodkeyError
from nodkey.core.words import TextReader
from nodkey.hid.board import Board
from nodkey.screen.capture import Capture
from nodkey.screen.device import source_of
from nodkey.screen.quality import WATCH_SECONDS, watch_still_screen
from nodkey.screen.watch import Watcher
from nodkey.server.measuring import figures
from nodkey.server.measuring.figures import Figure
from nodkey.server.measuring.ocr_trial import try_ocr
from nodkey.server.measuring.power import Power, read_power
from nodkey.server.measuring.report import Report, about_the_box

_TICK_SECONDS = 0.02
_POWER_SECONDS = 1.0  # The kernel keeps an alarm of low voltage up for longer than this.


async def measure(
    settings: CaptureSettings, board: Board, capture: Capture, reader: TextReader, delay: CaptureDelay | None
) -> Report:
    """The loop, the UART and the supply are followed while the picture and OCR load the box as a run would."""
    stalls = [0.0]
    power: list[Power] = []
    polls = board.polls
    async with asyncio.TaskGroup() as tasks:
        followers = tasks.create_task(_follow_stalls(stalls)), tasks.create_task(_follow_power(power))
        tasks.create_task(asyncio.sleep(WATCH_SECONDS))  # Enough polls, even if there is no picture to watch.
        ocr = await _ocr(reader)
        picture = await _picture(settings, capture, reader)
        for follower in followers:
            follower.cancel()
    found = (
        figures.of_delay(delay, await asyncio.to_thread(source_of, settings)),
        *picture,
        ocr,
        figures.of_stalls(max(stalls)),
        figures.of_uart(polls, board.polls),
        *figures.of_power(power),
    )
    return Report(await asyncio.to_thread(about_the_box, settings, board.status.firmware_version), found)


async def _picture(settings: CaptureSettings, capture: Capture, reader: TextReader) -> list[Figure]:
    try:
        quality = await watch_still_screen(capture, Watcher(capture, lambda frame: (), reader))
    except NodkeyError as fault:
        return [Figure("Picture", "poor", "Its rate, noise and false changes could not be measured", fault.message)]
    return figures.of_picture(quality, settings)


async def _ocr(reader: TextReader) -> Figure:
    try:
        return figures.of_ocr(await try_ocr(reader))
    except NodkeyError as fault:
        return Figure("OCR", "poor", fault.message, "Check that 900 MB of memory is free, or install Nodkey again.")


async def _follow_stalls(stalls: list[float]) -> None:
    while True:
        due = time.monotonic() + _TICK_SECONDS
        await asyncio.sleep(_TICK_SECONDS)
        stalls.append(time.monotonic() - due)


async def _follow_power(samples: list[Power]) -> None:
    while True:
        samples.append(await asyncio.to_thread(read_power))
        await asyncio.sleep(_POWER_SECONDS)
