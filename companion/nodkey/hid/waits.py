"""The waits through which a pause or a STOP reaches the loop, and the deadline by which it must go on."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from nodkey.core.signal import Signal
from nodkey.gate import halts
from nodkey.gate.halts import Halt
from nodkey.gate.machine import Interrupted
from nodkey.hid.guarded_gate import GuardedGate

Result = TypeVar("Result")

STALL_SECONDS = 60


class Waits:
    def __init__(self, gate: GuardedGate, changed: Signal, clock: Callable[[], float]) -> None:
        self._gate = gate
        self._changed = changed
        self._clock = clock
        self.deadline: tuple[float, Halt] | None = None  # The supervisor halts the run when it passes.

    def note_progress(self) -> None:
        """Work that gets on is slow, and not stalled."""
        if self.deadline:
            self.deadline = max(self.deadline[0], self._clock() + STALL_SECONDS), self.deadline[1]

    async def until_armed(self) -> int:
        await self._changed.until(lambda: self._gate.phase.arming or self._gate.phase.ended)
        if self._gate.phase.arming is None:
            raise Interrupted
        return self._gate.phase.arming

    async def during(
        self, arming: int | None, work: Awaitable[Result], seconds: float = STALL_SECONDS, late: Halt = halts.STALLED
    ) -> Result:
        """Raises Interrupted once this arming is over or, if `arming` is None, once the run is."""

        def over() -> bool:
            return self._gate.phase.arming != arming if arming else self._gate.phase.ended

        working = asyncio.ensure_future(work)
        giving_up = asyncio.ensure_future(self._changed.until(over))
        working.add_done_callback(lambda done: done.cancelled() or done.exception())
        self.deadline = (self._clock() + seconds, late)
        try:
            await asyncio.wait([working, giving_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.deadline = None
            working.cancel()
            giving_up.cancel()
        if over():
            raise Interrupted
        return working.result()
