"""Every request passes here first: host, origin, token, CSRF and cost."""

import asyncio
import hashlib
import hmac
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodkey.access.tokens import digest
from nodkey.core.caller import Caller
from nodkey.core.errors import Forbidden, NodkeyError, Unavailable
from nodkey.server.auth.costs import RequestCosts, TurnQueue, check_parsing_cost
from nodkey.server.auth.origin import check_place, see_through_proxy
from nodkey.server.refusals import TooMany, Unauthorized, respond
from nodkey.server.site import Site

COOKIE = "nodkey"
PUBLIC = ("/v1/health", "/pair", "/trust", "/trust/nodkey.crt")
STOPS = ("/v1/stop", "/ui/stop")
STOP_LOOKUP_SECONDS = 0.025
WRONG_TOKENS_A_MINUTE = 30  # For each client.
CLIENTS_REMEMBERED = 256
UNKNOWN_TOKEN = (
    "This token is unknown or was revoked, or is off since a restore. Pair again, or get a new token under Set-up."
)
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",  # Keeps nginx from holding back the event stream.
}


def csrf_token(token: str) -> str:
    return hmac.new(token.encode(), b"csrf", hashlib.sha256).hexdigest()


class Door:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site
        # The settings as at the start, since a change in the midst of a run must not cut a phone off from STOP.
        self._server = site.settings.server
        self._clock: Callable[[], float] = site.clock
        self._admitted: dict[str, Caller] = {}
        self._wrong_at: dict[str, deque[float]] = {}
        self._costs = RequestCosts(lambda: site.runs.is_busy)
        self._turns = TurnQueue()
        self._stop_turns = TurnQueue()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        turns = self._stop_turns if scope["path"] in STOPS else self._turns

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)
            if message.get("more_body") or ("headers" in message and "content-length" not in Headers(scope=message)):
                await turns.wait()  # Before a stream makes its next part, or its first.

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        request = Request(scope, receive)
        caller = None
        with ExitStack() as held:
            try:
                await turns.wait()
                see_through_proxy(request, self._server.public_url)
                check_place(request, self._server, self._site.names)
                if scope["path"] not in PUBLIC and not scope["path"].startswith("/static/"):
                    await self._admit(request)
                    caller = request.state.caller
                body = await self._costs.read(request, caller, held)
                await turns.wait()
                check_parsing_cost(request, body)
            except NodkeyError as error:
                return await respond(request, error)(scope, receive, send_with_headers)
            except ClientDisconnect:
                return None
            unread: list[Message] = [{"type": "http.request", "body": body}]
            return await self._app(scope, replay, send_with_headers)

    async def _admit(self, request: Request) -> None:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        by_cookie = scheme.lower() != "bearer"
        token = request.cookies.get(COOKIE, "") if by_cookie else bearer.strip()
        if not token:
            raise Unauthorized("This device is not paired. Open the front page to pair it, or send a token.")
        caller = await self._look_up(token, stopping=request.scope["path"] in STOPS)
        if caller is None:
            self._count_wrong_token(request.client.host if request.client else "")
            raise Unauthorized(UNKNOWN_TOKEN)
        claimed = request.headers.get("x-csrf-token", "").encode()
        request.state.csrf = csrf_token(token)
        if by_cookie and request.method != "GET" and not hmac.compare_digest(claimed, request.state.csrf.encode()):
            raise Forbidden("This page is out of date. Load it again.", code="wrong_csrf_token")
        request.state.caller = caller
        request.state.token = token

    def _count_wrong_token(self, client: str) -> None:
        """A right token is never refused, so that guessing cannot lock the owner out of STOP."""
        times = self._wrong_at.pop(client, deque(maxlen=WRONG_TOKENS_A_MINUTE))
        self._wrong_at[client] = times
        if len(self._wrong_at) > CLIENTS_REMEMBERED:
            del self._wrong_at[next(iter(self._wrong_at))]
        if len(times) == WRONG_TOKENS_A_MINUTE and self._clock() - times[0] < 60:
            raise TooMany(f"More than {WRONG_TOKENS_A_MINUTE} wrong tokens came in a minute.")
        times.append(self._clock())

    async def _look_up(self, token: str, stopping: bool) -> Caller | None:
        """For STOP, a token that was good before is good enough while the disk hangs."""
        known = self._admitted.get(digest(token)) if stopping else None
        try:
            async with asyncio.timeout(STOP_LOOKUP_SECONDS if known else None):
                caller = await self._site.tokens.caller(token)
        except (TimeoutError, Unavailable):
            if known is None:
                raise
            return known
        if caller:
            self._admitted[digest(token)] = caller
        else:
            self._admitted.pop(digest(token), None)
        return caller
