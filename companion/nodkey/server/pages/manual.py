"""Manual control: the forms with which the owner acts by hand."""

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from nodkey.core.actions import Action, HiddenText
from nodkey.server.pages.forms import done, form, whole_number
from nodkey.server.site import OPERATORS_ONLY, Live, Operator

GESTURES: dict[str, dict[str, object]] = {
    "Click": {"type": "click"},
    "Double-click": {"type": "click", "count": 2},
    "Right-click": {"type": "click", "button": "right"},
    "Drag": {"type": "drag"},
    "Move": {"type": "move"},
    "Scroll down": {"type": "scroll", "dy": 5},
    "Scroll up": {"type": "scroll", "dy": -5},
    "Scroll right": {"type": "scroll", "dx": 5},
    "Scroll left": {"type": "scroll", "dx": -5},
}
_ACTION: TypeAdapter[Action] = TypeAdapter(Action)

router = APIRouter(dependencies=OPERATORS_ONLY)


@router.post("/ui/runs/{run_id}/action")
async def act(run: Live, request: Request, caller: Operator) -> Response:
    fields = await form(request)
    gesture = GESTURES.get(fields.get("shortcut") or fields.get("gesture", ""))
    places = ("x", "y", "to_x", "to_y") if gesture is GESTURES["Drag"] else ("x", "y")
    action = gesture | {name: whole_number(fields, name) for name in places} if gesture else fields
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
