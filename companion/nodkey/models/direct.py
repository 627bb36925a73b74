"""Sends a conversation to its provider through that provider's SDK."""

import functools
import gc
import importlib
from collections.abc import Sequence
from types import ModuleType

import httpx2

from nodkey.errors import Conflict
from nodkey.models.dialect import CONTEXT_FULL, Dialect, Json, Service, json_object, serialise
from nodkey.models.settings import ModelSettings
from nodkey.planner import PlannerError

RETRIES = 4
CONNECT_SECONDS = 10
DETAIL_CHARACTERS = 300
# How the providers say that a conversation cannot continue. A new one can.
OUTGROWN = ("prompt is too long", "context length", "context window", "context size", "a different conversation")


class DirectEndpoint:
    """Importing an SDK takes seconds, so make this in a thread."""

    def __init__(self, dialect: Dialect, service: Service, settings: ModelSettings, seconds: float) -> None:
        self.service = service
        self._dialect = dialect
        self._settings = settings
        self._sdk = _load(settings.SDK)
        # Screenshots go to the address that the owner set: never after a redirect, nor from a local model via a proxy.
        http = self._sdk.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not settings.SELF_HOSTED)
        options = {
            "api_key": settings.key(),
            "base_url": settings.base_url,
            "timeout": httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
            "max_retries": RETRIES,
            "http_client": http,
        }
        try:
            self._client = settings.client(self._sdk, **options)
        except httpx2.InvalidURL as error:
            raise Conflict(f"The model's base_url is not an address: {error}") from None

    async def send(self, history: Sequence[Json]) -> Json:
        # The SDKs' typed methods would copy and encode every screenshot on the loop that sends the heartbeat.
        content = await serialise(self._dialect.request(self._settings, history))
        try:
            response = await self._client.post(self._dialect.PATH, cast_to=httpx2.Response, content=content)
        except self._sdk.APIStatusError as error:
            raise _refusal(error.status_code, error.body) from None
        except self._sdk.APIError:
            message = f"No answer from the model at {self._client.base_url.host}. Check the network and the address."
            raise PlannerError(message, code="provider_unreachable", retryable=True) from None
        return json_object(response.content, "The reply")

    async def close(self) -> None:
        await self._client.close()


@functools.cache
def _load(sdk: str) -> ModuleType:
    """An SDK defines thousands of classes, and a collection that walks them all halts every thread meanwhile."""
    gc.disable()
    try:
        return importlib.import_module(sdk)
    finally:
        gc.freeze()
        gc.enable()


def _refusal(status: int, body: object) -> PlannerError:
    for key in ("error", "message"):
        body = body.get(key, body) if isinstance(body, dict) else body
    detail = str(body)[:DETAIL_CHARACTERS]
    if status in (401, 403):  # Without the detail, which can quote the key.
        return PlannerError("The provider does not accept the API key for this model. Check both.", code="provider_key")
    if status == 413 or (status == 400 and any(sign in detail.lower() for sign in OUTGROWN)):
        return PlannerError(f"The conversation is more than the model can take: {detail}", code=CONTEXT_FULL)
    if status == 429:
        message = f"The provider's rate limit or quota is used up: {detail}"
        return PlannerError(message, code="provider_rate_limit", retryable=True)
    if status >= 500:
        message = f"The provider is overloaded or out of order (HTTP {status}). Try the task again later."
        return PlannerError(message, code="provider_unavailable", retryable=True)
    return PlannerError(f"The provider rejected the request (HTTP {status}): {detail}", code="provider_rejected")
