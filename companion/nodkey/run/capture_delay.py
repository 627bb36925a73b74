"""Measures the capture's delay by the moves that a calibration makes anyway. It only watches, and sends nothing."""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import suppress

from nodkey.config.preferences import LONGEST_DELAY_SECONDS, CaptureDelay, Preferences
from nodkey.core.alerts import Alerts
from nodkey.core.errors import NodkeyError
from nodkey.core.signal import Signal
from nodkey.gate.states import State
from nodkey.run.kinds import CALIBRATION
from nodkey.run.run import Run
from nodkey.run.runs import Runs
from nodkey.screen.capture import Capture
from nodkey.screen.echo import Echo, delay_of, echo_in, film
from nodkey.screen.watch import Watcher

OUTDATED = (
    "The capture device, its port or its settings have changed since its delay was measured. Nodkey now allows for "
    f"{LONGEST_DELAY_SECONDS:g} s, so steps and typing are slow. Calibrate again, under Set-up."
)
_TOPIC = "capture_delay"

log = logging.getLogger(__name__)


async def time_calibrations(
    runs: Runs, capture: Capture, preferences: Preferences, alerts: Alerts, changed: Signal
) -> None:
    while True:
        await changed.until(lambda: runs.current and runs.current.kind is CALIBRATION and not runs.current.ended)
        assert runs.current
        try:
            await _time(runs.current, capture, preferences, changed)
        except NodkeyError as error:
            log.warning("The capture's delay was not measured, and stays as it was. %s", error)
        _alert_if_outdated(capture, preferences, alerts)


async def alert_on_changed_source(capture: Capture, preferences: Preferences, alerts: Alerts) -> None:
    source = ""
    while True:
        await capture.source_changed.until(lambda: capture.source != source)  # noqa: B023
        source = capture.source
        _alert_if_outdated(capture, preferences, alerts)


def _alert_if_outdated(capture: Capture, preferences: Preferences, alerts: Alerts) -> None:
    if preferences.delay and capture.source and not preferences.delay.holds_for(capture.source):
        alerts.show(_TOPIC, OUTDATED)
    else:
        alerts.clear(_TOPIC)


async def _time(run: Run, capture: Capture, preferences: Preferences, changed: Signal) -> None:
    echoes: defaultdict[str, list[Echo]] = defaultdict(list)  # By the source that showed them.
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(_follow_moves(run.watcher, capture, echoes))
        await changed.until(lambda: run.ended)
        following.cancel()
    source = capture.source
    if run.state is not State.COMPLETED or not echoes[source]:
        return
    if (seconds := await asyncio.to_thread(delay_of, echoes[source])) is not None:
        await preferences.note_delay(CaptureDelay(seconds=round(seconds, 3), source=source))


async def _follow_moves(watcher: Watcher, capture: Capture, echoes: defaultdict[str, list[Echo]]) -> None:
    while True:
        pointer = watcher.pointer
        await watcher.until_sending()
        if watcher.pointer != pointer:
            with suppress(NodkeyError):  # The other moves will do.
                echoes[capture.source].append(await asyncio.to_thread(echo_in, await film(capture, time.monotonic())))
