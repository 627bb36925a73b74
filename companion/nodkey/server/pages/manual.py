"""Manual control: the forms with which the owner acts by hand."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from nodkey.core.actions import Action, HiddenText
from nodkey.core.pointing import GESTURES, coordinates
from nodkey.server.pages import copying
from nodkey.server.pages.forms import done, form, whole_number
from nodkey.server.site import OPERATORS_ONLY, Live, Operator

_ACTION: TypeAdapter[Action] = TypeAdapter(Action)

router = APIRouter(dependencies=OPERATORS_ONLY)
router.include_router(copying.router)


def pointed(fields: dict[str, str]) -> tuple[str, dict[str, int]] | None:
    """The gesture and its place, if these are the pointing form's fields."""
    gesture = fields.get("shortcut") or fields.get("gesture", "")
    if gesture not in GESTURES:
        return None
    return gesture, {name: whole_number(fields, name) for name in coordinates(gesture)}


@router.post("/ui/runs/{run_id}/action")
async def act(run: Live, request: Request, caller: Operator) -> Response:
    fields = await form(request)
    action: Mapping[str, object] = fields
    if pointing := pointed(fields):
        gesture, place = pointing
        action = GESTURES[gesture] | place
    await run.propose(caller, [_ACTION.validate_python(action)])
    return done()


@router.post("/ui/runs/{run_id}/hidden")
async def type_hidden(run: Live, request: Request, caller: Operator) -> Response:
    await run.propose(caller, [HiddenText.model_validate(await form(request))])
    return done()


@router.post("/ui/runs/{run_id}/finish")
async def finish(run: Live, caller: Operator) -> Response:
    await run.finish(caller, "You ended manual control.")
    return done()
