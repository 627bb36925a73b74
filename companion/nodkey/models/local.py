"""Chat Completions with function tools, as Ollama, llama.cpp and vLLM serve them."""

import re
import uuid
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeInt

from nodkey.errors import Invalid
from nodkey.models import prompts, toolset
from nodkey.models.dialect import COMPUTER, Call, Json, Result, Turn, checked, data_url, json_object
from nodkey.models.home import at_home
from nodkey.models.prices import Tokens
from nodkey.models.settings import NO_CONSENT, ModelSettings
from nodkey.planner import PlannerError
from nodkey.screen.frame import Frame
from nodkey.settings.config import Url

PATH = "/chat/completions"
IMAGE_SIZE = (1280, 800)
MAX_IMAGES = 15  # Only the newest is sent, so this bounds the text. Some servers cut a long prompt silently.
MAX_OUTPUT_TOKENS = 2_048
# Ollama passes a request for such a model on to its own service, whatever address it listens at.
CLOUD_MODEL = re.compile(r"[-:]cloud\s*(:|@|$)", re.IGNORECASE)

COORDINATES = {
    "pixels": "Coordinates are pixels of the screenshot, from its top left corner.",
    "thousandths": "Coordinates run from 0 to 1000 on each axis, from the top left corner of the screenshot.",
}
_POINT = {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}
_COMPUTER_TOOL = {
    "name": COMPUTER,
    "description": "Use the mouse or the keyboard.",
    "parameters": {
        "type": "object",
        "properties": {
            "action": {
                "type": "string",
                "enum": [*toolset.CLICKS, "left_click_drag", "mouse_move", "scroll", "type", "key", "wait"],
            },
            "coordinate": {**_POINT, "description": "[x, y] for a mouse action. A drag ends here."},
            "start_coordinate": {**_POINT, "description": "[x, y] where a drag begins."},
            "text": {"type": "string", "description": "The text to type, or the keys to press, such as ctrl+s."},
            "scroll_direction": {"type": "string", "enum": list(toolset.DIRECTIONS)},
            "scroll_amount": {"type": "integer", "description": "Notches of the wheel."},
            "duration": {"type": "number", "description": "Seconds to wait."},
        },
        "required": ["action"],
    },
}
# A small model often narrates a step without taking it, so words alone never end the task.
_FINISH_TOOL = prompts.tool("finish", "End the task, saying what you did and what is left. Call it alone.", "summary")

translate = toolset.translate


class Settings(ModelSettings):
    SDK = "openai"
    SELF_HOSTED = True

    base_url: Url
    coordinates: Literal["pixels", "thousandths"]

    @property
    def thousandths(self) -> bool:
        return self.coordinates == "thousandths"

    def needs_consent(self) -> str:
        if not at_home(self.base_url):
            return NO_CONSENT
        return f"Ollama runs {self.model} on its own servers. {NO_CONSENT}" if CLOUD_MODEL.search(self.model) else ""


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0


class _Function(BaseModel):
    name: str
    arguments: str


class _ToolCall(BaseModel):
    function: _Function


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: Annotated[list[_Choice], Field(min_length=1)]


class _Finish(BaseModel):
    summary: Annotated[str, Field(min_length=1)]


def request(settings: Settings, history: Sequence[Json]) -> Json:
    system = f"{prompts.SYSTEM}\n\nAlways answer with a tool call. {COORDINATES[settings.coordinates]}"
    tools = (_COMPUTER_TOOL, _FINISH_TOOL, *prompts.OWN_TOOLS)
    return {
        "model": settings.model,
        "max_tokens": MAX_OUTPUT_TOKENS,
        "tools": [{"type": "function", "function": tool} for tool in tools],
        "messages": [{"role": "system", "content": system}, *history],
    }


def extend(history: list[Json], results: Sequence[Result], text: str, screen: Frame) -> None:
    for message in history:
        if message["role"] == "user":
            del message["content"][1:]  # Its screenshot.
    history += [{"role": "tool", "tool_call_id": result.call.id, "content": result.text} for result in results]
    image = {"type": "image_url", "image_url": {"url": data_url(screen)}}
    history.append({"role": "user", "content": [{"type": "text", "text": text or "Go on."}, image]})


def tokens(reply: Json) -> Tokens:
    used = checked(_Usage, reply.get("usage") or {}, "usage")
    return Tokens(used.prompt_tokens, used.completion_tokens)


def read(reply: Json) -> Turn:
    choice = checked(_Completion, reply, "reply").choices[0]
    if choice.message.refusal or choice.finish_reason == "content_filter":
        why = choice.message.refusal or "It gave no reason."
        raise PlannerError(f"The model declined to go on: {why}", code="model_refused")
    if choice.finish_reason == "length":
        raise Invalid("It was cut off at the length limit.")
    functions = [call.function for call in choice.message.tool_calls or ()]
    if not functions:
        raise Invalid("It held no tool call. Make a real call, not one written as text; call finish to end the task.")
    # Some servers leave the ids out or repeat them, and some chat templates insist on nine letters or digits.
    calls = tuple(Call(uuid.uuid4().hex[:9], f.name, json_object(f.arguments, "The arguments")) for f in functions)
    if [call.tool for call in calls] == ["finish"]:
        summary = checked(_Finish, calls[0].arguments, "finish").summary
        return Turn([{"role": "assistant", "content": summary}], summary)
    text = (choice.message.content or "").strip()
    tool_calls = [
        {"id": call.id, "type": "function", "function": function.model_dump()}
        for call, function in zip(calls, functions, strict=True)
    ]
    return Turn([{"role": "assistant", "content": text, "tool_calls": tool_calls}], text, calls)
