"""Batches that an outside agent or the operator has queued, and what became of them."""

from collections import deque
from dataclasses import dataclass

from nodkey.actions import Action
from nodkey.errors import Conflict, NotFound
from nodkey.planner import Finished, Outcome, Proposal
from nodkey.screen.watch import Look

MAX_QUEUED = 16
REMEMBERED = 32


@dataclass
class Submission:
    number: int
    reply: Proposal | Finished
    size: tuple[int, int] | None
    seen: Look | None
    outcomes: tuple[Outcome, ...] | None = None

    @property
    def actions(self) -> tuple[Action, ...]:
        return self.reply.actions if isinstance(self.reply, Proposal) else ()


class Inbox:
    def __init__(self) -> None:
        self.queued: deque[Submission] = deque()
        self.recent: deque[Submission] = deque(maxlen=REMEMBERED)
        self.seen: Look | None = None

    def submit(self, reply: Proposal | Finished, size: tuple[int, int] | None = None) -> Submission:
        if len(self.queued) >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} batches are already waiting.", code="queue_full", retryable=True)
        submission = Submission(self.recent[-1].number + 1 if self.recent else 1, reply, size, self.seen)
        self.seen = None  # A look vouches for one batch, which then changes the screen itself.
        self.queued.append(submission)
        self.recent.append(submission)
        return submission

    def find(self, number: int) -> Submission:
        for submission in self.recent:
            if submission.number == number:
                return submission
        raise NotFound(f"There is no batch {number} among this run's latest {REMEMBERED}.")

    def drop_queued(self) -> None:
        """Nothing that was queued before a disarm is sent after it."""
        while self.queued:
            submission = self.queued.popleft()
            submission.outcomes = (Outcome("skipped", "The run was paused or ended."),) * len(submission.actions)
