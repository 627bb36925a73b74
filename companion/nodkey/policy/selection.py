"""What earlier steps may have selected, followed from step to step, since the next key replaces all of it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

from nodkey.actions import Click, Hold, InputAction, Key
from nodkey.keyboard import canonical_chord, chord_parts
from nodkey.keyboard.layout import Layout
from nodkey.policy.kinds import CARET_KEYS, SELECT_ALL, commits, presses, text_of
from nodkey.screen.words import EDITED, FIELDS, Shape

_ERASING_KEYS = {"backspace", "delete"}
_CUT_AND_PASTE = frozenset(map(canonical_chord, ("ctrl+x", "super+x", "ctrl+v", "super+v", "shift+insert")))


class Extent(IntEnum):
    NOTHING = 0
    SOMETHING = 1  # Or it cannot be told.
    EVERYTHING = 2


@dataclass(frozen=True)
class Selection:
    extent: Extent = Extent.NOTHING
    in_a_field: bool = False  # There, to select and type is the ordinary way to fill it in.

    def after(self, action: InputAction, shape: Shape, in_a_menu: bool, layout: Layout) -> Self:
        """`shape` is what a pointer action lands on."""
        if presses(action):
            return self._after_a_press(action, shape, in_a_menu)
        keys = action.keys if isinstance(action, Key | Hold) else None
        modifiers, others = chord_parts(keys) if keys else (frozenset[str](), ())
        if keys and canonical_chord(keys) in SELECT_ALL:
            return self._at_least(Extent.EVERYTHING)
        if CARET_KEYS.intersection(others) and "shift" in modifiers:
            return self._at_least(Extent.SOMETHING)
        moves_the_caret = bool(CARET_KEYS.intersection(others))
        extent = Extent.NOTHING if moves_the_caret or replaces(action, layout) else self.extent
        may_leave_the_field = commits(action) or "tab" in others or "\t" in text_of(action, layout)
        return replace(self, extent=extent, in_a_field=self.in_a_field and not may_leave_the_field)

    def _after_a_press(self, action: InputAction, shape: Shape, in_a_menu: bool) -> Self:
        is_a_click = isinstance(action, Click) and not action.modifiers
        if is_a_click and shape in FIELDS:
            return replace(self, extent=Extent.NOTHING, in_a_field=True)
        elsewhere = replace(self, in_a_field=False)
        if isinstance(action, Click) and is_a_click and action.count == 1 and not in_a_menu:
            places_the_caret = action.button == "left" and shape in (*EDITED, "body")
            return replace(elsewhere, extent=Extent.NOTHING) if places_the_caret else elsewhere
        if is_a_click and shape == "item":  # A double click opens it.
            return elsewhere
        # A drag or further clicks select, and so may any item of a menu.
        return replace(elsewhere, extent=max(self.extent, Extent.SOMETHING))

    def _at_least(self, extent: Extent) -> Self:
        return self if self.in_a_field else replace(self, extent=max(self.extent, extent))


def replaces(action: InputAction, layout: Layout) -> bool:
    """Whether it takes the place of what is selected."""
    if text_of(action, layout):
        return True
    if not isinstance(action, Key | Hold):
        return False
    return (
        bool(_ERASING_KEYS.intersection(chord_parts(action.keys)[1])) or canonical_chord(action.keys) in _CUT_AND_PASTE
    )
