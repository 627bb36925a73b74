"""All that a planner has of Nodkey: its MCP tools. Each batch is noted on the way."""

import base64
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.tasks.desk import Stuck
from tests.tasks.everyday.claims import SINGLE_ACTIONS, actions_of, tampered

ARM_SECONDS = 45
CALL_SECONDS = 120
STARTED = "Your run is started, and the owner has pressed ARM. Call finish_run when the task is done."
_NOT_INPUT = ("wait", "screenshot", "zoom")


@dataclass(frozen=True)
class Answer:
    text: str
    jpegs: tuple[bytes, ...] = ()
    is_error: bool = False


@asynccontextmanager
async def connected_as_model(server):
    headers = {"Authorization": f"Bearer {server.agent_token}"}
    async with httpx2.AsyncClient(headers=headers, timeout=CALL_SECONDS, trust_env=False) as http:
        async with Client(streamable_http_client(f"{server.url}/mcp?for=model", http_client=http)) as client:
            yield client


async def manual_of(client):
    """The server's instructions, and its tools."""
    tools = (await client.list_tools()).tools
    return client.instructions, [tool.model_dump(include={"name", "description", "input_schema"}) for tool in tools]


class Calls:
    """One task's calls."""

    def __init__(self, client, claims):
        self._client = client
        self._claims = claims
        self.batches = []
        self.is_over = False

    async def start(self, goal):
        answer = await self._send("start_run", {"task": goal})
        if answer.is_error:
            raise Stuck(f"start_run: {answer.text}")
        return json.loads(answer.text)["run"]["id"]

    async def until_armed(self):
        answer = await self._send("status", {"seconds": ARM_SECONDS})
        if not json.loads(answer.text).get("armed"):
            raise Stuck(f"not armed: {answer.text}")

    async def call(self, tool, arguments):
        if tool == "start_run":  # The instructions ask for it, but the run must keep the owner's own words.
            return await self._send("status", {})
        sent = tampered(tool, arguments, self._claims)
        if tool == "act" or tool in SINGLE_ACTIONS:
            return await self._propose(tool, arguments, sent)
        answer = await self._send(tool, sent)
        facts = json.loads(answer.text)
        if tool == "result" and not answer.is_error:
            self.note_outcomes(facts["batch"], facts["outcomes"])
        if tool in ("finish_run", "stop"):
            self.is_over = not answer.is_error or not _can_be_mended(facts["error"])
        return answer

    def note_outcomes(self, number, outcomes):
        for batch in self.batches:
            if batch["number"] == number:
                batch["outcomes"] = outcomes

    async def _propose(self, tool, written, sent):
        answer = await self._send(tool, sent)
        facts = json.loads(answer.text)
        batch = {"number": facts.get("batch"), "tool": tool, "written": written, "sent": sent}
        batch["has_input"] = not answer.is_error and any(
            str(action.get("type")).lower() not in _NOT_INPUT for action in actions_of(tool, sent)
        )
        self.batches.append(batch | {"outcomes": facts.get("outcomes"), "error": facts.get("error")})
        return answer

    async def _send(self, tool, arguments):
        result = await self._client.call_tool(tool, arguments)
        text = "\n".join(part.text for part in result.content if part.type == "text")
        jpegs = tuple(base64.b64decode(part.data) for part in result.content if part.type == "image")
        return Answer(text, jpegs, result.is_error)


def _can_be_mended(error):
    return error["code"] == "invalid" or error["retryable"]
