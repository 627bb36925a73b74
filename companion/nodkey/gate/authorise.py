"""The one place that decides whether a step is covered."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from nodkey.gate.claim import Offer
from nodkey.gate.permit import Permit, PermitKind
from nodkey.gate.scopes import ClaimScope, relies_on_the_reviewer

TICKET_LASTS_SECONDS = 30  # Far longer than the last comparison and the writing of the intent take.
MOVED = "The screen changed, so nothing was sent. Look again."
BACK_TO_THE_TASK = "Go back to the task. If the task does need it, propose it again, and the owner will be asked."
# Nobody may be at the phone while these are at work.
_UNATTENDED = (PermitKind.LESSON, PermitKind.PROFILE, PermitKind.ROWS)


@dataclass(frozen=True)
class Ticket:
    """Leave to send one claim's actions, once. Only the one that the machine holds can be spent."""

    offer: Offer
    permit: Permit
    expires: float

    @property
    def is_the_reviewers(self) -> bool:
        return relies_on_the_reviewer(self.permit.scope, self.offer.claim)

    @property
    def decided_by(self) -> str:
        if self.is_the_reviewers:
            return f"reviewer {self.offer.claim.verdict.vouched_by}, under a {self.permit.name}"
        return self.permit.name


@dataclass(frozen=True)
class Ask:
    """The step needs a card."""


@dataclass(frozen=True)
class Refuse:
    """The step goes back to its proposer."""

    status: Literal["refused", "changed", "skipped"]
    detail: str


def authorise(offer: Offer, permits: Iterable[Permit], now: float) -> Ticket | Ask | Refuse:
    claim = offer.claim
    if claim.verdict.ruling == "refuse":
        return Refuse("refused", f"Policy refuses this: {'; '.join(claim.verdict.rules)}.")
    if claim.unmet:
        return Refuse("changed", f"The screen is not as expected, so nothing was sent. {claim.unmet}")

    covering = [permit for permit in permits if permit.covers(claim, now)]
    permit = min(covering, key=lambda permit: [*PermitKind].index(permit.kind), default=None)
    if permit and isinstance(permit.scope, ClaimScope):
        return _ticket(offer, permit, now)
    if claim.verdict.is_off_the_task and not offer.has_strayed:
        return Refuse("skipped", f"Nothing was sent. The owner's reviewer, {claim.verdict.opinion} {BACK_TO_THE_TASK}")

    # The owner has not seen this step, so a pattern covers it only where its proposer knew what it would meet.
    if not offer.looked:
        return Ask()
    if not offer.is_as_proposed:
        unattended = permit is not None and permit.kind in _UNATTENDED
        return Refuse("changed", MOVED) if unattended or (offer.rechecks and claim.unforeseen) else Ask()
    if permit is None:
        return Ask()
    if offer.unread_note:
        return Refuse("skipped", "The owner has sent a note since this was planned. Read it first.")
    return _ticket(offer, permit, now)


def _ticket(offer: Offer, permit: Permit, now: float) -> Ticket:
    return Ticket(offer, permit, min(now + TICKET_LASTS_SECONDS, permit.ends))
