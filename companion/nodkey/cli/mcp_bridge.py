"""Passes MCP calls from standard input on to an appliance."""

import json
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from nodkey.errors import Forbidden, Invalid, NodkeyError, Unavailable

TIMEOUT_SECONDS = 90


async def bridge(url: str, token: str, certificate: Path | None) -> None:
    try:
        trust = ssl.create_default_context(cafile=certificate)
    except ssl.SSLError:
        raise Invalid(f"{certificate} is not a certificate in PEM format.") from None

    @asynccontextmanager
    async def appliance() -> AsyncIterator[Client]:
        """A connection for each call, so that the bridge outlasts a restart of the appliance."""
        headers = {"Authorization": f"Bearer {token}"}
        try:
            async with httpx2.AsyncClient(base_url=url, headers=headers, verify=trust, timeout=TIMEOUT_SECONDS) as http:
                if (await http.get("/v1/status")).status_code in (401, 403, 429):
                    raise Forbidden(
                        f"{url} refused this token or this name. Run `nodkey token create --role agent` there."
                    )
                async with Client(streamable_http_client(f"{url.rstrip('/')}/mcp", http_client=http)) as client:
                    yield client
        except (httpx2.HTTPError, MCPError, ExceptionGroup) as error:
            raise Unavailable(
                f"The appliance at {url} did not answer ({error}). Call status before you act again."
            ) from None

    async def list_tools(*_: object) -> types.ListToolsResult:
        return tools

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            async with appliance() as client:
                return await client.call_tool(call.name, call.arguments)
        except NodkeyError as error:
            return types.CallToolResult(content=[types.TextContent(text=json.dumps(error.as_json()))], is_error=True)

    async with appliance() as client:
        tools, instructions = await client.list_tools(), client.instructions
    server = Server("nodkey", instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())
