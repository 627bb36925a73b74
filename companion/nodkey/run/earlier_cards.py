"""Remembers what the owner was last shown, so that a card that asks again can say why."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from nodkey.core.actions import Choose
from nodkey.gate.card import Card
from nodkey.gate.claim import Claim
from nodkey.gate.permit import Permit, PermitKind
from nodkey.gate.scopes import ClaimScope
from nodkey.run.claims import StepDraft
from nodkey.scene.names import is_name
from nodkey.scene.scenes import Scene
from nodkey.screen.news import changes

HELD = "The text has been typed. Its Enter was held back, as it did not arrive just as it was meant to."
LAPSED = "Your approval of its list has ended: a note came after it, or it is ten minutes old."


class EarlierCards:
    def __init__(self) -> None:
        self.last: Card | None = None
        self._last_scene: Scene | None = None
        self._withdrawn: Card | None = None  # Until a step goes out, or another card is shown.
        self._approved: dict[tuple[int, int], Claim] = {}  # What the last tap covered, by batch and step.

    def scene_that_listed(self, batch: int) -> Scene | None:
        return self._last_scene if self.last and self.last.claim.batch == batch else None

    def approved(self, permits: Iterable[Permit]) -> None:
        scopes = (each.scope for each in permits if each.kind is PermitKind.BATCH)
        listed = (scope.claim for scope in scopes if isinstance(scope, ClaimScope))
        self._approved = {(claim.batch, claim.number): claim for claim in listed}

    def withdrawn(self) -> None:
        self._withdrawn = self.last

    def went_out(self) -> None:
        self._withdrawn = None

    async def explained(self, card: Card, draft: StepDraft, is_a_held_enter: bool) -> Card:
        """The card, with what has changed since the one before it. It is then the last one."""
        claim = card.claim
        listed = self._approved.get((claim.batch, claim.number))
        if is_a_held_enter:
            card = replace(card, why_again=HELD)
        elif listed and (listed.actions == claim.actions or isinstance(listed.actions[0], Choose)):
            card = replace(card, why_again=f"Asking again. {why_not_as_listed(listed, claim)}")
        before = self._withdrawn.frame if self._withdrawn else None
        if before and card.frame:
            changed = card.changed or await asyncio.to_thread(changes, before, card.frame, draft.moving)
            card = replace(card, before=before, changed=changed)
        self.last = card
        self._last_scene = draft.scene
        self._withdrawn = None
        self._approved = {}
        return card


def why_not_as_listed(listed: Claim, claim: Claim) -> str:
    if claim.unforeseen:
        return "Since you approved it, something has opened that this step did not expect."
    if ClaimScope(listed).covers(claim):
        return LAPSED
    if not is_name(listed.label or "", claim.label or ""):
        return f"You approved it as {_named(listed.label)}, and it is now {_named(claim.label)}."
    if claim.verdict.risk == "risky":
        return "It now has a risk that the list which you approved did not show."
    if listed.row != claim.row:
        return f"Its row has changed since you approved it. It read {_named(' · '.join(listed.row), 'nothing')}."
    return "What it is aimed at no longer looks as it did when you approved it."


def _named(text: str | None, otherwise: str = "a place with no label") -> str:
    return f"“{text}”" if text else otherwise
