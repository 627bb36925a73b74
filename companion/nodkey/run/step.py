"""The one path to input: apply policy, get approval, compare the screen, record the intent, and send."""

import asyncio
import time
from dataclasses import dataclass, replace

from nodkey.actions import Box, InputAction, points
from nodkey.gate import halts
from nodkey.gate.states import Event
from nodkey.planner import Proposal
from nodkey.policy.verdict import judge, presses
from nodkey.run.approval import Card
from nodkey.run.run import Interrupted, Run
from nodkey.run.sending import NotDone, send_step
from nodkey.run.spots import Spots
from nodkey.screen import Baseline
from nodkey.screen.capture import NoPicture
from nodkey.screen.frame import Frame
from nodkey.screen.watch import Look, ScreenChanged, Watcher

MAX_CARDS = 5  # For one step, on a screen that keeps changing.
MAX_GAP_SECONDS = 1  # From the grab of the compared frame to sending. Past it, the screen is compared again.
MOVED = "The screen changed, so nothing was sent. Look again."


@dataclass(frozen=True)
class Premise:
    """What a step was proposed on."""

    proposal: Proposal
    size: tuple[int, int] | None  # Of the frame that the batch was validated for. With none, it is blind.
    seen: Look | None  # None if the proposer never looked.
    must_hold: bool  # It expects this very screen, as nothing in its batch came before.


class StepPath:
    def __init__(self, run: Run, eyes: Watcher) -> None:
        self._run = run
        self._eyes = eyes
        self._parts = run.parts
        self._spots = Spots()

    async def perform(self, actions: tuple[InputAction, ...], premise: Premise) -> None:
        run = self._run
        sight = await run.unless_interrupted(self._screen_now(premise))
        number = run.budget.spend_step()
        changed: tuple[Box, ...] = ()
        for _ in range(MAX_CARDS):
            card, baseline = await run.unless_interrupted(self._card(number, actions, sight, premise))
            try:
                compared = await self._clear(replace(card, changed=changed), baseline, sight, premise)
            except ScreenChanged as change:
                self._note(change.boxes, change.frame)
                run.record("withdrawn", step=number, status="changed", changed=change.boxes)
                changed, premise = change.boxes, replace(premise, seen=None)
                sight = await run.unless_interrupted(self._eyes.look(time.monotonic()))
            except NotDone as stop:
                run.record("outcome", step=number, status=stop.outcome.status, detail=stop.outcome.detail)
                raise
            except (Interrupted, NoPicture):  # Otherwise an intent that was never acted on would read as unknown.
                run.record("outcome", step=number, status="skipped", detail="The run was paused or ended.")
                raise
            else:
                return await send_step(run, card, compared)
        run.halt(halts.RESTLESS)
        raise NotDone("changed", MOVED)

    async def _clear(self, card: Card, baseline: Baseline | None, sight: Look | None, premise: Premise) -> Frame | None:
        """Everything that must hold before a step is sent. Returns the frame that was compared last."""
        run, asked_at = self._run, time.monotonic()
        run.record("step", card.frame, **card.evidence(), **run.budget.unbilled())
        if card.verdict.ruling == "refuse":
            raise NotDone("refused", f"Policy refuses this: {'; '.join(card.verdict.rules)}.")
        # Only a person can approve a step whose proposer never looked.
        decider = self._standing_approval(card) if premise.seen else None
        if decider and sight is not premise.seen:
            raise NotDone("changed", MOVED)
        granted = bool(decider) and card.verdict.ruling == "ask"
        decider = decider or await self._ask(card, baseline)
        deciding_ms = round(1000 * (time.monotonic() - asked_at))
        compared = await self._compare(baseline)
        run.budget.spend_actions(len(card.actions), self._parts.clock())
        await run.unless_interrupted(run.record("intent", step=card.step, decided_by=decider, deciding_ms=deciding_ms))
        if compared and time.monotonic() - compared.grabbed_at > MAX_GAP_SECONDS:
            compared = await self._compare(baseline)
        self._parts.record.check()
        if granted:
            if not (run.grant and run.grant.holds(self._parts.clock())):
                raise NotDone("skipped", "The grant ended before this was sent.")
            run.grant.steps -= 1
        return compared

    async def _screen_now(self, premise: Premise) -> Look | None:
        """What the proposer saw, if the screen is still that. Otherwise a new look."""
        if premise.size is None:
            return None
        if premise.seen:
            try:
                await self._eyes.confirm(await self._eyes.baseline(premise.seen))
                return premise.seen
            except ScreenChanged as change:
                if premise.must_hold:
                    self._note(change.boxes, change.frame)
                    raise NotDone("changed", MOVED) from None
        return await self._eyes.look(self._run.last_input_at)

    async def _card(
        self, number: int, actions: tuple[InputAction, ...], sight: Look | None, premise: Premise
    ) -> tuple[Card, Baseline | None]:
        rules, warnings = self._run.rules, list(premise.proposal.safety_checks)
        frame, baseline, label, unwatched = None, None, None, False
        if sight is None:
            warnings.append("There is no picture, so this is sent blind")
        else:
            frame, baseline = sight.frame, await self._eyes.baseline(sight)
            if (frame.width, frame.height) != premise.size:
                raise NotDone("changed", "The resolution changed, so nothing was sent. Look again.")
            if self._run.replans:  # It cost a new plan, and would again at every step.
                self._note(baseline.animated, frame)
            label = await self._label(frame, actions[0]) if presses(actions[0]) else None
            if unwatched := any(map(baseline.hides, points(actions[0]))):
                warnings.append("The target is in a region that the guard does not watch")
        card = Card(
            step=number,
            actions=actions,
            reason=rules.secrets.redact(premise.proposal.reason),
            label=label,
            verdict=judge(rules.profile, actions, label, warnings),
            frame=frame,
            expires=self._parts.clock() + self._parts.settings.limits.approval_seconds,
            ignored=baseline.ignored if baseline else (),
            animated=baseline.animated if baseline else (),
            unwatched_target=unwatched,
        )
        return card, baseline

    async def _label(self, frame: Frame, action: InputAction) -> str | None:
        """For a drag, what is under both ends: a file dropped on the bin is deleted."""
        ends = dict.fromkeys((points(action)[0], points(action)[-1]))
        labels = [await self._parts.reader.label(frame, point) for point in ends]
        return self._run.rules.secrets.redact(" → ".join(filter(None, labels))) or None

    def _standing_approval(self, card: Card) -> str | None:
        grant = self._run.grant
        if card.verdict.ruling == "allow":
            return f"policy profile {self._run.origin.profile}"
        if card.verdict.risk == "low" and grant and grant.holds(self._parts.clock()):
            return f"grant from {grant.by}"
        return None

    async def _ask(self, card: Card, baseline: Baseline | None) -> str:
        """Who approved the card. Every other end raises."""
        run = self._run
        run.check()
        run.fire(Event.ASK)
        run.card, run.decision = card, None
        waits = [asyncio.ensure_future(self._parts.changed.until(lambda: run.card is not card))]
        waits += [asyncio.ensure_future(self._eyes.watch(baseline))] if baseline else []
        try:
            with run.within(card.expires - self._parts.clock(), halts.APPROVAL_EXPIRED):
                done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if run.card is card:
            run.fire(Event.WITHDRAW)
        trouble = next(filter(None, (wait.exception() for wait in done)), None)
        decision, decider = run.decision or (None, "")
        if decision and not decision.approve:
            raise NotDone("denied", run.rules.secrets.redact(decision.note))
        run.check()
        if trouble or not decision:
            # With neither, the operator has changed the ignored regions, and the card shows the old ones.
            raise trouble or ScreenChanged((), self._parts.capture.picture())
        return decider

    async def _compare(self, baseline: Baseline | None) -> Frame | None:
        return await self._run.unless_interrupted(self._eyes.confirm(baseline)) if baseline else None

    def _note(self, boxes: tuple[Box, ...], frame: Frame) -> None:
        self._run.restless_spot = self._run.restless_spot or self._spots.restless_spot(boxes, frame)
