"""Requests bypass the SDKs' typed methods, so they are checked against the SDKs' own types here."""

import importlib
from collections.abc import Iterator

import pytest
from pydantic import ConfigDict, TypeAdapter, ValidationError

from nodkey.core.planner import Brief
from nodkey.core.task_file import TaskFile
from tests.models import loopback
from tests.models.loopback import ask, click, finish, secret, turn
from tests.models.screens import after, frame


def exhaust(value):
    """Pydantic checks an iterable field only as it is read."""
    if isinstance(value, dict | list | Iterator):
        for child in value.values() if isinstance(value, dict) else value:
            exhaust(child)


@pytest.mark.parametrize(
    ("provider", "module", "name"),
    [
        (loopback.claude_server, "anthropic.types.message_create_params", "MessageCreateParamsNonStreaming"),
        (loopback.openai_server, "openai.types.responses.response_create_params", "ResponseCreateParamsNonStreaming"),
        (loopback.local_server, "openai.types.chat.completion_create_params", "CompletionCreateParamsNonStreaming"),
    ],
)
async def test_a_conversation_fits_the_sdks_types(start, provider, module, name):
    script = [turn(click(1, 1), secret("wifi"), reason="Why", safety_checks=("Careful",)), ask("Which?"), finish()]
    files = (TaskFile("a.txt", "Text"), TaskFile("b.jpg", picture=frame()))
    planner, server = await start(provider, script, Brief("Save a note", secrets=("wifi",), files=files))
    server.max_images = 2
    for seen in after(), after("done", "done"), after(notes=["That one"]):
        await planner.plan(seen)
    shape = getattr(importlib.import_module(module), name)
    adapter = TypeAdapter(list[shape], config=ConfigDict(arbitrary_types_allowed=True))
    exhaust(adapter.validate_python(server.requests[-1:]))
    next(node for node in loopback.walk(server.requests[-1]) if "image" in str(node.get("type")))["type"] = "picture"
    with pytest.raises(ValidationError):
        exhaust(adapter.validate_python(server.requests[-1:]))
