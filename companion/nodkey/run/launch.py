"""Turns a request for a run into its configuration and its planner, or says what is missing."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from nodkey.access.lessons import Lessons
from nodkey.access.tokens import Tokens
from nodkey.config.live import LiveSettings
from nodkey.config.preferences import Calibration, Preferences
from nodkey.config.redaction import Redactor
from nodkey.config.secrets import Secrets
from nodkey.config.settings import Settings
from nodkey.config.tables import TargetSettings
from nodkey.core.actions import Secret
from nodkey.core.alerts import Alerts
from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict, Forbidden
from nodkey.core.planner import Brief, Planner
from nodkey.core.setting_names import page_of
from nodkey.core.task_file import TaskFile
from nodkey.keyboard import UntypeableText, reports
from nodkey.models.providers import open_model, reviewer_unavailable, unavailable
from nodkey.policy import labels
from nodkey.record.history import History, RunRecord
from nodkey.routines.library import Library
from nodkey.routines.replay import RoutinePlanner
from nodkey.routines.table_preview import TableChoices, preview
from nodkey.run import file_record, recovery
from nodkey.run.calibration import Calibrator
from nodkey.run.config import RunConfig
from nodkey.run.file_intake import FileIntake
from nodkey.run.kinds import CALIBRATION, MODEL, ROUTINE, RunKind, kind_of, may_continue
from nodkey.run.masked_model import MaskedModel
from nodkey.run.request import RunRequest
from nodkey.run.table_launch import TableLauncher
from nodkey.scene.ocr import Reader
from nodkey.scene.scenes import Scenes
from nodkey.scene.secret_masking import MaskingReader, RecentSecrets


@dataclass(frozen=True)
class Launch:
    origin: RunRecord
    config: RunConfig
    planner: Planner | None
    notes: Sequence[str] = ()
    authors: Sequence[int] = ()  # Of a continued run: the tokens that had started or steered it.
    on_accept: Callable[[Caller], Awaitable[None]] | None = None
    files: Sequence[TaskFile] = ()  # Of a new run, for the record.


@dataclass(frozen=True)
class Launcher:
    live: LiveSettings
    routines: Library
    preferences: Preferences
    history: History
    reader: Reader
    alerts: Alerts
    lessons: Lessons
    demo_routine: str | None = None  # For a request that names no routine, and no planner that is set up.
    lately_on_screen: RecentSecrets = field(default_factory=RecentSecrets)

    @property
    def settings(self) -> Settings:
        return self.live.current

    async def new(self, request: RunRequest, caller: Caller) -> Launch:
        name = request.planner or ("routine" if request.routine else self.settings.planner.default)
        kind = kind_of(name)
        task = request.task
        routine_name = request.routine
        no_model = kind is MODEL and not request.planner and unavailable(name, self.settings.planner)
        stands_in = bool(self.demo_routine and not routine_name and (kind is ROUTINE or no_model))
        if stands_in:
            name = "routine"
            kind = ROUTINE
            routine_name = self.demo_routine
        if not caller.is_operator and (request.profile or not kind.agents_may_start):
            raise Forbidden("Only an operator may choose a policy profile, run a routine or take manual control.")
        request.require_it_to_suit(kind, routine_name)
        routine, trust = await self.routines.open(routine_name) if routine_name else (None, None)
        profile, config = await self._config(request.profile or (routine.profile if routine else None), kind)
        if routine and stands_in and task != routine.title:
            task = routine.title
            self.alerts.show("demo", f"The demo runs its bundled routine, “{task}”, and not the task that was given.")
        if routine and task == routine.title:
            task = request.title_for(routine, config.secrets.stored)
        origin = _origin(
            config.secrets.written_by(caller.is_operator, task, "task"), name, profile, caller, routine_name
        )
        if routine is None or trust is None:
            files = await FileIntake(config.secrets, self.reader, self.alerts, caller).read(request.files)
            if files:
                origin.files = tuple(file.name for file in files)
            model = await self._open(origin, config, name, files=files) if kind is MODEL else None
            return Launch(origin, config, model, files=files)
        if request.table:
            choices = TableChoices(request.columns, request.parameters, request.answers)
            seen = await preview(routine, request.table, choices, config.calibration, config.secrets.stored)
            origin.table, table_planner = await TableLauncher(routine, trust, config.scenes).new(seen.table())
            return Launch(origin, config, table_planner)
        given = {name: default for name, default in routine.parameters.items() if default} | request.parameters
        origin.parameters = {name: config.secrets.written_by(True, value, "values") for name, value in given.items()}
        planner = RoutinePlanner(
            routine,
            request.parameters,
            config.scenes,
            self._hand_over(origin, config),
            only_on_request=not self.settings.planner.routines_may_hand_over,
            asks=request.when_stopped == "ask",
            trust=trust,
        )
        return Launch(origin, config, planner)

    async def calibration(self, target: TargetSettings, caller: Caller) -> Launch:
        caller.require_operator()
        planner = await asyncio.to_thread(Calibrator, target, self.reader)
        profile, config = await self._config(None, CALIBRATION, planner.provisional)
        origin = _origin("Calibrate the pointer and the keyboard", "calibration", profile, caller)
        return Launch(origin, config, planner, on_accept=lambda by: self.preferences.calibrate(planner.result, str(by)))

    async def continuation(self, run_id: str, tokens: Tokens, caller: Caller) -> Launch:
        """The planner starts afresh from a summary, and a table at its next row. No input is ever replayed."""
        origin = await self.history.run(run_id)
        (latest,), _ = await self.history.runs(1)
        if origin.table:
            is_the_same_run = latest.id == run_id and recovery.was_interrupted(origin)
            return await self._table_continuation(origin, is_the_same_run, tokens, caller)
        if not recovery.was_interrupted(origin):
            raise Conflict(f"That run has ended: {origin.reason or origin.state}. {origin.message}".strip())
        if latest.id != run_id:
            raise Conflict("Only the latest run can be continued.")
        kind = kind_of(origin.planner)
        notes = await recovery.notes(self.history, origin)
        authors = await recovery.authors(self.history, origin, await tokens.callers())
        _, config = await self._config(origin.profile, kind)
        config.reader.watch_for(action for step in await self.history.steps(run_id) for action in step.actions)
        if kind.takes_batches:
            return Launch(origin, config, None, notes, authors)
        if not may_continue(origin.planner, self.settings.planner.routines_may_hand_over):
            raise Conflict("Only a model can continue from a summary. Check the screen, and start again.")
        name = origin.planner if kind is MODEL else self.settings.planner.default
        files = await file_record.recall(self.history, origin)
        planner = await self._open(origin, config, name, await recovery.summary(self.history, origin), files)
        return Launch(origin, config, planner, notes, authors)

    async def _table_continuation(self, run: RunRecord, is_the_same_run: bool, tokens: Tokens, by: Caller) -> Launch:
        """A run that has ended for good, or that another has followed, leaves its rows to a new one."""
        assert run.routine
        routine, trust = await self.routines.open(run.routine)
        _, config = await self._config(run.profile, ROUTINE)
        config.reader.watch_for(Secret(name=step.secret) for step in routine.steps if step.secret)
        tables = TableLauncher(routine, trust, config.scenes)
        if is_the_same_run:
            try:
                authors = await recovery.authors(self.history, run, await tokens.callers())
            except Conflict:
                pass  # One of its phones was revoked. The rows that are left become this caller's.
            else:
                return Launch(run, config, await tables.continued(self.history, run), authors=authors)
        origin = _origin(run.task, run.planner, run.profile, by, run.routine)
        origin.table, planner = await tables.rest_of(self.history, run)
        return Launch(origin, config, planner)

    async def _config(
        self, profile: str | None, kind: RunKind, provisional: Calibration | None = None
    ) -> tuple[str, RunConfig]:
        calibration = provisional or self.preferences.calibration
        if calibration is None and not kind.by_hand:
            raise Conflict("Calibrate first, so that clicks and keys land exactly.", code="not_calibrated")
        if kind.follows_notes and (why := reviewer_unavailable(self.settings.planner)):
            raise Conflict(why, code="reviewer_unavailable")
        calibration = calibration or Calibration(target=self.settings.target)
        await asyncio.to_thread(labels.languages)  # Loaded at the first label, they would hold up the heartbeat.
        policy = self.live.policy
        redactor = Redactor(self.live.stored.secrets, self.alerts)
        for secret in await asyncio.to_thread(_untypeable, redactor.stored, calibration.target):
            redactor.tell(secret, "has a character that this keyboard layout cannot type")
        name = profile or policy.default
        seconds = self.settings.limits.approval_seconds
        reader = MaskingReader(self.reader, redactor, self.lately_on_screen)
        rules = policy.profile(name)
        has_a_reviewer = self.settings.planner.reviewer is not None
        if kind.follows_notes and rules.rely_on_reviewer and not has_a_reviewer:
            cure = f"Set one up under Getting started, or under {page_of('planner.reviewer')}."
            raise Conflict(f"The profile {name} needs a reviewer. {cure}", code="reviewer_unavailable")
        is_default = name == policy.default
        scenes = Scenes(reader)
        return name, RunConfig(rules, is_default, calibration, redactor, reader, scenes, seconds, has_a_reviewer)

    def _hand_over(self, origin: RunRecord, config: RunConfig) -> Callable[[str], Awaitable[Planner]] | None:
        settings = self.settings.planner
        if unavailable(settings.default, settings):
            return None
        return lambda summary: self._open(origin, config, settings.default, summary)

    async def _open(
        self, origin: RunRecord, config: RunConfig, name: str, summary: str = "", files: tuple[TaskFile, ...] = ()
    ) -> Planner:
        brief = Brief(origin.task, config.calibration.target.os, config.secrets.stored.names, summary, files)
        settings = self.settings.planner
        seconds = self.settings.limits.planner_seconds
        return await MaskedModel.open(lambda safe: open_model(name, settings, safe, seconds), brief, config)


def _untypeable(stored: Secrets, target: TargetSettings) -> list[str]:
    reports("", layout=target.layout, os=target.os)  # Refuses an unknown layout.
    names = []
    for name in stored.names:
        try:
            reports(stored.reveal(name), layout=target.layout, os=target.os)
        except UntypeableText:
            names.append(name)
    return names


def _origin(task: str, planner: str, profile: str, caller: Caller, routine: str | None = None) -> RunRecord:
    return RunRecord(
        id=secrets.token_hex(6),
        created_at=time.time(),
        task=task,
        planner=planner,
        profile=profile,
        started_by=str(caller),
        agent=None if caller.is_operator else caller.id,
        routine=routine,
    )
