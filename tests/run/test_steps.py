"""What a step is compiled to is what is judged, shown and sent."""

import asyncio

import pytest

from nodkey.policy.steps import Step
from nodkey.run.unarmed import UNARMED_RUNS
from tests.appliance.rig import click, typing, until
from tests.run.virtual import DELETE, FIELD, SAVE, simulated


def button(point, down):
    return {"type": "button", "x": point[0], "y": point[1], "down": down}


def move(point):
    return {"type": "move", "x": point[0], "y": point[1]}


@pytest.mark.parametrize(
    "condition",
    [
        'label = "Delete"',
        'label = "Delete"\naction = "button"',
        'action = "drag"',
        'action = "button"\nregion = [900, 500, 200, 100]',
    ],
)
@pytest.mark.parametrize("carry", [move(DELETE), move(DELETE) | {"type": "scroll", "dy": 1}])
@simulated
async def test_a_held_button_is_never_carried_to_where_its_release_is_refused(start, condition, carry):
    (start.data_dir / "policy.toml").write_text(f'[[rules]]\nname = "No drop"\nthen = "refuse"\n{condition}')
    async with start() as rig:
        await rig.start()
        await rig.do(button(FIELD, True))
        assert await rig.statuses(await rig.propose(carry)) == ["refused"]
        await rig.post("pause")
        await until(rig.released)
        assert rig.desktop._pointer == FIELD


@simulated
async def test_a_move_with_a_button_held_says_so_and_no_grant_covers_it(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(button(SAVE, True))
        await rig.approve(grant={})
        await rig.outcomes(batch)
        await rig.look()
        await rig.propose(move(DELETE))
        card = await rig.card()
        assert (card["label"], card["held"], card["rules"]) == ("Delete", ["left"], ["Deleting"])
        for page in ("/", f"/history/{rig.id}"):
            assert "Drag to “Delete” at 962, 552, with the left button held down" in (await rig.operator.get(page)).text


@simulated
async def test_a_step_that_an_earlier_batch_has_made_impossible_is_invalid_and_the_run_goes_on(start):
    async with start() as rig:
        await rig.start()
        _, second = await rig.propose(button(FIELD, True)), await rig.propose(click(*FIELD))
        await rig.approve()
        (outcome,) = await rig.outcomes(second)
        assert outcome["status"] == "invalid" and "already down" in outcome["detail"]
        assert await rig.do(button(FIELD, False)) == ["done"]
        assert [step["status"] for step in await rig.steps()] == ["done", "done"]


@simulated
async def test_records_that_were_compiled_for_another_caps_lock_are_not_sent(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("a"))
        first = await rig.card()
        start.world.control(bytes([0x21, 9, 0, 2, 0, 0, 1, 0, 2]))  # The host lights the LED.
        await until(lambda: rig.site.board.status.caps_lock)
        await rig.decide(first)
        await rig.decide(await rig.card(other_than=first))
        assert await rig.statuses(batch) == ["done"] and [report[0] for report in await rig.inputs()] == [2]


@simulated
async def test_the_largest_batch_is_offered_one_bounded_step_at_a_time(start):
    async with start() as rig:
        await rig.start()
        for text in ("a" * 10_000, "\n" * 10_000):
            batch = await rig.propose(*[typing(text)] * 50)
            card = await rig.card()
            assert sum(len(action["text"]) for action in card["actions"]) <= 10_000
            await rig.decide(card, approve=False)
            assert await rig.statuses(batch) == ["denied"] + ["skipped"] * 49


@simulated
async def test_an_agent_that_is_never_armed_cannot_fill_the_record(start):
    async def loop_once():
        started = await rig.agent.post("/v1/runs", json={"task": "Again", "planner": "external"})
        if started.status_code == 200:
            for verb in ("finish", "cancel"):
                await rig.agent.post(f"/v1/runs/{started.json()['id']}/{verb}")
        return started.json().get("error", {}).get("code")

    async with start() as rig:
        assert [await loop_once() for _ in range(UNARMED_RUNS + 1)] == [None] * UNARMED_RUNS + ["too_many_runs"]
        assert not [*start.data_dir.glob("frames/*/*")]
        await rig.skip(3600)
        assert [await loop_once(), await loop_once()] == [None, "too_many_runs"]
        await rig.start()
        await rig.post("cancel")
        assert await loop_once() is None


@simulated
async def test_the_demo_runs_its_routine_under_that_routines_name_and_says_so(start):
    async with start(demo_routine="bundled") as rig:
        await rig.operator.put(
            "/v1/routines/bundled", json={"text": 'title = "Write a note"\n[[steps]]\npress = "tab"'}
        )
        await rig.start(planner=None, task="Book a flight", arm=False)
        assert (await rig.run())["task"] == "Write a note"
        assert "not the task that was given" in (await rig.operator.get("/")).text


@simulated
async def test_a_loop_that_stalls_loses_the_heartbeat(start, monkeypatch):
    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "target", lambda *_: asyncio.Event().wait())
        await rig.start()
        await rig.propose(click(*SAVE))
        await asyncio.sleep(2)
        await rig.skip(57)
        await asyncio.sleep(0.2)
        assert start.world.interlock.armed
        await rig.skip(3)
        assert (await rig.reaches("failed"))["reason"] == "stalled"
        await until(lambda: not start.world.interlock.armed)


@simulated
async def test_a_look_vouches_only_for_whoever_took_it(start):
    async with start() as rig:
        await rig.start(profile="relaxed")
        await rig.look()
        await rig.agent.post(f"{rig.path}/actions", json={"actions": [typing("a")]})
        assert (await rig.card())["risk"] == "low" and await rig.inputs() == []


@simulated
async def test_the_gate_does_not_trust_the_loop_to_cut_steps(start, monkeypatch):
    monkeypatch.setattr("nodkey.run.loop.split", lambda actions, **_: iter([Step(actions, (0, 1))]))
    async with start() as rig:
        await rig.start(profile="relaxed")
        await rig.look()
        await rig.propose(click(*FIELD), click(*DELETE))
        assert "not one step" in (await rig.reaches("failed"))["message"] and await rig.inputs() == []


@pytest.mark.parametrize(("reading_takes", "status"), [(0, "done"), (0.05, "changed")])
@simulated
async def test_an_unasked_step_is_compared_again_unless_that_was_only_just_done(
    start, monkeypatch, reading_takes, status
):
    async def read(*arguments, **options):
        if reading_takes:
            await rig.bench.show_dialog("A row was added")
            await asyncio.sleep(reading_takes)
        return await plain(*arguments, **options)

    async with start() as rig:
        await rig.start(profile="relaxed")
        await rig.look()
        plain = rig.live.surroundings.read
        monkeypatch.setattr(rig.live.surroundings, "read", read)
        assert await rig.statuses(await rig.propose(click(*FIELD))) == [status]
        assert bool(await rig.inputs()) == (status == "done")


@simulated
async def test_a_click_lands_where_the_last_did_although_the_owner_has_moved_the_mouse(start):
    async with start() as rig:
        await rig.start()
        await rig.do(click(*FIELD))
        rig.desktop.nudge(DELETE[0] - FIELD[0], DELETE[1] - FIELD[1])
        assert await rig.do(click(*FIELD)) == ["done"]
        assert rig.desktop._pointer == FIELD and not rig.desktop._dialogs
