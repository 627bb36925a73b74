"""Stamps each answer to a tap with how things then stood, so that the page can drop a notice that no longer holds."""

import time
import zlib

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodkey.server.site import Site

LASTING = {"X-Moment": ""}  # For an answer that tells of what has happened, which stays true.


def moment(site: Site) -> str:
    """The time, and a mark that differs once anything that a notice may speak of does."""
    facts: list[object] = [site.board.status.connected, site.capture.problem()]
    facts += [dict(site.live.faults), site.presses.is_held]
    if run := site.runs.current:
        facts += [run.id, run.state, run.card and run.card.expires, run.dialogue.question and run.dialogue.question.id]
    return f"{time.time():.6f} {zlib.crc32(repr(facts).encode()):x}"


class MomentStamper:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).setdefault("X-Moment", moment(self._site))
            await send(message)

        is_tap = scope.get("method") == "POST" and scope["path"].startswith("/ui/")
        await self._app(scope, receive, stamped if is_tap else send)
