"""Replays a routine: on a screen that differs it does the right thing, or stops and says why. It needs no model."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence

from nodkey.access.trusts import ReplayTrust, Trust
from nodkey.core.actions import MAX_BATCH, Action, Click, Move, Secret, Type, Wait
from nodkey.core.planner import Finished, Observation, Outcome, Planner, PlannerError, Proposal, Reply, Usage
from nodkey.gate.scopes import RoutineScope
from nodkey.policy.steps import split
from nodkey.routines import stops
from nodkey.routines.anchors import NotOnScreen, Reading
from nodkey.routines.file import Routine
from nodkey.routines.steps import StepResolver
from nodkey.scene.scenes import Scene, Scenes

POLL_SECONDS = 0.5
ANCHOR_SECONDS = 10
PATIENCE_SECONDS = dict.fromkeys(("wait_for", "wait_for_change"), 30) | dict.fromkeys(("expect", "gone"), 3)
MAX_RETRIES = 5

STOPS = {
    "invalid": "cannot be done on this computer",
    "refused": "was refused by policy",
    "denied": "was denied",
    "changed": "met a screen that keeps changing",
    "failed": "was cut short",
    "unknown": "may or may not have reached the computer",
}
INTERRUPTED = "This step was interrupted. Check that the keys will go to the right place."
NO_CHECK = "It has no check of its result."

HandOver = Callable[[str], Awaitable[Planner]]


class RoutinePlanner:
    def __init__(
        self,
        routine: Routine,
        parameters: Mapping[str, str],
        scenes: Scenes,
        hand_over: HandOver | None = None,
        *,
        only_on_request: bool = False,
        asks: bool = False,
        trust: ReplayTrust | None = None,
    ) -> None:
        """If it `asks`, a stop is a question to the owner, and otherwise the end of the run."""
        values = routine.values(parameters)
        self._title = routine.titled(values)
        self._steps = routine.steps
        self._resolver = StepResolver(values)
        self._scenes = scenes
        self._hand_over = hand_over
        self._automatic_hand_over = None if only_on_request else hand_over
        self._asks = asks
        self._trust = trust
        self._model: Planner | None = None
        self._next = 0
        self._typed = 0  # Characters of the next step that have gone out.
        # For each action, its step. If it types only a part of that step, also where that part ends; otherwise 0.
        self._proposed: list[tuple[int, int]] = []
        self.due = RoutineScope(())  # The proposed steps, as the file has them. A trust covers no others.
        self._invalid_step: int | None = None  # A step that must be proposed apart from those before it.
        self._retries = 0
        self._moved_aside_for: int | None = None  # The step for which the pointer was moved aside.
        self._cautions: dict[str, None] = {}  # A caution puts the next input to the operator, whatever the policy.
        self.remarks: list[str] = []  # For the review.
        self._waiting_since: float | None = None
        self._stopped = ""  # Why the routine stopped, until the owner has said how to go on.

    @property
    def usage(self) -> Usage:
        return self._model.usage if self._model else Usage()

    @property
    def readings(self) -> dict[str, Reading]:
        return self._resolver.readings

    def caution(self, words: str) -> None:
        """Puts the next input to the owner, with these words."""
        self._cautions[words] = None

    def trust(self) -> Trust | None:
        """The owner's trust, for as long as it holds for this replay."""
        return self._trust.trust() if self._trust else None

    async def plan(self, observation: Observation) -> Reply:
        if self._model:
            return await self._model.plan(observation)
        if self._stopped:
            reply = await self._follow_answer(observation)
            if reply:
                return reply
        if failure := self._note_outcomes(observation.outcomes):
            return self._stop(*failure)
        if observation.notes:
            self._end_trust()
            if self._automatic_hand_over:
                return await self._pass_to_model(self._automatic_hand_over, "The operator sent a note.", observation)
            if self._next == len(self._steps):
                return Finished("The routine has no steps left, and cannot follow a note. Start a new task for it.")
            self.caution(stops.CANNOT_FOLLOW)
        try:
            return await self._advance(await self._scenes.read(observation.frame))
        except NotOnScreen as miss:
            step = self._steps[self._next]
            now = observation.frame.grabbed_at
            if move := await self._move_aside():
                return move
            if self._waiting_since is None:
                self._waiting_since = now
            patience = PATIENCE_SECONDS.get(step.verb, ANCHOR_SECONDS) if step.seconds is None else step.seconds
            if now - self._waiting_since < patience:
                return Proposal((Wait(seconds=POLL_SECONDS),), self._words(self._next))
            why = f"{self._label(self._next)}. {miss.message}"
            # A check of the result is the owner's own, which no model may talk its way past.
            if self._automatic_hand_over and not step.checks_the_result:
                return await self._pass_to_model(self._automatic_hand_over, why, observation)
            return self._stop(why, miss.code)

    async def close(self) -> None:
        if self._model:
            await self._model.close()

    def _stop(self, why: str, code: str) -> Reply:
        self._end_trust()
        if not self._asks or code in ("routine_denied", "routine_refused"):
            raise PlannerError(f"{stops.STOPPED} {why}", code=code)
        self._stopped = why
        return stops.question(why, bool(self._hand_over))

    async def _follow_answer(self, seen: Observation) -> Reply | None:
        """Do as the owner answered at a stop. Returns None if the routine goes on."""
        why = self._stopped
        choice = (seen.answer or "").strip().casefold()
        if choice == stops.HAND_OVER and self._hand_over:
            return await self._pass_to_model(self._hand_over, why, seen)
        if choice in (stops.SKIP, stops.DONE):
            how = "skipped" if choice == stops.SKIP else "done by hand"
            self.remarks.append(f"This was {how}: {self._words(self._next)}.")
            self._cautions = {f"The step before was {how}. Check that this one still makes sense.": None}
            self._next += 1
            self._typed = 0
            self._resolver.accept(await self._scenes.read(seen.frame))
        elif choice != stops.RETRY:
            return stops.follow_by_hand(seen, self._words(self._next), stops.question(why, bool(self._hand_over)))
        self._stopped = ""
        self._waiting_since = None
        self._retries = 0
        return None

    def _note_outcomes(self, outcomes: Sequence[Outcome]) -> tuple[str, str] | None:
        """Move past what went out. If the routine cannot go on, returns why and the code for that."""
        proposed = self._proposed
        self._proposed = []
        self.due = RoutineScope(())
        for (index, _), outcome in zip(proposed[1:], outcomes[1:], strict=False):
            if outcome.status == "invalid" and outcomes[0].status == "skipped":
                self._invalid_step = index  # Nothing was sent. A routine stops only at the step that is next.
                return None
        if any(outcome.status == "skipped" for outcome in outcomes):
            self._waiting_since = None  # Time spent paused is not time spent waiting.
        for (index, typed_up_to), outcome in zip(proposed, outcomes, strict=False):
            step = self._steps[index]
            status = outcome.cause or outcome.status
            typed = outcome.characters_sent
            if status == "done":
                self._next = index if typed_up_to else index + 1
                self._typed = typed_up_to
                self._retries = 0
                self._cautions = {}
                self._resolver.sent(step)
                continue
            if typed:
                self._typed += typed
                self._retries = 0
                self._resolver.sent(step)
            # Keys that were held back are checked afresh if the routine knows their surroundings.
            if not self._steps[self._next].anchor and not (status == "changed" and step.sees):
                self._cautions[INTERRUPTED] = None
            may_go_on = status == "changed" or (status == "failed" and typed is not None)
            if may_go_on and self._retries < MAX_RETRIES:
                self._retries += 1
            elif status != "skipped":
                return f"{self._label(index)}. It {STOPS[status]}. {outcome.detail}".strip(), f"routine_{status}"
        return None

    async def _advance(self, scene: Scene) -> Reply:
        while self._next < len(self._steps):
            step = self._steps[self._next]
            action = await self._resolver.attempt(step, scene, self._typed)
            self._waiting_since = None
            if action:
                move = await self._move_aside() if self._resolver.doubts else None
                return move or self._propose(action)
            self._next += 1
            self._typed = 0
            if self._next == len(self._steps):
                self.remarks += self._resolver.doubts
        if self._steps[-1].sends_input:
            self.remarks.append(NO_CHECK)
        values = self._resolver.values
        read = [f"{step.into}: {values[step.into]}." for step in self._steps if step.into and step.into in values]
        sentences = [f'The routine "{self._title}" ran to its end.', *self.remarks, *read]
        return Finished(" ".join(sentences))

    async def _move_aside(self) -> Proposal | None:
        """Once for each step, which is then checked afresh."""
        if self._moved_aside_for == self._next:
            return None
        point = await asyncio.to_thread(self._resolver.pointer_aside, self._steps[self._next])
        if point is None:
            return None
        self._moved_aside_for = self._next
        move = Move(x=point[0], y=point[1])
        return Proposal((move,), f"{self._words(self._next)}. The pointer or its tooltip may be hiding it.")

    def _propose(self, first: Action) -> Proposal:
        actions = [first]
        sources = [self._next]
        for index in range(self._next + 1, min(len(self._steps), self._next + MAX_BATCH)):
            step = self._steps[index]
            if not (step.type or step.secret or step.press) or step.sees is not None or index == self._invalid_step:
                break
            if action := self._resolver.keys(step):
                # Typing may follow with no look between, and so may keys that were recorded as one step.
                as_one = self._steps[self._next].sees is not None and len([*split([*actions, action])]) == 1
                if not (as_one or (isinstance(actions[-1], Click | Type | Secret) and not step.press)):
                    break
                actions.append(action)
                sources.append(index)
        self._proposed = [(index, 0) for index in sources]
        if self.trust():  # Nobody looks between a trusted routine's lines, so the replay must.
            whole = actions
            actions = [*next(split(actions)).actions]
            self._proposed = self._proposed[: len(actions)]
            last = len(actions) - 1
            line = actions[last]
            if isinstance(line, Type) and line != whole[last]:
                already_typed = self._typed if last == 0 else 0
                self._proposed[last] = sources[last], already_typed + len(line.text)
        written = (self._resolver.written(self._steps[index], index) for index, _ in self._proposed)
        self.due = RoutineScope(tuple(filter(None, written)))
        return Proposal(tuple(actions), self._words(self._next), (*self._cautions, *self._resolver.doubts))

    def _end_trust(self) -> None:
        if self._trust:
            self._trust.end()

    async def _pass_to_model(self, hand_over: HandOver, why: str, seen: Observation) -> Reply:
        self._end_trust()
        labels = await asyncio.to_thread(lambda: [*map(self._label, range(len(self._steps)))])
        done, left = ("\n".join(part) or "Nothing." for part in (labels[: self._next], labels[self._next :]))
        typed = [f"The first {self._typed} characters of that step were typed."] if self._typed else []
        lead = " ".join([f'The routine "{self._title}" stopped.', why, *typed, *self.remarks])
        self._model = await hand_over(f"{lead}\nDone:\n{done}\nLeft:\n{left}")
        return await self._model.plan(Observation(seen.frame, (), seen.notes, seen.pointer))

    def _label(self, index: int) -> str:
        return f"Step {index + 1} of {len(self._steps)}: {self._words(index)}"

    def _words(self, index: int) -> str:
        """The step's words with no number, since a card has the run's own."""
        return self._steps[index].words(self._resolver.values)
