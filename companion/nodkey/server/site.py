"""What the routes share, and the dependencies that hand it to them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol

from fastapi import Depends, Request

from nodkey.alerts import Alerts
from nodkey.record.tokens import Caller, Tokens
from nodkey.run.control import Control
from nodkey.server.pages.live_view import LiveView

STREAM_TURN_SECONDS = 0.005


class Simulator(Protocol):
    async def press(self, button: Literal["arm", "stop"]) -> None: ...

    async def host(self) -> dict[str, Any]: ...


@dataclass
class Site:
    control: Control
    tokens: Tokens
    alerts: Alerts
    names: tuple[str, ...] = ()  # The host names to answer to, besides localhost and addresses.
    simulator: Simulator | None = None
    live_view: LiveView = field(default_factory=LiveView)
    stream_turn: asyncio.Lock = field(default_factory=asyncio.Lock)


# These are coroutines so that FastAPI calls them on the loop, and never behind a busy thread.
async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _control(request: Request) -> Control:
    return (await _site(request)).control


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _operator(request: Request) -> Caller:
    caller = await _caller(request)
    caller.require_operator()
    return caller


async def _still_admitted(request: Request) -> Callable[[], Awaitable[bool]]:
    """For a stream, which would otherwise outlive its token and hold up a shutdown."""
    site = await _site(request)

    async def check() -> bool:
        # One change wakes every stream. They take turns, or all their work would come before the next heartbeat.
        async with site.stream_turn:
            await asyncio.sleep(STREAM_TURN_SECONDS)
            return not site.control.closing and await site.tokens.caller(request.state.token) is not None

    return check


StillAdmitted = Annotated[Callable[[], Awaitable[bool]], Depends(_still_admitted)]
TheSite = Annotated[Site, Depends(_site)]
TheControl = Annotated[Control, Depends(_control)]
Anyone = Annotated[Caller, Depends(_caller)]
Operator = Annotated[Caller, Depends(_operator)]
OPERATORS_ONLY = [Depends(_operator)]
