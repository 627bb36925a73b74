"""What the owner has said not to ask about again. A lesson holds only while the phone that gave it is paired."""

import json
from dataclasses import asdict, dataclass

from nodkey.errors import Conflict
from nodkey.record.database import Database
from nodkey.record.tokens import Caller

MAX_LESSONS = 200


@dataclass(frozen=True)
class Lesson:
    words: str
    token: int
    by: str
    for_good: bool  # Otherwise it ends with the run.


class Lessons:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.known: dict[str, Lesson] = {}

    def __contains__(self, words: object) -> bool:
        return words in self.known

    async def load(self) -> None:
        """Only the lasting ones. Call it between runs."""
        query = """SELECT lesson.value FROM preferences, json_each(preferences.value) AS lesson
                   WHERE name = 'lessons' AND json_valid(preferences.value)
                   AND json_extract(lesson.value, '$.token') IN (SELECT id FROM tokens)"""
        rows = await self._database.read(lambda connection: connection.execute(query).fetchall())
        self.known = {lesson.words: lesson for lesson in (Lesson(**json.loads(row[0])) for row in rows)}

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
        self.known = {words: lesson for words, lesson in self.known.items() if lesson.token != token}

    def end_run(self) -> None:
        self.known = {words: lesson for words, lesson in self.known.items() if lesson.for_good}

    async def _save(self) -> None:
        row = ("lessons", json.dumps([asdict(lesson) for lesson in self.known.values() if lesson.for_good]))
        await self._database.write(lambda connection: connection.execute("REPLACE INTO preferences VALUES (?, ?)", row))
