"""What policy finds of a step, with what each witness says of its consequence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nodkey.config.rules import Ruling

Risk = Literal["low", "unknown", "risky"]
Finding = Literal["ordinary", "consequential", "off the task", "no answer"]


@dataclass(frozen=True)
class Opinion:
    """A reviewer's opinion of one step on one frame."""

    by: str
    finding: Finding
    sentence: str

    def __str__(self) -> str:
        return f"{self.by}: {self.finding}. {self.sentence}"


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    risk: Risk
    rules: tuple[str, ...] = ()
    by_screen: str | None = None  # The consequence, as the screen shows it.
    by_proposer: str | None = None  # The consequence that the proposer declares.
    lesson: str | None = None  # What the owner may say not to ask about again.
    needs_no_review: bool = False  # The step is known to be harmless.
    may_be_cleared: bool = False  # All that stands against the step is unknown, or the screen's guess.
    is_a_line: bool = False  # One of several lines that may share a card.
    opinion: Opinion | None = None
    vouched_by: str = ""  # The reviewer, if it calls the step ordinary and may clear it.
    heading: str = ""  # As `by_screen`, less what a card shows by itself.
    line: str = ""  # The text that `by_screen` quotes, as it will stand once the step's own corrections are made.
    stakes: tuple[str, ...] = ()  # The `rules` that name a kind of consequence.
    cautions: tuple[str, ...] = ()  # The `rules` that the owner must read and check.

    @property
    def is_off_the_task(self) -> bool:
        return self.opinion is not None and self.opinion.finding == "off the task"

    @property
    def by_reviewer(self) -> str | None:
        is_consequential = self.opinion and self.opinion.finding == "consequential"
        return f"The reviewer says: “{self.opinion.sentence}”" if self.opinion and is_consequential else None

    @property
    def consequence(self) -> str | None:
        return consequence_of([self])

    def evidence(self) -> dict[str, object]:
        reviewer = {"reviewer": str(self.opinion)} if self.opinion else {}
        return {"risk": self.risk, "rules": self.rules, "consequence": self.consequence, **reviewer}


def consequence_of(verdicts: Sequence[Verdict]) -> str | None:
    """What each witness says of these steps. A model's words are marked as its own."""
    by_screen = [verdict.by_screen for verdict in verdicts]
    by_models = dict.fromkeys([*(each.by_proposer for each in verdicts), *(each.by_reviewer for each in verdicts)])
    return ". ".join(filter(None, [*by_screen, *by_models])) or None
