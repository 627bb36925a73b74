"""The one path to input: compile, apply policy, get approval, compare the screen, record the intent, and send."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from nodkey.actions import Box, InvalidAction, Point, points
from nodkey.gate import halts
from nodkey.gate.card import Card
from nodkey.gate.compile import Compiler
from nodkey.gate.cover import Approval
from nodkey.gate.lookout import Lookout
from nodkey.gate.machine import Interrupted, Machine, NotDone
from nodkey.gate.sending import Sender
from nodkey.gate.states import Denial, State
from nodkey.gate.terms import Terms
from nodkey.gate.waits import Waits
from nodkey.planner import Outcome
from nodkey.policy.opinion import weigh
from nodkey.policy.plan import Actions, Listed, plan
from nodkey.policy.surroundings import Surroundings
from nodkey.record.log import RunLog
from nodkey.screen.capture import NoPicture
from nodkey.screen.frame import Frame
from nodkey.screen.news import news
from nodkey.screen.openings import row_is_untouched
from nodkey.screen.watch import Look, ScreenChanged, Watcher

MAX_CARDS = 5  # For one step, on a screen that keeps changing.
GUARDED_CARDS = 2  # After these, the owner's own keys are offered without the guard.
EXPECT_SECONDS = 5
REVIEW_SECONDS = 900  # Beyond the longest time that the owner can give the reviewer.
MAX_GAP_SECONDS = 1  # From the grab of the compared frame to sending. Past it, the screen is compared again.
INTERRUPTED = Outcome("skipped", "The run was paused or ended.")
MOVED = "The screen changed, so nothing was sent. Look again."
UNGUARDED = "The screen never rests, so this is sent whatever it shows by then"


class Meter(Protocol):
    """The run's limits. Past one, these raise the error that ends the run."""

    def spend_step(self) -> int: ...
    def spend_actions(self, count: int, now: float) -> None: ...
    def check(self, state: State, now: float) -> None: ...
    def unbilled(self) -> dict[str, float]: ...
    def totals(self) -> dict[str, float]: ...


@dataclass(frozen=True)
class Basis:
    """What a step was proposed on. All of it is the proposer's own claim, and none of it can approve anything."""

    arming: int
    size: tuple[int, int] | None  # Of the frame that the batch was validated for. With none, it is blind.
    seen: Look | None = None  # None if the proposer never looked.
    must_hold: bool = False  # It expects this very screen, as nothing in its batch came before.
    notes_read: int = 0
    reason: str = ""
    warnings: tuple[str, ...] = ()
    later: tuple[Listed, ...] = ()  # The steps that follow in its batch.
    rechecks: bool = False  # It wants a step back if the screen changes, where others get a new card.
    on_change: Callable[[tuple[Box, ...], Frame], None] = lambda boxes, frame: None


class Withdrawn(Exception):
    """What the card showed no longer holds, although the screen may be the same."""


@dataclass(frozen=True)
class Gate:
    """One run's way to the board. `Supervisor.open` makes it."""

    terms: Terms
    machine: Machine
    waits: Waits
    watcher: Watcher
    surroundings: Surroundings
    sender: Sender
    log: RunLog
    meter: Meter
    learn_revocations: Callable[[], Awaitable[None]]
    clock: Callable[[], float]

    def compiler(self, size: tuple[int, int] | None) -> Compiler:
        return Compiler(self.terms, self.sender.posture, size)

    async def perform(self, actions: Actions, basis: Basis) -> None:
        """Returns only if the step went out whole."""
        try:
            if basis.seen and basis.must_hold:
                self.surroundings.read_ahead(actions[0], basis.seen.frame)
            look = await self.waits.during(basis.arming, self._screen_now(basis))
            await self._offer(self.meter.spend_step(), actions, look, basis)
        except BaseException:
            self.machine.end_batch()
            raise

    async def _offer(self, number: int, actions: Actions, look: Look | None, basis: Basis) -> None:
        changed: tuple[Box, ...] = ()
        aimed_on = look.frame if look else None
        patient_until = time.monotonic() + EXPECT_SECONDS * (not basis.must_hold)
        for withdrawn in range(MAX_CARDS):
            make = partial(self._card, number, actions, basis, changed, withdrawn >= GUARDED_CARDS)
            card = await self.waits.during(basis.arming, make(look))
            # A program may take a while to open what an earlier step of the batch asked for.
            while card.step.reading.unmet and card.baseline and (left := patient_until - time.monotonic()) > 0:
                if not await self.waits.during(basis.arming, self.watcher.changes_within(card.baseline, left)):
                    break
                look = await self.waits.during(basis.arming, self.watcher.look(self.sender.last_input_at))
                card = await self.waits.during(basis.arming, make(look))
                aimed_on = card.frame
            # A row that has moved puts another invoice under the same button, so only the proposer can aim again.
            if not await self._same_targets(card, aimed_on, card.frame):
                raise NotDone("changed", MOVED, changed=changed)
            card = await self._reviewed(card)
            self.log("step", card.frame, **card.evidence(), **self.meter.unbilled())
            try:
                return await self._send(*await self._clear(card, basis, as_seen=look is basis.seen))
            except ScreenChanged as change:
                basis.on_change(changed := change.boxes, change.frame)
            except Withdrawn:
                changed = ()
            except (NotDone, Interrupted, NoPicture) as stop:
                if self.sender.last_step != number:  # Or an intent that was never acted on would read as unknown.
                    outcome = stop.outcome if isinstance(stop, NotDone) else INTERRUPTED
                    self.log("outcome", step=number, status=outcome.status, detail=outcome.detail)
                raise
            finally:
                self.machine.close_step()
            self.machine.end_batch()
            patient_until = 0
            self.log("withdrawn", step=number, status="changed", changed=changed)
            if basis.rechecks:
                raise NotDone("changed", MOVED, changed=changed)
            basis = replace(basis, seen=None)
            look = look and await self.waits.during(basis.arming, self.watcher.look(self.sender.last_input_at))
        self.machine.halt(halts.RESTLESS)
        raise NotDone("changed", MOVED, changed=changed)

    async def _send(self, approval: Approval, compared: Frame | None) -> None:
        card, whole = approval.card, False
        lookout = Lookout(card, self.watcher, self.surroundings.openings, self.waits, self.machine)
        self.surroundings.openings.expect_news()
        try:
            with self.watcher.sending():
                await self.sender.send(approval, compared, lookout)
            whole = True
        finally:
            if self.sender.last_step == card.number:
                self.surroundings.sent(card.step.actions, card.step.reading, whole)

    async def _clear(self, card: Card, basis: Basis, as_seen: bool) -> tuple[Approval, Frame | None]:
        """Everything that must hold before a step is sent. Also returns the frame that was compared last."""
        asked_at, reading, opened = time.monotonic(), card.step.reading, not card.step.reading.foreseen
        if reading.unmet and card.step.verdict.ruling != "refuse":
            raise NotDone("changed", f"The screen is not as expected, so nothing was sent. {reading.unmet}")
        as_expected = reading.foreseen and card.step.actions[0].expect is not None
        shown = self.machine.batch.shown if self.machine.batch else None
        as_shown = as_expected or (reading.foreseen and await self._same_targets(card, shown, card.frame))
        approval = self.machine.pass_listed(card, as_shown, self.clock())
        if (grant := self.machine.grant) and grant.relies_on_the_reviewer(card) and basis.seen and reading.foreseen:
            as_seen = as_seen or await self._same_targets(card, basis.seen.frame, card.frame)  # It saw this frame.
        # Only a person can approve a step whose proposer never looked, or cannot know what it meets.
        if not approval and basis.seen and (as_seen or as_expected):
            approval = self.machine.pass_unasked(card, basis.notes_read, self.clock(), self.terms.trust())
        elif not approval and basis.seen and (card.step.verdict.ruling == "allow" or (basis.rechecks and opened)):
            raise NotDone("changed", MOVED)  # Nobody may be there to ask, so the proposer looks again.
        approval = approval or await self._ask(card := await self._with_plan(card, basis))
        deciding_ms = round(1000 * (time.monotonic() - asked_at))
        compared = await self._compare(card, anew=approval.cover == "tap")
        self.meter.spend_actions(len(card.step.actions), self.clock())
        intent = self.log("intent", step=card.number, decided_by=approval.decided_by, deciding_ms=deciding_ms)
        await self.waits.during(card.arming, intent)
        await self.waits.during(card.arming, self.learn_revocations())
        if compared and time.monotonic() - compared.grabbed_at > MAX_GAP_SECONDS:
            compared = await self._compare(card, anew=True)
        self.log.record.check()
        undone = approval.cover == "lesson" and card.step.verdict.lesson not in self.terms.lessons
        undone |= approval.cover == "trust" and not self.terms.trust()
        if undone or self.sender.posture != card.step.before:  # Or someone has switched Caps Lock.
            raise Withdrawn
        return approval, compared

    async def _reviewed(self, card: Card) -> Card:
        """An opinion goes only into the card whose step and frame it is about."""
        step, review = card.step, self.terms.review
        if not (review and card.frame) or step.reading.unmet or step.verdict.ruling == "refuse":
            return card
        opinion = await self.waits.during(card.arming, review(card.frame, step.actions, step.held), REVIEW_SECONDS)
        step = replace(step, verdict=weigh(step.verdict, opinion, self.terms.profile)) if opinion else step
        return replace(card, step=step, expires=self.clock() + self.terms.approval_seconds)

    async def _with_plan(self, card: Card, basis: Basis) -> Card:
        if card.frame is None or card.step.verdict.ruling == "refuse":
            return card
        step, profile = card.step, self.terms.profile
        planning = plan(profile, self.surroundings, card.frame, step.actions, step.reading.context, basis.later)
        return replace(card, plan=await self.waits.during(card.arming, planning))

    async def _same_targets(self, card: Card, before: Frame | None, now: Frame | None) -> bool:
        if before is now or not (before and now and _targets(card)):
            return True
        moving = card.baseline.unwatched if card.baseline else ()
        changed = (await asyncio.to_thread(news, before, now, moving)).changed
        return all(row_is_untouched(changed, point) for point in _targets(card))

    async def _ask(self, card: Card) -> Approval:
        self.machine.ask(card)
        waits = [asyncio.ensure_future(self.log.changed.until(lambda: self.machine.step is not card))]
        waits += [asyncio.ensure_future(self.watcher.watch(card.baseline, _targets(card)))] if card.baseline else []
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        trouble, answer = next(filter(None, (wait.exception() for wait in done)), None), self.machine.step
        if isinstance(answer, Denial):
            raise NotDone("denied", self.terms.secrets.redact(answer.note, "in your note"))
        if self.machine.arming != card.arming:
            raise Interrupted
        if trouble or not isinstance(answer, Approval):
            raise trouble or Withdrawn
        return answer

    async def _compare(self, card: Card, anew: bool) -> Frame | None:
        confirm = self.watcher.confirm if anew else self.watcher.confirm_unless_just_done
        return await self.waits.during(card.arming, confirm(card.baseline, _targets(card))) if card.baseline else None

    async def _screen_now(self, basis: Basis) -> Look | None:
        """What the proposer saw, if the screen is still that. Otherwise a new look."""
        if basis.size is None:
            return None
        if basis.seen:
            try:
                await self.watcher.confirm(await self.watcher.baseline(basis.seen))
                return basis.seen
            except ScreenChanged as change:
                if basis.must_hold:
                    basis.on_change(change.boxes, change.frame)
                    raise NotDone("changed", MOVED, changed=change.boxes) from None
        return await self.watcher.look(self.sender.last_input_at)

    async def _card(
        self, number: int, actions: Actions, basis: Basis, changed: tuple[Box, ...], restless: bool, look: Look | None
    ) -> Card:
        compiler, warnings = self.compiler(basis.size), list(basis.warnings)
        frame, baseline, unwatched = None, None, False
        if look is None:
            warnings.append("There is no picture, so this is sent blind")
        else:
            frame, baseline = look.frame, await self.watcher.baseline(look)
            if (frame.width, frame.height) != basis.size:
                raise NotDone("changed", "The resolution changed, so nothing was sent. Look again.")
            await self.surroundings.openings.see(look)
            if unwatched := any(map(baseline.hides, points(actions[0]))):
                warnings.append("The target is in a region that the guard does not watch")
            if self.terms.may_be_blind and not points(actions[0]) and (restless or not look.rested):
                baseline, warnings = None, [*warnings, UNGUARDED]
        reading = await self.surroundings.read(actions, frame, dragging=bool(compiler.held(actions[0])))
        try:
            step = await asyncio.to_thread(compiler.step, actions, reading, warnings)
        except InvalidAction as error:  # It was valid when it was queued, but an earlier step has left a button down.
            raise NotDone("invalid", error.cause) from None
        expires = self.clock() + self.terms.approval_seconds
        return Card(number, basis.arming, step, basis.reason, frame, baseline, expires, changed, unwatched)


def _targets(card: Card) -> list[Point]:
    return [point for action in card.step.actions for point in points(action)]
