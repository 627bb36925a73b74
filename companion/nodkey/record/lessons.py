"""What the owner has said not to ask about again. A lesson holds only while the phone that gave it is paired."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from nodkey.errors import Conflict
from nodkey.record import given
from nodkey.record.database import Database
from nodkey.record.tokens import Caller
from nodkey.signal import Signal

MAX_LESSONS = 200


@dataclass(frozen=True)
class Lesson:
    words: str
    token: int
    by: str
    for_good: bool  # Otherwise it ends with the run.


class Lessons:
    def __init__(self, database: Database, changed: Signal) -> None:
        self._database = database
        self._changed = changed
        self.known: dict[str, Lesson] = {}

    async def load(self) -> None:
        """Only the lasting ones. Call it between runs."""
        self.known = {entry["words"]: Lesson(**entry) for entry in await given.load(self._database, "lessons")}

    async def teach(self, words: str, caller: Caller, for_good: bool) -> None:
        caller.require_operator()
        if len(self.known) >= MAX_LESSONS:
            raise Conflict(f"Nodkey remembers at most {MAX_LESSONS} such steps. Undo some under Set-up.")
        self.known[words] = Lesson(words, caller.id, str(caller), for_good)
        await self._save()

    async def undo(self, words: str) -> None:
        self.known.pop(words, None)
        await self._save()

    def revoke_token(self, token: int) -> None:
        self._forget(lambda lesson: lesson.token == token)

    def end_run(self) -> None:
        self._forget(lambda lesson: not lesson.for_good)

    def _forget(self, which: Callable[[Lesson], bool]) -> None:
        for lesson in [*filter(which, self.known.values())]:
            del self.known[lesson.words]

    async def _save(self) -> None:
        self._changed.notify()  # A live run heeds the change without waiting for the disk.
        await given.save(self._database, "lessons", [asdict(each) for each in self.known.values() if each.for_good])
