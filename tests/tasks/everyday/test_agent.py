import pytest

from tests.models.loopback import KEY, Tool, claude_server, finish, http_error, images, is_review, require, turn
from tests.tasks.desk import Stuck
from tests.tasks.everyday.agent import Agent
from tests.tasks.everyday.calls import Calls
from tests.tasks.everyday.fake_nodkey import TOOLS, FakeNodkey


class mcp_claude_server(claude_server):
    """The same rules for a conversation, with no computer toolset."""

    def check(self, request, headers):
        if is_review(request):
            return super().check(request, headers)
        uses = []
        for message, seal in zip(request["messages"], self._seals(request), strict=False):
            self._check_results(uses, message["content"])
            uses = [block for block in message["content"] if block["type"] == "tool_use"]
            require(message["role"] == "user" or message["content"][0]["signature"] == seal, "thinking was changed")
        return require(not uses, "a tool_use has no tool_result")


async def work(server, nodkey):
    agent = Agent("a-model", KEY, server.url)
    agent.learn("Instructions.", TOOLS)
    await agent.work("The goal", Calls(nodkey, "removed"))


async def test_the_loop_runs_until_the_run_is_finished(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-this-one")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "nor-this-one")
    script = [
        turn(Tool("screenshot", {}), Tool("key", {"keys": "enter", "does": "sends it"})),
        turn(Tool("finish_run", {})),
        turn(Tool("finish_run", {"summary": "Done."})),
    ]
    with mcp_claude_server(script) as server:
        await work(server, nodkey := FakeNodkey())
    assert server.violations == []
    assert nodkey.calls[1:] == [("key", {"keys": "enter"}), ("finish_run", {}), ("finish_run", {"summary": "Done."})]
    last = server.requests[-1]
    assert (last["system"], last["tools"], len(images(last))) == ("Instructions.", TOOLS, 1)
    assert last["messages"][0]["content"][0]["text"].startswith("The goal")
    assert last["messages"][-1]["content"][0]["is_error"]


@pytest.mark.parametrize(("reply", "why"), [(finish(), "without finish_run"), (http_error(400), "went wrong")])
async def test_a_model_that_stops_ends_only_its_task(reply, why):
    with mcp_claude_server([reply]) as server, pytest.raises(Stuck, match=why):
        await work(server, FakeNodkey())
