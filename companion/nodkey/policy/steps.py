"""Cuts a batch into steps. A step is what one approval covers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import assert_never

from nodkey.actions import (
    MAX_TEXT,
    Action,
    Button,
    Click,
    Drag,
    Hold,
    InputAction,
    Key,
    Move,
    PassiveAction,
    Scroll,
    Secret,
    Type,
    Wake,
    points,
)
from nodkey.keyboard import canonical_chord, chord_parts

# These only move the caret, select or correct. Any other chord may commit something.
_MOVES = {"left", "right", "up", "down", "home", "end", "pageup", "pagedown", "tab", "backspace"}
_SELECT_ALL = {"ctrl+a", "super+a"}


@dataclass(frozen=True)
class Step:
    actions: tuple[InputAction, ...]
    sources: tuple[int, ...]  # For each action, its place in the batch. A text of many lines spans many steps.


@dataclass(frozen=True)
class Passive:
    """A wait or a look, which sends nothing and needs no approval."""

    actions: tuple[PassiveAction]
    sources: tuple[int]


def commits(action: InputAction) -> bool:
    """Whether this is a key that may make something happen, rather than edit."""
    match action:
        case Type():
            return "\n" in action.text
        case Key():
            modifiers, keys = chord_parts(action.keys)
            edits = modifiers <= {"shift"} and keys and all(key in _MOVES or len(key) == 1 for key in keys)
            return not edits and canonical_chord(action.keys) not in _SELECT_ALL
        case Hold() | Wake():
            return True
        case Secret() | Click() | Move() | Drag() | Scroll() | Button():
            return False
        case _:
            assert_never(action)


def split(actions: Sequence[Action], *, split_lines: bool = True) -> Iterator[Step | Passive]:
    """A pointer action or a line break starts a step, typing joins it, and a committing key stands alone."""
    step: Step | None = None
    for index, action in _pieces(actions, split_lines):
        if step and not isinstance(action, PassiveAction) and _joins(step, action):
            step = Step((*step.actions, action), (*step.sources, index))
            continue
        if step:
            yield step
        if isinstance(action, PassiveAction):
            step = None
            yield Passive((action,), (index,))
        else:
            step = Step((action,), (index,))
    if step:
        yield step


def _joins(step: Step, action: InputAction) -> bool:
    last = step.actions[-1]
    characters = sum(len(each.text) for each in (*step.actions, action) if isinstance(each, Type))
    open_ended = isinstance(last, Type) or not commits(last)
    return open_ended and not (points(action) or commits(action)) and characters <= MAX_TEXT


def _pieces(actions: Sequence[Action], split_lines: bool) -> Iterator[tuple[int, Action]]:
    for index, action in enumerate(actions):
        if isinstance(action, Type) and split_lines:
            yield from ((index, Type(text=line)) for line in re.split(r"(?=\n)", action.text) if line)
        else:
            yield index, action
