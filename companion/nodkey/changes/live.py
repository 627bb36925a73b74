"""The settings in force. The files are the truth, so an edit takes effect by being read from them, whoever made it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from nodkey.alerts import Alerts
from nodkey.changes.stored import POLICY, SETTINGS, Stored, Texts, read_texts
from nodkey.changes.tree import differences, words
from nodkey.changes.vetting import vet
from nodkey.errors import Invalid
from nodkey.policy.dead_rules import read_policy
from nodkey.record.changes import Changes
from nodkey.record.database import RecordError
from nodkey.settings_file import Settings
from nodkey.signal import Signal

LOOK_SECONDS = 0.5
STILL_SECONDS = 0.2  # An editor may empty a file before it writes it.
BY_HAND = "An edit by hand"

Part = TypeVar("Part")


class LiveSettings:
    def __init__(self, settings: Settings, data_dir: Path, changes: Changes, alerts: Alerts, changed: Signal) -> None:
        """`settings` may differ from the file's, as the demo's do. A table holds until the file's is changed."""
        self.current = settings
        self.data_dir = data_dir
        self.changes = changes
        self.turn = asyncio.Lock()  # Held by whoever reads or writes the files.
        self.texts = read_texts(data_dir)
        self.stored = Stored()  # What each file last held that could be used.
        self.faults: dict[str, str] = {}
        self._alerts, self._changed = alerts, changed
        self._revised = Signal()
        self._own_port = settings.server.port
        for name, text in self.texts.items():
            if isinstance(text, Invalid):
                raise text
            self.stored = self.stored.with_file(name, text)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await self.refresh()

    async def refresh(self) -> None:
        async with self.turn:
            await self.take_in_edits()

    async def take_in_edits(self) -> None:
        texts = self.texts
        while repr(now := await asyncio.to_thread(read_texts, self.data_dir)) != repr(texts):
            texts = now
            await asyncio.sleep(STILL_SECONDS)
        if texts is self.texts:
            return
        stored, faults = await asyncio.to_thread(self._parse, texts)
        if lines := await asyncio.to_thread(lambda: words(differences(self.stored, stored))):
            try:
                await self.changes.add(BY_HAND, lines, pressed=False)
            except RecordError as error:  # The edit may be the very one that frees the disk.
                self._alerts.show("changes", f"An edit by hand applies, but was not recorded. {error.message}")
        await self.adopt(texts, stored, faults)

    async def adopt(self, texts: Texts, stored: Stored, faults: dict[str, str]) -> None:
        tables = {name: getattr(stored, name) for name in Settings.model_fields}
        edited = {name: table for name, table in tables.items() if table != getattr(self.stored, name)}
        new_policy = texts[POLICY] != self.texts[POLICY]
        self.current = self.current.model_copy(update=edited)
        self.texts, self.stored, self.faults = texts, stored, faults
        for name in texts.keys() - {POLICY}:
            if name in faults:
                meanwhile = "The earlier settings hold" if name == SETTINGS else "No run can start"
                self._alerts.show(name, f"{faults[name]}\n{meanwhile} until that is mended.")
            else:
                self._alerts.clear(name)
        self._revised.notify()
        self._changed.notify()
        if new_policy:
            with suppress(Invalid):
                await read_policy(self.data_dir, self._alerts)  # It keeps that file's alert.

    async def follow(self, part: Callable[[Settings], Part], work: Callable[[Part], Awaitable[object]]) -> None:
        """Does `work` with this part of the settings, and starts it afresh whenever that part changes."""

        async def start(value: Part) -> None:
            await work(value)

        while True:
            async with asyncio.TaskGroup() as group:
                task = group.create_task(start(value := part(self.current)))
                await self._revised.until(lambda: part(self.current) != value)
                task.cancel()

    def vet(self, before: Settings, after: Settings) -> None:
        vet(before, after, self.data_dir, self._own_port)

    def _parse(self, texts: Texts) -> tuple[Stored, dict[str, str]]:
        stored, faults = self.stored, {}
        for name, text in texts.items():
            try:
                if isinstance(text, Invalid):
                    raise text
                self.vet(stored, edited := stored.with_file(name, text))
                stored = edited
            except Invalid as error:
                faults[name] = error.message if name in error.message else f"{name}: {error.message}"
        return stored, faults
