"""The profile `reviewed` asks only at consequences, from the first step."""

import pytest

from nodkey.core.planner import PlannerError
from tests.appliance.rig import click, key, typing
from tests.routines.support import written
from tests.routines.test_appliance import begin, put
from tests.run.reviewing import PLANNER
from tests.run.stage import Text
from tests.run.test_committing import FIELD as MESSAGE
from tests.run.test_committing import Chat
from tests.run.test_focus import Lines, cards_for, consequences
from tests.run.virtual import DELETE, FIELD, SAVE, simulated

NEXT = Text("Next", 300, 500)


@pytest.fixture(autouse=True)
def by_default(start):
    (start.data_dir / "policy.toml").write_text('default = "reviewed"')


@simulated
async def test_ordinary_work_takes_no_tap_and_a_consequence_takes_one(start, model):
    async with start(planner=PLANNER) as rig:
        await rig.start()
        assert await cards_for(rig, click(*FIELD), typing("milk"), click(*SAVE), key("ctrl+s")) == []
        assert (await rig.steps())[-1]["decided_by"] == "reviewer eyes, under a policy profile reviewed"
        declared = click(*SAVE) | {"does": "Replace notes.txt", "consequence": "overwrites"}
        assert "Replace notes.txt" in (await cards_for(rig, declared))[0]["consequence"]
        assert consequences(await cards_for(rig, click(*DELETE) | {"does": "Only look"})) == ['Click "Delete"']
        assert not any("Replace" in words or "Only look" in words for words in model.questions)


@pytest.mark.parametrize("answer", ["consequential: It pays.", "Sure!", PlannerError("It is down.")])
@simulated
async def test_whatever_it_does_not_call_ordinary_asks(start, stage, model, answer):
    stage.show(NEXT)
    model.answer = answer
    async with start(planner=PLANNER) as rig:
        await rig.start()
        assert [card["risk"] for card in await cards_for(rig, click(*NEXT.centre))] == ["risky"]


@simulated
async def test_one_frames_steps_take_one_request_and_harmless_ones_none(start, model):
    terminal = Lines(start.world, "ada@desk:~$ ")
    model.answers = {3: "consequential: It discards the changes."}
    async with start(planner=PLANNER) as rig:
        await rig.start()
        assert await cards_for(rig, {"type": "scroll", "x": 9, "y": 9, "dy": 1}, key("end")) == [] == model.asked
        (card,) = await cards_for(rig, typing("git status\ngit diff\ngit checkout .\ngit log\n"))
        assert card["consequence"].startswith('Run "git checkout .". Run "git log". The reviewer says: “It discards')
        assert len(terminal.entered) == 4 and len(model.asked) == 1


@simulated
async def test_an_opinion_does_not_outlast_its_page(start, stage, model):
    stage.show(Text("Choose a seat", 300, 200), NEXT)

    def turn_the_page():
        stage.show(Text("This charges your card", 300, 200), NEXT)
        model.answer = "consequential: It pays."

    stage.answers["Next"] = turn_the_page
    async with start(planner=PLANNER) as rig:
        await rig.start()
        (card,) = await cards_for(rig, click(*NEXT.centre), click(*NEXT.centre))
        assert card["step"] == 2 and "It pays." in card["consequence"]


@simulated
async def test_it_judges_what_was_pasted_from_the_frame_that_shows_it(start, model):
    chat = Chat(start.world)
    chat.shows = lambda line: line and "Meet at 5"
    async with start(planner=PLANNER) as rig:
        await rig.start()
        assert await cards_for(rig, click(*MESSAGE.centre), key("ctrl+v"), key("enter")) == []
        assert 'What was pasted reads "Meet at 5"' in (await rig.steps())[-1]["rules"] and len(model.asked) == 2


@simulated
async def test_a_command_that_it_cleared_unseen_still_asks_once_it_stands_at_a_prompt(start, model, monkeypatch):
    async def unseen(*_):
        return None

    terminal = Lines(start.world, "ada@desk:~$ ")
    monkeypatch.setattr("nodkey.run.reading.whereabouts.terminal_line", unseen)
    async with start(planner=PLANNER) as rig:
        await rig.start()
        (card,) = await cards_for(rig, typing("Del old.txt\n"))
        assert (card["consequence"], terminal.entered) == ('Run "Del old.txt"', ["Del old.txt"])


@simulated
async def test_off_the_task_goes_back_to_the_planner_and_then_to_the_owner(start, model):
    model.answer = "off the task: It opens a game."
    async with start(planner=PLANNER) as rig:
        await rig.start()
        assert await cards_for(rig, key("f5")) == []
        ((outcome,),) = [batch["outcomes"] for batch in (await rig.run())["batches"]]
        assert outcome["status"] == "skipped" and "It opens a game." in outcome["detail"] and not await rig.inputs()
        model.answer = "ordinary: On second thoughts, it is fine."
        (card,) = await cards_for(rig, key("f5") | {"does": "Reload"})
        assert "off the task" in card["rules"][-1] and (await rig.steps())[-1]["status"] == "done"


@simulated
async def test_it_needs_a_reviewer(start):
    async with start() as rig:
        refusal = await rig.agent.post("/v1/runs", json={"task": "A test", "planner": "external"})
        assert refusal.json()["error"]["code"] == "reviewer_unavailable" and "needs a reviewer" in refusal.text


@simulated
async def test_a_routine_has_no_reviewer_so_its_steps_ask(start, model):
    async with start(planner=PLANNER) as rig:
        await put(rig, written('type = "milk"'))
        await begin(rig)
        assert (await rig.card())["risk"] == "low" and model.asked == []
