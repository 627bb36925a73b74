"""What an open menu or dialog says, and so what a key or a click in it may choose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from nodkey.core.actions import Box
from nodkey.core.words import Word, rows_of, text_of_row
from nodkey.policy.labels import meaning
from nodkey.policy.stakes import CONFIRMING
from nodkey.policy.wording import LONGEST_QUOTE
from nodkey.scene.names import SHORTCUT
from nodkey.scene.rows import QUESTION_MARK

WIDEST_MENU = 0.45  # Of the screen.
_LONGEST_CHOICE = 5  # In words.
MOST_ROWS_TO_A_QUESTION = 5


@dataclass(frozen=True)
class Popup:
    box: Box
    is_menu: bool
    quote: str  # A dialog's question if it asks one, and otherwise its message, or the title of a large one.
    asks: bool
    choices: tuple[str, ...]  # A menu's items, or a dialog's buttons and title.

    @classmethod
    def of(cls, box: Box, words: Sequence[Word], screen_width: int) -> Self | None:
        """None for a program's window, in which keys mean what they mean anywhere."""
        rows = rows_of(words)
        if any(map(_is_menu_bar, rows[:2])):
            return None
        question = _question(rows, box)
        last = rows[-1] if rows else []
        buttons = [word for word in last if SHORTCUT.sub("", word.text)[1:].strip()]
        if question or len(buttons) > 1 or (buttons and buttons[0].box.x > box.x + box.width / 3):
            message = " ".join(map(text_of_row, rows[:-1] or rows))
            quote = question or (message if len(rows) <= MOST_ROWS_TO_A_QUESTION else text_of_row(rows[0]))
            return cls(box, False, quote[:LONGEST_QUOTE], bool(question), _choices([*last, *rows[0]]))
        if box.width > WIDEST_MENU * screen_width:
            return None
        items = _choices(words)
        return cls(box, True, ", ".join(items)[:LONGEST_QUOTE], False, items)

    @property
    def stakes(self) -> tuple[str, ...]:
        """What answering its question may do. Any question is one to confirm."""
        return (meaning(self.quote).consequences or (CONFIRMING,)) if self.asks else ()

    @property
    def is_a_dialog(self) -> bool:
        """A program's window may pass for a pop-up, but offers no Cancel among its buttons."""
        return self.asks or (not self.is_menu and any(meaning(choice).harmless for choice in self.choices))

    def choices_with_consequences(self, letter: str = "") -> dict[str, tuple[str, ...]]:
        """Only choices that hold the letter count. Which access key or highlight a choice has cannot be read."""
        held = (choice for choice in self.choices if letter.casefold() in choice.casefold())
        found = with_consequences(held)
        title = self.choices[-1] if self.choices and not self.is_menu else ""
        repeats_a_button = [*found.values()].count(found.get(title, ())) > 1
        return {label: kinds for label, kinds in found.items() if not (label == title and repeats_a_button)}


def with_consequences(labels: Iterable[str]) -> dict[str, tuple[str, ...]]:
    short = (label for label in labels if len(label.split()) <= _LONGEST_CHOICE)
    found = {label: meaning(label).consequences for label in short}
    return {label: kinds for label, kinds in found.items() if kinds}


def _is_menu_bar(row: Sequence[Word]) -> bool:
    """Each word of a menu bar has a capital, which sets it apart from a sentence."""
    words = text_of_row(row).split()
    return sum(meaning(word).harmless for word in words) >= 3 and not any(word[0].islower() for word in words)


def _question(rows: Sequence[Sequence[Word]], box: Box) -> str:
    """The text up to its first question mark, if buttons follow. A short first row is only the title."""
    asked = next((n for n, row in enumerate(rows[:-1]) if QUESTION_MARK.search(text_of_row(row))), None)
    if asked is None or asked >= MOST_ROWS_TO_A_QUESTION:
        return ""
    title = rows[0]
    is_title = (
        asked > 0
        and sum(word.box.width for word in title) < box.width / 3
        and not meaning(text_of_row(title)).consequences
    )
    first = 1 if is_title else 0
    text = " ".join(map(text_of_row, rows[first : asked + 1]))
    return text[: [*QUESTION_MARK.finditer(text)][-1].end()]


def _choices(words: Sequence[Word]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (SHORTCUT.sub("", word.text).strip() for word in words))))
