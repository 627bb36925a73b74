"""A press of ARM confirms the one request that was shown before it, and does nothing else."""

import asyncio

import pytest

from nodkey.access.presses import LATE_SECONDS, WAIT_SECONDS
from nodkey_firmware import pins
from tests.config.owner import LOOSER, another_phone, confirm, patch, press, refusal, settings
from tests.run.virtual import simulated

RUN = {"task": "A test", "planner": "external"}
OTHER = {"limits": {"dollars": 999}}


def unchanged(rig):
    return not (rig.data_dir / "settings.toml").exists()


@simulated
async def test_a_change_waits_for_its_press_which_is_then_spent(start):
    async with start() as rig:
        await patch(rig, LOOSER, 202)
        await asyncio.sleep(5)
        assert unchanged(rig) and "Limits › Steps: 300 → 999" in (await rig.operator.get("/")).text
        assert await press(rig) == "confirmed"
        assert rig.site.settings.limits.steps == 999 and not rig.site.alerts.shown
        await rig.start(arm=False)
        await asyncio.sleep(2)
        assert (await rig.run())["state"] == "awaiting_arm" and await rig.inputs() == []
        (change,) = (await rig.operator.get("/v1/settings/changes")).json()
        assert (change["by"], change["pressed"]) == ("Operator (operator 1)", True)


@pytest.mark.parametrize("released_first", [True, False])
@simulated
async def test_a_press_that_was_made_or_begun_before_the_request_does_not_count(start, released_first):
    async with start() as rig:
        start.world.switch(pins.ARM, True)
        await asyncio.sleep(0.2)
        start.world.switch(pins.ARM, not released_first)
        await asyncio.sleep(0.2)
        assert rig.site.board.status.window_open is released_first
        await patch(rig, LOOSER, 202)
        await asyncio.sleep(0.2)
        start.world.switch(pins.ARM, False)
        await asyncio.sleep(2)
        assert unchanged(rig)
        assert await press(rig) == "confirmed"


@pytest.mark.parametrize("armed", [True, False])
@simulated
async def test_in_a_run_arm_is_the_runs_and_only_a_tightening_goes_through(start, armed):
    async with start() as rig:
        await rig.start(arm=armed)
        assert "End that run first" in await refusal(rig, LOOSER, 409)
        assert await press(rig) is None and unchanged(rig)
        await patch(rig, {"limits": {"steps": 5}}, 200)
        assert (await rig.run())["state"] == "running"


@simulated
async def test_nobody_else_can_put_a_run_under_the_press(start):
    async with start() as rig:
        await patch(rig, LOOSER, 202)
        for client in (rig.agent, await another_phone(rig)):
            assert (await client.post("/v1/runs", json=RUN)).json()["error"]["code"] == "busy"
        assert await press(rig) == "confirmed"
        await rig.start(rig.agent, arm=False)
        await asyncio.sleep(2)
        assert not (await rig.status())["armed"]


@simulated
async def test_the_askers_own_run_takes_the_press_and_the_change_is_dropped(start):
    async with start() as rig:
        await patch(rig, LOOSER, 202)
        await rig.start()
        assert (await settings(rig))["confirmation"]["state"] == "withdrawn" and unchanged(rig)


@simulated
async def test_a_thief_cannot_swap_a_waiting_run_for_a_change(start):
    async with start() as rig:
        thief = await another_phone(rig)
        await rig.start(arm=False)
        await thief.post("/v1/stop")
        own = (await thief.post("/v1/runs", json=RUN)).json()
        await thief.post(f"/v1/runs/{own['id']}/cancel")
        for _ in range(2):  # For as long as the walk to the box may take.
            assert "Try again in" in await refusal(rig, LOOSER, 409, thief)
            await rig.skip(WAIT_SECONDS)
        assert await press(rig) is None and unchanged(rig)


@simulated
async def test_an_agent_cannot_swap_a_waiting_run_for_its_own(start):
    async with start() as rig:
        await rig.start(arm=False, planner="manual")
        assert (await rig.agent.post(f"{rig.path}/cancel")).status_code == 403
        await rig.agent.post("/v1/stop")
        for _ in range(2):  # For as long as the walk to the box may take.
            assert "Try again in" in (await rig.agent.post("/v1/runs", json=RUN)).text
            await rig.skip(WAIT_SECONDS)
        await rig.bench.press("arm")
        await rig.start(rig.agent, arm=False)
        await asyncio.sleep(2)
        assert not (await rig.status())["armed"]


@simulated
async def test_no_stop_keeps_an_operator_from_a_run_nor_an_agent_from_repeating_its_own(start):
    async with start() as rig:
        phone = await another_phone(rig)
        for starter, stopper in [(rig.agent, rig.agent), (rig.agent, phone), (phone, rig.agent), (rig.operator, phone)]:
            await rig.start(starter, arm=False)
            await stopper.post("/v1/stop")
        await rig.start(rig.agent)
        assert (await rig.status())["armed"]


@pytest.mark.parametrize(("waited", "held"), [(0, WAIT_SECONDS + LATE_SECONDS), (2 * WAIT_SECONDS, LATE_SECONDS)])
@simulated
async def test_a_run_that_got_no_press_holds_off_others_for_a_walk_to_the_box_and_no_longer(start, waited, held):
    async with start() as rig:
        phone = await another_phone(rig)
        await rig.start(arm=False)
        await rig.skip(waited)
        await phone.post("/v1/stop")
        await asyncio.sleep(held - 2)
        assert "Try again in" in await refusal(rig, LOOSER, 409, phone)
        await asyncio.sleep(3)
        await patch(rig, LOOSER, 202, phone)


@pytest.mark.parametrize("way", ["the button", "the page"])
@simulated
async def test_a_request_that_was_refused_cannot_come_back_under_the_next_press(start, way):
    async with start() as rig:
        thief = await another_phone(rig)
        await patch(rig, LOOSER, 202, thief)
        await (rig.bench.press("stop") if way == "the button" else rig.operator.post("/v1/stop"))
        await asyncio.sleep(0.5)
        assert "Try again in" in await refusal(rig, LOOSER, 409, thief)
        assert await press(rig) == "withdrawn" and unchanged(rig)


@pytest.mark.parametrize("way", ["a rival", "STOP", "expiry"])
@simulated
async def test_a_thief_cannot_swap_a_waiting_change_for_another_or_for_a_run(start, way):
    async with start() as rig:
        thief = await another_phone(rig)
        await patch(rig, LOOSER, 202)
        if way == "a rival":
            assert "neither counts" in await refusal(rig, OTHER, 409, thief)
        elif way == "STOP":
            await thief.post("/v1/stop")
        else:
            await rig.skip(WAIT_SECONDS)
            await asyncio.sleep(0.2)
        assert "Try again in" in await refusal(rig, OTHER, 409, thief)
        assert (await thief.post("/v1/runs", json=RUN)).status_code == 409
        assert await press(rig) == ("expired" if way == "expiry" else "withdrawn") and unchanged(rig)
        await rig.skip(WAIT_SECONDS + LATE_SECONDS)
        await confirm(rig, LOOSER)


@simulated
async def test_the_same_request_twice_is_one_and_two_of_ones_own_are_none(start):
    async with start() as rig:
        first, again = [await patch(rig, LOOSER, 202) for _ in range(2)]
        assert first["confirmation"] == again["confirmation"]
        await patch(rig, OTHER, 409)
        assert await press(rig) == "withdrawn" and unchanged(rig)
        await rig.start(arm=False)  # Nor does that press arm a run.
        await asyncio.sleep(2)
        assert not (await rig.status())["armed"]


@pytest.mark.parametrize("way", ["the button", "revoking"])
@simulated
async def test_stop_on_the_box_or_revoking_the_asker_ends_a_request(start, way):
    async with start() as rig:
        await patch(rig, LOOSER, 202, await another_phone(rig))
        await (rig.bench.press("stop") if way == "the button" else rig.site.tokens.revoke(3))
        assert await press(rig) == "withdrawn" and unchanged(rig)


@simulated
async def test_a_waiting_request_cannot_be_hidden_from_the_owner(start):
    async with start() as rig:
        await patch(rig, LOOSER, 202)
        await rig.operator.post("/ui/alerts/dismiss", data={"topic": "press"})
        await asyncio.sleep(0.2)
        assert "asks to change the settings" in (await rig.operator.get("/")).text


@simulated
async def test_only_its_asker_can_repeat_a_request_that_expired_and_it_still_takes_a_press(start):
    async with start() as rig:
        again = f"/ui/settings/ask-again?id={(await patch(rig, LOOSER, 202))['confirmation']['id']}"
        await asyncio.sleep(WAIT_SECONDS + LATE_SECONDS + 1)
        assert (await (await another_phone(rig)).post(again)).status_code == 409
        assert (await rig.operator.post(again)).status_code == 200 and unchanged(rig)
        assert await press(rig) == "confirmed" and rig.site.settings.limits.steps == 999
        assert (await rig.operator.post(again)).status_code == 409
