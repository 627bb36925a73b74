"""Trusted routines. A trust is of one exact file, and holds only while the phone that gave it is paired."""

from dataclasses import asdict, dataclass

from nodkey.errors import Conflict
from nodkey.record import given
from nodkey.record.database import Database
from nodkey.record.tokens import Caller
from nodkey.signal import Signal

MAX_TRUSTS = 200


@dataclass(frozen=True)
class Trust:
    routine: str
    digest: str
    token: int
    by: str


class Trusts:
    def __init__(self, database: Database, changed: Signal) -> None:
        self._database = database
        self._changed = changed
        self.known: dict[str, Trust] = {}

    async def load(self) -> None:
        """Forgets those whose giver has been revoked meanwhile."""
        self.known = {entry["routine"]: Trust(**entry) for entry in await given.load(self._database, "trusts")}

    async def give(self, routine: str, digest: str, caller: Caller) -> None:
        caller.require_operator()
        if len(self.known) >= MAX_TRUSTS:
            raise Conflict(f"At most {MAX_TRUSTS} routines can be trusted. Stop trusting some first.")
        self.known[routine] = Trust(routine, digest, caller.id, str(caller))
        await self._save()

    async def keep_only(self, routine: str, digest: str | None) -> None:
        """Ends the routine's trust unless it is of this very file. To undo an edit does not bring it back."""
        if routine in self.known and self.known[routine].digest != digest:
            del self.known[routine]
            await self._save()

    def revoke_token(self, token: int) -> None:
        self.known = {routine: trust for routine, trust in self.known.items() if trust.token != token}

    async def _save(self) -> None:
        self._changed.notify()  # A live run heeds the change without waiting for the disk.
        await given.save(self._database, "trusts", [*map(asdict, self.known.values())])


class Cover:
    """One replay's use of the trust that stood when it began."""

    def __init__(self, trusts: Trusts, routine: str, digest: str) -> None:
        trust = trusts.known.get(routine)
        self._trusts, self._trust = trusts, trust if trust and trust.digest == digest else None

    def trust(self) -> Trust | None:
        if self._trust and self._trusts.known.get(self._trust.routine) != self._trust:
            self.end()
        return self._trust

    def end(self) -> None:
        self._trust = None
