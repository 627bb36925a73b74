"""Who may call: bearer tokens and one-time pairing codes, both stored only as hashes."""

import asyncio
import hashlib
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum

from nodkey.errors import Forbidden, NotFound, Unavailable
from nodkey.record.database import Database
from nodkey.signal import Signal

PAIRING_SECONDS = 600
REFRESH_SECONDS = 0.05


class Role(StrEnum):
    OPERATOR = "operator"
    AGENT = "agent"


@dataclass(frozen=True)
class Caller:
    id: int
    role: Role
    name: str
    created_at: float

    @property
    def is_operator(self) -> bool:
        return self.role is Role.OPERATOR

    def require_operator(self) -> None:
        if not self.is_operator:
            raise Forbidden("Only an operator may do this.")

    def __str__(self) -> str:
        return f"{self.name} ({self.role} {self.id})"


def digest(secret: str) -> str:
    # The secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class Tokens:
    def __init__(self, database: Database, wall_clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._wall_clock = wall_clock
        self._in_use: set[int] = set()
        self._revoked: set[int] = set()
        self._watchers: list[Callable[[int], object]] = []
        self._watched = Signal()

    async def create(self, role: Role, name: str) -> str:
        return await self._database.write(lambda connection: self._insert(connection, role, name))

    async def caller(self, token: str) -> Caller | None:
        query = "SELECT * FROM tokens WHERE hash = ?"
        row = await self._database.read(lambda connection: connection.execute(query, (digest(token),)).fetchone())
        if row is None or row["id"] in self._revoked:
            return None
        self._in_use.add(row["id"])
        return _caller(row)

    async def callers(self) -> list[Caller]:
        return await self._database.read(lambda connection: [*map(_caller, connection.execute("SELECT * FROM tokens"))])

    async def revoke(self, number: int) -> None:
        def delete(connection: sqlite3.Connection) -> bool:
            roles = [
                role for (role,) in connection.execute("DELETE FROM tokens WHERE id = ? RETURNING role", (number,))
            ]
            if Role.OPERATOR in roles:  # It may have shown a code, by which it would come back.
                connection.execute("DELETE FROM pairings")
            return bool(roles)

        if not await self._database.write(delete):
            raise NotFound(f"There is no token {number}.")
        self._announce({number})

    def rely_on(self, numbers: Iterable[int]) -> None:
        """Counts these as in use: what they left behind is at work, though they may not have called since the start."""
        self._in_use.update(numbers)

    @contextmanager
    def watching(self, on_revoked: Callable[[int], object]) -> Iterator[None]:
        """Calls this with the number of each token in use that is revoked, by this process or by another."""
        self._watchers.append(on_revoked)
        self._watched.notify()
        try:
            for number in self._revoked:
                on_revoked(number)
            yield
        finally:
            self._watchers.remove(on_revoked)

    async def refresh(self) -> None:
        in_use, query = set(self._in_use), "SELECT id FROM tokens"
        self._announce(
            in_use - await self._database.read(lambda connection: {row[0] for row in connection.execute(query)})
        )

    async def run(self) -> None:
        """Notices what `nodkey token revoke` does, until cancelled."""
        while True:
            await self._watched.until(lambda: self._watchers)
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Unavailable):  # Then no request is admitted, and no step is sent.
                await self.refresh()

    def _announce(self, numbers: set[int]) -> None:
        for number in numbers - self._revoked:
            self._revoked.add(number)
            for watcher in [*self._watchers]:
                watcher(number)

    async def offer_pairing(self) -> str:
        code = secrets.token_urlsafe(32)
        values = (digest(code), self._wall_clock())
        await self._database.write(lambda connection: connection.execute("INSERT INTO pairings VALUES (?, ?)", values))
        return code

    async def pair(self, code: str, name: str) -> str:
        """Spends a pairing code on an operator's token."""

        def check(connection: sqlite3.Connection) -> None:
            query = "SELECT 1 FROM pairings WHERE hash = ? AND abs(? - created_at) <= ?"
            if not connection.execute(query, (digest(code), self._wall_clock(), PAIRING_SECONDS)).fetchone():
                raise Forbidden("This pairing code is used or has expired. Get a new one where you got this.")

        def spend(connection: sqlite3.Connection) -> str:
            check(connection)
            connection.execute("DELETE FROM pairings WHERE hash = ?", (digest(code),))
            return self._insert(connection, Role.OPERATOR, name)

        await self._database.read(check)  # So that strangers' guesses never queue up in front of the record.
        return await self._database.write(spend)

    def _insert(self, connection: sqlite3.Connection, role: Role, name: str) -> str:
        token = f"nk_{secrets.token_urlsafe(32)}"
        connection.execute(
            "INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?)", (digest(token), role, name, self._wall_clock())
        )
        return token


def _caller(row: sqlite3.Row) -> Caller:
    return Caller(row["id"], Role(row["role"]), row["name"], row["created_at"])
