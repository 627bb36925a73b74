"""Every state of a run, and every way from one to another. Whatever is not in the table is refused."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from nodkey.errors import Conflict
from nodkey.gate.card import Card
from nodkey.gate.cover import Approval, Batch, Grant


class State(StrEnum):
    AWAITING_ARM = auto()
    RUNNING = auto()
    AWAITING_APPROVAL = auto()
    PAUSED = auto()
    AWAITING_REVIEW = auto()
    COMPLETED = auto()
    CANCELLED = auto()
    FAILED = auto()


class Event(StrEnum):
    ARM = auto()
    ASK = auto()
    DECIDE = auto()
    WITHDRAW = auto()
    PAUSE = auto()
    RESUME = auto()
    FINISH = auto()
    ACCEPT = auto()
    CANCEL = auto()
    FAIL = auto()
    CONTINUE = auto()


_ENDINGS = {Event.CANCEL: State.CANCELLED, Event.FAIL: State.FAILED}
_BREAKS = {Event.PAUSE: State.PAUSED, **_ENDINGS}

TRANSITIONS: dict[State, dict[Event, State]] = {
    State.AWAITING_ARM: {Event.ARM: State.RUNNING, Event.FINISH: State.AWAITING_REVIEW, **_BREAKS},
    State.RUNNING: {Event.ASK: State.AWAITING_APPROVAL, Event.FINISH: State.AWAITING_REVIEW, **_BREAKS},
    State.AWAITING_APPROVAL: {Event.DECIDE: State.RUNNING, Event.WITHDRAW: State.RUNNING, **_BREAKS},
    State.PAUSED: {Event.RESUME: State.AWAITING_ARM, Event.FINISH: State.AWAITING_REVIEW, **_ENDINGS},
    State.AWAITING_REVIEW: {Event.ACCEPT: State.COMPLETED, Event.RESUME: State.AWAITING_ARM, **_ENDINGS},
    State.COMPLETED: {},
    State.CANCELLED: {},
    State.FAILED: {Event.CONTINUE: State.AWAITING_ARM},  # Only after an interruption.
}

Disarming = Literal[Event.PAUSE, Event.RESUME, Event.FINISH, Event.ACCEPT, Event.CANCEL, Event.FAIL, Event.CONTINUE]
ENDED = frozenset({State.COMPLETED, State.CANCELLED, State.FAILED})


def after(state: State, event: Event) -> State:
    if event not in TRANSITIONS[state]:
        raise Conflict(f"Cannot {event} a run that is {state.replace('_', ' ')}.")
    return TRANSITIONS[state][event]


@dataclass(frozen=True)
class Denial:
    note: str


@dataclass(frozen=True)
class Sending:
    approval: Approval


@dataclass(frozen=True)
class Armed:
    """All that can let a step out is in here, so that a disarm cannot leave any of it behind."""

    arming: int
    waking: bool  # The owner has let this arming begin with no picture.
    grant: Grant | None = None
    step: Card | Denial | Approval | Sending | None = None
    batch: Batch | None = None

    @property
    def state(self) -> State:
        return State.AWAITING_APPROVAL if isinstance(self.step, Card) else State.RUNNING


@dataclass(frozen=True)
class Disarmed:
    state: State
    reason: str | None = None
    message: str = ""
    waking: bool = False
