"""The first-run guide: trust, calibration, a model, how often to ask, and a first task."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from nodkey.config.editing.drafts import drafted
from nodkey.config.providers import NO_CONSENT, ModelName, ReviewerSettings
from nodkey.config.tree import Json, value_at
from nodkey.core.errors import Conflict, NodkeyError
from nodkey.models.providers import MODELS, reviewer_unavailable, unavailable
from nodkey.run.kinds import MODEL, kind_of
from nodkey.server.pages.fields import as_they_were, edit_from, fields_of
from nodkey.server.pages.forms import form, page
from nodkey.server.pages.settings import apply, form_page
from nodkey.server.pages.templates import render
from nodkey.server.site import OPERATORS_ONLY, Operator, Site, TheSite

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/setup/guide")
async def guide(request: Request, site: TheSite) -> Response:
    await site.live.refresh()
    planner = site.settings.planner
    runs, _ = await site.history.runs(100)
    return page(
        request,
        "settings/guide.html",
        secure=request.url.scheme == "https",
        calibration=site.preferences.calibration,
        models=MODELS,
        model=planner.default,
        ready=not unavailable(planner.default, planner),
        has_a_reviewer=_has_a_reviewer(site),
        profile=site.live.policy.default,
        accepted=any(run.state == "completed" and kind_of(run.planner) is MODEL for run in runs),
    )


@router.get("/setup/guide/{name}")
async def model(name: ModelName, request: Request, site: TheSite) -> Response:
    tree = await site.editor.read()
    own = [f"{name}.{field.name}" for field in fields_of(tree, ("planner", name))]
    fields = fields_of(tree, ("planner",), [*own, "consent_to_send_screenshots"])
    return form_page(request, site, "model", name=name, fields=fields, was=as_they_were(fields))


@router.post("/ui/guide/{name}")
async def choose(name: ModelName, request: Request, site: TheSite, caller: Operator) -> Response:
    edit = edit_from(("planner",), await form(request))

    def as_default(tree: Json) -> Json:
        planner = {**value_at(edit(tree), ("planner",)), "default": name}
        after = drafted(lambda _: {"planner": planner}, site.live).stored.planner
        # A reviewer that cannot be used would keep every run from starting, and one that was chosen apart stays.
        follows = not after.reviewer or after.reviewer == ReviewerSettings(provider=tree["planner"]["default"])
        if follows and not unavailable(name, after):
            planner["reviewer"] = {"provider": name}
        return {"planner": planner}

    return await apply(site, caller, as_default, f"/setup/guide/{name}")


@router.post("/ui/profile")
async def choose_profile(request: Request, site: TheSite, caller: Operator) -> Response:
    name = (await form(request)).get("profile", "")
    if site.live.policy.profile(name).rely_on_reviewer and not _has_a_reviewer(site):
        raise Conflict("That needs a reviewer. Choose a model first.", code="reviewer_unavailable")
    return await apply(site, caller, lambda _: {"policy": {"default": name}}, "/setup/guide")


@router.post("/ui/guide/{name}/test")
async def test(name: ModelName, site: TheSite) -> Response:
    await site.live.refresh()
    try:
        sound = True
        message = await site.model_tester.of(name, site.settings)
    except NodkeyError as error:
        # These words are for someone with the file open. Here its keys are the fields below.
        words = error.message.replace(NO_CONSENT, "It needs your consent to be sent screenshots. Tick that below.")
        sound = False
        message = re.sub(rf"under \[planner\.{name}\] in settings\.toml", "below", words)
    return HTMLResponse(render("settings/tested.html", sound=sound, message=message))


def _has_a_reviewer(site: Site) -> bool:
    planner = site.settings.planner
    return planner.reviewer is not None and not reviewer_unavailable(planner)
