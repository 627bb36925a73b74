"""Compiles a step, before its card is made, to the records that the board will play and to its risk."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from nodkey.actions import Drag, Hidden, InputAction, InvalidAction, MouseButton, Point, Secret, Type, points
from nodkey.errors import Conflict, Invalid
from nodkey.gate.gestures import BUTTON_BITS, Gestures, Posture, switches_caps_lock
from nodkey.gate.terms import Terms
from nodkey.keyboard import UntypeableText
from nodkey.link.inputs import Input
from nodkey.policy.steps import split
from nodkey.policy.surroundings import Reading
from nodkey.policy.verdict import Verdict, judge
from nodkey.screen.geometry import Geometry

PIECE, FAST_PIECE = 16, 64  # Characters between looks at what the lookout has seen: about 0.15 s of typing.


@dataclass(frozen=True)
class Part:
    """One action of a step."""

    inputs: tuple[Input, ...] = field(repr=False)
    arrivals: Sequence[int] | None = field(repr=False)  # For a text, how many inputs bring each character.
    after: Posture
    pauses: dict[int, bool] = field(default_factory=dict, repr=False)  # Where it may be stopped; is an Enter next?


@dataclass(frozen=True)
class Step:
    actions: tuple[InputAction, ...]
    parts: tuple[Part, ...]
    before: Posture  # The records are right only from here.
    reading: Reading
    held: tuple[MouseButton, ...]  # Buttons that are down as the pointer moves, which makes the move a drag.
    verdict: Verdict

    def evidence(self) -> dict[str, object]:
        """What the card says and the record keeps."""
        actions = [action.model_dump() for action in self.actions]
        return {"actions": actions, "label": self.reading.target.text, "held": self.held, **self.verdict.evidence()}


class Compiler:
    """Compiles actions in turn, each from where the last leaves the keyboard and the mouse."""

    def __init__(self, terms: Terms, posture: Posture, size: tuple[int, int] | None) -> None:
        self._terms = terms
        self._size = size
        self._geometry = _geometry(terms.calibration.geometry, *size) if size else None
        target, by_number = terms.calibration.target, terms.calibration.by_number
        self._gestures = Gestures(target, self._geometry or Geometry.whole(1, 1), posture, by_number)

    def held(self, action: InputAction) -> tuple[MouseButton, ...]:
        return tuple(name for name, bit in BUTTON_BITS.items() if bit & self._gestures.buttons and points(action))

    def step(self, actions: tuple[InputAction, ...], reading: Reading, warnings: Sequence[str]) -> Step:
        if len([*split(actions, split_lines=self._terms.profile.split_lines)]) != 1:
            raise Conflict("These actions are not one step, so one card could not speak for them.")
        before, held = self._gestures.posture, self.held(actions[0])
        drops = [_drop(before.pointer, points(actions[0])[-1], button) for button in held]
        target = reading.target
        verdict = judge(self._terms.profile, actions, target.text, warnings, drops, target.shape, reading.context)
        parts = tuple(self.part(action, index) for index, action in enumerate(actions))
        return Step(actions, parts, before, reading, held, verdict)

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
                every = FAST_PIECE if self._terms.calibration.target.speed == "fast" else PIECE
                return Part(inputs, arrivals, self._gestures.posture, _pauses(action.text, inputs, arrivals, every))
            return Part(self._gestures.inputs(action), None, self._gestures.posture)
        except Invalid as error:
            raise InvalidAction(index, error) from None

    def _secret(self, action: Secret) -> tuple[Input, ...]:
        stored = self._terms.secrets.stored
        text = action.text.get_secret_value() if isinstance(action, Hidden) else stored.reveal(action.name)
        try:  # Never by number, which shows on the screen even in a password field.
            return Gestures(self._terms.calibration.target, Geometry.whole(1, 1), self._gestures.posture).spelt(text)[0]
        except UntypeableText:  # Its message would give away a character.
            raise Invalid(f"The secret {action.name!r} has a character that this layout cannot type.") from None


def _pauses(text: str, inputs: Sequence[Input], arrivals: Sequence[int], every: int) -> dict[int, bool]:
    """Only between characters. A switch of Caps Lock is seen through, unless an Enter would come first."""
    switches = [n for n, each in enumerate(inputs) if switches_caps_lock(each)]
    pieces = {at: False for at in arrivals[every - 1 : -1 : every] if bisect_left(switches, at) % 2 == 0}
    return pieces | {arrivals[found.start() - 1]: True for found in re.finditer("\n", text) if found.start()}


def _drop(start: Point | None, end: Point, button: MouseButton) -> Drag:
    """Any disarm lets go of a held button, so a move with one down may be a drop where it ends."""
    x, y = start or end
    return Drag(x=x, y=y, to_x=end[0], to_y=end[1], button=button)


def _geometry(measured: Geometry | None, width: int, height: int) -> Geometry | None:
    if measured is None or measured == Geometry.whole(measured.width, measured.height):
        return Geometry.whole(width, height)
    return measured if (measured.width, measured.height) == (width, height) else None
