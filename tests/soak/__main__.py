"""Seeded trials of the whole system under faults: python -m tests.soak --trials 1000 --seed 1"""

import argparse
import asyncio
import sys
import tempfile
import time
from pathlib import Path

from tests.soak.faults import FAULTS
from tests.soak.soak import soak


def show(result):
    for problem in [*(f"{count}: {what}" for count, what in result.violations), *filter(None, [result.trouble])]:
        print(f"Trial {result.number} ({result.fault}, {result.ending}): {problem}", flush=True)
    if result.number % 100 == 99:
        print(f"Trial {result.number} is done.", file=sys.stderr, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=5, help="appliances side by side")
    parser.add_argument("--first", type=int, default=0, help="the first trial's number, to repeat one that failed")
    parser.add_argument("--fault", choices=[fault.__name__ for fault in FAULTS], help="only this one")
    options = parser.parse_args()
    if options.trials < 1 or options.jobs < 1:
        parser.error("--trials and --jobs must be at least 1")
    candidates = range(options.first, options.first + options.trials * len(FAULTS))
    numbers = [n for n in candidates if options.fault in (None, FAULTS[n % len(FAULTS)].__name__)][: options.trials]
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="nodkey-soak-") as folder:
        outcome = asyncio.run(soak(Path(folder), options.seed, numbers, min(options.jobs, options.trials), show))
    inputs, minutes = sum(result.inputs for result in outcome.results), (time.monotonic() - began) / 60
    print(f"\n{len(outcome.results):,} trials of seed {options.seed} in {minutes:.1f} minutes; {inputs:,} inputs seen.")
    print("", outcome.table(), "", *outcome.troubles, sep="\n")
    print("Steps by their cover:", ", ".join(f"{cover} {number}" for cover, number in outcome.covers.most_common()))
    lags = [1000 * result.lag for result in outcome.results if result.lag > 0]
    print(f"Trials with input stamped after a revocation: {len(lags)}, by at most {max(lags, default=0):.0f} ms")
    print(f"Trials that could not be carried through: {sum(bool(result.trouble) for result in outcome.results)}")
    for count, number in outcome.counts.items():
        print(f"{count.capitalize()}: {number}")
    sys.exit(not outcome.passed)


main()
