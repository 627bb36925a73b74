"""Tells from a run's later screens which text the run itself erased. A second replay would not find that."""

from collections.abc import Sequence

from nodkey.core.actions import Action, Type
from nodkey.core.words import Word
from nodkey.routines.look import Look, openings
from nodkey.scene.likeness import skeleton
from nodkey.screen.images import overlap


class Hindsight:
    def __init__(self, now: Look, title: Sequence[Word], later: Sequence[Look], inputs: Sequence[Action]) -> None:
        """Only the screens with the window's title count. On another page, text is out of sight and not erased."""
        self._open = openings(now.scene)
        self._later = [look for look in later if any(look.find(word.text) for word in title)]
        self._typed = {skeleton(word) for each in inputs if isinstance(each, Type) for word in each.text.split()}

    def erases(self, word: Word) -> bool:
        return any(not look.find(word.text) for look in self._with_a_view_of(word)[-1:])

    def erases_at_once(self, word: Word) -> bool:
        """As typing does a field's placeholder, and not its caption."""
        return any(not look.find(word.text) for look in self._with_a_view_of(word)[:1])

    def types_over(self, word: Word) -> bool:
        last = (each for look in self._with_a_view_of(word)[-1:] for line in look.lines for each in line)
        typed_there = any(overlap(each.box, word.box) and skeleton(each.text) in self._typed for each in last)
        return typed_there and self.erases(word)

    def _with_a_view_of(self, word: Word) -> list[Look]:
        def is_covered(look: Look) -> bool:
            return any(overlap(each.box, word.box) for each in openings(look.scene) - self._open)

        return [look for look in self._later if not is_covered(look)]
