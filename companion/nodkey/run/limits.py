"""Holds a run to the limits in the settings. Each ends it with its own reason. A table has them anew for each row."""

from collections import deque

from nodkey.config.tables import Limits
from nodkey.core.errors import NodkeyError
from nodkey.core.planner import Usage
from nodkey.core.setting_names import setting
from nodkey.gate.states import ARMED, State


class LimitReached(NodkeyError):
    def __init__(self, code: str, limit: str, key: str) -> None:
        cure = f"To allow more, raise {setting('limits', key)}."
        super().__init__(f"The run reached its limit of {limit}. {cure}", code=code)


class Budget:
    def __init__(self, limits: Limits, steps: int, usage: Usage, leased: bool, now: float) -> None:
        """A `leased` run depends on an agent that may vanish."""
        self.steps = steps
        self.usage = usage
        self._earlier_usage = usage
        self._billed = usage
        self.planned = False  # Whether a model has planned for this run, and so used tokens.
        self._limits = limits
        self._leased = leased
        self._steps_in_earlier_rows = 0
        self._armed_seconds = 0.0
        self._checked_at = now
        self._heard_at = now
        self._actions_at: deque[float] = deque()

    def begin_row(self) -> None:
        self._steps_in_earlier_rows = self.steps
        self._armed_seconds = 0

    def seconds_until_room(self, actions: int, now: float) -> float:
        """How long to wait before so many more actions stay within the limit for a minute."""
        excess = min(len(self._actions_at) + actions - self._limits.actions_per_minute, len(self._actions_at))
        return max(self._actions_at[excess - 1] + 60 - now, 0) if excess > 0 else 0

    def spend_step(self) -> int:
        if self.steps - self._steps_in_earlier_rows >= self._limits.steps:
            raise LimitReached("step_limit", f"{self._limits.steps} steps", "steps")
        self.steps += 1
        return self.steps

    def spend_actions(self, count: int, now: float) -> None:
        while self._actions_at and now - self._actions_at[0] >= 60:
            self._actions_at.popleft()
        self._actions_at.extend([now] * count)
        if len(self._actions_at) > self._limits.actions_per_minute:
            raise LimitReached(
                "rate_limit", f"{self._limits.actions_per_minute} actions a minute", "actions_per_minute"
            )

    def renew_lease(self, now: float) -> None:
        self._heard_at = now

    def check(self, state: State, now: float) -> None:
        elapsed = now - self._checked_at
        self._checked_at = now
        if self._leased and state is not State.AWAITING_REVIEW and now - self._heard_at > self._limits.lease_seconds:
            raise NodkeyError("The agent went silent, so its run was ended.", code="lease_expired")
        if state in ARMED:
            self._armed_seconds += elapsed
        if self._armed_seconds > self._limits.minutes * 60:
            raise LimitReached("time_limit", f"{self._limits.minutes:g} minutes armed", "minutes")

    def note_usage(self, planner: Usage) -> None:
        self.planned = planner.tokens > 0
        self.usage = _sum(self._earlier_usage, planner)

    def add_usage(self, reviewer: Usage) -> None:
        self.usage = _sum(self.usage, reviewer)
        self._earlier_usage = _sum(self._earlier_usage, reviewer)

    def unbilled(self) -> dict[str, float]:
        """What the models have used since the last call, to be put down to the step that it led to."""
        tokens = self.usage.tokens - self._billed.tokens
        dollars = self.usage.dollars - self._billed.dollars
        self._billed = self.usage
        return {"tokens": tokens, "dollars": dollars} if tokens else {}

    def totals(self) -> dict[str, float]:
        return {"steps": self.steps, "tokens": self.usage.tokens, "dollars": self.usage.dollars}

    def check_usage(self) -> None:
        if self.usage.tokens > self._limits.tokens:
            raise LimitReached("token_limit", f"{self._limits.tokens:,} tokens", "tokens")
        if self.usage.dollars > self._limits.dollars:
            raise LimitReached("spending_limit", f"${self._limits.dollars:.2f}", "dollars")


def _sum(one: Usage, other: Usage) -> Usage:
    return Usage(one.tokens + other.tokens, one.dollars + other.dollars)
