"""What the record must be given, for the history to be true."""

import asyncio

import pytest

from nodkey.core.planner import Finished
from nodkey.record.history import History
from nodkey.run import recovery
from nodkey.run.run import INVALID_BATCHES_KEPT
from nodkey.screen import images
from tests.appliance.rig import click, typing, until
from tests.record.test_story import pages, titles, words
from tests.run.virtual import CLEAR, FIELD, SAVE, simulated


async def after_of(rig, number):
    await until(lambda: not rig.site.record.busy)
    return (await rig.site.history.frame((await rig.steps())[number - 1]["after"])).jpeg


@pytest.mark.parametrize("whole", [False, True], ids=["cut short", "just sent"])
@pytest.mark.parametrize("ending", ["pause", "cancel", "stop"])
@simulated
async def test_after_is_the_screen_that_the_step_left(start, ending, whole):
    async with start() as rig:
        await rig.start()
        await rig.do(click(*FIELD))
        await rig.propose(typing("word " * (2 if whole else 40)))
        await rig.approve()
        await until(lambda: rig.live.sender.last_step == 2 if whole else rig.live.sender.progress)
        await (rig.bench.press("stop") if ending == "stop" else rig.post(ending))
        await asyncio.sleep(1)
        left = images.encode(rig.desktop.picture())
        await rig.bench.show_dialog("Much later")
        if ending == "pause":
            await rig.post("resume")
            await rig.arm()
            await rig.outcomes(await rig.propose({"type": "screenshot"}))
        step = (await rig.steps())[1]
        assert step["status"] == ("done" if whole else "failed") and step["before"] != step["after"]
        assert await after_of(rig, 2) == left


@pytest.mark.parametrize("killed", [False, True])
@simulated
async def test_a_result_outlasts_an_interruption_of_its_review(start, planner, killed):
    async with start() as rig:
        await rig.start(planner="claude")
        planner.reply(Finished("The total is 75.50."))
        await rig.reaches("awaiting_review")
        await rig.site.runs.recorded()
        history = History(rig.site.record._database)
        await (recovery.recover(history, rig.site.record) if killed else rig.site.runs.close())
        rig.site.runs.current = None  # As after a restart.
        await rig.site.runs.recorded()
        run = await rig.run()
        assert (run["reason"], run["summary"]) == ("interrupted", "The total is 75.50.")
        for page in await pages(rig):
            assert "Its result was: The total is 75.50." in words(page) and "Interrupted" in titles(page)
        assert "75.50" in await recovery.summary(history, await history.run(rig.id))


@simulated
async def test_an_agent_s_invalid_batches_are_told_but_cannot_fill_the_record(start):
    async with start() as rig:
        await rig.start(rig.agent)
        for _ in range(INVALID_BATCHES_KEPT + 5):
            assert (await rig.agent.post(f"{rig.path}/actions", json={"actions": [click(9000, 1)]})).status_code == 422
        assert titles((await pages(rig))[1]).count("Invalid batch, not sent") == INVALID_BATCHES_KEPT


@simulated
async def test_a_replay_s_values_are_recorded_and_shown_but_no_secret(start):
    (start.data_dir / "secrets.toml").write_text('pin = "made-up-word"')
    (start.data_dir / "secrets.toml").chmod(0o600)
    text = 'title = "Pay"\n[parameters]\ninvoice = "INV-1042"\nbank = "Main"\nnote = ""\n'
    text += '[[steps]]\ntype = "{invoice}{bank}{note}"'
    async with start() as rig:
        assert (await rig.operator.put("/v1/routines/pay", json={"text": text})).status_code == 200
        values = {"invoice": "INV-1041", "note": "made-up-word"}
        await rig.start(planner="routine", routine="pay", parameters=values, arm=False)
        await rig.site.runs.recorded()
        recorded = (await rig.site.history.run(rig.id)).parameters
        assert recorded == {"invoice": "INV-1041", "bank": "Main", "note": "[secret]"}
        for page in (*await pages(rig), (await rig.operator.get("/history")).text):
            assert "invoice INV-1041 bank Main" in words(page) and "made-up-word" not in page


@simulated
async def test_a_later_step_has_on_the_card_the_number_that_it_gets_in_the_record(start):
    async with start() as rig:
        await rig.start()
        await rig.do(click(*FIELD))
        await rig.look()
        batch = await rig.propose(click(*CLEAR), {"type": "wait"}, {"type": "key", "keys": "tab"}, click(*SAVE))
        assert [later["step"] for later in (await rig.card())["plan"]] == [3, 4]
        assert "Step 2 of the run" in (await rig.operator.get("/")).text
        for _ in range(3):
            await rig.approve()
        await rig.outcomes(batch)
        assert (await rig.steps())[-1]["step"] == 4
