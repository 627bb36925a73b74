"""A card that asks for one step, and the owner's decision on it."""

import secrets
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from nodkey.actions import Box
from nodkey.errors import Conflict, Invalid
from nodkey.gate.compile import Step
from nodkey.policy.plan import Planned
from nodkey.screen import Baseline
from nodkey.screen.frame import Frame
from nodkey.settings.config import MAX_TASK_CHARACTERS
from nodkey.tomlfile import Table

Note = Annotated[str, Field(max_length=MAX_TASK_CHARACTERS)]


class GrantRequest(Table):
    steps: Annotated[int, Field(strict=True, ge=1, le=50)] = 20
    minutes: Annotated[float, Field(strict=True, gt=0, le=15)] = 5
    reviewer: StrictBool = Field(False, exclude_if=lambda named: not named, description="Also what it calls ordinary.")


class Decision(Table):
    nonce: Annotated[str, Field(max_length=100)]
    frame: Annotated[str, Field(max_length=100)]
    approve: StrictBool
    note: Note = ""
    confirm_unwatched: StrictBool = False
    grant: GrantRequest | None = None
    scope: Literal["step", "batch"] = Field("step", description="With batch, the approval also covers the card's plan.")


class StaleApproval(Conflict):
    code = "stale_approval"

    def __init__(self) -> None:
        super().__init__("That card was already decided, has expired or was withdrawn. Nothing was sent for this tap.")


@dataclass(frozen=True)
class Card:
    number: int
    arming: int  # It means nothing in any other.
    step: Step
    reason: str
    frame: Frame | None  # With none, the card is blind.
    baseline: Baseline | None  # With none, it is unguarded: it is blind, or the screen never rests.
    expires: float
    changed: tuple[Box, ...] = ()
    unwatched_target: bool = False  # The guard cannot see a change at the very place where the step acts.
    plan: tuple[Planned, ...] = ()
    nonce: str = field(default_factory=secrets.token_urlsafe)

    @property
    def frame_name(self) -> str:
        return self.frame.digest if self.frame else "blind"

    def evidence(self) -> dict[str, object]:
        """What the record keeps. Never the nonce: agents read the record."""
        return {"step": self.number, "reason": self.reason, **self.step.evidence()}

    def admit(self, decision: Decision, now: float) -> None:
        same_card = secrets.compare_digest(decision.nonce.encode(), self.nonce.encode())
        if not same_card or decision.frame != self.frame_name or now >= self.expires:
            raise StaleApproval
        if decision.approve and self.unwatched_target and not decision.confirm_unwatched:
            message = "This step acts inside a region that the guard does not watch. Confirm that separately."
            raise Invalid(message, code="confirmation_needed")
        if decision.grant and not decision.approve:
            raise Invalid("A grant goes only with an approval.")
