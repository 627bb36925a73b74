"""Anthropic's Messages API with the computer toolset.

The history only ever grows, because each thinking block is bound to everything before it.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from pydantic import BaseModel, NonNegativeInt

from nodkey.config.providers import ClaudeSettings
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.planner import PlannerError
from nodkey.models import prompts, toolset
from nodkey.models.dialect import COMPUTER, CONTEXT_FULL, Call, Json, Result, Turn, base64_jpeg, checked, words_alone
from nodkey.models.file_parts import Part
from nodkey.models.prices import Price, TokenCounts

SDK = "anthropic"
PRICES = {  # The list prices in December 2026.
    "claude-opus-5-6": Price(4, 20, 0.2),
    "claude-opus-5-5": Price(4, 20, 0.2),
    "claude-sonnet-5-6": Price(2, 10),
    "claude-sonnet-5-5": Price(2, 10),
    "claude-fable-5-2": Price(8, 40),
}
PATH = "/v1/messages"
IMAGE_SIZE = (1280, 800)
MAX_IMAGES = 40
MAX_OUTPUT_TOKENS = 16_000
CACHE = {"type": "ephemeral", "ttl": "1h"}  # A person's approval can outlast the default five minutes.
CACHE_WRITE_FACTOR = 2.0  # For the one-hour cache.
SURCHARGE = None

translate = toolset.translate


class _Usage(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None


class _Block(BaseModel):
    type: str
    text: str = ""
    thinking: str = ""


class _ToolUse(BaseModel):
    id: str
    name: str
    input: Json
    toolset_name: str | None = None


class _StopDetails(BaseModel):
    category: str | None = None
    explanation: str | None = None


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str
    stop_details: _StopDetails | None = None


def client(sdk: ModuleType, settings: ClaudeSettings, **options: Any) -> Any:
    headers = {"anthropic-workspace-id": settings.workspace_id} if settings.workspace_id else {}
    return sdk.AsyncAnthropic(open_telemetry=False, default_headers=headers, **options)


def request(settings: ClaudeSettings, history: Sequence[Json]) -> Json:
    own_tools = [
        {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
        for tool in prompts.OWN_TOOLS
    ]
    return {
        "model": settings.model,
        "max_tokens": MAX_OUTPUT_TOKENS,
        "system": prompts.SYSTEM,
        "tools": [{"type": "computer_toolset_20260801"}, *own_tools],
        # Otherwise the model's notes between actions, which the operator is shown, arrive empty.
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": settings.effort},
        "cache_control": CACHE,
        "messages": history,
    }


def review_request(settings: ClaudeSettings, history: Sequence[Json]) -> Json:
    planning = request(settings, history)
    return {key: planning[key] for key in planning.keys() - {"tools", "cache_control"}} | {"system": prompts.REVIEWER}


def opening(files: Sequence[Part]) -> list[Json]:
    content = [_text(part) if isinstance(part, str) else _image(part) for part in (prompts.FILES_BEGIN, *files)]
    content[-1]["cache_control"] = CACHE  # So a new conversation finds the files in the cache too.
    return [{"role": "user", "content": content}]


def extend(history: list[Json], results: Sequence[Result], text: str, screen: Frame, orders: str = "") -> None:
    if not history:
        text = f"{orders}\n\n{text}".strip()
    content = [_result(result) for result in results]
    last = results[-1] if results else None
    if last and last.call.tool == COMPUTER and not (last.failed or last.image):
        content[-1]["content"].append(_image(screen))
        if text:
            content.append(_text(text))
    else:
        content += [_text(f"{text}\n\nThe screen now:".strip()), _image(screen)]
    history.append({"role": "user", "content": content})


def tokens(reply: Json) -> TokenCounts:
    used = checked(_Usage, reply.get("usage"), "usage")
    cache_read = used.cache_read_input_tokens or 0
    cache_write = used.cache_creation_input_tokens or 0
    return TokenCounts(used.input_tokens, used.output_tokens, cache_read, cache_write)


def read(reply: Json) -> Turn:
    message = checked(_Message, reply, "reply")
    uses = [block for block in reply["content"] if block["type"] == "tool_use"]
    items = [{"role": "assistant", "content": reply["content"]}]
    text = "\n".join(block.text for block in message.content).strip()
    match message.stop_reason:
        case "tool_use" if uses:
            notes = [block.thinking.strip() for block in message.content if block.thinking.strip()]
            note = notes[-1].rpartition("\n\n")[2] if notes else ""
            return Turn(items, text or note, tuple(map(_call, uses)))
        case "end_turn" | "stop_sequence" if text and not uses:
            return Turn(items, text)
        case "pause_turn" if message.content and not uses:
            return Turn(items, paused=True)
        case "refusal":
            details = message.stop_details or _StopDetails()
            why = details.explanation or details.category or "It gave no reason."
            raise PlannerError(f"The model declined to go on: {why}", code="model_refused")
        case "model_context_window_exceeded":
            raise PlannerError("The model's context is full.", code=CONTEXT_FULL)
        case "max_tokens":
            raise Invalid("It was cut off at the length limit.")
    raise Invalid(f"It stopped with {message.stop_reason[:40]!r} and held nothing to act on.")


def words(reply: Json) -> str:
    return words_alone(read(reply))


def _call(block: Json) -> Call:
    use = checked(_ToolUse, block, "tool_use")
    if use.toolset_name == COMPUTER:
        return Call(use.id, COMPUTER, {**use.input, "action": use.name})
    if use.toolset_name or use.name == COMPUTER:
        raise Invalid("It called a tool that was not offered.")
    return Call(use.id, use.name, use.input)


def _result(result: Result) -> Json:
    content = [_image(result.image) if result.image else _text(result.text)]
    block = {"type": "tool_result", "tool_use_id": result.call.id, "content": content, "is_error": result.failed}
    return {**block, "toolset_name": COMPUTER} if result.call.tool == COMPUTER else block


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _image(frame: Frame) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": base64_jpeg(frame)}}
