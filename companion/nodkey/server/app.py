"""Puts the routes together."""

import asyncio
import gc
import importlib
from functools import cache
from types import ModuleType
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from nodkey.core import bundled
from nodkey.server import refusals
from nodkey.server.api import routines as routines_api
from nodkey.server.api import runs, settings, simulator
from nodkey.server.auth import pairing
from nodkey.server.auth.door import Door
from nodkey.server.auth.revoked_requests import EndRevokedRequests
from nodkey.server.pages import (
    authority,
    history,
    manual,
    measure,
    pictures,
    regions,
    routines,
    run,
    setup,
    table,
    taps,
)
from nodkey.server.pages.moment import MomentStamper
from nodkey.server.pages.templates import preload
from nodkey.server.site import Site

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": refusals.Refusal} for status in refusals.STATUSES.values()
}


class App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The door checks tokens, not the routes, so FastAPI does not know of them."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}


@cache
def _load_mcp() -> ModuleType:
    module = importlib.import_module("nodkey.server.mcp.route")
    gc.freeze()  # As at start-up: every full collection would otherwise hold the loop to look through the SDK.
    return module


class _McpOnFirstUse:
    """The MCP SDK takes 28 MB, which an owner with no agent need not give it."""

    def __init__(self, site: Site) -> None:
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        module = await asyncio.to_thread(_load_mcp)
        await module.McpRoute(self._site)(scope, receive, send)


def create_app(site: Site) -> FastAPI:
    app = App(
        title="Nodkey",
        version="1",
        openapi_url="/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.site = site
    for module in (runs, routines_api, settings):
        app.include_router(module.router, responses=REFUSALS)
    for module in (regions, manual, run, history, routines, table, setup, measure, pictures, pairing, authority, taps):
        app.include_router(module.router, include_in_schema=False)
    if site.simulator:
        app.include_router(simulator.router(site.simulator))
    app.router.routes.append(Route("/mcp", _McpOnFirstUse(site), methods=["POST"]))
    app.mount("/static", StaticFiles(directory=bundled.WEB / "static"))
    app.add_middleware(taps.TapTracker)
    app.add_middleware(MomentStamper, site=site)
    app.add_middleware(EndRevokedRequests, tokens=site.tokens)
    app.add_middleware(Door, site=site)
    refusals.install(app)
    preload()
    app.openapi()  # Built on first use, the document would hold up the heartbeat.
    return app
