"""Trusted routines. A trust is of one exact file."""

from dataclasses import dataclass

from nodkey.access.permit_store import MAX_PERMITS, PermitStore, StoredPermit


@dataclass(frozen=True)
class Trust(StoredPermit):
    routine: str
    digest: str

    @property
    def key(self) -> str:
        return self.routine

    def __str__(self) -> str:
        return f"Trust in the routine {self.routine}"


class Trusts(PermitStore[Trust]):
    NAME = "trusts"
    FULL = f"At most {MAX_PERMITS} routines can be trusted. Stop trusting some first."
    ENTRY = Trust

    async def keep_only(self, routine: str, digest: str | None, by: str) -> None:
        """Ends the routine's trust unless it is of this very file. Undoing an edit does not bring the trust back."""
        if (trust := self.listed.get(routine)) and trust.digest != digest:
            await self.take_back(routine, by)


class ReplayTrust:
    """One replay's use of the trust that stood when it began."""

    def __init__(self, trusts: Trusts, routine: str, digest: str) -> None:
        trust = trusts.known.get(routine)
        self._trusts = trusts
        self._file = routine, digest
        self._trust = trust if trust and trust.digest == digest else None

    def anew(self) -> "ReplayTrust":
        """For a further replay of the same file."""
        return ReplayTrust(self._trusts, *self._file)

    def trust(self) -> Trust | None:
        if self._trust and self._trusts.known.get(self._trust.routine) != self._trust:
            self.end()
        return self._trust

    def end(self) -> None:
        self._trust = None
