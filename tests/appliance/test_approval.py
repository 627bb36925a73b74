"""Nothing is sent without a press of ARM and a live approval of that very step."""

import asyncio

from tests.appliance.rig import click, key, typing, until
from tests.routines.test_appliance import begin, put


async def test_an_approved_step_is_typed_and_recorded(start):
    async with start() as rig:
        await rig.start()
        assert await rig.do(typing("Hello, world!")) == ["done"]
        assert await rig.typed() == "Hello, world!" and await rig.released()
        (step,) = await rig.steps()
        assert step["decided_by"] == "Operator (operator 1)" and step["before"] != step["after"] is not None
        assert step["gap_ms"] is not None
        await rig.post("finish", summary="Typed it.")
        await rig.reaches("awaiting_review")
        assert not (await rig.status())["armed"]
        assert (await rig.review(accept=True))["state"] == "completed"


async def test_nothing_is_typed_without_arm_or_without_approval(start):
    async with start() as rig:
        await rig.start(arm=False)
        assert (await rig.operator.post(f"{rig.path}/actions", json={"actions": [typing("a")]})).status_code == 409
        await rig.arm()
        batch = await rig.propose(typing("b"), key("Return"))
        await rig.decide(await rig.card(), approve=False, note="Not that field")
        assert await rig.outcomes(batch) == [
            {"status": "denied", "detail": "Not that field"},
            {"status": "skipped", "detail": ""},
        ]
        await rig.do(typing("c"))
        assert await rig.typed() == "c"


async def test_an_approval_is_single_use_and_bound_to_its_card(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("a"))
        card = await rig.card()
        for forged in ({"nonce": "é" * 22}, {"frame": "0" * 64}):
            assert (await rig.decide(card | forged)).json()["error"]["code"] == "stale_approval"
        answers = await asyncio.gather(*(rig.decide(card) for _ in range(4)))
        assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
        await rig.outcomes(batch)
        await rig.propose(typing("b"))
        await rig.card()
        assert (await rig.decide(card)).status_code == 409
        assert await rig.typed() == "a"


async def test_an_expired_approval_sends_nothing_and_disarms(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a"))
        card = await rig.card()
        await rig.skip(121)
        assert (await rig.decide(card)).status_code == 409
        assert (await rig.reaches("paused"))["reason"] == "approval_expired"
        assert not (await rig.status())["armed"] and await rig.inputs() == []


async def test_an_agent_cannot_decide_or_learn_the_nonce(start):
    async with start() as rig:
        await rig.start(rig.agent)
        await rig.agent.post(f"{rig.path}/actions", json={"actions": [typing("a")]})
        card = await rig.card()
        assert (await rig.decide(card, rig.agent)).status_code == 403
        for verb, body in {"resume": {}, "wake": {}, "steer": {"note": "x"}, "review": {"accept": True}}.items():
            assert (await rig.agent.post(f"{rig.path}/{verb}", json=body)).status_code == 403
        for path in ("/sim/arm", "/ui/stop", f"/ui/runs/{rig.id}/decision"):
            assert (await rig.agent.post(path)).status_code == 403
        assert "nonce" not in (await rig.agent.get(rig.path)).json()["pending"]
        told = [
            (await rig.agent.get(path)).text for path in (rig.path, "/v1/runs", f"{rig.path}/steps", "/", "/ui/events")
        ]
        assert (await rig.agent.post("/v1/stop")).status_code == 200
        told.append((await rig.agent.get(f"{rig.path}/events")).text)
        assert card["nonce"] not in "".join(told) and await rig.inputs() == []


async def test_a_whole_batch_is_validated_before_its_first_input(start):
    async with start() as rig:
        await rig.start()
        faults = [
            (typing("fête"), "ê"),
            (key("ctrl+entr"), "enter"),
            (click(1280, 10), "outside"),
            (click(5, 5, modifiers=["hyper2"]), "hyper2"),
            ({"type": "secret", "name": "bank"}, "bank"),
            ({"type": "zoom", "x": 1200, "y": 0, "width": 81, "height": 10}, "not inside"),
        ]
        for action, named in faults:
            response = await rig.operator.post(f"{rig.path}/actions", json={"actions": [typing("fine"), action]})
            message = response.json()["error"]["message"]
            assert response.status_code == 422 and message.startswith("Action 2") and named in message
        assert (await rig.run())["pending"] is None and await rig.inputs() == []


async def test_each_line_is_shown_on_a_fresh_frame_and_a_denied_line_says_what_was_typed(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("one\r\ntwo\r\nthree"))
        first = await rig.approve()
        second = await rig.approve()
        assert (
            second["actions"] == [typing("two\n")] and second["frame"] != first["frame"] and second["risk"] == "unknown"
        )
        await rig.decide(await rig.card(), approve=False)
        (outcome,) = await rig.outcomes(batch)
        assert outcome["status"] == "failed" and "8 of the text's 13 characters" in outcome["detail"]
        assert await rig.typed() == "one\ntwo\n"


async def test_a_secret_is_always_asked_for_and_is_never_shown_or_stored(start, tmp_path, caplog):
    (tmp_path / "data/secrets.toml").write_text('bank = "hunter2!"\nodd = "paßwort"')
    async with start() as rig:
        await rig.start(profile="relaxed", task="Log in with hunter2!")
        await rig.look()
        batch = await rig.propose({"type": "secret", "name": "bank"})
        assert (await rig.card())["rules"] == ["Types a secret"]
        shown = [(await rig.operator.get(path)).text for path in ("/", rig.path)]
        await rig.approve()
        assert await rig.statuses(batch) == ["done"] and await rig.typed() == "hunter2!"
        for action in (typing("it is hunter2!"), {"type": "secret", "name": "odd"}):
            refusal = await rig.operator.post(f"{rig.path}/actions", json={"actions": [action]})
            assert refusal.status_code == 422 and "ß" not in refusal.text
            shown.append(refusal.text)
        await rig.post("steer", note="hunter2! was right")
        await rig.post("finish", summary="Typed hunter2!")
        await rig.reaches("awaiting_review")
        await rig.review(accept=False, note="hunter2!")
        for path in ("", "/export.html", "/export.jsonl"):
            shown.append((await rig.operator.get(f"/history/{rig.id}{path}")).text)
    stored = b"".join(path.read_bytes() for path in rig.data_dir.glob("nodkey.sqlite*"))
    assert "hunter2" not in "".join(shown) + caplog.text and b"hunter2" not in stored


async def test_policy_refuses_and_allows_by_its_rules(start, tmp_path):
    rules = [("No quitting", "refuse", "ctrl+q"), ("Saving", "allow", "ctrl+s")]
    text = "".join(f'[[rules]]\nname = "{name}"\nthen = "{then}"\nchord = "{keys}"\n' for name, then, keys in rules)
    (tmp_path / "data/policy.toml").write_text(text)
    async with start() as rig:
        await rig.start()
        (refused,) = await rig.outcomes(await rig.propose(key("Control+Q")))
        assert (
            refused == {"status": "refused", "detail": "Policy refuses this: No quitting."} and await rig.inputs() == []
        )
        await rig.look()
        assert await rig.statuses(await rig.propose(key("ctrl+s"))) == ["done"]
        assert (await rig.steps())[1]["decided_by"] == "policy profile careful"
        await rig.propose(key("ctrl+s"))  # With no look, only a person can vouch for the screen.
        assert (await rig.card())["step"] == 3


async def test_a_grant_covers_a_bounded_number_of_low_risk_steps(start):
    async def look_and_propose(*actions):
        await rig.look()
        return await rig.propose(*actions)

    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("a"))
        await rig.approve(grant={"steps": 2, "minutes": 1})
        await rig.outcomes(batch)
        assert await rig.statuses(await look_and_propose(typing("b"))) == ["done"]
        for action, risk in [(key("Return"), "unknown"), (key("alt+f4"), "risky"), (click(1200, 650), "unknown")]:
            batch = await look_and_propose(action)
            card = await rig.card()
            assert card["risk"] == risk
            await rig.decide(card, approve=False)
            await rig.outcomes(batch)
        assert (await rig.run())["grant"]["steps"] == 1
        assert await rig.statuses(await look_and_propose(typing("c"))) == ["done"]
        await look_and_propose(typing("d"))
        await rig.card()
        assert await rig.typed() == "abc"
        assert (await rig.steps())[1]["decided_by"] == "grant from Operator (operator 1)"


async def test_a_grant_ends_by_time_by_revocation_and_by_disarming(start):
    async def skip_time():
        await rig.skip(61)

    async def has_no_grant():
        return (await rig.run())["grant"] is None

    async with start() as rig:
        await rig.start()
        for end in (skip_time, lambda: rig.operator.delete(f"{rig.path}/grant"), lambda: rig.post("pause")):
            batch = await rig.propose(typing("a"))
            await rig.approve(grant={"minutes": 1})
            await rig.outcomes(batch)
            assert not await has_no_grant()
            await end()
            await until(has_no_grant)
        await rig.site.runs.recorded()
        kinds = [event.kind for event in await rig.site.history.events(rig.id) if event.kind.startswith("grant")]
        assert kinds == ["grant", "grant_ended"] * 3


async def test_a_trusted_routine_asks_before_saving_wherever_the_pointer_was_left_on_the_button(start):
    text = 'title = "Note"\n[[steps]]\ntype = "milk"\n[[steps]]\nclick = "Save"\n'
    async with start() as rig:
        await put(rig, text, rig.operator)
        for x in (304, 312, 318, 326):
            await rig.start()
            await rig.do({"type": "move", "x": x, "y": 548})
            await rig.post("cancel")
            await begin(rig)
            run = await rig.reaches(lambda run: run["state"] != "running")
            assert run["pending"] and run["pending"]["consequence"] == 'Click "Save"', run
            await rig.post("cancel")
