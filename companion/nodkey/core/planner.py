"""What the run loop and a planner say to each other. Nothing that a planner returns is trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self, runtime_checkable

from nodkey.core.actions import Action, Box, Point
from nodkey.core.errors import NodkeyError
from nodkey.core.frame import Frame
from nodkey.core.task_file import TaskFile

Status = Literal[
    "done",
    "invalid",  # The action failed validation, so nothing in its batch ran.
    "refused",  # By policy.
    "denied",  # By the operator, whose note is the detail.
    "changed",  # The screen is no longer the one that the planner saw. Nothing was sent.
    "skipped",  # Never tried: an earlier action failed, or the run was paused.
    "failed",  # Cut short. `characters_sent` and the detail say how much went out.
    "unknown",  # The action may or may not have reached the target.
]


@dataclass(frozen=True)
class Outcome:
    status: Status
    detail: str = ""
    frame: Frame | None = None  # The whole frame, for a screenshot or a zoom that was done.
    changed: tuple[Box, ...] | None = None  # What moved, or what a step that was done has changed, if known.
    characters_sent: int | None = None  # Of an action that failed, if that is known. 0 if none of it went out.
    cause: Status | None = None  # For a text that failed at a later line, what became of that line.


@dataclass(frozen=True)
class Brief:
    task: str
    target: str = ""  # The operating system.
    secrets: tuple[str, ...] = ()  # Names only.
    summary: str = ""  # What an interrupted run had done.
    files: tuple[TaskFile, ...] = ()


@dataclass(frozen=True)
class Observation:
    frame: Frame
    outcomes: tuple[Outcome, ...] = ()  # One for each action of the last proposal.
    notes: tuple[str, ...] = ()  # The operator's notes since then.
    pointer: Point | None = None  # Where this run last put the pointer.
    answer: str | None = None  # To the last question. A note is never one.
    advice: str = ""  # Nodkey's own, when the last turns have achieved nothing.


@dataclass(frozen=True)
class Proposal:
    actions: tuple[Action, ...]
    reason: str = ""
    safety_checks: tuple[str, ...] = ()  # The provider's warnings. With any, every step asks the operator.

    def reworded(self, change: Callable[[str], str]) -> Self:
        return replace(self, reason=change(self.reason), safety_checks=tuple(map(change, self.safety_checks)))


@dataclass(frozen=True)
class Question:
    text: str
    choices: tuple[str, ...] = ()  # The answers that a stopped routine takes.

    def reworded(self, change: Callable[[str], str]) -> Self:
        return replace(self, text=change(self.text))


@dataclass(frozen=True)
class Finished:
    summary: str

    def reworded(self, change: Callable[[str], str]) -> Self:
        return replace(self, summary=change(self.summary))


Reply = Proposal | Question | Finished


@dataclass(frozen=True)
class Usage:
    tokens: int = 0
    dollars: float = 0


class PlannerError(NodkeyError):
    """The planner cannot go on. The run fails with this code and message."""

    code = "planner_error"


class Planner(Protocol):
    @property
    def usage(self) -> Usage:
        """The total so far."""

    async def plan(self, observation: Observation) -> Reply:
        """STOP and the deadline cancel this call; it is never called again after that, or after an error."""

    async def close(self) -> None: ...


@runtime_checkable
class Anticipating(Protocol):
    def anticipate(self, frame: Frame) -> None:
        """The next observation will probably be of this frame."""
