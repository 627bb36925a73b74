"""Closes a run that a crash left open, and tells its next planner what had happened."""

import json
from collections.abc import Iterable

from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict
from nodkey.gate import halts
from nodkey.gate.states import ENDED, State, Trigger
from nodkey.policy.wording import in_full
from nodkey.record.history import History, RunRecord, StepRecord
from nodkey.record.writer import Record

SUMMARY_STEPS = 60


def was_interrupted(run: RunRecord) -> bool:
    return run.reason == halts.INTERRUPTED.reason


async def recover(history: History, record: Record) -> str | None:
    """Closes a run that a crash or a failed write left open. Returns the latest run, if it can be continued."""
    runs, _ = await history.runs(1)
    if runs and runs[0].state not in ENDED:
        halt = halts.INTERRUPTED
        ending = {"state": State.FAILED, "reason": halt.reason, "message": halt.message, "event": halt.trigger}
        steps = await history.last_step(runs[0].id)
        totals = runs[0].model_dump(include={"tokens", "dollars"})
        await record.append(runs[0].id, "state", {**ending, **totals, "steps": steps})
        return runs[0].id
    return runs[0].id if runs and was_interrupted(runs[0]) else None


async def authors(history: History, run: RunRecord, callers: Iterable[Caller]) -> list[int]:
    """The tokens whose words a continued run would follow. It refuses if one is no longer among the callers."""
    steps = () if run.table else await history.steps(run.id)  # A table has very many, and follows no denial's note.
    names = {run.started_by, *(step.decided_by for step in steps if _denied_with_note(step))}
    async for event in history.each_event(run.id, kinds=("note", "state")):
        if event.kind == "note" or event.data.get("event") == Trigger.CONTINUE:
            names.add(event.data.get("by"))
    numbers = {str(each): each.id for each in callers}  # The record has each by a name that holds its number.
    if gone := sorted(str(name) for name in names if name not in numbers):
        why = f"{gone[0]} started or steered that run, and no longer has access. Check the screen, and start again."
        raise Conflict(why, code="revoked")
    return [numbers[str(name)] for name in names]


async def summary(history: History, run: RunRecord) -> str:
    """The latest steps, and every one that the owner or the policy ruled out, with the reason."""
    steps = await history.steps(run.id)
    told = [step for step in steps if step.step > run.steps - SUMMARY_STEPS or step.status in ("denied", "refused")]
    lead = "The run was interrupted. A step marked unknown may or may not have happened. A denial still holds."
    result = [f"It had been handed in for review with: {run.summary}"] if run.summary else []
    return "\n".join([lead, *map(_line, told), *result])


async def notes(history: History, run: RunRecord) -> list[str]:
    """All that the owner said. An answer comes with its question, which the next planner never asked."""
    said = [event.data for event in await history.events(run.id) if event.kind == "note"]
    return [
        f"(Answering {json.dumps(note['question'], ensure_ascii=False)}) {note['text']}"
        if note.get("question")
        else note["text"]
        for note in said
    ]


def _denied_with_note(step: StepRecord) -> bool:
    return step.status == "denied" and bool(step.detail)


def _line(step: StepRecord) -> str:
    actions = "; ".join(in_full(action, step.label, step.held)[:300] for action in step.actions)
    line = f"Step {step.step}, {step.status}: {actions}"
    return f"{line} ({step.detail})" if step.detail else line
