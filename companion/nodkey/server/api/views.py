"""What programs are told, over JSON and MCP."""

import time
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field

from nodkey.core.actions import Action, Box, MouseButton
from nodkey.core.caller import Caller
from nodkey.core.planner import Outcome, Status
from nodkey.gate.scopes import GrantScope, RowsScope
from nodkey.gate.states import State
from nodkey.policy.verdict import Risk
from nodkey.record.history import Figure, RunRecord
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
        board = site.board.status
        frame = site.capture.latest()
        return cls(
            armed=board.armed,
            connected=board.connected,
            firmware_version=board.firmware_version,
            picture=frame is not None,
            width=frame.width if frame else None,
            height=frame.height if frame else None,
            calibrated=site.preferences.calibration is not None,
            busy=site.runs.is_busy,
            problems=[*filter(None, [board.problem, site.capture.problem()])],
        )


class ClaimView(BaseModel):
    step: int
    actions: tuple[Action, ...]
    label: str | None
    row: tuple[str, ...] = Field(description="The other text at the target's height.")
    held: tuple[MouseButton, ...] = Field(description="Buttons that are down as the pointer moves.")
    risk: Risk
    rules: tuple[str, ...]
    consequence: str | None = Field(description="What the step may bring about, as each witness says.")


class RowsView(BaseModel):
    first: int = Field(description="The number of the first row. results.csv has the values of all.")
    count: int
    steps: tuple[ClaimView, ...] = Field(description="As they were approved for an earlier row.")


class PendingView(ClaimView):
    nonce: str | None = Field(None, exclude_if=lambda nonce: nonce is None, description="For an operator only.")
    frame: str
    expires_at: float = Field(description="Seconds since 1970.")
    reason: str
    dialog: str | None = Field(description="What the menu or dialog that it acts in says.")
    figures: tuple[Figure, ...] = Field(description="They keep changing, so the step may meet other values.")
    plan: tuple[ClaimView, ...] = Field(description="The batch's later steps.")
    shared: int = Field(description="How many of those are lines that `consequence` names, and any approval covers.")
    covered: int = Field(description="How many of those a scope of batch covers.")
    table_row: int | None = Field(None, description="In a table's run, the row's number in its file.")
    rows: RowsView | None = Field(None, description="What a scope of rows covers, if the card offers that.")
    reviewer: str | None = Field(None, description="Its name, its finding and its sentence, if it was asked.")
    blind: bool
    changed: tuple[Box, ...]
    unwatched: tuple[Box, ...]
    unwatched_target: bool = Field(description="An approval needs confirm_unwatched, for the target or for `figures`.")


class GrantView(BaseModel):
    steps: int
    expires_at: float
    reviewer: bool


class TableProgressView(BaseModel):
    row: int | None = Field(description="The number of the row whose turn it is.")
    left: int
    seconds_left: int | None
    approved: bool = Field(description="Whether the remaining rows have been approved, in this arming.")


class OutcomeView(BaseModel):
    status: Status
    detail: str
    changed: tuple[Box, ...] | None = Field(
        None,
        exclude_if=lambda boxes: boxes is None,
        description="For changed, what moved. For done, what the step changed, and so empty if nothing did.",
    )
    characters_sent: int | None = Field(
        None, exclude_if=lambda count: count is None, description="For failed, how many went out, if that is known."
    )

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        boxes = outcome.changed
        if outcome.status == "changed" and boxes is None:
            boxes = ()
        return cls(status=outcome.status, detail=outcome.detail, changed=boxes, characters_sent=outcome.characters_sent)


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
    table_progress: TableProgressView | None = None
    notes: Sequence[str] = ()
    batches: Sequence[BatchView] = ()

    @classmethod
    def of(cls, found: RunRecord, site: Site, caller: Caller) -> Self:
        run = site.runs.named(found.id)
        return cls.live(run, caller) if run else cls(**found.model_dump())

    @classmethod
    def live(cls, run: Run, caller: Caller) -> Self:
        dialogue = run.dialogue
        dialogue.mark_notes_read(caller.id, len(dialogue.notes))
        return cls(
            **run.snapshot().model_dump(),
            pending=_pending(run, caller),
            question=dialogue.question.text if dialogue.question else None,
            question_id=dialogue.question.id if dialogue.question else None,
            result_id=dialogue.result.id if dialogue.result and run.state is State.AWAITING_REVIEW else None,
            grant=_grant(run),
            progress=run.sender.progress,
            table_progress=_table_progress(run),
            notes=dialogue.notes,
            batches=[*map(BatchView.of, run.inbox.recent)],
        )


def _pending(run: Run, caller: Caller) -> PendingView | None:
    if (card := run.card) is None:
        return None
    return PendingView.model_validate(
        card.claim.evidence()
        | {
            "nonce": card.nonce if caller.is_operator else None,
            "frame": card.frame_name,
            "expires_at": _wall_time(run, card.expires),
            "reason": card.reason,
            "plan": [listed.evidence() for listed in card.plan],
            "consequence": card.consequence,
            "shared": len(card.shared),
            "covered": len(card.covered),
            "rows": _rows(card.rows) if card.rows else None,
            "blind": card.frame is None,
            "changed": card.changed,
            "unwatched": card.ignored + card.animated,
            "unwatched_target": card.claim.takes_a_tick,
        }
    )


def _rows(rows: RowsScope) -> dict[str, object]:
    return {"first": rows.first, "count": rows.count, "steps": [claim.evidence() for claim in rows.approved]}


def _table_progress(run: Run) -> TableProgressView | None:
    if run.table is None:
        return None
    progress = run.table.progress
    seconds = progress.seconds_left
    return TableProgressView(
        row=progress.row.number if progress.row else None,
        left=progress.left,
        seconds_left=None if seconds is None else round(seconds),
        approved=run.phase.rows_permit is not None,
    )


def _grant(run: Run) -> GrantView | None:
    if (grant := run.phase.grant) is None:
        return None
    return GrantView(
        steps=int(grant.uses), expires_at=_wall_time(run, grant.ends), reviewer=grant.scope == GrantScope(True)
    )


def _wall_time(run: Run, deadline: float) -> float:
    return round(time.time() + deadline - run.clock(), 1)
