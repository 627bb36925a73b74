"""Follows a task's script through MCP, and recovers as a model would."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.tasks.desk import Stuck

MAX_TRIES = 6  # Held back in a row, with nothing sent. Only the task's time limits its pauses.
TRIES_WITH_EXPECT = 2  # A model that sees the right screen refused twice stops saying what it expects.
RETRIED = ("changed", "skipped", "failed", "unknown")  # The last three are how a pause ends a batch.
ARM_SECONDS = 45


@asynccontextmanager
async def connected(server):
    headers = {"Authorization": f"Bearer {server.agent_token}"}
    async with httpx2.AsyncClient(headers=headers, timeout=90, trust_env=False) as http:
        async with Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client:
            yield client


class Model:
    def __init__(self, client, desk, score, say):
        self._client, self._desk, self._score, self._say = client, desk, score, say

    async def start(self, task):
        [act] = [tool for tool in (await self._client.list_tools()).tools if tool.name == "act"]
        self._may_expect = '"expect"' in json.dumps(act.input_schema)
        return (await self._call("start_run", task=task.goal))["run"]["id"]

    async def follow(self, task):
        for turn in task.turns:
            await self._desk.until_shown(turn)
            await self._take(turn)

    async def finish(self):
        await self._call("finish_run", summary="Done.")

    async def _take(self, turn):
        left, tries = [action if self._may_expect else plain(action) for action in turn.actions], 0
        while left:
            typed_before = await self._typed()
            outcomes = await self._look_and_act(left, turn.reason)
            done = next((n for n, outcome in enumerate(outcomes) if outcome["status"] != "done"), None)
            if done is None:
                return
            status, detail = outcomes[done]["status"], outcomes[done]["detail"]
            self._say(f"{status}: {words(left[done])}: {detail}")
            self._score.held_back += status == "changed"
            rest = remainder(left, done, await self._typed() - typed_before)
            left, tries = rest, (tries if rest == left else 0) + (status == "changed")
            if status not in RETRIED or tries >= MAX_TRIES:
                raise Stuck(f"{status}: {detail}")
            if left and tries >= TRIES_WITH_EXPECT:
                left[0] = plain(left[0])

    async def _look_and_act(self, actions, reason):
        for _ in range(MAX_TRIES):
            await self._call("status", seconds=ARM_SECONDS)
            try:
                await self._call("screenshot")
                answer = await self._call("act", actions=actions, reason=reason)
                break
            except Stuck as refusal:  # The run may have paused since `status`.
                last = refusal
        else:
            raise last
        while answer["pending"]:
            answer = await self._call("result", batch=answer["batch"])
        return answer["outcomes"]

    async def _typed(self):
        """Stands in for reading off the screen how far a text got."""
        return len((await self._desk.bench.host())["typed"])

    async def _call(self, tool, **arguments):
        answer = (await self._client.call_tool(tool, arguments)).structured_content
        if "error" in answer:
            raise Stuck(f"{tool}: {answer['error']['message']}")
        return answer


def plain(action):
    return {name: value for name, value in action.items() if name != "expect"}


def remainder(actions, done, typed):
    """What is left of a batch, once `done` actions and `typed` characters in all have gone out."""
    stopped, *later = actions[done:]
    sent = typed - sum(map(_characters, actions[:done]))
    if stopped["type"] != "type" or sent <= 0:
        return [stopped, *later]
    return [plain(stopped) | {"text": rest}, *later] if (rest := stopped["text"][sent:]) else later


def _characters(action):
    keys = action.get("keys", "")
    return len(action.get("text", "")) + (keys in ("enter", "tab", "space") or len(keys) == 1)


def words(action):
    what = action.get("text") or action.get("keys")
    return f"{action['type']} {what!r}" if what else f"{action['type']} {action.get('x')},{action.get('y')}"
