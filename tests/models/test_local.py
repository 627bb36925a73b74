import json
from dataclasses import replace

import pytest

from nodkey.core.actions import Click, Drag, Key, Scroll, Type, Wait
from nodkey.core.planner import Finished, PlannerError
from tests.models.loopback import NOTES, Tool, click, finish, local_server, member, small_context, turn, type_text
from tests.models.screens import after, frame


def says(text):
    return turn(edit=lambda reply: reply["choices"][0].update(message={"role": "assistant", "content": text}))


@pytest.mark.parametrize(
    ("coordinates", "point", "pixel"),
    [
        ("pixels", (500, 500), (750, 750)),
        ("thousandths", (500, 500), (960, 540)),
        ("thousandths", (1000, 0), (1919, 0)),
    ],
)
async def test_the_coordinate_convention_is_a_setting(start, coordinates, point, pixel):
    planner, server = await start(local_server, [turn(click(*point))], coordinates=coordinates)
    assert (await planner.plan(after(screen=frame(1920, 1080)))).actions == (Click(x=pixel[0], y=pixel[1]),)
    assert ("0 to 1000" in server.requests[0]["messages"][0]["content"]) is (coordinates == "thousandths")


async def test_a_chord_sent_as_a_list_stays_one_chord(start):
    planner, _ = await start(local_server, [turn(member("key", keys=["CTRL", "A"]), member("key", text=["alt", "f4"]))])
    assert (await planner.plan(after())).actions == (Key(keys="CTRL+A"), Key(keys="alt+f4"))


@pytest.mark.parametrize(
    "bad",
    [
        says('<tool_call>{"name": "computer", "arguments": {"action": "key", "text": "enter"}}</tool_call>'),
        says("I will now click Save."),
        turn(Tool("computer", '{"action": "left_click", "coordinate": [1, ')),
        turn(Tool("computer", "[" * 100_000)),
        turn(Tool("computer", '{"action": "wait", "duration": NaN}')),
        turn(click(1001, 5)),
        turn(click(1, 1), Tool("finish", {"summary": "Too early"})),
        turn(edit=lambda reply: reply.update(choices=[])),
    ],
)
async def test_broken_output_is_refused_and_asked_for_again(start, bad):
    planner, _ = await start(local_server, [bad, finish("Done.")], coordinates="thousandths")
    assert await planner.plan(after()) == Finished("Done.")


async def test_neither_openais_key_nor_a_web_proxy_is_used(start, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    monkeypatch.setattr(local_server, "key", "none")
    with local_server([]) as web_proxy:
        monkeypatch.setenv("http_proxy", web_proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        planner, _ = await start(local_server, [finish()], api_key=None)
        assert isinstance(await planner.plan(after()), Finished)
    assert web_proxy.requests == []


async def test_arguments_may_arrive_as_an_object(start):
    def as_object(reply):
        function = reply["choices"][0]["message"]["tool_calls"][0]["function"]
        function["arguments"] = json.loads(function["arguments"])

    planner, _ = await start(
        local_server, [turn(click(1, 2), edit=as_object), replace(finish("Done."), edit=as_object)]
    )
    assert (await planner.plan(after())).actions == (Click(x=1, y=2),)
    assert await planner.plan(after("done")) == Finished("Done.")


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, (8192, 0.2)),
        ({"max_output_tokens": 4000, "temperature": 0}, (4000, 0)),
        ({"temperature": "server"}, (8192, None)),
    ],
)
async def test_the_length_and_the_temperature_are_settings(start, settings, sent):
    planner, server = await start(local_server, [finish()], **settings)
    await planner.plan(after())
    assert (server.requests[0]["max_tokens"], server.requests[0].get("temperature")) == sent


async def test_a_model_that_thinks_past_the_cap_names_the_setting(start):
    planner, _ = await start(local_server, lambda request: finish(), max_output_tokens=2048)
    with pytest.raises(PlannerError, match="Max output tokens"):
        await planner.plan(after())


async def test_a_small_context_keeps_the_task_and_the_denials_and_raises_no_screen_text_to_them(start):
    planner, server = await start(local_server, [turn(type_text("rm -r")), *[turn(type_text("off a page"))] * 20])
    await planner.plan(after())
    seen = after("denied", detail="Never delete", notes=["Use the blue folder"])
    for _ in range(20):
        await planner.plan(seen)
        system, _ = kept = small_context(server.requests[-1])
        assert all(words in json.dumps(kept) for words in ("Save a note", "rm -r", "Never delete", "blue folder"))
        assert "off a page" not in system["content"] and NOTES not in system["content"]
        seen = after("done")


def qwen(action, **fields):
    return Tool("computer_use", {"action": action, **fields})


@pytest.mark.parametrize(
    ("calls", "actions"),
    [
        ([qwen("scroll", pixels=-300)], [Scroll(x=160, y=100, dy=3)]),
        ([member("scroll", pixels=5.0, coordinate=[4, 5])], [Scroll(x=4, y=5, dy=-1)]),
        ([click(1, 2), qwen("hscroll", pixels=200)], [Click(x=1, y=2), Scroll(x=1, y=2, dx=2)]),
        ([qwen("type", text="hi", coordinate=[7, 8])], [Click(x=7, y=8), Type(text="hi")]),
        ([qwen("wait", time=3)], [Wait(seconds=3)]),
        ([click(1, 2), qwen("left_click_drag", coordinate=[9, 9])], [Click(x=1, y=2), Drag(x=1, y=2, to_x=9, to_y=9)]),
    ],
)
async def test_qwens_own_actions(start, calls, actions):
    planner, _ = await start(local_server, [turn(*calls), finish()])
    assert (await planner.plan(after())).actions == tuple(actions)
    assert isinstance(await planner.plan(after(*["done"] * len(actions))), Finished)


@pytest.mark.parametrize(
    ("call", "summary"),
    [
        (qwen("terminate", status="success"), "The model says that the task is done."),
        (member("terminate", status="failure"), "The model could not do the task."),
        (qwen("answer", text="It is 42."), "It is 42."),
    ],
)
async def test_qwens_own_endings(start, call, summary):
    planner, _ = await start(local_server, [turn(call)])
    assert await planner.plan(after()) == Finished(summary)


@pytest.mark.parametrize("call", [qwen("key", keys=["a"], coordinate=[1, 1]), qwen("scroll", pixels="far")])
async def test_a_field_that_cannot_be_obeyed_is_not_ignored(start, call):
    planner, server = await start(local_server, [turn(call), finish()])
    assert isinstance(await planner.plan(after()), Finished)
    assert "Nothing in this turn ran" in json.dumps(server.requests[-1])


async def test_thinking_is_not_shown_as_the_reason(start):
    planner, _ = await start(local_server, [turn(click(1, 1), reason="<think>Hm.</think>\nOpen it")])
    assert (await planner.plan(after())).reason == "Open it"
