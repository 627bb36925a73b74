"""What programs are told, over JSON and MCP."""

import time
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field

from nodkey.actions import Action, Box
from nodkey.planner import Status
from nodkey.policy.verdict import Risk
from nodkey.record.history import RunRecord
from nodkey.record.tokens import Caller
from nodkey.run.control import Control
from nodkey.run.inbox import Submission
from nodkey.run.run import Run


class StatusView(BaseModel):
    armed: bool
    connected: bool
    firmware_version: str
    picture: bool
    width: int | None
    height: int | None
    calibrated: bool
    busy: bool
    problems: list[str]

    @classmethod
    def of(cls, control: Control) -> Self:
        parts, board, frame = control.parts, control.parts.link.status, control.parts.picture()
        return cls(
            armed=board.armed,
            connected=board.connected,
            firmware_version=board.firmware_version,
            picture=frame is not None,
            width=frame.width if frame else None,
            height=frame.height if frame else None,
            calibrated=parts.preferences.calibration is not None,
            busy=bool(control.run and not control.run.ended),
            problems=[*filter(None, [board.problem, parts.picture_problem()])],
        )


class PendingView(BaseModel):
    nonce: str | None = Field(None, exclude_if=lambda nonce: nonce is None, description="For an operator only.")
    frame: str
    actions: tuple[Action, ...]
    expires_at: float = Field(description="Seconds since 1970.")
    step: int
    reason: str
    label: str | None
    risk: Risk
    rules: tuple[str, ...]
    blind: bool
    changed: tuple[Box, ...]
    unwatched: tuple[Box, ...]
    unwatched_target: bool


class GrantView(BaseModel):
    steps: int
    expires_at: float


class OutcomeView(BaseModel):
    status: Status
    detail: str


class BatchView(BaseModel):
    id: int
    outcomes: list[OutcomeView] | None = Field(description="One for each action; null until the batch has ended.")

    @classmethod
    def of(cls, submission: Submission) -> Self:
        outcomes = [OutcomeView(status=each.status, detail=each.detail) for each in submission.outcomes or ()]
        return cls(id=submission.number, outcomes=None if submission.outcomes is None else outcomes)


class RunView(RunRecord):
    pending: PendingView | None = None
    question: str | None = None
    grant: GrantView | None = None
    progress: int | None = Field(None, description="Per cent of a long text that has been typed.")
    notes: Sequence[str] = ()
    batches: Sequence[BatchView] = ()

    @classmethod
    def of(cls, found: RunRecord, control: Control, caller: Caller) -> Self:
        run = control.run
        if run is None or run.id != found.id:
            return cls(**found.model_dump())
        return cls(
            **run.snapshot().model_dump(),
            pending=_pending(run, caller),
            question=run.question,
            grant=GrantView(steps=run.grant.steps, expires_at=_wall(run, run.grant.expires)) if run.grant else None,
            progress=run.progress,
            notes=run.notes,
            batches=[*map(BatchView.of, run.inbox.recent)],
        )


def _pending(run: Run, caller: Caller) -> PendingView | None:
    if (card := run.card) is None:
        return None
    return PendingView.model_validate(
        card.evidence()
        | {
            "nonce": card.nonce if caller.is_operator else None,
            "frame": card.frame_name,
            "expires_at": _wall(run, card.expires),
            "blind": card.frame is None,
            "changed": card.changed,
            "unwatched": card.ignored + card.animated,
            "unwatched_target": card.unwatched_target,
        }
    )


def _wall(run: Run, deadline: float) -> float:
    return round(time.time() + deadline - run.parts.clock(), 1)
