"""Checks a whole batch against the layout and the screen, before any of it is asked for or sent."""

from collections.abc import Sequence

from nodkey.actions import Action, Box, InputAction, PassiveAction, PointerAction, Secret, Type, Zoom
from nodkey.errors import Invalid
from nodkey.gate.gestures import Hands
from nodkey.keyboard import UntypeableText, normalise
from nodkey.link.inputs import Input
from nodkey.run.run import Run
from nodkey.screen.frame import Frame
from nodkey.screen.geometry import Geometry


class InvalidAction(Invalid):
    def __init__(self, index: int, cause: Invalid) -> None:
        super().__init__(f"Action {index + 1}: {cause.message}", code=cause.code)
        self.index = index


def validate(run: Run, actions: Sequence[Action], frame: Frame | None) -> tuple[Action, ...]:
    """The batch as the operator will see it, with its text normalised."""
    hands, checked = hands_for(run, frame), []
    for index, action in enumerate(actions):
        try:
            if isinstance(action, Type):
                action = action.model_copy(update={"text": normalise(action.text)})
                if run.rules.secrets.redact(action.text) != action.text:
                    raise Invalid("The text contains a stored secret. Type the secret by its name instead.")
            if isinstance(action, PointerAction | Zoom):
                _check_place(run, action, frame)
            if not isinstance(action, PassiveAction):
                inputs_for(run, hands, action)
        except Invalid as error:
            raise InvalidAction(index, error) from None
        checked.append(action)
    return tuple(checked)


def hands_for(run: Run, frame: Frame | None) -> Hands:
    geometry = _geometry(run, frame) or Geometry.whole(1, 1)  # Keys need none, and validation refuses the pointer.
    return Hands(run.rules.calibration.target, geometry, run.parts.link.status.caps_lock, run.buttons, run.pointer)


def inputs_for(run: Run, hands: Hands, action: InputAction) -> tuple[Input, ...]:
    if not isinstance(action, Secret):
        return hands.inputs(action)
    try:
        return hands.inputs(Type.model_construct(text=run.rules.secrets.reveal(action.name)))
    except UntypeableText:
        # The usual message would give away a character.
        raise Invalid(f"The secret {action.name!r} has a character that this layout cannot type.") from None


def _geometry(run: Run, frame: Frame | None) -> Geometry | None:
    if frame is None:
        return None
    measured = run.rules.calibration.geometry
    if measured is None or measured == Geometry.whole(measured.width, measured.height):
        return Geometry.whole(frame.width, frame.height)
    return measured if (measured.width, measured.height) == (frame.width, frame.height) else None


def _check_place(run: Run, action: PointerAction | Zoom, frame: Frame | None) -> None:
    if frame is None:
        raise Invalid("There is no picture, so only keys can be sent.")
    if isinstance(action, Zoom):
        if not Box(0, 0, frame.width, frame.height).contains(
            (action.x + action.width - 1, action.y + action.height - 1)
        ):
            raise Invalid(f"The region is not inside the {frame.width}x{frame.height} screen.")
    elif _geometry(run, frame) is None:
        raise Invalid("The resolution has changed since calibration. Calibrate again before using the pointer.")
