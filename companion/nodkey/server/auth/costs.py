"""What the door lets requests cost: places, memory and time on the loop. A request to stop needs no share."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress

from fastapi import Request

from nodkey.config.tables import MAX_REQUEST_BYTES
from nodkey.core.attachment import MAX_FILE_BYTES
from nodkey.core.caller import Caller, Role
from nodkey.core.errors import Conflict
from nodkey.server.bodies import Pool, check_json_cost, read_body
from nodkey.server.refusals import TooLarge, TooMany

OPEN_FOR_A_TOKEN = 80
OPEN_FOR_A_ROLE = 96
BUFFERED_FOR_A_TOKEN = 2 * MAX_REQUEST_BYTES
BUFFERED_FOR_A_ROLE = 3 * MAX_REQUEST_BYTES
SMALL_BODY_BYTES = 4096
UPLOAD_BYTES = MAX_FILE_BYTES * 3 // 2  # Base64 adds a third, and a form's escapes a little more.

# A batch of the longest drags has 8,200 JSON values and 450 keys.
MAX_VALUES = 10_000
MAX_KEYS = 1_000

FORM = "application/x-www-form-urlencoded"
TAKING_FILES = re.compile(r"/(v1|ui)/(runs|routines/[^/]+/preview)")
HALTING = re.compile(r"/(v1|ui)/(stop|runs/\w+/(pause|cancel|grant|revoke_grant)|tokens/\w+/revoke)")


class TurnQueue:
    """Lets one waiter go on for each pass of the loop, so that a crowd's work never comes between two heartbeats."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def wait(self) -> None:
        async with self._lock:
            await asyncio.sleep(0)


class RequestCosts:
    def __init__(self, is_busy: Callable[[], bool]) -> None:
        self._is_busy = is_busy
        self._uploads = Pool(1, 2, _too_many)
        # By role, so that no number of agents can shut the owner out.
        self._open = {role: Pool(OPEN_FOR_A_TOKEN, OPEN_FOR_A_ROLE, _too_many) for role in Role}
        self._buffered = {role: Pool(BUFFERED_FOR_A_TOKEN, BUFFERED_FOR_A_ROLE, _too_many) for role in Role}

    async def read(self, request: Request, caller: Caller | None, held: ExitStack) -> bytes:
        """The body. What the request takes from the pools goes back when `held` closes."""
        headers = request.headers
        is_large = int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES
        if caller and caller.is_operator and is_large and TAKING_FILES.fullmatch(request.scope["path"]):
            return await self._read_upload(request, caller, held)
        if caller and ("transfer-encoding" in headers or int(headers.get("content-length", 0)) > SMALL_BODY_BYTES):
            self._take_place(request, caller, held)
            take = held.enter_context(self._buffered[caller.role].share(caller.id))
            too_large = TooLarge(f"A request may carry at most {MAX_REQUEST_BYTES // 2**20} MiB.")
            return await read_body(request, MAX_REQUEST_BYTES, too_large, take)
        too_large = TooLarge(f"A request with no token may carry at most {SMALL_BODY_BYTES // 1024} KiB.")
        body = await read_body(request, SMALL_BODY_BYTES, too_large, lambda size: None)
        if caller and not _halts(request.scope["path"], body):
            self._take_place(request, caller, held)
        return body

    async def _read_upload(self, request: Request, caller: Caller, held: ExitStack) -> bytes:
        """To parse so much could hold up a run's heartbeat, so it is taken only between runs."""
        self._take_place(request, caller, held)
        held.enter_context(self._uploads.share(caller.id))(1)
        too_large = TooLarge(f"The files of one request may have at most {MAX_FILE_BYTES // 10**6} MB.")
        body = await read_body(request, UPLOAD_BYTES, too_large, lambda size: None)
        if self._is_busy():
            raise Conflict("A run is under way. Send a file of this size after it.", code="busy", retryable=True)
        return body

    def _take_place(self, request: Request, caller: Caller, held: ExitStack) -> None:
        take = held.enter_context(self._open[caller.role].share(caller.id))
        take(1)
        request.state.holder = caller.id


def _halts(path: str, body: bytes) -> bool:
    if path != "/mcp":
        return bool(HALTING.fullmatch(path))
    with suppress(ValueError, RecursionError):
        match json.loads(body):
            case {"method": "tools/call", "params": {"name": "stop"}}:
                return True
    return False


def is_form(request: Request) -> bool:
    kind = request.headers.get("content-type", "").lower()
    return kind.startswith(FORM) and "json" not in kind


def check_parsing_cost(request: Request, body: bytes) -> None:
    if not is_form(request):
        check_json_cost(body, MAX_VALUES, MAX_KEYS)


def _too_many() -> TooMany:
    return TooMany("Too many requests, or too large ones, are open at once. Wait for one to end, or close a stream.")
