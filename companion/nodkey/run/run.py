"""The live run: its state, and the waits through which a pause or a STOP reaches the loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from nodkey.actions import Box, Point
from nodkey.errors import Conflict
from nodkey.gate import halts, states
from nodkey.gate.halts import Halt
from nodkey.gate.states import Event, State
from nodkey.planner import Usage
from nodkey.policy.rules import Profile
from nodkey.record.history import RunRecord
from nodkey.record.preferences import Calibration
from nodkey.run.approval import Card, Decision, Grant
from nodkey.run.inbox import Inbox
from nodkey.run.limits import Budget
from nodkey.run.parts import Parts
from nodkey.screen.frame import Frame
from nodkey.settings.secrets import Secrets

Result = TypeVar("Result")

STALL_SECONDS = 60


class Interrupted(Exception):
    """The run was paused or ended while the loop was busy."""


@dataclass(frozen=True)
class Rules:
    """What the owner has laid down, as it stood when the run started."""

    profile: Profile
    calibration: Calibration
    secrets: Secrets


class Run:
    def __init__(self, origin: RunRecord, rules: Rules, parts: Parts) -> None:
        self.origin = origin
        self.rules = rules
        self.parts = parts
        self.budget = Budget(parts.settings.limits, origin.steps, Usage(origin.tokens, origin.dollars))
        self.state = State(origin.state)
        self.reason = origin.reason
        self.message = origin.message
        self.inbox = Inbox()
        self.card: Card | None = None
        self.decision: tuple[Decision, str] | None = None  # With who made it.
        self.grant: Grant | None = None
        self.question: str | None = None
        self.notes: list[str] = []
        self.progress: int | None = None  # Per cent of the step that is going out.
        self.restless_spot: Box | None = None
        self.replans = 0  # Batches in a row that found the screen changed.
        self.looping = True
        self.waking = False
        self.pointer: Point | None = None
        self.buttons = 0
        self.last_input_at = time.monotonic() - 1
        self.unseen_step: int | None = None  # Sent, but with no frame of its result in the record yet.
        self.heard_from_agent = parts.clock()
        self.deadline: tuple[float, Halt] | None = None
        self.interrupted = True

    @property
    def id(self) -> str:
        return self.origin.id

    @property
    def armed(self) -> bool:
        return self.state in states.ARMED

    @property
    def ended(self) -> bool:
        return self.state in states.ENDED

    @property
    def leased(self) -> bool:
        """Whether it depends on an agent that may vanish."""
        return self.origin.planner == "external" and self.state is not State.AWAITING_REVIEW

    @property
    def may_be_blind(self) -> bool:
        return self.waking or self.origin.planner == "manual"

    def snapshot(self) -> RunRecord:
        return self.origin.model_copy(update=self._standing())

    def fire(self, event: Event, reason: str | None = None, message: str = "", by: str | None = None) -> None:
        """The only way that the state changes. It never waits, so that STOP cannot be held up."""
        self.state = states.after(self.state, event)
        self.card = None
        if not self.armed and self.state is not State.AWAITING_ARM:
            self.parts.link.disarm()
            self.interrupted = True
            self.waking = False
            self.buttons = 0
            self.inbox.drop_queued()
            self.end_grant("disarmed")
        self.reason, self.message = reason, self.rules.secrets.redact(message)
        self.record("state", **self._standing(), event=event, by=by)

    def halt(self, halt: Halt, by: str | None = None) -> None:
        """Pauses or ends the run, unless an earlier cause already has."""
        if halt.event in states.TRANSITIONS[self.state]:
            self.fire(halt.event, halt.reason, halt.message, by)

    def finish(self, summary: str) -> None:
        self.fire(Event.FINISH, None, summary)
        self.record("result", self.parts.picture())

    def require(self, state: State, purpose: str) -> None:
        if self.state is not state:
            now, needed = (name.replace("_", " ") for name in (self.state, state))
            raise Conflict(f"The run is {now}; it must be {needed} to {purpose}.", retryable=not self.ended)

    def end_grant(self, why: str) -> None:
        if self.grant:
            self.grant = None
            self.record("grant_ended", why=why)

    def record(self, kind: str, frame: Frame | None = None, /, **data: object) -> Awaitable[None]:
        self.parts.changed.notify()
        return self.parts.record.append(self.id, kind, data, frame)

    def check(self) -> None:
        """Raises after any disarm, even if the run has been armed again since."""
        if self.interrupted:
            raise Interrupted

    async def until_armed(self) -> None:
        await self.parts.changed.until(lambda: self.armed or self.ended)
        self.interrupted = self.ended
        self.check()

    async def unless_interrupted(
        self, work: Awaitable[Result], seconds: float = STALL_SECONDS, late: Halt = halts.STALLED
    ) -> Result:
        with self.within(seconds, late):
            return await self._race(work, lambda: self.interrupted)

    async def unless_ended(self, work: Awaitable[Result], seconds: float, late: Halt) -> Result:
        with self.within(seconds, late):
            return await self._race(work, lambda: self.ended)

    @contextmanager
    def within(self, seconds: float, late: Halt) -> Iterator[None]:
        """The supervisor halts the run if the loop is still in here by then."""
        self.deadline = (self.parts.clock() + seconds, late)
        try:
            yield
        finally:
            self.deadline = None

    async def _race(self, work: Awaitable[Result], give_up: Callable[[], bool]) -> Result:
        working = asyncio.ensure_future(work)
        giving_up = asyncio.ensure_future(self.parts.changed.until(give_up))
        working.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            await asyncio.wait([working, giving_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            working.cancel()
            giving_up.cancel()
        if give_up():
            raise Interrupted
        return working.result()

    def _standing(self) -> dict[str, object]:
        usage = self.budget.usage
        totals = {"steps": self.budget.steps, "tokens": usage.tokens, "dollars": usage.dollars}
        return {"state": self.state, "reason": self.reason, "message": self.message, **totals}
