"""An agent learns nothing of a secret unless the owner is told, and what the owner hides stays hidden."""

import json

import pytest

from tests.appliance.rig import typing
from tests.run.virtual import simulated

GUESSES = "4710 4711 4712"


@pytest.fixture(autouse=True)
def pin(start):
    (start.data_dir / "secrets.toml").write_text('pin = "4711"')


async def told(rig):
    return "The secret “pin”" in (await rig.operator.get("/")).text


@simulated
async def test_an_agent_reads_its_own_words_back_as_it_wrote_them(start):
    async with start() as rig:
        await rig.start(rig.agent, arm=False, task=GUESSES)
        answers = [
            await rig.agent.post(f"{rig.path}/actions", json={"actions": [typing(each)]}) for each in GUESSES.split()
        ]
        assert len({answer.text for answer in answers}) == 1
        await rig.arm()
        await rig.agent.post(f"{rig.path}/actions", json={"actions": [typing("a")], "reason": GUESSES})
        await rig.card()
        await rig.agent.post(f"{rig.path}/pause")
        await rig.agent.post(f"{rig.path}/finish", json={"summary": GUESSES})
        await rig.agent.post(f"{rig.path}/cancel")
        seen = [
            (await rig.agent.get(path)).text
            for path in (rig.path, "/v1/runs", f"{rig.path}/steps", f"{rig.path}/events")
        ]
        assert all(GUESSES in text and "secret" not in text for text in seen) and await told(rig)


@simulated
async def test_a_guess_in_a_text_costs_the_arming_and_the_owner_is_told(start):
    async with start() as rig:
        await rig.start(rig.agent)
        assert not await told(rig)
        batch = {"actions": [typing("fine"), typing(GUESSES)]}
        number = (await rig.agent.post(f"{rig.path}/actions", json=batch)).json()["batch"]
        assert await rig.statuses(number) == ["refused", "skipped"] and (await rig.run())["reason"] == "secret_in_text"
        await rig.agent.post(f"{rig.path}/cancel")
        assert await told(rig) and await rig.inputs() == [] and await rig.steps() == []
        await rig.operator.post("/ui/alerts/dismiss", data={"topic": "secret pin"})
        assert not await told(rig)


@simulated
async def test_a_secret_that_the_layout_cannot_type_is_told_at_the_start(start):
    (start.data_dir / "secrets.toml").write_text('pin = "paßwort"')
    async with start() as rig:
        await rig.start(rig.agent, arm=False)
        assert await told(rig)


@simulated
async def test_hidden_typing_records_only_that_something_was_typed(start, caplog):
    async with start() as rig:
        await rig.start(planner="manual")
        assert '<option value="pin">' in (await rig.operator.get("/")).text
        shown = [
            await rig.operator.post(f"/ui/runs/{rig.id}/hidden", data={"text": text})
            for text in ("disk\tword", "diskwörd", "", "diskword")
        ]
        assert [answer.status_code for answer in shown] == [422, 422, 422, 200]
        card = await rig.card()
        shown += [await rig.operator.get(path) for path in ("/", rig.path)]
        assert "Type hidden text" in shown[-2].text and card["risk"] == "risky"
        await rig.approve()
        await rig.outcomes(1)
        await rig.operator.post(f"/ui/runs/{rig.id}/action", data={"type": "secret", "name": "pin"})
        await rig.approve()
        assert await rig.statuses(2) == ["done"] and await rig.typed() == "diskword4711"
        await rig.post("cancel")
        shown += [await rig.operator.get(f"/history/{rig.id}{path}") for path in ("", "/export.html", "/export.jsonl")]
        texts = "".join(answer.text for answer in shown) + json.dumps(await rig.steps()) + caplog.text
    assert "diskw" not in texts and "ö" not in texts
    assert b"diskw" not in b"".join(path.read_bytes() for path in start.data_dir.glob("nodkey.sqlite*"))
