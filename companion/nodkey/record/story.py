"""A run as people read it: how it ended and who ended it, and its steps among all else that happened."""

from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass

from nodkey.record.history import DAMAGED, Event, History, RunRecord, StepRecord

_OUTCOMES = {
    "rejected": "rejected",
    "routine_denied": "denied",
    "routine_refused": "refused",
    "stopped": "stopped",
    "stop_button": "stopped",
    "revoked": "revoked",
    "interrupted": "interrupted",
}
OUTCOMES = ("completed", *dict.fromkeys(_OUTCOMES.values()), "cancelled", "failed")
_CAUSES = {"stop_button": "the button on the box", "routine_refused": "policy"}

# An event's title and text, filled from its data. One of any other kind is shown under its own name.
_WORDS = {
    "file": ("File", "{name}"),
    "arm": ("ARM was pressed", ""),
    "pause": ("Paused", "{message}"),
    "resume": ("Resumed", ""),
    "continue": ("Continued from a summary", ""),
    "result": ("Result", "{summary}"),
    "question": ("Question", "{text}"),
    "note": ("Note", "{text}"),
    "answer": ("Answer", "{text}"),
    "invalid": ("Invalid batch, not sent", "{detail}"),
    "withdrawn": ("Step {step} was held back", "What it was aimed at had changed."),
    "mistyped": ("Step {step} was read back", "{detail}"),
    "batch": ("Approved with its batch", ""),
    "grant": ("Grant", "Up to {steps} low-risk steps in {minutes} minutes."),
    "grant_ended": ("Grant ended", "{why}"),
    "rows": ("Remaining rows approved", "{count} rows, from row {first} on."),
    "row": ("Row {row}: {outcome}", "{detail}"),
    "lesson": ("Don’t ask again", "{words}"),
    "ignored": ("Ignored regions changed", ""),
}
_TOLD_ELSEWHERE = {
    "created",
    "table_rows",
    "step",
    "decision",
    "intent",
    "outcome",
    "after",
    "ask",
    "decide",
    "withdraw",
    "finish",
}


@dataclass(frozen=True)
class Ending:
    outcome: str  # For a run that is still open, its state.
    by: str | None = None

    def __str__(self) -> str:
        return f"{self.outcome} by {self.by}" if self.by else self.outcome


@dataclass(frozen=True)
class HistoryEntry:
    """Anything that happened in a run, other than a step."""

    at: float
    kind: str
    title: str
    text: str = ""
    frame: str | None = None
    content: str = ""  # Of a file that holds text.

    def frames(self) -> list[tuple[str, str]]:
        return [("Picture" if self.kind == "file" else "Screen", self.frame)] if self.frame else []


def outcome(state: str, reason: str | None) -> str:
    """A state says only that a run was cancelled or failed, and not what happened."""
    return _OUTCOMES.get(reason or "", state) if state in ("cancelled", "failed") else state.replace("_", " ")


async def ending(history: History, run: RunRecord) -> Ending:
    if run.reason in ("routine_denied", "calibration_failed"):
        decision = await history.last(run.id, "decision")
        if decision.get("approve") is False:
            return Ending("denied", decision.get("decided_by"))
    word = outcome(run.state, run.reason)
    by = (await history.last(run.id, "state")).get("by") if word in OUTCOMES else None
    return Ending(word, by or _CAUSES.get(run.reason or ""))


async def entries(
    history: History, run: str, step: int = 0, after: int = 0
) -> AsyncIterator[tuple[int, StepRecord | HistoryEntry]]:
    """All that follows that step and that event, in order, each with the id of the event at which it begins."""
    summary = ""
    begun = after > 0 or step == 0
    async for event in history.each_event(run, after):
        number = event.data.get("step")
        if isinstance(number, int) and number >= step:
            begun = True
            # A range, as a step whose every event is damaged shows only in the index.
            new_steps = await history.steps(run, step, number) if number > step else []
            for found in new_steps:
                yield event.id, found
                step = found.step
        after = event.id
        if event.data.get("event") == "finish":
            summary = event.data.get("message", "")
        if begun and (entry := _entry(event, summary)):
            yield event.id, entry
    for found in await history.steps(run, step):
        yield after, found


def _entry(event: Event, summary: str) -> HistoryEntry | None:
    data = event.data
    kind = str(data.get("event", "")) if event.kind == "state" else event.kind
    if kind == "note" and data.get("question"):
        kind = "answer"
    if kind in _TOLD_ELSEWHERE:
        return None
    if "damaged" in data:
        return HistoryEntry(event.at, "damaged", "Damaged", DAMAGED)
    if event.kind == "state" and kind not in _WORDS:
        title = outcome(str(data.get("state")), str(data.get("reason"))).capitalize()
        text = data.get("message", "")
        if text == summary:
            text = ""
    else:
        words = _WORDS.get(kind, (kind.replace("_", " ").capitalize(), "{text}{detail}"))
        title, text = (part.format_map(defaultdict(str, {"summary": summary} | data)) for part in words)
    if data.get("by"):
        title = f"{title} by {data['by']}"
    return HistoryEntry(event.at, kind, title, str(text), event.frame, str(data.get("content", "")))
