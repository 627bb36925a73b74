"""Sends what an approval covers, and records what became of it. Nothing else gives the link an input."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from nodkey.actions import Box, Key, Secret, Type, points
from nodkey.gate import halts
from nodkey.gate.compile import Part, Step
from nodkey.gate.cover import Approval
from nodkey.gate.gestures import Posture, switches_caps_lock
from nodkey.gate.lookout import Lookout
from nodkey.gate.machine import Machine, NotDone
from nodkey.keyboard.pace import CATCH_UP_MS
from nodkey.link import Link
from nodkey.link.inputs import Delivery
from nodkey.link.status import DISARM_REASONS, BoardStatus
from nodkey.planner import Outcome
from nodkey.policy.kinds import commits
from nodkey.policy.verdict import INERT
from nodkey.record.log import RunLog
from nodkey.screen.frame import Frame

FOCUS_SECONDS = 0.1  # A program needs a moment after a click before it takes keys.
SURPRISE = "Something opened that could have taken the keys. Look again."
LONG_TEXT = 100
LED_POLLS = 50


class Sender:
    def __init__(self, link: Link, machine: Machine, log: RunLog, clock: Callable[[], float]) -> None:
        self._link = link
        self._machine = machine
        self._log = log
        self._clock = clock
        self._left: tuple[int | None, Posture] = None, Posture(False)  # By the last action, and in which arming.
        self.progress: int | None = None  # Per cent of a long text.
        self.last_input_at = time.monotonic() - 1
        self.last_step: int | None = None

    @property
    def posture(self) -> Posture:
        (arming, left), board = self._left, self._link.status
        return Posture(board.caps_lock, left.buttons * (arming == self._machine.arming), left.pointer, board.num_lock)

    async def send(self, approval: Approval, compared: Frame | None, lookout: Lookout) -> None:
        step, card = self._machine.spend(approval, self._clock()), approval.card
        started, first_report_at = time.monotonic(), None
        outcome = Outcome("unknown", "Nodkey stopped while it was sending.")
        try:
            for index, (action, part) in enumerate(zip(step.actions, step.parts, strict=True)):
                was_locked = self._link.status.caps_lock
                if surprise := await _look_before(index, step, lookout):
                    outcome = Outcome("failed", f"Stopped before action {index + 1}. {SURPRISE}")
                    raise NotDone("changed", SURPRISE, index, surprise)
                delivery, surprise = await self._play(card.arming, part, isinstance(action, Type | Secret), lookout)
                first_report_at = first_report_at or delivery.first_report_at
                if delivery.fate != "done":
                    amount = _amount(part, delivery) + f" of this step's action {index + 1}" * (len(step.parts) > 1)
                    outcome = self._cut_short(card.arming, delivery, amount, was_locked, bool(surprise))
                    raise NotDone(outcome.status, outcome.detail, index, surprise or None)
                self._left = card.arming, part.after
            outcome = Outcome("done")
        finally:
            lookout.close()
            self.progress, self.last_input_at, self.last_step = None, time.monotonic(), card.number
            gap_ms = round(1000 * (first_report_at - compared.grabbed_at)) if first_report_at and compared else None
            timings = {"gap_ms": gap_ms, "sending_ms": round(1000 * (self.last_input_at - started))}
            self._log("outcome", step=card.number, status=outcome.status, detail=outcome.detail, **timings)

    async def _play(self, arming: int, part: Part, is_text: bool, lookout: Lookout) -> tuple[Delivery, tuple[Box, ...]]:
        """Also returns the surprise that stopped it. A text goes past a switch of Caps Lock once the LED shows it."""
        sent, first_report_at = 0, None
        switches = {n + 1 for n, each in enumerate(part.inputs) if is_text and switches_caps_lock(each)}
        for start, end in pairwise(sorted({0, *switches, *part.pauses, len(part.inputs)})):
            surprise = await lookout.while_typing(part.pauses[start]) if start in part.pauses else ()
            was_locked = self._link.status.caps_lock
            if surprise or self._machine.arming != arming:  # Nothing is awaited between this check and the link.
                return Delivery("partial" if sent else "not_sent", sent, first_report_at), surprise
            piece = await self._link.send(part.inputs[start:end], partial(self._show_progress, part, start))
            sent, first_report_at = start + piece.sent, first_report_at or piece.first_report_at
            if piece.fate != "done":
                return Delivery("unknown" if piece.fate == "unknown" else "partial", sent, first_report_at), ()
            if end in switches and not await self._caps_lock_becomes(not was_locked):
                self._machine.halt(halts.CAPS_LOCK_IGNORED)
        return Delivery("done", sent, first_report_at), ()

    def _show_progress(self, part: Part, start: int, sent: int) -> None:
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

    def _cut_short(self, arming: int, delivery: Delivery, amount: str, was_locked: bool, surprised: bool) -> Outcome:
        unknown, board = delivery.fate == "unknown", self._link.status
        if self._machine.arming == arming and not surprised:
            self._machine.halt(halts.UNKNOWN_FATE if unknown else why_disarmed(board))
        if unknown:
            return Outcome("unknown", f"The board confirmed {amount}. More may have gone out; it is not sent again.")
        caps_lock = " Caps Lock was left switched." * (board.caps_lock != was_locked)
        return Outcome("failed", f"Stopped after sending {amount}.{caps_lock}" + f" {SURPRISE}" * surprised)


async def _look_before(index: int, step: Step, lookout: Lookout) -> tuple[Box, ...]:
    """Keys are watched from their start if there are several actions of them, or a text that can be paused."""
    first_key = 1 if points(step.actions[0]) else 0
    if index < first_key:
        return ()
    if index > first_key:
        await asyncio.sleep(CATCH_UP_MS / 1000 * isinstance(step.actions[index - 1], Key))
        return await lookout.while_typing(before_enter=commits(step.actions[index]))
    watched = len(step.parts) > index + 1 or bool(step.parts[index].pauses)
    if first_key:
        await asyncio.sleep(FOCUS_SECONDS)
        if (watched or step.reading.target.shape not in INERT) and (surprise := await lookout.after_pointer()):
            return surprise
    if watched:
        lookout.begin_typing()
    return ()


def why_disarmed(board: BoardStatus) -> halts.Halt:
    """For a board that is not armed although its run should be."""
    if not board.connected:
        return halts.pause("link_lost", board.problem)
    if board.disarm_reason == "stop":
        return halts.STOP_BUTTON
    advice = "Check the computer's screen, then resume and press ARM again."
    return halts.pause(f"board_{board.disarm_reason}", f"{DISARM_REASONS[board.disarm_reason]} {advice}")


def _amount(part: Part, delivery: Delivery) -> str:
    if part.arrivals is None:
        return "part" if delivery.sent else "none"
    return f"{bisect_right(part.arrivals, delivery.sent):,} of the {len(part.arrivals):,} characters"
