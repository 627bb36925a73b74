"""Calibration, lessons, and who has access."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from nodkey import checkup
from nodkey.errors import NotFound
from nodkey.models.settings import NO_CONSENT
from nodkey.server.api.runs import Cursor
from nodkey.server.pages import access, guide, settings
from nodkey.server.pages.fields import layout_titles
from nodkey.server.pages.forms import form, go_to, page
from nodkey.server.site import OPERATORS_ONLY, Operator, TheSite
from nodkey.settings.config import TargetSettings

router = APIRouter(dependencies=OPERATORS_ONLY)
for module in (access, guide, settings):
    router.include_router(module.router)


@router.get("/setup")
async def setup(request: Request, site: TheSite, caller: Operator) -> Response:
    callers = await site.tokens.callers()
    lessons = [each for each in site.lessons.known.values() if each.token in (one.id for one in callers)]
    return page(request, "setup.html", preferences=site.preferences, callers=callers, caller=caller, lessons=lessons)


@router.post("/ui/lessons/undo")
async def undo_lesson(request: Request, site: TheSite) -> Response:
    await site.lessons.undo((await form(request)).get("words", ""))
    return go_to("/setup")


@router.post("/ui/tokens/others/revoke")
async def revoke_others(site: TheSite, caller: Operator) -> Response:
    """For a lost phone, which may have let others in, and may be letting in more meanwhile."""
    while others := [each for each in await site.tokens.callers() if each.id != caller.id]:
        for other in others:
            with suppress(NotFound):
                await site.tokens.revoke(other.id)
    return go_to("/setup")


@router.post("/ui/tokens/{number}/revoke")
async def revoke(number: Cursor, site: TheSite, caller: Operator) -> Response:
    await site.tokens.revoke(number)
    return go_to("/pair" if number == caller.id else "/setup")


@router.get("/setup/checks")
async def checks(request: Request, site: TheSite) -> Response:
    findings = [*checkup.of_board(site.board, site.settings.link.port), await checkup.of_capture(site.capture)]
    findings += await asyncio.to_thread(checkup.of_box, site.settings, site.data_dir)
    return page(request, "settings/checks.html", findings=findings, no_consent=NO_CONSENT)


@router.get("/setup/calibration")
async def calibration(request: Request, site: TheSite) -> Response:
    saved = site.preferences.calibration
    known = await asyncio.to_thread(layout_titles)
    return page(request, "calibration.html", target=saved.target if saved else site.settings.target, layouts=known)


@router.post("/ui/calibration")
async def calibrate(request: Request, site: TheSite, caller: Operator) -> Response:
    await site.runs.calibrate(TargetSettings.model_validate(await form(request)), caller)
    return go_to("/")
