"""What each appliance has used of the proxy, and a way to keep that in one process."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import NamedTuple, Protocol

from nodkey.proxy.allowance import Allowance

DAY_SECONDS = 86_400


class Hold(NamedTuple):
    granted: bool
    day: int
    spent: int  # Before this hold. All amounts are in millionths of a dollar.


class Ledger(Protocol):
    def admit(self, host_id: str) -> AbstractAsyncContextManager[None]:
        """Counts one request, which is open for as long as the block. Raises RateLimited."""

    async def hold(self, host_id: str, amount: int, cap: int) -> Hold:
        """Counts the amount as spent today, unless that would pass the cap."""

    async def correct(self, host_id: str, day: int, change: int) -> None:
        """Does nothing once that day is over. Never fails."""

    async def close(self) -> None: ...


class OwnLedger:
    def __init__(self, per_minute: int, clock: Callable[[], float], calendar: Callable[[], float] = time.time) -> None:
        self._allowance, self._calendar = Allowance(per_minute, clock), calendar
        self._day = 0
        self._spent: Counter[str] = Counter()

    @asynccontextmanager
    async def admit(self, host_id: str) -> AsyncIterator[None]:
        with self._allowance.spend(host_id):
            yield

    async def hold(self, host_id: str, amount: int, cap: int) -> Hold:
        if (today := int(self._calendar() // DAY_SECONDS)) > self._day:
            self._day, self._spent = today, Counter()
        spent = self._spent[host_id]
        if granted := spent + amount <= cap:
            self._spent[host_id] += amount
        return Hold(granted, self._day, spent)

    async def correct(self, host_id: str, day: int, change: int) -> None:
        if day == self._day:
            self._spent[host_id] += change

    async def close(self) -> None:
        pass
