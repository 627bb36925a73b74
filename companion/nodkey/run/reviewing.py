"""Gets the reviewer's opinion on a run's steps: what it is told, what is kept from it, and what it costs."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from nodkey.actions import Box, Secret
from nodkey.errors import Unavailable
from nodkey.models.providers import PlannerSettings
from nodkey.models.reviewer import Reviewer, aim_of, question
from nodkey.plain import plain
from nodkey.policy.verdict import Opinion
from nodkey.run.proposal import Actions
from nodkey.run.run import Run
from nodkey.screen import images
from nodkey.screen.frame import Frame
from nodkey.screen.ocr import Reader


class Reviewing:
    def __init__(self, run: Run, settings: PlannerSettings, reader: Reader) -> None:
        self._run, self._reader = run, reader
        self._reviewer = Reviewer(settings, run.budget.add_usage) if settings.reviewer else None
        self._secret_may_show = run.budget.steps > 0  # What an interrupted run typed is not known here.

    async def opinion(self, frame: Frame, actions: Actions, held: Sequence[str]) -> Opinion | None:
        """None if no reviewer has a say in this run."""
        run, reviewer, may_show = self._run, self._reviewer, self._secret_may_show
        self._secret_may_show |= any(isinstance(action, Secret) for action in actions)
        if reviewer is None or not run.led_by_a_model:
            return None
        secrets = run.config.secrets
        try:
            shown = await self._without_secrets(frame) if may_show and secrets.stored.names else frame
        except Unavailable as error:
            return reviewer.no_answer(f"It was not asked, since a secret may be on the screen. {error.message}")
        task, *notes = map(secrets.stored.redact, (run.origin.task, *run.dialogue.notes))
        words = secrets.stored.redact(question(task, notes, actions, held, frame))
        opinion = await reviewer.judge(words, shown, aim_of(actions))
        run.budget.check_usage()
        return replace(opinion, sentence=plain(secrets.redact(opinion.sentence, "in the reviewer's words")))

    async def close(self) -> None:
        if self._reviewer:
            await self._reviewer.close()

    async def _without_secrets(self, frame: Frame) -> Frame:
        """A field that does not hide its text shows what was typed into it."""
        stored = self._run.config.secrets.stored
        boxes = [word.box for word in await self._reader.read(frame) if stored.found_in(word.text)]
        return await asyncio.to_thread(_blacked_out, frame, boxes) if boxes else frame


def _blacked_out(frame: Frame, boxes: Sequence[Box]) -> Frame:
    pixels = images.decode(frame.jpeg)
    for box in boxes:
        pixels[images.area(images.widened(box, 4))] = 0
    return replace(frame, jpeg=images.encode(pixels))
