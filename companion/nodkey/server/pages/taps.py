"""Knows which taps are being worked on, so that a page can tell slow work from a tap that was lost."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from nodkey.server.site import OPERATORS_ONLY

router = APIRouter(dependencies=OPERATORS_ONLY)


class TapTracker:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._under_way: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        tap = Headers(scope=scope).get("x-tap", "") if scope["type"] == "http" else ""
        scope["taps"] = self._under_way
        self._under_way.add(tap)
        try:
            await self._app(scope, receive, send)
        finally:
            self._under_way.discard(tap)


@router.get("/ui/taps/{tap}")
async def is_under_way(tap: str, request: Request) -> Response:
    return Response(status_code=202 if tap in request.scope["taps"] else 204)
