"""Calibration, ignored regions, and who has access."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from nodkey.actions import Box
from nodkey.keyboard import layout_title, layouts
from nodkey.server.api.runs import Cursor
from nodkey.server.pages.forms import done, form, go_to, page
from nodkey.server.site import OPERATORS_ONLY, Operator, TheSite
from nodkey.settings.config import TargetSettings

_BOX = TypeAdapter(Box)

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/setup")
async def setup(request: Request, site: TheSite, caller: Operator) -> Response:
    callers = await site.tokens.callers()
    lessons = [each for each in site.lessons.known.values() if each.token in (one.id for one in callers)]
    return page(request, "setup.html", preferences=site.preferences, callers=callers, caller=caller, lessons=lessons)


@router.post("/ui/lessons/undo")
async def undo_lesson(request: Request, site: TheSite) -> Response:
    await site.lessons.undo((await form(request)).get("words", ""))
    return go_to("/setup")


@router.post("/ui/tokens/{number}/revoke")
async def revoke(number: Cursor, site: TheSite) -> Response:
    await site.tokens.revoke(number)
    return go_to("/setup")


def _layout_titles() -> dict[str, str]:
    return {name: layout_title(name, "linux") for name in layouts("linux")}  # The other systems have some of these.


@router.get("/setup/calibration")
async def calibration(request: Request, site: TheSite) -> Response:
    saved = site.preferences.calibration
    known = await asyncio.to_thread(_layout_titles)
    return page(request, "calibration.html", target=saved.target if saved else site.settings.target, layouts=known)


@router.post("/ui/calibration")
async def calibrate(request: Request, site: TheSite, caller: Operator) -> Response:
    await site.runs.calibrate(TargetSettings.model_validate(await form(request)), caller)
    return go_to("/")


@router.get("/setup/regions")
async def regions(request: Request, site: TheSite) -> Response:
    return page(request, "regions.html", boxes=site.regions.ignored(), frame=site.capture.picture())


@router.post("/ui/regions/{change}")
async def change_regions(
    change: Literal["add", "remove"],
    request: Request,
    site: TheSite,
    caller: Operator,
    stay: bool = False,
) -> Response:
    box = _BOX.validate_python(await form(request))
    await site.regions.ignore(
        caller, [each for each in site.regions.ignored() if each != box] + [box] * (change == "add")
    )
    return done("That region is now ignored.") if stay else go_to("/setup/regions")
