"""The JSON API for runs."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, StrictBool

from nodkey.core.actions import Batch
from nodkey.core.strict_model import StrictModel
from nodkey.gate.card import Decision, Note
from nodkey.record import table_runs
from nodkey.record.history import LAST_ID, RunRecord, StepRecord
from nodkey.run.request import RunRequest
from nodkey.server.api.views import RunView, StatusView
from nodkey.server.results import results_csv
from nodkey.server.site import Anyone, Asking, Live, Operator, TheSite

# Few events and steps are read at a time, as each may hold a long text.
EVENTS_A_READ = 25
STEPS_A_READ = 5

JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}

router = APIRouter(prefix="/v1")
Cursor = Annotated[int, Field(ge=0, le=LAST_ID)]
PromptId = Annotated[str, Field(min_length=1, max_length=100)]


class Proposed(StrictModel):
    actions: Batch
    reason: Note = ""


class Steering(StrictModel):
    note: Annotated[Note, Field(min_length=1)]
    question_id: PromptId | None = None


class Finishing(StrictModel):
    summary: Note = ""


class ResultReview(StrictModel):
    accept: StrictBool
    note: Note = ""
    result_id: PromptId


class RunPage(BaseModel):
    runs: list[RunView]
    next: int | None = Field(description="Pass this as `before` for the next page.")


class Queued(RunView):
    batch: int


async def _found(run_id: str, site: TheSite, caller: Anyone) -> RunRecord:
    return await site.access.find(run_id, caller)


Found = Annotated[RunRecord, Depends(_found)]


@router.get("/health", openapi_extra={"security": []})
async def health() -> dict[str, bool]:
    return {"ok": True}


@router.get("/status")
async def status(site: TheSite) -> StatusView:
    return StatusView.of(site)


@router.get("/screen", response_class=Response, responses=JPEG)
async def screen(site: TheSite, caller: Anyone) -> Response:
    """The current picture. An agent gets it only while its run is armed."""
    return Response((await site.access.screen(caller)).jpeg, media_type="image/jpeg")


@router.post("/stop")
async def stop(site: TheSite, caller: Anyone) -> StatusView:
    """Disarms, and cancels the run. Any role may, in any state."""
    site.runs.stop(caller)
    return StatusView.of(site)


@router.post("/runs")
async def start(request: RunRequest, site: TheSite, caller: Anyone) -> RunView:
    return RunView.of((await site.runs.start(request, caller)).snapshot(), site, caller)


@router.get("/runs")
async def runs(
    site: TheSite, caller: Anyone, limit: Annotated[int, Query(ge=1, le=100)] = 20, before: Cursor = LAST_ID
) -> RunPage:
    """Newest first. An agent gets its own only."""
    await site.runs.recorded()
    found, following = await site.history.runs(limit, before, None if caller.is_operator else caller.id)
    return RunPage(runs=[RunView.of(run, site, caller) for run in found], next=following)


@router.get("/runs/{run_id}")
async def run(found: Found, site: TheSite, caller: Anyone) -> RunView:
    return RunView.of(found, site, caller)


@router.get("/runs/{run_id}/steps", response_model=list[StepRecord])
async def steps(
    found: Found, site: TheSite, after: Cursor = 0, limit: Annotated[int, Query(ge=1, le=500)] = 500
) -> Response:
    """The steps numbered from `after` + 1 to `after` + `limit`. The run's `steps` is the last number."""

    async def read(start: int) -> list[StepRecord]:
        return await site.history.steps(found.id, start, min(start + STEPS_A_READ, after + limit))

    async def as_json(page: list[StepRecord], start: int) -> AsyncIterator[str]:
        yield "["
        comma = ""
        while start < after + limit and (page or start < found.steps):
            for step in page:
                yield comma + step.model_dump_json()
                comma = ","
            start += STEPS_A_READ
            page = await read(start)
        yield "]"

    await site.runs.recorded()
    # The first read is made here, so that a record that cannot be read still gets a refusal.
    return StreamingResponse(as_json(await read(after), after), media_type="application/json")


@router.get("/runs/{run_id}/results.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def results(caller: Operator, found: Found, site: TheSite) -> Response:
    """A table's rows so far, each with its outcome and the values that were read."""
    await site.runs.recorded()
    recorded = await table_runs.load(site.history, found)
    later = await site.history.run_of_the_rest(found.id)
    parts = results_csv(found, recorded, later)
    headers = {"Content-Disposition": f'attachment; filename="nodkey-{found.id}-results.csv"'}
    return StreamingResponse(parts, headers=headers, media_type="text/csv")


@router.post("/runs/{run_id}/actions")
async def actions(run: Live, proposed: Proposed, caller: Anyone) -> Queued:
    """Validates and queues a batch. Its outcomes appear in the run's `batches`."""
    receipt = await run.propose(caller, proposed.actions, proposed.reason)
    return Queued(**dict(RunView.live(run, caller)), batch=receipt.number)


@router.post("/runs/{run_id}/finish")
async def finish(run: Live, caller: Anyone, body: Finishing | None = None) -> RunView:
    """Hands the run to the operator for review, after the batches that are queued."""
    await run.finish(caller, body.summary if body else "")
    return RunView.live(run, caller)


@router.post("/runs/{run_id}/decision")
async def decision(caller: Operator, run: Asking, body: Decision) -> RunView:
    run.decide(caller, body)
    return RunView.live(run, caller)


@router.delete("/runs/{run_id}/grant")
async def revoke_grant(caller: Operator, run: Live) -> RunView:
    """Also ends the approval of a table's rows. A step that is going out under either is cut short, with a pause."""
    run.revoke_grant(caller)
    return RunView.live(run, caller)


@router.post("/runs/{run_id}/pause")
async def pause(run: Live, caller: Anyone) -> RunView:
    run.pause(caller)
    return RunView.live(run, caller)


@router.post("/runs/{run_id}/resume")
async def resume(caller: Operator, found: Found, site: TheSite) -> RunView:
    """Also continues an interrupted run, or begins a new one for a table's rows. Each takes a new press of ARM."""
    return RunView.live(await site.runs.resume(found.id, caller), caller)


@router.post("/runs/{run_id}/wake")
async def wake(caller: Operator, run: Live) -> RunView:
    run.wake(caller)
    return RunView.live(run, caller)


@router.post("/runs/{run_id}/steer")
async def steer(caller: Operator, run: Live, body: Steering) -> RunView:
    """With the run's `question_id`, the note answers that question. Without one, it is only a note."""
    run.steer(caller, body.note, body.question_id)
    return RunView.live(run, caller)


@router.post("/runs/{run_id}/cancel")
async def cancel(run: Live, caller: Anyone) -> RunView:
    run.cancel(caller)
    return RunView.live(run, caller)


@router.post("/runs/{run_id}/review")
async def review(caller: Operator, run: Live, body: ResultReview) -> RunView:
    """Accepts or rejects the result that `result_id` names."""
    await run.review(caller, body.accept, body.note, body.result_id)
    return RunView.live(run, caller)


@router.get("/runs/{run_id}/events", response_class=EventSourceResponse)
async def events(
    found: Found, site: TheSite, caller: Anyone, last_event_id: Annotated[Cursor, Header()] = 0
) -> AsyncIterator[ServerSentEvent]:
    """The run's events from the record, in order. The stream closes after the last."""
    record = site.record
    while await site.stream_may_go_on():
        count = record.written.count
        over = not site.runs.is_writing(found.id)
        page = await site.history.events(found.id, last_event_id, EVENTS_A_READ)
        for event in page:
            if live := site.runs.named(found.id):
                live.dialogue.mark_notes_read(caller.id, event.data.get("note", 0))
            last_event_id = event.id
            yield ServerSentEvent(data=event, event=event.kind, id=str(event.id))
        if len(page) < EVENTS_A_READ:
            if over:
                return
            await record.written.after(count, seconds=1)
