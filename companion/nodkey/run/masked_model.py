"""All that a run tells a model passes here, since it goes on to the model's provider."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Self

from nodkey.core.frame import Frame
from nodkey.core.planner import Anticipating, Brief, Observation, Outcome, Planner, Reply, Usage
from nodkey.run.config import RunConfig


class MaskedModel:
    def __init__(self, model: Planner, config: RunConfig) -> None:
        self._model = model
        self._redact = config.secrets.stored.redact
        self._safe = config.reader.safe

    @classmethod
    async def open(cls, open_model: Callable[[Brief], Awaitable[Planner]], brief: Brief, config: RunConfig) -> Self:
        redact = config.secrets.stored.redact
        files = tuple(replace(file, name=redact(file.name), text=redact(file.text)) for file in brief.files)
        safe = replace(brief, task=redact(brief.task), summary=redact(brief.summary), files=files)
        return cls(await open_model(safe), config)

    @property
    def usage(self) -> Usage:
        return self._model.usage

    def anticipate(self, frame: Frame) -> None:
        if isinstance(self._model, Anticipating):
            self._model.anticipate(frame)  # Anticipating sends nothing to the provider.

    async def plan(self, seen: Observation) -> Reply:
        safe = replace(
            seen,
            frame=await self._safe(seen.frame),
            outcomes=tuple([await self._safe_outcome(each) for each in seen.outcomes]),
            notes=tuple(map(self._redact, seen.notes)),
            answer=seen.answer and self._redact(seen.answer),
        )
        return await self._model.plan(safe)

    async def close(self) -> None:
        await self._model.close()

    async def _safe_outcome(self, outcome: Outcome) -> Outcome:
        frame = await self._safe(outcome.frame) if outcome.frame else None
        return replace(outcome, detail=self._redact(outcome.detail), frame=frame)
