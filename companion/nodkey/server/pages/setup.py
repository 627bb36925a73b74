"""Calibration, lessons, and who has access."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from nodkey.config.tables import TargetSettings
from nodkey.server import checkup
from nodkey.server.pages import access, guide, revoking, settings
from nodkey.server.pages.fields import fields_of, layouts_by_system
from nodkey.server.pages.forms import MAX_FIELDS, form, go_to, page
from nodkey.server.pages.moment import moment
from nodkey.server.site import OPERATORS_ONLY, Operator, TheSite

router = APIRouter(dependencies=OPERATORS_ONLY)
for module in (access, guide, revoking, settings):
    router.include_router(module.router)


@router.get("/setup")
async def setup(request: Request, site: TheSite, caller: Operator) -> Response:
    await site.tokens.refresh()
    await site.restored.remind()
    return page(
        request,
        "setup.html",
        preferences=site.preferences,
        calibration=await asyncio.to_thread(str, site.preferences.calibration or "Not calibrated"),
        caller=caller,
        callers=await site.tokens.callers(),
        lessons=site.lessons.known.values(),
        held=await site.restored.held(caller),
        most_held=MAX_FIELDS - 1,  # The button is a field too.
    )


@router.get("/setup/moment")
async def present_moment(site: TheSite) -> Response:
    """For a page with no stream, to learn whether its notice still holds."""
    return PlainTextResponse(moment(site))


@router.post("/ui/lessons/undo")
async def undo_lesson(request: Request, site: TheSite, caller: Operator) -> Response:
    await site.lessons.take_back((await form(request)).get("words", ""), str(caller))
    return go_to("/setup")


@router.get("/setup/checks")
async def checks(request: Request, site: TheSite) -> Response:
    findings = [*checkup.of_board(site.board, site.settings.link.port), await checkup.of_capture(site.capture)]
    findings += await asyncio.to_thread(checkup.of_box, site.settings, site.data_dir)
    if site.settings.mqtt:
        findings.append(site.hearing.check())
    return page(request, "settings/checks.html", findings=findings)


@router.get("/setup/calibration")
async def calibration(request: Request, site: TheSite) -> Response:
    saved = site.preferences.calibration
    target = saved.target if saved else site.settings.target
    fields = fields_of({"target": target.model_dump()}, ("target",))
    return page(request, "calibration.html", fields=fields, layouts=await asyncio.to_thread(layouts_by_system))


@router.post("/ui/calibration")
async def calibrate(request: Request, site: TheSite, caller: Operator) -> Response:
    await site.runs.calibrate(TargetSettings.model_validate(await form(request)), caller)
    return go_to("/")
