"""What earlier steps may have selected, followed from step to step, since the next key replaces all of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

from nodkey.core.actions import Click, Hold, InputAction, Key
from nodkey.core.words import EDITED, FIELDS, Target
from nodkey.keyboard import canonical_chord, chord_parts
from nodkey.keyboard.layout import Layout
from nodkey.policy.kinds import CARET_KEYS, SELECT_ALL, commits, has_a_tab, presses, text_of
from nodkey.policy.labels import is_paste, selects_all

_ERASING_KEYS = {"backspace", "delete"}
_PASTE = frozenset(map(canonical_chord, ("ctrl+v", "ctrl+shift+v", "super+v", "super+shift+v", "shift+insert")))
_CUT_AND_PASTE = _PASTE | {"ctrl+x", "super+x"}
_TO_THE_END = frozenset(
    map(canonical_chord, ("ctrl+shift+home", "ctrl+shift+end", "super+shift+up", "super+shift+down"))
)


class SelectionExtent(IntEnum):
    NOTHING = 0
    SOMETHING = 1
    EVERYTHING = 2


@dataclass(frozen=True)
class Selection:
    extent: SelectionExtent = SelectionExtent.NOTHING
    # The most that counts where the keys now go. To select and type is the ordinary way to fill in a field, but what
    # Tab leads to from one may hold a whole letter.
    at_stake: SelectionExtent = SelectionExtent.EVERYTHING
    tabbed: bool = False  # Tab was pressed since the last click in a text, so the focus may be on any button.

    def after(self, action: InputAction, target: Target, layout: Layout) -> Self:
        """`target` is what a pointer action lands on."""
        if presses(action):
            return self._after_a_press(action, target)
        chord = canonical_chord(action.keys) if isinstance(action, Key | Hold) else ""
        modifiers, keys = chord_parts(chord) if chord else (frozenset[str](), ())
        moves_the_caret = bool(CARET_KEYS.intersection(keys))
        if chord in SELECT_ALL or chord in _TO_THE_END:
            return self._selecting(SelectionExtent.EVERYTHING)
        if moves_the_caret and "shift" in modifiers:
            return self._selecting(SelectionExtent.SOMETHING)
        after = replace(self, extent=SelectionExtent.NOTHING) if moves_the_caret or replaces(action, layout) else self
        if has_a_tab(action):
            after = replace(after, at_stake=max(after.at_stake, SelectionExtent.SOMETHING), tabbed=True)
        return replace(after, at_stake=SelectionExtent.EVERYTHING) if commits(action) else after

    def _after_a_press(self, action: InputAction, target: Target) -> Self:
        click = action if isinstance(action, Click) and not action.modifiers else None
        if click and target.shape in FIELDS:
            return type(self)(at_stake=SelectionExtent.NOTHING)
        elsewhere = replace(self, at_stake=SelectionExtent.EVERYTHING)
        if click and click.count == 1 and click.button == "left" and target.shape in (*EDITED, "body"):
            return type(self)()
        if selects_all(target.text or ""):
            return replace(elsewhere, extent=SelectionExtent.EVERYTHING)
        if click and (click.count == 1 or target.shape == "item"):
            return elsewhere
        return replace(elsewhere, extent=max(self.extent, SelectionExtent.SOMETHING))  # A drag, or further clicks.

    def _selecting(self, extent: SelectionExtent) -> Self:
        return replace(self, extent=max(self.extent, min(extent, self.at_stake)))


def pastes(action: InputAction, target: Target) -> bool:
    if isinstance(action, Click):
        by_label = target.shape == "control" and is_paste(target.text or "")
        return by_label or (action.button == "middle" and target.shape in (*EDITED, "body"))
    return isinstance(action, Key | Hold) and canonical_chord(action.keys) in _PASTE


def may_commit_text(actions: Sequence[InputAction], target: Target, layout: Layout) -> bool:
    """Whether the step may save or send what earlier steps have typed."""
    return any(
        action.consequence  # Whatever its target looks like.
        or (presses(action) and target.shape == "control")
        or text_of(action, layout).lstrip("\t").startswith(" ")  # It may press a button.
        or (commits(action) and ("\n" in text_of(action, layout) or not replaces(action, layout)))
        for action in actions
    )


def replaces(action: InputAction, layout: Layout) -> bool:
    """Whether the action takes the place of what is selected."""
    if text_of(action, layout):
        return True
    if not isinstance(action, Key | Hold):
        return False
    erases = bool(_ERASING_KEYS.intersection(chord_parts(action.keys)[1]))
    return erases or canonical_chord(action.keys) in _CUT_AND_PASTE
