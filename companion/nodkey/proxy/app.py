"""Holds the provider's key for many appliances.

An appliance sends its whole conversation each time, and the proxy adds the key, model, tools and instructions.
Nothing is kept between requests.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.requests import ClientDisconnect

from nodkey.config.providers import ModelSettings
from nodkey.config.proxy_server import ProxyServerSettings
from nodkey.core.errors import Conflict, Invalid, NodkeyError
from nodkey.core.setting_names import listed
from nodkey.core.strict_model import StrictModel
from nodkey.models.dialect import CONTEXT_FULL, Json, Role, checked, json_object, serialise
from nodkey.models.prices import TokenCounts
from nodkey.models.providers import PROVIDERS, incomplete, open_direct
from nodkey.proxy.allowance import MAX_AT_ONCE, RateLimited
from nodkey.proxy.hosts import Hosts
from nodkey.proxy.ledger import Ledger, OwnLedger
from nodkey.proxy.spending import Bill, DailyCap
from nodkey.server.bodies import Pool, check_json_cost, read_body

MAX_REQUEST_BYTES = 24_000_000
MAX_BUFFERED_BYTES = 20 * MAX_REQUEST_BYTES
MAX_VALUES = 200_000
# Each open request has a connection to the provider too, and all of them must fit in 1,024 files.
MAX_OPEN_REQUESTS = 384
MAX_CONNECTIONS = 512
# The HTTP status of each error code. Any other code is the provider's failure.
STATUS = {
    "unauthorized": 401,
    "wrong_state": 409,
    CONTEXT_FULL: 413,
    "invalid": 422,
    "rate_limited": 429,
    "daily_cap": 429,
    "disconnected": 499,
    "internal": 500,
    "limits_unavailable": 503,
    "provider_timeout": 504,
}
# These libraries' debug lines can quote a request or a reply.
LIBRARY_LOGS = ("httpx2", "httpcore2", *(provider.SDK for provider in PROVIDERS.values()))

log = logging.getLogger("nodkey.proxy")


class _Conversation(StrictModel):
    provider: str
    history: Annotated[list[Json], Field(min_length=1, fail_fast=True)]
    role: Role = "planner"


@dataclass
class _LogEntry:
    """All that is ever logged about a request."""

    host: str = "-"
    tokens: TokenCounts = field(default_factory=TokenCounts)
    error: str = "-"


class _Proxy:
    def __init__(self, settings: ProxyServerSettings, data_dir: Path, clock: Callable[[], float]) -> None:
        self._settings = settings
        self._hosts = Hosts(data_dir)
        self._clock = clock
        self._ledger = _ledger(settings, data_dir, clock)
        self._parsing = asyncio.Lock()  # One at a time, since each makes copies of its body.
        self._open = Pool(MAX_AT_ONCE + 1, MAX_OPEN_REQUESTS, _busy)  # The ledger itself refuses the one too many.
        self._buffered = Pool(MAX_AT_ONCE * MAX_REQUEST_BYTES, MAX_BUFFERED_BYTES, _busy)
        model = _chosen_model(settings)
        self._endpoint = open_direct(settings.provider, model, settings.timeout_seconds)
        price = self._endpoint.service.price
        dialect = PROVIDERS[settings.provider]
        self._cap = DailyCap(self._ledger, settings.dollars_a_day, price, dialect, model)

    @contextlib.asynccontextmanager
    async def lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        yield
        await self._endpoint.close()
        await self._ledger.close()

    async def service(self, request: Request) -> Response:
        async def describe(request: Request, entry: _LogEntry) -> Json:
            return self._endpoint.service.model_dump()

        return await self._serve(request, describe)

    async def turn(self, request: Request) -> Response:
        return await self._serve(request, self._relay)

    async def _serve(self, request: Request, work: Callable[[Request, _LogEntry], Awaitable[Json]]) -> Response:
        entry = _LogEntry()
        began = self._clock()
        try:
            entry.host = await self._authenticate(request)
            with self._open.share(entry.host) as take:
                take(1)
                request.state.holder = entry.host
                async with self._ledger.admit(entry.host), asyncio.timeout(self._settings.timeout_seconds):
                    return Response(await serialise(await work(request, entry)), media_type="application/json")
        except Exception as error:  # Never left to the web server, whose traceback could quote the conversation.
            refusal = self._refusal(error)
            entry.error = type(error).__name__ if refusal.code == "internal" else refusal.code
            return _error_response(refusal)
        finally:
            counts = " ".join(f"{kind}={count}" for kind, count in entry.tokens._asdict().items())
            log.info("host=%s ms=%d %s error=%s", entry.host, (self._clock() - began) * 1000, counts, entry.error)

    async def _authenticate(self, request: Request) -> str:
        host_id: str = request.path_params["host_id"]
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not await asyncio.to_thread(self._hosts.admits, host_id, token):
            message = "The token is revoked, or is not this host id's. Make one with `nodkey proxy add`."
            raise NodkeyError(message, code="unauthorized")
        return host_id

    async def _relay(self, request: Request, entry: _LogEntry) -> Json:
        with self._buffered.share(entry.host) as take:
            conversation, highest_cost = await self._read(request, take)
            async with self._cap.reserving(entry.host, highest_cost) as bill:
                reply = await self._ask(conversation, request, entry, bill)
                bill.used = entry.tokens
                return reply

    async def _read(self, request: Request, take: Callable[[int], None]) -> tuple[_Conversation, int]:
        """The conversation, and the most that it can cost."""

        def parse() -> tuple[_Conversation, int]:
            check_json_cost(body, MAX_VALUES, MAX_VALUES)
            conversation = checked(_Conversation, json_object(body, "The request"), "request")
            if conversation.provider != self._settings.provider:
                raise Conflict(f"The provider is now {self._settings.provider}. Start the task again.")
            return conversation, self._cap.highest_cost(conversation.history)

        too_large = NodkeyError(f"A request is at most {MAX_REQUEST_BYTES:,} bytes.", code=CONTEXT_FULL)
        body = await read_body(request, MAX_REQUEST_BYTES, too_large, take)
        async with self._parsing:
            return await asyncio.to_thread(parse)

    async def _ask(self, conversation: _Conversation, request: Request, entry: _LogEntry, bill: Bill) -> Json:
        asking = asyncio.ensure_future(self._endpoint.send(conversation.history, conversation.role, bill))
        leaving = asyncio.ensure_future(request.receive())  # STOP on the appliance should stop the spending too.
        try:
            await asyncio.wait((asking, leaving), return_when=asyncio.FIRST_COMPLETED)
            if not asking.done():
                raise ClientDisconnect
            reply = asking.result()
            entry.tokens = PROVIDERS[conversation.provider].tokens(reply)
        except Invalid:
            raise NodkeyError("The provider's reply is malformed.", code="provider_malformed", retryable=True) from None
        finally:
            asking.cancel()
            leaving.cancel()
        return reply

    def _refusal(self, error: Exception) -> NodkeyError:
        match error:
            case NodkeyError():
                return error
            case TimeoutError():
                message = f"The model did not answer within {self._settings.timeout_seconds:g} s."
                return NodkeyError(message, code="provider_timeout", retryable=True)
            case ClientDisconnect():
                return NodkeyError("The appliance hung up.", code="disconnected")
        return NodkeyError("It failed unexpectedly. Its log names the error.", code="internal")


def create_app(settings: ProxyServerSettings, data_dir: Path, clock: Callable[[], float] = time.monotonic) -> FastAPI:
    proxy = _Proxy(settings, data_dir, clock)
    for name in LIBRARY_LOGS:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    app = FastAPI(lifespan=proxy.lifespan, openapi_url=None)
    app.add_route("/v1/health", lambda request: JSONResponse({"status": "ok"}))
    app.add_route("/v1/hosts/{host_id}/service", proxy.service)
    app.add_route("/v1/hosts/{host_id}/turns", proxy.turn, ["POST"])
    return app


def _ledger(settings: ProxyServerSettings, data_dir: Path, clock: Callable[[], float]) -> Ledger:
    if settings.redis_url is None:
        return OwnLedger(data_dir, settings.requests_per_minute, clock)
    from nodkey.proxy.shared_ledger import SharedLedger  # Only a proxy with Redis gives memory to the library.

    return SharedLedger(settings.redis_url.get_secret_value(), settings.requests_per_minute)


def _busy() -> RateLimited:
    return RateLimited("what the proxy can hold at once", 1)


def _error_response(error: NodkeyError) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}
    if isinstance(error, RateLimited):
        headers["Retry-After"] = str(math.ceil(error.seconds))
    elif error.code == "limits_unavailable":
        headers["Retry-After"] = "1"
    return JSONResponse(error.as_json(), STATUS.get(error.code, 502), headers)


def _chosen_model(settings: ProxyServerSettings) -> ModelSettings:
    model: ModelSettings = getattr(settings, settings.provider)  # If it is None, `incomplete` says so.
    table = f"[{settings.provider}] in proxy.toml"
    if lack := incomplete(settings.provider, model, lambda *keys: f"{listed(keys)} under {table}"):
        raise Invalid(lack)
    return model
