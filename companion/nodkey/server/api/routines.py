"""The JSON API for routines."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from nodkey.run.routines import Recording, Routines, RoutineSummary
from nodkey.server.site import OPERATORS_ONLY, TheControl
from nodkey.tomlfile import Table

router = APIRouter(prefix="/v1", dependencies=OPERATORS_ONLY)


class RoutineText(Table):
    text: str


class RoutinePage(BaseModel):
    routines: list[RoutineSummary]
    next: str | None = Field(description="Pass this as `after` for the next page.")


@router.get("/routines")
async def routines(
    control: TheControl, limit: Annotated[int, Query(ge=1, le=100)] = 100, after: str = ""
) -> RoutinePage:
    found = [each for each in await Routines(control).summaries() if each.name > after]
    return RoutinePage(routines=found[:limit], next=found[limit - 1].name if found[limit:] else None)


@router.get("/routines/{name}")
async def routine(name: str, control: TheControl) -> RoutineText:
    return RoutineText(text=await asyncio.to_thread(control.launcher.routines.text, name))


@router.put("/routines/{name}")
async def save(name: str, body: RoutineText, control: TheControl) -> RoutineText:
    await asyncio.to_thread(control.launcher.routines.save, name, body.text)
    return body


@router.delete("/routines/{name}", status_code=204)
async def delete(name: str, control: TheControl) -> None:
    await asyncio.to_thread(control.launcher.routines.delete, name)


@router.post("/runs/{run_id}/routine")
async def record(run_id: str, body: Recording, control: TheControl) -> RoutineText:
    """Saves a completed run as a routine. Each parameter names a value that the run typed."""
    return RoutineText(text=await Routines(control).record(run_id, body))
