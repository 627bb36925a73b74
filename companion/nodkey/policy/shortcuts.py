"""Chords that have a consequence in most programs."""

from nodkey.core.actions import Hold, InputAction, Key
from nodkey.keyboard import canonical_chord
from nodkey.keyboard.chords import is_same_press
from nodkey.keyboard.layout import Layout
from nodkey.policy.stakes import DELETING, OPENING_A_SHELL, POWER, SAVING, SENDING

_CONSOLES = " ".join(f"ctrl+alt+f{number}" for number in range(1, 7))
_CHORDS = {
    SAVING: "ctrl+s super+s",  # With Shift it is "Save As…", whose dialog has a button that saves.
    DELETING: "delete shift+delete super+backspace shift+super+backspace",
    SENDING: "ctrl+enter super+enter alt+s",
    OPENING_A_SHELL: f"super super+r super+x super+space alt+f2 ctrl+alt+t ctrl+shift+escape {_CONSOLES}",
    POWER: "ctrl+alt+delete ctrl+alt+backspace alt+f4",
}
_KINDS = {canonical_chord(chord): kind for kind, chords in _CHORDS.items() for chord in chords.split()}


def consequence_of(action: InputAction, layout: Layout) -> str | None:
    if not isinstance(action, Key | Hold):
        return None
    return next((kind for chord, kind in _KINDS.items() if is_same_press(action.keys, chord, layout)), None)
