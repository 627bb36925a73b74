"""Everything that a caller can do to a run. The page, the JSON API and MCP all come through here."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from nodkey.actions import Action, Box
from nodkey.errors import Conflict, Forbidden, Invalid, NodkeyError
from nodkey.gate import halts
from nodkey.gate.halts import Halt
from nodkey.gate.states import ENDED, Event, State
from nodkey.planner import Finished, Proposal
from nodkey.record.history import RunRecord
from nodkey.record.preferences import Ignored
from nodkey.record.tokens import Caller
from nodkey.record.upkeep import prune
from nodkey.run.approval import Decision, Grant, StaleApproval
from nodkey.run.calibration import Calibrator
from nodkey.run.inbox import Submission
from nodkey.run.launch import Launch, Launcher, RunRequest
from nodkey.run.loop import Loop
from nodkey.run.parts import Parts
from nodkey.run.run import Run
from nodkey.run.validation import validate
from nodkey.screen import Baseline
from nodkey.screen.frame import Frame
from nodkey.screen.watch import Watcher
from nodkey.settings.config import TargetSettings

MAX_NOTES = 200
MAX_IGNORED_REGIONS = 16
RECORD_SECONDS = 5

log = logging.getLogger(__name__)


class Control:
    def __init__(self, parts: Parts, launcher: Launcher) -> None:
        self.parts = parts
        self.launcher = launcher
        self.run: Run | None = None  # The latest, which may have ended.
        self.interrupted: str | None = None  # The run that was under way when Nodkey last stopped.
        self.closing = False
        self._calibrator: Calibrator | None = None
        self._starting = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    async def recover(self) -> None:
        """Closes a run that a crash or a failed write left open in the record."""
        runs, _ = await self.parts.history.runs(1)
        if runs and runs[0].state not in ENDED:
            halt = halts.INTERRUPTED
            ending = {"state": State.FAILED, "reason": halt.reason, "message": halt.message, "event": halt.event}
            steps = max((step.step for step in await self.parts.history.steps(runs[0].id)), default=0)
            totals = runs[0].model_dump(include={"tokens", "dollars"})
            await self.parts.record.append(runs[0].id, "state", {**ending, **totals, "steps": steps})
        if runs and (runs[0].state not in ENDED or runs[0].reason == halts.INTERRUPTED.reason):
            self.interrupted = runs[0].id

    async def recorded(self) -> None:
        """Lets the record catch up, so that a reader finds in it what has just happened."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.parts.record.flushed(), RECORD_SECONDS)

    def is_writing(self, run_id: str) -> bool:
        run = self.run
        return run is not None and run.id == run_id and (run.looping or self.parts.record.busy)

    async def close(self) -> None:
        self.closing = True
        self.parts.changed.notify()
        if self.run:
            self.run.halt(halts.INTERRUPTED)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=RECORD_SECONDS)

    def stop(self, caller: Caller) -> None:
        """Never waits and never refuses."""
        self.parts.link.disarm()
        if self.run:
            self.run.halt(Halt(Event.CANCEL, "stopped", f"{caller.name} pressed STOP."), str(caller))

    async def start(self, request: RunRequest, caller: Caller) -> Run:
        return await self._begin(lambda: self.launcher.new(request, caller), caller)

    async def calibrate(self, target: TargetSettings, caller: Caller) -> Run:
        return await self._begin(lambda: self.launcher.calibration(target, caller), caller)

    async def find(self, run_id: str, caller: Caller) -> RunRecord:
        """An agent may see its own runs, and one that the operator opened for any agent."""
        run = self.run if self.run and self.run.id == run_id else None
        found = run.snapshot() if run else await self.parts.history.run(run_id)
        proposes = found.agent == caller.id or (found.agent is None and found.planner == "external")
        if not (caller.is_operator or proposes):
            raise Forbidden("That run belongs to someone else.")
        if run and proposes:
            run.heard_from_agent = self.parts.clock()
        return found

    async def live(self, run_id: str, caller: Caller) -> Run:
        found = await self.find(run_id, caller)
        if self.run is None or self.run.id != run_id or self.run.ended:
            raise Conflict(f"That run has ended: {found.reason or found.state}. {found.message}".strip())
        return self.run

    async def screen(self, caller: Caller) -> Frame:
        """The current picture. For a run's proposer it is also what the next batch is held to."""
        run = self.run if self.run and self.run.armed and self.run.origin.planner == "external" else None
        if caller.is_operator and (run is None or run.origin.agent is not None):
            return await self.parts.capture.next(time.monotonic())
        if run:
            await self.find(run.id, caller)
            watcher = Watcher(self.parts.capture, self.parts.preferences.ignored_in)
            run.inbox.seen = sight = await watcher.look(run.last_input_at, restless=run.replans > 0)
            if run.armed or caller.is_operator:  # Looking takes time, in which the owner may have stopped it.
                return sight.frame
        raise Conflict("An agent sees the screen only during its own run, once the owner has pressed ARM.")

    async def propose(self, run_id: str, caller: Caller, actions: Sequence[Action], reason: str = "") -> Submission:
        run = await self._proposing(run_id, caller)
        frame = self.parts.picture() if run.origin.planner == "manual" else self.parts.capture.picture()
        checked = await asyncio.to_thread(validate, run, actions, frame)
        run.require(State.RUNNING, "take actions")
        submission = run.inbox.submit(Proposal(checked, reason), (frame.width, frame.height) if frame else None)
        self.parts.changed.notify()
        return submission

    async def finish(self, run_id: str, caller: Caller, summary: str) -> None:
        run = await self._proposing(run_id, caller)
        if run.armed:
            run.inbox.submit(Finished(summary))
            self.parts.changed.notify()
        else:
            run.finish(summary)

    async def decide(self, run_id: str, caller: Caller, decision: Decision) -> None:
        caller.require_operator()
        await self.find(run_id, caller)
        run, now = self.run, self.parts.clock()
        if run is None or run.id != run_id or run.card is None:
            raise StaleApproval
        run.card.admit(decision, now)
        run.decision = decision, str(caller)
        run.record("decision", step=run.card.step, approve=decision.approve, decided_by=str(caller))
        if decision.grant:
            run.end_grant("replaced")
            run.grant = Grant(str(caller), decision.grant.steps, now + 60 * decision.grant.minutes)
            run.record("grant", by=str(caller), **decision.grant.model_dump())
        run.fire(Event.DECIDE, by=str(caller))

    async def revoke_grant(self, run_id: str, caller: Caller) -> None:
        caller.require_operator()
        (await self.live(run_id, caller)).end_grant(f"revoked by {caller}")

    async def pause(self, run_id: str, caller: Caller) -> None:
        run = await self.live(run_id, caller)
        run.fire(Event.PAUSE, "paused", f"{caller.name} paused the run.", str(caller))

    async def cancel(self, run_id: str, caller: Caller) -> None:
        run = await self.live(run_id, caller)
        run.fire(Event.CANCEL, "cancelled", f"{caller.name} cancelled the run.", str(caller))

    async def resume(self, run_id: str, caller: Caller) -> None:
        caller.require_operator()
        found = await self.find(run_id, caller)
        if found.reason == halts.INTERRUPTED.reason:
            await self._begin(lambda: self._continuation(run_id), caller)
        else:
            (await self.live(run_id, caller)).fire(Event.RESUME, by=str(caller))

    async def wake(self, run_id: str, caller: Caller) -> None:
        """Lets the next press of ARM count with no picture, for one card that asks to wake the computer."""
        caller.require_operator()
        run = await self.live(run_id, caller)
        if run.state is State.PAUSED:
            run.fire(Event.RESUME, by=str(caller))
        run.require(State.AWAITING_ARM, "wake the computer")
        run.waking = True
        self.parts.changed.notify()

    async def steer(self, run_id: str, caller: Caller, note: str) -> None:
        """A note for the planner. It also answers a question, and sends a finished run back to work."""
        caller.require_operator()
        run = await self.live(run_id, caller)
        if len(run.notes) >= MAX_NOTES:
            raise Conflict(f"A run takes at most {MAX_NOTES} notes.")
        run.notes.append(run.rules.secrets.redact(note))
        run.question = None
        run.record("note", text=run.notes[-1], by=str(caller))
        if run.state is State.AWAITING_REVIEW:
            run.fire(Event.RESUME, by=str(caller))

    async def review(self, run_id: str, caller: Caller, accept: bool, note: str = "") -> None:
        caller.require_operator()
        run = await self.live(run_id, caller)
        run.require(State.AWAITING_REVIEW, "be reviewed")
        if not accept:
            run.fire(Event.CANCEL, "rejected", note or "The result was rejected.", str(caller))
            return
        if self._calibrator:
            await self.parts.preferences.calibrate(self._calibrator.result)
        run.fire(Event.ACCEPT, None, note or run.message, str(caller))

    def ignored(self) -> tuple[Box, ...]:
        frame = self.parts.capture.picture()
        return self.parts.preferences.ignored.at(frame.width, frame.height)

    async def ignore(self, caller: Caller, boxes: Sequence[Box]) -> None:
        """Replaces the regions that the guard ignores."""
        caller.require_operator()
        frame = self.parts.capture.picture()
        screen = Box(0, 0, frame.width, frame.height)
        if len(boxes) > MAX_IGNORED_REGIONS:
            raise Invalid(f"At most {MAX_IGNORED_REGIONS} regions can be ignored.")
        for x, y, width, height in boxes:
            if min(width, height) < 1 or not all(map(screen.contains, [(x, y), (x + width - 1, y + height - 1)])):
                raise Invalid(f"The region {x}, {y}, {width}x{height} is not inside the screen.")
        await asyncio.to_thread(Baseline.from_images, [frame.jpeg], boxes)  # The guard holds them to its cap.
        await self.parts.preferences.ignore(Ignored(size=(frame.width, frame.height), boxes=tuple(boxes)))
        if self.run and not self.run.ended:
            self.run.restless_spot = None
            self.run.record("ignored", boxes=boxes, by=str(caller))
            if self.run.card and self.run.card.frame:
                self.run.fire(Event.WITHDRAW, by=str(caller))

    async def _proposing(self, run_id: str, caller: Caller) -> Run:
        run = await self.live(run_id, caller)
        if run.origin.planner not in ("external", "manual"):
            raise Conflict("That run has a planner of its own.")
        return run

    async def _continuation(self, run_id: str) -> Launch:
        (latest,), _ = await self.parts.history.runs(1)
        if latest.id != run_id or latest.reason != halts.INTERRUPTED.reason:
            raise Conflict("Only the latest run can be continued.")
        return await self.launcher.continuation(latest)

    async def _begin(self, prepare: Callable[[], Awaitable[Launch]], caller: Caller) -> Run:
        async with self._starting:
            if self.run and not self.run.ended:
                raise Conflict("Another run is under way. Finish or cancel it first.", code="busy", retryable=True)
            await self._settle_record()
            launch = await prepare()
            run = self.run = Run(launch.origin, launch.rules, self.parts)
            self._calibrator = launch.planner if isinstance(launch.planner, Calibrator) else None
            if run.ended:
                run.fire(Event.CONTINUE, by=str(caller))
            else:
                run.record("created", **launch.origin.model_dump(exclude_unset=True, exclude={"id", "created_at"}))
            task = asyncio.create_task(self._drive(Loop(run, launch.planner)))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            return run

    async def _settle_record(self) -> None:
        """Waits for the last run's final events, so that the events of two runs never mix."""
        try:
            async with asyncio.timeout(RECORD_SECONDS):
                await self.parts.changed.until(lambda: not self.run or not self.run.looping)
                await self.parts.record.flushed()
                self.parts.record.forget_failure()
                await self.recover()
        except TimeoutError:
            raise Conflict(
                "The last run is still being recorded. Check the disk.", code="busy", retryable=True
            ) from None

    async def _drive(self, loop: Loop) -> None:
        await loop.drive()
        try:
            await prune(self.parts.database, self.parts.settings.record, time.time())
        except NodkeyError as error:
            log.error("Old runs could not be dropped: %s", error.message)
