"""Actions in plain words, with nothing hidden."""

import itertools
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import assert_never

from nodkey.core.actions import (
    HIDDEN,
    Action,
    Button,
    Choose,
    Click,
    Drag,
    Hold,
    Key,
    Move,
    Screenshot,
    Scroll,
    Secret,
    Type,
    Wait,
    Wake,
    Zoom,
    points,
)
from nodkey.keyboard import canonical_chord

_MARKS = {"\n": "⏎ Enter", "\t": "⇥ Tab"}

LONGEST_QUOTE = 200


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…"


def describe(action: Action, label: str | None = None, held: Sequence[str] = ()) -> str:
    """The action in one line. A Type's text is left to `visible`. `held` has the mouse buttons that are down."""
    match action:
        case Click():
            verb = {1: "click", 2: "double-click", 3: "triple-click"}[action.count]
            words = f"{verb} {_place(action, label)}{_button(action.button)}{_holding(action.modifiers)}"
        case Move() if held:
            words = f"drag to {_place(action, label)}"
        case Move():
            words = f"move the pointer to {action.x}, {action.y}"
        case Drag():
            path = f" by way of {len(action.via)} points" if action.via else ""
            words = f"drag {_place(action, label)} to {action.to_x}, {action.to_y}{path}"
            words += _button(action.button) + _holding(action.modifiers)
        case Scroll():
            turns = [(action.dy, "down" if action.dy > 0 else "up"), (action.dx, "right" if action.dx > 0 else "left")]
            amount = " and ".join(f"{way} {abs(notches)}" for notches, way in turns if notches) or "by nothing"
            words = f"scroll {amount} at {action.x}, {action.y}{_holding(action.modifiers)}"
        case Button():
            words = f"{'hold down' if action.down else 'release'} the {action.button} button {_place(action, label)}"
        case Type():
            words = f"type {len(action.text):,} character{'s' if len(action.text) > 1 else ''}"
        case Secret():
            words = "type hidden text" if action.name == HIDDEN else f"type the secret “{action.name}”"
        case Key():
            words = f"press {_chord(action.keys)}"
            if action.repeat > 1:
                words += f" {action.repeat} times"
        case Hold():
            words = f"hold {_chord(action.keys)} for {action.seconds:g} s"
        case Wake():
            words = "wake the computer with a tap of Shift"
        case Choose():
            words = f"{'open the submenu' if action.submenu else 'click'} “{action.label}” in the open menu or dialog"
        case Wait():
            words = f"wait {action.seconds:g} s"
        case Screenshot() | Zoom():
            words = "look at the screen"
        case _:
            assert_never(action)
    dragging = [each for each in held if not (isinstance(action, Button) and each == action.button)]
    if points(action) and dragging:
        words += f", with the {' and '.join(dragging)} button held down"
    return words[0].upper() + words[1:]


@lru_cache(maxsize=64)  # Every phone renders the card again at every change.
def visible(text: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it stands for a character that could not be seen."""

    def mark(index: int) -> str | None:
        character = text[index]
        if character == " ":
            between_words = 0 < index < len(text) - 1 and not (text[index - 1].isspace() or text[index + 1].isspace())
            return None if between_words else "·"
        if unicodedata.category(character)[0] in "CZM":
            return _MARKS.get(character, f"U+{ord(character):04X}")
        return None

    pieces: list[tuple[str, bool]] = []
    for name, indices in itertools.groupby(range(len(text)), mark):
        run = [text[index] for index in indices]
        pieces += [(name, True)] * len(run) if name else [("".join(run), False)]
    return pieces


def in_full(action: Action, label: str | None = None, held: Sequence[str] = ()) -> str:
    """The action with its text, for a terminal or a planner, where there is no room for `visible`."""
    return f"Type {action.text!r}" if isinstance(action, Type) else describe(action, label, held)


def _place(action: Click | Drag | Button | Move, label: str | None) -> str:
    place = f"at {action.x}, {action.y}"
    return f"“{label}” {place}" if label else place


def _button(button: str) -> str:
    return "" if button == "left" else f" with the {button} button"


def _holding(modifiers: tuple[str, ...]) -> str:
    return f", holding {_chord('+'.join(modifiers))}" if modifiers else ""


def _chord(keys: str) -> str:
    return canonical_chord(keys).title()
