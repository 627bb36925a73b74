"""Replays a routine, finding each of its targets by text. It needs no model, key or network."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import assert_never

from nodkey.actions import (
    MAX_BATCH,
    Action,
    Box,
    Click,
    Input,
    Point,
    Screenshot,
    Secret,
    Type,
    Wait,
    Zoom,
    parse_action,
)
from nodkey.errors import Invalid
from nodkey.planner import Finished, Observation, Outcome, Planner, PlannerError, Proposal, Reply, Usage
from nodkey.routines import anchors, placeholders
from nodkey.routines.anchors import Lost
from nodkey.routines.file import Routine, Step
from nodkey.screen import Baseline
from nodkey.screen.frame import Frame
from nodkey.screen.ocr import Reader, Word, find

POLL_SECONDS = 0.5
ANCHOR_SECONDS = 10
PATIENCE_SECONDS = {"wait_for": 30, "wait_for_change": 30, "expect": 3}
MAX_RETRIES = 5
REMEMBERED_PICTURES = 8

STOPS = {
    "invalid": "cannot be done on this computer",
    "refused": "was refused by policy",
    "denied": "was denied",
    "changed": "met a screen that keeps changing",
    "failed": "was cut short",
    "unknown": "may or may not have reached the computer",
}


class RoutinePlanner:
    def __init__(
        self,
        routine: Routine,
        parameters: Mapping[str, str],
        reader: Reader,
        hand_over: Callable[[str], Awaitable[Planner]] | None = None,
    ) -> None:
        self._title, self._steps = routine.title, routine.steps
        self._values = routine.values(parameters)
        self._reader = reader
        self._hand_over = hand_over
        self._model: Planner | None = None
        self._next = 0
        self._proposed: list[int] = []  # The step behind each action of the last proposal.
        self._retries = 0
        self._cautions: dict[str, None] = {}  # They put the next input to the operator, whatever the policy allows.
        self._waiting_since: float | None = None
        self._before: Frame | None = None  # The screen as the previous step found it.
        self._pictures: dict[str, Sequence[Word]] = {}

    @property
    def usage(self) -> Usage:
        return self._model.usage if self._model else Usage()

    async def plan(self, observation: Observation) -> Reply:
        if self._model:
            return await self._model.plan(observation)
        self._account(observation.outcomes)
        if observation.notes:
            if self._hand_over:
                return await self._give_up(self._hand_over, "The operator sent a note.", observation)
            if self._next == len(self._steps):
                return Finished("The routine has no steps left, and cannot follow a note. Start a new task for it.")
            self._cautions["A routine cannot follow your note, and goes on as written."] = None
        frame = observation.frame
        try:
            return await self._advance(frame)
        except Lost as lost:
            step = self._steps[self._next]
            if self._waiting_since is None:
                self._waiting_since = frame.grabbed_at
            patience = PATIENCE_SECONDS.get(step.verb, ANCHOR_SECONDS) if step.seconds is None else step.seconds
            if frame.grabbed_at - self._waiting_since < patience:
                return Proposal((Wait(seconds=POLL_SECONDS),), self._label(self._next))
            why = f"{self._label(self._next)}. {lost.message}"
            # An expectation is the owner's own check of the result, which no model may talk its way past.
            if self._hand_over and not step.expect:
                return await self._give_up(self._hand_over, why, observation)
            raise PlannerError(f"The routine stopped. {why}", code=lost.code) from None

    async def close(self) -> None:
        if self._model:
            await self._model.close()

    def _account(self, outcomes: Sequence[Outcome]) -> None:
        proposed, self._proposed = self._proposed, []
        if any(outcome.status == "skipped" for outcome in outcomes):
            self._waiting_since = None  # Time spent paused is not time spent waiting.
        for index, outcome in zip(proposed, outcomes, strict=False):
            if outcome.status == "done":
                self._next, self._retries, self._cautions = index + 1, 0, {}
            elif outcome.status == "changed" and self._retries < MAX_RETRIES:
                self._retries += 1
            elif outcome.status != "skipped":
                message = f"The routine stopped. {self._label(index)}. It {STOPS[outcome.status]}. {outcome.detail}"
                raise PlannerError(message.strip(), code=f"routine_{outcome.status}")
        if proposed and self._next <= proposed[-1] and not self._steps[self._next].anchor:
            self._cautions["This step was interrupted. Check that the keys will go to the right place."] = None

    async def _advance(self, frame: Frame) -> Reply:
        while self._next < len(self._steps):
            step = self._steps[self._next]
            action = await self._attempt(step, frame)
            self._before, self._waiting_since = frame, None
            if action:
                return self._propose(action)
            self._next += 1
        read = "".join(f" {step.into}: {self._values[step.into]}." for step in self._steps if step.into)
        return Finished(f'The routine "{self._title}" ran to its end.{read}')

    def _propose(self, first: Action) -> Proposal:
        actions, self._proposed = [first], [self._next]
        if _typing_may_follow(first):
            for index in range(self._next + 1, min(len(self._steps), self._next + MAX_BATCH)):
                if self._steps[index].verb not in ("type", "secret"):
                    break
                if action := self._keys(self._steps[index]):
                    actions.append(action)
                    self._proposed.append(index)
        return Proposal(tuple(actions), self._label(self._next), tuple(self._cautions))

    async def _attempt(self, step: Step, frame: Frame) -> Action | None:
        """The step's input, or None if it needs none and is now done. Raises Lost while the screen is not ready."""
        if step.wait_for_change:
            self._before = self._before or frame
            if await asyncio.to_thread(_same, self._before, frame):
                raise Lost("The screen did not change.", code="screen_unchanged")
            return None
        if not step.anchor:
            return self._keys(step)
        words, text = await self._read(frame), self._fill(step.anchor)
        if (step.wait_for or step.expect) and find(words, text):
            return None
        box = anchors.locate(words, text, self._fill(step.near))
        x, y = point = _shifted(box, step.offset or (0, 0), frame)
        if step.into:
            self._values[step.into] = anchors.text_at(words, point) if step.offset else anchors.text_after(words, box)
            return None
        if step.hover:
            return _action(type="move", x=x, y=y)
        if step.scroll:
            return _action(type="scroll", x=x, y=y, dx=step.right, dy=step.down, modifiers=step.modifiers)
        return _action(type="click", x=x, y=y, button=step.button, count=step.count, modifiers=step.modifiers)

    def _keys(self, step: Step) -> Action | None:
        if step.press:
            return _action(type="key", keys=step.press, repeat=step.repeat)
        if step.secret:
            return _action(type="secret", name=step.secret)
        text = self._fill(step.type)
        return _action(type="type", text=text) if text else None

    async def _read(self, frame: Frame) -> Sequence[Word]:
        if frame.digest not in self._pictures:
            self._pictures[frame.digest] = await self._reader.read(frame)
            if len(self._pictures) > REMEMBERED_PICTURES:
                del self._pictures[next(iter(self._pictures))]
        return self._pictures[frame.digest]

    async def _give_up(self, hand_over: Callable[[str], Awaitable[Planner]], why: str, seen: Observation) -> Reply:
        labels = await asyncio.to_thread(lambda: [*map(self._label, range(len(self._steps)))])
        done, left = ("\n".join(part) or "Nothing." for part in (labels[: self._next], labels[self._next :]))
        self._model = await hand_over(f'The routine "{self._title}" stopped. {why}\nDone:\n{done}\nLeft:\n{left}')
        return await self._model.plan(Observation(seen.frame, (), seen.notes, seen.pointer))

    def _fill(self, template: str | None) -> str:
        return placeholders.fill(template or "", self._values)

    def _label(self, index: int) -> str:
        step = self._steps[index]
        template = step.anchor or step.type or ""
        unread = {name: f"{{{name}}}" for name in placeholders.names(template)}
        subject = step.press or step.secret or placeholders.fill(template, unread | self._values)
        what = step.verb.replace("_", " ") + (f' "{subject}"' if subject else "")
        return f"Step {index + 1} of {len(self._steps)}: {what}"


def _action(**fields: object) -> Action:
    try:
        return parse_action(fields)
    except Invalid as error:
        raise PlannerError(f"The routine stopped. {error.message}", code="routine_invalid") from None


def _typing_may_follow(action: Action) -> bool:
    """Whether it can be proposed with this action, with no look at the screen between them."""
    match action:
        case Click() | Type() | Secret():
            return True
        case Input() | Wait() | Screenshot() | Zoom():
            return False
        case _:
            assert_never(action)


def _shifted(box: Box, offset: Point, frame: Frame) -> Point:
    point = box.centre[0] + offset[0], box.centre[1] + offset[1]
    if not Box(0, 0, frame.width, frame.height).contains(point):
        raise Lost("Its offset leads off the screen.")
    return point


def _same(before: Frame, now: Frame) -> bool:
    comparison = Baseline.from_images([before.jpeg]).compare(now.jpeg)
    return comparison.same or comparison.caret_like
