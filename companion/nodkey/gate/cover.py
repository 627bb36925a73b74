"""What lets a step go out: a tap, a grant or a policy profile."""

from dataclasses import dataclass
from typing import Literal

from nodkey.gate.card import Card
from nodkey.record.tokens import Caller


@dataclass(frozen=True)
class Grant:
    by: Caller
    steps: int
    expires: float

    def holds(self, now: float) -> bool:
        return self.steps > 0 and now < self.expires


@dataclass(frozen=True)
class Approval:
    """Leave to send the card's records once, on a screen that matches its baseline. Only `Machine` makes a good one."""

    card: Card
    cover: Literal["tap", "grant", "policy"]
    token: int | None  # Whose tap it rests on.
    decided_by: str
    expires: float
