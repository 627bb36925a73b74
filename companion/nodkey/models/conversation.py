"""The planner behind every model: one conversation at a time, started again from a summary when it grows."""

import asyncio
from collections.abc import Sequence

from nodkey.core.actions import PassiveAction
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.planner import Brief, Finished, Observation, PlannerError, Proposal, Question, Reply, Usage
from nodkey.core.prefetch import Prefetch
from nodkey.core.setting_names import setting
from nodkey.models import prompts
from nodkey.models.batch import JPEG_QUALITY, CallBatch
from nodkey.models.coordinates import CoordinateMap
from nodkey.models.dialect import CONTEXT_FULL, Dialect, Endpoint, Json, Result, Turn, cost
from nodkey.models.file_parts import parts_of
from nodkey.models.journal import Journal
from nodkey.screen.images import fit

MAX_ATTEMPTS = 4  # Replies in a row that give the run nothing to do.
MAX_IMAGE_BYTES = 4_000_000  # Every request uploads the whole conversation again.
REASON_CHARACTERS = 500
TEXT_CHARACTERS = 4_000
VETOES = ("denied", "refused", "failed")  # A text that is denied at a later line is reported as failed.


class ModelPlanner:
    def __init__(self, dialect: Dialect, endpoint: Endpoint, brief: Brief, deadline_seconds: float) -> None:
        self._dialect = dialect
        self._endpoint = endpoint
        self._deadline_seconds = deadline_seconds
        self._journal = Journal(brief)
        # Apart from the history, so that nothing trims the files, and every conversation begins with the same bytes.
        self._opening = dialect.opening(parts_of(brief.files)) if brief.files else []
        self._history: list[Json] = []
        self._image_sizes: list[int] = []
        self._batch = CallBatch()
        self._question = ""
        self._warnings: tuple[str, ...] = ()  # Warnings stay on every proposal until the operator approves one.
        self._scaled_screen = Prefetch(self._scale)
        self.usage = Usage()

    def anticipate(self, frame: Frame) -> None:
        self._scaled_screen.begin(frame)

    async def plan(self, observation: Observation) -> Reply:
        try:
            async with asyncio.timeout(self._deadline_seconds):
                screen = await self._scaled_screen.result(observation.frame)
                await self._report(observation, screen)
                reply = await self._decide(observation, screen)
        except TimeoutError:
            cure = f"Try again later, or raise {setting('limits', 'planner_seconds')}."
            message = f"The model did not answer within {self._deadline_seconds:g} s. {cure}"
            raise PlannerError(message, code="planner_timeout", retryable=True) from None
        self._question = reply.text if isinstance(reply, Question) else ""
        return reply

    async def close(self) -> None:
        await self._endpoint.close()

    async def _scale(self, frame: Frame) -> Frame:
        return await asyncio.to_thread(fit, frame, *self._dialect.IMAGE_SIZE, JPEG_QUALITY)

    async def _report(self, observation: Observation, screen: Frame) -> None:
        """Tell the model what became of its last turn."""
        outcomes = observation.outcomes
        results = await asyncio.to_thread(self._batch.results, outcomes, self._dialect.IMAGE_SIZE)
        self._journal.record(results, vetoed=any(outcome.status in VETOES for outcome in outcomes))
        orders = self._journal.orders()  # What is heard next is in the text, and need not be said twice.
        text = self._journal.hear(observation.notes, self._question, observation.answer)
        text = f"{text}\n\n{observation.advice}".strip()
        self._journal.advice = observation.advice
        if self._approved(observation):
            self._warnings = ()
        if not self._history or self._has_unapproved_check():
            self._restart(screen)
        elif len(self._image_sizes) < self._dialect.MAX_IMAGES and sum(self._image_sizes) < MAX_IMAGE_BYTES:
            self._say(results, text, screen, orders)
        else:
            self._say(results, f"{text}\n\n{prompts.SUMMARISE}".strip(), screen)
            turn = await self._exchange()
            if isinstance(turn, Turn) and not turn.calls and turn.text:
                self._journal.summary = turn.text
            self._restart(screen)

    async def _decide(self, observation: Observation, screen: Frame) -> Reply:
        for _ in range(MAX_ATTEMPTS):
            turn = await self._exchange()
            if isinstance(turn, PlannerError):
                problem = turn.message
                self._restart(screen)
            elif isinstance(turn, Invalid):
                problem = turn.message
                self._say((), f"Your last reply was thrown away, and nothing in it ran. {problem}", screen)
            elif reply := self._accept(turn, observation, screen):
                return reply
            else:
                problem = self._batch.error or "It proposed nothing."
                self._answer_alone(turn, screen)
        message = f"The model gave {MAX_ATTEMPTS} unusable replies in a row. The last: {problem}"
        raise PlannerError(message, code="unusable_reply")

    async def _exchange(self) -> Turn | Invalid | PlannerError:
        """The next turn, or a failure that another attempt can mend."""
        try:
            reply = await self._endpoint.send([*self._opening, *self._history])
            tokens = self._dialect.tokens(reply)
            dollars = cost(self._dialect, self._endpoint.service.price, tokens)
            self.usage = Usage(self.usage.tokens + sum(tokens), self.usage.dollars + dollars)
            return self._dialect.read(reply)
        except Invalid as error:
            return error
        except PlannerError as error:
            if error.code != CONTEXT_FULL:
                raise
            return error

    def _accept(self, turn: Turn, observation: Observation, screen: Frame) -> Reply | None:
        self._history += turn.items
        frame = observation.frame
        image = None if self._endpoint.service.thousandths else (screen.width, screen.height)
        coordinates = CoordinateMap((frame.width, frame.height), image, observation.pointer)
        batch = CallBatch.translate(turn.calls, self._dialect, coordinates, self._batch)
        self._batch = batch
        checks = [check for call in turn.calls for check in call.safety_checks]
        warnings = [short(check["message"] or check["code"] or check["id"], REASON_CHARACTERS) for check in checks]
        self._warnings = tuple(dict.fromkeys([*self._warnings, *warnings]))
        if batch.actions and checks and not self._has_input():
            # Looking needs no approval, so no card would show the warning.
            return Question(f"The provider warns: {' '.join(self._warnings)} Answer yes to go on.")
        if batch.actions:
            return Proposal(tuple(batch.actions), short(turn.text, REASON_CHARACTERS), self._warnings)
        if batch.question:
            return Question(short(batch.question, TEXT_CHARACTERS))
        if turn.calls or turn.paused:
            return None
        text = short(turn.text, TEXT_CHARACTERS)
        return Question(text) if turn.text.endswith("?") else Finished(text)

    def _answer_alone(self, turn: Turn, screen: Frame) -> None:
        """Go on from a turn that gave the run nothing to do."""
        results = self._batch.results((), self._dialect.IMAGE_SIZE)
        self._journal.record(results)
        if self._has_unapproved_check():
            self._restart(screen)
        elif not turn.paused:
            self._say(results, "", screen)

    def _has_input(self) -> bool:
        return not all(isinstance(action, PassiveAction) for action in self._batch.actions)

    def _approved(self, observation: Observation) -> bool:
        if self._has_input():
            return {outcome.status for outcome in observation.outcomes} == {"done"}
        return (
            self._has_unapproved_check()
            and (observation.answer or "").strip(" .!").lower() == "yes"
            and not observation.notes
        )

    def _has_unapproved_check(self) -> bool:
        """Whether answering the last calls would acknowledge a safety check that the operator has not approved."""
        return bool(self._warnings) and any(call.safety_checks for call in self._batch.calls)

    def _restart(self, screen: Frame) -> None:
        self._history = []
        self._image_sizes = []
        self._say((), self._journal.story(), screen)

    def _say(self, results: Sequence[Result], text: str, screen: Frame, orders: str = "") -> None:
        self._dialect.extend(self._history, results, text, screen, orders or self._journal.orders())
        self._image_sizes += [len(image.jpeg) for image in (screen, *(result.image for result in results)) if image]


def short(text: str, limit: int) -> str:
    text = text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair, which cannot be stored.
    return text if len(text) <= limit else text[: limit - 1] + "…"
