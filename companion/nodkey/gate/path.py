"""The one path to input: compile, apply policy, get approval, compare the screen, record the intent, and send."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Protocol

from nodkey.actions import Box, InputAction, InvalidAction, Point, points
from nodkey.gate import halts
from nodkey.gate.card import Card
from nodkey.gate.compile import Compiler
from nodkey.gate.cover import Approval
from nodkey.gate.machine import Interrupted, Machine, NotDone
from nodkey.gate.sending import Sender
from nodkey.gate.states import Denial, State
from nodkey.gate.terms import Terms
from nodkey.gate.waits import Waits
from nodkey.planner import Outcome
from nodkey.policy.verdict import presses
from nodkey.record.log import RunLog
from nodkey.screen.capture import NoPicture
from nodkey.screen.frame import Frame
from nodkey.screen.ocr import Reader, Target
from nodkey.screen.watch import Look, ScreenChanged, Watcher

MAX_CARDS = 5  # For one step, on a screen that keeps changing.
MAX_GAP_SECONDS = 1  # From the grab of the compared frame to sending. Past it, the screen is compared again.
INTERRUPTED = Outcome("skipped", "The run was paused or ended.")
MOVED = "The screen changed, so nothing was sent. Look again."


class Meter(Protocol):
    """The run's limits. Past one, these raise the error that ends the run."""

    def spend_step(self) -> int: ...
    def spend_actions(self, count: int, now: float) -> None: ...
    def check(self, state: State, now: float) -> None: ...
    def unbilled(self) -> dict[str, float]: ...
    def totals(self) -> dict[str, float]: ...


@dataclass(frozen=True)
class Basis:
    """What a step was proposed on. All of it is the proposer's own claim, and none of it can approve anything."""

    arming: int
    size: tuple[int, int] | None  # Of the frame that the batch was validated for. With none, it is blind.
    seen: Look | None = None  # None if the proposer never looked.
    must_hold: bool = False  # It expects this very screen, as nothing in its batch came before.
    notes_read: int = 0
    reason: str = ""
    warnings: tuple[str, ...] = ()
    on_change: Callable[[tuple[Box, ...], Frame], None] = lambda boxes, frame: None


class Withdrawn(Exception):
    """What the card showed no longer holds, although the screen may be the same."""


@dataclass(frozen=True)
class Gate:
    """One run's way to the board. `Supervisor.open` makes it."""

    terms: Terms
    machine: Machine
    waits: Waits
    watcher: Watcher
    sender: Sender
    log: RunLog
    meter: Meter
    reader: Reader
    learn_revocations: Callable[[], Awaitable[None]]
    clock: Callable[[], float]

    def compiler(self, size: tuple[int, int] | None) -> Compiler:
        return Compiler(self.terms, self.sender.posture, size)

    async def perform(self, actions: tuple[InputAction, ...], basis: Basis) -> None:
        """Returns only if the step went out whole."""
        look = await self.waits.during(basis.arming, self._screen_now(basis))
        number = self.meter.spend_step()
        changed: tuple[Box, ...] = ()
        for _ in range(MAX_CARDS):
            card = await self.waits.during(basis.arming, self._card(number, actions, look, basis, changed))
            self.log("step", card.frame, **card.evidence(), **self.meter.unbilled())
            try:
                cleared = await self._clear(card, basis, as_seen=look is basis.seen)
                with self.watcher.sending():
                    return await self.sender.send(*cleared)
            except ScreenChanged as change:
                basis.on_change(changed := change.boxes, change.frame)
            except Withdrawn:
                changed = ()
            except (NotDone, Interrupted, NoPicture) as stop:
                if self.sender.last_step != number:  # Or an intent that was never acted on would read as unknown.
                    outcome = stop.outcome if isinstance(stop, NotDone) else INTERRUPTED
                    self.log("outcome", step=number, status=outcome.status, detail=outcome.detail)
                raise
            finally:
                self.machine.close_step()
            self.log("withdrawn", step=number, status="changed", changed=changed)
            basis = replace(basis, seen=None)
            look = look and await self.waits.during(basis.arming, self.watcher.look(self.sender.last_input_at))
        self.machine.halt(halts.RESTLESS)
        raise NotDone("changed", MOVED)

    async def _clear(self, card: Card, basis: Basis, as_seen: bool) -> tuple[Approval, Frame | None]:
        """Everything that must hold before a step is sent. Also returns the frame that was compared last."""
        asked_at = time.monotonic()
        # Only a person can approve a step whose proposer never looked.
        approval = self.machine.pass_unasked(card, basis.notes_read, self.clock()) if basis.seen else None
        if approval and not as_seen:
            raise NotDone("changed", MOVED)
        approval = approval or await self._ask(card)
        deciding_ms = round(1000 * (time.monotonic() - asked_at))
        compared = await self._compare(card)
        self.meter.spend_actions(len(card.step.actions), self.clock())
        intent = self.log("intent", step=card.number, decided_by=approval.decided_by, deciding_ms=deciding_ms)
        await self.waits.during(card.arming, intent)
        await self.waits.during(card.arming, self.learn_revocations())
        if compared and time.monotonic() - compared.grabbed_at > MAX_GAP_SECONDS:
            compared = await self._compare(card)
        self.log.record.check()
        if self.sender.posture != card.step.before:  # Someone has switched Caps Lock.
            raise Withdrawn
        return approval, compared

    async def _ask(self, card: Card) -> Approval:
        self.machine.ask(card)
        waits = [asyncio.ensure_future(self.log.changed.until(lambda: self.machine.step is not card))]
        waits += [asyncio.ensure_future(self.watcher.watch(card.baseline, _targets(card)))] if card.baseline else []
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        trouble, answer = next(filter(None, (wait.exception() for wait in done)), None), self.machine.step
        if isinstance(answer, Denial):
            raise NotDone("denied", self.terms.secrets.redact(answer.note, "in your note"))
        if self.machine.arming != card.arming:
            raise Interrupted
        if trouble or not isinstance(answer, Approval):
            raise trouble or Withdrawn
        return answer

    async def _compare(self, card: Card) -> Frame | None:
        if card.baseline is None:
            return None
        return await self.waits.during(card.arming, self.watcher.confirm(card.baseline, _targets(card)))

    async def _screen_now(self, basis: Basis) -> Look | None:
        """What the proposer saw, if the screen is still that. Otherwise a new look."""
        if basis.size is None:
            return None
        if basis.seen:
            try:
                await self.watcher.confirm(await self.watcher.baseline(basis.seen))
                return basis.seen
            except ScreenChanged as change:
                if basis.must_hold:
                    basis.on_change(change.boxes, change.frame)
                    raise NotDone("changed", MOVED) from None
        return await self.watcher.look(self.sender.last_input_at)

    async def _card(
        self, number: int, actions: tuple[InputAction, ...], look: Look | None, basis: Basis, changed: tuple[Box, ...]
    ) -> Card:
        compiler, warnings = self.compiler(basis.size), list(basis.warnings)
        frame, baseline, target, unwatched = None, None, Target(), False
        if look is None:
            warnings.append("There is no picture, so this is sent blind")
        else:
            frame, baseline = look.frame, await self.watcher.baseline(look)
            if (frame.width, frame.height) != basis.size:
                raise NotDone("changed", "The resolution changed, so nothing was sent. Look again.")
            if presses(actions[0]) or compiler.held(actions[0]):
                target = await self._target(frame, actions[0])
            if unwatched := any(map(baseline.hides, points(actions[0]))):
                warnings.append("The target is in a region that the guard does not watch")
        try:
            step = await asyncio.to_thread(compiler.step, actions, target, warnings)
        except InvalidAction as error:  # It was valid when it was queued, but an earlier step has left a button down.
            raise NotDone("invalid", error.cause) from None
        expires = self.clock() + self.terms.approval_seconds
        return Card(number, basis.arming, step, basis.reason, frame, baseline, expires, changed, unwatched)

    async def _target(self, frame: Frame, action: InputAction) -> Target:
        """For a drag, what is under both ends: a file dropped on the bin is deleted."""
        ends = [await self.reader.target(frame, end) for end in dict.fromkeys((points(action)[0], points(action)[-1]))]
        label = self.terms.secrets.redact(" → ".join(end.text for end in ends if end.text), "on the screen")
        return Target(label or None, ends[0].shape)


def _targets(card: Card) -> list[Point]:
    return [point for action in card.step.actions for point in points(action)]
