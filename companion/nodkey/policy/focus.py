"""Where the keys go, followed from step to step. The screen confirms or corrects it before an Enter.

The screen can mislead. An editor inside a terminal passes for the terminal, as does a document that ends in a prompt.
"""

from dataclasses import dataclass, replace
from typing import Self

from nodkey.core.actions import Click, InputAction, Point, points
from nodkey.core.words import ADDRESS, FIELDS, FocusKind, Target
from nodkey.keyboard.layout import Layout
from nodkey.policy.kinds import commits, has_a_tab, leaves_the_line, presses, text_of
from nodkey.policy.labels import is_search
from nodkey.policy.selection import replaces


@dataclass(frozen=True)
class Focus:
    kind: FocusKind | None = None  # None until anything has told.
    at: Point | None = None  # Where it was clicked, or its text was seen.
    is_seen: bool = False  # The screen has shown it, and nothing but typing has come since.

    def after(self, action: InputAction, target: Target, layout: Layout) -> Self:
        if presses(action):
            is_plain = isinstance(action, Click) and action.button == "left"
            is_sure = target.shape == "cell"  # Its text shows in the formula bar too, which is drawn as a field.
            return type(self)(_kind_of(target), points(action)[0], is_sure) if is_plain else type(self)()
        ends_a_search = self.kind == "search" and "\n" in text_of(action, layout)
        leaves_a_field = self.kind not in ("terminal", "document") and has_a_tab(action)
        if ends_a_search or leaves_a_field or (commits(action) and not replaces(action, layout)):
            return type(self)()
        may_have_left = has_a_tab(action) if self.kind == "document" else leaves_the_line(action)
        return replace(self, is_seen=False) if may_have_left else self


def of_a_field(hint: str) -> FocusKind:
    """`hint` is the field's caption, or what it held before it was typed into."""
    return "search" if ADDRESS.fullmatch(hint) or is_search(hint) else "field"


def _kind_of(clicked: Target) -> FocusKind | None:
    if clicked.shape in FIELDS:
        return of_a_field(clicked.text or "")
    return "document" if clicked.shape in ("body", "cell") else None
