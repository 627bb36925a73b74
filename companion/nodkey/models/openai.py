"""OpenAI's Responses API with the computer tool. Every request carries the whole history, so nothing need be stored."""

import uuid
from collections.abc import Sequence
from types import ModuleType
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, StrictInt

from nodkey.config.providers import OpenAISettings
from nodkey.core.actions import Action, parse_action
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.planner import PlannerError
from nodkey.models import prompts
from nodkey.models.coordinates import CoordinateMap, notches
from nodkey.models.dialect import COMPUTER, Call, Json, Result, Turn, checked, data_url, json_object, words_alone
from nodkey.models.file_parts import Part
from nodkey.models.prices import Price, Surcharge, TokenCounts

SDK = "openai"
PRICES = {"gpt-6.2-sol": Price(2, 10, 0.1), "gpt-6.1-terra": Price(1, 5, 0.05)}  # The list prices in December 2026.
PATH = "/responses"
IMAGE_SIZE = (1440, 900)
MAX_IMAGES = 40
MAX_OUTPUT_TOKENS = 16_000
CACHE_WRITE_FACTOR = 1.25  # For the default cache, of 30 minutes.
SURCHARGE = Surcharge(above_tokens=272_000, input_factor=2, output_factor=1.5)
WAIT_SECONDS = 2

Distance = Annotated[StrictInt, Field(ge=-100_000, le=100_000)]


class _Cached(BaseModel):
    cached_tokens: NonNegativeInt = 0
    cache_write_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    input_tokens_details: _Cached = _Cached()


class _Part(BaseModel):
    text: str = ""
    refusal: str = ""


class _Item(BaseModel):
    type: str
    status: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] = []


class _Notice(BaseModel):
    code: str | None = None
    message: str | None = None
    reason: str | None = None


class _Response(BaseModel):
    status: str
    output: list[_Item]
    error: _Notice | None = None
    incomplete_details: _Notice | None = None


class _SafetyCheck(BaseModel):
    id: str
    code: str | None = None
    message: str | None = None


class _ComputerCall(BaseModel):
    call_id: str
    actions: Annotated[list[Json], Field(min_length=1)]
    pending_safety_checks: list[_SafetyCheck] | None = None


class _FunctionCall(BaseModel):
    call_id: str
    name: str
    arguments: str


class _Point(BaseModel):
    x: StrictInt
    y: StrictInt


class _Action(BaseModel):
    type: str
    keys: list[str] | None = None
    button: str = "left"
    path: list[_Point] = []
    scroll_x: Distance = 0
    scroll_y: Distance = 0


def client(sdk: ModuleType, settings: OpenAISettings, **options: Any) -> Any:
    return sdk.AsyncOpenAI(**options)


def request(settings: OpenAISettings, history: Sequence[Json]) -> Json:
    return {
        "model": settings.model,
        "max_output_tokens": MAX_OUTPUT_TOKENS,
        "instructions": prompts.SYSTEM,
        "tools": [{"type": "computer"}, *({"type": "function", "strict": True, **tool} for tool in prompts.OWN_TOOLS)],
        "store": settings.store,
        "include": ["reasoning.encrypted_content"],
        "input": history,
    }


def review_request(settings: OpenAISettings, history: Sequence[Json]) -> Json:
    planning = request(settings, history)
    return {key: planning[key] for key in planning.keys() - {"tools", "include"}} | {"instructions": prompts.REVIEWER}


def opening(files: Sequence[Part]) -> list[Json]:
    """The one picture that may stand in a message is the screen, so the files are the output of a call."""
    output = [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": data_url(part), "detail": "original"}
        for part in files
    ]
    return [
        {"role": "user", "content": [{"type": "input_text", "text": prompts.FILES_BEGIN}]},
        {"type": "function_call", "call_id": "call_files", "name": "read_files", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "call_files", "output": output},
    ]


def extend(history: list[Json], results: Sequence[Result], text: str, screen: Frame, orders: str = "") -> None:
    """With the computer tool, only one picture may stand in a message. All later ones are outputs of its calls."""
    image = {"image_url": data_url(screen), "detail": "original"}
    if not history:
        first = {"type": "input_text", "text": f"{orders}\n\n{text}".strip()}
        history.append({"role": "user", "content": [first, {"type": "input_image", **image}]})
        return
    shot = {"type": "computer_call_output", "output": {"type": "computer_screenshot", **image}}
    lines = []
    for result in results:
        output: Json = {"type": "function_call_output", "call_id": result.call.id, "output": result.text}
        if result.call.tool == COMPUTER:
            output |= shot
            if result.call.safety_checks:  # The planner answers such a call only after the operator has approved it.
                output["acknowledged_safety_checks"] = result.call.safety_checks
            if result.text != prompts.DONE:  # This output has no field for words.
                lines.append(f"Call {result.call.id}: {result.text}")
        history.append(output)
    if not any(result.call.tool == COMPUTER for result in results):
        look = _screenshot_call()
        history += [look, {"call_id": look["call_id"], **shot}]
    if content := [{"type": "input_text", "text": line} for line in (*lines, text) if line]:
        history.append({"role": "user", "content": content})


def tokens(reply: Json) -> TokenCounts:
    usage = reply.get("usage")
    if not usage and reply.get("status") != "completed":  # Only a completed reply must say what it used.
        usage = {}
    used = checked(_Usage, usage, "usage")
    cached = min(used.input_tokens_details.cached_tokens, used.input_tokens)
    written = min(used.input_tokens_details.cache_write_tokens or 0, used.input_tokens - cached)
    return TokenCounts(used.input_tokens - cached - written, used.output_tokens, cached, written)


def read(reply: Json) -> Turn:
    response = checked(_Response, reply, "reply")
    _require_complete(response)
    messages = [item for item in response.output if item.type == "message"]
    parts = [part for item in messages for part in item.content or ()]
    if refusal := "".join(part.refusal for part in parts):
        raise PlannerError(f"The model declined to go on: {refusal}", code="model_refused")
    calls = tuple(_call(item) for item in reply["output"] if item["type"] in ("computer_call", "function_call"))
    text = "\n".join(part.text for part in parts).strip()
    if not calls and not text:
        raise Invalid("It was empty.")
    return Turn(reply["output"], text, calls, paused=not calls and messages[-1].phase == "commentary")


def words(reply: Json) -> str:
    return words_alone(read(reply))


def translate(arguments: Json, coordinates: CoordinateMap) -> tuple[Action, ...]:
    return tuple(parse_action(_fields(action, coordinates)) for action in arguments["actions"])


def _screenshot_call() -> Json:
    """A call for a screenshot, as the model would have written it."""
    name = uuid.uuid4().hex
    call = {"type": "computer_call", "id": f"cu_{name}", "call_id": f"call_{name}", "status": "completed"}
    return {**call, "actions": [{"type": "screenshot"}], "pending_safety_checks": []}


def _require_complete(response: _Response) -> None:
    if response.status == "completed" and all(item.status in (None, "completed") for item in response.output):
        return
    notice = response.error or response.incomplete_details or _Notice()
    cause = notice.code or notice.reason or response.status
    if "policy" in cause or cause == "content_filter":
        raise PlannerError(f"The provider declined to go on: {notice.message or cause}", code="model_refused")
    raise Invalid(f"It was cut off ({cause[:40]}).")


def _call(item: Json) -> Call:
    if item["type"] == "computer_call":
        call = checked(_ComputerCall, item, "computer_call")
        checks = tuple(check.model_dump() for check in call.pending_safety_checks or ())
        return Call(call.call_id, COMPUTER, {"actions": call.actions}, checks)
    function = checked(_FunctionCall, item, "function_call")
    if function.name == COMPUTER:
        raise Invalid("It called a function that was not offered.")
    return Call(function.call_id, function.name, json_object(function.arguments, "The function's arguments"))


def _fields(raw: Json, coordinates: CoordinateMap) -> Json:
    def at() -> Json:
        point = checked(_Point, raw, action.type)
        return dict(zip("xy", coordinates.visit((point.x, point.y)), strict=True))

    action = checked(_Action, raw, "action")
    held = {"modifiers": action.keys or ()}
    match action.type:
        case "click":
            return {"type": "click", **at(), "button": "middle" if action.button == "wheel" else action.button, **held}
        case "double_click":
            return {"type": "click", **at(), "count": 2, **held}
        case "move" if not action.keys:
            return {"type": "move", **at()}
        case "drag" if len(action.path) >= 2:
            (x, y), *via, (to_x, to_y) = (coordinates.visit((point.x, point.y)) for point in action.path)
            return {"type": "drag", "x": x, "y": y, "via": via, "to_x": to_x, "to_y": to_y, **held}
        case "scroll":
            return {"type": "scroll", **at(), "dx": notches(action.scroll_x), "dy": notches(action.scroll_y), **held}
        case "keypress":
            return {"type": "key", "keys": "+".join(action.keys or ())}
        case "type":
            return {"type": "type", "text": raw.get("text")}
        case "wait":
            return {"type": "wait", "seconds": WAIT_SECONDS}
        case "screenshot":
            return {"type": "screenshot"}
    raise Invalid(f"{action.type[:40]!r} is not an action, or cannot be done with these fields.")
