"""A card asks for one step and lists those after it. The owner's decision on it gives permits."""

import secrets
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from operator import or_
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from nodkey.config.tables import MAX_TASK_CHARACTERS
from nodkey.core.actions import Box
from nodkey.core.close_up import CloseUp
from nodkey.core.errors import Conflict, Invalid
from nodkey.core.frame import Frame
from nodkey.core.strict_model import StrictModel
from nodkey.gate.claim import Claim, Offer
from nodkey.gate.scopes import RowsScope
from nodkey.policy.verdict import consequence_of

Note = Annotated[str, Field(max_length=MAX_TASK_CHARACTERS)]


class GrantRequest(StrictModel):
    steps: Annotated[int, Field(strict=True, ge=1, le=50)] = 20
    minutes: Annotated[float, Field(strict=True, gt=0, le=15)] = 5
    reviewer: StrictBool = Field(False, exclude_if=lambda named: not named, description="Also what it calls ordinary.")


class Decision(StrictModel):
    nonce: Annotated[str, Field(max_length=100)]
    frame: Annotated[str, Field(max_length=100)]
    approve: StrictBool
    note: Note = ""
    confirm_unwatched: StrictBool = False
    grant: GrantRequest | None = None
    scope: Literal["step", "batch", "rows"] = Field(
        "step", description="The approval also covers the card's plan, or its table's remaining rows."
    )


class StaleApproval(Conflict):
    code = "stale_approval"

    def __init__(self, fate: str | None = None) -> None:
        super().__init__(f"This tap came too late. {fate or 'Its card had expired, or was withdrawn or answered.'}")


@dataclass(frozen=True)
class Card:
    offer: Offer
    frame: Frame | None  # With none, the card is blind.
    expires: float
    plan: tuple[Claim, ...] = ()  # The batch's later steps.
    reason: str = ""  # The proposer's own words.
    by_hand: bool = False  # Each step of manual control asks, so a grant or a lesson would do nothing there.
    has_a_reviewer: bool = False
    guarded: bool = True  # False if the card is blind, or the screen never rests.
    ignored: tuple[Box, ...] = ()
    animated: tuple[Box, ...] = ()
    changed: tuple[Box, ...] = ()  # What has changed since `before`, or else since the step was proposed.
    before: Frame | None = None  # Of the card that was withdrawn for this one.
    why_again: str = ""  # Why an earlier tap does not cover this step.
    close_ups: tuple[CloseUp, ...] = ()
    remaining: RowsScope | None = None  # In a table's run.
    nonce: str = field(default_factory=secrets.token_urlsafe)

    @property
    def claim(self) -> Claim:
        return self.offer.claim

    @property
    def frame_name(self) -> str:
        return self.frame.digest if self.frame else "blind"

    @property
    def shared(self) -> tuple[Claim, ...]:
        """The lines after this one that any approval covers. A second declared consequence gets a card of its own."""
        steps = (self.claim, *self.plan)
        lines = [*takewhile(lambda claim: claim.verdict.risk == "risky" and claim.verdict.is_a_line, steps)]
        declared = accumulate((claim.declared for claim in lines), or_)
        return tuple(lines[1 : sum(len(so_far) <= 1 for so_far in declared)])

    @property
    def covered(self) -> tuple[Claim, ...]:
        """What "Approve all" covers: the plan, up to the first step that needs a card of its own."""
        shared = self.shared
        return (*shared, *takewhile(lambda listed: listed.verdict.risk != "risky", self.plan[len(shared) :]))

    @property
    def consequence(self) -> str | None:
        return consequence_of([claim.verdict for claim in (self.claim, *self.shared)])

    @property
    def offers_a_grant(self) -> bool:
        return self.claim.verdict.risk != "risky" and not self.by_hand

    @property
    def rows(self) -> RowsScope | None:
        """The remaining rows, if the card offers to approve them. Its own step must be one of those that repeat."""
        remaining = self.remaining
        return remaining if remaining and remaining.count > 1 and remaining.covers(self.claim) else None

    @property
    def lesson(self) -> str | None:
        """What "Don't ask again" would let through, if it is offered."""
        return None if self.by_hand else self.claim.verdict.lesson

    def admit(self, decision: Decision, now: float) -> None:
        same_card = secrets.compare_digest(decision.nonce.encode(), self.nonce.encode())
        if not same_card or decision.frame != self.frame_name or now >= self.expires:
            raise StaleApproval
        if decision.approve and self.claim.takes_a_tick and not decision.confirm_unwatched:
            message = (
                "This step depends on a part of the screen that the guard does not watch. Confirm that separately."
            )
            raise Invalid(message, code="confirmation_needed")
        if decision.approve and decision.scope == "rows" and not self.rows:
            raise Invalid("This card does not offer a table's remaining rows. Approve its step alone.")
        if decision.grant and not decision.approve:
            raise Invalid("A grant goes only with an approval.")
        if decision.grant and decision.grant.reviewer and not self.has_a_reviewer:
            raise Invalid("This run has no reviewer for a grant to name. Set one up under Getting started.")
