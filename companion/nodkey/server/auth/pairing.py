"""Turns a one-time code into a paired phone."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from nodkey.server.auth.door import COOKIE
from nodkey.server.pages.forms import form
from nodkey.server.pages.templates import render
from nodkey.server.site import TheSite

COOKIE_SECONDS = 400 * 86_400  # The longest that browsers keep one.

router = APIRouter()


@router.get("/pair")
async def offer(code: str = "") -> Response:
    """Only asks, because a scanner's link preview must not spend the code."""
    return HTMLResponse(render("pair.html", code=code))


@router.post("/pair")
async def pair(request: Request, site: TheSite) -> Response:
    fields = await form(request)
    token = await site.tokens.pair(fields.get("code", ""), fields.get("name", "").strip()[:40] or "Phone")
    response = RedirectResponse("/", 303)
    # Lax, so that the link in a notification opens the page. Nothing changes on a GET.
    response.set_cookie(
        COOKIE, token, COOKIE_SECONDS, secure=request.url.scheme == "https", httponly=True, samesite="lax"
    )
    return response
