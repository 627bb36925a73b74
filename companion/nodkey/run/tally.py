"""Turns what became of a batch's steps back into one outcome for each of its actions."""

from dataclasses import replace

from nodkey.actions import Box, Type
from nodkey.planner import Outcome
from nodkey.policy.steps import Passive, Step
from nodkey.screen.frame import Frame

MAX_BOXES = 16
SKIPPED = Outcome("skipped")


class Tally:
    def __init__(self, count: int) -> None:
        self.outcomes = [SKIPPED] * count
        self._typed = [0] * count

    def done(self, part: Step | Passive, frame: Frame | None = None) -> None:
        for source, action in zip(part.sources, part.actions, strict=True):
            self.outcomes[source] = Outcome("done", frame=frame, changed=self.outcomes[source].changed)
            self._typed[source] += len(action.text) if isinstance(action, Type) else 0

    def changed(self, part: Step, boxes: tuple[Box, ...]) -> None:
        """A text of many lines keeps the boxes of its last few."""
        for source in part.sources:
            outcome = self.outcomes[source]
            self.outcomes[source] = replace(outcome, changed=(*(outcome.changed or ()), *boxes)[-MAX_BOXES:])

    def stop(self, part: Step | Passive, outcome: Outcome, index: int) -> None:
        for source in part.sources[:index]:
            self.outcomes[source] = Outcome("done")
        source = part.sources[index]
        if typed := self._typed[source]:
            # Its earlier lines went out as steps of their own, so the planner must not take it for untried.
            detail = f"The first {typed} characters were typed. The next line: {outcome.status}. {outcome.detail}"
            outcome = Outcome(
                "unknown" if outcome.status == "unknown" else "failed", detail.strip(), changed=outcome.changed
            )
        self.outcomes[source] = outcome
