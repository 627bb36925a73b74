"""Looks after the record at start-up, after each run and every hour. What goes wrong is an alert, and stops nothing."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Callable
from functools import partial

from nodkey.core.alerts import Alerts
from nodkey.core.setting_names import setting
from nodkey.core.signal import Signal
from nodkey.record import frames, pruning
from nodkey.record.ageing import DAY, ages
from nodkey.record.database import Database, RecordError
from nodkey.record.history import when
from nodkey.record.pruning import Retention
from nodkey.record.verification import SET_ASIDE, lost_end
from nodkey.record.writer import last_event, note_last_event, noted_last_event

HOUR = 3_600
FULL = (
    "The disk is full. Nothing is typed unless it can be recorded, so runs will fail. "
    f"Free some space, or lower {setting('record', 'keep_megabytes')} to drop the oldest runs."
)


class Upkeep:
    def __init__(
        self,
        database: Database,
        settings: Retention,
        alerts: Alerts,
        clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self.tidied = Signal()
        self._database = database
        self._settings = settings
        self._alerts = alerts
        self._clock = clock
        self._wall_clock = wall_clock
        self._tidying = asyncio.Lock()
        self._swept = False
        self._told_of_clock = False
        self._last_before_start: int | None = None  # The id of an event.
        # Since when the wall clock has kept pace with the other, and how far apart they are.
        self._steady_since = clock()
        self._offset = wall_clock() - clock()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(HOUR)
            await self.tidy()

    async def keep_by(self, settings: Retention) -> None:
        if settings != self._settings:
            self._settings = settings
            await self.tidy()

    async def tidy(self) -> None:
        """Call this once before anything is recorded."""
        async with self._tidying:
            trouble = None
            try:
                await self._tidy()
            except RecordError as error:
                self._swept = False
                trouble = f"Old runs could not be dropped. {error.message}"
            self.tidied.notify()
            if await self._is_full():
                trouble = FULL
            if trouble:
                self._alerts.show("record", trouble)
            else:
                self._alerts.clear("record")

    async def _tidy(self) -> None:
        database = self._database
        if self._last_before_start is None:
            if loss := await database.write(self._set_aside):
                self._alerts.show("record lost", loss)
            self._last_before_start = await database.read(last_event)
        if not self._swept or await self._is_full():
            await database.write(partial(pruning.sweep, folder=database.folder))
            self._swept = True
        runs = await database.read(pruning.last_events)
        aged = await self._count_aged(runs, self._last_before_start)
        await pruning.drop_runs(database, self._settings, runs[:-1], aged)  # The latest always stays.
        await database.settle()

    async def _is_full(self) -> bool:
        try:
            return await asyncio.to_thread(pruning.is_full, self._database.folder)
        except OSError:
            return False

    def _set_aside(self, connection: sqlite3.Connection) -> str | None:
        """If events were lost, their frames are all that is left of them, and must not be swept."""
        folder = self._database.folder
        loss = lost_end(connection, self._database)
        if pruning.is_full(folder):  # There is no room to move frames, and writes that failed leave such frames too.
            loss = loss if noted_last_event(folder) else None
        elif loss and (strays := [*frames.strays(connection, folder)]):
            (folder / SET_ASIDE).mkdir(exist_ok=True)
            for path in strays:
                path.replace(folder / SET_ASIDE / path.name)
            loss += f" The frames of the lost events are now in the data folder's {SET_ASIDE}."
        note_last_event(folder, last_event(connection))
        return loss

    async def _count_aged(self, runs: list[pruning.LastEvent], earlier: int) -> int:
        now = self._wall_clock()
        keep = self._settings.keep_days * DAY
        offset = now - self._clock()
        if abs(offset - self._offset) > HOUR:
            if offset > self._offset and runs:
                # The clock was behind, as a Pi's is until it finds a time server. What it stamped is dated now.
                row = (f"redated {earlier}", json.dumps([earlier, runs[-1].id, now]))
                await self._database.write(
                    lambda connection: connection.execute("REPLACE INTO preferences VALUES (?, ?)", row)
                )
            self._steady_since = self._clock()
            self._offset = offset

        def judge(connection: sqlite3.Connection) -> tuple[int, int]:
            query = "SELECT value FROM preferences WHERE name LIKE 'redated %' AND json_valid(value)"
            spans = [json.loads(value) for (value,) in connection.execute(query)]
            stamps = [next((at for first, last, at in spans if first < run.id <= last), run.at) for run in runs]
            found = ages(stamps, now, sum(run.id <= earlier for run in runs), self._clock() - self._steady_since)
            return sum(age >= keep for age in found[:-1]), sum(now - stamp >= keep for stamp in stamps[:-1])

        aged, by_the_clock = await self._database.read(judge)
        if by_the_clock > aged and not self._told_of_clock:
            self._told_of_clock = True
            self._alerts.show(
                "clock",
                f"The clock reads {when(now)}, which is far from the dates of some runs. They are kept for now, "
                f"though by that clock they are past {setting('record', 'keep_days')}. If it is wrong, set it.",
            )
        return aged
