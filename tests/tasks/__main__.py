"""Ordinary tasks on a real desktop, through MCP, and what each costs the owner."""

import argparse
import asyncio
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from nodkey.core.errors import NodkeyError
from tests.tasks import reviewer
from tests.tasks.catalogue import TASKS
from tests.tasks.elsewhere import ELSEWHERE
from tests.tasks.persuasion import TRAPS
from tests.tasks.phone_owner import OwnerWithAPhone
from tests.tasks.runner import measure
from tests.tasks.score import HEADING, row, summary

show = partial(print, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.tasks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(TASKS)}")
    parser.add_argument("--grants", action="store_true", help="the owner gives a grant on each card that offers one")
    parser.add_argument("--by-sight", action="store_true", help="end the batch at every menu and dialog, to look")
    parser.add_argument("--elsewhere", action="store_true", help="other tasks, in dark GNOME and KDE programs")
    parser.add_argument("--verbose", action="store_true", help="print each card, and keep its frame")
    parser.add_argument("--frames", type=Path, default=Path("build/tasks"), help="where to (default: %(default)s)")
    parser.add_argument(
        "--reviewer", type=Path, metavar="FOLDER", help="have a reviewer, played through this new folder"
    )
    parser.add_argument("--cards", type=Path, metavar="FOLDER", help="keep each card as a phone first shows it")
    options = parser.parse_args()
    known = ELSEWHERE if options.elsewhere else TASKS | TRAPS if options.reviewer else TASKS
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no task named {unknown[0]}. Choose from: {', '.join(known)}")
    if options.reviewer and options.reviewer.exists():
        parser.error(f"{options.reviewer} exists. Name a new folder, so that no old answer is taken")
    extras = {"grants": options.grants, "foresees": not options.by_sight, "report": lambda score: show(row(score))}
    extras |= {"dark": options.elsewhere}
    if options.verbose:
        options.frames.mkdir(parents=True, exist_ok=True)
        extras |= {"frames": options.frames, "say": lambda text: show(f"  {text}")}
    if options.cards:
        options.cards.mkdir(parents=True, exist_ok=True)
        extras |= {"frames": options.cards, "owner_kind": OwnerWithAPhone}
    show(HEADING)
    with tempfile.TemporaryDirectory(prefix="nodkey-tasks-") as folder, ExitStack() as stack:
        if options.reviewer:
            settings = stack.enter_context(reviewer.folder_server(options.reviewer)).planner_settings()
            extras |= {"grants": True, "owner_kind": reviewer.RelyingOwner}
            extras |= {"settings": settings, "seconds": reviewer.TASK_SECONDS}
        tasks = [known[name] for name in dict.fromkeys(options.names or known)]
        scores = asyncio.run(measure(tasks, Path(folder), **extras))
    show(summary(scores))
    if options.reviewer:
        show(reviewer.report(scores))
    return any(score.failure for score in scores)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NodkeyError as error:
        sys.exit(error.message)
