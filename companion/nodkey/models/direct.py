"""Sends a conversation to its provider through that provider's SDK."""

from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Protocol
from urllib.request import getproxies

import httpx2

from nodkey.config.providers import ModelSettings
from nodkey.core.client_tls import for_https
from nodkey.core.errors import Conflict, NodkeyError
from nodkey.core.planner import PlannerError
from nodkey.models import failures, sdk
from nodkey.models.dialect import Dialect, Json, Role, Service, json_object, serialise, upload_in_pieces

RETRIES = 4
CONNECT_SECONDS = 10
NEVER_CONNECTED = ("connect_tcp.failed", "start_tls.failed")  # The endings of httpcore's trace events.


class AttemptMeter(Protocol):
    """Hears of each attempt that the SDK makes."""

    async def sending(self) -> None:
        """Raises NodkeyError to forbid the attempt."""

    def unbilled(self) -> None:
        """The provider refused the attempt, or never got it."""


# Requests at the same time share one client and its hooks, so each finds its own meter here.
_meter: ContextVar[AttemptMeter | None] = ContextVar("meter")


class DirectEndpoint:
    """Importing an SDK takes a while, so make this in a thread."""

    def __init__(self, dialect: Dialect, service: Service, settings: ModelSettings, seconds: float) -> None:
        self.service = service
        self._dialect = dialect
        self._settings = settings
        self._seconds = seconds
        self._sdk = sdk.load(dialect.SDK)
        # Screenshots go to the address that the owner set: never after a redirect, nor from a local model via a proxy.
        http = self._sdk.DefaultAsyncHttpxClient(
            follow_redirects=False, trust_env=not settings.SELF_HOSTED, verify=for_https()
        )
        http.event_hooks["request"] += [upload_in_pieces, _meter_request]
        http.event_hooks["response"] += [self._wait_only_within_the_deadline, _meter_response]
        options = {
            "api_key": settings.key(),
            "base_url": settings.base_url,
            # Every attempt to connect must fail before the deadline, which could not name the cause.
            "timeout": httpx2.Timeout(seconds, connect=min(CONNECT_SECONDS, seconds / 2 / (RETRIES + 1))),
            "max_retries": RETRIES,
            "http_client": http,
        }
        try:
            self._client = dialect.client(self._sdk, settings, **options)
        except httpx2.InvalidURL as error:
            raise Conflict(f"The model's address cannot be used: {error}") from None

    async def send(self, history: Sequence[Json], role: Role = "planner", meter: AttemptMeter | None = None) -> Json:
        _meter.set(meter)
        # The SDKs' typed methods would copy and encode every screenshot on the loop that sends the heartbeat.
        write = self._dialect.request if role == "planner" else self._dialect.review_request
        content = await serialise(write(self._settings, history))
        try:
            response = await self._client.post(self._dialect.PATH, cast_to=httpx2.Response, content=content)
        except self._sdk.APIStatusError as error:
            raise failures.refusal(error.response, self._settings.key()) from None
        except self._sdk.APIError as error:
            if isinstance(error.__cause__, NodkeyError):  # An SDK takes the meter's refusal for a broken connection.
                raise error.__cause__ from None
            raise self._unreachable(error) from None
        return json_object(response.content, f"The reply from {self._client.base_url.host}")

    async def close(self) -> None:
        await self._client.close()

    async def _wait_only_within_the_deadline(self, response: httpx2.Response) -> None:
        """An SDK would sleep for as long as it is asked to, and the owner would hear only of a timeout."""
        with suppress(ValueError):
            if float(response.headers.get("retry-after", 0)) >= self._seconds:
                response.headers["x-should-retry"] = "false"

    def _unreachable(self, error: Exception) -> PlannerError:
        url = self._client.base_url
        why = failures.no_answer(error)
        if not self._settings.SELF_HOSTED and getproxies().keys() & {url.scheme, "all"}:
            why += " A web proxy is set in this box's environment, so the fault may be there."
        message = f"No answer from the model at {url.netloc.decode()}. {why}"
        return PlannerError(message, code="provider_unreachable", retryable=True)


async def _meter_request(request: httpx2.Request) -> None:
    meter = _meter.get()
    if not meter:
        return

    async def trace(event: str, details: object) -> None:
        if event.endswith(NEVER_CONNECTED):
            meter.unbilled()

    await meter.sending()
    request.extensions["trace"] = trace


async def _meter_response(response: httpx2.Response) -> None:
    meter = _meter.get()
    if meter and not response.is_success:
        meter.unbilled()
