"""Holds a run to the limits in the settings. Each ends it with its own reason."""

from collections import deque

from nodkey.errors import NodkeyError
from nodkey.planner import Usage
from nodkey.settings.config import Limits


class LimitReached(NodkeyError):
    def __init__(self, code: str, limit: str, setting: str) -> None:
        super().__init__(f"The run reached its limit of {limit}. Raise limits.{setting} to allow more.", code=code)


class Budget:
    def __init__(self, limits: Limits, steps: int, usage: Usage) -> None:
        self.steps = steps
        self.usage = self._earlier_usage = self._billed = usage
        self._limits = limits
        self._seconds = 0.0
        self._actions_at: deque[float] = deque()

    def spend_step(self) -> int:
        if self.steps >= self._limits.steps:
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

    def spend_time(self, seconds: float) -> None:
        self._seconds += seconds
        if self._seconds > self._limits.minutes * 60:
            raise LimitReached("time_limit", f"{self._limits.minutes:g} minutes armed", "minutes")

    def note_usage(self, planner: Usage) -> None:
        self.usage = Usage(self._earlier_usage.tokens + planner.tokens, self._earlier_usage.dollars + planner.dollars)

    def unbilled(self) -> dict[str, float]:
        """What the planner has used since the last call, to be put down to the step that it led to."""
        tokens, dollars = self.usage.tokens - self._billed.tokens, self.usage.dollars - self._billed.dollars
        self._billed = self.usage
        return {"tokens": tokens, "dollars": dollars} if tokens else {}

    def check_usage(self) -> None:
        if self.usage.tokens > self._limits.tokens:
            raise LimitReached("token_limit", f"{self._limits.tokens:,} tokens", "tokens")
        if self.usage.dollars > self._limits.dollars:
            raise LimitReached("spending_limit", f"${self._limits.dollars:.2f}", "dollars")
