"""Replays a routine once for each row of a table. Only the owner's word ever sends a row's input a second time."""

from collections.abc import Sequence
from dataclasses import replace

from nodkey.access.trusts import ReplayTrust, Trust
from nodkey.core.actions import Wait
from nodkey.core.planner import Finished, Observation, Outcome, PlannerError, Proposal, Question, Reply, Usage
from nodkey.core.table import Row, RowOutcome, RowResult
from nodkey.gate.scopes import RoutineScope
from nodkey.routines import stops
from nodkey.routines.file import Routine
from nodkey.routines.replay import RoutinePlanner
from nodkey.routines.table_progress import TableProgress
from nodkey.scene.scenes import Scenes

PARTLY_SENT = "Some of its steps have gone out."
LOOK_FIRST = "Look in the program. If the row is half entered or unsaved, first finish it by hand or clear it."
CUT_SHORT = "A step was cut short, and nobody knows how much of it arrived."
LEFT_OPEN = "Nodkey stopped in the middle of it."
UNCHECKED = "The routine does not check its result, so a row that the program rejects still counts as entered."
CHECK_THE_START = "Check that the program is ready for the start of a row."

_SETTLING: dict[str, RowOutcome] = {stops.SKIP: "skipped", stops.DONE: "done by hand"}


class TablePlanner:
    usage = Usage()

    def __init__(
        self,
        routine: Routine,
        progress: TableProgress,
        scenes: Scenes,
        trust: ReplayTrust,
        *,
        goes_on: bool = False,
        is_in_doubt: bool = False,
    ) -> None:
        """If it `goes_on` from an earlier run, and that had sent some of this row, the row `is_in_doubt`."""
        self.routine = routine
        self.progress = progress
        self._scenes = scenes
        self._trust = trust
        self._replay: RoutinePlanner | None = None  # Of the present row, for as long as it can go on.
        self._began_at: float | None = None
        self._has_sent = is_in_doubt
        self._is_sending = False
        self._stopped = LEFT_OPEN if is_in_doubt else ""  # Why the row stopped, until the owner has said how to go on.
        self._caution = CHECK_THE_START if goes_on else ""  # For the next input, in whichever row that is.

    @property
    def due(self) -> RoutineScope:
        return self._replay.due if self._replay else RoutineScope(())

    @property
    def doubtful_readings(self) -> dict[str, str]:
        """Those of the present row that a later step uses."""
        readings = self._replay.readings if self._replay else {}
        return {name: each.text for name, each in readings.items() if not each.is_sure and self.routine.uses(name)}

    def trust(self) -> Trust | None:
        return self._replay.trust() if self._replay else None

    async def plan(self, observation: Observation) -> Reply:
        row = self.progress.row
        if row is None:
            return self._finished()
        if self._is_sending and any(map(_has_gone_out, observation.outcomes)):
            self._has_sent = True
            self._caution = ""
        self._is_sending = False
        if observation.notes:
            self._caution = stops.CANNOT_FOLLOW
        if _fate_is_unknown(observation.outcomes):
            self._replay = None  # To retry that step could repeat it.
            return self._stop(row, CUT_SHORT)
        answer = (observation.answer or "").strip().casefold()
        if self._stopped and answer in (*_SETTLING, stops.AGAIN):
            self._caution = CHECK_THE_START
            if answer in _SETTLING:
                return self._settle(row, _SETTLING[answer], self._explained(self._stopped))
            self._replay = None
        elif self._stopped and self._replay is None:
            reply = stops.follow_by_hand(observation, f"row {row.number}", self._stop(row, self._stopped))
            self._is_sending = isinstance(reply, Proposal)
            return reply
        self._stopped = ""
        return await self._go_on(row, observation)

    async def close(self) -> None:
        pass

    async def _go_on(self, row: Row, observation: Observation) -> Reply:
        if self._replay is None:
            values = self.progress.table.values_of(row)
            trust = self._trust.anew()  # A stop ends the trust for its own row alone.
            self._replay = RoutinePlanner(self.routine, values, self._scenes, asks=True, trust=trust)
            if self._caution:
                self._replay.caution(self._caution)
            self._began_at = observation.frame.grabbed_at
            observation = replace(observation, outcomes=(), answer=None)
        try:
            reply = await self._replay.plan(observation)
        except PlannerError as error:
            self._replay = None
            return self._stop(row, error.message.removeprefix(stops.STOPPED).strip())
        match reply:
            case Question():
                return self._stop(row, reply.text)
            case Finished():
                assert self._began_at is not None
                seconds = observation.frame.grabbed_at - self._began_at
                return self._settle(row, "entered", " ".join(self._replay.remarks), seconds)
            case Proposal():
                self._is_sending = not isinstance(reply.actions[0], Wait)
                return reply

    def _stop(self, row: Row, why: str) -> Question:
        self._stopped = why
        choices = (stops.AGAIN, stops.SKIP, stops.DONE)
        text = f"Row {row.number}: {self._explained(why)}"
        return Question(
            f"{text} {LOOK_FIRST}" if self._has_sent else text, (stops.RETRY, *choices) if self._replay else choices
        )

    def _explained(self, why: str) -> str:
        return f"{why} {PARTLY_SENT}" if self._has_sent else why

    def _settle(self, row: Row, outcome: RowOutcome, detail: str, seconds: float | None = None) -> Reply:
        readings = self._replay.readings if self._replay else {}
        read = {name: each.text for name, each in readings.items()}
        doubtful = tuple(name for name, each in readings.items() if not each.is_sure)
        self._replay = None
        self._has_sent = False
        self._stopped = ""
        self.progress.settle(
            RowResult(row=row.number, outcome=outcome, detail=detail, read=read, doubtful=doubtful), seconds
        )
        # The turn ends here, so that a pause or a limit is met between two rows even if they send nothing.
        return Proposal((Wait(seconds=0),)) if self.progress.left else self._finished()

    def _finished(self) -> Finished:
        summary = self.progress.summary()
        return Finished(f"{summary} {UNCHECKED}" if self.routine.steps[-1].sends_input else summary)


def _has_gone_out(outcome: Outcome) -> bool:
    return outcome.status in ("done", "unknown") or (outcome.status == "failed" and outcome.characters_sent != 0)


def _fate_is_unknown(outcomes: Sequence[Outcome]) -> bool:
    return any(
        "unknown" in (each.status, each.cause) or (each.status == "failed" and each.characters_sent is None)
        for each in outcomes
    )
