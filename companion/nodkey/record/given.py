"""Lists of what a phone has given for good, such as lessons. An entry lasts only as long as its `token`."""

import json
from typing import Any

from nodkey.record.database import Database

_STANDING = """SELECT entry.value FROM preferences, json_each(preferences.value) AS entry
               WHERE name = ? AND json_valid(preferences.value)
               AND json_extract(entry.value, '$.token') IN (SELECT id FROM tokens)"""


async def load(database: Database, name: str) -> list[dict[str, Any]]:
    rows = await database.read(lambda connection: connection.execute(_STANDING, (name,)).fetchall())
    return [json.loads(entry) for (entry,) in rows]


async def save(database: Database, name: str, entries: list[dict[str, Any]]) -> None:
    row = (name, json.dumps(entries))
    await database.write(lambda connection: connection.execute("REPLACE INTO preferences VALUES (?, ?)", row))
