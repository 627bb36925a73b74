"""A run's life: there is one at a time, from its launch until its last event is in the record."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nodkey.access.presses import Presses
from nodkey.access.tokens import Tokens
from nodkey.config.tables import TargetSettings
from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict
from nodkey.core.planner import Planner, Usage
from nodkey.core.signal import Signal
from nodkey.gate import halts
from nodkey.gate.states import Trigger
from nodkey.hid.supervisor import Supervisor
from nodkey.record import table_runs
from nodkey.record.history import History
from nodkey.record.log import RunLog
from nodkey.record.writer import NewEvent, Record
from nodkey.routines.replay import RoutinePlanner
from nodkey.routines.table_replay import TablePlanner
from nodkey.run import file_record, recovery, table_room
from nodkey.run.dispatch import Dispatcher
from nodkey.run.kinds import kind_of
from nodkey.run.lasting_permits import LastingPermits
from nodkey.run.launch import Launch, Launcher
from nodkey.run.limits import Budget
from nodkey.run.loop import Loop
from nodkey.run.progress import ProgressMonitor
from nodkey.run.request import RunRequest
from nodkey.run.run import Run
from nodkey.run.step_reviewer import StepReviewer
from nodkey.run.table_entry import TableEntry
from nodkey.run.unarmed import UnarmedAgents
from nodkey.screen.capture import Capture
from nodkey.screen.watch import Watcher

RECORD_SECONDS = 5


class Runs:
    def __init__(
        self,
        supervisor: Supervisor,
        launcher: Launcher,
        capture: Capture,
        record: Record,
        history: History,
        tokens: Tokens,
        presses: Presses,
        upkeep: Callable[[], Awaitable[None]],
        changed: Signal,
        clock: Callable[[], float],
    ) -> None:
        self._supervisor = supervisor
        self._launcher = launcher
        self._capture = capture
        self._record = record
        self._history = history
        self._tokens = tokens
        self._upkeep = upkeep
        self._changed = changed
        self._clock = clock
        self._presses = presses
        self.current: Run | None = None  # The latest run, which may have ended.
        self.interrupted: str | None = None  # The run that was under way when Nodkey last stopped.
        self.looping = False
        self.closing = False
        self._unarmed = UnarmedAgents()
        self.starting = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self.current and not self.current.ended)

    def named(self, run_id: str) -> Run | None:
        return self.current if self.current and self.current.id == run_id else None

    async def recover(self) -> None:
        self.interrupted = await recovery.recover(self._history, self._record)

    async def recorded(self) -> None:
        """Lets the record catch up, so that a reader finds in it what has just happened."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._record.flushed(), RECORD_SECONDS)

    def is_writing(self, run_id: str) -> bool:
        return self.named(run_id) is not None and (self.looping or self._record.busy)

    def stop(self, caller: Caller) -> None:
        self._supervisor.stop(caller)
        self._presses.stop(caller.id)

    async def close(self) -> None:
        self.closing = True
        self._changed.notify()
        if self.current:
            self.current.gate.halt(halts.INTERRUPTED)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=RECORD_SECONDS)

    async def start(self, request: RunRequest, caller: Caller) -> Run:
        return await self._begin(lambda: self._launcher.new(request, caller), caller, len(request.files))

    async def calibrate(self, target: TargetSettings, caller: Caller) -> Run:
        return await self._begin(lambda: self._launcher.calibration(target, caller), caller)

    async def resume(self, run_id: str, caller: Caller) -> Run:
        """Resumes a paused run, continues an interrupted one, or begins one for the rows that a table has left."""
        caller.require_operator()
        if (run := self.named(run_id)) and not run.ended:
            run.resume(caller)
            return run
        return await self._begin(lambda: self._launcher.continuation(run_id, self._tokens, caller), caller)

    async def _begin(self, prepare: Callable[[], Awaitable[Launch]], caller: Caller, files: int = 0) -> Run:
        async with self.starting:
            self._supervisor.require_idle()
            await self._settle_record()
            if self.current and self.current.phase.armings:
                self._unarmed.forgive(self.current.id)
            self._unarmed.admit(caller, files, self._clock())
            await self._launcher.live.refresh()
            await self._tokens.refresh()
            self._launcher.live.require_sound()
            self._limits = self._launcher.settings.limits  # A run keeps the limits that it began with.
            launch = await prepare()
            try:
                await self._require_room(launch.planner)
                self._presses.make_way(caller.id)
            except Conflict:
                if launch.planner:
                    await launch.planner.close()
                raise
            self._unarmed.count_run(caller, self._clock())
            run = self._open(launch, caller)
            self.current = run
            reviewer = StepReviewer(run, self._launcher.settings.planner)
            self._presses.follow(run, caller.id)
            self.looping = True
            task = asyncio.create_task(self._drive(run, launch.planner, reviewer))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            return run

    async def _require_room(self, planner: Planner | None) -> None:
        if isinstance(planner, TablePlanner):
            needed = table_room.megabytes_needed(planner.routine, planner.progress.left, self._capture.latest())
            if shortage := table_room.shortage(needed, await self._history.free_megabytes()):
                raise Conflict(shortage, code="no_room")

    def _open(self, launch: Launch, caller: Caller) -> Run:
        origin = launch.origin
        config = launch.config
        kind = kind_of(origin.planner)
        usage = Usage(origin.tokens, origin.dollars)
        budget = Budget(self._limits, origin.steps, usage, kind.for_agents, self._clock())
        log = RunLog(self._record, origin.id, self._changed, config.secrets.for_record)
        supervised = self._supervisor.open(origin, kind.by_hand, budget, log)
        watcher = Watcher(self._capture, self._launcher.preferences.ignored_in, config.reader)
        pointer = self.current.config.scenes.pointer if self.current else None
        config.scenes.begin(self._capture.latest(), pointer)
        watcher.pointer = pointer.at if pointer else None
        table = TableEntry(launch.planner, log, budget) if isinstance(launch.planner, TablePlanner) else None
        run = Run(
            origin,
            (caller.id, *launch.authors),
            config,
            budget,
            supervised,
            self._capture,
            watcher,
            self._clock,
            launch.on_accept,
            table,
        )
        for note in launch.notes:
            run.remember(note)
        if run.ended:
            with run.gate.changing() as machine:
                machine.fire(Trigger.CONTINUE, by=str(caller))
        else:
            created = NewEvent("created", origin.model_dump(exclude_unset=True, exclude={"id", "created_at"}))
            rows = table_runs.events_of(table.progress.table) if table else []
            log.together([created, *file_record.events_of(launch.files), *rows])
        return run

    async def _settle_record(self) -> None:
        """Waits for the last run's final events, so that the events of two runs never mix."""
        try:
            async with asyncio.timeout(RECORD_SECONDS):
                await self._changed.until(lambda: not self.looping)
                await self._record.flushed()
                self._record.forget_failure()
                await self.recover()
        except TimeoutError:
            message = "The last run is still being recorded. Check the disk."
            raise Conflict(message, code="busy", retryable=True) from None

    async def _drive(self, run: Run, planner: Planner | None, reviewer: StepReviewer) -> None:
        lessons = self._launcher.lessons
        replay = planner if isinstance(planner, RoutinePlanner | TablePlanner) else None
        lasting = LastingPermits(run, lessons, replay)
        following = asyncio.create_task(lasting.follow(self._changed))
        try:
            with self._tokens.watching(run.revoke_token):
                progress = ProgressMonitor(self._limits.idle_turns, self._launcher.preferences.ignored_in)
                dispatcher = Dispatcher(run, lasting, reviewer, self._tokens)
                await Loop(run, planner, dispatcher, self._capture, self._limits, progress).drive()
        finally:
            following.cancel()
            run.watcher.forget()
            run.config.scenes.end()
            lessons.end_run()
            self._launcher.preferences.end_run()
            self.looping = False
            self._changed.notify()
            await reviewer.close()
            if planner:
                await planner.close()
        await self._upkeep()
