"""The JSON API for routines."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from nodkey.routines.library import Recording, RoutineSummary
from nodkey.server.site import OPERATORS_ONLY, TheSite
from nodkey.tomlfile import Table

router = APIRouter(prefix="/v1", dependencies=OPERATORS_ONLY)


class RoutineText(Table):
    text: str


class RoutinePage(BaseModel):
    routines: list[RoutineSummary]
    next: str | None = Field(description="Pass this as `after` for the next page.")


@router.get("/routines")
async def routines(site: TheSite, limit: Annotated[int, Query(ge=1, le=100)] = 100, after: str = "") -> RoutinePage:
    found = [each for each in await site.library.summaries() if each.name > after]
    return RoutinePage(routines=found[:limit], next=found[limit - 1].name if found[limit:] else None)


@router.get("/routines/{name}")
async def routine(name: str, site: TheSite) -> RoutineText:
    return RoutineText(text=await asyncio.to_thread(site.library.folder.text, name))


@router.put("/routines/{name}")
async def save(name: str, body: RoutineText, site: TheSite) -> RoutineText:
    await asyncio.to_thread(site.library.folder.save, name, body.text)
    return body


@router.delete("/routines/{name}", status_code=204)
async def delete(name: str, site: TheSite) -> None:
    await asyncio.to_thread(site.library.folder.delete, name)


@router.post("/runs/{run_id}/routine")
async def record(run_id: str, body: Recording, site: TheSite) -> RoutineText:
    """Saves a completed run as a routine. Each parameter names a value that the run typed."""
    await site.runs.recorded()
    return RoutineText(text=await site.library.record(run_id, body))
