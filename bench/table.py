"""Whether a row's time, or the memory, grows with the length of a table."""

import asyncio
import tempfile
import time
from pathlib import Path

from bench.figure import Figure
from bench.growth import GROWTH
from bench.stage import peak_megabytes
from nodkey.cli.appliance import in_background
from nodkey.core.frame import Frame
from nodkey.screen import images
from nodkey.sim import drawing
from nodkey.sim.bench import Bench
from nodkey.sim.streamer import Streamer, _part
from tests.routines.test_appliance import put
from tests.run.bookings import as_file, guests
from tests.soak.station import station

SIZE = (480, 270)
ROUTINE = """title = "Book a guest"
parameters.name = {}
steps = [
    {type = "{name}"},
    {press = "enter", consequence = "sends"},
    {wait_for = "Booked as"},
    {read = "Booked as", into = "code"},
]
"""


class Form(Streamer):
    """One field, which Enter books."""

    def __init__(self, bench):
        super().__init__(None, None, 60, noise=False)
        self.booked = []
        self._bench = bench
        self._drawn = None, b""

    async def _capture(self):
        typed = (await self._bench.host())["typed"]
        if typed != self._drawn[0]:
            *self.booked, line = typed.split("\n")
            picture = drawing.filled(*SIZE, drawing.PANEL)
            drawing.write(picture, "Bookings", 30, 50)
            drawing.outlined(picture, (30, 90, 300, 44), drawing.WHITE, drawing.EDGE)
            drawing.write(picture, line, 42, 120)
            drawing.write(picture, f"Booked as B-{len(self.booked)}" if self.booked and not line else "", 30, 220)
            self._drawn = typed, images.encode(picture)
        return _part(Frame(self._drawn[1], *SIZE, time.monotonic()), online=True)


async def table():
    """A table of 100 rows and then one of 1,000, in one companion. Each row is typed, read back, sent under the
    approval of the remaining rows, and has its answer read, all with real OCR.

    To fit in minutes it uses 480x270 frames, and cuts the waits for rest and for a late answer. A row's time is the
    mean from that approval to the end, and memory is the peak after each table.
    """
    runs = []
    with tempfile.TemporaryDirectory(prefix="nodkey-bench-") as name:
        folder = Path(name)
        settings = {"capture": {"kind": "external", "socket": str(folder / "capture")}}
        async with Bench(folder) as bench:
            form = Form(bench)
            server = await form.listen(folder / "capture")
            async with in_background(form.run()), station(bench, folder, settings, "bench.hasty") as appliance:
                await put(appliance, ROUTINE, appliance.operator)
                for count in (100, 1_000):
                    before = len(form.booked)
                    seconds = await _enter(appliance, guests(count))
                    assert form.booked[before:] == [name for name, _ in guests(count)]
                    runs.append((1000 * seconds, peak_megabytes(appliance.process.pid)))
            server.close()
    for what, unit, (short, long) in zip(
        ("time for a row", "memory"), ("ms", "MB"), zip(*runs, strict=True), strict=True
    ):
        yield Figure(f"1,000 rows: {what}", long, unit, short, "100 rows", GROWTH)


async def _enter(appliance, rows):
    """The seconds for each row, from the approval of the remaining rows. A pause or a card is met at once."""
    await appliance.start(planner="routine", routine="note", table=as_file(rows))
    while not (await appliance.card())["rows"]:
        await appliance.approve()
    left = (await appliance.card())["rows"]["count"]
    await appliance.approve(scope="rows")
    began = time.monotonic()
    while (run := await appliance.run())["state"] != "awaiting_review":
        assert not run["question"] and run["state"] != "failed", run
        if run["state"] == "paused":
            await appliance.post("resume")
            await appliance.arm()
        elif card := run["pending"]:
            await appliance.decide(card, scope="rows" if card["rows"] else "step")
        await asyncio.sleep(0.5)
    seconds = (time.monotonic() - began) / left
    await appliance.review(accept=True)
    return seconds
