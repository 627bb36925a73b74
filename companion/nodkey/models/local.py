"""Chat Completions with function tools, as Ollama, llama.cpp and vLLM serve them."""

import json
import uuid
from collections.abc import Sequence
from types import ModuleType
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt

from nodkey.config.providers import LocalSettings
from nodkey.core.actions import Action
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.planner import PlannerError
from nodkey.core.setting_names import label
from nodkey.models import prompts, qwen, toolset
from nodkey.models.coordinates import CoordinateMap
from nodkey.models.dialect import COMPUTER, Call, Json, Result, Turn, checked, data_url, json_object
from nodkey.models.file_parts import Part
from nodkey.models.prices import Price, TokenCounts

SDK = "openai"
PRICES: dict[str, Price] = {}
PATH = "/chat/completions"
IMAGE_SIZE = (1280, 800)
MAX_IMAGES = 15  # Only the newest is sent, so this bounds the text. Some servers cut a long prompt silently.
CACHE_WRITE_FACTOR = 1.0
SURCHARGE = None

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
# Many chat templates take a user's message only after one of the assistant's.
_BETWEEN = {"role": "assistant", "content": "I will look at the screen."}


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0


class _Function(BaseModel):
    name: str
    arguments: str | Json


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


def client(sdk: ModuleType, settings: LocalSettings, **options: Any) -> Any:
    """OpenAI's client posts any JSON with a bearer token, which is what most servers take."""
    return sdk.AsyncOpenAI(**options)


def request(settings: LocalSettings, history: Sequence[Json]) -> Json:
    system = f"{prompts.SYSTEM}\n\nAlways answer with a tool call. {COORDINATES[settings.coordinates]}"
    tools = (_COMPUTER_TOOL, _FINISH_TOOL, *prompts.OWN_TOOLS)
    return _completion(settings, system, history) | {
        "tools": [{"type": "function", "function": each} for each in tools]
    }


def review_request(settings: LocalSettings, history: Sequence[Json]) -> Json:
    return _completion(settings, prompts.REVIEWER, history)


def _completion(settings: LocalSettings, system: str, history: Sequence[Json]) -> Json:
    orders = [str(message.get("content")) for message in history if message.get("role") == "system"]
    said = [message for message in history if message.get("role") != "system"]
    return {
        "model": settings.model,
        "max_tokens": settings.max_output_tokens,
        **({} if settings.temperature == "server" else {"temperature": settings.temperature}),
        "messages": [{"role": "system", "content": "\n\n".join([system, *orders])}, *said],
    }


def opening(files: Sequence[Part]) -> list[Json]:
    content = [_text(part) if isinstance(part, str) else _image(part) for part in (prompts.FILES_BEGIN, *files)]
    return [{"role": "user", "content": content}, _BETWEEN]


def extend(history: list[Json], results: Sequence[Result], text: str, screen: Frame, orders: str = "") -> None:
    """A server short of context keeps only the system message and the newest, so the orders go in the former."""
    if orders:
        history[:] = [{"role": "system", "content": orders}, *(each for each in history if each["role"] != "system")]
    for message in history:
        if message["role"] == "user":
            del message["content"][1:]  # Only the newest screenshot is sent.
    history += [{"role": "tool", "tool_call_id": result.call.id, "content": result.text} for result in results]
    if history and history[-1]["role"] in ("tool", "user"):
        history.append(_BETWEEN)
    history.append({"role": "user", "content": [_text(text or "Go on."), _image(screen)]})


def tokens(reply: Json) -> TokenCounts:
    used = checked(_Usage, reply.get("usage") or {}, "usage")
    return TokenCounts(used.prompt_tokens, used.completion_tokens)


def read(reply: Json) -> Turn:
    message = _whole_message(reply)
    calls = tuple(_call(each.function) for each in message.tool_calls or ())
    if not calls:
        raise Invalid("It held no tool call. Make a real call, not one written as text; call finish to end the task.")
    if [call.tool for call in calls] == ["finish"]:
        summary = checked(_Finish, calls[0].arguments, "finish").summary
        return Turn([{"role": "assistant", "content": summary}], summary)
    text = _spoken(message)
    tool_calls = [
        {"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": _json(call.arguments)}}
        for call in calls
    ]
    return Turn([{"role": "assistant", "content": text, "tool_calls": tool_calls}], text, calls)


def words(reply: Json) -> str:
    message = _whole_message(reply)
    if message.tool_calls:
        raise Invalid("It was not an answer in words.")
    return _spoken(message)


def translate(arguments: Json, coordinates: CoordinateMap) -> tuple[Action, ...] | str:
    return toolset.translate(qwen.as_toolset(arguments, coordinates), coordinates)


def _whole_message(reply: Json) -> _Message:
    choice = checked(_Completion, reply, "reply").choices[0]
    if choice.message.refusal or choice.finish_reason == "content_filter":
        why = choice.message.refusal or "It gave no reason."
        raise PlannerError(f"The model declined to go on: {why}", code="model_refused")
    if choice.finish_reason == "length":
        most = label("max_output_tokens")
        raise Invalid(f"It was cut off at the length limit, which is set by the server's context size and “{most}”.")
    return choice.message


def _spoken(message: _Message) -> str:
    """A server with no parser for a model's thinking leaves it in the text."""
    return (message.content or "").rpartition("</think>")[2].strip()


def _call(function: _Function) -> Call:
    tool = COMPUTER if function.name == qwen.TOOL else function.name
    given = function.arguments
    arguments = json_object(given, "The arguments") if isinstance(given, str) else given
    if ending := qwen.ending(tool, arguments):
        tool = "finish"
        arguments = ending
    # Some servers leave the ids out or repeat them, and some chat templates insist on nine letters or digits.
    return Call(uuid.uuid4().hex[:9], tool, arguments)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _image(frame: Frame) -> Json:
    return {"type": "image_url", "image_url": {"url": data_url(frame)}}


def _json(arguments: Json) -> str:
    return json.dumps(arguments, ensure_ascii=False)
