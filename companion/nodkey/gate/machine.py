"""Holds a run's state, its permits, and the one ticket that may be spent.

It does no I/O and calls nobody: the caller gives the time, and finds in `notices` what has happened.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict
from nodkey.gate import halts, permit
from nodkey.gate.authorise import Ask, Refuse, Ticket, authorise
from nodkey.gate.card import Card, Decision, StaleApproval
from nodkey.gate.claim import Offer
from nodkey.gate.halts import Halt
from nodkey.gate.permit import Permit, PermitKind
from nodkey.gate.states import TRANSITIONS, Denial, Disarming, Phase, Sending, Trigger, after


class Interrupted(Exception):
    """The arming in which this began is over, even if another has begun since."""


class Notice(NamedTuple):
    """An event for the record."""

    kind: str
    data: dict[str, object]


class Machine:
    def __init__(self, phase: Phase) -> None:
        self._phase = phase
        self._lasting: tuple[Permit, ...] = ()  # The profile, lessons and trust, which outlast an arming.
        self.notices: deque[Notice] = deque()

    @property
    def phase(self) -> Phase:
        return self._phase

    # The run.

    def arm(self) -> None:
        was = self._phase
        self._enter(Trigger.ARM, Phase(after(was.state, Trigger.ARM), waking=was.waking, armings=was.armings + 1))

    def fire(self, trigger: Disarming, reason: str | None = None, message: str = "", by: str | None = None) -> None:
        state = after(self._phase.state, trigger)
        self._drop(self._permits_of(PermitKind.GRANT), "disarmed")
        self._enter(trigger, Phase(state, reason, message, armings=self._phase.armings), by)

    def halt(self, halt: Halt, by: str | None = None) -> None:
        """Pauses or ends the run, unless an earlier cause already has."""
        if halt.trigger in TRANSITIONS[self._phase.state]:
            self.fire(halt.trigger, halt.reason, halt.message, by)

    def set_waking(self, waking: bool) -> None:
        self._change(waking=waking)

    def tick(self, now: float) -> None:
        card = self._phase.card
        grant = self._phase.grant
        if card and now >= card.expires:
            self.halt(halts.APPROVAL_EXPIRED)
        # While its last step is under way a grant stays, so that it can still be revoked.
        if grant and not grant.is_open(now) and not isinstance(self._phase.step, Ticket | Sending):
            self._drop(self._permits_of(PermitKind.GRANT), "used up")

    # One step.

    def offer(self, offer: Offer, now: float) -> Ticket | Ask | Refuse:
        self._require_no_step(offer)
        answer = authorise(offer, (*self._phase.permits, *self._lasting), now)
        if isinstance(answer, Ticket):
            self._change(step=answer)
        return answer

    def ask(self, card: Card) -> None:
        """A new card speaks for the rest of its batch, in place of any earlier one."""
        self._require_no_step(card.offer)
        self._drop(self._permits_of(PermitKind.BATCH))
        self._move(Trigger.ASK, card)

    def decide(self, decision: Decision, caller: Caller, now: float) -> None:
        caller.require_operator()
        card = self._phase.card
        if card is None:
            raise StaleApproval
        card.admit(decision, now)
        self._notify("decision", step=card.claim.number, approve=decision.approve, decided_by=str(caller))
        if not decision.approve:
            self._move(Trigger.DECIDE, Denial(decision.note), str(caller))
            return
        if asked := decision.grant:
            self._drop(self._permits_of(PermitKind.GRANT), "replaced")
            self._add([permit.grant(caller, asked.steps, now + 60 * asked.minutes, asked.reviewer)])
            self._notify("grant", by=str(caller), **asked.model_dump())
        if decision.scope == "rows" and (rows := card.rows):
            self._drop(self._permits_of(PermitKind.ROWS))
            self._add([permit.rows(caller, rows)])
            steps = [claim.number for claim in rows.approved]
            self._notify("rows", by=str(caller), first=rows.first, count=rows.count, as_steps=steps)
        if covered := card.covered if decision.scope == "batch" else card.shared:
            self._add(permit.batch(caller, listed, now) for listed in covered)
            self._notify("batch", by=str(caller), plan=[listed.evidence() for listed in covered])
        answer = authorise(card.offer, [permit.tap(caller, card.claim)], now)
        self._move(Trigger.DECIDE, answer if isinstance(answer, Ticket) else None, str(caller))

    def spend(self, ticket: Ticket, now: float) -> bool:
        """Whether the ticket's step may go out now. That is true at most once, and takes one of its permit's uses."""
        self._require_arming(ticket.offer)
        if self._phase.step is not ticket or now >= ticket.expires:
            return False
        left = (replace(each, uses=each.uses - 1) if each is ticket.permit else each for each in self._phase.permits)
        self._change(step=Sending(ticket), permits=tuple(left))
        return True

    def withdraw(self, by: str | None = None) -> None:
        if self._phase.card:
            self._move(Trigger.WITHDRAW, None, by)

    def close_step(self) -> None:
        """The step is over, whatever became of it."""
        self.withdraw()
        self._change(step=None)

    def hear_note(self) -> None:
        """The note may be meant to stop what comes next, so only a step's own tap still lets it out."""
        self._drop(self._permits_of(PermitKind.BATCH, PermitKind.ROWS))
        step = self._phase.step
        if isinstance(step, Ticket) and step.permit.kind is not PermitKind.TAP:
            self._change(step=None)

    # Taking permits back.

    def set_lasting(self, permits: Iterable[Permit]) -> None:
        """A lasting permit that is no longer among these has been revoked."""
        kept = tuple(permits)
        self._revoke([each for each in self._lasting if each not in kept])
        self._lasting = kept

    def revoke_grant(self, caller: Caller) -> None:
        """Also the approval of a table's remaining rows."""
        caller.require_operator()
        standing = [each for each in self._all_permits() if each.kind in (PermitKind.GRANT, PermitKind.ROWS)]
        self._revoke(standing, f"revoked by {caller}")

    def revoke_token(self, token: int) -> None:
        self._revoke([each for each in self._all_permits() if each.token == token], "its token was revoked")

    def _revoke(self, permits: list[Permit], why: str = "") -> None:
        """Every permit ends so: a ticket that rests on it is void, and a step that is going out is cut short."""
        self._drop(permits, why)
        step = self._phase.step
        if isinstance(step, Ticket) and step.permit in permits:
            self._change(step=None)
        if isinstance(step, Sending) and step.ticket.permit in permits:
            self.halt(halts.REVOKED)  # Only a disarm empties the board's queue.

    def _all_permits(self) -> list[Permit]:
        """Every permit, including that of the step under way, which may have had no other use."""
        step = self._phase.step
        ticket = step.ticket if isinstance(step, Sending) else step
        in_use = [ticket.permit] if isinstance(ticket, Ticket) else []
        return [*self._phase.permits, *self._lasting, *in_use]

    # Bookkeeping.

    def _permits_of(self, *kinds: PermitKind) -> list[Permit]:
        return [each for each in self._phase.permits if each.kind in kinds]

    def _add(self, permits: Iterable[Permit]) -> None:
        self._change(permits=(*self._phase.permits, *permits))

    def _drop(self, permits: list[Permit], why: str = "") -> None:
        if self._phase.grant in permits:
            self._notify("grant_ended", why=why)
        self._change(permits=tuple(each for each in self._phase.permits if each not in permits))
        self._lasting = tuple(each for each in self._lasting if each not in permits)

    def _require_arming(self, offer: Offer) -> None:
        if self._phase.arming != offer.arming:
            raise Interrupted

    def _require_no_step(self, offer: Offer) -> None:
        self._require_arming(offer)
        if self._phase.step:
            raise Conflict("Another step is under way.")

    def _change(self, **fields: Any) -> None:
        self._phase = replace(self._phase, **fields)

    def _move(self, trigger: Trigger, step: Card | Denial | Ticket | None, by: str | None = None) -> None:
        """Moves to or from a card, within one arming."""
        self._enter(trigger, replace(self._phase, state=after(self._phase.state, trigger), step=step), by)

    def _enter(self, trigger: Trigger, phase: Phase, by: str | None = None) -> None:
        self._phase = phase
        self._notify("state", **phase.facts(), event=trigger, by=by)

    def _notify(self, kind: str, **data: object) -> None:
        self.notices.append(Notice(kind, data))
