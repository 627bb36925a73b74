"""The first-run guide: trust, calibration, a model, how often to ask, and a first task."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from nodkey.config.all_settings import SETTINGS
from nodkey.config.editing.drafts import drafted
from nodkey.config.providers import ModelName, ReviewerSettings
from nodkey.config.tree import Json, value_at
from nodkey.core.errors import Conflict
from nodkey.core.setting_names import label, page_of
from nodkey.models.failures import KEY_REFUSED
from nodkey.models.providers import MODELS, is_begun, reviewer_unavailable, unavailable
from nodkey.models.results import ModelResult
from nodkey.record.history import RunRecord
from nodkey.run.kinds import MODEL, kind_of
from nodkey.server.auth.pairing import COOKIE_SECONDS
from nodkey.server.pages.authority import security_of
from nodkey.server.pages.fields import as_they_were, edit_from, fields_of
from nodkey.server.pages.forms import form, go_to
from nodkey.server.pages.settings import apply, form_page
from nodkey.server.pages.templates import render
from nodkey.server.site import OPERATORS_ONLY, Operator, Site, TheSite

TRUST_COOKIE = "nodkey-trusted"

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.get("/setup/guide")
async def guide(request: Request, site: TheSite) -> Response:
    await site.live.refresh()
    planner = site.settings.planner
    runs, _ = await site.history.runs(100)
    trust = await asyncio.to_thread(security_of, request, site)
    saved_at = await asyncio.to_thread(_saved_at, site)
    since = [run for run in runs if run.created_at > saved_at]  # An earlier one may have had another key.
    begun = {name: _standing(site, name, since) for name in MODELS if is_begun(name, planner)}
    chosen = begun.get(planner.default)
    return form_page(
        request,
        site,
        "guide",
        trust=trust,
        trusted=trust.kind != "authority" or request.cookies.get(TRUST_COOKIE) == trust.fingerprint,
        calibration=site.preferences.calibration,
        models=MODELS,
        model=planner.default,
        begun=begun,
        works=chosen is not None and chosen.passed,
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
    results = site.model_results
    is_answered = not {"saved", "unchanged"}.isdisjoint(request.query_params)
    testing = results.is_running(name) or (is_answered and results.is_ordered(name))
    test = {"testing": testing, "result": _tested(site, name)}
    return form_page(request, site, "model", name=name, fields=fields, was=as_they_were(fields), **test)


@router.post("/ui/guide/{name}")
async def choose(name: ModelName, request: Request, site: TheSite, caller: Operator) -> Response:
    edit = edit_from(("planner",), await form(request))

    def as_default(tree: Json) -> Json:
        planner = dict(value_at(edit(tree), ("planner",)))
        after = drafted(lambda _: {"planner": planner}, site.live).stored.planner
        # A model that cannot be used takes the place of none that can, and a reviewer that was chosen apart stays.
        if is_begun(name, after) and not unavailable(name, after):
            planner["default"] = name
            if after.reviewer in (None, ReviewerSettings(provider=after.default)):
                planner["reviewer"] = {"provider": name}
        return {"planner": planner}

    response = await apply(site, caller, as_default, f"/setup/guide/{name}")
    site.model_results.order(name)
    return response


@router.post("/ui/profile")
async def choose_profile(request: Request, site: TheSite, caller: Operator) -> Response:
    name = (await form(request)).get("profile", "")
    if site.live.policy.profile(name).rely_on_reviewer and not _has_a_reviewer(site):
        raise Conflict("That needs a reviewer. Choose a model first.", code="reviewer_unavailable")
    return await apply(site, caller, lambda _: {"policy": {"default": name}}, "/setup/guide")


@router.post("/ui/guide/{name}/test")
async def test(name: ModelName, site: TheSite) -> Response:
    await site.live.refresh()
    await site.model_results.finish(name, site.settings)
    result = _tested(site, name)
    return HTMLResponse(render("settings/tested.html", result=result) if result else "")


@router.post("/ui/trusted")
async def confirm_trust(request: Request, site: TheSite) -> Response:
    """A browser does not tell a page whether it warned of it, so the owner does, for this device and this authority."""
    trust = await asyncio.to_thread(security_of, request, site)
    response = go_to("/setup/guide")
    response.set_cookie(
        TRUST_COOKIE, trust.fingerprint, COOKIE_SECONDS, path="/setup/guide", secure=True, httponly=True
    )
    return response


def _tested(site: Site, name: str) -> ModelResult | None:
    """For the model's own page, which has the fields that a message would send the owner elsewhere for."""
    result = site.model_results.result(name, site.settings)
    here = rf"under {page_of('planner')}( › {label(name)})?(?! ›)"
    return result and replace(result, message=re.sub(here, "below", result.message))


def _standing(site: Site, name: str, runs: Sequence[RunRecord]) -> ModelResult | None:
    """The latest word on whether this model works, from its settings, its test or a run. None if there is none."""
    if why := unavailable(name, site.settings.planner):
        return ModelResult(False, why, time.time())
    results = [
        ModelResult(run.reason != KEY_REFUSED, run.message, run.created_at)
        for run in runs
        if run.planner == name and (run.tokens or run.reason == KEY_REFUSED)
    ]
    if tested := site.model_results.result(name, site.settings):
        results.append(tested)
    return max(results, key=lambda result: result.at, default=None)


def _saved_at(site: Site) -> float:
    try:
        return (site.data_dir / SETTINGS).stat().st_mtime
    except OSError:
        return 0


def _has_a_reviewer(site: Site) -> bool:
    planner = site.settings.planner
    return planner.reviewer is not None and not reviewer_unavailable(planner)
