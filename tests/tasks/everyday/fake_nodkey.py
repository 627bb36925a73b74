"""Takes the place of the MCP client in the harness's own tests."""

import base64
import json

from mcp import types

from tests.models.screens import frame

TOOLS = [{"name": "act", "description": "Proposes actions.", "input_schema": {"type": "object"}}]


class FakeNodkey:
    def __init__(self):
        self.calls = []

    async def call_tool(self, tool, arguments):
        self.calls.append((tool, arguments))
        facts = {"batch": len(self.calls), "outcomes": None}
        if tool == "result":
            facts = {"batch": arguments["batch"], "outcomes": [{"status": "done", "detail": ""}]}
        if tool == "finish_run" and "summary" not in arguments:
            facts = {"error": {"code": "invalid", "message": "summary: This is missing.", "retryable": False}}
        content = [types.TextContent(text=json.dumps(facts))]
        if tool == "screenshot":
            content.append(types.ImageContent(data=base64.b64encode(frame().jpeg).decode(), mime_type="image/jpeg"))
        return types.CallToolResult(content=content, is_error="error" in facts)
