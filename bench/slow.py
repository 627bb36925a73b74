"""What takes long on a Pi: reading the screen, watching it while typing, and pages that grow with what is stored."""

import asyncio
import itertools
import multiprocessing
import random
import time
from contextlib import ExitStack
from functools import partial

from bench import growth
from bench.display import GRAINS, Display, page
from bench.figure import Figure
from bench.slowing import slowed
from bench.stage import NEXT, stage
from nodkey.sim import drawing
from nodkey.sim.streamer import Encoder
from tests.agents.test_for_model import call
from tests.appliance.rig import click, key, typing
from tests.soak.station import poll

PATIENCE_SECONDS = 300
OWN = "RapidOCR, by default, on the whole frame"
MIDDLE, LAST = 13, 26  # Rows of the ledger.
TRIALS = 8
MOST_CHARACTERS = 32
ROUTINE = 'title = "Turn"\nsteps = [{ click = "Ledger" }, { click = "Next" }]'


class Directed(Display):
    """Shows what it is told to, at once or at the next key or click."""

    def __init__(self, bench):
        super().__init__(bench)
        self._numbers_of_pages = itertools.count(2)
        self.show(self.filmed(page(0)))

    @staticmethod
    def filmed(picture):
        return [*map(Encoder(noise=True).encode, [picture] * GRAINS)]

    def show(self, jpegs, then=None):
        self.turns = 0
        self._jpegs = {look: (then or jpegs) if look[0] else jpegs for look in self._jpegs}

    def new_page(self):
        return page(next(self._numbers_of_pages))


async def slow():
    """The companion and its OCR run for 2 ms in every 12, while the board and the screen keep their speed.

    The ledger has 3,000 characters in 108 cells. A page that was seen has been read whole, and one cell has changed
    since. On one never seen, the text is in the middle row, or in the last; a routine reads all of it. A card's time is
    from the proposal, from ARM, or from the step before, so it holds the wait for rest. A dialog opens at 8 seeded
    moments of a text, and the figure is the most keys that the host then read. The other rows are single trials, apart
    from the two pages, each the median of 41 loads.
    """
    own = await asyncio.to_thread(_rapidocrs_own_seconds)
    async with stage(kind=Directed) as appliance:
        full_rate, _ = await _typing(appliance, trials=0)
        with slowed(appliance.process.pid):
            async for name, seconds, reach in _readings(appliance):
                yield Figure(name, seconds, "s", own, OWN, reach)
            rate, most = await _typing(appliance, TRIALS)
        yield Figure("Characters that a sudden dialog gets", most, "keys", MOST_CHARACTERS, "the limit", 1)
        yield Figure("Typing under the watch", rate, "keys/s", full_rate, "at full speed")
    yield await _page_ratio("Search with no match, in 10,000 runs", "/history?q=zeppelin", _runs, 10_000)
    yield await _page_ratio("Home, with 200 routines", "/", _routines, 200)


async def _readings(appliance):
    display = appliance.display
    for name, seek in (("Keys with an `expect`", _expecting), ("`wait_for_text`", _waiting_for)):
        for place, row in (("middle", MIDDLE), ("last", LAST)):
            picture = display.new_page()
            await _begin(appliance, _with_cell(picture, row, "Zeppelin hire"))
            yield f"{name}: never seen, in the {place} row", await seek(appliance, "Zeppelin hire"), 0.5
        await _begin(appliance, _with_cell(picture, LAST, "Gondola fare"))
        yield f"{name}: seen", await seek(appliance, "Gondola fare"), 0.1

    picture = display.new_page()
    await appliance.operator.put("/v1/routines/turn", json={"text": ROUTINE})
    await _begin(appliance, picture, _with_cell(picture, LAST, "Gondola fare"), planner="routine", routine="turn")
    yield "A routine's step: never seen", await _seconds(_card(appliance)), 0.5
    first = await appliance.approve()
    await poll(lambda: _has_turned(display))
    yield "A routine's step: seen", await _seconds(_card(appliance, first)), 0.1

    await _begin(appliance, picture, _with_menu(picture))
    batch = await appliance.propose(click(*NEXT), {"type": "choose", "label": "Sideways"})
    await _card(appliance)
    await appliance.approve(scope="batch")
    yield "Open a menu and `choose`, from the tap", await _seconds(poll(lambda: _has_turned(display, 2), 60)), None
    await appliance.outcomes(batch)


async def _typing(appliance, trials):
    """Keys a second on a still screen, and the most that come after a dialog has opened."""
    display = appliance.display
    plain, interrupted = display.filmed(page(0)), display.filmed(_with_dialog(page(0)))
    moments = random.Random(1)
    counts = []
    for trial in range(trials + 1):
        await _begin(appliance, page(0))
        display.show(plain)
        before = len(await appliance.bench.reports())
        batch = await appliance.propose(typing("abcdefghij" * 60 + "\n"))
        await _card(appliance)
        await appliance.approve()
        await poll(partial(_presses, appliance, before, at_least=40), 60, 0.02)
        if trial:
            await asyncio.sleep(moments.uniform(0, 1))
            display.show(interrupted)
        opened_at = time.monotonic()
        (status,) = await appliance.statuses(batch)
        presses = await _presses(appliance, before)
        assert (status, len(presses) > 600) == (("failed", False) if trial else ("done", True))
        if trial:
            counts.append(sum(at > opened_at for at in presses))
        else:
            rate = (580 - 40) / (presses[580] - presses[40])
    return rate, max(counts, default=0)


async def _page_ratio(name, path, fill, count):
    async with (
        stage(prepare=partial(fill, count // 10), size=growth.SMALL) as few,
        stage(prepare=partial(fill, count), size=growth.SMALL) as many,
    ):
        await growth.until_indexed(few, many)
        with ExitStack() as stack:
            for appliance in (few, many):
                stack.enter_context(slowed(appliance.process.pid))
            short, long = await growth.page_ms((few, path), (many, path))
    return Figure(name, long, "ms", short, f"{count // 10:,} of them", 2)


async def _runs(count, folder):
    await growth.record_runs(count, folder, words=60)


async def _routines(count, folder):
    (folder / "routines").mkdir()
    for number in range(count):
        (folder / f"routines/turn-{number}.toml").write_text(ROUTINE)


async def _begin(appliance, picture, then=None, **request):
    display = appliance.display
    await appliance.operator.post("/v1/stop")
    display.show(display.filmed(picture), then if then is None else display.filmed(then))
    await asyncio.sleep(3)
    await appliance.start(**request)


async def _expecting(appliance, text):
    async def until_its_card():
        await appliance.propose(key("f5") | {"expect": text})
        await _card(appliance)

    return await _seconds(until_its_card())


async def _waiting_for(appliance, text):
    await appliance.operator.post("/v1/stop")
    await appliance.start(client=appliance.agent)
    began = time.monotonic()
    appliance.agent.timeout = PATIENCE_SECONDS
    assert (await call(appliance, "wait_for_text", text=text))["found"]
    return time.monotonic() - began


async def _card(appliance, other_than=None):
    async def is_up():
        run = await appliance.run()
        assert run["state"] in ("running", "awaiting_approval"), run
        return run["pending"] and not (other_than and other_than["nonce"] == run["pending"]["nonce"])

    await poll(is_up, PATIENCE_SECONDS, 0.25)


async def _has_turned(display, times=1):
    return display.turns >= times


async def _presses(appliance, before, at_least=0):
    presses = [at for at, interface, report in await appliance.bench.reports(before) if not interface and any(report)]
    return presses if len(presses) >= at_least else None


async def _seconds(work):
    began = time.monotonic()
    await work
    return time.monotonic() - began


def _with_cell(picture, row, text):
    picture = picture.copy()
    top = 150 + 28 * row
    picture[top : top + 28, 960:1320] = picture[top, 245]
    drawing.write(picture, text, 970, top + 20, size=16)
    return picture


def _with_menu(picture):
    picture = picture.copy()
    drawing.outlined(picture, (1520, 770, 220, 170), drawing.WHITE, drawing.INK)
    for number, item in enumerate(("Forwards", "Backwards", "Sideways", "Upwards")):
        drawing.write(picture, item, 1540, 802 + 38 * number, size=18)
    return picture


def _with_dialog(picture):
    drawing.outlined(picture, (700, 420, 520, 220), drawing.WHITE, drawing.INK)
    drawing.write(picture, "An update is ready. Restart now?", 730, 480)
    drawing.push_button(picture, (1060, 570, 130, 44), "Restart")
    return picture


def _rapidocrs_own_seconds():
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_read_by_default, args=[theirs])
    process.start()
    ours.recv()
    with slowed(process.pid):
        time.sleep(1)
        ours.send("go")
        seconds = ours.recv()
    process.join()
    return seconds


def _read_by_default(pipe):
    """On as many threads as Nodkey gives it."""
    from nodkey.scene.recognition import THREADS, RapidOCR
    from nodkey.screen import images

    pixels = images.decode(Encoder(noise=True).encode(page(0)))
    ocr = RapidOCR(params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": THREADS})
    ocr(pixels[900:1000, 1500:1700])
    pipe.send("loaded")
    pipe.recv()
    began = time.monotonic()
    ocr(pixels)
    pipe.send(time.monotonic() - began)
