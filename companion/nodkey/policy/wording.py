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


def in_brief(
    action: Action, label: str | None = None, held: Sequence[str] = (), unnamed: str = "the marked place"
) -> str:
    """The action as an owner would say it, with no coordinates or counts. `unnamed` stands for a missing label."""
    place = f"“{label}”" if label else unnamed
    match action:
        case Move() if not held:
            return f"Point at {place}"
        case Drag() if not held:
            ends = f" ({place})" if label else ""  # With one label, only the picture tells at which end it is.
            return f"Drag from one place to another{ends}{_button(action.button)}{_holding(action.modifiers)}"
        case Scroll() if not held:
            return f"Scroll {_turns(action)}{_holding(action.modifiers)}"
        case Type():
            return "Press Enter" if action.text == "\n" else "Type"
        case _:
            return _at(f"on {place}" if isinstance(action, Button) else place, action, held)


def describe(action: Action, label: str | None = None, held: Sequence[str] = ()) -> str:
    """The action in one line. A Type's text is left to `visible`. `held` has the mouse buttons that are down."""
    place = "".join(f"at {x}, {y}" for x, y in points(action)[:1])
    return _at(f"“{label}” {place}" if label else place, action, held)


def _at(place: str, action: Action, held: Sequence[str]) -> str:
    match action:
        case Click():
            verb = {1: "click", 2: "double-click", 3: "triple-click"}[action.count]
            words = f"{verb} {place}{_button(action.button)}{_holding(action.modifiers)}"
        case Move() if held:
            words = f"drag to {place}"
        case Move():
            words = f"move the pointer to {action.x}, {action.y}"
        case Drag():
            path = f" by way of {len(action.via)} points" if action.via else ""
            words = f"drag {place} to {action.to_x}, {action.to_y}{path}"
            words += _button(action.button) + _holding(action.modifiers)
        case Scroll():
            words = f"scroll {_turns(action)} at {action.x}, {action.y}{_holding(action.modifiers)}"
        case Button():
            words = f"{'hold down' if action.down else 'release'} the {action.button} button {place}"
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


def _turns(scroll: Scroll) -> str:
    turns = [(scroll.dy, "down" if scroll.dy > 0 else "up"), (scroll.dx, "right" if scroll.dx > 0 else "left")]
    return " and ".join(f"{way} {abs(notches)}" for notches, way in turns if notches) or "by nothing"


def _button(button: str) -> str:
    return "" if button == "left" else f" with the {button} button"


def _holding(modifiers: tuple[str, ...]) -> str:
    return f", holding {_chord('+'.join(modifiers))}" if modifiers else ""


def _chord(keys: str) -> str:
    return canonical_chord(keys).title()
