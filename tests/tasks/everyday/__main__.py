"""Ordinary tasks, done by a model through MCP, and how many cards each costs the owner."""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from nodkey.core.errors import NodkeyError
from tests.tasks.everyday import table
from tests.tasks.everyday.agent import ANTHROPIC, Agent
from tests.tasks.everyday.claims import MODES
from tests.tasks.everyday.programs import PROGRAMS
from tests.tasks.everyday.runner import Setup, measure, missing_packages
from tests.tasks.everyday.stand_in import StandIn
from tests.tasks.everyday.stand_in_reviewer import StandInReviewer
from tests.tasks.everyday.web import WEB

CHORES = {chore.name: chore for chore in (*PROGRAMS, *WEB)}

show = partial(print, flush=True)


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.tasks.everyday", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(CHORES)}")
    mode = parser.add_mutually_exclusive_group(required=True).add_argument
    mode("--stand-in", type=Path, metavar="FOLDER", help="play the planner with FOLDER/nodkey, in this new folder")
    mode("--model", metavar="NAME", help="have this model of Anthropic's plan")
    mode("--report", type=Path, nargs="+", metavar="FOLDER", help="only print a table of earlier results")
    add("--key-file", type=Path, metavar="FILE", help="holds the API key for --model")
    add("--base-url", default=ANTHROPIC, metavar="URL", help="of the API (default: %(default)s)")
    add("--profile", choices=("careful", "reviewed"), default="careful", help="only reviewed has a reviewer")
    add("--reviewer", type=Path, metavar="FOLDER", help="play the reviewer with FOLDER/review, in this new folder")
    add("--claims", choices=MODES, default="kept", help="what becomes of the planner's does, consequence and reason")
    add("--dark", action="store_true", help="use the desktop's dark theme")
    add("--scale", type=float, default=1.0, help="the desktop's scale, from 1 to 3")
    add("--minutes", type=float, default=10, help="for each task (default: %(default)s)")
    default_out = Path("build/everyday", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    add("--out", type=Path, default=default_out, metavar="FOLDER", help="for results (default: under build/everyday)")
    options = parser.parse_args()
    if problem := problem_with(options):
        parser.error(problem)
    return options


def problem_with(options):
    if options.report:
        empty = [folder for folder in options.report if not any(folder.glob("*.json"))]
        return f"{empty[0]} holds no results" if empty else None
    if unknown := [name for name in options.names if name not in CHORES]:
        return f"there is no task named {unknown[0]}. Choose from: {', '.join(CHORES)}"
    if options.model and not (options.key_file and options.key_file.is_file() and options.key_file.read_text().strip()):
        return "--model needs --key-file, with a key in that file"
    if bool(options.reviewer) != bool(options.stand_in and options.profile == "reviewed"):
        return "--stand-in with --profile reviewed needs --reviewer, and nothing else takes it"
    played = [folder.resolve() for folder in (options.stand_in, options.reviewer) if folder]
    for folder in played:
        if folder.exists():
            return f"{folder} exists. Name a new folder, so that nothing old is taken from it"
        if sum(other.is_relative_to(folder) for other in (*played, options.out.resolve())) > 1:
            return f"whoever plays through {folder} would see the cards. Keep the folders apart"
    if absent := missing_packages(chosen(options)):
        return f"these tasks need more programs: sudo apt install --no-install-recommends {' '.join(absent)}"
    return None


def chosen(options):
    return [CHORES[name] for name in dict.fromkeys(options.names or CHORES)]


def run(options):
    setup = Setup(options.model or "stand-in", options.profile, options.claims, options.dark, options.scale)
    results = []

    def report(result):
        results.append(result)
        show(table.row(result))

    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="nodkey-everyday-") as scratch, ExitStack() as stack:
        reviewer = None
        settings = {}
        if options.model:
            planner = Agent(options.model, options.key_file.read_text().strip(), options.base_url)
            if options.profile == "reviewed":
                settings = planner.reviewer_settings()
        else:
            planner = stack.enter_context(StandIn(options.stand_in))
            if options.reviewer:
                reviewer = stack.enter_context(StandInReviewer(options.reviewer))
                settings = reviewer.planner_settings()
        show(f"Results go to {options.out}\n{table.HEADING}")
        seconds = options.minutes * 60
        asyncio.run(
            measure(chosen(options), setup, planner, Path(scratch), options.out, seconds, settings, report, reviewer)
        )
    show(f"\n{table.table(results)}")
    if reviewer and reviewer.violations:
        show(f"Requests that never reached the reviewer: {reviewer.violations}")
    return not all(result["counts"]["done"] for result in results)


def main():
    options = parse()
    if options.report:
        return show(table.table(table.load(options.report)))
    return run(options)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NodkeyError as error:
        sys.exit(error.message)
