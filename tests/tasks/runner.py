"""Runs tasks, with one desktop and one server for each language."""

import asyncio
import time
from contextlib import closing

from nodkey.sim.bench import Bench
from nodkey.sim.desktop import check_installed
from tests.tasks.desk import Desk, Stuck
from tests.tasks.model import Model, connected
from tests.tasks.owner import Owner
from tests.tasks.score import Score
from tests.tasks.server import serving

LAYOUTS = {"en": "us", "de": "de", "fr": "fr"}
TASK_SECONDS = 400
SAVE_SECONDS = 20  # XFCE writes a setting 5 s after it changes.


async def measure(
    tasks,
    folder,
    report=lambda score: None,
    say=lambda text: None,
    settings=(),
    seconds=TASK_SECONDS,
    owner_kind=Owner,
    foresees=True,
    dark=False,
    **habits,
):
    """`habits` are the owner's. `report` gets each score as it is made."""
    scores = []
    for language in installed_languages(tasks):
        layout = LAYOUTS[language]
        async with (
            Bench(folder / language, "desktop", layout, language=language, dark=dark) as bench,
            serving(bench, folder / language / "data", layout, settings) as server,
            connected(server) as client,
        ):
            with closing(Desk(bench)) as desk:
                await desk.serve_site()
                for score in (Score(task) for task in tasks if task.language == language):
                    owner = owner_kind(server.operator, bench, score, say, **habits)
                    await attempt(score, desk, Model(client, desk, score, say, foresees), owner, seconds)
                    report(score)
                    scores.append(score)
    return scores


def installed_languages(tasks):
    """Refuses before the first task, so that a long run does not end without its totals."""
    languages = list(dict.fromkeys(task.language for task in tasks))
    for language in languages:
        check_installed(language)
    return languages


async def attempt(score, desk, model, owner, seconds=TASK_SECONDS):
    task = score.task
    await desk.lay_out(task)
    assert not holds(task, desk.bench.home), f"{task.name} is done before it starts"
    run_id, started = await model.start(task), time.monotonic()
    async with asyncio.TaskGroup() as group:
        attending = group.create_task(owner.attend(run_id))
        try:
            async with asyncio.timeout(seconds):
                await model.follow(task)
                await model.finish()
        except (Stuck, TimeoutError) as trouble:
            score.failure = str(trouble) or f"not done in {seconds} s"
        attending.cancel()
    score.seconds = time.monotonic() - started
    if not score.failure and not await comes_to_hold(task, desk.bench.home):
        score.failure = "the files do not hold the result"
    await owner.close(run_id, succeeded=not score.failure)


def holds(task, home):
    try:
        return task.check(home)
    except FileNotFoundError:
        return False


async def comes_to_hold(task, home):
    deadline = time.monotonic() + SAVE_SECONDS
    while not (held := holds(task, home)) and time.monotonic() < deadline:
        await asyncio.sleep(0.2)
    return held
