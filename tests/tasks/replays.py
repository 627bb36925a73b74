"""Saves each task as a routine, trusts it, and replays it on a desktop that differs. Then the disturbed replays."""

import argparse
import asyncio
import hashlib
import shutil
import sys
import tempfile
from collections import defaultdict
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from Xlib import X
from Xlib.protocol.event import ClientMessage

from nodkey.scene.ocr import Reader
from nodkey.sim.bench import Bench
from nodkey.sim.x11_windows import connect
from tests.tasks import disturbed
from tests.tasks.catalogue import TASKS
from tests.tasks.desk import Desk
from tests.tasks.model import Model, connected
from tests.tasks.owner import Owner
from tests.tasks.runner import LAYOUTS, TASK_SECONDS, attempt, comes_to_hold, installed_languages
from tests.tasks.score import Score
from tests.tasks.server import serving
from tests.tasks.task import turn
from tests.tasks.variants import VARIANTS

# Programs remember where their windows were, so moving them comes last on its desktop.
CONDITIONS = ("at once", "other values", "another window", "keys elsewhere", "window moved", "dark theme")
AT_ONCE = "at once"  # Straight after its own run, with the pointer where that left it.
DARK = "dark theme"
MAY_STOP = "keys elsewhere"  # The other window has the keys, so to stop is right.
OTHER = ["xfce4-terminal", "--disable-server", "-T", "Log", "--hide-menubar", "--geometry=20x4+1070+380"]
KEEPS_KEYS = ["-x", "sh", "-c", "stty -icanon; cat > stray"]
ONE_WORKSPACE = ["xfconf-query", "-c", "xfwm4", "-p", "/general/workspace_count", "-s", "1"]

show = partial(print, flush=True)


class Windows:
    """Asks the window manager, as a person's hand would."""

    def __init__(self, bench):
        self._x = connect(bench.display)
        self._root = self._x.screen().root

    def close(self):
        self._x.close()

    def active(self):
        found = self._root.get_full_property(self._x.get_atom("_NET_ACTIVE_WINDOW"), X.AnyPropertyType)
        return found.value[0]

    async def tell(self, window, kind, *values):
        data = [self._x.get_atom(each) if isinstance(each, str) else each for each in (*values, 0, 0, 0, 0)][:5]
        message = ClientMessage(window=window, client_type=self._x.get_atom(kind), data=(32, data))
        self._root.send_event(message, X.SubstructureRedirectMask | X.SubstructureNotifyMask)
        self._x.sync()
        await asyncio.sleep(1)

    async def move(self, window):
        size = self._x.create_resource_object("window", window).get_geometry()
        await self.tell(window, "_NET_WM_STATE", 0, "_NET_WM_STATE_MAXIMIZED_VERT", "_NET_WM_STATE_MAXIMIZED_HORZ")
        await self.tell(window, "_NET_MOVERESIZE_WINDOW", 0xF00, 90, 70, min(size.width, 1170), min(size.height, 610))


async def lay_out(desk, task, condition):
    await desk.lay_out(task)
    await desk.bench.launch(ONE_WORKSPACE)
    while task.name == "setting" and TASKS["setting"].check(desk.bench.home):
        await asyncio.sleep(0.5)
    (desk.bench.home / "stray").write_text("")
    await desk.until_shown(task.turns[0])
    with closing(Windows(desk.bench)) as windows:
        own = windows.active()
        if condition == "window moved" and task.opens:
            await windows.move(own)
        if condition in ("another window", MAY_STOP):
            await desk.bench.launch([*OTHER, *KEEPS_KEYS])
            await desk.until_shown(turn("Log", "open another window"))
            await windows.tell(windows.active(), "_NET_WM_STATE", 1, "_NET_WM_STATE_ABOVE")
        if condition == "another window" and task.opens:
            await windows.tell(own, "_NET_ACTIVE_WINDOW", 2)


async def save(http, task, texts, say):
    """Returns why not, if it cannot be."""
    [run] = (await http.get("/v1/runs?limit=1")).json()["runs"]
    values = {name: old for name, (old, _) in VARIANTS.get(task.name, [{}])[0].items()}
    saved = await http.post(
        f"/v1/runs/{run['id']}/routine", json={"name": task.name, "parameters": values}, timeout=600
    )
    if saved.is_error:
        return saved.json()["error"]["message"]
    say(text := saved.json()["text"])
    texts[task.name] = text
    await install(http, task.name, text)
    return None


async def install(http, name, text):
    (await http.put(f"/v1/routines/{name}", json={"text": text})).raise_for_status()
    digest = hashlib.sha256(text.encode()).hexdigest()
    (await http.put(f"/v1/routines/{name}/trust", json={"digest": digest})).raise_for_status()


async def replay(http, desk, task, condition, say):
    values, task = VARIANTS[task.name] if condition == "other values" else ({}, task)
    await lay_out(desk, task, condition)
    request = {"task": task.goal, "routine": task.name, "parameters": {name: new for name, (_, new) in values.items()}}
    run_id = (await http.post("/v1/runs", json=request)).raise_for_status().json()["id"]
    owner = Owner(http, desk.bench, score := Score(task), say)
    async with asyncio.timeout(TASK_SECONDS), asyncio.TaskGroup() as group:
        attending = group.create_task(owner.attend(run_id))
        while (run := (await http.get(f"/v1/runs/{run_id}")).json())["state"] not in ("failed", "awaiting_review"):
            await asyncio.sleep(0.5)
        attending.cancel()
    if stray := (desk.bench.home / "stray").read_text():
        score.failure = f"WRONG: another window received {stray!r}"
    elif run["state"] == "failed":
        score.failure = run["message"]
    elif not await comes_to_hold(task, desk.bench.home):
        score.failure = "WRONG: it ran to its end, and the files do not hold the result"
    await owner.close(run_id, succeeded=not score.failure)
    return score


@asynccontextmanager
async def desktop(folder, language, dark=False):
    """Both themes have one home folder, so that no program starts for the first time in the second."""
    async with (
        Bench(folder, "desktop", LAYOUTS[language], language=language, dark=dark) as bench,
        serving(bench, folder / ("dark-data" if dark else "data"), LAYOUTS[language]) as server,
    ):
        with closing(Desk(bench)) as desk:
            shutil.rmtree(bench.home / ".site", ignore_errors=True)
            await desk.serve_site()
            yield desk, server


async def measure(tasks, conditions, folder, say=lambda text: None):
    """For saving and for each condition, every task's score."""
    scores = defaultdict(list)

    def note(what, score):
        scores[what].append(score)
        show(f"{score.task.name:16} {what:15} {len(score.approved):2} cards  {score.failure or 'done'}")

    for language in installed_languages(tasks):
        texts, own = {}, [task for task in tasks if task.language == language]
        async with desktop(folder / language, language) as (desk, server), connected(server) as client:
            http = server.operator
            for score in map(Score, own):
                await attempt(score, desk, Model(client, desk, score, say), Owner(http, desk.bench, score, say))
                score.failure = score.failure or await save(http, score.task, texts, say)
                note("saved", score)
                if AT_ONCE in conditions and not score.failure:
                    note(AT_ONCE, await replay(http, desk, score.task, AT_ONCE, say))
            saved = [task for task in own if task.name in texts]
            for condition in (each for each in conditions if each not in (AT_ONCE, DARK)):
                for task in (task for task in saved if condition != "other values" or task.name in VARIANTS):
                    note(condition, await replay(http, desk, task, condition, say))
        if DARK in conditions:
            async with desktop(folder / language, language, dark=True) as (desk, server):
                for task in saved:
                    await install(server.operator, task.name, texts[task.name])
                    note(DARK, await replay(server.operator, desk, task, DARK, say))
    return scores


async def run(options, folder):
    wrong, say = 0, show if options.verbose else lambda text: None
    if options.only != "page":
        tasks = [TASKS[name] for name in dict.fromkeys(options.names or TASKS)]
        # Firefox words its address bar differently at its very first start, which no replay would meet again.
        tasks.sort(key=lambda task: task.name == "web-form")
        for what, scores in (await measure(tasks, options.conditions or CONDITIONS, folder, say)).items():
            done, failures = [each for each in scores if not each.failure], [each.failure or "" for each in scores]
            wrong += (count := sum(failure.startswith("WRONG") for failure in failures))
            cards, named = sum(len(each.approved) for each in done), sum(len(each.task.consequences) for each in done)
            show(f"{what}: {len(done)} of {len(scores)}, {count} wrong; {cards} cards for {named} consequences")
    if options.only != "desktop":
        reader = Reader()
        try:
            for name, cases in (await disturbed.measure(reader, range(options.seeds), show)).items():
                wrong += sum(bool(case.wrong) for case in cases)
                show(disturbed.summary(name, cases))
        finally:
            await reader.close()
    return wrong > 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.tasks.replays", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default all the tasks")
    parser.add_argument("--only", choices=("desktop", "page"))
    parser.add_argument("--condition", dest="conditions", action="append", choices=CONDITIONS)
    parser.add_argument("--seeds", type=int, default=10, help=f"each makes {len(disturbed.KINDS)} disturbances")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the records and routines")
    parser.add_argument("--verbose", action="store_true", help="print each routine and card")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in TASKS]:
        parser.error(f"there is no task named {unknown[0]}. Choose from: {', '.join(TASKS)}")
    with tempfile.TemporaryDirectory(prefix="nodkey-replays-") as folder:
        return asyncio.run(run(options, options.keep or Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
