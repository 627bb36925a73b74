"""A Watcher in front of a scripted screen, on an injected clock."""

import bisect
import math
from pathlib import Path
from types import SimpleNamespace

from PIL import Image

from nodkey.screen import capture, settle, watch
from nodkey.screen.watch import ScreenChanged, Watcher
from tests.screen.capture_devices import DONGLE

RATE = 15
RECORDINGS = Path(__file__).with_name("recordings")


class Recording:
    """A screen as a function of time."""

    def __init__(self, name):
        self.pictures, self.times = [], [0.0]
        with Image.open(RECORDINGS / f"{name}.webp") as film:
            for number in range(film.n_frames):
                film.seek(number)
                self.pictures.append(film.convert("RGB"))
                self.times.append(self.times[-1] + film.info["duration"] / 1000)
        self.end = self.times.pop()

    def __call__(self, seconds):
        return self.pictures[bisect.bisect(self.times, seconds) - 1]


class Film:
    """Stands in for the capture of `screen(seconds)`, which has been running idle since 0."""

    def __init__(self, monkeypatch, screen, device=DONGLE, reader=None):
        self.screen, self.device, self.now = screen, device, 0.0
        for module in (settle, watch):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.watcher = Watcher(self, lambda frame: (), reader)

    def frame(self, number):
        return self.device.frame(self.screen(number / RATE), number, number / RATE)

    def delay(self):
        return 0

    def recent(self, since):
        return ()

    def history(self):
        numbers = range(0, math.floor(self.now * RATE), round(capture.IDLE_INSPECTION_SECONDS * RATE))
        return tuple(self.frame(number) for number in numbers if self.now - number / RATE < capture.HISTORY_SECONDS)

    async def next(self, after):
        number = max(math.floor(after * RATE + 1e-6) + 1, math.floor(self.now * RATE + 1e-6))
        self.now = max(self.now, number / RATE)
        return self.frame(number)

    async def baseline(self, at, input_ended=-1.0):
        self.now = at
        return await self.watcher.baseline(await self.watcher.look(input_ended))

    async def first_change(self, baseline, until, targets=(), every=0.7):
        """When a card would be withdrawn, and for which boxes. None if it would stand."""
        while self.now < until:
            try:
                await self.watcher.confirm(baseline, targets)
            except ScreenChanged as change:
                return change.frame.grabbed_at, change.boxes
            self.now += every
        return None
