"""Drives one run: look, let the planner reply, and dispatch its batch step by step."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import assert_never

from nodkey.config.tables import Limits
from nodkey.core.actions import MAX_BATCH, Action, InvalidAction, PassiveAction, Point, Screenshot, Wait, Wake, Zoom
from nodkey.core.errors import NodkeyError
from nodkey.core.frame import Frame, SafeFrame
from nodkey.core.planner import Anticipating, Finished, Observation, Outcome, Planner, PlannerError, Proposal, Question
from nodkey.gate import halts
from nodkey.gate.machine import Interrupted
from nodkey.hid.waits import STALL_SECONDS
from nodkey.policy.steps import BatchPart, Passive, Step, Unaimed, split
from nodkey.run.after_frames import AfterFrames
from nodkey.run.batch_outcomes import SKIPPED, BatchOutcomes
from nodkey.run.choosing import Chooser
from nodkey.run.claims import StepDraft
from nodkey.run.dispatch import Dispatcher
from nodkey.run.effects import StepEffects
from nodkey.run.progress import NO_PROGRESS, ProgressMonitor
from nodkey.run.proposal import INTERRUPTED, Listed, NotDone, ProposalContext
from nodkey.run.reading_ahead import reading_ahead
from nodkey.run.run import HOLDS_A_SECRET, Run
from nodkey.run.validation import validate
from nodkey.scene.secret_masking import READING_SECONDS
from nodkey.screen.capture import Capture, NoPicture
from nodkey.screen.watch import Look

WAKE_SECONDS = 15
LOOK_LASTS_SECONDS = 0.6  # Finding what a step did takes less. The guard checks the look in any case.
TYPES_A_SECRET = halts.pause("secret_in_text", "A proposed text held a stored secret, so none of its batch was sent.")

UNSEEN = "The screen had also changed between your last look and this action, away from where it acts."

log = logging.getLogger(__name__)


class Loop:
    def __init__(
        self,
        run: Run,
        planner: Planner | None,
        dispatcher: Dispatcher,
        capture: Capture,
        limits: Limits,
        progress: ProgressMonitor,
    ) -> None:
        """With no planner, the batches come from the run's inbox."""
        self._run = run
        self._dispatcher = dispatcher
        self._batches = count(1)
        self._planner = planner
        self._capture = capture
        self._limits = limits
        self._progress = progress
        self._effects = StepEffects(run, capture)
        self._chooser = Chooser(run, self._look)
        self._notes_heeded = 0
        self._outcomes: tuple[Outcome, ...] = ()
        self._notes_read = 0
        self._after_frames = AfterFrames(run, capture)
        self._last_look: Look | None = None  # Left by the step that has just ended the planner's batch.

    async def drive(self) -> None:
        try:
            while not self._run.phase.ended:
                try:
                    arming = await self._until_ready()
                    await (self._planner_turn(self._planner, arming) if self._planner else self._inbox_turn(arming))
                except Interrupted:
                    pass
                except NoPicture as error:
                    self._run.gate.halt(halts.pause(error.code, error.message))
                self._drop_stale_batches()
                await self._after_frames.catch_up()
        except NodkeyError as error:
            self._run.gate.halt(halts.failure(error.code, self._redact(error.message)))
        except Exception:
            log.exception("The run loop failed")
        finally:
            self._run.gate.halt(halts.INTERNAL_ERROR)
            self._run.inbox.keep_pictures(0)
            self._drop_stale_batches()

    def _drop_stale_batches(self) -> None:
        self._run.inbox.drop_all_but(self._run.phase.arming)
        self._run.log.changed.notify()

    async def _until_ready(self) -> int:
        arming = await self._run.waits.until_armed()
        if self._run.phase.waking:
            try:
                await self._perform(Step((Wake(),), (0,)), ProposalContext(arming, None))
            except NotDone:
                self._run.gate.halt(halts.STILL_ASLEEP)
            await self._run.waits.during(arming, self._until_picture(), WAKE_SECONDS, halts.STILL_ASLEEP)
            with self._run.gate.changing() as machine:
                machine.set_waking(False)
        return arming

    async def _until_picture(self) -> None:
        while self._capture.latest() is None:
            await asyncio.sleep(0.1)

    async def _planner_turn(self, planner: Planner, arming: int) -> None:
        run = self._run
        dialogue = self._run.dialogue
        if dialogue.question:
            answered = run.log.changed.until(lambda: not dialogue.question)
            await run.waits.during(arming, answered, self._limits.approval_seconds, halts.UNANSWERED)
        run.budget.check_usage()
        last_look = self._last_look
        self._last_look = None
        is_fresh = (
            last_look and time.monotonic() - last_look.frame.grabbed_at < LOOK_LASTS_SECONDS + self._capture.delay()
        )
        seen = last_look if last_look and is_fresh else await self._look(arming)
        if self._is_stuck():
            return
        run.watcher.baseline(seen)  # The baseline is prepared while the planner thinks.
        if run.kind.rechecks:
            await run.waits.during(arming, run.scene(seen))
        notes, answer = dialogue.since(self._notes_read)
        shown = seen.earlier_copy or seen.frame
        pointer = run.sender.hid_state.pointer
        observation = Observation(shown, self._outcomes, notes, pointer, answer, self._progress.advice)
        self._outcomes = ()
        self._notes_read = len(dialogue.notes)
        try:
            # A pause lets the planner finish its thought. The guard then finds whether it still holds.
            thought = planner.plan(observation)
            with reading_ahead(run, self._capture):
                reply = await run.waits.during(None, thought, self._limits.planner_seconds, halts.PLANNER_TIMEOUT)
        except PlannerError:
            # The owner will want to see what it gave up at.
            run.log("last_look", await self._safe(seen.frame))
            raise
        finally:
            run.budget.note_usage(planner.usage)
        reply = reply.reworded(self._redact)
        match reply:
            case Question():
                safe = await self._safe(seen.frame if reply.choices else None)
                question = dialogue.ask(reply.text, reply.choices)
                run.log("question", safe, text=question.text, question_id=question.id)
            case Finished():
                safe = await self._safe(run.result_frame())
                if self._notes_read == len(dialogue.notes):
                    run.send_to_review(reply.summary, safe)
            case Proposal():
                run.budget.check_usage()
                self._outcomes = (SKIPPED,) * len(reply.actions)
                self._progress.begin(reply.actions)
                await self._try_proposal(reply, seen, await self._until_ready())

    async def _try_proposal(self, proposal: Proposal, seen: Look, arming: int) -> None:
        size = (seen.frame.width, seen.frame.height)
        try:
            actions = await asyncio.to_thread(validate, self._run.compiler(size), proposal.actions, size)
        except InvalidAction as error:
            self._outcomes = _skipped_but_for(error.index, Outcome("invalid", error.message), proposal.actions)
            self._run.log("invalid", detail=error.message)
            return
        context = ProposalContext(arming, size, seen, True, self._notes_read, proposal.reason, proposal.safety_checks)
        self._outcomes = await self._batch(actions, context, self._limits.replans)

    async def _inbox_turn(self, arming: int) -> None:
        inbox = self._run.inbox
        self._drop_stale_batches()
        with reading_ahead(self._run, self._capture):
            await self._run.waits.during(arming, self._run.log.changed.until(lambda: inbox.queued), float("inf"))
        queued = inbox.queued.popleft()
        outcomes = (Outcome("unknown", "The run failed during this batch."),) * len(queued.actions)
        try:
            if queued.actions:
                await self._note_progress(queued.proposal.seen)
                self._progress.begin(queued.actions)
                outcomes = await self._batch(queued.actions, queued.proposal, float("inf"))
                self._is_stuck()
                outcomes = _advised(outcomes, self._progress.advice)
            else:
                self._run.send_to_review(queued.proposal.reason, await self._safe(self._run.result_frame()))
        finally:
            queued.receipt.outcomes = outcomes
            inbox.keep_pictures()

    async def _note_progress(self, look: Look | None) -> None:
        if look and self._run.led_by_a_model:
            await self._progress.see(look, self._run.sender.hid_state.pointer)

    def _is_stuck(self) -> bool:
        """Ends a turn's reckoning, and pauses if it was one too many. A note gives the model a fresh start."""
        heeded = self._notes_heeded
        self._notes_heeded = len(self._run.dialogue.notes)
        if heeded != self._notes_heeded or not self._run.led_by_a_model:
            self._progress.forgive()
        stuck = self._progress.end()
        if stuck:
            self._run.gate.halt(NO_PROGRESS)
        return stuck

    async def _batch(
        self, actions: Sequence[Action], context: ProposalContext, most_replans: float
    ) -> tuple[Outcome, ...]:
        """Stops at the first action that is not done."""
        if self._run.secret_in(actions, "in a text that was proposed") is not None:
            self._run.gate.halt(TYPES_A_SECRET)  # Each guess at a secret costs a press of ARM.
            return _skipped_but_for(0, Outcome("refused", HOLDS_A_SECRET), actions)
        batch = BatchOutcomes(actions)
        self._run.cut_short = ""
        moving_screen = self._run.moving_screen
        context = replace(context, batch=next(self._batches))
        self._run.surroundings.begin_batch()
        if context.seen:
            context = replace(context, seen_scene=await self._run.scene(context.seen))
        if moving_screen.replans and context.seen:  # What moves cost a new plan, and would again at every step.
            moving_screen.note((await self._run.watcher.baseline(context.seen)).animated, context.seen.frame)
        for part, later in _with_later(split(actions, split_lines=self._run.profile.split_lines)):
            try:
                await self._do(part, replace(context, later=later), batch)
            except NotDone as stop:
                batch.stop(part, stop.outcome, stop.index)
                if stop.outcome.status == "invalid":
                    self._run.log("invalid", detail=stop.outcome.detail)
                if stop.outcome.status == "changed" and context.must_hold and moving_screen.replan(most_replans):
                    self._run.gate.halt(halts.RESTLESS)
                break
            if not isinstance(part.actions[0], Screenshot | Zoom):
                context = replace(context, must_hold=False)
        self._run.cut_short = batch.cut_short
        return tuple(batch.outcomes)

    async def _do(self, part: BatchPart, context: ProposalContext, batch: BatchOutcomes) -> None:
        self._last_look = None
        pointer = self._run.sender.hid_state.pointer
        try:
            if isinstance(part, Passive):
                batch.done(part, await self._passive(part.actions[0], context.arming))
                return
            doubts = await self._effects.warnings()
            part, sent = await self._perform(part, replace(context, warnings=context.warnings + doubts))
        except (Interrupted, NoPicture) as error:
            if isinstance(error, NoPicture):
                self._run.gate.halt(halts.pause(error.code, error.message))
            raise NotDone(INTERRUPTED) from None
        batch.done(part)
        if self._dispatcher.unseen:
            batch.remark(part.sources[0], UNSEEN)
            batch.changed(part, self._dispatcher.unseen)
        self._run.moving_screen.progress()
        # The step went out whatever happens now. A pause is met again by the next part, or the next turn.
        with suppress(Interrupted, NoPicture):
            if self._capture.latest():
                look = await self._note_effects(part, sent, context, pointer, batch)
                self._last_look = look if self._planner else None

    async def _perform(self, part: Step | Unaimed, context: ProposalContext) -> tuple[Step, StepDraft]:
        trail = self._run.trail
        trail.begin(part.actions)
        try:
            if isinstance(part, Unaimed):
                part = Step((await self._chooser.aim(part.actions[0], context),), part.sources)
            sent = await self._dispatcher.perform(part.actions, context)
        except NotDone as stop:
            status = stop.outcome.cause or stop.outcome.status
            trail.stop(status, is_partly_sent=stop.index > 0, dropped=len(context.later))
            raise
        except BaseException:
            trail.break_off(dropped=len(context.later))
            raise
        trail.reach("done")
        return part, sent

    async def _note_effects(
        self, step: Step, sent: StepDraft, context: ProposalContext, pointer_was: Point | None, batch: BatchOutcomes
    ) -> Look:
        during = partial(self._run.waits.during, context.arming)
        look = await self._look(context.arming)
        scene = await during(self._effects.note(step, look, pointer_was, batch))
        if await during(self._effects.comes_late(sent, look, scene, is_last=not context.later)):
            look = await self._look(context.arming)
            scene = await during(self._effects.note(step, look, pointer_was, batch))
        await during(self._effects.read_back(step, sent, scene, batch), READING_SECONDS)
        return look

    async def _passive(self, action: PassiveAction, arming: int) -> Frame | None:
        match action:
            case Wait():
                await self._run.waits.during(arming, asyncio.sleep(action.seconds), action.seconds + STALL_SECONDS)
                if self._run.kind.for_agents:  # To learn whether the wait brought anything.
                    await self._look(arming)
                return None
            case Screenshot() | Zoom():
                return (await self._look(arming)).frame
            case _:
                assert_never(action)

    async def _look(self, arming: int) -> Look:
        run = self._run
        restless = self._run.moving_screen.replans > 0
        look = await run.waits.during(arming, run.watcher.look(run.sender.last_input_at, restless, self._anticipate))
        await run.waits.during(arming, self._after_frames.offer(look.frame), READING_SECONDS)
        await run.waits.during(arming, self._note_progress(look))
        return look

    def _anticipate(self, earlier_copy: Frame) -> None:
        self._run.config.scenes.anticipate(earlier_copy)
        if isinstance(self._planner, Anticipating):
            self._planner.anticipate(earlier_copy)

    async def _safe(self, frame: Frame | None) -> SafeFrame | None:
        return await self._run.waits.during(None, self._run.config.reader.safe_or_black(frame), READING_SECONDS)

    def _redact(self, text: str) -> str:
        return self._run.config.secrets.redact(text, "in the planner's words")


def _with_later(parts: Iterator[BatchPart]) -> Iterator[tuple[BatchPart, tuple[Listed, ...]]]:
    """Each part with the steps after it, as far as a card may list them."""
    ahead = deque(islice(parts, MAX_BATCH))
    while ahead:
        part = ahead.popleft()
        ahead.extend(islice(parts, 1))
        yield part, tuple(each.actions for each in ahead if not isinstance(each, Passive))


def _advised(outcomes: tuple[Outcome, ...], advice: str) -> tuple[Outcome, ...]:
    """An agent reads the advice in the outcome of the last action that was tried."""
    last = max((n for n, outcome in enumerate(outcomes) if outcome.status != "skipped"), default=0)
    told = replace(outcomes[last], detail=f"{outcomes[last].detail} {advice}".strip())
    return (*outcomes[:last], told, *outcomes[last + 1 :])


def _skipped_but_for(index: int, outcome: Outcome, actions: Sequence[Action]) -> tuple[Outcome, ...]:
    return tuple(outcome if n == index else SKIPPED for n in range(len(actions)))
