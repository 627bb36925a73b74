"""List, edit, trust, record and delete routines, and steer one that has stopped."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from nodkey.core.errors import Invalid, NodkeyError, NotFound
from nodkey.routines import stops
from nodkey.routines.faults import explained
from nodkey.routines.file import RoutineFolder, digest
from nodkey.routines.library import Recording
from nodkey.server.pages.forms import done, form, go_to, long_page, page
from nodkey.server.pages.manual import pointed
from nodkey.server.refusals import respond
from nodkey.server.site import OPERATORS_ONLY, Live, Operator, TheSite

EXAMPLE = 'title = "Save the document"\n\n[[steps]]\nclick = "File"\n\n[[steps]]\nclick = "Save"\n'

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/routines")
async def routines(request: Request, site: TheSite) -> Response:
    folder = site.library.folder
    summaries = await site.library.summaries()
    faults = await asyncio.to_thread(
        lambda: {each.name: _fault_of(folder, each.name, each.problem) for each in summaries if each.problem}
    )
    strays = await asyncio.to_thread(folder.strays)
    return long_page(request, "routines.html", routines=summaries, faults=faults, strays=strays)


def _fault_of(folder: RoutineFolder, name: str, problem: str) -> str:
    text = ""
    try:
        text = folder.text(name)
        folder.versioned(name)
    except NodkeyError as error:
        return explained(error, name, text).words
    return problem


@router.get("/routines/edit")
async def edit(request: Request, site: TheSite, name: str = "") -> Response:
    """A routine that is gone opens as a new one, since the phone may hold a draft of it."""
    text, version = EXAMPLE, ""
    if name:
        with suppress(NotFound):
            text = await asyncio.to_thread(site.library.folder.text, name)
            version = digest(text)
    return page(request, "routine.html", name=name, text=text, digest=version)


@router.get("/routines/trust")
async def show_for_trust(request: Request, site: TheSite, name: str) -> Response:
    routine, version = await asyncio.to_thread(site.library.folder.versioned, name)
    return long_page(request, "routine_trust.html", name=name, routine=routine, digest=version)


@router.post("/ui/routines/{name}/trust")
async def trust(name: str, request: Request, site: TheSite, caller: Operator) -> Response:
    await site.library.trust(caller, name, (await form(request)).get("digest", ""))
    return go_to("/routines")


@router.post("/ui/routines/{name}/distrust")
async def distrust(name: str, site: TheSite, caller: Operator) -> Response:
    await site.library.distrust(caller, name)
    return go_to("/routines")


@router.post("/ui/replays/{run_id}/by_hand")
async def by_hand(run: Live, request: Request, caller: Operator) -> Response:
    fields = await form(request)
    if pointing := pointed(fields):
        gesture, place = pointing
        answer = " ".join([gesture.lower(), *map(str, place.values())])
    else:
        answer = f"{fields.get('gesture', '')} {fields.get('text', '')}"
    if stops.by_hand(answer) is None:
        raise Invalid("Mark the place on the picture, or give whole numbers for x and y.")
    run.steer(caller, answer, fields.get("question_id", ""))
    return done()


@router.post("/ui/routines")
async def save(request: Request, site: TheSite, caller: Operator) -> Response:
    fields = await form(request)
    name, text = fields.get("name", ""), fields.get("text", "")
    try:
        await site.library.save(caller, name, text, fields.get("replaces"))
    except Invalid as error:
        fault = await asyncio.to_thread(explained, error, name, text)
        refusal = respond(request, Invalid(fault.words))
        if fault.line:
            refusal.headers["X-Line"] = str(fault.line)
        return refusal
    return go_to("/routines")


@router.post("/ui/routines/{name}/delete")
async def delete(name: str, site: TheSite, caller: Operator) -> Response:
    await site.library.delete(caller, name)
    return go_to("/routines")


@router.post("/ui/recordings/{run_id}")
async def record(run_id: str, request: Request, site: TheSite, caller: Operator) -> Response:
    fields = await form(request)
    pairs = [line.partition("=") for line in fields.get("parameters", "").splitlines() if line.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise Invalid("Write each parameter on its own line, as name = the text that was typed or clicked.")
    parameters = {name.strip(): value.strip() for name, _, value in pairs}
    await site.runs.recorded()
    title = fields.get("title", "").strip() or None
    recording = Recording(name=fields.get("name", ""), parameters=parameters, title=title)
    await site.library.record(caller, run_id, recording)
    return go_to("/routines")
