"""The one path to input: claim a step, offer it to the gate, compare the screen, record the intent, and send.

Nothing here decides that a step may go. It carries out the gate's answer, and holds a step back if the screen moves.
"""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import replace
from typing import TypeVar

from nodkey.access.tokens import Tokens
from nodkey.core.actions import Box, InputAction
from nodkey.core.frame import Frame, SafeFrame
from nodkey.core.planner import Outcome
from nodkey.gate import halts
from nodkey.gate.authorise import MOVED, Ask, Refuse, Ticket
from nodkey.gate.card import Card
from nodkey.gate.claim import Offer
from nodkey.gate.machine import Interrupted
from nodkey.gate.permit import PermitKind
from nodkey.gate.states import Denial
from nodkey.hid.compile import CompiledStep
from nodkey.hid.waits import STALL_SECONDS
from nodkey.run.claims import Claims, StepDraft
from nodkey.run.delivery import deliver
from nodkey.run.earlier_cards import EarlierCards
from nodkey.run.lasting_permits import LastingPermits
from nodkey.run.proposal import EXPECT_SECONDS, INTERRUPTED, Actions, HeldAtEnter, NotDone, ProposalContext
from nodkey.run.reading import aims, steadiness
from nodkey.run.run import Run
from nodkey.run.step_reviewer import StepReviewer
from nodkey.scene.scenes import Scene
from nodkey.scene.secret_masking import READING_SECONDS
from nodkey.screen.capture import NoPicture
from nodkey.screen.watch import Look, ScreenChanged

Result = TypeVar("Result")

MAX_CARDS = 5  # Cards for one step, on a screen that keeps changing.
GUARDED_CARDS = 2  # After this many cards, the owner's own keys are offered without the guard.
REVIEW_SECONDS = 900  # Beyond the longest time that the owner can give the reviewer.
ANSWER_SECONDS = 1  # From an input to the last of what it commonly brings.
MAX_GAP_SECONDS = 1  # From the grab of the compared frame to sending. Past it, the screen is compared again.


class Withdrawn(Exception):
    """What the claim rests on no longer holds, although the screen may be the same."""


class Dispatcher:
    def __init__(self, run: Run, lasting: LastingPermits, reviewer: StepReviewer, tokens: Tokens) -> None:
        self._run = run
        self._claims = Claims(run)
        self._lasting = lasting
        self._reviewer = reviewer
        self._tokens = tokens
        self._cards = EarlierCards()
        self._has_strayed = False
        self._logged: CompiledStep | None = None  # Of the last draft that the record has.
        self.unseen: tuple[Box, ...] = ()  # What changed between a proposer's look and its batch, until it is told.

    async def perform(self, actions: Actions, proposal: ProposalContext) -> StepDraft:
        """Returns only if the step went out whole. An Enter that was held back is judged anew."""
        try:
            return await self._perform(actions, proposal)
        except HeldAtEnter as held:
            self._run.trail.reach("held")
            self._run.trail.begin(held.rest)
            try:
                return await self.perform(held.rest, replace(proposal, must_hold=False, is_a_held_enter=True))
            except NotDone as stop:
                raise held.ended_by(stop) from None
            except (Interrupted, NoPicture) as error:
                if isinstance(error, NoPicture):
                    self._run.gate.halt(halts.pause(error.code, error.message))
                raise held.ended_by(NotDone(INTERRUPTED)) from None

    async def _perform(self, actions: Actions, proposal: ProposalContext) -> StepDraft:
        run = self._run
        look, changed = await self._wait(proposal, self._screen_now(actions[0], proposal))
        number = run.budget.spend_step()
        draft = await self._draft_patiently(number, actions, proposal, look)
        aimed_on = draft.scene
        for cards in range(1, MAX_CARDS + 1):
            card_before = self._cards.last
            try:
                await self._attempt(draft, proposal, changed)
                return draft
            except ScreenChanged as change:
                changed = change.boxes
                run.moving_screen.note(changed, change.frame)
            except Withdrawn:
                changed = ()
            has_asked = self._cards.last is not card_before
            if has_asked:
                self._cards.withdrawn()
            if self._logged is draft.compiled:
                run.log("withdrawn", step=number, status="changed", changed=changed)
            if run.kind.rechecks:
                break
            if cards == MAX_CARDS:
                run.gate.halt(halts.RESTLESS)
                break
            look = await self._look(proposal) if draft.look else None
            redrafting = self._claims.draft(number, actions, proposal, look, restless=cards >= GUARDED_CARDS)
            draft = await self._wait(proposal, redrafting)
            if not await self._holds(steadiness.is_aimed_alike, aimed_on, draft, proposal):
                break  # Only the proposer can aim again.
            if has_asked or not await self._holds(steadiness.still_stands, aimed_on, draft, proposal):
                if proposal.must_hold and proposal.seen and not has_asked:
                    break
                proposal = replace(proposal, seen=None)  # No pattern lets it out now.
        raise NotDone(Outcome("changed", MOVED, changed=changed))

    async def _holds(
        self, test: steadiness.Test, then: Scene | None, draft: StepDraft, proposal: ProposalContext
    ) -> bool:
        if not (then and draft.scene):
            return True
        return await self._wait(proposal, test(draft.compiled.actions[0], then, draft.scene, draft.moving))

    async def _screen_now(self, first: InputAction, proposal: ProposalContext) -> tuple[Look | None, tuple[Box, ...]]:
        """What the proposer saw, if the screen is still that. Otherwise a new look, and what it has not seen."""
        run = self._run
        seen = proposal.seen_scene
        self.unseen = ()
        if proposal.size is None:
            return None, ()
        if not (proposal.seen and seen):
            return await run.watcher.look(run.sender.last_input_at), ()
        baseline = await run.watcher.baseline(proposal.seen)
        if proposal.must_hold:
            aims.read_ahead(first, seen)
        try:
            await run.watcher.confirm(baseline)
            return proposal.seen, ()
        except ScreenChanged as change:
            look = await run.watcher.look(run.sender.last_input_at)
            if not proposal.must_hold:
                return look, ()
            run.moving_screen.note(change.boxes, change.frame)
            moving = (*baseline.unwatched, *(await run.watcher.baseline(look)).unwatched)
            if run.kind.rechecks or not await steadiness.still_stands(first, seen, await run.scene(look), moving):
                raise NotDone(Outcome("changed", MOVED, changed=change.boxes)) from None
            self.unseen = change.boxes
            return look, change.boxes

    async def _draft_patiently(
        self, number: int, actions: Actions, proposal: ProposalContext, look: Look | None
    ) -> StepDraft:
        """A batch's later step waits a while for what it expects."""
        patient_until = time.monotonic() + (0 if proposal.must_hold else EXPECT_SECONDS)
        while True:
            draft = await self._wait(proposal, self._claims.draft(number, actions, proposal, look, restless=False))
            left = patient_until - time.monotonic()
            if not (draft.claim.unmet and draft.baseline and left > 0):
                return draft
            if not await self._wait(proposal, self._run.watcher.changes_within(draft.baseline, left)):
                return draft
            look = await self._look(proposal)

    async def _attempt(self, draft: StepDraft, proposal: ProposalContext, changed: tuple[Box, ...]) -> None:
        """One try on one frame. If the screen moves before the step goes out, it raises ScreenChanged."""
        run = self._run
        number = draft.claim.number
        # A table has an end, so the limit on the rate of actions only slows it.
        if run.table and (seconds := run.budget.seconds_until_room(len(draft.claim.actions), run.clock())):
            await self._wait(proposal, asyncio.sleep(seconds), seconds + STALL_SECONDS)
        draft = await self._reviewed(draft, proposal)
        run.trail.aimed(draft.claim)
        listed_on = self._cards.scene_that_listed(proposal.batch)
        offer = await self._wait(proposal, self._claims.offer(draft, proposal, listed_on))
        safe = await self._safe_frame(draft, proposal)
        answer = self._authorise(offer, proposal)
        if isinstance(answer, Ask):
            draft = await self._wait(proposal, self._claims.with_row(draft))
            offer = replace(offer, claim=draft.claim)
            safe = await self._safe_frame(draft, proposal)  # Reading the row may have met a secret.
            await self._until_answered(draft, proposal)
        self._logged = draft.compiled
        run.log("step", safe, **offer.claim.evidence(), reason=proposal.reason, **run.budget.unbilled())
        try:
            offered_at = time.monotonic()
            if isinstance(answer, Refuse):
                raise NotDone(Outcome(answer.status, answer.detail))
            if isinstance(answer, Ask):
                ticket = await self._ask(await self._card(offer, draft, proposal, changed), draft)
            else:
                ticket = answer
            compared = await self._last_checks(ticket, draft, proposal, offered_at, waited=isinstance(answer, Ask))
            self._cards.went_out()
            await deliver(run, ticket, draft, compared)
        except (NotDone, Interrupted, NoPicture) as stop:
            if run.sender.last_step != number:  # An intent that was never acted on must not read as unknown.
                outcome = stop.outcome if isinstance(stop, NotDone) else INTERRUPTED
                run.log("outcome", step=number, status=outcome.status, detail=outcome.detail)
            raise
        finally:
            with run.gate.changing() as machine:
                machine.close_step()

    async def _until_answered(self, draft: StepDraft, proposal: ProposalContext) -> None:
        """A card that went up before the last input's tooltip or late highlight would only be withdrawn."""
        left = self._run.sender.last_input_at + ANSWER_SECONDS - time.monotonic()
        if draft.baseline and left > 0:
            await self._wait(proposal, asyncio.sleep(left))
            await self._wait(proposal, self._run.watcher.confirm(draft.baseline, draft.points))

    async def _safe_frame(self, draft: StepDraft, proposal: ProposalContext) -> SafeFrame | None:
        return await self._wait(proposal, self._run.config.reader.safe_or_black(draft.frame), READING_SECONDS)

    async def _reviewed(self, draft: StepDraft, proposal: ProposalContext) -> StepDraft:
        """An opinion goes only into the claim whose step and frame it is about."""
        claim = draft.claim
        if draft.frame is None or claim.unmet or claim.verdict.ruling == "refuse":
            return draft
        reviewing = self._reviewer.opinion(draft, proposal, self._claims)
        opinion = await self._wait(proposal, reviewing, REVIEW_SECONDS)
        return await self._wait(proposal, self._claims.complete(draft, opinion))

    def _authorise(self, offer: Offer, proposal: ProposalContext) -> Ticket | Ask | Refuse:
        run = self._run
        self._lasting.give()
        unread_note = proposal.notes_read != len(run.dialogue.notes)
        with run.gate.changing() as machine:
            answer = machine.offer(replace(offer, unread_note=unread_note, has_strayed=self._has_strayed), run.clock())
        self._has_strayed |= offer.claim.verdict.is_off_the_task
        return answer

    async def _card(self, offer: Offer, draft: StepDraft, proposal: ProposalContext, changed: tuple[Box, ...]) -> Card:
        run = self._run
        plan = self._reviewer.weighed(await self._claims.plan(draft, proposal))
        baseline = draft.baseline
        close_ups = await self._wait(proposal, run.close_ups.of(draft.claim, draft.reading, draft.scene))
        card = Card(
            offer,
            draft.frame,
            expires=run.clock() + run.config.approval_seconds,
            plan=plan,
            reason=proposal.reason,
            by_hand=run.kind.by_hand,
            has_a_reviewer=run.is_reviewed,
            guarded=baseline is not None,
            ignored=baseline.ignored if baseline else (),
            animated=baseline.animated if baseline else (),
            changed=changed,
            close_ups=close_ups,
            remaining=run.table.remaining() if run.table else None,
        )
        return await self._wait(proposal, self._cards.explained(card, draft, proposal.is_a_held_enter))

    async def _ask(self, card: Card, draft: StepDraft) -> Ticket:
        run = self._run
        with run.gate.changing() as machine:
            machine.ask(card)
        waits = [asyncio.ensure_future(run.log.changed.until(lambda: run.card is not card))]
        if draft.baseline:
            waits.append(asyncio.ensure_future(run.watcher.watch(draft.baseline, draft.points)))
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        trouble = next(filter(None, (wait.exception() for wait in done)), None)
        answer = run.phase.step
        self._cards.approved(run.phase.permits)
        if isinstance(answer, Denial):
            raise NotDone(Outcome("denied", answer.note))
        if run.phase.arming != card.offer.arming:
            raise Interrupted
        if trouble or not isinstance(answer, Ticket):
            raise trouble or Withdrawn
        return answer

    async def _last_checks(
        self, ticket: Ticket, draft: StepDraft, proposal: ProposalContext, offered_at: float, waited: bool
    ) -> Frame | None:
        """Checks all else that must hold before a step is sent. Returns the frame that was compared last."""
        run = self._run
        deciding_ms = round(1000 * (time.monotonic() - offered_at))
        compared = await self._compare(ticket, draft, proposal, anew=waited)
        run.budget.spend_actions(len(draft.claim.actions), run.clock())
        intent = run.log("intent", step=draft.claim.number, decided_by=ticket.decided_by, deciding_ms=deciding_ms)
        await self._wait(proposal, intent)
        await self._wait(proposal, self._tokens.refresh())
        if compared and time.monotonic() - compared.grabbed_at > MAX_GAP_SECONDS:
            compared = await self._compare(ticket, draft, proposal, anew=True)
        run.log.record.check()
        self._lasting.give()
        if run.sender.hid_state != draft.compiled.before:  # Someone has switched Caps Lock.
            raise Withdrawn
        return compared

    async def _compare(self, ticket: Ticket, draft: StepDraft, proposal: ProposalContext, anew: bool) -> Frame | None:
        """A step with a card of its own is held to all of the screen. Any other, only to what it rests on."""
        run = self._run
        if draft.baseline is None or draft.scene is None:
            return None
        confirm = run.watcher.confirm if anew else run.watcher.confirm_unless_just_done
        try:
            return await self._wait(proposal, confirm(draft.baseline, draft.points))
        except ScreenChanged as change:
            if ticket.permit.kind is PermitKind.TAP or run.kind.rechecks:
                raise
            rows = draft.reading.aim.rows
            harmless = steadiness.is_beside_the_point(draft.scene, change.frame, draft.points, rows, draft.moving)
            if not await self._wait(proposal, harmless):
                raise
            return change.frame

    async def _look(self, proposal: ProposalContext) -> Look:
        return await self._wait(proposal, self._run.watcher.look(self._run.sender.last_input_at))

    async def _wait(self, proposal: ProposalContext, work: Awaitable[Result], seconds: float = STALL_SECONDS) -> Result:
        return await self._run.waits.during(proposal.arming, work, seconds)
