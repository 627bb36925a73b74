"""Cuts a batch into steps. A step is what one approval covers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nodkey.actions import Action, Hold, InputAction, Key, PassiveAction, PointerAction, Type, Wake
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


def commits(action: Action) -> bool:
    """Whether this keyboard action may make something happen, rather than edit."""
    if isinstance(action, Type):
        return "\n" in action.text
    if isinstance(action, Key) and canonical_chord(action.keys) not in _SELECT_ALL:
        modifiers, keys = chord_parts(action.keys)
        return not (modifiers <= {"shift"} and keys and all(key in _MOVES or len(key) == 1 for key in keys))
    return isinstance(action, Hold | Wake)


def split(actions: Sequence[Action], *, split_lines: bool = True) -> list[Step | Passive]:
    """A pointer action or a line break starts a step, typing joins it, and a committing key stands alone."""
    parts: list[Step | Passive] = []
    joinable = False
    for index, action in _pieces(actions, split_lines):
        if isinstance(action, PassiveAction):
            parts.append(Passive((action,), (index,)))
            joinable = False
            continue
        if (
            joinable
            and isinstance(last := parts[-1], Step)
            and not (isinstance(action, PointerAction) or commits(action))
        ):
            parts[-1] = Step((*last.actions, action), (*last.sources, index))
        else:
            parts.append(Step((action,), (index,)))
        joinable = isinstance(action, Type) or not commits(action)
    return parts


def _pieces(actions: Sequence[Action], split_lines: bool) -> Iterator[tuple[int, Action]]:
    for index, action in enumerate(actions):
        if isinstance(action, Type) and split_lines:
            yield from ((index, Type(text=line)) for line in re.split(r"(?=\n)", action.text) if line)
        else:
            yield index, action
