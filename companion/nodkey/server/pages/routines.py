"""List, edit, record and delete routines."""

import asyncio

from fastapi import APIRouter, Request, Response

from nodkey.errors import Conflict, Invalid
from nodkey.run.routines import Recording, Routines
from nodkey.server.pages.forms import form, go_to, page
from nodkey.server.site import OPERATORS_ONLY, TheControl

EXAMPLE = 'title = "Save the document"\n\n[[steps]]\nclick = "File"\n\n[[steps]]\nclick = "Save"\n'

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/routines")
async def routines(request: Request, control: TheControl) -> Response:
    return page(request, "routines.html", routines=await Routines(control).summaries())


@router.get("/routines/edit")
async def edit(request: Request, control: TheControl, name: str = "") -> Response:
    text = await asyncio.to_thread(control.launcher.routines.text, name) if name else EXAMPLE
    return page(request, "routine.html", name=name, text=text)


@router.post("/ui/routines")
async def save(request: Request, control: TheControl) -> Response:
    fields, folder = await form(request), control.launcher.routines
    name = fields.get("name", "")
    if "new" in fields and name in await asyncio.to_thread(folder.names):
        raise Conflict(f"There is already a routine named {name!r}.")
    await asyncio.to_thread(folder.save, name, fields.get("text", ""))
    return go_to("/routines")


@router.post("/ui/routines/{name}/delete")
async def delete(name: str, control: TheControl) -> Response:
    await asyncio.to_thread(control.launcher.routines.delete, name)
    return go_to("/routines")


@router.post("/ui/recordings/{run_id}")
async def record(run_id: str, request: Request, control: TheControl) -> Response:
    fields = await form(request)
    pairs = [line.partition("=") for line in fields.get("parameters", "").splitlines() if line.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise Invalid("Write each parameter on its own line, as name = the text that was typed.")
    parameters = {name.strip(): value.strip() for name, _, value in pairs}
    await Routines(control).record(run_id, Recording(name=fields.get("name", ""), parameters=parameters))
    return go_to("/routines")
