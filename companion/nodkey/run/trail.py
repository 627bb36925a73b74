"""What a run has lately done and is doing now, for the owner to follow between cards."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from nodkey.core.actions import MouseButton, Type
from nodkey.core.planner import Status
from nodkey.gate.claim import Claim
from nodkey.policy.wording import in_brief, shortened
from nodkey.run.proposal import Listed

STEPS_KEPT = 12

Fate = Status | Literal["checking", "sending", "held"]  # Of a held step, all went out but its Enter.
_NOT_SENT = "and it was not sent"
_WENT_OUT: dict[Fate, str] = {
    "checking": "and it is going out unless you press STOP",
    "sending": "and it is going out unless you press STOP",
    "done": "and it went out",
    "held": "and it went out, but for its Enter",
    "failed": "and a part of it went out",
    "unknown": "and it may have gone out",
}


@dataclass(frozen=True)
class Answer:
    nonce: str
    by: str
    approves: bool


@dataclass
class TrailStep:
    actions: Listed
    label: str | None = None
    held: tuple[MouseButton, ...] = ()
    fate: Fate = "checking"
    answer: Answer | None = None  # To its latest card.
    dropped: int = 0  # Later steps of its batch that went back to the proposer with it.
    lesson: str = ""  # What its card has taught Nodkey not to ask about.

    @property
    def words(self) -> list[str]:
        """For each action. No picture goes with them."""
        briefs = (in_brief(action, self.label, self.held, "a spot on the screen") for action in self.actions)
        texts = (shortened(each.text.strip()) if isinstance(each, Type) else "" for each in self.actions)
        return [f"{brief} “{text}”" if text else brief for brief, text in zip(briefs, texts, strict=True)]


class Trail:
    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify
        self.steps: deque[TrailStep] = deque(maxlen=STEPS_KEPT)

    def begin(self, actions: Listed) -> None:
        self.steps.append(TrailStep(actions))
        self._notify()

    def aimed(self, claim: Claim) -> None:
        step = self.steps[-1]
        step.label = claim.label
        step.held = claim.held
        step.answer = None

    def answered(self, answer: Answer) -> None:
        self.steps[-1].answer = answer

    def taught(self, lesson: str) -> None:
        self.steps[-1].lesson = lesson

    def reach(self, fate: Fate, dropped: int = 0) -> None:
        self.steps[-1].fate = fate
        self.steps[-1].dropped = dropped
        self._notify()

    def stop(self, status: Status, is_partly_sent: bool, dropped: int) -> None:
        """A step that is stopped between two of its actions has the status of the second."""
        is_cut_short = is_partly_sent and self.steps[-1].fate == "sending" and status != "unknown"
        self.reach("failed" if is_cut_short else status, dropped)

    def break_off(self, dropped: int) -> None:
        self.reach("unknown" if self.steps[-1].fate == "sending" else "skipped", dropped)

    def fate_of_card(self, nonce: str) -> str | None:
        """For a tap that came after another answer to the same card."""
        for step in self.steps:
            if step.answer and step.answer.nonce == nonce:
                verb = "approved" if step.answer.approves else "denied"
                sequel = _WENT_OUT.get(step.fate, _NOT_SENT) if step.answer.approves else _NOT_SENT
                return f"{step.answer.by} had already {verb} that step, {sequel}. It was: {step.words[0]}."
        return None
