"""The owner's routines as a list, and a new one made from a completed run."""

import asyncio

from pydantic import BaseModel, Field

from nodkey.errors import Conflict, NodkeyError
from nodkey.gate.states import State
from nodkey.routines.recorder import record_routine
from nodkey.run.control import Control
from nodkey.run.launch import Name, Text
from nodkey.tomlfile import Table


class RoutineSummary(BaseModel):
    name: str
    title: str = ""
    profile: str | None = None
    parameters: dict[str, str | None] = {}
    problem: str = Field("", description="Why the file cannot be used, if it cannot.")


class Recording(Table):
    name: Name
    parameters: dict[Name, Text] = Field(default_factory=dict, max_length=50)


class Routines:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._folder = control.launcher.routines

    async def summaries(self) -> list[RoutineSummary]:
        return await asyncio.to_thread(lambda: [*map(self._summary, sorted(self._folder.names()))])

    async def record(self, run_id: str, recording: Recording) -> str:
        await self._control.recorded()
        history = self._control.parts.history
        run = await history.run(run_id)
        if run.state != State.COMPLETED:
            raise Conflict("Only a completed run can be saved as a routine.")
        if recording.name in await asyncio.to_thread(self._folder.names):
            raise Conflict(f"There is already a routine named {recording.name!r}.")
        done = [step for step in await history.steps(run_id) if step.status == "done"]
        steps = [(await history.frame(step.before), step.actions) for step in done if step.before]
        if len(steps) < len(done):
            raise Conflict("This run has steps that were sent blind, which a routine cannot repeat.")
        text = await record_routine(
            run.task[:200], steps, recording.parameters, self._control.parts.reader, run.profile
        )
        await asyncio.to_thread(self._folder.save, recording.name, text)
        return text

    def _summary(self, name: str) -> RoutineSummary:
        try:
            routine = self._folder.load(name)
        except NodkeyError as error:
            return RoutineSummary(name=name, problem=error.message)
        return RoutineSummary(name=name, title=routine.title, profile=routine.profile, parameters=routine.parameters)
