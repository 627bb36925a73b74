"""Owns the link. It arms the board for a waiting run, and sends the heartbeat for as long as that run is healthy.

It shares the event loop with everything that it supervises, so it cannot outlive a hung companion.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nodkey.errors import Conflict, NodkeyError
from nodkey.gate import halts
from nodkey.gate.board import Board
from nodkey.gate.halts import Halt
from nodkey.gate.machine import Machine
from nodkey.gate.path import Gate, Meter
from nodkey.gate.sending import Sender, why_disarmed
from nodkey.gate.states import Disarmed, Event, State
from nodkey.gate.terms import Terms
from nodkey.gate.waits import Waits
from nodkey.link import LinkError
from nodkey.policy.surroundings import Surroundings
from nodkey.record.history import RunRecord
from nodkey.record.log import RunLog
from nodkey.record.preferences import Preferences
from nodkey.record.tokens import Caller, Tokens
from nodkey.screen.capture import HISTORY_SECONDS, Capture, NoPicture
from nodkey.screen.ocr import Reader
from nodkey.screen.openings import Openings
from nodkey.screen.watch import Watcher
from nodkey.signal import Signal

BEAT_SECONDS = 0.1


class Supervisor(Board):
    def __init__(
        self,
        port: str,
        capture: Capture,
        reader: Reader,
        preferences: Preferences,
        tokens: Tokens,
        changed: Signal,
        clock: Callable[[], float],
    ) -> None:
        super().__init__(port)
        self._capture, self._reader, self._preferences, self._tokens = capture, reader, preferences, tokens
        self._changed, self._clock = changed, clock
        self._gate: Gate | None = None
        self._stop_presses = 0
        self._surroundings: object = None

    def require_idle(self) -> None:
        if self._gate and not self._gate.machine.ended:
            message = "Another run is under way, or waits for the owner to judge its result. It must end first."
            raise Conflict(message, code="busy", retryable=True)

    def open(self, origin: RunRecord, terms: Terms, meter: Meter, log: RunLog) -> Gate:
        def tell(kind: str, **data: object) -> None:
            if machine.arming is None and machine.phase.state is not State.AWAITING_ARM:
                self.disarm()
            if machine.ended:
                watcher.forget()
            log(kind, **data, **(meter.totals() if kind == "state" else {}))

        self.require_idle()
        if origin.agent is not None:
            self.disarm()  # A press that is waiting was not made for this agent.
        machine = Machine(Disarmed(State(origin.state), origin.reason, origin.message), origin.profile, tell)
        waits, sender = Waits(machine, self._changed, self._clock), Sender(self._link, machine, log, self._clock)
        # What moved before this run counts, back to the last input of the one before.
        sender.last_input_at = self._gate.sender.last_input_at if self._gate else time.monotonic() - HISTORY_SECONDS
        watcher = Watcher(self._capture, self._preferences.ignored_in, self._reader)
        redact, openings = (
            partial(terms.secrets.redact, where="readable on the screen"),
            Openings(self._capture.latest()),
        )
        around = Surroundings(self._reader, openings, terms.calibration.layout, terms.lessons, redact)
        self._gate = Gate(terms, machine, waits, watcher, around, sender, log, meter, self._tokens.refresh, self._clock)
        return self._gate

    def stop(self, caller: Caller) -> None:
        """Never waits and never refuses."""
        self.disarm()
        if self._gate:
            self._gate.machine.halt(Halt(Event.CANCEL, "stopped", f"{caller.name} pressed STOP."), str(caller))

    async def supervise(self) -> None:
        try:
            while True:
                await self._tick(self._gate)
                await asyncio.sleep(BEAT_SECONDS)
        finally:
            self.disarm()

    async def _tick(self, gate: Gate | None) -> None:
        stopped, self._stop_presses = self.status.stop_presses > self._stop_presses, self.status.stop_presses
        if gate and not gate.machine.ended:
            machine, may_be_blind = gate.machine, gate.terms.may_be_blind or gate.machine.phase.waking
            if halt := halts.STOP_BUTTON if stopped else self._fault(gate, may_be_blind):
                machine.halt(halt)
            machine.tick(self._clock())
            waiting = machine.phase.state is State.AWAITING_ARM and (may_be_blind or self._capture.latest())
            if waiting and self.status.window_open:
                with suppress(LinkError, Conflict):  # The window closed first, or the run was stopped meanwhile.
                    await self._link.arm()
                    machine.arm()
        if gate and gate.machine.arming:
            self._link.heartbeat()
        elif self.status.armed:
            self.disarm()
        if (surroundings := (self.status, self._capture.problem())) != self._surroundings:
            self._surroundings = surroundings
            self._changed.notify()

    def _fault(self, gate: Gate, may_be_blind: bool) -> Halt | None:
        board, armed, now = self.status, gate.machine.arming, self._clock()
        if board.stop_open:
            return halts.STOP_BUTTON
        if armed and not board.armed:
            return why_disarmed(board)
        try:
            gate.meter.check(gate.machine.phase.state, now)
            if gate.waits.deadline and now >= gate.waits.deadline[0]:
                return gate.waits.deadline[1]
            gate.log.record.check()
            if armed and not may_be_blind:
                self._capture.picture()
        except NoPicture as error:
            return halts.pause(error.code, error.message)
        except NodkeyError as error:
            return halts.failure(error.code, error.message)
        return None
