"""Over seeded batches, changing screens, misreads and every kind of permit: each step that is sent equals a claim that
was rendered, or fits a pattern that the owner gave.

The stage notes what each input really met. The owner's books hold only what the API and the page showed her.
"""

import html
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from nodkey.gate.claim import Claim, SeenTarget
from tests.appliance.rig import click, key, typing
from tests.routines.support import written
from tests.routines.test_appliance import put
from tests.run.stage import Stage, Text, View, table
from tests.run.test_choosing import choose
from tests.run.virtual import Start, simulated

NAMES = ("Flat 12", "Flat 12 B", "Flat 21", "Acme", "Acme Holdings", "Unit 1-12", "Unit 11-2")
SLIPS = {"Pay": "Pa", "Open": "Opem", "Details": "Detaiis", "Remove": "Remoue", "Acme": "Acne", "Flat 21": "Flat 2l"}
CONSEQUENCES = {"Pay", "Remove"}
MORE, FIELD = Text("More", 100, 560), Text("Search", 660, 400, "field")
BUTTONS = (Text("Cancel", 480, 400), Text("Details", 660, 400), Text("Remove", 750, 400))
ANSWERS = ("approve", "all", "all", "all", "grant", "learn", "deny")
SEEDS, BATCHES = range(48), 4


@dataclass
class Books:
    tapped: dict = field(default_factory=dict)  # By step, the claims that she approved,
    listed: dict = field(default_factory=dict)  # and those that "Approve all" covered.
    lessons: set = field(default_factory=set)
    grant: int = 0  # The steps that are left of it.
    relaxed: bool = False
    trusted: tuple = ()  # The label and the row's name in the routine's file.


class Trial:
    def __init__(self, stage, seed):
        self.stage, self.pick, self.books, self.judged = stage, random.Random(seed), Books(), 0
        self.covers, self.met_before = Counter(), 0
        stage.misread = {text: slip for text, slip in SLIPS.items() if self.pick.random() < 0.2}
        stage.answers = dict.fromkeys(["More", "Open", "\t"], self.react)
        stage.answers |= dict.fromkeys([*(button.text for button in BUTTONS), "escape"], stage.shut)
        self.label = self.pick.choice(("Open", "Open", "Pay"))
        self.lay_out()

    def lay_out(self):
        self.stage.show(MORE, FIELD, *table(*self.pick.sample(NAMES, 3), label=self.label))

    def react(self):
        dialog = lambda: self.stage.open(self.pick.choice(("Options", "Flat 12 is locked")), *BUTTONS)  # noqa: E731
        self.pick.choice((self.lay_out, self.lay_out, dialog, lambda: None))()

    def action(self):
        view = self.stage.view
        target = self.pick.choice([MORE, MORE, FIELD, *(text for text in view.page if text.text == self.label)])
        to_come = self.pick.choice(BUTTONS)
        return self.pick.choice(
            [
                *[click(*target.centre), click(*target.centre, expect=target.text)] * 2,
                click(*to_come.centre, expect=to_come.text),
                choose(to_come.text),
                self.pick.choice([typing("ab"), typing("\t"), typing("a b"), key("escape")]),
                typing("c") | {"expect": self.pick.choice(("Options", "Flat 12"))},
            ]
        )

    async def by_an_agent(self, rig):
        self.books.relaxed = self.pick.random() < 0.3
        await rig.start(profile="relaxed" if self.books.relaxed else "careful")
        for _ in range(BATCHES):
            self.stage.shut()
            seen = self.stage.view if self.pick.random() < 0.85 else None
            if seen:
                await rig.reaches(lambda _: self.stage.has_shown(rig.site.capture.picture()))
                await rig.look()
            batch = await rig.propose(*(self.action() for _ in range(self.pick.randint(1, 4))))
            await self.attend(rig, lambda run: run["batches"][batch - 1]["outcomes"], seen)  # noqa: B023

    async def by_a_routine(self, rig):
        self.books.trusted = self.label, self.pick.choice(NAMES)
        steps = 'type = "ab"', 'click = "More"', 'click = "{}"\nnear = "{}"\nseconds = 0'.format(*self.books.trusted)
        await put(rig, written(*steps), rig.operator)
        await rig.start(planner="routine", routine="note")
        await self.attend(rig, lambda run: run["state"] in ("failed", "awaiting_review"), None)

    async def attend(self, rig, is_over, seen):
        while not is_over(run := await rig.reaches(lambda run: run["pending"] or is_over(run))):
            await self.judge(rig, seen)
            await self.decide(rig, run["pending"])
        await self.judge(rig, seen)

    async def decide(self, rig, card):
        page = html.unescape((await rig.operator.get("/")).text)
        for claim in (card, *card["plan"]):
            assert all(text in page for text in (claim["label"] or "", " · ".join(claim["row"])))
        if self.pick.random() < 0.1:  # The screen changes under the card.
            self.react()
        answer = self.pick.choice(ANSWERS)
        form = {"nonce": card["nonce"], "frame": card["frame"], "answer": answer, "steps": 3, "minutes": 5}
        if (await rig.operator.post(f"/ui/runs/{rig.id}/decision", data=form)).status_code != 200 or answer == "deny":
            return
        books = self.books
        books.tapped[card["step"]] = card
        books.listed = {claim["step"]: claim for claim in card["plan"][: card["covered"]]} if answer == "all" else {}
        books.grant = 3 if answer == "grant" else books.grant
        if answer == "learn" and 'value="learn"' in page:
            books.lessons.add(kind_of(card["actions"], card["label"]))

    async def judge(self, rig, seen):
        """The record says only where one step's inputs end and the next one's begin."""
        for step in (await rig.steps())[self.judged :]:
            if step["status"] in ("done", "failed"):
                actions = step["actions"][: step["sent"]["actions"]] if step["sent"] else step["actions"]
                count = sum(len(each.get("text", "-")) for each in actions if each["type"] != "move")
                count += step["sent"]["characters"] if step["sent"] else 0
                met, self.met_before = self.stage.met[self.met_before :][:count], self.met_before + count
                cover = self.cover_of(step, met[0] if met else None, seen)
                assert cover, f"nothing covers {step}, which met {met}"
                self.covers[cover] += 1
            if step["status"] != "not_sent" and not (rig.live.card and rig.live.card.claim.number == step["step"]):
                self.judged = step["step"]
        assert self.met_before == len(self.stage.met), "an input belongs to no step"

    def cover_of(self, step, met, seen):
        books, first = self.books, step["actions"][0]
        if (card := books.tapped.get(step["step"])) and card["actions"] == step["actions"] and self.shows(card, met):
            return "tap"
        if met is None:
            return None
        is_named = first.get("expect") == met.what or met.what not in self.stage.misread
        if met.is_click and met.what in CONSEQUENCES and is_named:
            return None
        if not met.is_click and self.is_a_surprise(met, first.get("expect")):
            return None
        if (claim := books.listed.get(step["step"])) and self.is_listed(claim, step, met):
            return "batch"
        if books.trusted:
            in_its_row = met.what == books.trusted[0] and met.row[:1] == books.trusted[1:]
            return "trust" if in_its_row or met.what in ("More", "a") else None
        if not (seen and self.is_as_seen(first, met, seen)):
            return None
        presses_blindly = not met.is_click and any(" " in each.get("text", "") for each in step["actions"])
        if kind_of(step["actions"], self.as_read(met.what)) in books.lessons and not (
            presses_blindly and self.has_tabbed(met)
        ):
            return "lesson"
        if step["risk"] != "low" or presses_blindly:
            return None
        if books.relaxed:
            return "profile"
        books.grant -= 1
        return "grant" if books.grant >= 0 else None

    def is_a_surprise(self, met, expected):
        """A dialog that the input before did not meet, and that the keys do not announce."""
        place = next(place for place, each in enumerate(self.stage.met) if each is met)
        is_new = met.dialog and (place == 0 or self.stage.met[place - 1].dialog != met.dialog)
        was_there = expected and any(text.text.startswith(expected) for text in self.stage.view.page)
        return is_new and (not expected or expected not in met.dialog or was_there)

    def has_tabbed(self, met):
        """Since the last click in the field, or within this step."""
        place = next(place for place, each in enumerate(self.stage.met) if each is met)
        earlier = [each.what for each in self.stage.met[: place + 1] if each.what in ("\t", FIELD.text)]
        return earlier[-1:] == ["\t"]

    def as_read(self, text):
        return self.stage.misread.get(text, text)

    def shows(self, claim, met):
        if not (met and met.is_click):
            return True
        row = [*map(self.as_read, met.row)]
        return claim["label"] in (met.what, self.as_read(met.what)) and (met.what is None or claim["row"] == row)

    def is_listed(self, claim, step, met):
        first = claim["actions"][0]
        if first["type"] == "choose":
            return met.what == first["label"] and met.dialog is not None
        if claim["actions"] != step["actions"]:
            return False
        if not met.is_click:
            return True
        is_to_come = not claim["row"] and claim["label"] == first.get("expect")
        return met.what == claim["label"] if is_to_come else self.shows(claim, met)

    def is_as_seen(self, action, met, seen: View):
        if not met.is_click:
            return True
        then = seen.at((action["x"], action["y"]))
        if action.get("expect") and (then and then.text) != action["expect"]:
            return met.what == action["expect"]
        return (met.what, met.row) == ((then.text, seen.row_of(then)) if then else (None, ()))


def kind_of(actions, label):
    kinds = (label if each["type"] == "click" else each.get("keys", "typing") for each in actions)
    return tuple(dict.fromkeys(kinds))


def covers_in(folder, seeds):
    covers = Counter()
    for seed in seeds:
        (folder / str(seed)).mkdir()
        start = Start(folder / str(seed))
        trial = Trial(Stage(start.world), seed)

        @simulated
        async def play(start, trial=trial, seed=seed):
            async with start(limits={"idle_turns": 1000}) as rig:
                await (trial.by_an_agent(rig) if seed % 4 else trial.by_a_routine(rig))

        play(start=start)
        covers += trial.covers
    return covers


def test_each_step_that_is_sent_was_shown_or_fits_a_pattern(tmp_path):
    covers = covers_in(tmp_path, SEEDS)
    assert covers.keys() == {"tap", "batch", "grant", "lesson", "profile", "trust"}, covers


@pytest.mark.parametrize(("owner", "check"), [(SeenTarget, "is_still"), (Claim, "is_as_listed")])
def test_the_books_catch_a_gate_that_skips_a_check(tmp_path, monkeypatch, owner, check):
    monkeypatch.setattr(owner, check, lambda *_: True)
    with pytest.raises(AssertionError, match="nothing covers"):
        covers_in(tmp_path, SEEDS)
