"""The record as pages and downloads."""

import asyncio
from contextlib import suppress
from datetime import tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from nodkey.record import story
from nodkey.record.history import LAST_ID, StepRecord
from nodkey.run.kinds import kind_of
from nodkey.server.api.runs import Cursor
from nodkey.server.pages import export
from nodkey.server.pages.forms import long_page, page
from nodkey.server.site import OPERATORS_ONLY, Operator, TheSite

RUNS_A_PAGE = 20
STEPS_A_PAGE = 25
ENTRIES_A_PAGE = 100
Short = Annotated[str, Query(max_length=200)]

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/history")
async def runs(
    request: Request, site: TheSite, before: Cursor = LAST_ID, q: Short = "", outcome: Short = ""
) -> Response:
    await site.runs.recorded()
    found, following = await site.search.find(RUNS_A_PAGE, before, q, outcome)
    asked = {"q": q, "outcome": outcome}
    return page(request, "history.html", runs=found, following=following, asked=asked, outcomes=story.OUTCOMES)


@router.get("/history/{run_id}")
async def run(
    run_id: str, request: Request, site: TheSite, caller: Operator, start: Cursor = 0, after: Cursor = 0
) -> Response:
    await site.runs.recorded()
    found = await site.access.find(run_id, caller)
    shown: list[StepRecord | story.HistoryEntry] = []
    place = {"start": start, "after": after}
    following = None
    async for event, entry in story.entries(site.history, run_id, start, after):
        step = entry.step if isinstance(entry, StepRecord) else place["start"]
        if shown and (step > start + STEPS_A_PAGE or len(shown) == ENTRIES_A_PAGE):
            following = place
            break
        shown.append(entry)
        place = {"start": step, "after": event}
    ending = await story.ending(site.history, found)
    return long_page(
        request, "run.html", run=found, ending=ending, kind=kind_of(found.planner), entries=shown, following=following
    )


@router.get("/history/{run_id}/export.{kind}")
async def download(run_id: str, kind: Literal["html", "jsonl"], site: TheSite, zone: Short = "") -> Response:
    await site.runs.recorded()
    found = await site.history.run(run_id)
    headers = {"Content-Disposition": f'attachment; filename="nodkey-{found.id}.{kind}"'}
    if kind == "jsonl":
        return StreamingResponse(export.as_json_lines(site.history, found.id), 200, headers, "application/jsonl")
    pieces = export.as_html(site.history, found.id, await asyncio.to_thread(_zone, zone))
    return StreamingResponse(pieces, 200, headers, "text/html")


def _zone(name: str) -> tzinfo | None:
    """A phone may know a zone that the box does not. Each time in an export names the one that was used."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None
