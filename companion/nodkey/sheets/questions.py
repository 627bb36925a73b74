"""What a file leaves open, and only its owner can say."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from nodkey.core.plain import plain

EXAMPLES = 3
MAX_EXAMPLE = 80  # A longer one is not cut short, or a stored secret in it could no longer be found and hidden.


class Choice(NamedTuple):
    answer: str
    words: str  # For people, with examples from the file.


class Question(NamedTuple):
    id: str
    words: str
    choices: tuple[Choice, ...]
    answer: str | None = None  # None while it is open.
    column: str | None = None  # The one column that the answer bears on. None if it bears on all.


class Interview:
    """Gathers the questions of one reading, which goes on with the first choice of each that is open."""

    def __init__(self, answers: Mapping[str, str], redact: Callable[[str], str] = str) -> None:
        self._answers = answers
        self.redact = redact  # For a text that examples are cut from, as a part of a secret is no longer found.
        self.questions: list[Question] = []

    def ask(
        self, id: str, words: str, choices: Sequence[Choice], *, evident: bool = False, column: str | None = None
    ) -> str:
        """With `evident`, the first choice stands unless the owner makes another."""
        answer = self._answers.get(id, choices[0].answer if evident else None)
        if not any(answer == choice.answer for choice in choices):
            answer = None
        self.questions.append(Question(id, words, tuple(choices), answer, column))
        return choices[0].answer if answer is None else answer


def examples(texts: Iterable[str]) -> str:
    shown: dict[str, None] = {}
    for text in filter(None, texts):
        shown[f"“{plain(text)}”" if len(text) <= MAX_EXAMPLE else "a long text"] = None
        if len(shown) == EXAMPLES:
            break
    return ", ".join(shown)


def row_numbers(numbers: Sequence[int]) -> str:
    """Such as "row 4", or "rows 4, 7, 9 and 12 more"."""
    named = [*map(str, numbers[:EXAMPLES])]
    if len(numbers) > EXAMPLES:
        named.append(f"{len(numbers) - EXAMPLES:,} more")
    return f"rows {', '.join(named[:-1])} and {named[-1]}" if named[1:] else f"row {named[0]}"
