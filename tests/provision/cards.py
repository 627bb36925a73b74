"""The appliance on the simulated clock, behind a capture card of a chosen delay, rate and quality."""

import asyncio
import time
from itertools import count

from PIL import Image

from nodkey.config.preferences import CaptureDelay
from nodkey.screen import device, stream
from nodkey.sim.streamer import DelayLine
from tests.run.virtual import Start, World
from tests.screen.capture_devices import DEVICES


class CardWorld(World):
    delay, rate, device = 0, 20, DEVICES["bridge"]
    is_plugged_in = True

    def spoil(self, picture, number):
        return picture

    async def film(self, capture):
        line, last, shots = DelayLine(self.delay), None, {}
        present = None
        for number in count():
            if not self.jpeg:  # The world clears this whenever the screen may have changed.
                present, self.jpeg = self.desktop.picture(), b"drawn"
            picture = self.spoil(line.exchange(present, time.monotonic()), number)
            if picture is not last:
                last, shots = picture, {}
            turn = number % 3 if self.device.noise else 0
            if turn not in shots:
                shots[turn] = self.device.shoot(Image.fromarray(picture[..., ::-1]), turn)
                self.reader.remember(shots[turn])
            capture._receive(stream.StreamPart(shots[turn], self.is_plugged_in, time.monotonic()))
            await asyncio.sleep(1 / self.rate)


async def note_delay(rig, seconds):
    source = device.source_of(rig.site.settings.capture)
    await rig.site.preferences.note_delay(CaptureDelay(seconds=seconds, source=source))


def with_a_card(folder):
    start = Start(folder)
    start.world = CardWorld(folder)
    return start
