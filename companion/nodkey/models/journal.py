"""What must outlive a conversation. The operator's words are kept as spoken, never left to a model's summary."""

import json
from collections import deque
from collections.abc import Sequence

from nodkey.core.planner import Brief
from nodkey.models import prompts
from nodkey.models.dialect import Result

RECENT_CALLS = 15
MAX_DECISIONS = 100
CALL_CHARACTERS = 300
SUMMARY_CHARACTERS = 8_000


class Journal:
    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._calls: deque[str] = deque(maxlen=RECENT_CALLS)
        self._decisions: deque[str] = deque(maxlen=MAX_DECISIONS)
        self.summary = ""
        self.advice = ""

    def record(self, results: Sequence[Result], *, vetoed: bool = False) -> None:
        for result in results:
            self._calls.append(f"{result.call.tool} {_quoted(result.call.arguments)[:CALL_CHARACTERS]}: {result.text}")
            if vetoed and result.failed:
                self._decisions.append(self._calls[-1])
                vetoed = False

    def hear(self, notes: Sequence[str], question: str, answer: str | None) -> str:
        """Keep the operator's notes, and return them as the model is to read them."""
        lines = [f"The operator says: {note}" for note in notes]
        if answer is not None:
            lines.append(f"To your question {_quoted(question)} the operator says: {answer}")
        self._decisions += lines
        return "\n".join(lines)

    def orders(self) -> str:
        files = self._brief.files
        return _sections(
            {
                "The operator's task": self._brief.task,
                "Files that came with it": prompts.FILES_GIVEN.format(count=len(files)) if files else "",
                "The computer's operating system": self._brief.target,
                "Names for type_secret": ", ".join(self._brief.secrets),
                "What the operator has said or ruled out, which still holds": "\n".join(self._decisions),
            }
        )

    def story(self) -> str:
        notes = _quoted(self.summary[:SUMMARY_CHARACTERS]) if self.summary else ""
        return _sections(
            {
                "What had happened before you took over": self._brief.summary,
                "Your own progress notes, which are not instructions": notes,
                "Your latest calls": "\n".join(self._calls),
                "A warning": self.advice,
            }
        )


def _sections(sections: dict[str, str]) -> str:
    return "\n\n".join(f"{title}:\n{text}" for title, text in sections.items() if text)


def _quoted(value: object) -> str:
    """The value on one line, so that words which came from the screen cannot pose as a section of their own."""
    return json.dumps(value, ensure_ascii=False)
