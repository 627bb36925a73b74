"""The input that a step of a routine's file stands for. The screen only adds where it lands."""

from collections.abc import Callable

from nodkey.core.actions import MAX_DOES, InputAction, parse_action
from nodkey.core.errors import Invalid
from nodkey.core.plain import normalise
from nodkey.core.planner import PlannerError
from nodkey.gate.scopes import WrittenStep
from nodkey.routines.file import RoutineStep
from nodkey.routines.stops import STOPPED

Fill = Callable[[str | None], str]


def as_written(step: RoutineStep, fill: Fill, number: int = 0) -> WrittenStep | None:
    """None if the step sends nothing. A pointer action is at 0, 0, and expects its label unless it has an offset."""
    fields = _fields(step, fill)
    if fields is None:
        return None
    does = fill(step.does).strip()
    fields["does"] = (does if len(does) <= MAX_DOES else f"{does[: MAX_DOES - 1]}…") or None
    fields["consequence"] = step.consequence
    if step.anchor:
        by_label = step.offset is None and not step.scroll
        fields |= {"x": 0, "y": 0, "expect": fill(step.anchor) if by_label else None}
    try:
        action = parse_action(fields)
    except Invalid as error:
        raise PlannerError(f"{STOPPED} {error.message}", code="routine_invalid") from None
    assert isinstance(action, InputAction)
    return WrittenStep(action, fill(step.to.text) if step.to and step.to.offset is None else None, number)


def _fields(step: RoutineStep, fill: Fill) -> dict[str, object] | None:
    if step.click:
        return {"type": "click", "button": step.button, "count": step.count, "modifiers": step.modifiers}
    if step.drag:
        return {"type": "drag", "to_x": 0, "to_y": 0, "button": step.button, "modifiers": step.modifiers}
    if step.hover:
        return {"type": "move"}
    if step.scroll:
        return {"type": "scroll", "dx": step.right, "dy": step.down, "modifiers": step.modifiers}
    if step.press and step.hold:
        return {"type": "hold", "keys": step.press, "seconds": step.hold}
    if step.press:
        return {"type": "key", "keys": step.press, "repeat": step.repeat}
    if step.secret:
        return {"type": "secret", "name": step.secret}
    text = normalise(fill(step.type))
    return {"type": "type", "text": text} if text else None
