"""List, edit, record and delete routines."""

import asyncio

from fastapi import APIRouter, Request, Response

from nodkey.errors import Conflict, Invalid
from nodkey.routines.library import Recording
from nodkey.server.pages.forms import form, go_to, long_page, page
from nodkey.server.site import OPERATORS_ONLY, TheSite

EXAMPLE = 'title = "Save the document"\n\n[[steps]]\nclick = "File"\n\n[[steps]]\nclick = "Save"\n'

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/routines")
async def routines(request: Request, site: TheSite) -> Response:
    return long_page(request, "routines.html", routines=await site.library.summaries())


@router.get("/routines/edit")
async def edit(request: Request, site: TheSite, name: str = "") -> Response:
    text = await asyncio.to_thread(site.library.folder.text, name) if name else EXAMPLE
    return page(request, "routine.html", name=name, text=text)


@router.post("/ui/routines")
async def save(request: Request, site: TheSite) -> Response:
    fields, folder = await form(request), site.library.folder
    name = fields.get("name", "")
    if "new" in fields and name in await asyncio.to_thread(folder.names):
        raise Conflict(f"There is already a routine named {name!r}.")
    await asyncio.to_thread(folder.save, name, fields.get("text", ""))
    return go_to("/routines")


@router.post("/ui/routines/{name}/delete")
async def delete(name: str, site: TheSite) -> Response:
    await asyncio.to_thread(site.library.folder.delete, name)
    return go_to("/routines")


@router.post("/ui/recordings/{run_id}")
async def record(run_id: str, request: Request, site: TheSite) -> Response:
    fields = await form(request)
    pairs = [line.partition("=") for line in fields.get("parameters", "").splitlines() if line.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise Invalid("Write each parameter on its own line, as name = the text that was typed.")
    parameters = {name.strip(): value.strip() for name, _, value in pairs}
    await site.runs.recorded()
    await site.library.record(run_id, Recording(name=fields.get("name", ""), parameters=parameters))
    return go_to("/routines")
