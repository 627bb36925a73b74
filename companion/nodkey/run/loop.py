"""Drives one run: look, let the planner reply, and offer its batch to the gate step by step."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import assert_never

from nodkey.actions import Action, InvalidAction, PassiveAction, Screenshot, Wait, Wake, Zoom
from nodkey.errors import NodkeyError
from nodkey.gate import halts
from nodkey.gate.machine import Interrupted, NotDone
from nodkey.gate.path import INTERRUPTED, Basis
from nodkey.gate.waits import STALL_SECONDS
from nodkey.planner import Finished, Observation, Outcome, Planner, Proposal, Question
from nodkey.policy.plan import MAX_PLANNED, Actions
from nodkey.policy.steps import Passive, Step, split
from nodkey.run.run import HOLDS_A_SECRET, Run
from nodkey.run.tally import SKIPPED, Tally
from nodkey.run.validation import validate
from nodkey.screen.capture import Capture, NoPicture
from nodkey.screen.frame import Frame
from nodkey.screen.news import News
from nodkey.screen.watch import Look
from nodkey.settings.config import Limits

WAKE_SECONDS = 15
TYPES_A_SECRET = halts.pause("secret_in_text", "A proposed text held a stored secret, so none of its batch was sent.")

log = logging.getLogger(__name__)


class Loop:
    def __init__(self, run: Run, planner: Planner | None, capture: Capture, limits: Limits) -> None:
        """With no planner, the batches come from the run's inbox."""
        self._run = run
        self._gate = run.gate
        self._machine = run.machine
        self._planner = planner
        self._capture = capture
        self._limits = limits
        self._outcomes: tuple[Outcome, ...] = ()
        self._notes_read = 0
        self._pictured_step: int | None = None  # The last whose result the record has a frame of.
        self._news: asyncio.Task[News] | None = None  # Of the last step. The next card waits its turn behind it.

    async def drive(self) -> None:
        try:
            while not self._machine.ended:
                try:
                    arming = await self._until_ready()
                    await (self._planner_turn(self._planner, arming) if self._planner else self._inbox_turn(arming))
                except Interrupted:
                    pass
                except NoPicture as error:
                    self._machine.halt(halts.pause(error.code, error.message))
                self._drop_stale_batches()
        except NodkeyError as error:
            self._machine.halt(halts.failure(error.code, error.message))
        except Exception:
            log.exception("The run loop failed")
        finally:
            self._machine.halt(halts.INTERNAL_ERROR)
            self._drop_stale_batches()

    def _drop_stale_batches(self) -> None:
        self._run.inbox.drop_all_but(self._machine.arming)
        self._gate.log.changed.notify()

    async def _until_ready(self) -> int:
        arming = await self._gate.waits.until_armed()
        if self._machine.phase.waking:
            try:
                await self._gate.perform((Wake(),), Basis(arming, None))
            except NotDone:
                self._machine.halt(halts.STILL_ASLEEP)
            await self._gate.waits.during(arming, self._until_picture(), WAKE_SECONDS, halts.STILL_ASLEEP)
            self._machine.set_waking(False)
        return arming

    async def _until_picture(self) -> None:
        while self._capture.latest() is None:
            await asyncio.sleep(0.1)

    async def _planner_turn(self, planner: Planner, arming: int) -> None:
        run, gate, dialogue = self._run, self._gate, self._run.dialogue
        if dialogue.question:
            answered = gate.log.changed.until(lambda: not dialogue.question)
            await gate.waits.during(arming, answered, self._limits.approval_seconds, halts.UNANSWERED)
        run.budget.check_usage()
        seen = await self._look(arming)
        gate.watcher.baseline(seen)  # While the planner thinks.
        notes, answer = dialogue.since(self._notes_read)
        observation = Observation(seen.frame, self._outcomes, notes, gate.sender.posture.pointer, answer)
        self._outcomes, self._notes_read = (), len(dialogue.notes)
        try:
            # A pause lets the planner finish its thought. The guard then finds whether it still holds.
            thought = planner.plan(observation)
            reply = await gate.waits.during(None, thought, self._limits.planner_seconds, halts.PLANNER_TIMEOUT)
        finally:
            run.budget.note_usage(planner.usage)
        match reply:
            case Question():
                question = dialogue.ask(self._redact(reply.text))
                gate.log("question", text=question.text, question_id=question.id)
            case Finished() if self._notes_read == len(dialogue.notes):
                run.send_to_review(self._redact(reply.summary))
            case Proposal():
                run.budget.check_usage()
                self._outcomes = (SKIPPED,) * len(reply.actions)
                await self._take_up(reply, seen, await self._until_ready())

    async def _take_up(self, proposal: Proposal, seen: Look, arming: int) -> None:
        size = (seen.frame.width, seen.frame.height)
        try:
            actions = await asyncio.to_thread(validate, self._gate, proposal.actions, size)
        except InvalidAction as error:
            self._outcomes = _only(error.index, Outcome("invalid", error.message), proposal.actions)
            self._gate.log("invalid", detail=self._redact(error.message))
            return
        basis = Basis(arming, size, seen, True, self._notes_read, self._redact(proposal.reason), proposal.safety_checks)
        self._outcomes = await self._batch(actions, basis, self._limits.replans)

    async def _inbox_turn(self, arming: int) -> None:
        inbox = self._run.inbox
        self._drop_stale_batches()
        await self._gate.waits.during(arming, self._gate.log.changed.until(lambda: inbox.queued), float("inf"))
        queued = inbox.queued.popleft()
        outcomes = (Outcome("unknown", "The run failed during this batch."),) * len(queued.actions)
        try:
            if queued.actions:
                outcomes = await self._batch(queued.actions, queued.basis, float("inf"))
            else:
                self._run.send_to_review(queued.basis.reason)
        finally:
            queued.receipt.outcomes = outcomes

    async def _batch(self, actions: Sequence[Action], basis: Basis, most_replans: float) -> tuple[Outcome, ...]:
        """Stops at the first action that is not done."""
        if self._run.secret_in(actions, "in a text that was proposed for typing") is not None:
            self._machine.halt(TYPES_A_SECRET)  # So that each guess at a secret costs a press of ARM.
            return _only(0, Outcome("refused", HOLDS_A_SECRET), actions)
        tally, restlessness = Tally(len(actions)), self._run.restlessness
        basis = replace(basis, on_change=restlessness.note)
        if restlessness.replans and basis.seen:  # What moves cost a new plan, and would again at every step.
            restlessness.note((await self._gate.watcher.baseline(basis.seen)).animated, basis.seen.frame)
        for part, later in _with_later(split(actions, split_lines=self._gate.terms.profile.split_lines)):
            try:
                await self._do(part, replace(basis, later=later), tally)
            except NotDone as stop:
                tally.stop(part, stop.outcome, stop.index)
                if stop.outcome.status == "invalid":
                    self._gate.log("invalid", detail=stop.outcome.detail)
                if stop.outcome.status == "changed" and basis.must_hold and restlessness.replan(most_replans):
                    self._machine.halt(halts.RESTLESS)
                break
            if not isinstance(part.actions[0], Screenshot | Zoom):
                basis = replace(basis, must_hold=False)
        return tuple(tally.outcomes)

    async def _do(self, part: Step | Passive, basis: Basis, tally: Tally) -> None:
        try:
            if isinstance(part, Passive):
                tally.done(part, await self._passive(part.actions[0], basis.arming))
                return
            await self._gate.perform(part.actions, basis)
        except (Interrupted, NoPicture) as error:
            if isinstance(error, NoPicture):
                self._machine.halt(halts.pause(error.code, error.message))
            raise NotDone(INTERRUPTED.status, INTERRUPTED.detail) from None
        tally.done(part)
        self._run.restlessness.progress()
        # The step went out whatever happens now. A pause is met again by the next part, or the next turn.
        with suppress(Interrupted, NoPicture):
            if self._capture.latest():
                look = await self._look(basis.arming)
                self._news = asyncio.create_task(self._gate.surroundings.openings.see(look))
                if not self._planner:  # A planner is not told the boxes, and its look would go stale meanwhile.
                    tally.changed(part, (await self._news).changed)

    async def _passive(self, action: PassiveAction, arming: int) -> Frame | None:
        match action:
            case Wait():
                await self._gate.waits.during(arming, asyncio.sleep(action.seconds), action.seconds + STALL_SECONDS)
                return None
            case Screenshot() | Zoom():
                return (await self._look(arming)).frame
            case _:
                assert_never(action)

    async def _look(self, arming: int) -> Look:
        gate, sender = self._gate, self._gate.sender
        look = await gate.waits.during(
            arming, gate.watcher.look(sender.last_input_at, self._run.restlessness.replans > 0)
        )
        if self._pictured_step != sender.last_step:
            self._pictured_step = sender.last_step
            gate.log("after", look.frame, step=sender.last_step)
        return look

    def _redact(self, text: str) -> str:
        return self._gate.terms.secrets.redact(text, "in the planner's words")


def _with_later(parts: Iterator[Step | Passive]) -> Iterator[tuple[Step | Passive, tuple[Actions, ...]]]:
    """Each part with the steps after it, as far as a card may list them."""
    ahead = deque(islice(parts, MAX_PLANNED))
    while ahead:
        part = ahead.popleft()
        ahead.extend(islice(parts, 1))
        yield part, tuple(each.actions for each in ahead if isinstance(each, Step))


def _only(index: int, outcome: Outcome, actions: Sequence[Action]) -> tuple[Outcome, ...]:
    return tuple(outcome if n == index else SKIPPED for n in range(len(actions)))
