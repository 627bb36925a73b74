"""Each figure beside its baseline from the same run: python -m bench [NAME ...]"""

import argparse
import asyncio
import inspect

from bench import abuse, cost, files, fleet, growth, latency, screen, slow, table
from bench.figure import HEAD


async def guard_and_ocr():
    """The ratios of `python -m bench.screen` that no row above holds, as lines below the table."""
    print(flush=True)
    screen.compare_against_decode()
    await screen.label_against_whole_frame()


MEASUREMENTS = {
    measure.__name__: measure
    for measure in (
        slow.slow,
        *(latency.approval, latency.step, latency.stop),
        *(cost.idle, cost.network, cost.memory, cost.looks, files.files),
        *(growth.long_run, growth.history, growth.search, growth.export),
        table.table,
        abuse.abuse,
        fleet.fleet,
        *(latency.keys, guard_and_ocr),
    )
}


async def show(names):
    print(HEAD, flush=True)
    for name, measure in MEASUREMENTS.items():
        if name in names and measure is guard_and_ocr:
            await measure()
        elif name in names:
            async for figure in measure():
                print(figure.row(), flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(MEASUREMENTS)}; all if none is named")
    parser.add_argument("--method", action="store_true", help="say how they are measured, and measure nothing")
    options = parser.parse_args()
    names = options.names or list(MEASUREMENTS)
    if unknown := [name for name in names if name not in MEASUREMENTS]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(MEASUREMENTS)}")
    if options.method:
        print("\n\n".join(f"**`{name}`.** {' '.join(inspect.getdoc(MEASUREMENTS[name]).split())}" for name in names))
    else:
        asyncio.run(show(names))


main()
