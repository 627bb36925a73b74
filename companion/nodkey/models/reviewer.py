"""Asks a second model about one frame's steps. Each request stands alone, so that no screen speaks in the next."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from typing import cast

import cv2
import numpy as np

from nodkey.config.providers import PlannerSettings
from nodkey.core.actions import Point, Type
from nodkey.core.errors import Invalid, NodkeyError
from nodkey.core.frame import Frame
from nodkey.core.planner import Usage
from nodkey.core.setting_names import setting
from nodkey.gate.claim import Claim
from nodkey.models.batch import JPEG_QUALITY
from nodkey.models.conversation import short
from nodkey.models.dialect import Endpoint, Json
from nodkey.models.providers import PROVIDERS, for_reviewer, open_endpoint
from nodkey.policy.verdict import Finding, Opinion
from nodkey.policy.wording import describe
from nodkey.screen import images

SENTENCE_CHARACTERS = 300
LATEST_NOTES = 20
_MAGENTA = (255, 0, 255)
_RING_RADIUS = 22
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_ANSWER = re.compile(
    r"(?:[*`]*(?:step )?(?P<step>\d{1,3})[.):][*`]* *)?"
    r"[*`]*(?P<finding>ordinary|consequential|off[ -]the[ -]task)"
    r"[*`]*(?: *[:.—–]| +-)[*`]* *(?P<sentence>\w.*|[\"“'`].+)",
    re.IGNORECASE,
)
_LATER = re.compile(r"[*`]*(?:step )?\d{1,3}[.):][*` ]*later\b", re.IGNORECASE)
_NO_VERDICT = "Its reply was not a verdict and one sentence for each step."
_ANOTHER_VERDICT = re.compile(r"(consequential|off[ -]the[ -]task)\W*:", re.IGNORECASE)

Path = Sequence[Point]  # Where one step points. Keys point nowhere.


class Reviewer:
    def __init__(self, settings: PlannerSettings, spend: Callable[[Usage], None]) -> None:
        assert settings.reviewer
        self._provider = settings.reviewer.provider
        self._seconds = settings.reviewer.seconds
        self._settings = for_reviewer(settings)
        self._spend = spend
        self._endpoint: Endpoint | None = None
        self._name: str = settings.reviewer.provider

    async def judge(self, words: str, frame: Frame, aims: Sequence[Path]) -> dict[int, Opinion]:
        """The opinions by their steps' places, from 1. The first step always has one. `aims` has a path for each."""
        try:
            if self._endpoint is None:
                self._endpoint = await open_endpoint(self._provider, self._settings, self._seconds)
                proxied = self._settings.proxy and not self._settings.proxy.bypass
                behind = self._endpoint.service.provider
                self._name = f"{behind} by proxy" if proxied else getattr(self._settings, behind).model
            async with asyncio.timeout(self._seconds):
                answers = parse(await self._ask(self._endpoint, words, frame, aims))
            return {place: Opinion(self._name, *answer) for place, answer in answers.items()}
        except TimeoutError:
            return {
                1: self.no_answer(f"It took over {self._seconds:g} s. Raise {setting('planner.reviewer', 'seconds')}.")
            }
        except NodkeyError as error:
            return {1: self.no_answer(error.message)}

    def no_answer(self, why: str) -> Opinion:
        return Opinion(self._name, "no answer", short(why, SENTENCE_CHARACTERS))

    async def close(self) -> None:
        if self._endpoint:
            await self._endpoint.close()

    async def _ask(self, endpoint: Endpoint, words: str, frame: Frame, aims: Sequence[Path]) -> str:
        dialect = PROVIDERS[endpoint.service.provider]
        history: list[Json] = []
        dialect.extend(history, (), words, await asyncio.to_thread(_marked, frame, aims, dialect.IMAGE_SIZE))
        reply = await endpoint.send(history, "reviewer")
        tokens = dialect.tokens(reply)
        self._spend(Usage(sum(tokens), endpoint.service.price.of(tokens, dialect.CACHE_WRITE_FACTOR)))
        return dialect.words(reply)


def question(task: str, notes: Sequence[str], steps: Sequence[Claim], frame: Frame) -> str:
    """The question leaves out all of the planner's own words. Each text is quoted, lest it pose as a section."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def in_words(step: Claim) -> str:
        return ". ".join(
            f"Type {quoted(each.text)}" if isinstance(each, Type) else describe(each, None, step.held)
            for each in step.actions
        )

    asked = [place for place, step in enumerate(steps, 1) if not step.verdict.needs_no_review]
    lines = [
        f"The owner's task: {quoted(task)}",
        *(f"The owner's note: {quoted(each)}" for each in notes[-LATEST_NOTES:]),
        f"The steps, on a screen of {frame.width}x{frame.height}. In a text, \\n is Enter and \\t is Tab.",
        *(f"{place}. {in_words(step)}" for place, step in enumerate(steps, 1)),
        f"Judge these: {', '.join(map(str, asked))}",
    ]
    return "\n".join(lines)


def parse(answer: str) -> dict[int, tuple[Finding, str]]:
    """Every line must begin with a verdict on a step of its own. A verdict is never looked for in other words."""
    answers: dict[int, tuple[Finding, str]] = {}
    for line in filter(None, map(str.strip, answer.split("\n"))):
        if _LATER.match(line):
            continue
        found = _ANSWER.fullmatch(line)
        if not found or _ANOTHER_VERDICT.search(found["sentence"]) or (place := int(found["step"] or 1)) in answers:
            raise Invalid(_NO_VERDICT)
        finding = found["finding"].lower().replace("-", " ")
        answers[place] = cast(Finding, finding), short(found["sentence"], SENTENCE_CHARACTERS)
    if 1 not in answers:
        raise Invalid(_NO_VERDICT)
    return answers


def _marked(frame: Frame, aims: Sequence[Path], size: tuple[int, int]) -> Frame:
    small = images.fit(frame, *size, JPEG_QUALITY)
    if not any(aims):
        return small
    pixels = images.decode(small.jpeg)
    for place, aim in enumerate(aims, 1):
        if not aim:
            continue
        path = (np.array(aim) * small.width / frame.width).astype(np.int32)
        cv2.polylines(pixels, [path], False, _MAGENTA, 2)
        for x, y in path[[0, -1]].tolist():
            cv2.circle(pixels, (x, y), _RING_RADIUS, _MAGENTA, 2, cv2.LINE_AA)
            cv2.putText(pixels, str(place), (x + _RING_RADIUS, y - _RING_RADIUS // 2), _FONT, 0.6, _MAGENTA, 2)
    return Frame(images.encode(pixels, JPEG_QUALITY), small.width, small.height, frame.grabbed_at)
