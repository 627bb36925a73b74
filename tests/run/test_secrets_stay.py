"""A stored secret reaches no provider, agent, page or record, as text or in a frame."""

import base64
import html
import json

import cv2
import pytest

from nodkey.core.errors import Unavailable
from nodkey.core.planner import Finished
from nodkey.screen import images
from tests.appliance.rig import click, typing
from tests.run.stage import Text
from tests.run.virtual import simulated

VALUE = 'Tr0ub"4<dor&3'
TYPE_IT = {"type": "secret", "name": "bank"}
FIELD = Text(VALUE, 400, 300)
MODEL = {
    "planner": {"default": "local", "local": {"model": "m", "coordinates": "pixels", "base_url": "http://localhost:9"}}
}


@pytest.fixture(autouse=True)
def bank(start):
    (start.data_dir / "secrets.toml").write_text(f"bank = '{VALUE}'")


def holds_it(text):
    return any(form in html.unescape(text) for form in (VALUE[:9], json.dumps(VALUE)[1:10], repr(VALUE)[1:10]))


async def all_that_is_told(rig):
    paths = ["/", "/history", rig.path, f"{rig.path}/steps"]
    paths += [f"/history/{rig.id}{each}" for each in ("", "/export.html", "/export.jsonl")]
    texts = [(await rig.operator.get(path)).text for path in paths]
    return "".join(texts + [path.read_text("latin-1") for path in rig.data_dir.glob("nodkey.sqlite*")])


def routine(*steps):
    text = "".join(f"[[steps]]\n{step}\nseconds = 1\n" for step in steps)
    return {"text": f'title = "Find {{who}}"\n[parameters]\nwho = {{}}\n{text}'}


@pytest.mark.parametrize("value", [VALUE, "x" * 384 + VALUE], ids=["alone", "where the title is cut"])
@pytest.mark.parametrize("when_stopped", ["fail", "ask"])
@pytest.mark.parametrize("step", ['wait_for = "{who}"', 'click = "Pay"\nnear = "{who}"', 'gone = "{who}"'])
@simulated
async def test_a_secret_as_a_routines_value_is_told_nowhere(start, stage, step, when_stopped, value):
    stage.show(Text("Pay", 900, 100))
    async with start() as rig:
        await rig.operator.put("/v1/routines/find", json=routine(step))
        request = {"routine": "find", "parameters": {"who": value}, "when_stopped": when_stopped}
        await rig.start(task="Find {who}", planner="routine", **request)
        run = await rig.reaches(lambda run: run["question"] or run["state"] in ("failed", "awaiting_review"))
        assert "[secret]" in (run["question"] or run["message"]) and not holds_it(await all_that_is_told(rig))


@simulated
async def test_a_model_that_takes_over_is_not_told_it(start, stage, planner):
    stage.show()
    async with start(planner=MODEL["planner"] | {"routines_may_hand_over": True}) as rig:
        await rig.operator.put("/v1/routines/find", json=routine('wait_for = "Ready"', 'type = "{who}"'))
        await rig.start(planner="routine", routine="find", parameters={"who": VALUE})
        await planner.asked(1)
        assert 'type "[secret]"' in planner.briefs[0].summary and not holds_it(repr(planner.briefs))


@simulated
async def test_no_sentence_brings_one_into_the_record(start):
    async with start() as rig:
        await rig.start()
        await rig.live.log("some later kind", detail=f"It reads {VALUE}.")
        assert "It reads [secret]." in (told := await all_that_is_told(rig)) and not holds_it(told)


@simulated
async def test_an_agent_cannot_try_guesses_as_labels(start):
    async with start() as rig:
        await rig.start(rig.agent)
        actions = [click(5, 5) | {"expect": f"a {VALUE} b"}]
        number = (await rig.agent.post(f"{rig.path}/actions", json={"actions": actions})).json()["batch"]
        assert await rig.statuses(number) == ["refused"] and (await rig.run())["reason"] == "secret_in_text"


def shows_it(jpeg):
    """Whether there is dark writing on a light ground where the field is."""
    place = images.decode(jpeg, cv2.IMREAD_GRAYSCALE)[images.area(FIELD.box._replace(width=60))]
    return place.min() < 100 and place.max() > 200


def recorded(rig):
    return [path.read_bytes() for path in rig.data_dir.glob("frames/*/*")]


def echo(stage, shown=VALUE, last=VALUE[-1]):
    stage.show()
    stage.answers[last] = lambda: stage.show(FIELD._replace(text=shown))


@pytest.mark.parametrize("shown", [VALUE, 'TrOub"4<dar&3', VALUE[4:]], ids=["whole", "misread", "in a narrow field"])
@simulated
async def test_once_typed_where_it_can_be_read_it_is_in_no_frame_of_the_model_or_the_record(
    start, stage, planner, shown
):
    echo(stage, shown)
    async with start() as rig:
        await rig.start(planner="claude")
        planner.propose(TYPE_IT, {"type": "screenshot"})
        await rig.approve()
        seen = await planner.asked(2)
        planner.propose(typing("a"))
        await rig.approve()
        planner.reply(Finished("Done"))
        await rig.reaches("awaiting_review")
        frames = [seen.frame.jpeg, seen.outcomes[1].frame.jpeg, planner.shown[-1].frame.jpeg, *recorded(rig)]
        assert not any(map(shows_it, frames)) and len(recorded(rig)) > 1
        assert shows_it((await rig.operator.get("/v1/screen")).content)
        told = "The secret “bank” was readable on the screen" in (await rig.operator.get("/")).text
        assert told == (len(shown) == len(VALUE))  # A short piece may be there by chance.


@simulated
async def test_nor_in_any_that_an_agent_gets(start, stage):
    async def pictures(tool, **arguments):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        answer = await rig.agent.post("/mcp", json=message, headers={"Accept": "application/json, text/event-stream"})
        assert not holds_it(answer.text)
        return [base64.b64decode(each["data"]) for each in answer.json()["result"]["content"] if "data" in each]

    echo(stage)
    async with start() as rig:
        await rig.start(rig.agent)
        assert await pictures("act", actions=[TYPE_IT, {"type": "screenshot"}], seconds=0) == []
        await rig.approve()
        frames = [*await pictures("result", batch=1), *await pictures("screenshot"), *await pictures("read_text")]
        frames += [
            *await pictures("wait_for_text", text="Accounts", seconds=0),
            (await rig.agent.get("/v1/screen")).content,
        ]
        assert len(frames) == 5 and not any(map(shows_it, frames))
        await rig.post("cancel")
    stage.show()
    async with start() as rig:
        await rig.start(rig.agent)
        await pictures("screenshot")
        stage.show(FIELD)  # By no step of this run.
        assert not any(map(shows_it, await pictures("wait_for_text", text="Accounts", seconds=0)))


@simulated
async def test_one_that_an_earlier_run_left_on_the_screen_is_blacked_out_too(start, stage, planner):
    stage.show(FIELD)
    async with start() as rig:
        await rig.start(planner="claude")
        planner.propose(typing("a"))
        await rig.approve()
        await planner.asked(2)
        assert not any(map(shows_it, [*(each.frame.jpeg for each in planner.shown), *recorded(rig)]))


@simulated
async def test_a_later_run_that_has_the_field_show_it_gives_nothing_away(start, stage, planner):
    stage.show(show := Text("Show", 700, 300))
    stage.answers["Show"] = lambda: stage.show(show, FIELD)
    async with start() as rig:
        await rig.start()
        await rig.do(TYPE_IT)
        await rig.post("cancel")
        await rig.start(planner="claude")
        planner.propose(click(*show.centre))
        await rig.approve()
        assert not any(map(shows_it, [(await planner.asked(2)).frame.jpeg, *recorded(rig)]))


@pytest.mark.parametrize(("label", "status"), [("Delete", "refused"), ("delete-monkey", "refused"), ("Open", "done")])
@simulated
async def test_a_label_that_is_like_a_secret_slips_past_no_rule(start, stage, label, status):
    (start.data_dir / "secrets.toml").write_text("bank = 'purple-delete-monkey-river'")
    (start.data_dir / "policy.toml").write_text('[[rules]]\nname = "No"\nthen = "refuse"\nlabel = "Delete"')
    stage.show(button := Text(label, 700, 300))
    async with start() as rig:
        await rig.start()
        await rig.do(TYPE_IT)
        batch = await rig.propose(click(*button.centre))
        if status == "done":
            await rig.approve()
        assert await rig.statuses(batch) == [status]


@simulated
async def test_a_label_that_is_a_secret_gets_a_card_of_its_own_and_cannot_be_taught(start, stage):
    stage.show(FIELD)
    async with start() as rig:
        await rig.start()
        await rig.propose(click(*FIELD.centre))
        assert ((card := await rig.card())["label"], card["risk"], rig.live.card.lesson) == ("[secret]", "risky", None)
        assert not holds_it(json.dumps(card))


@simulated
async def test_words_that_are_only_like_a_short_secret_still_serve_a_routine(start, stage):
    (start.data_dir / "secrets.toml").write_text("bank = 'Welcome1'")
    stage.show(Text("Welcome back", 400, 300))
    async with start() as rig:
        await rig.operator.put("/v1/routines/find", json=routine('expect = "Welcome back"'))
        await rig.start(planner="routine", routine="find", parameters={"who": "me"})
        await rig.reaches("awaiting_review")
        assert "The secret" not in (await rig.operator.get("/")).text


@simulated
async def test_hidden_text_that_the_screen_shows_is_not_recorded(start, stage):
    (start.data_dir / "secrets.toml").unlink()
    echo(stage)
    async with start() as rig:
        await rig.start(planner="manual")
        await rig.operator.post(f"/ui/runs/{rig.id}/hidden", data={"text": VALUE})
        await rig.approve()
        await rig.outcomes(1)
        await rig.do(click(*FIELD.centre))
        assert len(recorded(rig)) > 1 and not any(map(shows_it, recorded(rig)))
        assert not holds_it(await all_that_is_told(rig))


@simulated
async def test_if_the_screen_cannot_be_read_no_frame_leaves(start, stage, planner, monkeypatch):
    async def fail(*_):
        raise Unavailable("OCR failed.", code="ocr_failed")

    echo(stage)
    async with start() as rig:
        await rig.start(planner="claude")
        planner.propose(TYPE_IT)
        await rig.card()
        monkeypatch.setattr(stage, "read", fail)
        await rig.approve()
        assert (await rig.reaches("failed"))["reason"] == "ocr_failed" and len(planner.shown) == 1
        assert not any(map(shows_it, recorded(rig))) and (await rig.steps())[0]["after"]


@simulated
async def test_whole_frames_are_not_read_while_no_secret_is_about(start, stage, planner, monkeypatch):
    whole, read = set(), stage.read
    monkeypatch.setattr(stage, "read", lambda frame, box, *_: (box or whole.add(frame.digest), read(frame, box))[1])
    stage.show()
    async with start() as rig:
        await rig.start(planner="claude")
        for turn in (2, 3):
            planner.propose(typing("a"))
            await rig.approve()
            await planner.asked(turn)
        assert whole == {planner.shown[0].frame.digest}
