"""Says which runs may match a search, without reading the record.

The index is in memory only. On the disk it would be a second copy of the texts that the chain does not cover, and a
migration that a full disk could refuse.
"""

import asyncio
import json
import sqlite3
import sys
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar

from nodkey.record.query import folded

Result = TypeVar("Result")

MAX_BYTES = 32_000_000
_TRIGRAM = 3
_END = "\n" * (_TRIGRAM - 1)  # With this after a text, each of its characters begins a trigram.

# A row's id is that of its run's first event. Positions are left out (detail = none) to save memory.
# The texts are kept apart (content = ''), since SQLite takes several times as long as Python to search them.
_SCHEMA = """
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    CREATE VIRTUAL TABLE runs USING fts5(
        outcome, run, text, tokenize = 'trigram case_sensitive 1', detail = none, content = '', columnsize = 0
    );
    CREATE VIRTUAL TABLE trigrams USING fts5vocab(runs, instance);
"""
_COLUMNS = "rowid, outcome, run, text"


class _Run(NamedTuple):
    outcome: str
    id: str
    text: str

    @property
    def size(self) -> int:
        return sum(map(sys.getsizeof, (self, *self)))

    def matches(self, terms: Collection[str], outcome: str) -> bool:
        for term in terms:
            if term not in self.text and not self.id.startswith(term):
                return False
        return outcome in ("", self.outcome)


class TextIndex:
    def __init__(self) -> None:
        self.newest = 0  # Every run that began at this event or before it is in the index, or was dropped.
        self._runs: dict[int, _Run] = {}  # By their starts, in order.
        self._run_bytes = 0
        self._thread = ThreadPoolExecutor(1, "record-index")
        self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._connection.executescript(_SCHEMA)

    async def room(self) -> int:
        """In bytes."""
        query = """SELECT (page_count - freelist_count) * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        trigram_bytes = await self._in_thread(lambda: int(self._connection.execute(query).fetchone()[0]))
        return MAX_BYTES - trigram_bytes - self._run_bytes

    async def add(self, start: int, run: str, outcome: str, texts: Collection[str]) -> None:
        """Takes the runs in order, with their texts folded. No term holds a line break, so none spans two texts."""

        def insert() -> None:
            added = _Run(outcome, run + _END, "\n".join(texts) + _END)
            self._connection.execute(f"INSERT INTO runs ({_COLUMNS}) VALUES (?, ?, ?, ?)", (start, *added))
            self._runs[start] = added
            self._run_bytes += added.size

        await self._in_thread(insert)
        self.newest = start

    async def drop_before(self, start: int) -> None:
        def delete() -> None:
            old = [*takewhile(lambda each: each < start, self._runs)]
            for each in old:
                statement = f"INSERT INTO runs (runs, {_COLUMNS}) VALUES ('delete', ?, ?, ?, ?)"
                self._connection.execute(statement, (each, *self._runs[each]))
                self._run_bytes -= self._runs.pop(each).size
            if old:  # FTS5 keeps a deleted row's trigrams until it merges its segments.
                self._connection.execute("INSERT INTO runs (runs) VALUES ('optimize')")

        await self._in_thread(delete)

    async def candidates(self, terms: Collection[str], outcome: str, before: int, limit: int) -> list[int]:
        """The starts of the runs that may have all the terms and that outcome, if one is given. Newest first."""

        def select() -> list[int]:
            if not all(self._begins_a_trigram(term) for term in terms if len(term) < _TRIGRAM):
                return []  # MATCH cannot see so short a term, and every text would be read in vain.
            starts = self._with_trigrams_of([*terms, folded(outcome)], before)
            return [*islice((start for start in starts if self._runs[start].matches(terms, outcome)), limit)]

        return await self._in_thread(select)

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()

    def _with_trigrams_of(self, terms: Collection[str], before: int) -> Iterable[int]:
        """Newest first."""
        expression = _all_trigrams_of(terms)
        if not expression:
            return (start for start in reversed(self._runs) if start < before)
        query = "SELECT json_group_array(rowid) FROM runs WHERE runs MATCH ? AND rowid < ?"  # A row each is slow.
        return sorted(json.loads(self._connection.execute(query, (expression, before)).fetchone()[0]), reverse=True)

    def _begins_a_trigram(self, term: str) -> bool:
        query = "SELECT 1 FROM trigrams WHERE term >= ? AND term <= ? LIMIT 1"
        return bool(self._connection.execute(query, (term, term.ljust(_TRIGRAM, chr(sys.maxunicode)))).fetchone())

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


def _all_trigrams_of(terms: Collection[str]) -> str:
    """An FTS5 expression. Each trigram is a quoted string, in which nothing is syntax."""
    trigrams = {term[at : at + _TRIGRAM] for term in terms for at in range(len(term) - _TRIGRAM + 1)}
    return " AND ".join('"' + trigram.replace('"', '""') + '"' for trigram in trigrams)
