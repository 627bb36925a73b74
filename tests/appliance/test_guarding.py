"""What was seen is what is acted on."""

import asyncio

from nodkey.screen import images
from nodkey.sim.bench import Bench
from tests import needs
from tests.appliance.rig import click, key, running, typing, until


async def test_a_dialog_withdraws_the_card_and_asks_again_with_the_change_marked(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(key("Return"))
        first = await rig.card()
        await rig.bench.show_dialog("Erase everything?")
        second = await rig.card(other_than=first)
        assert second["changed"] and second["frame"] != first["frame"] and second["actions"] == first["actions"]
        assert (await rig.decide(first)).status_code == 409 and await rig.inputs() == []


async def test_a_dialog_just_before_the_tap_is_caught_by_the_last_comparison(start, monkeypatch):
    monkeypatch.setattr("nodkey.screen.watch.WATCH_INTERVAL_SECONDS", 3600)
    async with start() as rig:
        await rig.start()
        await rig.propose(key("Return"))
        card = await rig.card()
        await rig.bench.show_dialog("Erase everything?")
        assert (await rig.decide(card)).status_code == 200
        assert (await rig.card(other_than=card))["changed"] and await rig.inputs() == []


async def test_a_dialog_while_a_slow_disk_records_the_intent_is_caught(start, monkeypatch):
    monkeypatch.setattr("nodkey.run.dispatch.MAX_GAP_SECONDS", 0)
    async with start() as rig:
        append = rig.site.record.append

        async def after_a_dialog(written):
            await rig.bench.show_dialog("Erase everything?")
            await written

        def slow(run, kind, *rest):
            written = append(run, kind, *rest)
            return after_a_dialog(written) if kind == "intent" else written

        monkeypatch.setattr(rig.site.record, "append", slow)
        await rig.start()
        await rig.propose(key("Return"))
        assert (await rig.card(other_than=await rig.approve()))["changed"] and await rig.inputs() == []


@needs.real_time
async def test_a_blinking_caret_and_capture_noise_withdraw_nothing(tmp_path):
    async with Bench(tmp_path, noise=True) as bench, running(bench, tmp_path) as rig:
        await rig.start()
        batch = await rig.propose(typing("a"))
        card, frames = await rig.card(), rig.site.capture
        await frames.next((await frames.next(frames.picture().grabbed_at + 1.5)).grabbed_at + 1.5)  # A few blinks.
        assert (await rig.decide(card)).status_code == 200 and await rig.statuses(batch) == ["done"]


async def test_a_proposal_for_a_screen_that_has_gone_is_not_even_asked(start):
    async with start() as rig:
        await rig.start()
        await rig.look()
        await rig.bench.show_dialog("Erase everything?")
        assert await rig.statuses(await rig.propose(typing("a"), key("Return"))) == ["changed", "skipped"]
        assert await rig.steps() == [] and await rig.inputs() == []


async def test_the_operators_look_does_not_vouch_for_an_agent(start, tmp_path):
    (tmp_path / "data/policy.toml").write_text('default = "relaxed"')
    async with start() as rig:
        await rig.start(rig.agent)
        await rig.look()
        await rig.agent.post(f"{rig.path}/actions", json={"actions": [typing("a")]})
        assert (await rig.card())["risk"] == "low" and await rig.inputs() == []


async def test_acting_in_an_ignored_region_takes_its_own_confirmation(start):
    async with start() as rig:
        region = {"x": 1100, "y": 600, "width": 100, "height": 60}
        assert (await rig.operator.post("/ui/regions/add", data=region)).status_code == 200
        too_much = await rig.operator.post("/ui/regions/add", data={"x": 0, "y": 0, "width": 1280, "height": 200})
        assert too_much.status_code == 422 and "limit" in too_much.text
        await rig.start(profile="relaxed")
        await rig.look()
        batch = await rig.propose({"type": "move", "x": 1150, "y": 630})
        card = await rig.card()
        assert card["unwatched"] == [[*region.values()]] and card["unwatched_target"]
        assert (await rig.decide(card)).json()["error"]["code"] == "confirmation_needed"
        await rig.operator.post("/ui/regions/add", data=region | {"x": 0})
        assert len((await rig.card(other_than=card))["unwatched"]) == 2
        await rig.approve(confirm_unwatched=True)
        assert await rig.statuses(batch) == ["done"]


async def test_a_change_of_resolution_voids_the_card(start, monkeypatch):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(100, 100))
        card, capture = await rig.card(), rig.site.capture
        wait_for_next = capture.next

        async def smaller(after):
            return images.fit(await wait_for_next(after), 640, 360)

        monkeypatch.setattr(capture, "next", smaller)
        (outcome,) = await rig.outcomes(batch)
        assert outcome["status"] == "changed" and "resolution" in outcome["detail"]
        assert (await rig.decide(card)).status_code == 409 and await rig.inputs() == []


async def test_a_sleeping_computer_is_woken_by_one_approved_blind_key(start):
    async with start() as rig:
        await rig.start()
        await rig.bench.fault("suspend")
        await rig.reaches("paused")
        await until(lambda: rig.site.capture.latest() is None)
        await rig.post("resume")
        await rig.bench.press("arm")
        await until(lambda: rig.site.board.status.window_open)
        await asyncio.sleep(0.3)
        assert (await rig.run())["state"] == "awaiting_arm"
        await rig.post("wake")
        card = await rig.approve()
        assert card["blind"] and card["actions"] == [{"type": "wake"}]
        await until(lambda: rig.site.capture.latest() and not rig.live.phase.waking)
        assert await rig.do(typing("awake")) == ["done"] and await rig.typed() == "awake"


async def test_a_wake_up_lets_no_agent_send_blind(start):
    async with start() as rig:
        await rig.bench.fault("video_off")
        await until(lambda: rig.site.capture.latest() is None)
        await rig.start(rig.agent, arm=False)
        await rig.post("wake")
        await rig.arm()
        await rig.approve()
        await until(rig.inputs)
        refusal = await rig.agent.post(f"{rig.path}/actions", json={"actions": [typing("x")]})
        assert refusal.json()["error"]["code"] == "no_signal"
        await until(lambda: rig.live.waits.deadline and rig.live.waits.deadline[1].reason == "still_no_picture")
        await rig.skip(16)
        assert (await rig.reaches("paused"))["reason"] == "still_no_picture" and await rig.typed() == ""


async def test_only_the_operators_own_keys_go_out_with_no_picture(start):
    async with start() as rig:
        await rig.bench.fault("video_bars")
        await until(lambda: rig.site.capture.latest() is None)
        assert (await rig.agent.post("/v1/runs", json={"task": "x", "planner": "manual"})).status_code == 403
        await rig.start(planner="manual", profile="relaxed")
        assert (await rig.operator.post(f"{rig.path}/actions", json={"actions": [click(5, 5)]})).status_code == 422
        assert (await rig.agent.post(f"{rig.path}/actions", json={"actions": [typing("x")]})).status_code == 403
        batch = await rig.propose(typing("1234"))
        assert (await rig.card())["blind"] and "sent blind" in (await rig.operator.get("/")).text
        await rig.approve()
        assert await rig.statuses(batch) == ["done"] and await rig.typed() == "1234"
