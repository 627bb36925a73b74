"""Cuts a batch into steps. A step is what one approval covers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nodkey.core.actions import MAX_TEXT, Action, Choose, Click, InputAction, Key, PassiveAction, Secret, Type, points
from nodkey.keyboard import canonical_chord, chord_parts
from nodkey.policy.kinds import commits


@dataclass(frozen=True)
class Step:
    actions: tuple[InputAction, ...]
    sources: tuple[int, ...]  # For each action, its place in the batch. A text of many lines spans many steps.


@dataclass(frozen=True)
class Passive:
    """A wait or a look, which sends nothing and needs no approval."""

    actions: tuple[PassiveAction]
    sources: tuple[int]


@dataclass(frozen=True)
class Unaimed:
    """A step whose place can be found only when its turn comes."""

    actions: tuple[Choose]
    sources: tuple[int]


BatchPart = Step | Passive | Unaimed


def split(actions: Sequence[Action], *, split_lines: bool = True) -> Iterator[BatchPart]:
    """A pointer action starts a step and typing joins it. A line goes with its Enter. Other commits stand alone."""
    step: Step | None = None
    for index, action in _pieces(actions, split_lines):
        if step and isinstance(action, InputAction) and _joins(step, action):
            step = Step((*step.actions, action), (*step.sources, index))
            continue
        if step:
            yield step
        step = None
        if isinstance(action, Choose):
            yield Unaimed((action,), (index,))
        elif isinstance(action, PassiveAction):
            yield Passive((action,), (index,))
        else:
            step = Step((action,), (index,))
    if step:
        yield step


def _joins(step: Step, action: InputAction) -> bool:
    first, last = step.actions[0], step.actions[-1]
    characters = sum(len(each.text) for each in (*step.actions, action) if isinstance(each, Type))
    if points(action) or action.expect or commits(last) or characters > MAX_TEXT:
        return False
    if action.consequence and any(each.consequence and not _declare_the_same(each, action) for each in step.actions):
        return False
    if points(first):  # A click of any but the left button opens a menu, in which a letter is a choice.
        return not commits(action) and not (isinstance(first, Click) and first.button != "left")
    return not commits(action) or (_types(last) and _ends_a_line(action))


def _declare_the_same(one: InputAction, other: InputAction) -> bool:
    """A line and its Enter may each name their one consequence, in other words."""
    return one.consequence == other.consequence and _types(one) and commits(other)


def _types(action: InputAction) -> bool:
    return isinstance(action, Type | Secret) or (isinstance(action, Key) and len(chord_parts(action.keys)[1][0]) == 1)


def _ends_a_line(action: InputAction) -> bool:
    if isinstance(action, Key):
        return canonical_chord(action.keys) == "enter" and action.repeat == 1
    return isinstance(action, Type) and action.text.index("\n") == len(action.text) - 1


def _pieces(actions: Sequence[Action], split_lines: bool) -> Iterator[tuple[int, Action]]:
    for index, action in enumerate(actions):
        if isinstance(action, Type) and split_lines:
            for line in re.finditer(r"[^\n]*\n|[^\n]+", action.text):
                piece = Type(text=line[0], expect=None if line.start() else action.expect, **action.declaration())
                is_left_over = line.start() and "\n" not in line[0]  # It follows the last Enter, and so sends nothing.
                yield index, piece.model_copy(update={"consequence": None}) if is_left_over else piece
        else:
            yield index, action
