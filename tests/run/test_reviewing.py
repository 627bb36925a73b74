"""The reviewer in a run. Only what carries its requests is a stand-in."""

import asyncio
import json

import pytest

from nodkey.core.actions import Box, parse_action
from nodkey.core.planner import PlannerError, Proposal
from nodkey.scene.ocr import Word
from nodkey.screen.images import decode
from tests.appliance.rig import click, key, typing, until
from tests.models.loopback import images
from tests.run.reviewing import PLANNER
from tests.run.virtual import DELETE, Reader, simulated

NAMED = {"steps": 9, "minutes": 5, "reviewer": True}


async def propose(rig, *actions):
    await rig.look()
    return await rig.propose(*actions)


async def under(rig, grant=NAMED, **request):
    await rig.start(**request)
    batch = await propose(rig, key("f5"))
    card = await rig.approve(grant=grant)
    await rig.outcomes(batch)
    return card


@simulated
async def test_under_a_grant_that_names_it_it_clears_and_is_recorded_and_paid_for(start, model):
    async with start(planner=PLANNER) as rig:
        assert (await under(rig))["reviewer"] == "eyes: ordinary. It does no harm."
        batch = await propose(rig, key("f6"), key("f5"), click(60, 300))
        assert set(await rig.statuses(batch)) == {"done"}
        run, steps = await rig.run(), await rig.steps()
        assert [step["decided_by"].startswith("reviewer eyes, under a grant") for step in steps] == [False, *[True] * 3]
        assert {step["reviewer"] for step in steps} == {"eyes: ordinary. It does no harm."}
        assert [step["tokens"] for step in steps] == [100, 100, 0, 0]
        assert (run["grant"]["steps"], run["tokens"], run["dollars"]) == (6, 200, pytest.approx(0.2))
        await rig.post("cancel")
        await until(lambda: model.closed)


@simulated
async def test_another_grant_does_not_rely_on_it(start, model):
    async with start(planner=PLANNER) as rig:
        await under(rig, {})
        await propose(rig, key("f5"))
        assert (await rig.card())["risk"] == "unknown"


@pytest.mark.parametrize(
    "action", [click(*DELETE), key("alt+f4"), typing("rm a\n"), {"type": "secret", "name": "pin"}], ids=str
)
@simulated
async def test_it_never_outweighs_a_consequence_a_rule_or_a_secret(start, model, action):
    async with start(planner=PLANNER) as rig:
        await under(rig)
        await propose(rig, action)
        assert (await rig.card())["risk"] == "risky"


@simulated
async def test_nor_a_rule_about_a_label_that_was_not_read_and_a_refused_step_is_not_put_to_it(start, model):
    rules = '[[rules]]\nname = "No"\nthen = "refuse"\nlabel = ["delete"]\n'
    (start.data_dir / "policy.toml").write_text(rules)
    async with start(planner=PLANNER) as rig:
        await under(rig)
        assert await rig.statuses(await propose(rig, click(*DELETE))) == ["refused"] and len(model.asked) == 1
        await propose(rig, click(60, 300))
        assert (await rig.card())["risk"] == "unknown"


@simulated
async def test_nor_a_providers_check_and_it_never_hears_the_planner(start, model, planner):
    async with start(planner=PLANNER) as rig:
        await rig.start(planner="claude", task="Refresh the page")
        planner.reply(Proposal((parse_action(key("f5") | {"expect": "Notes"}),), "Trust me"))
        await rig.approve(grant=NAMED)
        planner.reply(Proposal((parse_action(key("f5")),), "Trust me", ("Careful",)))
        await planner.asked(2)
        assert (await rig.card())["rules"] == ["Careful"]
        heard = json.dumps([history[0]["content"][0] for history in model.asked])
        assert "Refresh the page" in heard and not any(words in heard for words in ("Trust me", "Notes", "Careful"))


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        ("consequential: It pays.", "sees a consequence"),
        ("Sure!", "no answer"),
        (PlannerError("It is down."), "no answer"),
    ],
)
@pytest.mark.parametrize("cover", ["policy", "grant", "batch"])
@simulated
async def test_it_can_raise_any_step_that_it_is_asked_about_and_so_does_its_failure(start, model, cover, answer, rule):
    async with start(planner=PLANNER) as rig:
        await rig.start(profile="relaxed" if cover == "policy" else "careful")
        await propose(rig, key("f5"), typing("a b") | {"expect": "Notes"})
        first = await rig.card()
        model.answer = answer
        await rig.decide(first, **{"grant": {"grant": NAMED}, "batch": {"scope": "batch"}}.get(cover, {}))
        card = await rig.card(other_than=first)
        assert card["risk"] == "risky" and rule in card["rules"][-1] and await rig.typed() == ""


@simulated
async def test_its_answer_holds_only_for_the_screen_that_it_saw(start, model):
    async with start(planner=PLANNER) as rig:
        await under(rig)
        model.thinking, sent = asyncio.Event(), len(await rig.inputs())
        await propose(rig, key("f5"))
        await until(lambda: len(model.asked) == 2)
        await rig.bench.show_dialog("Hello")
        await asyncio.sleep(1)
        model.thinking.set()
        run = await rig.reaches(lambda run: run["batches"][-1]["outcomes"])
        assert run["batches"][-1]["outcomes"][0]["status"] == "changed" and len(await rig.inputs()) == sent


@simulated
async def test_a_proposer_that_never_looked_is_not_cleared(start, model):
    async with start(planner=PLANNER) as rig:
        await under(rig)
        await rig.propose(key("f5"))
        assert (await rig.card())["risk"] == "unknown"


@pytest.mark.parametrize(
    ("what", "state"), [("stop", "cancelled"), ("revoke", "awaiting_approval"), ("wait", "awaiting_approval")]
)
@simulated
async def test_nothing_waits_for_it(start, model, what, state):
    async with start(planner=PLANNER) as rig:
        await under(rig)
        model.thinking, sent = asyncio.Event(), len(await rig.inputs())
        await propose(rig, key("f5"))
        await until(lambda: len(model.asked) == 2)
        if what == "stop":
            await rig.operator.post("/v1/stop")
            await until(lambda: not rig.site.runs.looping, 1)
        elif what == "revoke":
            await rig.operator.delete(f"{rig.path}/grant")
            model.thinking.set()
        await rig.reaches(state)
        assert len(await rig.inputs()) == sent


@simulated
async def test_its_cost_ends_a_run_at_the_limit(start, model):
    async with start(planner=PLANNER, limits={"dollars": 0.15}) as rig:
        await under(rig)
        await propose(rig, key("f5"))
        assert (await rig.reaches("failed"))["reason"] == "spending_limit"


@simulated
async def test_no_secret_reaches_it_in_words_or_in_the_picture(start, model, monkeypatch):
    async def read(*_):
        return (Word("PIN: 4711", Box(260, 200, 90, 20), 1),) if await rig.typed() else ()

    async with start(planner=PLANNER) as rig:
        await rig.start(rig.agent, task="Enter 4711")
        monkeypatch.setattr(Reader, "read", read)
        assert await rig.do({"type": "secret", "name": "pin"}) == ["done"]
        model.answer = "ordinary: It follows 4711."
        await propose(rig, key("f5"))
        assert "4711" not in (await rig.card())["reviewer"]
        assert "4711" not in json.dumps([history[0]["content"][0] for history in model.asked])
        before, after = (decode(images(history)[0])[200:220, 260:350] for history in model.asked)
        assert after.max() < 30 < before.mean()


@simulated
async def test_it_has_no_say_in_manual_control_and_cannot_be_named_where_it_has_none(start, model):
    async with start(planner=PLANNER) as rig:
        await rig.start(planner="manual")
        await rig.propose(key("f5"))
        refusal = await rig.decide(card := await rig.card(), grant=NAMED)
        assert "no reviewer" in refusal.text and card["reviewer"] is None and model.asked == []


@simulated
async def test_without_consent_no_run_starts(start, model):
    async with start(planner={"claude": {"api_key": "k"}, "reviewer": {"provider": "claude"}}) as rig:
        refusal = await rig.agent.post("/v1/runs", json={"task": "A test", "planner": "external"})
        assert refusal.json()["error"]["code"] == "reviewer_unavailable" and "consent" in refusal.text
