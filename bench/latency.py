"""How soon things happen."""

import asyncio
import random
import tempfile
import time
from itertools import count, pairwise
from pathlib import Path
from statistics import median

from bench.display import SIZE, page
from bench.figure import Figure
from bench.stage import NEXT, Model, stage
from nodkey.cli.appliance import in_background
from nodkey.core.frame import Frame
from nodkey.scene.ocr import Reader
from nodkey.screen import images
from nodkey.sim.bench import Bench
from tests.appliance.rig import key
from tests.keyboard.session import connected, type_text
from tests.models import loopback
from tests.soak.station import poll

CEILING = 500  # Characters a second, with a press and a release each taking one poll.
SENTENCE = "The quick brown fox, at 10:45, jumps off a wall.\n"
SAMPLES = 15
FIXED_DELAY_MS = 2_000
REPAINT_SECONDS = 1.0


async def approval():
    """From just before the page's form is posted, over loopback, to the host's reading of the first report.

    The median of 15 approvals, each 0.2 to 0.8 s after its card. The span holds the wait for a frame grabbed after the
    decision, the comparison, the durable intent, the UART and the firmware. The baseline is the measured frame interval
    plus five full-colour decodes of the same frames. The caret stays in one place. In a new one, the guard may have to
    wait for the phase that it saw.
    """
    for caret in (False, True):
        async with stage(caret=caret) as appliance:
            await appliance.start()
            times = []
            for _ in range(SAMPLES):
                batch = await appliance.propose(key("a"))
                card = await appliance.card()
                await asyncio.sleep(random.uniform(0.2, 0.8))
                form = {"nonce": card["nonce"], "frame": card["frame"], "answer": "approve"}
                times.append(await _until_report(appliance, f"/ui/runs/{appliance.id}/decision", form))
                assert await appliance.statuses(batch) == ["done"]
            baseline = appliance.display.interval_ms() + 5 * appliance.display.decode_ms()
        variant = ", caret blinking" if caret else ""
        name = f"Approval to first HID report{variant} (slowest {max(times):.0f} ms)"
        yield Figure(name, median(times), "ms", baseline, "a frame interval and 5 decodes", 1)


async def step():
    """From one request to a model that answers at once to the next, less the time from first report to last.

    The median of 15 steps that policy allows. The span holds validation, the comparison, OCR for a click, the record,
    the wait for rest and scaling the screenshot. The whole ledger changes in the frame after the input. The figures
    count only if the model gets the finished page at all of 8 steps on a screen that repaints in 6 bands over 1 s.
    """
    asked = []
    model = Model(loopback.local_server, lambda request: asked.append((time.monotonic(), request)))
    async with stage(model.provider, repaint_seconds=REPAINT_SECONDS) as appliance:
        await model.drive(appliance, loopback.key("a"), 8)
        seen = [loopback.images(request)[-1] for _, request in asked[1:]]
        waited = sum(appliance.display.is_finished(jpeg, turns) for turns, jpeg in enumerate(seen, 1))
        slow = _added_ms(asked, await appliance.bench.reports())
    target = [at * side // full for at, side, full in zip(NEXT, loopback.screen_size(asked[0][1]), SIZE, strict=True)]
    model = Model(loopback.local_server, lambda request: asked.append((time.monotonic(), None)))
    async with stage(model.provider) as appliance:
        for name, action in (("a key", loopback.key("a")), ("a click", loopback.click(*target))):
            asked.clear()
            await model.drive(appliance, action, SAMPLES)
            added = _added_ms(asked, await appliance.bench.reports())
            yield Figure(
                f"Added to a step: {name}", added, "ms", FIXED_DELAY_MS, "a fixed delay", 0.1, waited == len(seen)
            )
    name = f"Added to a step with a 1 s repaint (waited out {waited} times of {len(seen)})"
    yield Figure(name, slow, "ms", FIXED_DELAY_MS, "a fixed delay")


async def stop():
    """From just before the page's STOP is posted to the host's reading of the report that releases a held key.

    The median of 15, while an OCR process like the appliance's reads one new page after another.
    """
    reader = Reader()
    times = []

    async def read():
        for number in count():  # A page that it knows would be read from memory.
            jpeg = await asyncio.to_thread(_shot_of_page, number)
            await reader.read(Frame(jpeg, *SIZE, time.monotonic()))

    async with stage() as appliance:
        await reader.start()
        async with in_background(read()):
            for _ in range(SAMPLES):
                await appliance.start()
                await appliance.propose({"type": "hold", "keys": "f5", "seconds": 10})
                await appliance.approve()
                await poll(appliance.held)
                await asyncio.sleep(random.uniform(0.1, 0.4))
                times.append(await _until_report(appliance, "/ui/stop"))
                assert await appliance.released()
        await reader.close()
        name = f"STOP to keys released, under OCR load (slowest {max(times):.0f} ms)"
        yield Figure(name, median(times), "ms", 2 * appliance.display.interval_ms(), "2 frame intervals", 1)


async def keys():
    """Characters of prose a second at each typing speed, through the link and the firmware, by the host's time stamps.

    The baseline is what the simulated host's 1 ms polling allows, with a press and a release each taking one poll.
    """
    with tempfile.TemporaryDirectory() as folder:
        async with Bench(Path(folder)) as bench, connected(bench) as link:
            for speed, sentences in (("fast", 60), ("default", 20), ("bios", 1)):
                text = SENTENCE * sentences
                before = len(await bench.reports())
                assert (await type_text(bench, link, text, speed=speed))[1] == len(text)
                presses = [at for at, _, report in await bench.reports(before) if any(report)]
                rate = (len(text) - 1) / (presses[-1] - presses[0])
                yield Figure(f"Typing at speed `{speed}`", rate, "keys/s", CEILING, "what polling allows")


def _shot_of_page(number):
    return images.encode(page(number))


async def _until_report(appliance, path, form=None):
    before = len(await appliance.bench.reports())
    began = time.monotonic()
    response = await appliance.operator.post(path, data=form)
    assert response.is_success, response.text
    return 1000 * ((await poll(lambda: appliance.bench.reports(before)))[0][0] - began)


def _added_ms(asked, reports):
    added = []
    for (began, _), (ended, _) in pairwise(asked):
        sent_at = [at for at, _, _ in reports if began < at < ended]
        added.append(ended - began - (sent_at[-1] - sent_at[0]))
    return 1000 * median(added)
