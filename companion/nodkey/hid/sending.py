"""Sends a ticket's step, and records what became of it. Nothing else gives the link an input."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Protocol

from nodkey.core.actions import Box, Secret, Type
from nodkey.core.board_status import BoardStatus
from nodkey.core.errors import Conflict
from nodkey.core.frame import Frame
from nodkey.core.planner import Outcome
from nodkey.gate import halts
from nodkey.gate.authorise import Ticket
from nodkey.hid.compile import CompiledAction, CompiledStep
from nodkey.hid.gestures import HidState, switches_caps_lock
from nodkey.hid.guarded_gate import GuardedGate
from nodkey.hid.link import Link
from nodkey.hid.link.errors import DISARM_REASONS
from nodkey.hid.link.inputs import Delivery
from nodkey.record.log import RunLog

VOID = Outcome("skipped", "What covered this step ended, or the owner sent a note, before it was sent.")
LONG_TEXT = 100
LED_POLLS = 50


class Stop(NamedTuple):
    """Why the rest of a step must not go out."""

    detail: str
    changed: tuple[Box, ...] | None = None


class Monitor(Protocol):
    async def before(self, index: int, characters: int) -> Stop | None:
        """Asked before each action, and at each pause in a text."""


class StepOutcome(NamedTuple):
    whole_actions: int  # How many of the step's actions went out whole.
    outcome: Outcome  # Of the next action, or `done` if that was all of them.

    def evidence(self) -> dict[str, object]:
        """The outcome for the record, which speaks of the step as a whole."""
        outcome = self.outcome
        if outcome.status == "changed":
            detail = f"Stopped before action {self.whole_actions + 1}. {outcome.detail}"
            outcome = Outcome("failed", detail, characters_sent=0)
        facts: dict[str, object] = {"status": outcome.status, "detail": outcome.detail}
        if outcome.status == "failed":
            facts["sent"] = {"actions": self.whole_actions, "characters": outcome.characters_sent}
        return facts


class Sender:
    def __init__(self, link: Link, gate: GuardedGate, log: RunLog, clock: Callable[[], float]) -> None:
        self._link = link
        self._gate = gate
        self._log = log
        self._clock = clock
        # The arming of the last action, and the state that it left.
        self._state_left: tuple[int | None, HidState] = None, HidState(False)
        self.progress: int | None = None  # Per cent of a long text.
        self.last_input_at = time.monotonic() - 1
        self.last_step: int | None = None

    @property
    def hid_state(self) -> HidState:
        arming, left = self._state_left
        board = self._link.status
        buttons = left.buttons if arming == self._gate.phase.arming else 0
        return HidState(board.caps_lock, buttons, left.pointer, board.num_lock)

    async def send(
        self, ticket: Ticket, compiled: CompiledStep, compared: Frame | None, monitor: Monitor
    ) -> StepOutcome:
        claim = ticket.offer.claim
        arming = ticket.offer.arming
        if compiled.actions != claim.actions:
            raise Conflict("These records are not those of the ticket's step.")
        with self._gate.changing() as machine:
            if not machine.spend(ticket, self._clock()):
                return StepOutcome(0, VOID)
        started = time.monotonic()
        first_report_at = None
        result = StepOutcome(0, Outcome("unknown", "Nodkey stopped while it was sending."))
        try:
            for index, (action, part) in enumerate(zip(compiled.actions, compiled.parts, strict=True)):
                was_locked = self._link.status.caps_lock
                if stop := await monitor.before(index, 0):
                    result = StepOutcome(index, Outcome("changed", stop.detail, changed=stop.changed))
                    break
                is_text = isinstance(action, Type | Secret)
                delivery, stop = await self._play(arming, part, is_text, partial(monitor.before, index))
                first_report_at = first_report_at or delivery.first_report_at
                if delivery.fate != "done":
                    amount = _amount(part, delivery)
                    if len(compiled.parts) > 1:
                        amount += f" of this step's action {index + 1}"
                    outcome = self._cut_short(arming, delivery, amount, was_locked, stop)
                    if outcome.status == "failed":
                        outcome = replace(outcome, characters_sent=_characters(part, delivery))
                    result = StepOutcome(index, outcome)
                    break
                self._state_left = arming, part.after
            else:
                result = StepOutcome(len(compiled.parts), Outcome("done"))
        finally:
            self.progress = None
            self.last_input_at = time.monotonic()
            self.last_step = claim.number
            gap_ms = round(1000 * (first_report_at - compared.grabbed_at)) if first_report_at and compared else None
            timings = {"gap_ms": gap_ms, "sending_ms": round(1000 * (self.last_input_at - started))}
            self._log("outcome", step=claim.number, **result.evidence(), **timings)
        return result

    async def _play(
        self, arming: int, part: CompiledAction, is_text: bool, at_a_pause: Callable[[int], Awaitable[Stop | None]]
    ) -> tuple[Delivery, Stop | None]:
        """Also returns what stopped it. A text goes past a switch of Caps Lock once the LED shows it."""
        sent = 0
        first_report_at = None
        switches = {n + 1 for n, each in enumerate(part.inputs) if is_text and switches_caps_lock(each)}
        for start, end in pairwise(sorted({0, *switches, *part.pauses, len(part.inputs)})):
            stop = await at_a_pause(part.pauses[start]) if start in part.pauses else None
            was_locked = self._link.status.caps_lock
            # Nothing is awaited between this check and the link.
            if stop or self._gate.phase.arming != arming:
                return Delivery("partial" if sent else "not_sent", sent, first_report_at), stop
            piece = await self._link.send(part.inputs[start:end], partial(self._show_progress, part, start))
            sent = start + piece.sent
            first_report_at = first_report_at or piece.first_report_at
            if piece.fate != "done":
                return Delivery("unknown" if piece.fate == "unknown" else "partial", sent, first_report_at), None
            if end in switches and not await self._caps_lock_becomes(not was_locked):
                self._gate.halt(halts.CAPS_LOCK_IGNORED)
        return Delivery("done", sent, first_report_at), None

    def _show_progress(self, part: CompiledAction, start: int, sent: int) -> None:
        progress = 100 * (start + sent) // len(part.inputs)
        if len(part.arrivals or ()) > LONG_TEXT and self.progress != progress:
            self.progress = progress
            self._log.changed.notify()

    async def _caps_lock_becomes(self, locked: bool) -> bool:
        for _ in range(LED_POLLS):
            if self._link.status.caps_lock == locked:
                return True
            await asyncio.sleep(0.02)
        return False

    def _cut_short(self, arming: int, delivery: Delivery, amount: str, was_locked: bool, stop: Stop | None) -> Outcome:
        unknown = delivery.fate == "unknown"
        board = self._link.status
        if self._gate.phase.arming == arming and not stop:
            self._gate.halt(halts.UNKNOWN_FATE if unknown else why_disarmed(board))
        if unknown:
            return Outcome("unknown", f"The board confirmed {amount}. More may have gone out; it is not sent again.")
        detail = f"Stopped after sending {amount}."
        if board.caps_lock != was_locked:
            detail += " Caps Lock was left switched."
        return Outcome("failed", f"{detail} {stop.detail}", changed=stop.changed) if stop else Outcome("failed", detail)


def why_disarmed(board: BoardStatus) -> halts.Halt:
    """The halt for a board that is not armed although its run should be."""
    if not board.connected:
        return halts.pause("link_lost", board.problem)
    if board.disarm_reason == "stop":
        return halts.STOP_BUTTON
    advice = "Check the computer's screen, then resume and press ARM again."
    return halts.pause(f"board_{board.disarm_reason}", f"{DISARM_REASONS[board.disarm_reason]} {advice}")


def _characters(part: CompiledAction, delivery: Delivery) -> int | None:
    """How many characters went out. Of what is not a plain text, only nothing is a known amount."""
    if part.arrivals is None:
        return None if delivery.sent else 0
    return bisect_right(part.arrivals, delivery.sent)


def _amount(part: CompiledAction, delivery: Delivery) -> str:
    if part.arrivals is None:
        return "part" if delivery.sent else "none"
    return f"{_characters(part, delivery):,} of the {len(part.arrivals):,} characters"
