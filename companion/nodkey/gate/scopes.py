"""What a permit covers: a claim that the owner was shown, or a pattern that the owner gave."""

import re
from dataclasses import dataclass

from nodkey.core.actions import Choose, InputAction, Type
from nodkey.gate.claim import Claim, Place, TableRow
from nodkey.scene.names import is_name, spans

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
    number: int = 0  # In the file.

    def is_done_by(self, action: InputAction | Choose, label: str) -> bool:
        if isinstance(action, Type):
            return action.text in self._texts
        if self.drop and not spans(self.drop, label):
            return False
        return action.model_dump(exclude=_PLACES) == self.action.model_dump(exclude=_PLACES)

    def place_of(self, action: InputAction | Choose) -> Place:
        return Place(self.number, self._texts.index(action.text) if isinstance(action, Type) else 0)

    @property
    def _texts(self) -> tuple[str, ...]:
        """The whole of its text, and then each line."""
        return (self.action.text, *self.action.text.splitlines(keepends=True)) if isinstance(self.action, Type) else ()


@dataclass(frozen=True)
class RoutineScope:
    """A trusted routine's scope: the steps of its file that are now due."""

    steps: tuple[WrittenStep, ...]

    def covers(self, claim: Claim) -> bool:
        return bool(self.places_of(claim))

    def places_of(self, claim: Claim) -> tuple[Place, ...]:
        """Where each of the claim's actions is written. Empty if one is not."""
        places = []
        for action in claim.actions:
            written = next((step for step in self.steps if step.is_done_by(action, claim.label or "")), None)
            if written is None:
                return ()
            places.append(written.place_of(action))
        return tuple(places)


@dataclass(frozen=True)
class RowsScope:
    """A table's remaining rows: the steps that the owner approved in an earlier row, with each row's own values."""

    approved: tuple[Claim, ...]
    first: int  # The number of the first of those rows.
    count: int

    def covers(self, claim: Claim) -> bool:
        row = claim.table_row
        if row is None or row.number < self.first or claim.verdict.cautions or claim.takes_a_tick:
            return False
        return any(each.table_row and _repeats(claim, row, each, each.table_row) for each in self.approved)


def _repeats(claim: Claim, row: TableRow, earlier: Claim, earlier_row: TableRow) -> bool:
    """Whether it is the same step of the routine, with no new risk, and the screen says the same of it."""
    is_the_same_step = bool(row.places) and row.places == earlier_row.places
    has_a_new_risk = set(claim.verdict.rules) - set(earlier.verdict.rules) or claim.unforeseen > earlier.unforeseen
    expected = (_revalued(words, earlier_row, row) for words in _screens_words(earlier))
    reads_the_same = all(map(is_name, expected, _screens_words(claim)))
    return is_the_same_step and not has_a_new_risk and reads_the_same


def _screens_words(claim: Claim) -> tuple[str, str]:
    return claim.label or "", claim.popup.quote if claim.popup else ""


def _revalued(text: str, was: TableRow, now: TableRow) -> str:
    """The text with one row's values in place of the other's."""
    values = {old: now.values[column] for column, old in enumerate(was.values) if old}
    any_value = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{any_value})(?!\w)", lambda found: values.get(found[0], ""), text)


Scope = ClaimScope | GrantScope | LessonScope | ProfileScope | RoutineScope | RowsScope


def relies_on_the_reviewer(scope: Scope, claim: Claim) -> bool:
    return isinstance(scope, GrantScope | ProfileScope) and scope.reviewer and bool(claim.verdict.vouched_by)
