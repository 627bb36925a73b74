"""Finds what each step did: where the screen changed, and whether a text arrived as it was typed."""

import asyncio
import time

from nodkey.core.actions import InputAction, Point, Type
from nodkey.core.frame import Frame
from nodkey.policy.kinds import commits, presses
from nodkey.policy.steps import Step
from nodkey.policy.wording import shortened
from nodkey.run.batch_outcomes import BatchOutcomes
from nodkey.run.claims import StepDraft
from nodkey.run.reading.aims import legible
from nodkey.run.run import Run
from nodkey.scene import indentation
from nodkey.scene.scenes import Scene
from nodkey.screen import images
from nodkey.screen.capture import Capture
from nodkey.screen.difference import TILE
from nodkey.screen.frozen_picture import FrozenPictureCheck
from nodkey.screen.watch import Look

LATE_SECONDS = 1.0
LATE_TEXT_SECONDS = 3.0  # Many keys rightly show nothing, but a text nearly always shows.
LATE_ANSWER_SECONDS = 2.0  # From a step that commits something to the program's word on how that went.


class StepEffects:
    def __init__(self, run: Run, capture: Capture) -> None:
        self._run = run
        self._capture = capture
        self._frozen_check = FrozenPictureCheck()

    async def warnings(self) -> tuple[str, ...]:
        """The warnings for the next step's card."""
        return await self._frozen_check.warnings(self._capture)

    async def note(self, step: Step, look: Look, pointer_was: Point | None, batch: BatchOutcomes) -> Scene:
        """Notes the changes of a step that went out whole, and left this look."""
        scene = await asyncio.shield(self._run.scene(look))  # A pause must not cut it short.
        self._frozen_check.note(bool(scene.changed), look.frame, pointer_was, self._run.sender.hid_state.pointer)
        batch.changed(step, scene.changed)
        return scene

    async def comes_late(self, sent: StepDraft, look: Look, scene: Scene, is_last: bool) -> bool:
        """Whether a slow program answers after all. Told nothing of that, a planner would go on, or try again."""
        run = self._run
        seconds = 0 if scene.changed else max(map(_patience, sent.compiled.actions))
        if is_last and sent.commits_something and not scene.new:
            seconds = max(seconds, run.sender.last_input_at + LATE_ANSWER_SECONDS - time.monotonic())
        if seconds <= 0 or not look.rested:
            return False
        return bool(await run.watcher.changes_within(await run.watcher.baseline(look), seconds))

    async def read_back(self, step: Step, sent: StepDraft, scene: Scene, batch: BatchOutcomes) -> None:
        """Tells the proposer what is amiss, so that it can mend that before the owner is asked."""
        uncommitted = self._run.uncommitted
        if doubts := await uncommitted.catch_up(scene, sent.moving, self._next_frame):
            batch.remark(step.sources[-1], self._run.tell_mistyped(doubts))
        for source, text in batch.texts_ended_by(step):
            changed = batch.outcomes[source].changed
            if not (changed and indentation.is_indented(text)):
                continue
            words = await legible(scene, images.widened(images.union(changed), 2 * TILE))
            if line := await asyncio.to_thread(indentation.overindented, text, words):
                finding = f'The line "{shortened(line)}" stands further to the right than it was typed'
                uncommitted.note_finding(finding)
                batch.remark(source, self._run.tell_mistyped(f"{finding}. The program seems to indent by itself"))

    async def _next_frame(self) -> Frame:
        return await self._capture.next(time.monotonic())


def _patience(action: InputAction) -> float:
    if isinstance(action, Type):
        return LATE_TEXT_SECONDS if action.text.strip() else 0  # An empty line only moves the caret.
    return LATE_SECONDS if commits(action) or presses(action) else 0
