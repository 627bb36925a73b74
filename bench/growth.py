"""Whether anything grows with the length of a run or of the history."""

import asyncio
import random
import tempfile
import time
import tracemalloc
from contextlib import closing
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median

from bench.figure import Figure
from bench.stage import Model, peak_megabytes, stage
from nodkey.record.database import Database
from nodkey.record.history import History
from nodkey.record.search import Search
from nodkey.record.text_index import MAX_BYTES, TextIndex
from nodkey.record.verification import verify
from nodkey.record.writer import Record
from nodkey.server.pages.export import FORMATS
from tests.models import loopback

SMALL = (480, 270)
GROWTH = 1.2
SEARCH_GROWTH = 2
PAGE_LOADS = 41
NO_MATCH = {
    "a word": "q=zeppelin",
    "two characters": "q=日本",
    "common words as a phrase": 'q="page the turn"',
    "an outcome": "outcome=revoked",
    "a phrase whose trigrams nearly every run holds": 'q="the the the the the the"',
}
CREATED = {"task": "Turn the page", "planner": "external", "profile": "careful", "started_by": "Operator"}


async def long_run():
    """A run of 300 steps and then one of 3,000, in one companion, with the local planner and an allowing policy.

    To fit in minutes it uses 480x270 frames at 120 a second, and cuts the wait for rest to 1 ms. Time per step is the
    mean, and memory the peak after each run. Page time is the median of 41 loads of each run's history page, in turn.
    """
    asked = []
    runs = []
    model = Model(loopback.local_server, lambda _: asked.append(time.monotonic()))
    async with stage(model.provider, "bench.hasty", size=SMALL, frames_per_second=120) as appliance:
        for steps in (300, 3_000):
            asked.clear()
            await model.drive(appliance, loopback.key("a"), steps)
            runs.append((1000 * (asked[-1] - asked[0]) / steps, peak_megabytes(appliance.process.pid), appliance.id))
        times, memory, names = zip(*runs, strict=True)
        pages = await page_ms(*((appliance, f"/history/{name}") for name in names))
    for name, unit, (short, long) in (
        ("memory", "MB", memory),
        ("time per step", "ms", times),
        ("page time", "ms", pages),
    ):
        yield Figure(f"3,000 steps: {name}", long, unit, short, "300 steps", GROWTH)


async def history():
    """Two companions side by side, with 100 and 10,000 one-step runs that were written through the record's own code.

    Page time is the median of 41 loads of the history page of each, in turn. Memory is the peak after that.
    """
    async with (
        stage(prepare=partial(record_runs, 100), size=SMALL) as few,
        stage(prepare=partial(record_runs, 10_000), size=SMALL) as many,
    ):
        await until_indexed(few, many)
        pages = await page_ms((few, "/history"), (many, "/history"))
        memory = [peak_megabytes(appliance.process.pid) for appliance in (few, many)]
    for name, unit, (short, long) in (("memory", "MB", memory), ("page time", "ms", pages)):
        yield Figure(f"10,000 runs: {name}", long, unit, short, "100 runs", GROWTH)


async def search():
    """Two companions side by side, with 1,000 and 10,000 runs. Each run has a task and types 60 words of English.

    A search's time is the median of 41 loads of the history page of each, in turn, once the index is built. Every run
    holds the first phrase's words, in another order. The index is then built once more in this process, for its
    time, its size, and the longest that a task which sleeps for 1 ms is kept waiting meanwhile.
    """
    async with (
        stage(prepare=partial(record_runs, 1_000, words=60), size=SMALL) as few,
        stage(prepare=partial(record_runs, 10_000, words=60), size=SMALL) as many,
    ):
        await until_indexed(few, many)
        for name, query in NO_MATCH.items():
            short, long = await page_ms((few, f"/history?{query}"), (many, f"/history?{query}"))
            yield Figure(f"No match in 10,000 runs: {name}", long, "ms", short, "1,000 runs", SEARCH_GROWTH)
        _, small_seconds, _ = await _build_index(few.data_dir)
        megabytes, seconds, stall_ms = await _build_index(many.data_dir)
    yield Figure("Indexing 10,000 runs: time", seconds, "s", small_seconds, "1,000 runs")
    yield Figure("Indexing 10,000 runs: size", megabytes, "MB", MAX_BYTES / 1e6, "its limit", 1)
    yield Figure("Indexing 10,000 runs: the loop's longest stall", stall_ms, "ms", 100, "the limit", 1)


async def export():
    """The peak of Python's allocations while a run of 1,000 steps, and one of 10,000, is verified and exported."""
    peaks = []
    for steps in (1, 1_000, 10_000):  # The first loads the templates.
        with tempfile.TemporaryDirectory() as folder, closing(Database(Path(folder))) as database:
            record = Record(database)
            actions = [{"type": "type", "text": "a" * 100}]
            record.append("run", "created", CREATED)
            await asyncio.gather(
                *(record.append("run", "step", {"step": n + 1, "actions": actions}) for n in range(steps))
            )
            tracemalloc.start()
            await verify(database)
            for pieces in FORMATS.values():
                async for _ in pieces(History(database), "run"):
                    pass
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
    yield Figure("Verify and export 10,000 steps: memory", peaks[2], "MB", peaks[1], "1,000 steps", GROWTH)


async def until_indexed(*appliances):
    """A search reads the runs that the index still lacks, so a few of them outlast its building."""
    for appliance in appliances * 3:
        (await appliance.operator.get("/history?q=zeppelin", timeout=None)).raise_for_status()


async def _build_index(folder):
    with closing(Database(folder, read_only=True)) as database, closing(TextIndex()) as index:
        began = time.monotonic()
        building = asyncio.create_task(Search(History(database), index).catch_up())
        stall = 0
        while not building.done():
            asleep = time.monotonic()
            await asyncio.sleep(0.001)
            stall = max(stall, time.monotonic() - asleep)
        await building
        return (MAX_BYTES - await index.room()) / 1e6, time.monotonic() - began, 1000 * stall


async def record_runs(count, folder, words=1):
    chance = random.Random(1)
    english = " ".join(topics.values()).split()
    typing = {"type": "type"}
    events = {
        "created": CREATED,
        "step": {"step": 1, "actions": [typing]},
        "intent": {"step": 1, "decided_by": "Operator"},
        "outcome": {"step": 1, "status": "done"},
        "state": {"state": "completed", "steps": 1},
    }
    with closing(Database(folder)) as database:
        record = Record(database)
        for _ in range(count):
            typing["text"] = " ".join(chance.choices(english, k=words))
            run = chance.randbytes(6).hex()
            for kind, data in events.items():
                written = record.append(run, kind, data)
            await written


async def page_ms(*pages):
    times = [[] for _ in pages]
    for _ in range(PAGE_LOADS):
        for (appliance, path), taken in zip(pages, times, strict=True):
            began = time.monotonic()
            (await appliance.operator.get(path)).raise_for_status()
            taken.append(1000 * (time.monotonic() - began))
    return [median(taken) for taken in times]
