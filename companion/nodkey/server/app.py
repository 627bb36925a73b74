"""Puts the routes together."""

from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route

from nodkey import bundled
from nodkey.server import (
    api,
    history_pages,
    pairing,
    pictures,
    refusals,
    routine_pages,
    routines_api,
    run_page,
    setup_pages,
    simulator_api,
)
from nodkey.server.door import Door
from nodkey.server.mcp_route import McpRoute
from nodkey.server.site import Site
from nodkey.server.templates import preload

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": refusals.Refusal} for status in refusals.STATUSES.values()
}


class App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The door checks tokens, not the routes, so FastAPI does not know of them."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}


def create_app(site: Site) -> FastAPI:
    mcp = McpRoute(site.control)
    app = App(
        title="Nodkey",
        version="1",
        openapi_url="/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=mcp.lifespan,
    )
    app.state.site = site
    for module in (api, routines_api):
        app.include_router(module.router, responses=REFUSALS)
    for module in (run_page, history_pages, routine_pages, setup_pages, pictures, pairing):
        app.include_router(module.router, include_in_schema=False)
    if site.simulator:
        app.include_router(simulator_api.router(site.simulator))
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    app.mount("/static", StaticFiles(directory=bundled.WEB / "static"))
    app.add_middleware(Door, site=site)
    refusals.install(app)
    preload()
    app.openapi()  # Built on first use, it would hold up the heartbeat.
    return app
