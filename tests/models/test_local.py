import pytest

from nodkey.actions import Click, Key
from nodkey.planner import Finished
from tests.models.loopback import Tool, click, finish, local_server, member, turn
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
