"""`done` says what a step did, and what came of it later."""

import asyncio

import pytest

from nodkey.core.actions import Box
from nodkey.core.planner import PlannerError
from nodkey.run import inbox
from nodkey.scene.ocr import Word
from tests.appliance.rig import key, typing
from tests.run.virtual import Planner, simulated


def indenting(rig, monkeypatch):
    async def read(_frame, _box=None, _search=None):
        typed = rig.desktop.text.replace("    and", "        and")
        lines = enumerate(typed.split("\n"))
        return [
            Word(line.strip(), Box(270 + 10 * line.count("  ") * 2, 190 + 34 * row, 10 * len(line.strip()), 28), 1)
            for row, line in lines
            if line.strip()
        ]

    monkeypatch.setattr(rig.site.reader, "read", read)
    return typing("if ready:\n    start now\n    and go on")


@simulated
async def test_a_staircase_is_told_to_the_agent_and_the_owner_and_ends_approve_all(start, monkeypatch):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(indenting(rig, monkeypatch), key("ctrl+t"))
        first = await rig.approve(scope="batch")
        assert (await rig.card(other_than=first))["actions"][0]["keys"] == "ctrl+t"
        assert "did not arrive as typed" in (await rig.operator.get("/")).text
        await rig.approve()
        typed, after = await rig.outcomes(batch)
        assert typed["status"] == "done" and '"and go on" stands further' in typed["detail"] and typed["changed"]
        assert (after["detail"], after["changed"]) == ("", [])
        assert "did not arrive as typed" not in (await rig.operator.get("/")).text
        assert "did not arrive as typed" in (await rig.operator.get(f"/history/{rig.id}")).text


@simulated
async def test_a_planner_learns_what_changed_and_what_did_not(start, monkeypatch):
    planner = Planner(monkeypatch)
    async with start(planner={"consent_to_send_screenshots": True, "claude": {"api_key": "none"}}) as rig:
        await rig.start(planner="claude")
        for turn, (action, changes) in enumerate([(typing("a"), True), (key("ctrl+t"), False)], 2):
            planner.propose(action)
            await rig.approve()
            assert bool((await planner.asked(turn)).outcomes[0].changed) == changes


@pytest.mark.parametrize(("action", "late"), [(key("ctrl+t"), 0.9), (typing("Total"), 2.5)])
@simulated
async def test_a_slow_programs_answer_is_not_reported_as_nothing(start, monkeypatch, action, late):
    async with start() as rig:
        monkeypatch.setattr(rig.desktop, "_edit", lambda *_: None)
        await rig.start()
        batch = await rig.propose(action, key("f7"))
        await rig.approve()
        await asyncio.sleep(late)
        await rig.bench.show_dialog("Here at last")
        await rig.decide(await rig.card(), approve=False)
        assert any(width > 400 for _, _, width, _ in (await rig.outcomes(batch))[0]["changed"])


@simulated
async def test_the_history_shows_the_screen_at_which_a_planner_gave_up(start, monkeypatch):
    async def give_up(_observation):
        raise PlannerError("It cannot go on.")

    monkeypatch.setattr(Planner(monkeypatch), "plan", give_up)
    async with start(planner={"consent_to_send_screenshots": True, "claude": {"api_key": "none"}}) as rig:
        await rig.start(planner="claude")
        await rig.reaches("failed")
        page = (await rig.operator.get(f"/history/{rig.id}")).text
        assert "/frames/" in page.partition("Last look")[2]


@simulated
async def test_an_agents_pictures_do_not_pile_up_nor_outlast_its_run(start):
    async with start(limits={"idle_turns": 1000}) as rig:
        await rig.start()
        await rig.look()
        room = inbox.KEPT_PICTURE_BYTES // len(rig.site.capture.picture().jpeg)
        for _ in range(room // 50 + 2):
            last = await rig.outcomes(await rig.propose(*[{"type": "screenshot"}] * 50))
        outcomes = [outcome for receipt in rig.live.inbox.recent for outcome in receipt.outcomes]
        assert sum(bool(each.frame) for each in outcomes) == room and outcomes[0].detail == inbox.GONE
        assert not any(inbox.GONE in each["detail"] for each in last)
        await rig.post("cancel")
        await rig.site.changed.until(lambda: not rig.site.runs.looping)
        assert not any(outcome.frame for receipt in rig.live.inbox.recent for outcome in receipt.outcomes)
