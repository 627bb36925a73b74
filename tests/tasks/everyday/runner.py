"""Runs the tasks on one desktop, and writes each one's result as it ends."""

import json
import shutil
import subprocess
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from nodkey.sim.bench import Bench
from tests.tasks.desk import Desk, remove
from tests.tasks.everyday.attempt import Attempt
from tests.tasks.everyday.calls import Calls, connected_as_model, manual_of
from tests.tasks.everyday.folders import write_whole
from tests.tasks.everyday.log import readable
from tests.tasks.server import serving

HERE = Path(__file__).parent
# Only the task's own time limit is to end a slow planner's run.
LIMITS = {
    "limits.lease_seconds": 3_600,
    "limits.approval_seconds": 900,
    "limits.minutes": 240,
    "limits.idle_turns": 100,
}


@dataclass(frozen=True)
class Setup:
    planner: str
    profile: str
    claims: str
    dark: bool
    scale: float


async def measure(chores, setup, planner, scratch, out, seconds, settings, report, stand_in_reviewer=None):
    """`report` gets each result as it is made."""
    async with (
        Bench(scratch, "desktop", dark=setup.dark, scale=setup.scale) as bench,
        serving(bench, scratch / "data", "us", LIMITS | settings, setup.profile) as server,
        connected_as_model(server) as client,
    ):
        planner.learn(*await manual_of(client))
        with closing(Desk(bench)) as desk:
            await _furnish(desk)
            furniture = set(bench.home.iterdir())
            reviews = 0
            for chore in chores:
                await desk.lay_out(chore)
                await desk.until_idle()
                await planner.until_ready()
                attempt = Attempt(chore, bench, server.operator, Calls(client, setup.claims), out)
                result = await attempt.run(planner, seconds) | {"setup": asdict(setup)}
                if stand_in_reviewer:
                    result["counts"]["reviews"] = stand_in_reviewer.count_requests() - reviews
                    reviews += result["counts"]["reviews"]
                write_whole(out / f"{chore.name}.json", json.dumps(result, indent=1))
                write_whole(out / f"{chore.name}.log", readable(result))
                report(result)
                await desk.close_programs()
                _tidy(bench.home, furniture, chore)


def missing_packages(chores):
    def is_installed(package):
        query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
        return subprocess.run(query, capture_output=True, text=True).stdout == "installed"

    return sorted(name for name in {name for chore in chores for name in chore.packages} if not is_installed(name))


async def _furnish(desk):
    home = desk.bench.home
    await desk.serve_site()
    shutil.copytree(HERE / "site", home / ".site/app")
    if (HERE / "home").exists():
        shutil.copytree(HERE / "home", home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))


def _tidy(home, furniture, chore):
    """Takes away what the next planner could see of this task. Hidden folders stay, since running services use them."""
    added = [path for path in set(home.iterdir()) - furniture if not path.name.startswith(".")]
    laid_out = [home / name for name in chore.files if not name.endswith("/")]
    for path in (*laid_out, *added, *(home / "Desktop").glob("*")):
        remove(path)
