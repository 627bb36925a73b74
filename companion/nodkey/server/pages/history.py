"""The record as pages and downloads."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from nodkey.record.history import LAST_ID
from nodkey.run.kinds import kind_of
from nodkey.server.api.runs import Cursor
from nodkey.server.pages import export
from nodkey.server.pages.forms import long_page, page
from nodkey.server.site import OPERATORS_ONLY, Operator, TheSite

RUNS_A_PAGE = 20
STEPS_A_PAGE = 25

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/history")
async def runs(request: Request, site: TheSite, before: Cursor = LAST_ID) -> Response:
    await site.runs.recorded()
    found, following = await site.history.runs(RUNS_A_PAGE, before)
    return page(request, "history.html", runs=found, following=following)


@router.get("/history/{run_id}")
async def run(run_id: str, request: Request, site: TheSite, caller: Operator, start: Cursor = 0) -> Response:
    await site.runs.recorded()
    found, end = await site.access.find(run_id, caller), start + STEPS_A_PAGE
    steps = await site.history.steps(run_id, start, end)
    return long_page(
        request,
        "run.html",
        run=found,
        kind=kind_of(found.planner),
        steps=steps,
        following=end if found.steps > end else None,
    )


@router.get("/history/{run_id}/export.{kind}")
async def download(run_id: str, kind: Literal["html", "jsonl"], site: TheSite) -> Response:
    await site.runs.recorded()
    found = await site.history.run(run_id)
    headers = {"Content-Disposition": f'attachment; filename="nodkey-{found.id}.{kind}"'}
    media_type = "text/html" if kind == "html" else "application/jsonl"
    return StreamingResponse(export.FORMATS[kind](site.history, found.id), media_type=media_type, headers=headers)
