"""Arms the board for a waiting run, and sends the heartbeat for as long as that run is healthy.

It shares the event loop with everything that it supervises, so it cannot outlive a hung companion.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from nodkey.errors import NodkeyError
from nodkey.gate import halts
from nodkey.gate.halts import Halt
from nodkey.gate.states import Event, State
from nodkey.link import LinkError
from nodkey.run.parts import Parts
from nodkey.run.run import Run
from nodkey.screen.capture import NoPicture

BEAT_SECONDS = 0.1


class Supervisor:
    def __init__(self, parts: Parts, current: Callable[[], Run | None]) -> None:
        self._parts = parts
        self._current = current
        self._ticked_at = parts.clock()
        self._stop_presses = 0
        self._surroundings: object = None

    async def run(self) -> None:
        try:
            while True:
                await self._tick()
                await asyncio.sleep(BEAT_SECONDS)
        finally:
            self._parts.link.disarm()

    async def _tick(self) -> None:
        link, run, now = self._parts.link, self._current(), self._parts.clock()
        elapsed, self._ticked_at = now - self._ticked_at, now
        if link.status.stop_presses > self._stop_presses:
            self._stop_presses = link.status.stop_presses
            if run:
                run.halt(halts.STOP_BUTTON)
        if run and not run.ended:
            if halt := self._fault(run, now, elapsed):
                run.halt(halt)
            elif (
                run.state is State.AWAITING_ARM
                and link.status.window_open
                and (run.may_be_blind or self._parts.picture())
            ):
                await self._arm(run)
            if run.grant and not run.grant.holds(now):
                run.end_grant("used up")
        if run and run.armed:
            link.heartbeat()
        elif link.status.armed:
            link.disarm()
        surroundings = (link.status, self._parts.picture_problem())
        if surroundings != self._surroundings:
            self._surroundings = surroundings
            self._parts.changed.notify()

    async def _arm(self, run: Run) -> None:
        with suppress(LinkError):  # The window closed first. The page goes on asking for a press.
            await self._parts.link.arm()
            if run.state is State.AWAITING_ARM:
                run.fire(Event.ARM)

    def _fault(self, run: Run, now: float, elapsed: float) -> Halt | None:
        board = self._parts.link.status
        if board.stop_open:
            return halts.STOP_BUTTON
        if run.armed and not board.armed:
            return halts.disarmed(board)
        if run.leased and now - run.heard_from_agent > self._parts.settings.limits.lease_seconds:
            return halts.LEASE_EXPIRED
        if run.deadline and now >= run.deadline[0]:
            return run.deadline[1]
        try:
            self._parts.record.check()
            if run.armed:
                run.budget.spend_time(elapsed)
            if run.armed and not run.may_be_blind:
                self._parts.capture.picture()
        except NoPicture as error:
            return halts.pause(error.code, error.message)
        except NodkeyError as error:
            return halts.failure(error.code, error.message)
        return None
