"""Who may call: bearer tokens and one-time pairing codes, both stored only as hashes."""

import asyncio
import hashlib
import json
import re
import secrets
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from nodkey.access.revocations import Revocations
from nodkey.core.caller import Caller, Role
from nodkey.core.errors import Conflict, Forbidden, NotFound, Unavailable
from nodkey.core.signal import Signal
from nodkey.record import changes
from nodkey.record.changes import A_COMMAND
from nodkey.record.database import Database

PAIRING_SECONDS = 600
REFRESH_SECONDS = 0.05
MARKS = "token"
MAX_TOKENS = 100  # Past this many, only the box itself lets more in.


def digest(secret: str) -> str:
    # The secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class Tokens:
    def __init__(self, database: Database, wall_clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._wall_clock = wall_clock
        self._revocations = Revocations(database, MARKS, _erase)
        self._seen: dict[int, Role] = {}
        self._revoked: set[int] = set()
        self._watchers: list[Callable[[int], object]] = []
        self._watched = Signal()

    async def create(self, role: Role, name: str, by: Caller | None = None, pressed: bool = False) -> str:
        """With no `by`, the token is the box's own doing: a command, or a press of ARM."""

        def insert(connection: sqlite3.Connection) -> str:
            token, new = self._insert(connection, role, name, _lineage(connection, by))
            changes.insert(connection, name if pressed else str(by or A_COMMAND), [f"{new} is let in"], pressed)
            return token

        return await self._revocations.write(insert)

    async def caller(self, token: str) -> Caller | None:
        found = await self._select("WHERE hash = ? AND NOT held", digest(token))
        return found[0] if found else None

    async def callers(self) -> list[Caller]:
        """The callers whose tokens work."""
        return await self._select("WHERE NOT held")

    async def listed(self) -> list[Caller]:
        """Every caller, with those that are held since a restore."""
        return await self._select()

    def exists(self, number: int) -> bool:
        """Whether the token existed at the last `refresh`."""
        return number in self._seen and number not in self._revoked

    def is_operator(self, number: int) -> bool:
        return self._seen.get(number) is Role.OPERATOR

    async def revoke(self, number: int, by: Caller | None = None) -> None:
        if not await self._select("WHERE id = ?", number):
            raise NotFound(f"There is no token {number}.")
        try:
            await self._revocations.revoke(str(number), str(by or A_COMMAND))
        finally:
            self._announce({number})

    async def let_in_by(self, numbers: Collection[int], sparing: Caller | None = None) -> list[Caller]:
        """Whom these tokens let in, also through others that are gone. Never `sparing`, or anyone through it."""
        spared = (sparing.id, *sparing.let_in_by) if sparing and sparing.id not in numbers else ()

        def counts(each: Caller) -> bool:
            lineage = each.let_in_by
            if spared and lineage[-len(spared) :] == spared:
                lineage = lineage[: -len(spared)]
            return each != sparing and any(number in numbers for number in lineage)

        return [*filter(counts, await self.listed())]

    async def confirm(self, number: int, by: Caller | None = None) -> None:
        """Turns on a held token. An operator can do that only with a press of ARM."""

        def update(connection: sqlite3.Connection) -> None:
            rows = connection.execute("UPDATE tokens SET held = 0 WHERE id = ? AND held RETURNING *", (number,))
            if not (confirmed := [f"{_caller(row)} is confirmed, from a backup" for row in rows]):
                raise NotFound(f"There is no token {number} that waits to be confirmed.")
            changes.insert(connection, str(by or A_COMMAND), confirmed, pressed=by is not None)

        await self._revocations.write(update)

    @contextmanager
    def watching(self, on_revoked: Callable[[int], object]) -> Iterator[None]:
        """Calls this with the number of each token seen here that is revoked, by this process or by another."""
        self._watchers.append(on_revoked)
        self._watched.notify()
        try:
            for number in self._revoked:
                on_revoked(number)
            yield
        finally:
            self._watchers.remove(on_revoked)

    async def refresh(self) -> None:
        seen = set(self._seen)
        self._announce(seen - {each.id for each in await self.listed()})

    async def run(self) -> None:
        """Notices what `nodkey token revoke` does, until cancelled."""
        while True:
            await self._watched.until(lambda: self._watchers)
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Unavailable):  # Then no request is admitted, and no step is sent.
                await self.refresh()

    async def offer_pairing(self, by: Caller | None = None) -> str:
        code = secrets.token_urlsafe(32)

        def insert(connection: sqlite3.Connection) -> None:
            row = digest(code), self._wall_clock(), _lineage(connection, by)
            connection.execute("INSERT INTO pairings VALUES (?, ?, ?)", row)
            changes.insert(connection, str(by or A_COMMAND), ["A code was shown, to pair another device"])

        await self._revocations.write(insert)
        return code

    async def pair(self, code: str, name: str) -> str:
        """Spends a pairing code on an operator's token."""

        def check(connection: sqlite3.Connection) -> str:
            query = "SELECT let_in_by FROM pairings WHERE hash = ? AND abs(? - created_at) <= ?"
            row = connection.execute(query, (digest(code), self._wall_clock(), PAIRING_SECONDS)).fetchone()
            if row is None:
                raise Forbidden("This pairing code is used or has expired. Get a new one where you got this.")
            return str(row["let_in_by"])

        def spend(connection: sqlite3.Connection) -> str:
            token, new = self._insert(connection, Role.OPERATOR, name, check(connection))
            connection.execute("DELETE FROM pairings WHERE hash = ?", (digest(code),))
            changes.insert(connection, str(new), [f"{new} is paired, with a code"])
            return token

        await self._database.read(check)  # Strangers' guesses must never queue up in front of the record's writes.
        return await self._revocations.write(spend)

    async def _select(self, condition: str = "", *values: object) -> list[Caller]:
        def select(connection: sqlite3.Connection) -> list[Caller]:
            marks = self._revocations.marks()
            rows = connection.execute(f"SELECT * FROM tokens {condition}", values)
            return [_caller(row) for row in rows if str(row["id"]) not in marks]

        found = [each for each in await self._database.read(select) if each.id not in self._revoked]
        self._seen.update({each.id: each.role for each in found})
        return found

    def _announce(self, numbers: set[int]) -> None:
        for number in numbers - self._revoked:
            self._revoked.add(number)
            for watcher in [*self._watchers]:
                watcher(number)

    def _insert(self, connection: sqlite3.Connection, role: Role, name: str, lineage: str) -> tuple[str, Caller]:
        token = f"nk_{secrets.token_urlsafe(32)}"
        values = digest(token), role, name, self._wall_clock(), lineage
        (row,) = connection.execute("INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?, ?, 0) RETURNING *", values)
        return token, _caller(row)


def hold_all(connection: sqlite3.Connection) -> None:
    """Turns every token off, since a restore cannot know what was revoked after its backup."""
    connection.execute("UPDATE tokens SET held = 1")
    connection.execute("DELETE FROM pairings")


def _lineage(connection: sqlite3.Connection, by: Caller | None) -> str:
    """The `let_in_by` column for whomever this caller lets in."""
    if by is None:
        return "[]"
    numbers = [number for (number,) in connection.execute("SELECT id FROM tokens")]
    if by.id not in numbers:
        raise Forbidden("This token was revoked.")
    if len(numbers) >= MAX_TOKENS:
        raise Conflict(f"At most {MAX_TOKENS} phones and agents can have access. Revoke some first.")
    return json.dumps([by.id, *by.let_in_by])


def _erase(connection: sqlite3.Connection, marks: set[str]) -> dict[str, str]:
    query = "DELETE FROM tokens WHERE id = ? RETURNING *"
    erased = {mark: _caller(row) for mark in marks for row in connection.execute(query, (mark,))}
    if any(each.is_operator for each in erased.values()):  # A revoked phone could come back by a code it showed.
        connection.execute("DELETE FROM pairings")
    return {mark: f"{each} is revoked" for mark, each in erased.items()}


def _caller(row: sqlite3.Row) -> Caller:
    lineage = tuple(map(int, re.findall("[0-9]+", str(row["let_in_by"]))))  # One bad byte must not lock anybody out.
    return Caller(row["id"], Role(row["role"]), row["name"], row["created_at"], lineage, bool(row["held"]))
