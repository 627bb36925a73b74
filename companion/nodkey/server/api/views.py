"""What programs are told, over JSON and MCP."""

import time
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field

from nodkey.actions import Action, Box, MouseButton
from nodkey.gate.states import State
from nodkey.planner import Outcome, Status
from nodkey.policy.verdict import Risk
from nodkey.record.history import RunRecord
from nodkey.record.tokens import Caller
from nodkey.run.inbox import Receipt
from nodkey.run.run import Run
from nodkey.server.site import Site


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
    def of(cls, site: Site) -> Self:
        board, frame = site.board.status, site.capture.latest()
        return cls(
            armed=board.armed,
            connected=board.connected,
            firmware_version=board.firmware_version,
            picture=frame is not None,
            width=frame.width if frame else None,
            height=frame.height if frame else None,
            calibrated=site.preferences.calibration is not None,
            busy=bool(site.runs.current and not site.runs.current.ended),
            problems=[*filter(None, [board.problem, site.capture.problem()])],
        )


class PlannedView(BaseModel):
    actions: tuple[Action, ...]
    label: str | None
    risk: Risk
    rules: tuple[str, ...]
    consequence: str | None


class PendingView(BaseModel):
    nonce: str | None = Field(None, exclude_if=lambda nonce: nonce is None, description="For an operator only.")
    frame: str
    actions: tuple[Action, ...]
    expires_at: float = Field(description="Seconds since 1970.")
    step: int
    reason: str
    label: str | None
    held: tuple[MouseButton, ...] = Field(description="Buttons that are down as the pointer moves.")
    risk: Risk
    rules: tuple[str, ...]
    consequence: str | None = Field(description="What the step may bring about, in a sentence.")
    plan: tuple[PlannedView, ...] = Field(description="The batch's later steps, which a scope of batch covers.")
    reviewer: str | None = Field(None, description="Its name, its finding and its sentence, if the run has one.")
    blind: bool
    changed: tuple[Box, ...]
    unwatched: tuple[Box, ...]
    unwatched_target: bool


class GrantView(BaseModel):
    steps: int
    expires_at: float
    reviewer: bool


class OutcomeView(BaseModel):
    status: Status
    detail: str
    changed: tuple[Box, ...] | None = Field(
        None,
        exclude_if=lambda boxes: boxes is None,
        description="For changed, what moved. For done, what the step changed, and so empty if nothing did.",
    )

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        boxes = outcome.changed or () if outcome.status == "changed" else outcome.changed
        return cls(status=outcome.status, detail=outcome.detail, changed=boxes)


class BatchView(BaseModel):
    id: int
    outcomes: list[OutcomeView] | None = Field(description="One for each action; null until the batch has ended.")

    @classmethod
    def of(cls, receipt: Receipt) -> Self:
        outcomes = [*map(OutcomeView.of, receipt.outcomes or ())]
        return cls(id=receipt.number, outcomes=None if receipt.outcomes is None else outcomes)


class RunView(RunRecord):
    pending: PendingView | None = None
    question: str | None = None
    question_id: str | None = Field(None, description="Give this back with the answer.")
    result_id: str | None = Field(None, description="Give this back with the review.")
    grant: GrantView | None = None
    progress: int | None = Field(None, description="Per cent of a long text that has been typed.")
    notes: Sequence[str] = ()
    batches: Sequence[BatchView] = ()

    @classmethod
    def of(cls, found: RunRecord, site: Site, caller: Caller) -> Self:
        run = site.runs.named(found.id)
        return cls.live(run, caller) if run else cls(**found.model_dump())

    @classmethod
    def live(cls, run: Run, caller: Caller) -> Self:
        dialogue, grant = run.dialogue, run.machine.grant
        dialogue.show_to(caller.id)
        return cls(
            **run.snapshot().model_dump(),
            pending=_pending(run, caller),
            question=dialogue.question.text if dialogue.question else None,
            question_id=dialogue.question.id if dialogue.question else None,
            result_id=dialogue.result.id if dialogue.result and run.state is State.AWAITING_REVIEW else None,
            grant=GrantView(steps=grant.steps, expires_at=_wall(run, grant.expires), reviewer=grant.reviewer)
            if grant
            else None,
            progress=run.gate.sender.progress,
            notes=dialogue.notes,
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
            "plan": [each.evidence() for each in card.plan],
            "blind": card.frame is None,
            "changed": card.changed,
            "unwatched": card.baseline.unwatched if card.baseline else (),
            "unwatched_target": card.unwatched_target,
        }
    )


def _wall(run: Run, deadline: float) -> float:
    return round(time.time() + deadline - run.gate.clock(), 1)
