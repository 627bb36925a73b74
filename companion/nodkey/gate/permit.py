"""A permit is leave for steps to go out. Each kind is made here, with the highest risk that it may cover."""

import math
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import get_args

from nodkey.core.caller import Caller
from nodkey.gate.claim import Claim
from nodkey.gate.scopes import ClaimScope, GrantScope, LessonScope, ProfileScope, RoutineScope, RowsScope, Scope
from nodkey.policy.verdict import Risk

BATCH_LASTS_SECONDS = 600
_RISKS = get_args(Risk)  # From the lowest up.


class PermitKind(StrEnum):
    """Where several permits cover a step, the first in this order is used, so that a grant's steps last."""

    TAP = auto()
    BATCH = auto()
    LESSON = auto()
    PROFILE = auto()
    TRUST = auto()
    ROWS = auto()
    GRANT = auto()


@dataclass(frozen=True)
class Permit:
    kind: PermitKind
    name: str  # What the record gives as `decided_by`.
    token: int | None  # The token of the phone that gave the permit.
    scope: Scope
    highest_risk: Risk
    uses: float = math.inf
    ends: float = math.inf

    def is_open(self, now: float) -> bool:
        return self.uses > 0 and now < self.ends

    def covers(self, claim: Claim, now: float) -> bool:
        within_risk = _RISKS.index(claim.verdict.risk) <= _RISKS.index(self.highest_risk)
        return self.is_open(now) and within_risk and self.scope.covers(claim)


def tap(by: Caller, shown: Claim) -> Permit:
    return Permit(PermitKind.TAP, str(by), by.id, ClaimScope(shown), "risky", uses=1)


def batch(by: Caller, listed: Claim, now: float) -> Permit:
    """A tap gives one of these for each line that shares its card, and "Approve all" for each step that it covers."""
    risk: Risk = "risky" if listed.verdict.risk == "risky" else "unknown"
    ends = now + BATCH_LASTS_SECONDS
    return Permit(PermitKind.BATCH, f"{by}, with its batch", by.id, ClaimScope(listed), risk, 1, ends)


def rows(by: Caller, remaining: RowsScope) -> Permit:
    uses = remaining.count * len(remaining.approved)
    return Permit(PermitKind.ROWS, f"{by}, for the remaining rows", by.id, remaining, "risky", uses)


def grant(by: Caller, steps: int, ends: float, reviewer: bool) -> Permit:
    return Permit(PermitKind.GRANT, f"grant from {by}", by.id, GrantScope(reviewer), _highest(reviewer), steps, ends)


def lesson(by: str, token: int, words: str) -> Permit:
    return Permit(PermitKind.LESSON, f"lesson from {by}", token, LessonScope(words), "unknown")


def trust(by: str, token: int, routine: str, due: RoutineScope) -> Permit:
    return Permit(PermitKind.TRUST, f"routine {routine}, trusted by {by}", token, due, "unknown")


def profile(name: str, reviewer: bool) -> Permit:
    return Permit(PermitKind.PROFILE, f"policy profile {name}", None, ProfileScope(reviewer), _highest(reviewer))


def _highest(reviewer: bool) -> Risk:
    """The reviewer may vouch for a step that is risky only by the screen's guess."""
    return "risky" if reviewer else "low"
