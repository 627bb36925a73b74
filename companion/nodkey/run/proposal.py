"""What a batch was proposed on, and how one of its steps says that it was not done."""

from dataclasses import dataclass, replace

from nodkey.core.actions import Choose, InputAction, Type
from nodkey.core.planner import Outcome
from nodkey.scene.scenes import Scene
from nodkey.screen.watch import Look

Actions = tuple[InputAction, ...]
Listed = Actions | tuple[Choose]

EXPECT_SECONDS = 5  # For a program to open what an earlier step of the batch asked for.
INTERRUPTED = Outcome("skipped", "The run was paused or ended.")


@dataclass(frozen=True)
class ProposalContext:
    """All of this is the proposer's own word, and none of it can approve anything."""

    arming: int
    size: tuple[int, int] | None  # Of the frame that the batch was validated for. None if blind.
    seen: Look | None = None  # None if the proposer never saw the whole screen.
    must_hold: bool = False  # The step expects this very screen, as nothing in its batch came before.
    notes_read: int = 0
    reason: str = ""
    warnings: tuple[str, ...] = ()
    seen_scene: Scene | None = None  # Of `seen`, once the batch has begun.
    batch: int = 0  # The batch's number in the run.
    later: tuple[Listed, ...] = ()  # The steps that follow this one.
    is_a_held_enter: bool = False  # The step is what was left of one that stopped before its Enter.


class NotDone(Exception):
    """The step stopped at the action with this index. Those before it were done."""

    def __init__(self, outcome: Outcome, index: int = 0) -> None:
        self.outcome = outcome
        self.index = index


class HeldAtEnter(NotDone):
    """The step stopped before an Enter, as the text has not arrived as it was typed, or where it was meant to."""

    def __init__(self, outcome: Outcome, index: int, actions: Actions) -> None:
        super().__init__(outcome, index)
        held = actions[index]
        self._typed = outcome.characters_sent or 0
        enter = Type(text=held.text[self._typed :], **held.declaration()) if isinstance(held, Type) else held
        self.rest = enter, *actions[index + 1 :]

    def ended_by(self, stop: NotDone) -> NotDone:
        """What became of the whole step, now that its rest was not done."""
        later = stop.outcome
        if stop.index:
            return NotDone(later, self.index + stop.index)
        detail = f"{self.outcome.detail} The Enter: {later.status}. {later.detail}".strip()
        if not self._typed or later.status == "unknown":
            return NotDone(replace(later, detail=detail), self.index)
        sent = self._typed + (later.characters_sent or 0)
        return NotDone(Outcome("failed", detail, None, later.changed, sent, later.cause or later.status), self.index)
