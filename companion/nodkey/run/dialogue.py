"""What the owner and a planner say to each other. A reply counts only for the question or result whose id it gives."""

import secrets
from dataclasses import dataclass, field

from nodkey.core.errors import Conflict

MAX_NOTES = 200


@dataclass(frozen=True)
class OwnerPrompt:
    text: str
    choices: tuple[str, ...] = ()
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class StaleAnswer(Conflict):
    code = "stale_answer"

    def __init__(self, what: str) -> None:
        super().__init__(f"That was for an earlier {what}, so it was not used. Read the one that is shown now.")


class Dialogue:
    def __init__(self) -> None:
        self.notes: list[str] = []  # The owner's notes and answers, in order.
        self.question: OwnerPrompt | None = None
        self.result: OwnerPrompt | None = None  # The latest result that was offered for review.
        self._choices = 0  # Among the notes. They have no limit, as a long table may stop any number of times.
        self._answer_at: int | None = None
        self._read_by: dict[int, int] = {}

    def mark_notes_read(self, token: int, count: int) -> None:
        """This token's program has been given the first `count` notes."""
        self._read_by[token] = max(self.notes_read_by(token), count)

    def notes_read_by(self, token: int) -> int:
        return self._read_by.get(token, 0)

    def since(self, count: int) -> tuple[tuple[str, ...], str | None]:
        """The notes after the first `count`, and the answer among them."""
        unread = dict(enumerate(self.notes[count:], count))
        answer = None if self._answer_at is None else unread.pop(self._answer_at, None)
        return tuple(unread.values()), answer

    def ask(self, text: str, choices: tuple[str, ...] = ()) -> OwnerPrompt:
        self.question = OwnerPrompt(text, choices)
        return self.question

    def add(self, note: str, question_id: str | None = None) -> OwnerPrompt | None:
        """Returns the question that the note answers. A note that names none is only a note."""
        answered = None
        if question_id is not None:
            answered = self.question
            if answered is None or answered.id != question_id:
                raise StaleAnswer("question")
        if answered and note in answered.choices:
            self._choices += 1
        elif len(self.notes) - self._choices >= MAX_NOTES:
            raise Conflict(f"A run takes at most {MAX_NOTES} notes.")
        if answered:
            self.question = None
            self._answer_at = len(self.notes)
        self.notes.append(note)
        return answered

    def offer_result(self, summary: str) -> OwnerPrompt:
        self.result = OwnerPrompt(summary)
        return self.result

    def result_named(self, result_id: str) -> OwnerPrompt:
        if self.result is None or self.result.id != result_id:
            raise StaleAnswer("result")
        return self.result
