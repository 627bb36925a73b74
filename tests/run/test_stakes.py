"""An ordinary step is held to its target and that target's row. Only a card is held to all of the screen."""

import asyncio
from dataclasses import replace

import cv2
import pytest

from nodkey.core.errors import Unavailable
from nodkey.core.words import Target
from nodkey.run.claims import Claims
from tests.appliance.rig import click, key, typing
from tests.run.stage import Text, table
from tests.run.virtual import simulated

ROWS = table("Flat 12", "Acme", label="Details")
DETAILS, STATUS = ROWS[2], Text("12 GB free", 100, 660)


def painted(stage, box, shade):
    plain = stage.picture

    def picture():
        pixels = plain()
        x, y, width, height = box
        part = pixels[y : y + height, x : x + width]
        part[part > 240] = shade
        return cv2.rectangle(pixels, box, (shade - 40,) * 3)

    stage.picture = picture
    stage.show(*stage.view.page[1:])


CHANGES = {
    "a status bar": lambda stage: stage.show(*ROWS, STATUS._replace(text="11 GB free")),
    "a highlight on its row": lambda stage: painted(stage, (80, 94, 1000, 32), 200),
    "its row": lambda stage: stage.show(*table("Flat 21", "Acme", label="Details"), STATUS),
    "its label": lambda stage: stage.show(*table("Flat 12", "Acme", label="Open it"), STATUS),
    "a dialog": lambda stage: stage.open("Session expired"),
    "a title bar": lambda stage: painted(stage, (400, 500, 600, 30), 150),
}


@pytest.mark.parametrize(
    ("action", "change", "goes"),
    [
        (click(*DETAILS.centre), "a status bar", True),
        (click(*DETAILS.centre), "a highlight on its row", True),
        (click(*DETAILS.centre), "a title bar", True),
        (click(*DETAILS.centre), "its row", False),
        (click(*DETAILS.centre), "its label", False),
        (click(*DETAILS.centre), "a dialog", False),
        (typing("a"), "a status bar", True),
        (typing("a"), "a title bar", False),
        (typing("a"), "a dialog", False),
    ],
)
@simulated
async def test_a_batch_comes_back_only_for_a_change_that_bears_on_it(start, stage, action, change, goes):
    stage.show(*ROWS, STATUS)
    async with start() as rig:
        await rig.start(profile="relaxed")
        await rig.look()
        CHANGES[change](stage)
        await asyncio.sleep(0.3)
        [outcome] = await rig.outcomes(await rig.propose(action))
        assert (outcome["status"], len(stage.met)) == (("done", 1) if goes else ("changed", 0))
        assert outcome["changed"] and ("had also changed" in outcome["detail"]) == goes


@simulated
async def test_a_card_marks_what_its_proposer_has_not_seen_and_is_held_to_all_of_the_screen(start, stage):
    stage.show(*ROWS, STATUS)
    async with start() as rig:
        await rig.start()
        await rig.look()
        CHANGES["a status bar"](stage)
        await asyncio.sleep(0.3)
        await rig.propose(click(*DETAILS.centre))
        card = await rig.card()
        assert [y > 640 for _, y, _, _ in card["changed"]] == [True]
        stage.show(*ROWS, STATUS)
        assert await rig.card(other_than=card) and not stage.met


@pytest.mark.parametrize("after", [0.3, 0.45, 0.6, 0.75])
@simulated
async def test_approve_all_outlasts_a_late_change_elsewhere(start, stage, after):
    stage.show(*ROWS, STATUS)
    stage.answers["a"] = lambda: asyncio.get_running_loop().call_later(after, CHANGES["a status bar"], stage)
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("a"), click(*DETAILS.centre), click(*ROWS[5].centre))
        await rig.approve(scope="batch")
        assert [each["status"] for each in await rig.outcomes(batch)] == ["done"] * 3


@simulated
async def test_no_card_goes_up_before_the_last_input_has_had_its_late_effect(start, stage):
    stage.show(*ROWS, STATUS)
    stage.answers["a"] = lambda: asyncio.get_running_loop().call_later(0.8, CHANGES["a status bar"], stage)
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a"), key("ctrl+s"))
        card = await rig.card(other_than=await rig.approve())
        await asyncio.sleep(2)
        assert (await rig.card())["nonce"] == card["nonce"]


@pytest.mark.parametrize("hidden", [Text("Details", 900, 300), Text("Details", 700, 300)])
@simulated
async def test_approve_all_outlasts_the_closing_of_its_own_dialog(start, stage, hidden):
    more = Text("More", 100, 560)
    stage.show(more, Text("Flat 12", 500, 300), hidden)
    stage.answers = {"More": lambda: stage.open("Options"), "Close": stage.shut}
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*more.centre))
        await rig.approve()
        await rig.outcomes(batch)
        batch = await rig.propose(click(*stage.view.dialog[-1].centre), click(*hidden.centre))
        [listed] = (await rig.approve(scope="batch"))["plan"]
        assert (listed["label"], listed["row"]) == ("Details", ["Flat 12"])
        assert [each["status"] for each in await rig.outcomes(batch)] == ["done"] * 2


@pytest.mark.parametrize(("message", "asks"), [("Shows the details", False), ("Discard the draft?", True)])
@simulated
async def test_approve_all_outlasts_a_tooltip_at_the_pointer(start, stage, message, asks):
    info = Text("More", 500, 232)
    stage.show(info, *ROWS)
    stage.answers["More"] = lambda: stage.open(message, Text("of this flat", 460, 304))
    async with start() as rig:
        await rig.start()
        await rig.propose(click(*info.centre), click(*DETAILS.centre))
        await rig.approve(scope="batch")
        await asyncio.sleep(5)
        assert stage.clicked == ["More", "Details"][: 2 - asks]


@simulated
async def test_a_tooltip_does_not_hide_a_dialog_that_came_before_it(start, stage):
    more = Text("More", 100, 560)
    stage.show(more)

    def tooltip():
        stage.view = replace(stage.view, page=(*stage.view.page, Text("Shows more", 140, 600)))
        view = stage.view
        painted(stage, (130, 590, 200, 56), 200)
        stage.view = view

    def dialog():
        stage.open("Session expired")
        asyncio.get_running_loop().call_later(2, tooltip)

    stage.answers["More"] = dialog
    async with start() as rig:
        await rig.start()
        await rig.propose(click(*more.centre), {"type": "wait", "seconds": 4}, typing("abc"))
        assert await rig.card(other_than=await rig.approve(scope="batch")) and await rig.typed() == ""


@simulated
async def test_keys_come_back_if_another_window_gains_the_keys_at_the_last_moment(start, stage, monkeypatch):
    async def offer_late(claims, *arguments, offer=Claims.offer):
        monkeypatch.setattr(Claims, "offer", offer)
        CHANGES["a title bar"](stage)
        await asyncio.sleep(0.4)
        return await offer(claims, *arguments)

    monkeypatch.setattr(Claims, "offer", offer_late)
    stage.show(*ROWS, STATUS)
    async with start() as rig:
        await rig.start(profile="relaxed")
        await rig.look()
        assert await rig.statuses(await rig.propose(typing("a"))) == ["changed"] and not stage.met


@pytest.mark.parametrize("label", ["Details", None])
@simulated
async def test_a_changed_row_that_cannot_be_read_is_not_as_it_was(start, stage, label):
    async def fail(*_):
        raise Unavailable("OCR failed")

    async def target(*_):
        return Target(label)

    stage.show(*ROWS, STATUS)
    stage.answers["a"] = lambda: CHANGES["its row"](stage)
    stage.read, stage.target = fail, target
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a"), click(*DETAILS.centre))
        assert await rig.card(other_than=await rig.approve(scope="batch")) and not stage.clicked


@simulated
async def test_an_allowed_step_later_in_a_batch_needs_a_new_look_if_its_row_has_changed(start, stage):
    stage.show(*ROWS, STATUS)
    stage.answers["a"] = lambda: CHANGES["its row"](stage)
    async with start() as rig:
        await rig.start(profile="relaxed")
        await rig.look()
        assert await rig.statuses(await rig.propose(typing("a"), click(*DETAILS.centre))) == ["done", "changed"]


@pytest.mark.parametrize("action", [key("enter"), click(770, 410)])
@simulated
async def test_an_answer_to_one_message_is_not_given_to_another(start, stage, action):
    stage.open("Flat 12 is saved")
    async with start() as rig:
        await rig.start()
        await rig.look()
        stage.open("Flat 21 is locked")
        await asyncio.sleep(0.3)
        assert await rig.statuses(await rig.propose(action)) == ["changed"]
