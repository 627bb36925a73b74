"""What a permit covers: a claim that the owner was shown, or a pattern that the owner gave."""

from dataclasses import dataclass

from nodkey.core.actions import Choose, InputAction, Type
from nodkey.gate.claim import Claim
from nodkey.scene.names import spans

_PLACES = {"x", "y", "to_x", "to_y", "via"}


@dataclass(frozen=True)
class ClaimScope:
    """A card's own step, or one that it listed."""

    claim: Claim

    def covers(self, claim: Claim) -> bool:
        return claim == self.claim or (claim.is_as_listed(self.claim) and self._names_its_risks(claim))

    def _names_its_risks(self, claim: Claim) -> bool:
        verdict = claim.verdict
        return verdict.risk != "risky" or not (claim.takes_a_tick or set(verdict.rules) - set(self.claim.verdict.rules))


@dataclass(frozen=True)
class GrantScope:
    """A grant's scope: what is of low risk, and with `reviewer` also what the reviewer vouches for."""

    reviewer: bool

    def covers(self, claim: Claim) -> bool:
        return claim.verdict.risk == "low" or relies_on_the_reviewer(self, claim)


@dataclass(frozen=True)
class LessonScope:
    """A lesson's scope. A step has a lesson's words only if they name each of its doubts."""

    words: str

    def covers(self, claim: Claim) -> bool:
        return claim.verdict.lesson == self.words


@dataclass(frozen=True)
class ProfileScope:
    """A profile's scope: whatever its rules allow, and with `reviewer` also what the reviewer vouches for."""

    reviewer: bool

    def covers(self, claim: Claim) -> bool:
        return (claim.verdict.ruling, claim.verdict.risk) == ("allow", "low") or relies_on_the_reviewer(self, claim)


@dataclass(frozen=True)
class WrittenStep:
    """One step of a routine's file. It has no place, as that is found on the screen, but it may expect a label."""

    action: InputAction
    drop: str | None = None  # The label on which a drag ends.

    def is_done_by(self, action: InputAction | Choose, label: str) -> bool:
        if isinstance(action, Type) and isinstance(self.action, Type):
            return action.text in (self.action.text, *self.action.text.splitlines(keepends=True))
        if self.drop and not spans(self.drop, label):
            return False
        return action.model_dump(exclude=_PLACES) == self.action.model_dump(exclude=_PLACES)


@dataclass(frozen=True)
class RoutineScope:
    """A trusted routine's scope: the steps of its file that are now due."""

    steps: tuple[WrittenStep, ...]

    def covers(self, claim: Claim) -> bool:
        label = claim.label or ""
        return all(any(step.is_done_by(action, label) for step in self.steps) for action in claim.actions)


Scope = ClaimScope | GrantScope | LessonScope | ProfileScope | RoutineScope


def relies_on_the_reviewer(scope: Scope, claim: Claim) -> bool:
    return isinstance(scope, GrantScope | ProfileScope) and scope.reviewer and bool(claim.verdict.vouched_by)
