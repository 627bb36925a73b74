"""The permits that outlast an arming: the profile, the lessons, and trust in the routine that is replayed."""

from dataclasses import dataclass

from nodkey.access.lessons import Lessons
from nodkey.core.signal import Signal
from nodkey.gate import permit
from nodkey.gate.permit import Permit
from nodkey.routines.replay import RoutinePlanner
from nodkey.routines.table_replay import TablePlanner
from nodkey.run.run import Run


@dataclass(frozen=True)
class LastingPermits:
    run: Run
    lessons: Lessons
    replay: RoutinePlanner | TablePlanner | None

    def give(self) -> list[Permit]:
        """Hands the gate the permits that are now in force."""
        permits = self._in_force()
        with self.run.gate.changing() as machine:
            machine.set_lasting(permits)
        return permits

    async def follow(self, changed: Signal) -> None:
        """Keeps the gate current until cancelled, so that a permit that is taken back cuts short a step going out."""
        while True:
            given = self.give()
            await changed.until(lambda: self._in_force() != given)  # noqa: B023, awaited at once

    def _in_force(self) -> list[Permit]:
        permits = [permit.profile(self.run.origin.profile, self.run.profile.rely_on_reviewer)]
        permits += [permit.lesson(each.by, each.token, each.words) for each in self.lessons.known.values()]
        if self.replay and (trust := self.replay.trust()):
            permits.append(permit.trust(trust.by, trust.token, trust.routine, self.replay.due))
        return permits
