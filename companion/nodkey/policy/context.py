"""What a step will meet, beyond what is under the pointer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from nodkey.core.actions import InputAction
from nodkey.core.words import Target
from nodkey.keyboard.layout import Layout, load_layout
from nodkey.policy.focus import Focus
from nodkey.policy.line import TypedLine
from nodkey.policy.popups import Popup
from nodkey.policy.selection import Selection, SelectionExtent, replaces


@dataclass(frozen=True)
class StepContext:
    layout: Layout = field(default_factory=lambda: load_layout("us", "linux"), repr=False)
    line: TypedLine = field(default_factory=TypedLine)  # All that may stand on the line, typed and not yet entered.
    sure_line: TypedLine = field(default_factory=lambda: TypedLine(forgets=True))  # What a card may say of that.
    focus: Focus = field(default_factory=Focus)
    selection: Selection = field(default_factory=Selection)
    popup: Popup | None = None  # The pop-up that has the keys, or that the pointer acts in.
    takes_text: bool = False  # The pop-up has been typed into, and stayed.
    to_check: tuple[str, ...] = ()  # Doubts that a look at the picture settles: a paste, or a name in doubt.
    form: tuple[str, ...] = ()  # What is written below the field that Enter would submit.

    def after(self, actions: Sequence[InputAction], target: Target, whole: bool = True) -> Self:
        """What the next step starts from. Of a step that was not sent whole, any part may have gone out."""
        line, entered = self.line.edited(actions, self.layout)
        selections = self._selections(actions, target)
        if whole:
            sure_line, _ = self.sure_line.edited(actions, self.layout)
            focus = self.focus
            for action in actions:
                focus = focus.after(action, target, self.layout)
            return type(self)(self.layout, line, sure_line, focus, selections[-1])
        most = Selection(max(each.extent for each in selections), tabbed=any(each.tabbed for each in selections))
        return type(self)(self.layout, TypedLine(" ".join([*entered, line.text])), selection=most)

    def replaced_by(self, actions: Sequence[InputAction], target: Target) -> SelectionExtent:
        """The most that these actions may erase by typing over it."""
        met = zip(actions, self._selections(actions, target), strict=False)
        return max(
            (each.extent for action, each in met if replaces(action, self.layout)), default=SelectionExtent.NOTHING
        )

    def on_a_new_line(self) -> Self:
        return replace(self, line=TypedLine())

    def with_focus(self, focus: Focus, written: str | None = None) -> Self:
        """`written` is what the screen shows on the line. A pop-up that holds a terminal or a document is a window."""
        is_inside = focus.is_seen and focus.at and self.popup and self.popup.box.contains(focus.at)
        popup = None if is_inside and focus.kind in ("terminal", "document") else self.popup
        sure_line = self.sure_line if written is None else TypedLine(written, forgets=True)
        return replace(self, focus=focus, popup=popup, sure_line=sure_line)

    def enters_a_line(self, actions: Sequence[InputAction]) -> bool:
        return bool(self.line.edited(actions, self.layout)[1])

    def in_a_dialogs_field(self) -> Self:
        """In a dialog's field, select-all does not reach a document."""
        at_stake = min(self.selection.at_stake, SelectionExtent.SOMETHING)
        return replace(self, selection=replace(self.selection, at_stake=at_stake))

    def _selections(self, actions: Sequence[InputAction], target: Target) -> list[Selection]:
        """The selection before each action, and after the last."""
        selections = [self.selection]
        for action in actions:
            selections.append(selections[-1].after(action, target, self.layout))
        return selections
