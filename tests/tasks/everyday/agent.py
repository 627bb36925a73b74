"""A planner that is a model behind Anthropic's API: the plainest loop over the MCP tools."""

import base64

import anthropic

from tests.tasks.desk import Stuck
from tests.tasks.everyday.calls import STARTED

ANTHROPIC = "https://api.anthropic.com"  # Always given, or the SDK would take an address from the environment.
MAX_OUTPUT_TOKENS = 16_000
MAX_TURNS = 80


class Agent:
    def __init__(self, model, key, base_url=ANTHROPIC):
        self._model = model
        self._key = key
        self._base_url = base_url
        self._manual = {}

    def reviewer_settings(self):
        return {
            "planner.consent_to_send_screenshots": True,
            "planner.claude.api_key": self._key,
            "planner.claude.base_url": self._base_url,
            "planner.reviewer.provider": "claude",
        }

    def learn(self, instructions, tools):
        self._manual = {"system": instructions, "tools": tools}

    async def until_ready(self):
        pass

    async def work(self, goal, calls):
        messages = [{"role": "user", "content": [{"type": "text", "text": f"{goal}\n\n{STARTED}"}]}]
        async with anthropic.AsyncAnthropic(api_key=self._key, base_url=self._base_url, open_telemetry=False) as client:
            for _ in range(MAX_TURNS):
                reply = await self._ask(client, messages)
                uses = [block for block in reply.content if block.type == "tool_use"]
                if not uses:
                    raise Stuck(f"the model stopped without finish_run: {reply.stop_reason}")
                results = []
                for use in uses:
                    results.append(_tool_result(use.id, await calls.call(use.name, use.input)))
                    if calls.is_over:
                        return
                messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
                messages.append({"role": "user", "content": results})
        raise Stuck(f"not done in {MAX_TURNS} turns")

    async def _ask(self, client, messages):
        try:
            return await client.messages.create(
                model=self._model,
                max_tokens=MAX_OUTPUT_TOKENS,
                thinking={"type": "adaptive", "display": "summarized"},
                cache_control={"type": "ephemeral"},
                messages=messages,
                **self._manual,
            )
        except anthropic.APIError as error:
            raise Stuck(f"the provider: {error.message}") from None


def _tool_result(use_id, answer):
    sources = (
        {"type": "base64", "media_type": "image/jpeg", "data": base64.b64encode(jpeg).decode()} for jpeg in answer.jpegs
    )
    content = [{"type": "text", "text": answer.text}, *({"type": "image", "source": source} for source in sources)]
    return {"type": "tool_result", "tool_use_id": use_id, "content": content, "is_error": answer.is_error}
