"""The phone page: its stream of updates, its pictures and its forms."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from nodkey.access.lessons import Lesson
from nodkey.core.errors import Invalid
from nodkey.core.pointing import GESTURES
from nodkey.gate import halts
from nodkey.gate.card import Decision, GrantRequest, StaleApproval
from nodkey.models.providers import MODELS, unavailable
from nodkey.run.kinds import may_continue
from nodkey.run.request import RunRequest
from nodkey.screen.capture import NoPicture
from nodkey.server.api.runs import ResultReview, Steering
from nodkey.server.api.views import StatusView
from nodkey.server.pages.forms import done, form, go_to, page, take_files, take_group, whole_number
from nodkey.server.pages.live_view import INTERVAL_SECONDS
from nodkey.server.pages.moment import LASTING, moment
from nodkey.server.pages.templates import render
from nodkey.server.refusals import respond
from nodkey.server.site import OPERATORS_ONLY, Asking, Live, Operator, Site, TheSite

PICTURE_FAULTS = {*NoPicture.codes, halts.STILL_ASLEEP.reason}
REGIONS = ("status", "alerts", "offer", "panel", "steering")
BEAT_SECONDS = 3  # The page takes a longer silence for a lost connection.
POLL_SECONDS = 10
ROUTINES_SHOWN = 5

router = APIRouter(dependencies=OPERATORS_ONLY)


async def _choices(site: Site) -> dict[str, object]:
    """What the start form offers. During a run there is no such form."""
    if site.runs.is_busy:
        return {}
    try:
        routines = await site.library.summaries(wanted=ROUTINES_SHOWN)
        site.alerts.clear("routines")
    except Invalid as error:
        routines = []
        site.alerts.show_once("routines", error.message)
    interrupted = site.runs.interrupted and not site.runs.current and await site.history.run(site.runs.interrupted)
    return {
        "routines": routines,
        "routines_shown": ROUTINES_SHOWN,
        "interrupted_table": interrupted and interrupted.table,
        "may_continue": interrupted and may_continue(interrupted.planner, site.settings.planner.routines_may_hand_over),
    }


def _regions(site: Site, choices: dict[str, object]) -> dict[str, str]:
    settings = site.settings.planner
    values = {
        "run": site.runs.current,
        "status": StatusView.of(site),
        "board": site.board.status,
        "models": {
            name: unavailable(name, settings) for name in sorted(MODELS, key=lambda name: name != settings.default)
        },
        "policy": site.live.policy,
        "interrupted": None if site.runs.current else site.runs.interrupted,
        "alerts": site.alerts.shown,
        "restorable": site.live.restorable,
        "gestures": GESTURES,
        "picture_faults": PICTURE_FAULTS,
        "grant": GrantRequest(),
    }
    return {name: render(f"regions/{name}.html", **values, **choices) for name in REGIONS}


def _marks(regions: dict[str, str]) -> list[str]:
    return [f"{zlib.crc32((name + html).encode()):x}" for name, html in regions.items()]


@router.get("/")
async def home(request: Request, site: TheSite) -> Response:
    await site.live.refresh()
    regions = _regions(site, await _choices(site))
    return page(request, "home.html", regions=regions, marks="-".join(_marks(regions)), simulated=bool(site.simulator))


@router.get("/ui/events", response_class=EventSourceResponse)
async def events(
    site: TheSite, marks: str = "", last_event_id: Annotated[str, Header()] = ""
) -> AsyncIterator[ServerSentEvent]:
    """Sends only the regions that differ from what the page has, so that a half-written note survives."""
    shown = (last_event_id or marks).split("-")
    while await site.stream_may_go_on():
        count = site.changed.count
        regions = _regions(site, await _choices(site))
        run = site.runs.current
        before = shown
        shown = _marks(regions)
        fresh = {name: html for (name, html), mark in zip(regions.items(), shown, strict=True) if mark not in before}
        card, grant = (run.card, run.phase.grant) if run else (None, None)
        deadlines = {"card": card and card.expires, "grant": grant and grant.ends}
        seconds = {name: deadline - site.clock() for name, deadline in deadlines.items() if deadline}
        yield ServerSentEvent(
            raw_data=render("regions/update.html", regions=fresh, seconds=seconds, moment=moment(site)),
            id="-".join(shown),
        )
        await asyncio.sleep(0.03)  # Changes come in bursts.
        await site.changed.after(count, BEAT_SECONDS)


@router.get("/ui/live")
async def live(site: TheSite, have: str = "", full: bool = False) -> Response:
    """Answers when there is a picture other than the one that the phone has. To zoom in, it asks for all the pixels."""
    for _ in range(round(POLL_SECONDS / INTERVAL_SECONDS)):
        with suppress(NoPicture):
            frame = site.capture.picture()
            picture = await site.live_view.of(frame)
            name = f"{picture.digest}-full" if full else picture.digest
            if name != have:
                headers = {"X-Picture": name, "X-Size": f"{frame.width} {frame.height}"}
                return Response((frame if full else picture).jpeg, media_type="image/jpeg", headers=headers)
        if site.runs.closing:
            break
        await asyncio.sleep(INTERVAL_SECONDS)
    return Response(status_code=204)


@router.post("/ui/stop")
async def stop(site: TheSite, caller: Operator) -> Response:
    site.runs.stop(caller)
    return done("Stopped. Nodkey is disarmed.")


@router.post("/ui/alerts/dismiss")
async def dismiss(request: Request, site: TheSite) -> Response:
    site.alerts.dismiss((await form(request)).get("topic", ""))
    return done()


@router.post("/ui/runs")
async def start(request: Request, site: TheSite, caller: Operator, stay: bool = True) -> Response:
    fields = await form(request)
    groups = {f"{name}s": take_group(fields, name) for name in ("parameter", "column", "answer")}
    profile = fields.get("profile") or None  # The default is the one in force now, whatever the page last heard.
    attached = {"table": next(iter(take_files(fields, "table")), None), "files": take_files(fields, "files")}
    await site.runs.start(RunRequest.model_validate({**fields, **groups, **attached, "profile": profile}), caller)
    return done() if stay else go_to("/")


@router.post("/ui/runs/{run_id}/decision")
async def decide(run: Asking, request: Request, site: TheSite, caller: Operator) -> Response:
    fields = await form(request)
    answer = fields.get("answer")
    grants = answer in ("grant", "grant_reviewer")
    teaches = answer in ("learn", "learn_for_good")
    bounds = {name: whole_number(fields, name) for name in ("steps", "minutes") if grants}
    card = run.card
    # A grant or a lesson comes on top of the main answer.
    with_its_list = answer == "all" or ((grants or teaches) and "all" in fields)
    decision = Decision(
        nonce=fields.get("nonce", ""),
        frame=fields.get("frame", ""),
        approve=answer in ("approve", "all", "rows") or grants or teaches,
        scope="rows" if answer == "rows" else "batch" if with_its_list else "step",
        note=fields.get("note", ""),
        confirm_unwatched="confirm_unwatched" in fields,
        grant=GrantRequest(**bounds, reviewer=answer == "grant_reviewer") if grants else None,
    )
    words = card.lesson if card and teaches else None
    if words:
        site.lessons.require_room(words)  # First, so that a tap does all that it says or nothing.
    try:
        run.decide(caller, decision)
    except StaleApproval as late:
        refusal = respond(request, late)
        refusal.headers.update(LASTING)
        return refusal
    if words:
        lesson = Lesson(words, token=caller.id, by=str(caller), for_good=answer == "learn_for_good")
        run.trail.taught(words)
        run.log("lesson", words=words, for_good=lesson.for_good, by=lesson.by)
        await site.lessons.give(lesson)
    return done()


@router.post("/ui/runs/{run_id}/steer")
async def steer(run: Live, request: Request, caller: Operator) -> Response:
    steering = Steering.model_validate(await form(request))
    run.steer(caller, steering.note, steering.question_id)
    return done("Your answer is sent." if steering.question_id else "The planner will get your note.")


@router.post("/ui/runs/{run_id}/review")
async def review(run: Live, request: Request, caller: Operator) -> Response:
    fields = await form(request)
    accept = fields.pop("answer", "") == "accept"
    given = ResultReview.model_validate(fields | {"accept": accept})
    await run.review(caller, given.accept, given.note, given.result_id)
    return done()


@router.post("/ui/runs/{run_id}/resume")
async def resume(run_id: str, site: TheSite, caller: Operator, stay: bool = True) -> Response:
    await site.runs.resume(run_id, caller)
    return done() if stay else go_to("/")


@router.post("/ui/runs/{run_id}/{verb}")
async def command(run: Live, verb: Literal["pause", "wake", "cancel", "revoke_grant"], caller: Operator) -> Response:
    getattr(run, verb)(caller)
    return done()
