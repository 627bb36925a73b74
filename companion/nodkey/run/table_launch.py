"""Makes the planner of a table's run: from a file, or from the record of a run that left rows."""

import asyncio
import hashlib
import json
from typing import NamedTuple

from nodkey.access.trusts import ReplayTrust
from nodkey.core.errors import Conflict
from nodkey.core.table import Table
from nodkey.record import table_runs
from nodkey.record.history import History, RunRecord, TableFacts
from nodkey.routines.file import Routine
from nodkey.routines.table_progress import TableProgress
from nodkey.routines.table_replay import TablePlanner
from nodkey.scene.scenes import Scenes


class TableLauncher(NamedTuple):
    routine: Routine
    trust: ReplayTrust
    scenes: Scenes

    async def new(self, table: Table) -> tuple[TableFacts, TablePlanner]:
        facts = TableFacts(
            name=table.name,
            rows=len(table.rows),
            parameters=table.parameters,
            reads=self.routine.reads,
            digest=await digest(table),
        )
        return facts, TablePlanner(self.routine, TableProgress(table), self.scenes, self.trust)

    async def continued(self, history: History, run: RunRecord) -> TablePlanner:
        recorded = await table_runs.load(history, run)
        progress = TableProgress(recorded.table, (result.outcome for result in recorded.results))
        return self._going_on(progress, recorded.next_is_in_doubt)

    async def rest_of(self, history: History, run: RunRecord) -> tuple[TableFacts, TablePlanner]:
        """For a new run. Two of those would enter the same rows."""
        recorded = await table_runs.load(history, run)
        left = recorded.table._replace(rows=recorded.table.rows[len(recorded.results) :])
        if not left.rows:
            raise Conflict("That run has no rows left.")
        if later := await history.run_of_the_rest(run.id):
            raise Conflict(f"The run {later.id} has already gone on from there. Open it in History.")
        assert run.table
        changes = {"rows": len(left.rows), "rest_of": run.id, "first_is_in_doubt": recorded.next_is_in_doubt}
        return run.table.model_copy(update=changes), self._going_on(TableProgress(left), recorded.next_is_in_doubt)

    def _going_on(self, progress: TableProgress, is_in_doubt: bool) -> TablePlanner:
        if progress.row:  # The owner may have edited the routine since.
            self.routine.values(progress.table.values_of(progress.row))
        return TablePlanner(self.routine, progress, self.scenes, self.trust, goes_on=True, is_in_doubt=is_in_doubt)


async def digest(table: Table) -> str:
    def work() -> str:
        hashed = hashlib.sha256()
        for row in table.rows:
            hashed.update(json.dumps(sorted(table.values_of(row).items())).encode())
        return hashed.hexdigest()

    return await asyncio.to_thread(work)
