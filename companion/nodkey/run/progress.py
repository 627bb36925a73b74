"""Notices when a model gets nowhere. Whatever its turn does, it achieves something only if the screen shows news."""

import asyncio
from collections.abc import Callable, Sequence

from nodkey.core.actions import Action, Box, PassiveAction, Point, Type, Wait
from nodkey.core.frame import Frame
from nodkey.core.setting_names import setting
from nodkey.gate import halts
from nodkey.screen.recent_screens import RecentScreens
from nodkey.screen.watch import Look

ADVICE = (
    "Your last {turns} turns achieved nothing that can be seen: the screen stayed as it was, or only went back to what "
    "it had shown before. Unless you have good reason to wait, try another way, ask the operator, or finish and say "
    "what is in the way. If this goes on, the run will be paused."
)
NO_PROGRESS = halts.pause(
    "no_progress",
    "The model is getting nowhere: turn after turn, the screen has shown nothing new. Send it a note and resume, or "
    f"cancel. If the task is like that, raise {setting('limits', 'idle_turns')}.",
)
_ADVISE_AT_SHARE = 3 / 8  # The share of the limit at which the model is advised.
_MAX_TURN_WEIGHT = 3


class ProgressMonitor:
    def __init__(self, limit: int, ignored: Callable[[Frame], tuple[Box, ...]]) -> None:
        self._limit = limit
        self._ignored = ignored
        self._recent_screens = RecentScreens()
        self._looked_at: Look | None = None
        self._texts: set[int] = set()
        self._news = False
        self._waiting = False
        self._turn_weight = 0.0  # What the turn under way will count as, if it brings no news.
        self._idle_weight = 0.0
        self._turns = 0
        self.advice = ""  # What the model is told with its next observation.

    def begin(self, actions: Sequence[Action]) -> None:
        """A long batch counts for more. Waiting, or text that is new, may work unseen, and counts for less."""
        inputs = sum(not isinstance(action, PassiveAction) for action in actions)
        texts = {hash(action.text) for action in actions if isinstance(action, Type)}
        self._waiting = not inputs and any(isinstance(action, Wait) for action in actions)
        unseen = self._waiting or texts - self._texts
        self._turn_weight = 0.5 if unseen else min(max(inputs / 4, 1), _MAX_TURN_WEIGHT)
        self._texts |= texts

    async def see(self, look: Look, pointer: Point | None) -> None:
        if look is self._looked_at:
            return
        self._looked_at = look
        # To one who waits, a growing bar or log is news. A spinner or a clock never is.
        moving = [each.box for each in look.moving if not (self._waiting and each.kind in ("bar", "table"))]
        moving += self._ignored(look.frame)
        self._news |= await asyncio.to_thread(self._recent_screens.is_new, look.frame, pointer, moving)

    def end(self) -> bool:
        """Whether to pause, which is never before the model has been told. A resumed run has the whole limit again."""
        weight = self._turn_weight
        news = self._news
        told = bool(self.advice)
        self._turn_weight = 0
        self._news = False
        if news:
            self.forgive()
        if news or not weight:
            return False
        self._idle_weight += weight
        self._turns += 1
        if told or self._idle_weight >= _ADVISE_AT_SHARE * self._limit:
            self.advice = ADVICE.format(turns=self._turns)
        stuck = told and self._idle_weight >= self._limit
        if stuck:
            self._idle_weight = 0
        return stuck

    def forgive(self) -> None:
        self._idle_weight = 0
        self._turns = 0
        self._turn_weight = 0
        self.advice = ""
