"""What each model's last test found. A test costs money, so one is made only once for each time that it is ordered."""

import asyncio
import time
from dataclasses import dataclass

from nodkey.config.settings import Settings
from nodkey.core.errors import NodkeyError
from nodkey.models.tester import TOO_OFTEN, ModelTester


@dataclass(frozen=True)
class ModelResult:
    passed: bool
    message: str
    at: float


class ModelResults:
    def __init__(self, tester: ModelTester) -> None:
        self._tester = tester
        self._ordered: set[str] = set()
        self._latest: dict[str, asyncio.Task[None]] = {}
        self._results: dict[str, tuple[object, ModelResult]] = {}  # Each with the settings that it holds for.

    def order(self, name: str) -> None:
        self._ordered.add(name)

    def is_ordered(self, name: str) -> bool:
        return name in self._ordered

    def is_running(self, name: str) -> bool:
        return name in self._latest and not self._latest[name].done()

    def result(self, name: str, settings: Settings) -> ModelResult | None:
        """None if the model has not been tested as it is now set up."""
        tested, result = self._results.get(name, (None, None))
        return result if tested == _setup_of(name, settings) else None

    async def finish(self, name: str, settings: Settings) -> None:
        """Makes the test that was ordered, if any. It goes on if the caller leaves, and the next caller joins it."""
        if name in self._ordered:
            self._ordered.remove(name)
            self._latest[name] = asyncio.create_task(self._test(name, settings))
        if self.is_running(name):
            await asyncio.shield(self._latest[name])

    async def _test(self, name: str, settings: Settings) -> None:
        try:
            result = ModelResult(True, await self._tester.of(name, settings), time.time())
        except NodkeyError as error:
            if error.code == TOO_OFTEN:  # That says nothing of the model.
                raise
            result = ModelResult(False, error.message, time.time())
        if self._latest[name] is asyncio.current_task():  # A slow test of earlier settings has no say.
            self._results[name] = _setup_of(name, settings), result


def _setup_of(name: str, settings: Settings) -> object:
    planner = settings.planner
    return getattr(planner, name), planner.proxy, planner.consent_to_send_screenshots
