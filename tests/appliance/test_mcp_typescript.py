"""The protocol's own TypeScript clients, inspector and conformance suite, against the appliance."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from nodkey.server.auth.door import Door
from nodkey.server.mcp.tools import TOOLS
from tests.appliance.rig import until
from tests.appliance.test_mcp_bridge import over_tls

PREFIX = Path(__file__).parents[2] / ".tools/mcp"
# The others need the suite's own tools, or what Nodkey does not offer: sessions, resources, prompts and logging.
SCENARIOS = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]

pytestmark = pytest.mark.skipif(not PREFIX.exists(), reason="needs the MCP tools: make .tools/mcp")


async def run(rig, program, *arguments, **more):
    """With no other environment, so that nothing is told of a proxy, a collector of traces, or the user's home."""
    environment = {"PATH": PREFIX / "bin", "NODE_PATH": PREFIX / "lib/node_modules", "HOME": rig.data_dir.parent}
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        PREFIX / "bin" / program,
        *arguments,
        env=environment | {"DO_NOT_TRACK": "1"} | more,
        cwd=rig.data_dir.parent,
        stdout=pipe,
        stderr=pipe,
    )
    output, errors = await process.communicate()
    assert process.returncode == 0, (output + errors).decode()
    return output.decode()


@pytest.mark.parametrize(("major", "path"), [("1", "/mcp?for=model"), ("2", "/mcp")])
async def test_the_sdk_completes_a_run_over_https(start, major, path):
    async with start() as rig, over_tls(rig) as (url, certificate), asyncio.TaskGroup() as group:
        script = Path(__file__).with_name("mcp_run.cjs")
        group.create_task(run(rig, "node", script, major, url + path, rig.agent_token, NODE_EXTRA_CA_CERTS=certificate))
        rig.follow((await until(lambda: rig.live)).id)
        await rig.arm()
        await rig.approve()
        assert (await rig.reaches("awaiting_review"))["summary"] == "Greeted" and await rig.typed() == "Hi"


async def test_the_inspector_finds_the_schemas_portable_and_calls_a_tool(start):
    async with start() as rig:
        target = ["--cli", f"{rig.url}/mcp?for=model", "--transport", "http", "--quiet", "--stored-auth-only"]
        target += ["--header", f"Authorization: Bearer {rig.agent_token}", "--method"]
        listed = json.loads(await run(rig, "mcp-inspector", *target, "tools/list", "--strict"))
        assert [tool["name"] for tool in listed["tools"]] == [*TOOLS]
        calling = ["tools/call", "--protocol-era", "modern", "--tool-name", "start_run", "--tool-arg", "task=1041"]
        await run(rig, "mcp-inspector", *target, *calling)
        assert rig.live.origin.task == "1041"


async def test_the_conformance_suite_passes(start, monkeypatch):
    async def with_token(door, scope, receive, send):
        """The suite has no way to send one."""
        scope["headers"] = [*scope.get("headers", ()), (b"authorization", f"Bearer {rig.agent_token}".encode())]
        await admit(door, scope, receive, send)

    admit = Door.__call__
    async with start() as rig:
        monkeypatch.setattr(Door, "__call__", with_token)
        for scenario in SCENARIOS:
            said = await run(rig, "conformance", "server", "--url", f"{rig.url}/mcp?for=model", "--scenario", scenario)
            assert re.search(r"Passed: [1-9]\d*/\d+, 0 failed", said), said
