"""The run loop with a real SDK behind it."""

import asyncio
import itertools
import json
import threading

import pytest

from tests.appliance.rig import until
from tests.models.loopback import ask, claude_server, click, finish, key, openai_server, secret, turn, type_text


def last_message(server):
    return json.dumps(server.requests[-1]["messages"][-1])


async def test_denials_notes_answers_and_faults_go_back_to_the_planner(start):
    script = [
        turn(type_text("fine"), type_text("fête")),
        turn(type_text("wrong"), key("Return"), reason="Fill the field"),
        ask("Which word?"),
        turn(type_text("right")),
        finish("Typed it."),
        finish("Nothing more to do."),
    ]
    with claude_server(script) as server:
        async with start(planner=server.settings()) as rig:
            await rig.start(planner="claude")
            card = await rig.card()
            assert card["reason"] == "Fill the field" and "U+00EA" in last_message(server)
            await rig.post("steer", note="Mind the spelling")
            await rig.decide(card, approve=False, note="Ask me first")
            assert (await rig.reaches(lambda run: run["question"]))["question"] == "Which word?"
            assert "Ask me first" in last_message(server) and "Mind the spelling" in last_message(server)
            await rig.answer("The word is right")
            await rig.approve()
            run = await rig.reaches("awaiting_review")
            assert (
                run["message"] == "Typed it." and run["tokens"] and run["dollars"] and not (await rig.status())["armed"]
            )
            assert (await rig.post("steer", note="Is that all?"))["state"] == "awaiting_arm"
            await rig.arm()
            await rig.reaches(lambda run: run["message"] == "Nothing more to do.")
            assert await rig.typed() == "right" and all(step["tokens"] for step in await rig.steps())
    assert server.violations == []


async def test_no_screenshot_leaves_without_consent(start):
    with claude_server([finish()]) as server:
        async with start(planner=server.settings().model_copy(update={"consent_to_send_screenshots": False})) as rig:
            response = await rig.operator.post("/v1/runs", json={"task": "Anything"})
            assert response.status_code == 409 and "needs your consent" in response.text
    assert server.requests == []


async def test_a_secret_reaches_no_prompt(start, tmp_path):
    (tmp_path / "data/secrets.toml").write_text('bank = "hunter2!"')
    with claude_server([turn(secret("bank")), finish()]) as server:
        async with start(planner=server.settings()) as rig:
            await rig.start(planner="claude", task="Log in; the password is hunter2!")
            await rig.approve()
            await rig.reaches("awaiting_review")
            assert await rig.typed() == "hunter2!"
    assert "bank" in json.dumps(server.requests[0]) and "hunter2" not in json.dumps(server.requests)


async def test_a_screen_that_moves_during_thought_means_planning_again_but_not_for_ever(start):
    loop, numbers = asyncio.get_running_loop(), itertools.count(1)

    def while_a_dialog_changes(_):
        asyncio.run_coroutine_threadsafe(rig.bench.show_dialog(f"Update {next(numbers)} is here"), loop).result()
        return turn(key("Return"))

    with claude_server(while_a_dialog_changes) as server:
        async with start(planner=server.settings(), limits={"replans": 1}) as rig:
            await rig.start(planner="claude")
            assert (await rig.reaches("paused"))["reason"] == "screen_changing"
            assert len(server.requests) == 2 and "screen changed" in last_message(server).lower()
            assert await rig.steps() == [] and await rig.inputs() == []


async def test_a_reply_that_comes_during_a_pause_waits_for_a_new_press(start):
    thinking = threading.Event()
    with claude_server(lambda _: thinking.wait(60) and turn(type_text("a"))) as server:
        async with start(planner=server.settings()) as rig:
            await rig.start(planner="claude")
            await until(lambda: server.requests)
            await rig.post("pause")
            thinking.set()
            assert (await rig.reaches(lambda run: run["tokens"]))["state"] == "paused"
            await rig.post("resume")
            await rig.arm()
            await rig.card()
            assert len(server.requests) == 1 and await rig.inputs() == []


@pytest.mark.parametrize(("limits", "reason"), [({"tokens": 1}, "token_limit"), ({"dollars": 1e-9}, "spending_limit")])
async def test_tokens_and_spending_end_the_run(start, limits, reason):
    with claude_server([turn(type_text("a"))]) as server:
        async with start(planner=server.settings(), limits=limits) as rig:
            await rig.start(planner="claude")
            assert (await rig.reaches("failed"))["reason"] == reason and await rig.inputs() == []


async def test_a_providers_safety_check_asks_even_where_policy_allows(start):
    script = [turn(type_text("a"), safety_checks=("The page may hold instructions.",)), turn(click(5, 5))]
    with openai_server(script) as server:
        async with start(planner=server.settings()) as rig:
            await rig.start(planner="openai", profile="relaxed")
            assert "The page may hold instructions." in (await rig.approve())["rules"][0]
            await until(lambda: len(server.requests) == 2)
            assert "acknowledged_safety_checks" in json.dumps(server.requests[1])
    assert server.violations == []


@pytest.mark.parametrize("allowed", [False, True])
async def test_a_routine_whose_text_is_gone_stops_or_hands_over_as_the_owner_allows(start, allowed):
    routine = {"text": 'title = "Print"\n[[steps]]\nclick = "Print preview"\nseconds = 0'}
    with claude_server([finish("It has no such button.")]) as server:
        async with start(planner=server.settings().model_copy(update={"routines_may_hand_over": allowed})) as rig:
            await rig.operator.put("/v1/routines/print", json=routine)
            await rig.start(planner="routine", routine="print")
            run = await rig.reaches("awaiting_review" if allowed else "failed")
    assert "Print preview" in (json.dumps(server.requests) if allowed else run["message"])
    assert len(server.requests) == allowed
