"""Typing speed against the simulated host's 1 ms polling: python -m tests.keyboard.speed"""

import asyncio
import tempfile
from pathlib import Path

from nodkey.sim.bench import Bench
from tests.keyboard.session import connected, type_text

CEILING = 500  # Characters a second, with a press and a release each taking one poll.
SENTENCE = "The quick brown fox, at 10:45, jumps off a wall.\n"


async def main(folder):
    async with Bench(folder, frames_per_second=1) as bench, connected(bench) as link:
        for speed, sentences in (("fast", 60), ("default", 20), ("bios", 1)):
            text, before = SENTENCE * sentences, len(await bench.reports())
            delivery, _ = await type_text(bench, link, text, speed=speed)
            assert delivery.fate == "done", delivery
            presses = [at for at, _, report in await bench.reports(before) if any(report)]
            rate = (len(text) - 1) / (presses[-1] - presses[0])
            print(f"{speed:<8} {rate:5.0f} characters a second, {rate / CEILING:.0%} of what polling allows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
