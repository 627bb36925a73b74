"""The page for a device that has no token."""

import secrets
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from nodkey.access.presses import WAIT_SECONDS
from nodkey.core.errors import Conflict, NodkeyError, Unavailable
from nodkey.core.plain import plain
from nodkey.server.auth.door import COOKIE
from nodkey.server.pages.commands import command
from nodkey.server.pages.forms import form
from nodkey.server.pages.templates import render
from nodkey.server.site import Site, TheSite

COOKIE_SECONDS = 400 * 86_400  # The longest that browsers keep one.
DEVICE_COOKIE = "nodkey-device"
DEVICE_BYTES = 32
DEFAULT_NAME = "Phone"
ENDING_TOLD_SECONDS = 60  # Past the time at which the request was due.
RIVAL = "Another device is waiting to be paired. Do not press ARM for this one until this page asks you to."

router = APIRouter()


@router.get("/pair")
async def offer(request: Request, site: TheSite, code: str = "", name: str = "") -> Response:
    """With a code the page only asks, because a scanner's link preview must not spend the code."""
    device = _device(request)
    if not code:
        if token := await site.pairings.collect(device):
            return _paired(request, token, "/setup/guide")
        if "x-waiting" in request.headers and site.pairings.waits(device):
            return Response(status_code=204)
        if await site.tokens.caller(request.cookies.get(COOKIE, "")):
            return RedirectResponse("/", 303)
    return await _page(request, site, device, code, name)


@router.post("/pair")
async def pair(request: Request, site: TheSite) -> Response:
    fields = await form(request)
    device = _device(request)
    name = _name(fields.get("name", ""))
    if (code := fields.get("code")) and (token := await site.pairings.redeem(device, code, name)):
        return _paired(request, token, "/")
    try:
        await site.pairings.ask(device, name)
    except (Conflict, Unavailable) as error:
        return await _page(request, site, device, name=name, refusal=error)
    # The name is in the address, so that the form has it again if no press comes.
    query = f"?{urlencode({'name': name})}" if name != DEFAULT_NAME else ""
    return _with_device_cookie(request, RedirectResponse(f"/pair{query}", 303), device)


async def _page(
    request: Request, site: Site, device: str, code: str = "", name: str = "", refusal: NodkeyError | None = None
) -> Response:
    first = not (code or site.simulator) and await site.pairings.is_first()
    trouble = refusal.message if refusal else ""
    if not (refusal or code):
        trouble = _last_ending(site, device) or (_obstacle(site, device) if first else "")
    html = render(
        "pair.html",
        code=code,
        name=_name(name),
        first=first,
        restored=first and any(each.held for each in await site.tokens.listed()),
        waiting=not code and site.pairings.waits(device),
        seconds=WAIT_SECONDS,
        trouble=trouble,
        command=command("pair", site.data_dir),
        secure=request.url.scheme == "https",
    )
    return _with_device_cookie(request, HTMLResponse(html, 409 if refusal else 200), device)


def _last_ending(site: Site, device: str) -> str:
    """Why this device's request has just come to nothing."""
    asked = site.pairings.request_of(device)
    return asked.message if asked and site.clock() < asked.expires + ENDING_TOLD_SECONDS else ""


def _obstacle(site: Site, device: str) -> str:
    """What would now keep this device from asking for a press."""
    if site.pairings.has_rival(device):
        return RIVAL
    try:
        site.presses.require_free(device)
    except NodkeyError as error:
        return error.message
    return ""


def _name(text: str) -> str:
    return plain(text.strip())[:40] or DEFAULT_NAME


def _device(request: Request) -> str:
    known = request.cookies.get(DEVICE_COOKIE, "")
    return known if len(known) == 2 * DEVICE_BYTES else secrets.token_hex(DEVICE_BYTES)


def _with_device_cookie(request: Request, response: Response, device: str) -> Response:
    response.set_cookie(DEVICE_COOKIE, device, path="/pair", secure=request.url.scheme == "https", httponly=True)
    return response


def _paired(request: Request, token: str, to: str) -> Response:
    response = RedirectResponse(to, 303)
    # Lax, so that the link in a notification opens the page. No GET acts for the holder of this cookie.
    response.set_cookie(
        COOKIE, token, COOKIE_SECONDS, secure=request.url.scheme == "https", httponly=True, samesite="lax"
    )
    return response
