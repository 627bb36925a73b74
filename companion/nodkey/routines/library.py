"""The owner's routines: the list, edits, trust, and a new one made from a completed run."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from nodkey.access.trusts import ReplayTrust, Trust, Trusts
from nodkey.config import tomlfile
from nodkey.config.redaction import Redactor
from nodkey.config.rules import load_policy
from nodkey.config.secrets import Secrets
from nodkey.config.tables import MAX_TASK_CHARACTERS
from nodkey.config.tomltext import Location
from nodkey.core.actions import Action
from nodkey.core.alerts import Alerts
from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict, Invalid, NodkeyError
from nodkey.core.signal import Signal
from nodkey.core.strict_model import StrictModel
from nodkey.keyboard.chords import modifier_mask
from nodkey.record.changes import BY_HAND, Changes
from nodkey.record.history import History, StepRecord
from nodkey.routines.file import MAX_LINE, MAX_NAME, Line, Routine, RoutineFolder, digest
from nodkey.routines.recorder import SentStep, record_routine, unsaveable
from nodkey.scene.ocr import Reader
from nodkey.scene.secret_masking import MaskingReader, RecentSecrets

Name = Annotated[str, Field(max_length=MAX_NAME)]
Parameters = Annotated[dict[Name, Annotated[str, Field(max_length=MAX_TASK_CHARACTERS)]], Field(max_length=50)]


class RoutineSummary(BaseModel):
    name: str
    title: str = ""
    profile: str | None = None
    parameters: dict[str, str | None] = {}
    problem: str = Field("", description="Why the file cannot be used, if it cannot.")
    trusted_by: str | None = None


@dataclass(frozen=True)
class ParsedFile:
    stamp: object
    summary: RoutineSummary
    version: str | None = None


class Recording(StrictModel):
    name: Name
    parameters: Parameters = Field(default_factory=dict)
    title: Line | None = Field(None, description="By default the run's task.")


class Library:
    def __init__(
        self,
        data_dir: Path,
        history: History,
        reader: Reader,
        trusts: Trusts,
        changes: Changes,
        alerts: Alerts,
        changed: Signal,
    ) -> None:
        self.folder = RoutineFolder(data_dir / "routines")
        self._trusts = trusts
        self._data_dir = data_dir
        self._history = history
        self._reader = reader
        self._changes = changes
        self._alerts = alerts
        self._changed = changed
        self._changing = asyncio.Lock()  # No edit may slip in between a check of the file and what rests on it.
        self._parsed: dict[str, ParsedFile] = {}

    async def summaries(self, wanted: int | None = None) -> list[RoutineSummary]:
        """Every routine. Once `wanted` usable ones are found, the rest are only named, and their files are not read."""
        async with self._changing:
            read, unread = await asyncio.to_thread(self._read, wanted)
            for name, trust in self._trusts.listed.items():
                if name not in unread and (name not in read or read[name].version != trust.digest):
                    await self._trusts.take_back(name, BY_HAND)
        trusted_by = {name: trust.by for name, trust in self._trusts.known.items()}
        summaries = [
            file.summary.model_copy(update={"trusted_by": trusted_by.get(name)}) for name, file in read.items()
        ]
        return summaries + [RoutineSummary(name=name) for name in unread]

    async def open(self, name: str) -> tuple[Routine, ReplayTrust]:
        """The routine for a replay, with the trust that holds for this version of it."""
        async with self._changing:
            routine, version = await asyncio.to_thread(self.folder.versioned, name)
            await self._trusts.keep_only(name, version, BY_HAND)
            return routine, ReplayTrust(self._trusts, name, version)

    async def save(self, caller: Caller, name: str, text: str, replaces: str | None = None) -> None:
        """`replaces` is the digest of the text that was edited, and is empty for a new routine."""
        await self._check(name, text)
        async with self._changing:
            now = None if replaces is None else await asyncio.to_thread(self.folder.version, name)
            if now != replaces:
                if not replaces:
                    raise Conflict(f"There is already a routine named {name!r}.")
                what = "changed" if now else "deleted"
                raise Conflict(
                    f"{name} was {what} after you opened it, so this was not saved. Reload to see.", code="edited"
                )
            await self._trusts.keep_only(name, digest(text), str(caller))
            await asyncio.to_thread(self.folder.save, name, text)
            await self._announce(caller, name, "saved")

    async def delete(self, caller: Caller, name: str) -> None:
        async with self._changing:
            await self._trusts.take_back(name, str(caller))
            await asyncio.to_thread(self.folder.delete, name)
            await self._announce(caller, name, "deleted")

    async def trust(self, caller: Caller, name: str, shown: str) -> None:
        caller.require_operator()
        async with self._changing:
            _, version = await asyncio.to_thread(self.folder.versioned, name)
            if version != shown:
                raise Conflict(f"{name} was changed after it was shown to you. Read it again.", code="edited")
            await self._trusts.give(Trust(name, shown, token=caller.id, by=str(caller)))

    async def distrust(self, caller: Caller, name: str) -> None:
        async with self._changing:
            await self._trusts.take_back(name, str(caller))

    async def record(self, caller: Caller, run_id: str, recording: Recording) -> str:
        history = self._history
        run = await history.run(run_id)
        if run.state != "completed":
            raise Conflict("Only a completed run can be saved as a routine.")
        if run.table:
            raise Conflict(f"That run entered a table with the routine {run.routine}, which is already saved.")
        if await asyncio.to_thread(self.folder.version, recording.name):
            raise Conflict(f"There is already a routine named {recording.name!r}.")
        steps = await history.steps(run_id)
        if any(step.damaged for step in steps):
            raise Conflict("Some steps of this run are damaged in the record, so a routine would lack them.")
        shown = [event.frame async for event in history.each_event(run_id) if event.kind == "result"]
        last = next(filter(None, [*shown[-1:], *(step.after for step in steps[-1:])]), None)
        title_from_name = recording.name.replace("-", " ").replace("_", " ").capitalize()
        secrets = Redactor(await asyncio.to_thread(Secrets.load, self._data_dir), self._alerts)
        text = await record_routine(
            recording.title or (title_from_name if run.task == "Manual control" else run.task[:MAX_LINE]),
            self._sent_steps(steps),
            recording.parameters,
            MaskingReader(self._reader, secrets, RecentSecrets()),
            run.profile,
            await history.frame(last) if last else None,
        )
        await self.save(caller, recording.name, text, replaces="")
        return text

    async def _sent_steps(self, steps: Sequence[StepRecord]) -> AsyncIterator[SentStep]:
        for step in steps:
            actions = _as_far_as_sent(step)
            if not actions or all(action.type == "wake" for action in actions):
                continue
            if step.before is None:
                raise Conflict(f"Step {step.step} was sent blind, which a routine cannot repeat.")
            after = await self._history.frame(step.after) if step.after else None
            yield SentStep(step.step, await self._history.frame(step.before), actions, after, step.status == "done")

    async def _check(self, name: str, text: str) -> None:
        """A file that is merely loaded may name what is not set up yet. It is told so when it runs."""
        routine = await asyncio.to_thread(self.folder.parse, name, text)
        problems: list[tuple[Location, str]] = []

        def note(location: Location, error: Invalid) -> None:
            problems.append((location, error.message.rstrip(".")))

        secrets = await asyncio.to_thread(Secrets.load, self._data_dir)
        policy = await asyncio.to_thread(load_policy, self._data_dir) if routine.profile else None
        try:
            if policy and routine.profile:
                policy.profile(routine.profile)
        except Invalid as error:
            note(("profile",), error)
        for index, step in enumerate(routine.steps):
            try:
                modifier_mask(step.modifiers)
                if step.secret:
                    secrets.reveal(step.secret)
            except Invalid as error:
                note(("steps", index, "secret" if step.secret else "modifiers"), error)
        if problems:
            raise await asyncio.to_thread(tomlfile.FaultyLine, text, f"{name}.toml", *problems[0])

    async def _announce(self, caller: Caller, name: str, fate: str) -> None:
        self._parsed.pop(name, None)  # Two quick saves can leave the same stamp.
        self._changed.notify()
        await self._changes.add_done(str(caller), f"The routine {name} is {fate}")

    def _read(self, wanted: int | None) -> tuple[dict[str, ParsedFile], list[str]]:
        """The files that were read, and the names of the rest. A file is parsed again only once it has changed."""
        names = self.folder.names()
        self._parsed = {name: self._parsed[name] for name in names if name in self._parsed}
        read = {}
        usable = 0
        for name in names:
            if usable == wanted:
                break
            stamp = self.folder.stamp(name)
            if name not in self._parsed or self._parsed[name].stamp != stamp:
                self._parsed[name] = self._parse(name, stamp)
            read[name] = self._parsed[name]
            if not read[name].summary.problem:
                usable += 1
        return read, names[len(read) :]

    def _parse(self, name: str, stamp: object) -> ParsedFile:
        try:
            routine, version = self.folder.versioned(name)
        except NodkeyError as error:
            return ParsedFile(stamp, RoutineSummary(name=name, problem=error.message))
        fields = routine.model_dump(include={"title", "profile", "parameters"})
        return ParsedFile(stamp, RoutineSummary(name=name, **fields), version)


def _as_far_as_sent(step: StepRecord) -> tuple[Action, ...]:
    if step.status not in ("failed", "unknown"):
        return step.actions if step.status == "done" else ()
    actions = step.sent.of(step.actions) if step.sent else None
    if actions is None:
        why = "it was cut short, and nobody knows how much of it arrived. Do the task again, and save that."
        raise unsaveable(step.step, why)
    return actions
