"""Stand-ins for the providers, on loopback, that enforce the documented rules of each API.

    with claude_server([turn(click(10, 20), type_text("hi"), reason="Fill the field"), finish("Done.")]) as server:
        settings = server.settings()
        ...
    assert server.violations == []

A script is an iterable of turns, or a function from the request's body to one. The same turn suits every server.
A request that breaks a rule gets a 400 and is listed in `violations`. A request for progress notes is answered
without using up a turn. Coordinates are those of the screenshot that the planner sent: see `screen_size`.
"""

import base64
import functools
import hashlib
import io
import itertools
import json
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from nodkey.config.providers import PlannerSettings
from nodkey.models.prompts import REVIEWER, SUMMARISE

KEY = "loopback-key"
NOTES = "Progress: half of the form is filled in."
NOT_EXECUTED = "Not executed: an earlier computer action in this turn failed."


@dataclass(frozen=True)
class Member:
    """A computer action, as a member of Anthropic's toolset and as OpenAI writes it."""

    name: str | None
    input: dict
    openai: dict | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    input: dict | str  # A string is sent as it is, where arguments are JSON text.


@dataclass(frozen=True)
class Turn:
    calls: tuple = ()
    text: str = ""
    stop: str | None = None  # "cut_off", "refusal", or one of Anthropic's stop reasons.
    safety_checks: tuple = ()
    edit: Callable | None = None  # Changes the finished reply in place.


@dataclass(frozen=True)
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


HANG = object()  # No answer, until the server closes.
DROP = object()  # The connection closes with no answer.


def turn(*calls, reason="", **options):
    return Turn(calls, reason, **options)


def finish(text="The task is done."):
    return Turn(text=text)


def ask(question):
    return turn(Tool("ask_operator", {"question": question}))


def click(x, y):
    return Member("left_click", {"coordinate": [x, y]}, {"type": "click", "button": "left", "x": x, "y": y})


def type_text(text):
    return Member("type", {"text": text}, {"type": "type", "text": text})


def key(chord):
    return Member("key", {"text": chord}, {"type": "keypress", "keys": chord.upper().split("+")})


def screenshot():
    return Member("screenshot", {}, {"type": "screenshot"})


def secret(name):
    return Tool("type_secret", {"name": name})


def member(name, **fields):
    return Member(name, fields, {"type": name, **fields})


def http_error(status, message="It went wrong.", retry_after_ms=1):
    body = {"type": "error", "error": {"type": "api_error", "message": message}}
    return Raw(status, body, {"retry-after-ms": str(retry_after_ms)})


def walk(node):
    """Every object in a JSON value, in order."""
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from walk(child)


def images(request):
    """The JPEGs in a request to any of the providers, oldest first."""
    found = []
    for node in walk(request):
        url = node.get("url") or node.get("image_url")
        if node.get("type") == "base64":
            require(node["media_type"] == "image/jpeg", "an image has the wrong media type")
            found.append(base64.b64decode(node["data"], validate=True))
        elif isinstance(url, str):
            found.append(base64.b64decode(url.removeprefix("data:image/jpeg;base64,"), validate=True))
    return found


def is_review(request):
    instructions = request.get("system") or request.get("instructions") or request["messages"][0]["content"]
    return instructions == REVIEWER and "tools" not in request


def screen_size(request):
    return _size(images(request)[-1])


@functools.lru_cache(maxsize=256)
def _size(jpeg):
    return Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size


def _seal(*context):
    return hashlib.sha256(json.dumps(context, sort_keys=True).encode()).hexdigest()


class Violation(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise Violation(rule)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        answer = self.server.answer(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        if answer is HANG:
            self.server.closing.wait()
        if answer is HANG or answer is DROP:
            self.close_connection = True
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class _Provider(ThreadingHTTPServer):
    request_queue_size = 256
    max_bytes = 32_000_000
    base = "/v1"
    key = KEY
    workspace = None  # If set, the key spans workspaces, and may use this one.

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{self.base}"
        self.requests, self.violations = [], []
        self.closing = threading.Event()
        self._script = script if callable(script) else functools.partial(self._next, iter(script))
        self._numbers = itertools.count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def model_settings(self):
        return {"base_url": self.url, "api_key": KEY}

    def settings(self, **model):
        """Planner settings that make this server the default planner."""
        fields = {"default": self.name, "consent_to_send_screenshots": True, self.name: self.model_settings() | model}
        return PlannerSettings.model_validate(fields)

    def answer(self, path, headers, content):
        try:
            request = json.loads(content)
            self.requests.append(request)
            require(path == self.path, f"unknown path {path}")
            require(headers["Authorization"] == f"Bearer {self.key}", "wrong key")
            require(headers["Content-Type"] == "application/json", "the body is not marked as JSON")
            require(len(content) <= self.max_bytes, "the request is too large")
            self.check(request, headers)
            if refusal := self._refuse_workspace(headers["anthropic-workspace-id"]):
                return refusal
            summarise = SUMMARISE in json.dumps(request.get("messages", request.get("input"))[-1])
            step = finish(NOTES) if summarise else self._script(request)
        except Exception as error:  # A malformed request, or a script that went wrong: the test must hear of both.
            self.violations.append(f"{type(error).__name__}: {error}")
            return http_error(400, str(error))
        if not isinstance(step, Turn):
            return step
        reply = self.reply(step, request)
        if step.edit:
            step.edit(reply)
        return Raw(200, reply)

    def _refuse_workspace(self, named):
        require(named != "", "the workspace header is blank")
        if named == self.workspace:
            return None
        if named is None:
            return http_error(400, "anthropic-workspace-id is required when authenticating with this kind of key")
        return http_error(404, f"Workspace `{named}` not found.")

    def new_id(self, prefix):
        return f"{prefix}_{next(self._numbers)}"

    @staticmethod
    def _next(turns, request):
        step = next(turns, None)
        require(step is not None, "the script has no turns left")
        return step


class claude_server(_Provider):
    name, base, path = "claude", "", "/v1/messages"

    def check(self, request, headers):
        allowed = {"model", "max_tokens", "system", "tools", "thinking", "output_config", "cache_control", "messages"}
        require(set(request) <= allowed and request["model"] and headers["anthropic-version"], "bad parameters")
        require(request["max_tokens"] <= 21_333, "this many tokens need streaming")
        require(request["thinking"]["type"] == "adaptive", "thinking is always adaptive")
        require(request["thinking"]["display"] in ("summarized", "omitted"), "that display needs a beta header")
        if not is_review(request):
            require({"type": "computer_toolset_20260801"} in request["tools"], "the toolset takes no name or size")
            require(all(tool.get("name") != "computer" for tool in request["tools"]), "a tool is named computer")
        require(sum("cache_control" in node for node in walk(request)) <= 4, "too many cache markers")
        require(all(node["text"].strip() for node in walk(request) if node.get("type") == "text"), "empty text")
        sizes = [_size(jpeg) for jpeg in images(request)]
        require(len(sizes) <= 100, "too many images")
        require(all(max(size) <= (2000 if len(sizes) > 20 else 2576) for size in sizes), "an image is too large")
        require(all(math.ceil(w / 28) * math.ceil(h / 28) <= 4784 for w, h in sizes), "an image has too many tokens")
        messages = request["messages"]
        require(messages[0]["role"] == "user", "the first message is not the user's")
        uses = []
        for message, seal in zip(messages, self._seals(request), strict=False):
            require(message["content"], "a message is empty")
            self._check_results(uses, message["content"])
            uses = [block for block in message["content"] if block["type"] == "tool_use"]
            if message["role"] == "assistant":
                require(message["content"][0].get("signature") == seal, "thinking is bound to a different conversation")
        require(not uses, "a tool_use has no tool_result")

    @staticmethod
    def _seals(request):
        """The signature of a thinking block at each place in the conversation."""
        return itertools.accumulate(request["messages"], _seal, initial=_seal(request["system"], request.get("tools")))

    @staticmethod
    def _check_results(uses, content):
        results = [block for block in content if block["type"] == "tool_result"]
        require(results == content[: len(results)], "results must come first")
        require([r["tool_use_id"] for r in results] == [use["id"] for use in uses], "each call needs one result")
        failed = False
        for use, result in zip(uses, results, strict=True):
            kinds = {block["type"] for block in result["content"]}
            require(result.get("toolset_name") == use.get("toolset_name"), "toolset_name does not match")
            require(kinds <= ({"text"} if result.get("is_error") else {"text", "image"}), "bad result content")
            if failed:
                require(result["is_error"] and result["content"][0]["text"] == NOT_EXECUTED, "ran past a failure")
            failed = result.get("is_error")
            require(failed or use["name"] not in ("screenshot", "zoom") or "image" in kinds, "a look has no image")

    def reply(self, step, request):
        *_, seal = self._seals(request)
        note = step.text if step.calls and request["thinking"]["display"] == "summarized" else ""
        content = [{"type": "thinking", "thinking": note, "signature": seal}]
        if step.text and not step.calls:
            content.append({"type": "text", "text": step.text})
        for call in step.calls:
            toolset = {"toolset_name": "computer"} if isinstance(call, Member) else {}
            content.append({"type": "tool_use", "id": self.new_id("toolu"), "name": call.name, "input": call.input})
            content[-1] |= toolset
        stop = {"cut_off": "max_tokens", None: "tool_use" if step.calls else "end_turn"}.get(step.stop, step.stop)
        return {
            "id": self.new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": stop,
            "stop_details": {"type": "refusal", "explanation": step.text or None} if stop == "refusal" else None,
            "usage": {
                "input_tokens": 100,
                "output_tokens": 200,
                "cache_read_input_tokens": 4000,
                "cache_creation_input_tokens": 1000,
            },
        }


class openai_server(_Provider):
    name, path = "openai", "/v1/responses"

    def check(self, request, headers):
        allowed = {"model", "max_output_tokens", "instructions", "tools", "store", "include", "input"}
        require(set(request) <= allowed and request["model"] and request["instructions"], "bad parameters")
        require(is_review(request) or {"type": "computer"} in request["tools"], "the computer tool takes no size")
        require(len([_size(jpeg) for jpeg in images(request)]) <= 100, "too many images")
        shown = [part for item in request["input"] for part in item.get("content", ()) if part["type"] == "input_image"]
        require(len(shown) <= 1, "Computer tool cannot use multiple image inputs.")
        waiting = {}
        for item, seal in zip(request["input"], self._seals(request), strict=False):
            kind = item.get("type", "user")
            if kind == "reasoning":
                require(item["encrypted_content"] == seal, "prefix_mismatch")
            if kind in ("reasoning", "user"):
                require(not waiting, "a call has no output")
            elif kind.endswith("_call"):
                waiting[item["call_id"]] = item
            elif kind.endswith("_call_output"):
                self._check_output(waiting.pop(item["call_id"]), item)
        require(not waiting, "a call has no output")

    @staticmethod
    def _seals(request):
        return itertools.accumulate(
            request["input"], _seal, initial=_seal(request["instructions"], request.get("tools"))
        )

    @staticmethod
    def _check_output(call, item):
        require(item["type"] == f"{call['type']}_output", "the output is of the wrong type")
        if call["type"] == "function_call":
            parts = [] if isinstance(item["output"], str) else item["output"]
            require(all(part["type"] in ("input_text", "input_image") for part in parts), "bad function output")
            return
        require(set(item["output"]) == {"type", "image_url", "detail"}, "a screenshot has other fields")
        require(item["output"]["detail"] == "original", "a screenshot would be resized")
        pending = [check["id"] for check in call.get("pending_safety_checks", ())]
        acknowledged = [check["id"] for check in item.get("acknowledged_safety_checks", ())]
        require(pending == acknowledged, "a safety check is not acknowledged")

    def reply(self, step, request):
        *_, seal = self._seals(request)
        output = [{"type": "reasoning", "id": self.new_id("rs"), "summary": [], "encrypted_content": seal}]
        if step.text or step.stop == "refusal":
            part = {"type": "output_text", "text": step.text, "annotations": []}
            output.append(self._item("message", role="assistant", phase="commentary" if step.calls else "final_answer"))
            output[-1]["content"] = [{"type": "refusal", "refusal": step.text} if step.stop == "refusal" else part]
        for computer, calls in itertools.groupby(step.calls, lambda call: isinstance(call, Member)):
            if computer:
                actions = [call.openai for call in calls]
                output.append(self._item("computer_call", call_id=self.new_id("call"), actions=actions))
                if step.safety_checks:
                    checks = [{"id": self.new_id("check"), "code": "risk", "message": m} for m in step.safety_checks]
                    output[-1]["pending_safety_checks"] = checks
            else:
                output += [self._item("function_call", call_id=self.new_id("call"), **_function(c)) for c in calls]
        cut_off = step.stop == "cut_off"
        return {
            "id": self.new_id("resp"),
            "object": "response",
            "model": request["model"],
            "status": "incomplete" if cut_off else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
            "error": None,
            "output": output,
            "usage": {
                "input_tokens": 5100,
                "output_tokens": 200,
                "input_tokens_details": {"cached_tokens": 4000, "cache_write_tokens": 1000},
            },
        }

    def _item(self, kind, **fields):
        return {"type": kind, "id": self.new_id("item"), "status": "completed", **fields}


class local_server(_Provider):
    """As strict as the strictest of Ollama, llama.cpp, vLLM and their chat templates, and as lax in its replies."""

    name, path = "local", "/v1/chat/completions"
    max_bytes = 2_000_000
    max_images = 1
    thinking_tokens = 3_000  # As qwen3-vl takes before it answers.

    def model_settings(self):
        return super().model_settings() | {"model": "vision", "coordinates": "pixels"}

    def check(self, request, headers):
        allowed = {"model", "max_tokens", "temperature", "tools", "messages"}
        require(set(request) <= allowed, "a parameter that some servers reject")
        roles = [message["role"] for message in request["messages"]]
        require(roles[:2] == ["system", "user"] and "system" not in roles[1:], "one system message comes first")
        for before, role in itertools.pairwise(roles):
            require(role != "user" or before in ("system", "assistant"), f"Unexpected role 'user' after '{before}'")
            require(role != "assistant" or before != role, "roles must alternate")
        sizes = [_size(jpeg) for jpeg in images(request)]
        require(1 <= len(sizes) <= self.max_images, f"At most {self.max_images} image(s) may be provided")
        require(len(request["messages"]) <= 100, "the prompt would be cut")
        waiting = []
        for message in request["messages"]:
            if message["role"] == "tool":
                require(isinstance(message["content"], str), "a tool message is text")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "a call has no result")
                require(message["content"] or message.get("tool_calls"), "a message is empty")
                functions = [call["function"] for call in message.get("tool_calls", ())]
                require(all(isinstance(each["arguments"], str) for each in functions), "arguments are JSON text")
                waiting = [call["id"] for call in message.get("tool_calls", ())]
                require(all(waiting) and len(set(waiting)) == len(waiting), "calls need distinct ids")
        require(not waiting, "a call has no result")

    def reply(self, step, request):
        calls = step.calls or ([Tool("finish", {"summary": step.text})] if step.text else [])
        tools = [Tool("computer", {"action": c.name, **c.input}) if isinstance(c, Member) else c for c in calls]
        message = {"role": "assistant", "content": step.text if step.calls else None}
        message["tool_calls"] = [{"type": "function", "function": _function(tool)} for tool in tools]  # With no ids.
        if is_review(request) and not step.calls:
            message = {"role": "assistant", "content": step.text}
        if step.stop == "refusal":
            message = {"role": "assistant", "content": None, "refusal": step.text}
        cut_off = step.stop == "cut_off" or request["max_tokens"] <= self.thinking_tokens
        return {
            "id": self.new_id("chat"),
            "object": "chat.completion",
            "choices": [{"message": message, "finish_reason": "length" if cut_off else "tool_calls"}],
            "usage": {"prompt_tokens": 5100, "completion_tokens": 200},
        }


def small_context(request):
    """What Ollama leaves of a long conversation, without a word: the system message and the newest."""
    system, *rest = request["messages"]
    return [system, rest[-1]]


def _function(tool):
    return {"name": tool.name, "arguments": tool.input if isinstance(tool.input, str) else json.dumps(tool.input)}
