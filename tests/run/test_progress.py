"""A model that gets nowhere is told so, and then the owner is."""

import itertools

import pytest

from tests.appliance.rig import click, key, typing, until
from tests.run.virtual import FIELD, simulated

WAIT, LOOK = {"type": "wait", "seconds": 0.2}, {"type": "screenshot"}


def move(x, y):
    return {"type": "move", "x": x, "y": y}


async def play(rig, planner, turns):
    """Approves any card. Returns the advice that came after each turn, up to a pause."""
    advice = []
    for turn in turns:
        asked = len(planner.shown)
        planner.propose(*turn)
        while await until(lambda: len(planner.shown) > asked or rig.live.card or not rig.live.armed) and rig.live.card:  # noqa: B023
            await rig.approve()
        if not rig.live.armed:
            break
        advice.append(planner.shown[-1].advice)
    return advice


@pytest.mark.parametrize(
    ("turns", "most"),
    [
        (lambda: itertools.repeat([click(60, 300)]), 9),
        (lambda: ([move(40 + 70 * n, 680 - 9 * n)] for n in itertools.count()), 9),
        (lambda: itertools.cycle([[typing("a")], [typing("b")], [key("backspace")], [key("backspace")]]), 12),
        (lambda: itertools.repeat([LOOK]), 8),
        (lambda: itertools.repeat([WAIT]), 16),
        (lambda: itertools.repeat([click(5000, 5000)]), 8),
        (lambda: itertools.repeat([move(60, 300)] * 12), 4),
    ],
    ids=["one click", "wandering", "a cycle", "looking", "waiting", "invalid", "long batches"],
)
@simulated
async def test_the_model_is_told_and_then_the_run_pauses(start, planner, turns, most):
    async with start() as rig:
        await rig.start(planner="claude", profile="relaxed")
        await planner.asked(1)
        advice = await play(rig, planner, itertools.islice(turns(), most))
        run = await rig.run()
        assert (run["state"], run["reason"]) == ("paused", "no_progress") and "getting nowhere" in run["message"]
        assert "achieved nothing" in advice[-1]


@simulated
async def test_work_that_shows_is_never_idle_however_it_repeats(start, planner):
    async with start() as rig:
        await rig.start(planner="claude", profile="relaxed")
        await planner.asked(1)
        turns = [[click(*FIELD)], *[[typing("i")], [LOOK], [WAIT]] * 10]
        assert await play(rig, planner, turns) == [""] * len(turns)


@simulated
async def test_after_a_resume_the_model_hears_of_its_last_turn_and_has_the_limit_again(start, planner):
    async with start(limits={"idle_turns": 3}) as rig:
        await rig.start(planner="claude")
        await planner.asked(1)
        assert len(await play(rig, planner, [[LOOK]] * 9)) == 2
        await rig.post("resume")
        await rig.arm()
        seen = await planner.asked(4)
        assert [each.status for each in seen.outcomes] == ["done"] and seen.advice
        assert len(await play(rig, planner, [[LOOK]] * 9)) == 2


@simulated
async def test_a_note_gives_a_fresh_start(start, planner):
    async with start() as rig:
        await rig.start(planner="claude")
        await planner.asked(1)
        assert (await play(rig, planner, [[LOOK]] * 7))[-1]
        rig.live.remember("Keep watching")
        assert await play(rig, planner, [[LOOK]] * 2) == ["", ""]


@pytest.mark.parametrize(("kind", "state"), [("external", "paused"), ("manual", "running")])
@simulated
async def test_an_agent_is_told_in_its_outcomes_and_the_owner_by_hand_is_left_alone(start, kind, state):
    async with start() as rig:
        await rig.start(planner=kind, profile="relaxed")
        outcomes = []
        while rig.live.armed and len(outcomes) < 12:
            await rig.look()
            batch = await rig.propose(move(60, 300))
            if kind == "manual":
                await rig.approve()
            outcomes += await rig.outcomes(batch)
        assert (await rig.run())["state"] == state and {each["status"] for each in outcomes} == {"done"}
        assert outcomes[1]["detail"] == "" and ("achieved nothing" in outcomes[5]["detail"]) is (kind == "external")
