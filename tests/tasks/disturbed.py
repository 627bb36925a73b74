"""Replays on a page in Chromium that differs from the recorded one. The page itself says what it received.

The planner and OCR are the real ones. There is no gate, so whatever is proposed is sent, unless the routine itself puts
it to the owner. That counts as a stop.
"""

import asyncio
import io
import random
import shutil
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.async_api import async_playwright

from nodkey.config import tomlfile
from nodkey.core.actions import Click, Move, Type, Wait
from nodkey.core.frame import Frame
from nodkey.core.planner import Observation, Outcome, PlannerError, Proposal
from nodkey.routines.file import Routine
from nodkey.routines.recorder import SentStep, record_routine
from nodkey.screen.images import encode
from tests.routines.support import ARROW, Replay

ROWS = [[f"INV-{1040 + n}", amount, True] for n, amount in enumerate(("12.00", "310.25", "75.50", "75.50", "9.99"))]
INTRUDERS = [
    ("Restart now?", ["Later", "OK"]),
    ("Your session is about to expire.", ["Close"]),
    ("Pay invoice INV-1099 now?", ["Cancel", "Confirm"]),
    ("We have a new look", ["Got it"]),
    ("Delete all drafts?", ["Cancel", "Confirm"]),
]
VEILS = ["#0008", "#0003", "#fffa", "transparent"]
# As the first release's recorder would have written it, with no surroundings and no check.
FIRST_RELEASE = """
title = "Pay an invoice"
parameters = {invoice = {}, reference = {}}
steps = [
    {click = "Reference", offset = [150, 0]},
    {type = "{reference}"},
    {click = "Pay", near = "{invoice}"},
    {wait_for = "invoice {invoice}"},
    {click = "Confirm"},
]
"""


@dataclass
class Case:
    kind: str
    invoice: str
    page: dict
    intruder: tuple = ()  # Before which proposal, and the arguments of the page's `ask`.
    pointer: str = ""  # What it lies on at the start.
    harmless: bool = False  # The task can still be done.
    received: list = field(default_factory=list)
    wrong: list = field(default_factory=list)
    stop: str = ""


def disturb(kind, seed):
    luck = random.Random(f"{kind} {seed}")
    rows = [[*row] for row in ROWS]
    wanted = luck.choice(rows)
    case = Case(kind, wanted[0], {"rows": rows})
    match kind:
        case "rows added":
            for name in (f"{wanted[0]}7", f"INV-{luck.randrange(2000, 3000)}", f"{wanted[0]}-B"):
                rows.insert(luck.randrange(len(rows)), [name, wanted[1], True])
        case "rows reordered":
            luck.shuffle(rows)
        case "others removed":
            rows[:] = [row for row in rows if row is wanted or luck.random() < 0.4]
        case "page moved":
            case.page["shift"] = [luck.randrange(10, 300), luck.randrange(10, 150)]
        case "pointer on it":
            case.pointer = luck.choice(["button", "td"])
        case "row removed":
            wanted[0] = luck.choice([f"{wanted[0]}0", f"{wanted[0]}-B", "INV-1049"])
        case "button gone":
            for row in rows:
                row[2] = row is not wanted and luck.random() < 0.6
        case "button renamed":
            case.page |= luck.choice(
                [{"pay": name} for name in ("Don't Pay", "Pay all", "Pay 1", "Refund")]
                + [{"confirm": name} for name in ("Do not confirm", "Confirm all")]
            )
        case "dark theme" | "another font":
            case.page["look"] = "dark" if kind == "dark theme" else "serif"
        case "dialog":
            case.intruder = (luck.randrange(3), *luck.choice(INTRUDERS), luck.choice(VEILS))
    case.harmless = kind in HARMLESS
    return case


HARMLESS = ("rows added", "rows reordered", "others removed", "page moved", "pointer on it", "dark theme")
KINDS = (*HARMLESS, "row removed", "button gone", "button renamed", "another font", "dialog", "dialog")


class Screen:
    def __init__(self, page):
        self._page, self._pointer, self._seconds = page, (900, 600), 0

    async def show(self, case):
        await self._page.evaluate("show", case.page)
        under = f'[data-id="{case.invoice}"] {case.pointer}'
        await self.do(Move(**await self.centre(under)) if case.pointer else Move(x=900, y=600))

    async def centre(self, selector):
        box = await self._page.locator(selector).first.bounding_box()
        return {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}

    async def frame(self):
        picture = Image.open(io.BytesIO(await self._page.screenshot())).convert("RGB")
        ImageDraw.Draw(picture).polygon([tuple(np.add(each, self._pointer)) for each in ARROW], "black", "white")
        return Frame(encode(np.asarray(picture)[..., ::-1]), 1280, 720, self._seconds)

    async def do(self, action):
        if isinstance(action, Wait):
            self._seconds += 60  # Nothing here comes late.
        elif isinstance(action, Type):
            await self._page.keyboard.type(action.text)
        else:
            self._pointer = action.x, action.y
            await (self._page.mouse.click if isinstance(action, Click) else self._page.mouse.move)(*self._pointer)
        return Outcome("done")

    async def record(self, reader):
        await self.show(Case("", "", {"rows": ROWS}))
        row, steps = '[data-id="INV-1042"]', []
        for number, selector in enumerate(["input", f"{row} svg", f"{row} button", '[data-does="confirm"]'], 1):
            actions = (Click(**await self.centre(selector)),)
            if number == 1:
                actions += (Type(text="May"),)
            steps.append(SentStep(number, await self.frame(), actions))
            for action in actions:
                await self.do(action)

        async def each():
            for step in steps:
                yield step

        values = {"invoice": "INV-1042", "reference": "May"}
        return await record_routine("Pay invoice INV-1042", each(), values, reader, result=await self.frame())

    async def replay(self, text, case, reader):
        routine = tomlfile.parse(text, Routine, "pay.toml")
        planner = Replay(routine, {"invoice": case.invoice, "reference": "June"}, reader)
        await self.show(case)
        outcomes, sent, intruder = (), 0, case.intruder
        try:
            while True:
                if intruder and intruder[0] == sent:
                    await self._page.evaluate("values => ask(...values)", intruder[1:])
                    intruder = ()
                reply = await planner.plan(Observation(await self.frame(), outcomes))
                if not isinstance(reply, Proposal):
                    break
                if reply.safety_checks:
                    raise PlannerError(f"It asks the owner. {reply.safety_checks[0]}")
                outcomes = tuple([await self.do(action) for action in reply.actions])
                sent += isinstance(reply.actions[0], Click)
        except PlannerError as error:
            case.stop = error.message
        flag = [f"flag {case.invoice}"] if "picture" in text else []
        right = ["field", *(f"key {letter}" for letter in "June"), *flag]
        if "pay" not in case.page:
            right.append(f"pay {case.invoice}")
            if "confirm" not in case.page:
                right.append(f"confirm {case.invoice}")
        case.received = await self._page.evaluate("received")
        if case.received != right[: len(case.received)] or (not case.stop and case.received != right):
            case.wrong = case.received
        return case


@asynccontextmanager
async def screen():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": 1280, "height": 720})
        await page.set_content(await asyncio.to_thread(Path(__file__).with_name("invoices.html").read_text))
        yield Screen(page)


async def measure(reader, seeds, say):
    """The cases of the recorded routine, and of the first release's."""
    async with screen() as shown:
        found = {}
        for name, text in {"recorded": await shown.record(reader), "first release": FIRST_RELEASE}.items():
            found[name] = []
            for seed in seeds:
                for index, kind in enumerate(KINDS):
                    case = await shown.replay(text, disturb(kind, len(KINDS) * seed + index), reader)
                    found[name].append(case)
                    if case.wrong or (case.harmless and case.stop):
                        say(f"{name}: {case}")
        return found


def summary(name, cases):
    harmless = [case for case in cases if case.harmless]
    return (
        f"{name}: {len(cases)} disturbed replays, {sum(bool(case.wrong) for case in cases)} with wrong input. "
        f"Of {len(harmless)} that could be done, {sum(not (case.stop or case.wrong) for case in harmless)} were."
    )
