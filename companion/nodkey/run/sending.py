"""Sends an approved step, and records what became of it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from nodkey.actions import InputAction, Secret, Type
from nodkey.gate import halts
from nodkey.gate.gestures import switches_caps_lock
from nodkey.link.inputs import Delivery, Input
from nodkey.planner import Outcome, Status
from nodkey.run.approval import Card
from nodkey.run.run import Run
from nodkey.run.validation import hands_for, inputs_for
from nodkey.screen.frame import Frame

FOCUS_SECONDS = 0.1  # A program needs a moment after a click before it takes keys.
LONG_TEXT = 100
LED_POLLS = 50


class NotDone(Exception):
    """The step stopped at the action with this index. Those before it were done."""

    def __init__(self, status: Status, detail: str, index: int = 0) -> None:
        self.outcome = Outcome(status, detail)
        self.index = index


async def send_step(run: Run, card: Card, compared: Frame | None) -> None:
    started, first_report_at = time.monotonic(), None
    outcome = Outcome("unknown", "Nodkey stopped while it was sending.")
    try:
        for index, action in enumerate(card.actions):
            if index == 1:
                await asyncio.sleep(FOCUS_SECONDS)
            was_locked = run.parts.link.status.caps_lock
            delivery, amount = await _deliver(run, action, card.frame)
            first_report_at = first_report_at or delivery.first_report_at
            if delivery.fate != "done":
                outcome = _cut_short(run, delivery, f"{amount} of action {index + 1}", was_locked)
                raise NotDone(outcome.status, outcome.detail, index)
        outcome = Outcome("done")
    finally:
        run.progress, run.last_input_at, run.unseen_step = None, time.monotonic(), card.step
        run.record(
            "outcome",
            step=card.step,
            status=outcome.status,
            detail=outcome.detail,
            gap_ms=round(1000 * (first_report_at - compared.grabbed_at)) if first_report_at and compared else None,
            sending_ms=round(1000 * (run.last_input_at - started)),
        )


async def _deliver(run: Run, action: InputAction, frame: Frame | None) -> tuple[Delivery, str]:
    """What the link says, and how much of the action that is."""
    hands = hands_for(run, frame)
    long = isinstance(action, Type) and len(action.text) > LONG_TEXT
    inputs = await asyncio.to_thread(inputs_for, run, hands, action) if long else inputs_for(run, hands, action)

    def show_progress(sent: int) -> None:
        if long and run.progress != (progress := 100 * sent // len(inputs)):
            run.progress = progress
            run.parts.changed.notify()

    delivery = await _play(run, inputs, show_progress, confirm_caps_lock=isinstance(action, Type | Secret))
    if delivery.fate == "done":
        run.pointer, run.buttons = hands.pointer, hands.buttons if run.armed else 0
    if isinstance(action, Type):
        return delivery, f"{hands.characters_sent(action, delivery.sent):,} of the {len(action.text):,} characters"
    return delivery, "part" if delivery.sent else "none"


async def _play(
    run: Run, inputs: Sequence[Input], progress: Callable[[int], None], confirm_caps_lock: bool
) -> Delivery:
    """A text goes on past a switch of Caps Lock only once the host's LED has shown it."""
    link, sent, first_report_at = run.parts.link, 0, None
    switches = [n + 1 for n, each in enumerate(inputs) if confirm_caps_lock and switches_caps_lock(each)]
    for start, end in pairwise(sorted({0, *switches, len(inputs)})):
        was_locked = link.status.caps_lock
        if run.interrupted:  # Nothing is awaited between this check and the link.
            return Delivery("partial" if sent else "not_sent", sent, first_report_at)
        part = await link.send(inputs[start:end], partial(_after, start, progress))
        sent, first_report_at = start + part.sent, first_report_at or part.first_report_at
        if part.fate != "done":
            return Delivery("unknown" if part.fate == "unknown" else "partial", sent, first_report_at)
        if end in switches and not await _caps_lock_becomes(run, not was_locked):
            run.halt(halts.CAPS_LOCK_IGNORED)
    return Delivery("done", sent, first_report_at)


def _after(start: int, progress: Callable[[int], None], sent: int) -> None:
    progress(start + sent)


async def _caps_lock_becomes(run: Run, locked: bool) -> bool:
    for _ in range(LED_POLLS):
        if run.parts.link.status.caps_lock == locked:
            return True
        await asyncio.sleep(0.02)
    return False


def _cut_short(run: Run, delivery: Delivery, amount: str, was_locked: bool) -> Outcome:
    unknown = delivery.fate == "unknown"
    caps_lock = " Caps Lock was left switched." * (run.parts.link.status.caps_lock != was_locked)
    if run.armed:
        run.halt(halts.UNKNOWN_FATE if unknown else halts.disarmed(run.parts.link.status))
    if unknown:
        return Outcome("unknown", f"The board confirmed {amount}. More may have gone out; it is not sent again.")
    return Outcome("failed", f"Stopped after sending {amount}.{caps_lock}")
