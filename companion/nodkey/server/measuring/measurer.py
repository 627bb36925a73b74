"""Measures inside the service, when the page asks. A run always comes first."""

import asyncio
import logging
from collections.abc import Callable, Coroutine

from nodkey.core.errors import Conflict
from nodkey.core.signal import Signal
from nodkey.run.runs import Runs
from nodkey.server.measuring.report import Report

GAVE_WAY = "A run began, so the measuring stopped. Measure again once it has ended."
FAILED = "The measuring failed. The log says where."

log = logging.getLogger(__name__)


class Measurer:
    def __init__(self, measure: Callable[[], Coroutine[None, None, Report]], runs: Runs, changed: Signal) -> None:
        self._measure = measure
        self._runs = runs
        self._changed = changed
        self._asked = Signal()
        self.busy = False
        self.report: Report | None = None
        self.problem = ""  # Why the last request brought no report.

    def start(self) -> None:
        if self._has_a_run():
            raise Conflict("Measuring needs a still screen and the whole box. End the run first.")
        self.busy = True
        self.report = None
        self.problem = ""
        self._asked.notify()

    async def run(self) -> None:
        while True:
            await self._asked.until(lambda: self.busy)
            try:
                await self._measure_unless_a_run_begins()
            except Exception:  # The appliance can do without a report.
                log.exception("Measuring failed")
                self.problem = FAILED
            self.busy = False

    async def _measure_unless_a_run_begins(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            measuring = tasks.create_task(self._measure())
            run_begins = tasks.create_task(self._changed.until(self._has_a_run))
            await asyncio.wait([measuring, run_begins], return_when=asyncio.FIRST_COMPLETED)
            measuring.cancel()
            run_begins.cancel()
        if measuring.cancelled():
            self.problem = GAVE_WAY
        else:
            self.report = measuring.result()

    def _has_a_run(self) -> bool:
        return self._runs.is_busy
