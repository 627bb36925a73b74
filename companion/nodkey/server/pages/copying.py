"""Copy from the screen: the owner marks a part of a still or of a recorded frame, and gets its text."""

import time

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from nodkey.config.redaction import MARK, Redactor
from nodkey.core.actions import Box
from nodkey.core.errors import Invalid, NotFound
from nodkey.core.frame import Frame
from nodkey.scene.secret_masking import MaskingReader, RecentSecrets
from nodkey.server.pages.copier import Copier, TheCopier
from nodkey.server.pages.forms import form, page, whole_number
from nodkey.server.pages.pictures import find_frame
from nodkey.server.site import OPERATORS_ONLY, Site, TheSite

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/copy")
async def take_still(site: TheSite, copier: TheCopier) -> Response:
    """The owner marks a still, so what is read is what was marked, whatever the screen does meanwhile."""
    frame = await site.capture.next(time.monotonic())
    copier.stills.append(frame)
    return RedirectResponse(f"/copy/{frame.digest}?still=true", 303)


@router.get("/copy/{digest}")
async def marking(digest: str, request: Request, site: TheSite, copier: TheCopier, still: bool = False) -> Response:
    return page(request, "copy.html", frame=await _frame(site, copier, digest), still=still)


@router.post("/ui/copy/{digest}")
async def read(digest: str, request: Request, site: TheSite, copier: TheCopier) -> Response:
    fields = await form(request)
    marked = Box(*(whole_number(fields, name) for name in Box._fields))
    if min(marked.width, marked.height) < 1:
        raise Invalid("The width and the height must be at least 1.")
    reader = MaskingReader(site.reader, Redactor(site.live.stored.secrets, site.alerts), RecentSecrets())
    lines = await copier.read(reader, await _frame(site, copier, digest), marked)
    return page(request, "copied.html", lines=lines, mask=MARK)


async def _frame(site: Site, copier: Copier, digest: str) -> Frame:
    try:
        return await find_frame(site, copier, digest)
    except NotFound as error:
        cure = "Take a new one with “Copy text” in manual control, or choose one in History."
        raise NotFound(f"Nodkey no longer has this picture. {cure} {error.message}") from None
