"""The record, as one run writes to it. No stored secret gets past here."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass

from nodkey.core.frame import SafeFrame
from nodkey.core.signal import Signal
from nodkey.record.writer import NewEvent, Record

# The fields in which a sentence may quote anything. Codes and hashes stay as they are, whatever they happen to spell.
_PROSE = ("task", "message", "detail", "text", "question")


@dataclass(frozen=True)
class RunLog:
    """Appends to one run, and wakes whoever waits for that run to change."""

    record: Record
    run: str
    changed: Signal
    redact: Callable[[str], str]

    def __call__(self, kind: str, frame: SafeFrame | None = None, /, **data: object) -> Awaitable[None]:
        self.changed.notify()
        return self.record.append(self.run, kind, self._redacted(data), frame)

    def together(self, events: Iterable[NewEvent]) -> None:
        self.changed.notify()
        self.record.append_all(self.run, (event._replace(data=self._redacted(event.data)) for event in events))

    def _redacted(self, data: Mapping[str, object]) -> dict[str, object]:
        return {**data, **{name: self.redact(text) for name in _PROSE if isinstance(text := data.get(name), str)}}
