"""Every state that the interlock can reach, under every event, beside a witness that knows only the promises.

The limits are scaled down to a few ticks each and the epochs to three, which makes the states finite. The code only
adds and compares these numbers, and test_interlock.py holds their real values.
"""

import itertools
from typing import NamedTuple

import pytest

from nodkey_firmware import interlock as module
from nodkey_firmware.interlock import ARMED, DISARMED, PRESSED, WINDOW, Debouncer, Interlock

DEBOUNCE, PRESS, OPEN, SILENCE, ARMING, EPOCHS = 2, 5, 4, 3, 6, 3
LIMITS = {
    "DEBOUNCE_MS": DEBOUNCE,
    "LONGEST_PRESS_MS": PRESS,
    "WINDOW_MS": OPEN,
    "HEARTBEAT_MS": SILENCE,
    "LONGEST_ARMING_MS": ARMING,
    "EPOCHS": EPOCHS,
}
LONG = 7  # Longer than any limit.
AGES = range(-1, SILENCE + 2)
EVENTS = [
    *itertools.product(["advance"], (0, 1, 2, LONG), (False, True), (False, True)),
    *itertools.product(["arm"], range(EPOCHS), AGES, (0, 2, LONG)),
    *itertools.product(["heartbeat"], range(EPOCHS), AGES),
    ("disarm",),
]


class Witness(NamedTuple):
    level: bool = True
    steady: int = 0
    was_up: bool = False  # The button has been seen steadily up, and not steadily down since.
    down_for: int | None = None  # A press is under way, with no disarm during it.
    window_left: int = 0
    silence_left: int = 0
    arming_left: int = 0

    @property
    def permits_input(self):
        return self.silence_left > 0 and self.arming_left > 0

    def disarmed(self):
        return Witness(self.level, self.steady, self.was_up)

    def after(self, event):
        match event:
            case "advance", elapsed, down, stop:
                witness = self._aged(elapsed)._sampled(elapsed, down)
                return witness.disarmed() if stop else witness
            case "arm", 0, age, limit if self.window_left and 0 <= age < SILENCE and limit:
                return self.disarmed()._replace(silence_left=SILENCE - age, arming_left=min(limit, ARMING))
            case "heartbeat", 0, age if self.permits_input and age >= 0:
                return self._replace(silence_left=max(self.silence_left, SILENCE - age))
            case ("disarm",):
                return self.disarmed()
        return self

    def _aged(self, elapsed):
        if self.permits_input:
            aged = self._replace(silence_left=self.silence_left - elapsed, arming_left=self.arming_left - elapsed)
            return aged if aged.permits_input else self.disarmed()
        still_a_press = self.down_for is not None and self.down_for + elapsed < PRESS
        down_for = self.down_for + elapsed if still_a_press else None
        return self._replace(down_for=down_for, window_left=max(self.window_left - elapsed, 0))

    def _sampled(self, elapsed, down):
        witness = self._replace(level=down, steady=min(self.steady + elapsed, DEBOUNCE) if down == self.level else 0)
        if witness.steady < DEBOUNCE or down != self.was_up:
            return witness
        if down:
            return witness._replace(was_up=False, down_for=None if self.permits_input else 0, window_left=0)
        return witness._replace(was_up=True, down_for=None, window_left=0 if self.down_for is None else OPEN)


def freeze(interlock):
    """Everything but the epoch, because events name epochs by their distance from it, and the reason."""
    fields = vars(interlock) | {"epoch": 0, "reason": "", "_button": tuple(vars(interlock._button).items())}
    return tuple(fields.items())


def thaw(frozen):
    interlock, button = Interlock(0), Debouncer()
    vars(interlock).update(frozen)
    vars(button).update(interlock._button)
    interlock._button = button
    return interlock


def apply(interlock, event):
    name, *arguments = event
    if name in ("arm", "heartbeat"):
        arguments[1] = interlock.clock_ms - arguments[1]
    getattr(interlock, name)(*arguments or ["command"])


@pytest.mark.slow  # About ten seconds of computing.
def test_it_is_armed_exactly_when_the_promises_permit(monkeypatch, record_property):
    for name, value in LIMITS.items():
        monkeypatch.setattr(module, name, value)
    start = freeze(Interlock(0)), Witness()
    paths, frontier, moves = {start: ()}, [start], set()
    for frozen, witness in frontier:
        for event in EVENTS:
            interlock, after = thaw(frozen), witness.after(event)
            before = interlock.state
            apply(interlock, event)
            path = paths[frozen, witness], event
            assert interlock.armed == after.permits_input, path
            assert (interlock.state == WINDOW) == (after.window_left > 0), path
            assert (interlock.state == PRESSED) == (after.down_for is not None), path
            if interlock.state in (PRESSED, ARMED):
                assert interlock.epoch == (interlock.state != before), path
            moves.add((before, interlock.state))
            if (reached := (freeze(interlock), after)) not in paths:
                paths[reached] = path
                frontier.append(reached)
    assert moves >= {(state, to) for (state, _), to in module.TRANSITIONS.items()}
    assert (DISARMED, ARMED) not in moves
    record_property("states", len(paths))
    print(f"{len(paths)} states, {len(EVENTS)} events")
