"""Turns what became of a batch's steps back into one outcome for each of its actions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nodkey.core.actions import Action, Box, Type
from nodkey.core.frame import Frame
from nodkey.core.planner import Outcome, Status
from nodkey.policy.steps import BatchPart, Step

MAX_BOXES = 16
SKIPPED = Outcome("skipped")


class BatchOutcomes:
    def __init__(self, actions: Sequence[Action]) -> None:
        self._actions = actions
        self.outcomes = [SKIPPED] * len(actions)
        self._typed = [0] * len(actions)
        self.cut_short = ""  # For the owner: how much went out, if the batch stopped in the middle of an action.

    def done(self, part: BatchPart, frame: Frame | None = None) -> None:
        for source, action in zip(part.sources, part.actions, strict=True):
            self.outcomes[source] = Outcome("done", frame=frame, changed=self.outcomes[source].changed)
            if isinstance(action, Type):
                self._typed[source] += len(action.text)

    def changed(self, part: Step, boxes: tuple[Box, ...]) -> None:
        """A text of many lines keeps the boxes of its last few."""
        for source in part.sources:
            outcome = self.outcomes[source]
            self.outcomes[source] = replace(
                outcome, changed=tuple(dict.fromkeys((*(outcome.changed or ()), *boxes)))[-MAX_BOXES:]
            )

    def texts_ended_by(self, part: Step) -> Iterator[tuple[int, str]]:
        for source in dict.fromkeys(part.sources):
            action = self._actions[source]
            if isinstance(action, Type) and self._typed[source] == len(action.text):
                yield source, action.text

    def remark(self, source: int, detail: str) -> None:
        self.outcomes[source] = replace(
            self.outcomes[source], detail=f"{self.outcomes[source].detail} {detail}".strip()
        )

    def stop(self, part: BatchPart, outcome: Outcome, index: int) -> None:
        for source in part.sources[:index]:
            self.outcomes[source] = Outcome("done")
        source = part.sources[index]
        action = self._actions[source]
        self.cut_short = outcome.detail if outcome.status in ("failed", "unknown") else ""
        if isinstance(action, Type) and (typed := self._typed[source]):
            # The text's earlier lines went out as steps of their own, so the planner must not take it for untried.
            status: Status = "unknown" if outcome.status == "unknown" else "failed"
            of_this_line = outcome.characters_sent if outcome.status in ("failed", "unknown") else 0
            sent = None if of_this_line is None else typed + of_this_line
            at_least = "At least " if sent is None or status == "unknown" else ""
            self.cut_short = f"{at_least}{sent or typed:,} of the text's {len(action.text):,} characters were typed."
            detail = f"{self.cut_short} The line at which it stopped: {outcome.status}. {outcome.detail}"
            outcome = Outcome(
                status, detail.strip(), None, outcome.changed, sent, cause=outcome.cause or outcome.status
            )
        self.outcomes[source] = outcome
