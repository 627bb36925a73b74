"""Compiles a step, before its card is made, to the records that the board will play."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from nodkey.actions import Drag, Hidden, InputAction, InvalidAction, MouseButton, Secret, Type, points
from nodkey.errors import Invalid
from nodkey.hid.gestures import BUTTON_BITS, Gestures, Posture, switches_caps_lock
from nodkey.keyboard import UntypeableText
from nodkey.link.inputs import Input
from nodkey.record.preferences import Calibration
from nodkey.screen.geometry import Geometry
from nodkey.settings.secrets import Secrets

PIECE, FAST_PIECE = 16, 64  # Characters between looks at what the lookout has seen: about 0.15 s of typing.


@dataclass(frozen=True)
class Part:
    """One action of a step."""

    inputs: tuple[Input, ...] = field(repr=False)
    arrivals: Sequence[int] | None = field(repr=False)  # For a text, how many inputs bring each character.
    after: Posture
    pauses: dict[int, bool] = field(default_factory=dict, repr=False)  # Where it may be stopped; is an Enter next?


@dataclass(frozen=True)
class Records:
    """One step."""

    actions: tuple[InputAction, ...]
    parts: tuple[Part, ...]
    before: Posture  # The records are right only from here.


class Compiler:
    """Compiles actions in turn, each from where the last leaves the keyboard and the mouse."""

    def __init__(
        self, calibration: Calibration, secrets: Secrets, posture: Posture, size: tuple[int, int] | None
    ) -> None:
        self._target = calibration.target
        self._secrets = secrets
        self._size = size
        self._geometry = _geometry(calibration.geometry, *size) if size else None
        self._gestures = Gestures(self._target, self._geometry or Geometry.whole(1, 1), posture, calibration.by_number)

    def drops(self, action: InputAction) -> tuple[Drag, ...]:
        """Any disarm lets go of a held button, so a move with one down may be a drop where it ends."""
        if not points(action):
            return ()
        to_x, to_y = points(action)[-1]
        x, y = self._gestures.pointer or (to_x, to_y)
        held: list[MouseButton] = [name for name, bit in BUTTON_BITS.items() if bit & self._gestures.buttons]
        return tuple(Drag(x=x, y=y, to_x=to_x, to_y=to_y, button=button) for button in held)

    def follow(self, action: InputAction) -> bool:
        """Takes in only what an action does to the mouse. False if it cannot be done from here."""
        try:
            if points(action):
                self.part(action, 0)
        except InvalidAction:
            return False
        return True

    def step(self, actions: tuple[InputAction, ...]) -> Records:
        before = self._gestures.posture
        return Records(actions, tuple(self.part(action, index) for index, action in enumerate(actions)), before)

    def part(self, action: InputAction, index: int) -> Part:
        try:
            if points(action) and self._size is None:
                raise Invalid("There is no picture, so only keys can be sent.")
            if points(action) and self._geometry is None:
                raise Invalid("The resolution has changed since calibration. Calibrate again before using the pointer.")
            if isinstance(action, Secret):
                return Part(self._secret(action), None, self._gestures.posture)
            if isinstance(action, Type):
                inputs, arrivals = self._gestures.spelt(action.text)
                every = FAST_PIECE if self._target.speed == "fast" else PIECE
                return Part(inputs, arrivals, self._gestures.posture, _pauses(action.text, inputs, arrivals, every))
            return Part(self._gestures.inputs(action), None, self._gestures.posture)
        except Invalid as error:
            raise InvalidAction(index, error) from None

    def _secret(self, action: Secret) -> tuple[Input, ...]:
        text = action.text.get_secret_value() if isinstance(action, Hidden) else self._secrets.reveal(action.name)
        try:  # Never by number, which shows on the screen even in a password field.
            return Gestures(self._target, Geometry.whole(1, 1), self._gestures.posture).spelt(text)[0]
        except UntypeableText:  # Its message would give away a character.
            raise Invalid(f"The secret {action.name!r} has a character that this layout cannot type.") from None


def _pauses(text: str, inputs: Sequence[Input], arrivals: Sequence[int], every: int) -> dict[int, bool]:
    """Only between characters. A switch of Caps Lock is seen through, unless an Enter would come first."""
    switches = [n for n, each in enumerate(inputs) if switches_caps_lock(each)]
    pieces = {at: False for at in arrivals[every - 1 : -1 : every] if bisect_left(switches, at) % 2 == 0}
    return pieces | {arrivals[found.start() - 1]: True for found in re.finditer("\n", text) if found.start()}


def _geometry(measured: Geometry | None, width: int, height: int) -> Geometry | None:
    if measured is None or measured == Geometry.whole(measured.width, measured.height):
        return Geometry.whole(width, height)
    return measured if (measured.width, measured.height) == (width, height) else None
