"""The page says what a card is about, what the run is doing, and what became of a tap."""

import html
import re

import pytest

from nodkey.core.actions import Key
from nodkey.gate.claim import Claim
from nodkey.policy.verdict import Verdict
from nodkey.server.pages import telling
from tests.appliance.rig import click, key, typing, until
from tests.routines.support import written
from tests.routines.test_appliance import put
from tests.run.stage import Text, table
from tests.run.test_as_shown import MORE
from tests.run.test_focus import Lines
from tests.run.virtual import simulated

OPEN, REMOVE, SEND = Text("Open", 900, 100), Text("Remove", 900, 560), Text("Send", 900, 560)


async def said(rig, part="main"):
    """The text of Home, or of the card above its small print."""
    page = (await rig.operator.get("/")).text
    start, end = ('class="claim"', 'class="dock"') if part == "claim" else ("<main", "</main>")
    markup = page.partition(start)[2].partition(">")[2].partition(end)[0].removesuffix("<div ")
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


async def shown(rig, stage, *texts):
    stage.show(*texts)
    await until(lambda: stage.has_shown(rig.site.capture.picture()))


def magnified(rig, stage, subject):
    (view,) = (each for each in rig.live.card.close_ups if each.subject == subject)
    return [text.text for text in stage.view.texts if any(piece.contains(text.centre) for piece in view.pieces)]


@simulated
async def test_a_card_leads_with_words_and_leaves_figures_and_rules_to_its_details(start, stage):
    async with start() as rig:
        await shown(rig, stage, MORE)
        await rig.start()
        await rig.propose(click(617, 403) | {"does": "Start a note"}, typing("Dear Sam"))
        rules = (await rig.card())["rules"]
        claim = await said(rig, "claim")
        assert "Click the marked place Type Dear Sam The planner says Start a note" in claim
        for detail in ("617, 403", "8 characters", *rules):
            assert detail not in claim and detail in await said(rig)


@simulated
async def test_a_command_is_shown_once_under_what_enter_does_with_it(start):
    Lines(start.world, "ada@desk:~$ ")
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("rm -r build\n"))
        await rig.card()
        assert await said(rig, "claim") == "Deleting Run this command: rm -r build ⏎ Enter"


@simulated
async def test_the_magnified_view_holds_the_row_the_selection_and_the_recipient(start, stage):
    async with start() as rig:
        await shown(rig, stage, REMOVE, *table("Flat 12", "Acme", label="Open"))
        await rig.start()
        batch = await rig.propose(click(120, 150), click(*REMOVE.centre))
        first = await rig.card()
        assert magnified(rig, stage, "row") == ["Acme", "75.50", "Open"]
        await rig.decide(first)
        await rig.card(other_than=first)
        assert magnified(rig, stage, "target") == ["Remove"]
        assert magnified(rig, stage, "last click") == ["Acme", "75.50", "Open"]
        await rig.approve()
        await rig.outcomes(batch)

        await shown(rig, stage, SEND, Text("To", 60, 100), Text("sam@example.org", 100, 100), Text("Hello", 100, 200))
        await rig.propose(click(*SEND.centre))
        await rig.card()
        assert magnified(rig, stage, "addresses") == ["To", "sam@example.org"]


@simulated
async def test_between_cards_the_run_shows_what_is_done_under_way_and_dropped(start, stage):
    async with start() as rig:
        await shown(rig, stage, MORE, REMOVE)
        await rig.start()
        batch = await rig.propose(
            click(*MORE.centre), key("f5"), typing("word " * 60), click(*REMOVE.centre), key("f6")
        )
        first = await rig.approve(scope="batch")
        await until(lambda: rig.live.sender.progress)
        assert re.search("Working .* Type “word .* Under way Press F5 Done Click “More” Done", await said(rig))
        await rig.decide(await rig.card(other_than=first), approve=False)
        await rig.outcomes(batch)
        assert "Click “Remove” Denied The step after it was dropped too." in await said(rig)


@pytest.mark.parametrize("by_routine", [False, True])
@simulated
async def test_a_card_that_went_back_to_its_proposer_returns_with_the_change(start, stage, by_routine):
    async with start() as rig:
        await shown(rig, stage, Text("Flat 12", 100, 100), Text("75.50", 300, 100), OPEN)
        if by_routine:
            await put(rig, written('click = "Open"'))
            await rig.start(planner="routine", routine="note")
        else:
            await rig.start()
            batch = await rig.propose(click(*OPEN.centre))
        first = await rig.card()
        await shown(rig, stage, Text("Flat 12", 100, 100), Text("99.00", 300, 100), OPEN)
        if not by_routine:
            await rig.outcomes(batch)
            assert "Click “Open” Not sent The screen had changed" in await said(rig)
            await rig.propose(click(*OPEN.centre))
        second = await rig.card(other_than=first)
        assert any(x < 320 < x + width for x, _, width, _ in second["changed"])
        assert "last card was withdrawn and its step was not sent. Look again. Before Now" in await said(rig, "claim")
        assert (await rig.operator.get(f"/frames/{first['frame']}/crop")).is_success

        await rig.decide(second)
        if not by_routine:
            await rig.propose(key("f5"))
            assert (await rig.card(other_than=second))["changed"] == []


@pytest.mark.parametrize(
    ("then", "why"),
    [
        (lambda stage: stage.show(MORE, *table("Acme", label="Open")), "It read “Flat 12 · 75.50”."),
        (
            lambda stage: stage.show(MORE, *table("Flat 12", label="Shut")),
            "approved it as “Open”, and it is now “Shut”.",
        ),
        (lambda stage: stage.open("Flat 12 is locked"), "something has opened that this step did not expect."),
    ],
)
@simulated
async def test_approve_all_says_why_it_asks_again(start, stage, then, why):
    stage.answers["More"] = lambda: then(stage)
    async with start() as rig:
        await shown(rig, stage, MORE, *table("Flat 12", label="Open"))
        await rig.start()
        await rig.propose(click(*MORE.centre), click(*OPEN.centre))
        await rig.card(other_than=await rig.approve(scope="batch"))
        assert re.search(f"Asking again\\. .*{why}", await said(rig, "claim"))


@simulated
async def test_a_note_ends_approve_all_and_the_next_card_says_so(start, stage):
    async with start() as rig:
        await shown(rig, stage, MORE)
        await rig.start()
        await rig.propose(key("f5"), {"type": "wait", "seconds": 5}, key("f6"))
        first = await rig.approve(scope="batch")
        await until(rig.inputs)
        await rig.post("steer", note="Wait")
        await rig.card(other_than=first)
        assert "a note came after it" in await said(rig, "claim")


@simulated
async def test_after_stop_in_many_lines_the_page_gives_one_count(start):
    text = "A line of the letter\n" * 20
    async with start() as rig:
        await rig.start()
        await rig.propose(typing(text))
        await rig.approve(scope="batch")
        await until(lambda: len(rig.desktop.text) > 50)
        await rig.operator.post("/v1/stop")
        await until(lambda: rig.live.inbox.find(1).outcomes)
        page = await said(rig)
        assert f"{len(await rig.typed())} of the text's {len(text)} characters were typed." in page
        assert page.count("characters") == 1


@simulated
async def test_a_command_is_shown_as_it_will_stand_after_the_steps_own_corrections(start):
    Lines(start.world, "ada@desk:~$ ")
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("rm -r /tmp/x"), key("backspace") | {"repeat": 5}, key("x"), key("enter"))
        await rig.card()
        assert (await said(rig, "claim")).startswith("Deleting Run this command: rm -r /x Type rm -r /tmp/x Press")


@simulated
async def test_a_step_that_stopped_between_its_actions_is_not_called_unsent(start, stage):
    stage.answers["More"] = lambda: stage.open("Flat 12 is locked")
    async with start() as rig:
        await shown(rig, stage, MORE)
        await rig.start()
        assert await rig.do(click(*MORE.centre), typing("ab")) == ["done", "changed"]
        assert "Click “More”. Type “ab” Cut short" in await said(rig)


@simulated
async def test_a_listed_drag_shows_both_its_ends(start, stage):
    async with start() as rig:
        await shown(rig, stage, MORE)
        await rig.start()
        await rig.propose(
            key("f5"), {"type": "drag", "x": 600, "y": 300, "to_x": MORE.centre[0], "to_y": MORE.centre[1]}
        )
        await rig.card()
        assert "Drag from one place to another (“More”)" in await said(rig, "claim")
        assert (await rig.operator.get("/")).text.count("The target of step 2, magnified") == 2


@pytest.mark.parametrize(
    ("heading", "keys"),
    [("Confirm “Press Y to erase the disk?”", ["Y"]), ("Press Enter, which may choose “Pay”", ["E", "Enter"])],
)
def test_a_key_is_listed_although_the_heading_happens_to_hold_its_words(heading, keys):
    claim = Claim(1, 1, tuple(Key(keys=each.lower()) for each in keys), Verdict("ask", "risky", heading=heading))
    assert [line.words for line in telling.lines(claim)] == [heading, *(f"Press {each}" for each in keys)]
