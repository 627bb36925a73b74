"""Every state of a run, and every way from one to another. Whatever is not in the table is refused."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from nodkey.core.errors import Conflict
from nodkey.gate.authorise import Ticket
from nodkey.gate.card import Card
from nodkey.gate.permit import Permit, PermitKind


class State(StrEnum):
    AWAITING_ARM = auto()
    RUNNING = auto()
    AWAITING_APPROVAL = auto()
    PAUSED = auto()
    AWAITING_REVIEW = auto()
    COMPLETED = auto()
    CANCELLED = auto()
    FAILED = auto()


class Trigger(StrEnum):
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


_ENDINGS = {Trigger.CANCEL: State.CANCELLED, Trigger.FAIL: State.FAILED}
_BREAKS = {Trigger.PAUSE: State.PAUSED, **_ENDINGS}

TRANSITIONS: dict[State, dict[Trigger, State]] = {
    State.AWAITING_ARM: {Trigger.ARM: State.RUNNING, Trigger.FINISH: State.AWAITING_REVIEW, **_BREAKS},
    State.RUNNING: {Trigger.ASK: State.AWAITING_APPROVAL, Trigger.FINISH: State.AWAITING_REVIEW, **_BREAKS},
    State.AWAITING_APPROVAL: {Trigger.DECIDE: State.RUNNING, Trigger.WITHDRAW: State.RUNNING, **_BREAKS},
    State.PAUSED: {Trigger.RESUME: State.AWAITING_ARM, Trigger.FINISH: State.AWAITING_REVIEW, **_ENDINGS},
    State.AWAITING_REVIEW: {Trigger.ACCEPT: State.COMPLETED, Trigger.RESUME: State.AWAITING_ARM, **_ENDINGS},
    State.COMPLETED: {},
    State.CANCELLED: {},
    State.FAILED: {Trigger.CONTINUE: State.AWAITING_ARM},  # Only after an interruption.
}

Disarming = Literal[
    Trigger.PAUSE, Trigger.RESUME, Trigger.FINISH, Trigger.ACCEPT, Trigger.CANCEL, Trigger.FAIL, Trigger.CONTINUE
]
ARMED = frozenset({State.RUNNING, State.AWAITING_APPROVAL})
ENDED = frozenset({State.COMPLETED, State.CANCELLED, State.FAILED})


def after(state: State, trigger: Trigger) -> State:
    if trigger not in TRANSITIONS[state]:
        raise Conflict(f"Cannot {trigger} a run that is {state.replace('_', ' ')}.")
    return TRANSITIONS[state][trigger]


@dataclass(frozen=True)
class Denial:
    note: str


@dataclass(frozen=True)
class Sending:
    ticket: Ticket


@dataclass(frozen=True)
class Phase:
    """How a run stands. Each change of state but those around a card makes a new one, with no permits and no step."""

    state: State
    reason: str | None = None
    message: str = ""
    waking: bool = False  # The owner has let this arming, or the next, begin with no picture.
    armings: int = 0  # How many the run has had so far.
    permits: tuple[Permit, ...] = ()  # The permits that cards have given in this arming.
    step: Card | Denial | Ticket | Sending | None = None

    @property
    def arming(self) -> int | None:
        """The number of the present arming, if the run is armed."""
        return self.armings if self.state in ARMED else None

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def card(self) -> Card | None:
        return self.step if isinstance(self.step, Card) else None

    @property
    def grant(self) -> Permit | None:
        return self._permit_of(PermitKind.GRANT)

    @property
    def rows_permit(self) -> Permit | None:
        return self._permit_of(PermitKind.ROWS)

    def facts(self) -> dict[str, object]:
        return {"state": self.state, "reason": self.reason, "message": self.message}

    def require(self, state: State, purpose: str) -> None:
        if self.state is not state:
            now, needed = (name.replace("_", " ") for name in (self.state, state))
            raise Conflict(f"The run is {now}; it must be {needed} to {purpose}.", retryable=not self.ended)

    def _permit_of(self, kind: PermitKind) -> Permit | None:
        return next((permit for permit in self.permits if permit.kind is kind), None)
