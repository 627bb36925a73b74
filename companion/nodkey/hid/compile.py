"""Compiles a step, before its card is made, to the inputs that the board will play."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from nodkey.config.preferences import Calibration
from nodkey.config.secrets import Secrets
from nodkey.core.actions import Drag, HiddenText, InputAction, InvalidAction, MouseButton, Secret, Type, points
from nodkey.core.errors import Invalid
from nodkey.core.geometry import Geometry
from nodkey.hid.gestures import BUTTON_BITS, Gestures, HidState, switches_caps_lock
from nodkey.hid.link.inputs import Input
from nodkey.keyboard import UntypeableText

# Characters between two checks of the typing monitor: about 0.15 s of typing, at each speed.
PIECE_CHARACTERS = 16
FAST_PIECE_CHARACTERS = 64
FIRST_PIECE_CHARACTERS = 8  # Enough to be found on the screen. Each may be a shortcut, if no field has the keys.


@dataclass(frozen=True)
class CompiledAction:
    """The inputs of one action, and the state that they leave."""

    inputs: tuple[Input, ...] = field(repr=False)
    arrivals: Sequence[int] | None = field(repr=False)  # For a text, how many inputs bring each character.
    after: HidState
    # The inputs before which a text may be stopped, each with the characters that have then gone out.
    pauses: dict[int, int] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class CompiledStep:
    """The actions of one step, each with its inputs."""

    actions: tuple[InputAction, ...]
    parts: tuple[CompiledAction, ...]
    before: HidState  # The inputs are right only from this state.


class Compiler:
    """Compiles actions in turn, each from where the last leaves the keyboard and the mouse."""

    def __init__(
        self, calibration: Calibration, secrets: Secrets, hid_state: HidState, size: tuple[int, int] | None
    ) -> None:
        self._target = calibration.target
        self._secrets = secrets
        self._size = size
        self._geometry = _geometry(calibration.geometry, *size) if size else None
        self._gestures = Gestures(
            self._target, self._geometry or Geometry.whole(1, 1), hid_state, calibration.by_number
        )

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

    def step(self, actions: tuple[InputAction, ...]) -> CompiledStep:
        before = self._gestures.hid_state
        return CompiledStep(actions, tuple(self.part(action, index) for index, action in enumerate(actions)), before)

    def part(self, action: InputAction, index: int) -> CompiledAction:
        try:
            if points(action) and self._size is None:
                raise Invalid("There is no picture, so only keys can be sent.")
            if points(action) and self._geometry is None:
                raise Invalid("The resolution has changed since calibration. Calibrate again before using the pointer.")
            if isinstance(action, Secret):
                return CompiledAction(self._secret(action), None, self._gestures.hid_state)
            if isinstance(action, Type):
                inputs, arrivals = self._gestures.spelt(action.text)
                every = FAST_PIECE_CHARACTERS if self._target.speed == "fast" else PIECE_CHARACTERS
                return CompiledAction(
                    inputs, arrivals, self._gestures.hid_state, _pauses(action.text, inputs, arrivals, every)
                )
            return CompiledAction(self._gestures.inputs(action), None, self._gestures.hid_state)
        except Invalid as error:
            raise InvalidAction(index, error) from None

    def _secret(self, action: Secret) -> tuple[Input, ...]:
        text = action.text.get_secret_value() if isinstance(action, HiddenText) else self._secrets.reveal(action.name)
        try:  # A secret is never entered by number, which shows on the screen even in a password field.
            return Gestures(self._target, Geometry.whole(1, 1), self._gestures.hid_state).spelt(text)[0]
        except UntypeableText:  # That error's message would give away a character.
            raise Invalid(f"The secret {action.name!r} has a character that this layout cannot type.") from None


def _pauses(text: str, inputs: Sequence[Input], arrivals: Sequence[int], every: int) -> dict[int, int]:
    """Pauses lie only between characters. A switch of Caps Lock is seen through, unless an Enter would come first."""
    switches = [n for n, each in enumerate(inputs) if switches_caps_lock(each)]
    counts = range(FIRST_PIECE_CHARACTERS, len(text), every) if len(text) > 2 * FIRST_PIECE_CHARACTERS else ()
    pieces = [count for count in counts if bisect_left(switches, arrivals[count - 1]) % 2 == 0]
    enters = [found.start() for found in re.finditer("\n", text) if found.start()]
    return {arrivals[count - 1]: count for count in (*pieces, *enters)}


def _geometry(measured: Geometry | None, width: int, height: int) -> Geometry | None:
    if measured is None or measured == Geometry.whole(measured.width, measured.height):
        return Geometry.whole(width, height)
    return measured if (measured.width, measured.height) == (width, height) else None
