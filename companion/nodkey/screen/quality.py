"""How a capture device and the guard do on a screen that is left alone."""

import time
from dataclasses import dataclass

from nodkey.screen.capture import Capture
from nodkey.screen.watch import ScreenChanged, Watcher

WATCH_SECONDS = 10.0


@dataclass(frozen=True)
class PictureQuality:
    size: tuple[int, int]
    frames_per_second: float
    noise: float  # As the guard estimates it, which is never below `MIN_NOISE`.
    comparisons: int
    false_changes: int


async def watch_still_screen(capture: Capture, watcher: Watcher) -> PictureQuality:
    """Holds the screen to a baseline as a card does, so each change would have withdrawn one."""
    look = await watcher.look(time.monotonic(), restless=True)
    baseline = await watcher.baseline(look)
    noise = baseline.noise
    began = time.monotonic()
    frames_before = capture.frames_received
    comparisons = 0
    false_changes = 0
    while time.monotonic() - began < WATCH_SECONDS:
        comparisons += 1
        try:
            await watcher.confirm(baseline)
        except ScreenChanged:
            false_changes += 1
            baseline = await watcher.baseline(await watcher.look(time.monotonic()))
    rate = (capture.frames_received - frames_before) / (time.monotonic() - began)
    return PictureQuality((look.frame.width, look.frame.height), rate, noise, comparisons, false_changes)
