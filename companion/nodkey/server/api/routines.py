"""The JSON API for routines."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from nodkey.core.attachment import Attachment
from nodkey.core.strict_model import StrictModel
from nodkey.routines.library import Parameters, Recording, RoutineSummary
from nodkey.routines.table_preview import TableChoices
from nodkey.server.api.preview_views import PreviewView
from nodkey.server.site import OPERATORS_ONLY, Operator, TheSite
from nodkey.server.table_preview import table_preview

router = APIRouter(prefix="/v1", dependencies=OPERATORS_ONLY)


Digest = Annotated[str, Field(max_length=64)]


class RoutineText(StrictModel):
    text: str


class RoutineEdit(RoutineText):
    replaces: Digest | None = Field(
        None, description="Refuse unless the file still has this SHA-256, or if empty, is new."
    )


class Trusting(StrictModel):
    digest: Digest = Field(description="The SHA-256 of the text that was read, in UTF-8.")


class RoutinePage(BaseModel):
    routines: list[RoutineSummary]
    next: str | None = Field(description="Pass this as `after` for the next page.")


class TableRequest(StrictModel):
    table: Attachment
    columns: Parameters = Field(
        default_factory=dict, description='For a parameter, a column other than the one of its name. "" means none.'
    )
    parameters: Parameters = Field(
        default_factory=dict, description="One value for all rows, where there is no column."
    )
    answers: Parameters = Field(
        default_factory=dict, description="For a question's id, the answer of one of its choices."
    )


@router.get("/routines")
async def routines(site: TheSite, limit: Annotated[int, Query(ge=1, le=100)] = 100, after: str = "") -> RoutinePage:
    found = [each for each in await site.library.summaries() if each.name > after]
    return RoutinePage(routines=found[:limit], next=found[limit - 1].name if found[limit:] else None)


@router.get("/routines/{name}")
async def routine(name: str, site: TheSite) -> RoutineText:
    return RoutineText(text=await asyncio.to_thread(site.library.folder.text, name))


@router.put("/routines/{name}")
async def save(name: str, body: RoutineEdit, site: TheSite, caller: Operator) -> RoutineText:
    await site.library.save(caller, name, body.text, body.replaces)
    return RoutineText(text=body.text)


@router.delete("/routines/{name}", status_code=204)
async def delete(name: str, site: TheSite, caller: Operator) -> None:
    await site.library.delete(caller, name)


@router.put("/routines/{name}/trust", status_code=204)
async def trust(name: str, body: Trusting, site: TheSite, caller: Operator) -> None:
    """Until the file is edited, its replays ask only at their consequences."""
    await site.library.trust(caller, name, body.digest)


@router.delete("/routines/{name}/trust", status_code=204)
async def distrust(name: str, site: TheSite, caller: Operator) -> None:
    await site.library.distrust(caller, name)


@router.post("/routines/{name}/preview")
async def preview(name: str, body: TableRequest, site: TheSite) -> PreviewView:
    """Reads a CSV file or a workbook, and checks each row as a run would. Nothing is kept or typed."""
    routine = await asyncio.to_thread(site.library.folder.load, name)
    found = await table_preview(site, routine, body.table, TableChoices(body.columns, body.parameters, body.answers))
    return await asyncio.to_thread(PreviewView.of, found)


@router.post("/runs/{run_id}/routine")
async def record(run_id: str, body: Recording, site: TheSite, caller: Operator) -> RoutineText:
    """Saves a completed run as a routine. Each parameter names a value that the run typed, or clicked on or beside."""
    await site.runs.recorded()
    return RoutineText(text=await site.library.record(caller, run_id, body))
