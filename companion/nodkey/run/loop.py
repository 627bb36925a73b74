"""Drives one run: look, let the planner reply, and take its batch through the path to input."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from nodkey.actions import Action, PassiveAction, Screenshot, Wait, Wake, Zoom
from nodkey.errors import NodkeyError
from nodkey.gate import halts
from nodkey.planner import Finished, Observation, Outcome, Planner, Proposal, Question
from nodkey.policy.steps import Passive, Step, split
from nodkey.run.run import STALL_SECONDS, Interrupted, Run
from nodkey.run.sending import NotDone
from nodkey.run.step import Premise, StepPath
from nodkey.run.tally import SKIPPED, Tally
from nodkey.run.validation import InvalidAction, validate
from nodkey.screen.capture import NoPicture
from nodkey.screen.frame import Frame
from nodkey.screen.watch import Look, Watcher

WAKE_SECONDS = 15

log = logging.getLogger(__name__)


class Loop:
    def __init__(self, run: Run, planner: Planner | None) -> None:
        """With no planner, the batches come from the run's inbox."""
        self._run = run
        self._planner = planner
        self._limits = run.parts.settings.limits
        self._eyes = Watcher(run.parts.capture, run.parts.preferences.ignored_in)
        self._path = StepPath(run, self._eyes)
        self._outcomes: tuple[Outcome, ...] = ()
        self._notes_read = 0

    async def drive(self) -> None:
        run = self._run
        try:
            while not run.ended:
                try:
                    await self._until_ready()
                    await (self._planner_turn(self._planner) if self._planner else self._inbox_turn())
                except Interrupted:
                    pass
                except NoPicture as error:
                    run.halt(halts.pause(error.code, error.message))
        except NodkeyError as error:
            run.halt(halts.failure(error.code, error.message))
        except Exception:
            log.exception("The run loop failed")
        finally:
            run.halt(halts.INTERNAL_ERROR)
            run.looping = False
            run.parts.changed.notify()
            if self._planner:
                await self._planner.close()

    async def _until_ready(self) -> None:
        await self._run.until_armed()
        if self._run.waking:
            await self._wake()

    async def _wake(self) -> None:
        run = self._run
        try:
            await self._path.perform((Wake(),), Premise(Proposal(()), None, None, False))
        except NotDone:
            run.halt(halts.STILL_ASLEEP)
        await run.unless_interrupted(self._until_picture(), WAKE_SECONDS, halts.STILL_ASLEEP)
        run.waking = False

    async def _until_picture(self) -> None:
        while self._run.parts.picture() is None:
            await asyncio.sleep(0.1)

    async def _planner_turn(self, planner: Planner) -> None:
        run = self._run
        if run.question:
            answered = run.parts.changed.until(lambda: not run.question)
            await run.unless_interrupted(answered, self._limits.approval_seconds, halts.UNANSWERED)
        run.budget.check_usage()
        seen = await self._look()
        self._eyes.baseline(seen)  # While the planner thinks.
        observation = Observation(seen.frame, self._outcomes, tuple(run.notes[self._notes_read :]), run.pointer)
        self._outcomes, self._notes_read = (), len(run.notes)
        try:
            # A pause lets the planner finish its thought. The guard then finds whether it still holds.
            reply = await run.unless_ended(
                planner.plan(observation), self._limits.planner_seconds, halts.PLANNER_TIMEOUT
            )
        finally:
            run.budget.note_usage(planner.usage)
        match reply:
            case Question():
                run.question = run.rules.secrets.redact(reply.text)
                run.record("question", text=run.question)
            case Finished() if self._notes_read == len(run.notes):
                run.finish(reply.summary)
            case Proposal():
                run.budget.check_usage()
                self._outcomes = (SKIPPED,) * len(reply.actions)
                await self._until_ready()
                await self._take_up(reply, seen)

    async def _take_up(self, proposal: Proposal, seen: Look) -> None:
        try:
            actions = await asyncio.to_thread(validate, self._run, proposal.actions, seen.frame)
        except InvalidAction as error:
            invalid = Outcome("invalid", error.message)
            self._outcomes = tuple(invalid if n == error.index else SKIPPED for n in range(len(proposal.actions)))
            self._run.record("invalid", detail=self._run.rules.secrets.redact(error.message))
            return
        self._outcomes = await self._batch(
            actions, Premise(proposal, (seen.frame.width, seen.frame.height), seen, True)
        )
        if self._run.replans > self._limits.replans:
            self._run.replans = 1
            self._run.halt(halts.RESTLESS)

    async def _inbox_turn(self) -> None:
        run = self._run
        await run.unless_interrupted(run.parts.changed.until(lambda: run.inbox.queued), float("inf"))
        submission = run.inbox.queued.popleft()
        if isinstance(reply := submission.reply, Finished):
            submission.outcomes = ()
            return run.finish(reply.summary)
        outcomes = (Outcome("unknown", "The run failed during this batch."),) * len(reply.actions)
        try:
            outcomes = await self._batch(reply.actions, Premise(reply, submission.size, submission.seen, True))
        finally:
            submission.outcomes = outcomes
            run.parts.changed.notify()

    async def _batch(self, actions: Sequence[Action], premise: Premise) -> tuple[Outcome, ...]:
        """Stops at the first action that is not done."""
        tally = Tally(len(actions))
        for part in split(actions, split_lines=self._run.rules.profile.split_lines):
            try:
                await self._do(part, premise, tally)
            except NotDone as stop:
                tally.stop(part, stop.outcome, stop.index)
                break
            if not isinstance(part.actions[0], Screenshot | Zoom):
                premise = replace(premise, must_hold=False)
        if {outcome.status for outcome in tally.outcomes} & {"changed"} and premise.must_hold:
            self._run.replans += 1
        return tuple(tally.outcomes)

    async def _do(self, part: Step | Passive, premise: Premise, tally: Tally) -> None:
        try:
            if isinstance(part, Passive):
                tally.done(part, await self._passive(part.actions[0]))
                return
            await self._path.perform(part.actions, premise)
        except (Interrupted, NoPicture) as error:
            if isinstance(error, NoPicture):
                self._run.halt(halts.pause(error.code, error.message))
            raise NotDone("skipped", "The run was paused or ended.") from None
        tally.done(part)
        self._run.replans = 0
        # The step went out whatever happens now. A pause is met again by the next part, or the next turn.
        with suppress(Interrupted, NoPicture):
            if self._run.parts.picture():
                await self._look()

    async def _passive(self, action: PassiveAction) -> Frame | None:
        if isinstance(action, Wait):
            await self._run.unless_interrupted(asyncio.sleep(action.seconds), action.seconds + STALL_SECONDS)
            return None
        return (await self._look()).frame

    async def _look(self) -> Look:
        run = self._run
        sight = await run.unless_interrupted(self._eyes.look(run.last_input_at, restless=run.replans > 0))
        if run.unseen_step:
            run.record("after", sight.frame, step=run.unseen_step)
            run.unseen_step = None
        return sight
