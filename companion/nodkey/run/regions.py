"""The regions that the guard ignores, as the operator changes them."""

import asyncio
from collections.abc import Sequence

from nodkey.actions import Box
from nodkey.errors import Invalid
from nodkey.record.preferences import Ignored, Preferences
from nodkey.record.tokens import Caller
from nodkey.run.runs import Runs
from nodkey.screen import Baseline
from nodkey.screen.capture import Capture

MAX_IGNORED_REGIONS = 16


class Regions:
    def __init__(self, runs: Runs, capture: Capture, preferences: Preferences) -> None:
        self._runs = runs
        self._capture = capture
        self._preferences = preferences

    def ignored(self) -> tuple[Box, ...]:
        return self._preferences.ignored_in(self._capture.picture())

    async def ignore(self, caller: Caller, boxes: Sequence[Box]) -> None:
        """Replaces them all."""
        caller.require_operator()
        frame = self._capture.picture()
        screen = Box(0, 0, frame.width, frame.height)
        if len(boxes) > MAX_IGNORED_REGIONS:
            raise Invalid(f"At most {MAX_IGNORED_REGIONS} regions can be ignored.")
        for x, y, width, height in boxes:
            if min(width, height) < 1 or not all(map(screen.contains, [(x, y), (x + width - 1, y + height - 1)])):
                raise Invalid(f"The region {x}, {y}, {width}x{height} is not inside the screen.")
        await asyncio.to_thread(Baseline.from_images, [frame.jpeg], boxes)  # The guard holds them to its cap.
        await self._preferences.ignore(Ignored(size=(frame.width, frame.height), boxes=tuple(boxes)))
        if (run := self._runs.current) and not run.ended:
            run.restlessness.forget_spot()
            run.gate.log("ignored", boxes=boxes, by=str(caller))
            if run.card and run.card.frame:  # It shows the old regions.
                run.machine.withdraw(str(caller))
