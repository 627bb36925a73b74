"""What lets a step go out: a tap on it or on its batch, a grant, a lesson, a trusted routine, or a policy profile."""

from dataclasses import dataclass
from typing import Literal

from nodkey.gate.card import Card
from nodkey.policy.plan import Planned
from nodkey.record.tokens import Caller
from nodkey.screen.frame import Frame


@dataclass(frozen=True)
class Grant:
    by: Caller
    steps: int
    expires: float
    reviewer: bool = False

    def holds(self, now: float) -> bool:
        return self.steps > 0 and now < self.expires

    def relies_on_the_reviewer(self, card: Card) -> bool:
        return self.reviewer and bool(card.step.verdict.vouched_by) and card.step.verdict.risk != "risky"


@dataclass(frozen=True)
class Batch:
    """The steps that a tap on "Approve all" listed, and that are still to come."""

    by: Caller
    shown: Frame | None
    steps: tuple[Planned, ...]
    expires: float

    def covers(self, card: Card, now: float) -> bool:
        listed = self.steps[0]
        ordinary = "risky" not in (listed.verdict.risk, card.step.verdict.risk)
        return listed.is_done_by(card.step.actions) and ordinary and now < self.expires


@dataclass(frozen=True)
class Approval:
    """Leave to send the card's records once, on a screen that matches its baseline. Only `Machine` makes a good one."""

    card: Card
    cover: Literal["tap", "batch", "grant", "lesson", "trust", "policy"]
    token: int | None  # Whose tap it rests on.
    decided_by: str
    expires: float
