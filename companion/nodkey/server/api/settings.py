"""The JSON API for settings, rules and secrets."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, ConfigDict, Field

from nodkey.changes.presses import Standing
from nodkey.record.changes import Change
from nodkey.server.site import OPERATORS_ONLY, Operator, Site, TheSite

router = APIRouter(prefix="/v1", dependencies=OPERATORS_ONLY)


class Confirmation(BaseModel):
    id: str
    state: Standing
    changes: list[str]
    message: str


class SettingsView(BaseModel):
    """The tables of settings.toml, `policy` and `secrets`. Asterisks stand for what cannot be read."""

    model_config = ConfigDict(extra="allow")

    confirmation: Confirmation | None = Field(description="The latest change that needed a press of ARM.")


async def _view(site: Site) -> SettingsView:
    request, confirmation = site.presses.latest, None
    if request and isinstance(request.asker, int):
        confirmation = Confirmation(id=request.id, state=request.state, changes=request.lines, message=request.message)
    return SettingsView(confirmation=confirmation, **await site.editor.read())


@router.get("/settings")
async def settings(site: TheSite) -> SettingsView:
    return await _view(site)


@router.patch("/settings", responses={202: {"model": SettingsView, "description": "It waits for a press of ARM."}})
async def change(
    patch: Annotated[dict[str, Any], Body()], site: TheSite, caller: Operator, response: Response
) -> SettingsView:
    """A JSON merge patch: a null removes a key, and a list is replaced whole."""
    patch.pop("confirmation", None)
    if await site.editor.change(caller, lambda _: patch):
        response.status_code = 202
    return await _view(site)


@router.get("/settings/changes")
async def changes(site: TheSite) -> list[Change]:
    return await site.live.changes.latest()
