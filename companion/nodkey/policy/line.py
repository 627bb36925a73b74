"""The line that is being typed, followed across steps, so that a rule sees a word however it was spelt out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from nodkey.core.actions import InputAction, Key, Type
from nodkey.keyboard import canonical_chord
from nodkey.keyboard.layout import Layout
from nodkey.policy.kinds import leaves_the_line, text_of

REMEMBERED_CHARACTERS = 1_000
_CLEAR_THE_LINE = ("ctrl+c", "ctrl+u")


@dataclass(frozen=True)
class TypedLine:
    before: str = ""  # The caret stands between `before` and `after`.
    after: str = ""
    forgets: bool = False  # It starts afresh wherever the caret may have left the line.

    @property
    def text(self) -> str:
        return self.before + self.after

    def edited(self, actions: Iterable[InputAction], layout: Layout) -> tuple[Self, list[str]]:
        """The line after these actions, and each line that they end with Enter."""
        before = self.before
        after = self.after
        entered = []
        for action in actions:
            *ended, rest = text_of(action, layout).split("\n")
            for piece in ended:
                entered.append(before + piece + after)
                before = after = ""
            before += rest
            if isinstance(action, Key):
                before, after = _moved(before, after, canonical_chord(action.keys), action.repeat)
            if self.forgets and leaves_the_line(action):
                before = before.rpartition("\t")[2] if isinstance(action, Type) else ""
                after = ""
        return replace(self, before=before[-REMEMBERED_CHARACTERS:], after=after[:REMEMBERED_CHARACTERS]), entered


def _moved(before: str, after: str, chord: str, count: int) -> tuple[str, str]:
    if chord == "backspace":
        return before[:-count], after
    if chord == "delete":
        return before, after[count:]
    if chord in _CLEAR_THE_LINE:
        return "", ""
    whole = before + after
    places = {"left": max(len(before) - count, 0), "right": len(before) + count, "home": 0, "end": len(whole)}
    caret = places.get(chord, len(before))
    return whole[:caret], whole[caret:]
