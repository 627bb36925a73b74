"""Decides what may be sent. No I/O: the caller gives the time, and is told each change through `tell`.

A step's records go out only through `spend`, which takes the one approval that the machine now holds. Whatever ends a
cover takes that approval away, or disarms if its step is already going out.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nodkey.actions import Box
from nodkey.errors import Conflict
from nodkey.gate import halts
from nodkey.gate.card import Card, Decision, StaleApproval
from nodkey.gate.compile import Step
from nodkey.gate.cover import Approval, Batch, Grant
from nodkey.gate.halts import Halt
from nodkey.gate.states import ENDED, TRANSITIONS, Armed, Denial, Disarmed, Disarming, Event, Sending, State, after
from nodkey.planner import Outcome, Status
from nodkey.record.tokens import Caller
from nodkey.record.trusts import Trust

APPROVAL_LASTS_SECONDS = 30  # Far longer than the last comparison and the writing of the intent take.
BATCH_LASTS_SECONDS = 600


class Interrupted(Exception):
    """The arming in which this began is over, even if another has begun since."""


class NotDone(Exception):
    """The step stopped at the action with this index. Those before it were done."""

    def __init__(self, status: Status, detail: str, index: int = 0, changed: tuple[Box, ...] | None = None) -> None:
        self.outcome = Outcome(status, detail, changed=changed)
        self.index = index


class Machine:
    def __init__(self, phase: Disarmed, profile: str, tell: Callable[..., None]) -> None:
        self._phase: Armed | Disarmed = phase
        self._profile = profile
        self._tell = tell
        self._armings = 0
        self._notes = 0

    @property
    def phase(self) -> Armed | Disarmed:
        return self._phase

    @property
    def arming(self) -> int | None:
        return self._phase.arming if isinstance(self._phase, Armed) else None

    @property
    def was_ever_armed(self) -> bool:
        return self._armings > 0

    @property
    def ended(self) -> bool:
        return self._phase.state in ENDED

    @property
    def step(self) -> Card | Denial | Approval | Sending | None:
        return self._phase.step if isinstance(self._phase, Armed) else None

    @property
    def grant(self) -> Grant | None:
        return self._phase.grant if isinstance(self._phase, Armed) else None

    @property
    def batch(self) -> Batch | None:
        return self._phase.batch if isinstance(self._phase, Armed) else None

    def standing(self) -> dict[str, object]:
        phase = self._phase if isinstance(self._phase, Disarmed) else Disarmed(self._phase.state)
        return {"state": phase.state, "reason": phase.reason, "message": phase.message}

    def require(self, state: State, purpose: str) -> None:
        if self._phase.state is not state:
            now, needed = (name.replace("_", " ") for name in (self._phase.state, state))
            raise Conflict(f"The run is {now}; it must be {needed} to {purpose}.", retryable=not self.ended)

    def fire(self, event: Disarming, reason: str | None = None, message: str = "", by: str | None = None) -> None:
        """It never waits, so that STOP cannot be held up."""
        self._enter(event, Disarmed(after(self._phase.state, event), reason, message), by)

    def halt(self, halt: Halt, by: str | None = None) -> None:
        """Pauses or ends the run, unless an earlier cause already has."""
        if halt.event in TRANSITIONS[self._phase.state]:
            self.fire(halt.event, halt.reason, halt.message, by)

    def set_waking(self, waking: bool) -> None:
        self._phase = replace(self._phase, waking=waking)

    def arm(self) -> None:
        self._enter(Event.ARM, Armed(self._armings + 1, self._phase.waking))
        self._armings += 1

    def pass_listed(self, card: Card, as_shown: bool, now: float) -> Approval | None:
        """An approval by the tap on its batch. The first step that this does not cover ends that tap's cover."""
        batch = self._between_steps(card).batch
        self.end_batch()
        if not (batch and as_shown and batch.covers(card, now)):
            return None
        approval = Approval(card, "batch", batch.by.id, f"{batch.by}, with its batch", now + APPROVAL_LASTS_SECONDS)
        self._change(step=approval, batch=replace(batch, steps=batch.steps[1:]) if batch.steps[1:] else None)
        return approval

    def end_batch(self) -> None:
        self._change(batch=None)

    def pass_unasked(self, card: Card, notes_read: int, now: float, trust: Trust | None = None) -> Approval | None:
        """An approval by a lesson, by policy, by trust in a routine or by the grant, if one covers the card."""
        armed, verdict, lapses = self._between_steps(card), card.step.verdict, now + APPROVAL_LASTS_SECONDS
        grant = armed.grant if armed.grant and armed.grant.holds(now) else None
        if teacher := verdict.teacher:
            approval = Approval(card, "lesson", teacher.token, f"lesson from {teacher.by}", lapses)
        elif verdict.ruling == "allow":
            approval = Approval(card, "policy", None, f"policy profile {self._profile}", lapses)
        elif trust and verdict.risk != "risky":
            approval = Approval(card, "trust", trust.token, f"routine {trust.routine}, trusted by {trust.by}", lapses)
        elif grant and grant.relies_on_the_reviewer(card):
            decided_by = f"reviewer {verdict.vouched_by}, under a grant from {grant.by}"
            approval = Approval(card, "grant", grant.by.id, decided_by, min(lapses, grant.expires))
        elif grant and verdict.risk == "low":
            approval = Approval(card, "grant", grant.by.id, f"grant from {grant.by}", min(lapses, grant.expires))
        else:
            return None
        if notes_read != self._notes:
            raise NotDone("skipped", "The owner has sent a note since this was planned. Read it first.")
        self._phase = replace(armed, step=approval, batch=None)
        return approval

    def ask(self, card: Card) -> None:
        self._enter(Event.ASK, replace(self._between_steps(card), step=card, batch=None))

    def decide(self, decision: Decision, caller: Caller, now: float) -> None:
        caller.require_operator()
        if not isinstance(card := self.step, Card):
            raise StaleApproval
        card.admit(decision, now)
        self._tell("decision", step=card.number, approve=decision.approve, decided_by=str(caller))
        if asked := decision.grant:
            self._end_grant("replaced")
            self._change(grant=Grant(caller, asked.steps, now + 60 * asked.minutes, asked.reviewer))
            self._tell("grant", by=str(caller), **asked.model_dump())
        if decision.approve and decision.scope == "batch" and card.plan:
            self._change(batch=Batch(caller, card.frame, card.plan, now + BATCH_LASTS_SECONDS))
            self._tell("batch", by=str(caller), plan=[each.evidence() for each in card.plan])
        approval = Approval(card, "tap", caller.id, str(caller), now + APPROVAL_LASTS_SECONDS)
        answer = approval if decision.approve else Denial(decision.note)
        self._enter(Event.DECIDE, replace(self._armed(card.arming), step=answer), str(caller))

    def spend(self, approval: Approval, now: float) -> Step:
        armed = self._armed(approval.card.arming)
        if armed.step is not approval or now >= approval.expires:
            raise NotDone("skipped", "What covered this step ended, or the owner sent a note, before it was sent.")
        self._change(step=Sending(approval))
        if armed.grant and approval.cover == "grant":
            self._change(grant=replace(armed.grant, steps=armed.grant.steps - 1))
        return approval.card.step

    def withdraw(self, by: str | None = None) -> None:
        if isinstance(card := self.step, Card):
            self._enter(Event.WITHDRAW, replace(self._armed(card.arming), step=None), by)

    def close_step(self) -> None:
        """The step is over, whatever became of it."""
        self.withdraw()
        self._change(step=None)

    def hear_note(self) -> None:
        self._notes += 1
        self.end_batch()
        if isinstance(self.step, Approval) and self.step.cover != "tap":
            self._change(step=None)

    def revoke_grant(self, caller: Caller) -> None:
        caller.require_operator()
        self._end_grant(f"revoked by {caller}")
        self._take_back(lambda approval: approval.cover == "grant")

    def revoke_token(self, token: int) -> None:
        if self.grant and self.grant.by.id == token:
            self._end_grant("its token was revoked")
        if self.batch and self.batch.by.id == token:
            self.end_batch()
        self._take_back(lambda approval: approval.token == token)

    def tick(self, now: float) -> None:
        if isinstance(self.step, Card) and now >= self.step.expires:
            self.halt(halts.APPROVAL_EXPIRED)
        # While its last step goes out, a grant stays, so that it can still be revoked.
        if self.grant and not self.grant.holds(now) and not isinstance(self.step, Sending):
            self._end_grant("used up")

    def _take_back(self, rests_on_it: Callable[[Approval], bool]) -> None:
        if isinstance(self.step, Approval) and rests_on_it(self.step):
            self._change(step=None)
        if isinstance(self.step, Sending) and rests_on_it(self.step.approval):
            self.halt(halts.REVOKED)  # Only a disarm empties the board's queue.

    def _end_grant(self, why: str) -> None:
        if self.grant:
            self._change(grant=None)
            self._tell("grant_ended", why=why)

    def _armed(self, arming: int) -> Armed:
        if not isinstance(self._phase, Armed) or self._phase.arming != arming:
            raise Interrupted
        return self._phase

    def _between_steps(self, card: Card) -> Armed:
        armed = self._armed(card.arming)
        if card.step.verdict.ruling == "refuse":
            raise NotDone("refused", f"Policy refuses this: {'; '.join(card.step.verdict.rules)}.")
        if armed.step:
            raise Conflict("Another step is under way.")
        return armed

    def _change(self, **fields: Any) -> None:
        if isinstance(self._phase, Armed):
            self._phase = replace(self._phase, **fields)

    def _enter(self, event: Event, phase: Armed | Disarmed, by: str | None = None) -> None:
        after(self._phase.state, event)
        had_grant, self._phase = self.grant, phase
        if had_grant and not self.grant:
            self._tell("grant_ended", why="disarmed")
        self._tell("state", **self.standing(), event=event, by=by)
