"""Finds runs by their words and outcome. The index only narrows the search: the record decides what matches."""

import logging
from collections.abc import AsyncIterator, Collection
from typing import NamedTuple

from nodkey.core.signal import Signal
from nodkey.record import story
from nodkey.record.history import LAST_ID, History, RunRecord
from nodkey.record.query import terms_of
from nodkey.record.text_index import TextIndex

RUNS_A_READ = 50

log = logging.getLogger(__name__)


class FoundRun(NamedTuple):
    run: RunRecord
    ending: story.Ending


class Search:
    def __init__(self, history: History, index: TextIndex) -> None:
        self._history = history
        self._index = index

    async def find(
        self, limit: int, before: int = LAST_ID, query: str = "", outcome: str = ""
    ) -> tuple[list[FoundRun], int | None]:
        """A page of the runs that match, newest first, and the `before` of the next page."""
        terms = terms_of(query)
        found: list[FoundRun] = []
        async for start in self._candidates(terms, outcome, before):
            each = await self._read(start)
            if each and outcome in ("", each.ending.outcome) and await self._history.mentions(each.run.id, terms):
                if len(found) == limit:
                    return found, start + 1
                found.append(each)
        return found, None

    async def follow(self, tidied: Signal) -> None:
        """Builds the index, and keeps it in step with the record, which is tidied after each run."""
        while True:
            seen = tidied.count
            try:
                await self.catch_up()
            except Exception as error:  # Whatever a damaged run raises, it must not stop the appliance.
                log.warning("Some runs could not be indexed, so searching the history may be slow: %s", error)
            await tidied.until(lambda: tidied.count != seen)  # noqa: B023

    async def catch_up(self) -> None:
        """Takes many short turns at the record, so that nothing waits behind it."""
        history, index = self._history, self._index
        if not (oldest := await history.starts(1, oldest_first=True)):
            return
        await index.drop_before(oldest[0])
        latest = min(await history.starts(1), default=0)  # The latest run may still be written to, so it stays out.
        after = index.newest
        while starts := await history.starts(RUNS_A_READ, after, latest, oldest_first=True):
            for start in starts:
                if each := await self._read(start):
                    texts = await history.texts(each.run.id, await index.room())
                    if texts is None:
                        return  # The index is full until old runs are dropped.
                    await index.add(start, each.run.id, each.ending.outcome, texts)
            after = starts[-1]

    async def _candidates(self, terms: Collection[str], outcome: str, before: int) -> AsyncIterator[int]:
        """Every run that is newer than the index, and then those that the index picks."""
        indexed = self._index.newest if terms or outcome else 0
        while starts := await self._history.starts(RUNS_A_READ, indexed, before):
            for start in starts:
                yield start
            before = starts[-1]
        before = min(before, indexed + 1)
        while starts := await self._index.candidates(terms, outcome, before, RUNS_A_READ):
            for start in starts:
                yield start
            before = starts[-1]

    async def _read(self, start: int) -> FoundRun | None:
        run = await self._history.run_started_at(start)
        return FoundRun(run, await story.ending(self._history, run)) if run else None
