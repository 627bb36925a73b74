import asyncio
import base64
import os
import sys
from contextlib import asynccontextmanager
from unittest.mock import ANY

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from nodkey.screen import images
from tests.appliance.rig import key, typing


def bridge_to(url, token):
    environment = {"NODKEY_URL": url, "NODKEY_TOKEN": token, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    return StdioServerParameters(command=sys.executable, args=["-m", "nodkey", "mcp"], env=environment)


@asynccontextmanager
async def connected(rig, mode="auto", token=None):
    if mode == "stdio":
        async with Client(bridge_to(rig.url, rig.agent_token)) as client:
            yield client
        return
    headers = {"Authorization": token or f"Bearer {rig.agent_token}"}
    async with httpx2.AsyncClient(headers=headers, timeout=90, trust_env=False) as http:
        async with Client(streamable_http_client(f"{rig.url}/mcp", http_client=http), mode=mode) as client:
            yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    pictures = [images.decode(base64.b64decode(part.data)).shape[:2] for part in result.content if part.type == "image"]
    assert result.is_error == ("error" in result.structured_content)
    return result.structured_content | {"pictures": pictures}


async def begin(rig, client):
    rig.follow((await call(client, "start_run", task="Write a note"))["run"]["id"])
    await rig.arm()


@pytest.mark.parametrize(
    ("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25"), ("stdio", "2026-07-28")]
)
async def test_an_agent_works_with_the_owner_in_the_loop(start, mode, revision):
    async with start() as rig, connected(rig, mode) as client:
        assert client.protocol_version == revision
        assert (await call(client, "screenshot"))["error"]["code"] == "wrong_state"
        assert (await call(client, "type", text="a"))["error"] == {
            "code": "no_run",
            "message": "You have no run. Call start_run first.",
            "retryable": False,
        }
        rig.follow((await call(client, "start_run", task="Write a note"))["run"]["id"])
        assert (await call(client, "type", text="a"))["error"]["retryable"]
        status, _ = await asyncio.gather(call(client, "status", seconds=30), rig.arm())
        assert status["armed"] and (await call(client, "screenshot"))["pictures"] == [(720, 1280)]
        typed, _ = await asyncio.gather(call(client, "type", text="Hi"), rig.approve())
        assert typed["outcomes"] == [{"status": "done", "detail": "", "changed": ANY}] and typed["pictures"] == [
            (720, 1280)
        ]
        assert (await call(client, "click", x=-1, y=1))["error"]["code"] == "invalid"
        assert (await call(client, "finish_run", summary="Done"))["run"]["state"] == "awaiting_review"
        assert (await call(client, "screenshot"))["error"] and await rig.typed() == "Hi"


async def test_a_slow_approval_gives_an_id_that_outlasts_the_connection(start):
    async with start() as rig:
        async with connected(rig) as client:
            await begin(rig, client)
            slow = await call(client, "act", actions=[typing("a"), key("ctrl+t")], reason="To test", seconds=0)
            assert slow["pending"] and (await rig.card())["reason"] == "To test"
        await rig.approve()
        await rig.decide(await rig.card(), approve=False, note="Not yet")
        await rig.post("steer", note="Try the other field")
        async with connected(rig, "legacy") as client:
            result = await call(client, "result", batch=slow["batch"])
        assert [outcome["status"] for outcome in result["outcomes"]] == ["done", "denied"]
        assert result["outcomes"][1]["detail"] == "Not yet" and result["run"]["notes"] == ["Try the other field"]


async def test_the_tools_that_see(start, tmp_path):
    (tmp_path / "data/secrets.toml").write_text('word = "Delete"')
    async with start() as rig, connected(rig) as client:
        await begin(rig, client)
        texts = [line["text"] for line in (await call(client, "read_text"))["lines"]]
        assert "Save" in texts and "[secret]" in texts and "Delete" not in texts
        assert (await call(client, "zoom", x=0, y=0, width=320, height=180))["pictures"] == [(720, 1280)]
        assert (await call(client, "zoom", x=1200, y=0, width=320, height=180))["error"]["code"] == "invalid"
        assert not (await call(client, "wait_for_change", seconds=0.5))["changed"]
        await rig.bench.show_dialog("Battery low")
        assert (await call(client, "wait_for_change"))["changed"]
        assert len((await call(client, "wait_for_text", text="battery low"))["centres"]) == 1
        assert not (await call(client, "wait_for_text", text="Nowhere", seconds=0))["found"]


async def test_no_tool_arms_or_approves_even_with_an_operators_token(start):
    async with start() as rig, connected(rig, token=rig.operator.headers["Authorization"]) as client:
        tools = (await client.list_tools()).tools
        assert all(tool.description and tool.input_schema["type"] == "object" for tool in tools)
        assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {
            *("start_run", "finish_run", "stop", "act"),
            *("click", "move", "drag", "scroll", "button", "type", "secret", "key", "hold"),
        }
        assert (await call(client, "screenshot"))["error"] and (await call(client, "approve"))["error"]
        await begin(rig, client)
        pending = await call(client, "act", actions=[typing("a")], seconds=0)
        nonce = (await rig.card())["nonce"]
        assert nonce not in str([pending, await call(client, "status")])
        await call(client, "stop")
        assert (await rig.run())["state"] == "cancelled" and await rig.inputs() == []
