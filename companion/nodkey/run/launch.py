"""Turns a request for a run into its rules and its planner, or says what is missing."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from nodkey.errors import Conflict, Forbidden, Invalid
from nodkey.gate.wording import in_full
from nodkey.keyboard import reports
from nodkey.models.providers import open_model, unavailable
from nodkey.planner import Brief, Planner
from nodkey.policy.rules import load_policy
from nodkey.record.history import RunRecord
from nodkey.record.preferences import Calibration
from nodkey.record.tokens import Caller
from nodkey.routines.file import RoutineFolder
from nodkey.routines.replay import RoutinePlanner
from nodkey.run.calibration import Calibrator
from nodkey.run.parts import Parts
from nodkey.run.run import Rules
from nodkey.settings.config import MAX_TASK_CHARACTERS, TargetSettings
from nodkey.settings.secrets import Secrets
from nodkey.tomlfile import Table

MODELS = ("claude", "openai", "local")
SUMMARY_STEPS = 60

Name = Annotated[str, Field(max_length=64)]
Text = Annotated[str, Field(max_length=MAX_TASK_CHARACTERS)]
Task = Annotated[Text, StringConstraints(strip_whitespace=True, pattern=r"\S")]


class RunRequest(Table):
    task: Task
    planner: Literal["claude", "openai", "local", "routine", "external", "manual"] | None = None
    profile: Name | None = None
    routine: Name | None = None
    parameters: dict[Name, Text] = Field(default_factory=dict, max_length=50)


@dataclass(frozen=True)
class Launch:
    origin: RunRecord
    rules: Rules
    planner: Planner | None


class Launcher:
    def __init__(self, parts: Parts, fallback_routine: str | None = None) -> None:
        """`fallback_routine` runs when a request names no planner and no model is set up."""
        self.routines = RoutineFolder(parts.data_dir / "routines")
        self._parts = parts
        self._settings = parts.settings.planner
        self._fallback_routine = fallback_routine

    async def new(self, request: RunRequest, caller: Caller) -> Launch:
        name, routine_name = (
            request.planner or ("routine" if request.routine else self._settings.default),
            request.routine,
        )
        if self._fallback_routine and (
            name == "routine" or (not request.planner and unavailable(name, self._settings))
        ):
            name, routine_name = "routine", routine_name or self._fallback_routine
        if not caller.is_operator and (request.profile or name in ("routine", "manual")):
            raise Forbidden("Only an operator may choose a policy profile, run a routine or take manual control.")
        if (name == "routine") != bool(routine_name) or (request.parameters and not routine_name):
            raise Invalid('The planner "routine" needs the name of a routine, and no other takes one, or parameters.')
        routine = await asyncio.to_thread(self.routines.load, routine_name) if routine_name else None
        profile, rules = await self._rules(request.profile or (routine.profile if routine else None), name)
        origin = _origin(rules.secrets.redact(request.task), name, profile, caller, routine_name)
        if routine is None:
            return Launch(origin, rules, await self._open(origin, rules, name) if name in MODELS else None)
        planner = RoutinePlanner(routine, request.parameters, self._parts.reader, self._hand_over(origin, rules))
        return Launch(origin, rules, planner)

    async def calibration(self, target: TargetSettings, caller: Caller) -> Launch:
        caller.require_operator()
        planner = await asyncio.to_thread(Calibrator, target, self._parts.reader)
        profile, rules = await self._rules(None, "calibration", planner.result)
        return Launch(_origin("Calibrate the pointer and the keyboard", "calibration", profile, caller), rules, planner)

    async def continuation(self, origin: RunRecord) -> Launch:
        """The planner starts afresh from a summary. No input is ever replayed."""
        _, rules = await self._rules(origin.profile, origin.planner)
        if origin.planner in ("external", "manual"):
            return Launch(origin, rules, None)
        if origin.planner == "calibration" or (
            origin.planner == "routine" and not self._settings.routines_may_hand_over
        ):
            raise Conflict("Only a model can continue from a summary. Check the screen, and start again.")
        steps = await self._parts.history.steps(origin.id, origin.steps - SUMMARY_STEPS)
        lines = [
            f"Step {step.step}, {step.status}: {in_full(action, step.label)[:300]}"
            for step in steps
            for action in step.actions
        ]
        summary = "\n".join(["The run was interrupted. A step marked unknown may or may not have happened.", *lines])
        name = origin.planner if origin.planner in MODELS else self._settings.default
        return Launch(origin, rules, await self._open(origin, rules, name, summary))

    async def _rules(self, profile: str | None, planner: str, trial: Calibration | None = None) -> tuple[str, Rules]:
        calibration = trial or self._parts.preferences.calibration
        if calibration is None and planner != "manual":
            raise Conflict("Calibrate first, so that clicks and keys land exactly.", code="not_calibrated")
        calibration = calibration or Calibration(target=self._parts.settings.target)

        def load() -> tuple[str, Rules]:
            reports("", layout=calibration.target.layout, os=calibration.target.os)  # Refuses an unknown layout.
            policy = load_policy(self._parts.data_dir)
            name = profile or policy.default
            return name, Rules(policy.profile(name), calibration, Secrets.load(self._parts.data_dir))

        return await asyncio.to_thread(load)

    def _hand_over(self, origin: RunRecord, rules: Rules) -> Callable[[str], Awaitable[Planner]] | None:
        if not self._settings.routines_may_hand_over or unavailable(self._settings.default, self._settings):
            return None
        return lambda summary: self._open(origin, rules, self._settings.default, summary)

    async def _open(self, origin: RunRecord, rules: Rules, name: str, summary: str = "") -> Planner:
        brief = Brief(origin.task, rules.calibration.target.os, rules.secrets.names, summary)
        return await open_model(name, self._settings, brief, self._parts.settings.limits.planner_seconds)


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
