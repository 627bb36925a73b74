"""The owner's routines as a list, and a new one made from a completed run."""

import asyncio
from typing import Annotated

from pydantic import BaseModel, Field

from nodkey.errors import Conflict, NodkeyError
from nodkey.record.history import History
from nodkey.routines.file import RoutineFolder
from nodkey.routines.recorder import record_routine
from nodkey.screen.ocr import Reader
from nodkey.settings.config import MAX_TASK_CHARACTERS
from nodkey.tomlfile import Table

Name = Annotated[str, Field(max_length=64)]
Parameters = Annotated[dict[Name, Annotated[str, Field(max_length=MAX_TASK_CHARACTERS)]], Field(max_length=50)]


class RoutineSummary(BaseModel):
    name: str
    title: str = ""
    profile: str | None = None
    parameters: dict[str, str | None] = {}
    problem: str = Field("", description="Why the file cannot be used, if it cannot.")


class Recording(Table):
    name: Name
    parameters: Parameters = Field(default_factory=dict)


class Library:
    def __init__(self, folder: RoutineFolder, history: History, reader: Reader) -> None:
        self.folder = folder
        self._history = history
        self._reader = reader

    async def summaries(self) -> list[RoutineSummary]:
        return await asyncio.to_thread(lambda: [*map(self._summary, sorted(self.folder.names()))])

    async def record(self, run_id: str, recording: Recording) -> str:
        history = self._history
        run = await history.run(run_id)
        if run.state != "completed":
            raise Conflict("Only a completed run can be saved as a routine.")
        if recording.name in await asyncio.to_thread(self.folder.names):
            raise Conflict(f"There is already a routine named {recording.name!r}.")
        recorded = await history.steps(run_id)
        if any(step.damaged for step in recorded):
            raise Conflict("Some steps of this run are damaged in the record, so a routine would lack them.")
        done = [step for step in recorded if step.status == "done"]
        steps = [(await history.frame(step.before), step.actions) for step in done if step.before]
        if len(steps) < len(done):
            raise Conflict("This run has steps that were sent blind, which a routine cannot repeat.")
        text = await record_routine(run.task[:200], steps, recording.parameters, self._reader, run.profile)
        await asyncio.to_thread(self.folder.save, recording.name, text)
        return text

    def _summary(self, name: str) -> RoutineSummary:
        try:
            routine = self.folder.load(name)
        except NodkeyError as error:
            return RoutineSummary(name=name, problem=error.message)
        return RoutineSummary(name=name, title=routine.title, profile=routine.profile, parameters=routine.parameters)
