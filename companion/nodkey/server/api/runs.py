"""The JSON API for runs."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, StrictBool

from nodkey.actions import Batch
from nodkey.record.history import LAST_ID, RunRecord, StepRecord
from nodkey.run.approval import Decision, Note
from nodkey.run.launch import RunRequest
from nodkey.server.api.views import RunView, StatusView
from nodkey.server.site import Anyone, Operator, StillAdmitted, TheControl
from nodkey.tomlfile import Table

EVENTS_A_READ = 200
JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}

router = APIRouter(prefix="/v1")
Cursor = Annotated[int, Field(ge=0, le=LAST_ID)]


class Proposed(Table):
    actions: Batch
    reason: Note = ""


class Steering(Table):
    note: Annotated[Note, Field(min_length=1)]


class Finishing(Table):
    summary: Note = ""


class Review(Table):
    accept: StrictBool
    note: Note = ""


class RunPage(BaseModel):
    runs: list[RunView]
    next: int | None = Field(description="Pass this as `before` for the next page.")


class Queued(RunView):
    batch: int


async def _found(run_id: str, control: TheControl, caller: Anyone) -> RunRecord:
    return await control.find(run_id, caller)


Found = Annotated[RunRecord, Depends(_found)]


@router.get("/health", openapi_extra={"security": []})
async def health() -> dict[str, bool]:
    return {"ok": True}


@router.get("/status")
async def status(control: TheControl) -> StatusView:
    return StatusView.of(control)


@router.get("/screen", response_class=Response, responses=JPEG)
async def screen(control: TheControl, caller: Anyone) -> Response:
    """The current picture. An agent gets it only while its run is armed."""
    return Response((await control.screen(caller)).jpeg, media_type="image/jpeg")


@router.post("/stop")
async def stop(control: TheControl, caller: Anyone) -> StatusView:
    """Disarms, and cancels the run. Any role may, in any state."""
    control.stop(caller)
    return StatusView.of(control)


@router.post("/runs")
async def start(request: RunRequest, control: TheControl, caller: Anyone) -> RunView:
    return RunView.of((await control.start(request, caller)).snapshot(), control, caller)


@router.get("/runs")
async def runs(
    control: TheControl, caller: Anyone, limit: Annotated[int, Query(ge=1, le=100)] = 20, before: Cursor = LAST_ID
) -> RunPage:
    """Newest first. An agent gets its own only."""
    await control.recorded()
    found, following = await control.parts.history.runs(limit, before, None if caller.is_operator else caller.id)
    return RunPage(runs=[RunView.of(run, control, caller) for run in found], next=following)


@router.get("/runs/{run_id}")
async def run(found: Found, control: TheControl, caller: Anyone) -> RunView:
    return RunView.of(found, control, caller)


@router.get("/runs/{run_id}/steps")
async def steps(
    found: Found, control: TheControl, after: Cursor = 0, limit: Annotated[int, Query(ge=1, le=500)] = 500
) -> list[StepRecord]:
    """The steps numbered from `after` + 1 to `after` + `limit`. The run's `steps` is the last number."""
    await control.recorded()
    return await control.parts.history.steps(found.id, after, after + limit)


@router.post("/runs/{run_id}/actions")
async def actions(found: Found, proposed: Proposed, control: TheControl, caller: Anyone) -> Queued:
    """Validates and queues a batch. Its outcomes appear in the run's `batches`."""
    submission = await control.propose(found.id, caller, proposed.actions, proposed.reason)
    return Queued(**dict(RunView.of(found, control, caller)), batch=submission.number)


@router.post("/runs/{run_id}/finish")
async def finish(found: Found, control: TheControl, caller: Anyone, body: Finishing | None = None) -> RunView:
    """Hands the run to the operator for review, after the batches that are queued."""
    await control.finish(found.id, caller, body.summary if body else "")
    return RunView.of(found, control, caller)


@router.post("/runs/{run_id}/decision")
async def decision(caller: Operator, found: Found, body: Decision, control: TheControl) -> RunView:
    await control.decide(found.id, caller, body)
    return RunView.of(found, control, caller)


@router.delete("/runs/{run_id}/grant")
async def revoke_grant(caller: Operator, found: Found, control: TheControl) -> RunView:
    await control.revoke_grant(found.id, caller)
    return RunView.of(found, control, caller)


@router.post("/runs/{run_id}/pause")
async def pause(found: Found, control: TheControl, caller: Anyone) -> RunView:
    await control.pause(found.id, caller)
    return RunView.of(found, control, caller)


@router.post("/runs/{run_id}/resume")
async def resume(caller: Operator, found: Found, control: TheControl) -> RunView:
    """Also continues an interrupted run. Either way it takes a new press of ARM."""
    await control.resume(found.id, caller)
    return RunView.of(found, control, caller)


@router.post("/runs/{run_id}/wake")
async def wake(caller: Operator, found: Found, control: TheControl) -> RunView:
    await control.wake(found.id, caller)
    return RunView.of(found, control, caller)


@router.post("/runs/{run_id}/steer")
async def steer(caller: Operator, found: Found, body: Steering, control: TheControl) -> RunView:
    await control.steer(found.id, caller, body.note)
    return RunView.of(found, control, caller)


@router.post("/runs/{run_id}/cancel")
async def cancel(found: Found, control: TheControl, caller: Anyone) -> RunView:
    await control.cancel(found.id, caller)
    return RunView.of(found, control, caller)


@router.post("/runs/{run_id}/review")
async def review(caller: Operator, found: Found, body: Review, control: TheControl) -> RunView:
    await control.review(found.id, caller, body.accept, body.note)
    return RunView.of(found, control, caller)


@router.get("/runs/{run_id}/events", response_class=EventSourceResponse)
async def events(
    found: Found, control: TheControl, still_admitted: StillAdmitted, last_event_id: Annotated[Cursor, Header()] = 0
) -> AsyncIterator[ServerSentEvent]:
    """The run's events from the record, in order. The stream closes after the last."""
    record = control.parts.record
    while await still_admitted():
        count, over = record.written.count, not control.is_writing(found.id)
        page = await control.parts.history.events(found.id, last_event_id, EVENTS_A_READ)
        for event in page:
            yield ServerSentEvent(data=event, event=event.kind, id=str(last_event_id := event.id))
        if len(page) < EVENTS_A_READ:
            if over:
                return
            await record.written.after(count, seconds=1)
