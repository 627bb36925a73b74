"""The record, as one run writes to it."""

from collections.abc import Awaitable
from dataclasses import dataclass

from nodkey.record.writer import Record
from nodkey.screen.frame import Frame
from nodkey.signal import Signal


@dataclass(frozen=True)
class RunLog:
    """Appends to one run, and wakes whoever waits for that run to change."""

    record: Record
    run: str
    changed: Signal

    def __call__(self, kind: str, frame: Frame | None = None, /, **data: object) -> Awaitable[None]:
        self.changed.notify()
        return self.record.append(self.run, kind, data, frame)
