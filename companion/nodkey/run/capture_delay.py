"""Measures the capture's delay by the moves that a calibration makes anyway. It only watches, and sends nothing."""

import asyncio
import logging
import time
from contextlib import suppress

from nodkey.config.preferences import CaptureDelay, Preferences
from nodkey.core.errors import NodkeyError
from nodkey.core.signal import Signal
from nodkey.gate.states import State
from nodkey.run.kinds import CALIBRATION
from nodkey.run.run import Run
from nodkey.run.runs import Runs
from nodkey.screen.capture import Capture
from nodkey.screen.echo import Echo, delay_of, echo_in, film
from nodkey.screen.watch import Watcher

log = logging.getLogger(__name__)


async def time_calibrations(runs: Runs, capture: Capture, preferences: Preferences, changed: Signal) -> None:
    while True:
        await changed.until(lambda: runs.current and runs.current.kind is CALIBRATION and not runs.current.ended)
        assert runs.current
        try:
            await _time(runs.current, capture, preferences, changed)
        except NodkeyError as error:
            log.warning("The capture's delay was not measured, and stays as it was. %s", error)


async def _time(run: Run, capture: Capture, preferences: Preferences, changed: Signal) -> None:
    echoes: list[Echo] = []
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(_follow_moves(run.watcher, capture, echoes))
        await changed.until(lambda: run.ended)
        following.cancel()
    if run.state is State.COMPLETED and (seconds := await asyncio.to_thread(delay_of, echoes)) is not None:
        await preferences.note_delay(CaptureDelay(seconds=round(seconds, 3)))


async def _follow_moves(watcher: Watcher, capture: Capture, echoes: list[Echo]) -> None:
    while True:
        pointer = watcher.pointer
        await watcher.until_sending()
        if watcher.pointer != pointer:
            with suppress(NodkeyError):  # The other moves will do.
                echoes.append(await asyncio.to_thread(echo_in, await film(capture, time.monotonic())))
