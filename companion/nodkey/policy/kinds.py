"""What policy knows of each kind of action. No match has a default, so a new kind fails the type check until judged."""

from collections.abc import Sequence
from typing import assert_never

from nodkey.core.actions import (
    ActionKind,
    Button,
    Click,
    Drag,
    Hold,
    InputAction,
    Key,
    Move,
    Scroll,
    Secret,
    Type,
    Wake,
)
from nodkey.core.words import EDITED, Shape
from nodkey.keyboard import canonical_chord, chord_parts
from nodkey.keyboard.chords import character_of
from nodkey.keyboard.layout import Layout
from nodkey.policy.wording import describe, in_brief

# These only move the caret, select or correct. Any other chord may commit something.
CARET_KEYS = frozenset({"left", "right", "up", "down", "home", "end", "pageup", "pagedown"})
_MOVES = {*CARET_KEYS, "tab", "backspace"}
_WITHIN_A_LINE = {"left", "right", "home", "end", "backspace", "delete", "space", "enter"}
SELECT_ALL = {"ctrl+a", "super+a"}
_DEPEND_ON_THE_FOCUS = {"enter", "space"}
# After a click on one of these, the focus may stay on a button, or a space may open the file.
_UNFOCUSED: tuple[Shape, ...] = ("body", "item", "tab", "menu")

MAY_COMMIT = "A key that may commit something"
UNKNOWN_LABEL = "The label is not known to be harmless"
MAY_PRESS = "A space presses whichever button has the focus"
_DOUBLE_CLICK = "A double click can open or run a file"
_MIDDLE_CLICK = "A middle click can paste"
_HELD_KEYS = "Held keys change what the pointer does"
# These doubts lie in the action itself, so a lesson's words name them. Any other lies in what the action meets.
NAMED_BY_A_LESSON = frozenset({MAY_COMMIT, UNKNOWN_LABEL, _DOUBLE_CLICK, _MIDDLE_CLICK, _HELD_KEYS})


def kind_of(action: InputAction) -> ActionKind:
    """The name by which a rule knows the action."""
    return action.type


def presses(action: InputAction) -> bool:
    """Whether the label under the pointer matters."""
    match action:
        case Click() | Drag() | Button():
            return True
        case Move() | Scroll() | Type() | Secret() | Key() | Hold() | Wake():
            return False
        case _:
            assert_never(action)


def commits(action: InputAction) -> bool:
    """Whether this is a key that may make something happen, rather than edit."""
    match action:
        case Type():
            return "\n" in action.text
        case Key():
            modifiers, keys = chord_parts(action.keys)
            edits = modifiers <= {"shift"} and keys and all(key in _MOVES or len(key) == 1 for key in keys)
            return not edits and canonical_chord(action.keys) not in SELECT_ALL
        case Hold() | Wake():
            return True
        case Secret() | Click() | Move() | Drag() | Scroll() | Button():
            return False
        case _:
            assert_never(action)


def text_of(action: InputAction, layout: Layout) -> str:
    """What the action types, Enter and Tab included."""
    match action:
        case Type():
            return action.text
        case Key():
            return character_of(action.keys, layout) * action.repeat
        case Hold():
            return character_of(action.keys, layout)
        case Secret():
            return "•"
        case Wake() | Click() | Move() | Drag() | Scroll() | Button():
            return ""
        case _:
            assert_never(action)


def lesson_words(action: InputAction, label: str | None) -> str:
    """The action's words, less its place and text. Empty if they could stand for quite another thing the next time."""
    match action:
        case Click():
            return in_brief(action, label) if label else ""
        case Move():
            return "Move the pointer"
        case Scroll():
            return "" if action.modifiers else "Scroll"
        case Type():
            return "" if "\n" in action.text else "Type text with no Enter"
        case Key():
            once = action.model_copy(update={"repeat": 1})
            return "" if _DEPEND_ON_THE_FOCUS.intersection(chord_parts(action.keys)[1]) else describe(once)
        case Drag() | Button() | Secret() | Hold() | Wake():
            return ""
        case _:
            assert_never(action)


def doubt(action: InputAction, earlier: Sequence[InputAction], shape: Shape) -> str:
    """Why the action is not known to be harmless, whatever its label. Empty if there is no such reason."""
    match action:
        case Drag() | Button():
            return "A drag can move or drop anything"
        case Click() if action.count > 1 and shape not in EDITED:  # There, further clicks only select.
            return _DOUBLE_CLICK
        case Click(button="middle"):
            return _MIDDLE_CLICK
        case Click() | Scroll() if action.modifiers:
            return _HELD_KEYS
        case Type() if " " in action.text and not _focus_is_known(earlier, shape, action.text.rpartition(" ")[0]):
            return MAY_PRESS
        case Click() | Move() | Scroll() | Type() | Secret() | Key() | Hold() | Wake():
            return ""
        case _:
            assert_never(action)


def _focus_is_known(earlier: Sequence[InputAction], shape: Shape, text_so_far: str) -> bool:
    """The focus is on what this step clicked, unless a Tab has moved it since."""
    tabbed = "\t" in text_so_far or any(map(has_a_tab, earlier))
    return bool(earlier) and isinstance(earlier[0], Click) and shape not in _UNFOCUSED and not tabbed


def leaves_the_line(action: InputAction) -> bool:
    """Whether the caret may then be on another line, or the line hold what was not typed."""
    if not isinstance(action, Key | Hold):
        return presses(action) or has_a_tab(action)
    modifiers, keys = chord_parts(action.keys)
    return bool(modifiers - {"shift"}) or not all(len(key) == 1 or key in _WITHIN_A_LINE for key in keys)


def has_a_tab(action: InputAction) -> bool:
    if isinstance(action, Key | Hold):
        return "tab" in chord_parts(action.keys)[1]
    return isinstance(action, Type) and "\t" in action.text
