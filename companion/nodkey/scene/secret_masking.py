"""Keeps a secret that the screen shows out of the text that is read from it, and out of each frame that is shared."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from nodkey.config.redaction import MARK, Redactor
from nodkey.core.actions import Action, Box, HiddenText, Point, Secret
from nodkey.core.errors import Unavailable
from nodkey.core.frame import Frame, SafeFrame
from nodkey.core.words import Search, Target, TextReader, Word
from nodkey.scene import likeness
from nodkey.screen import images
from nodkey.screen.images import Rectangle

WATCH_SECONDS = 3_600  # A field keeps its text from one run to the next, but a log-in form does not wait for ever.
READING_SECONDS = 300  # For a whole frame. OCR gives up before this, even behind another reading.
REMEMBERED_FRAMES = 4  # One frame goes to the planner, the reviewer and the record.
_MARGIN = 4  # Pixels, for strokes that reach out of OCR's box.


@dataclass(frozen=True)
class _Checked:
    digest: str  # Of the frame as it was captured.
    safe: SafeFrame
    black_boxes: Sequence[Box]


class RecentSecrets:
    """The secrets and hidden texts that were lately typed or seen, in any run."""

    def __init__(self) -> None:
        self._at: dict[str, float] = {}

    def add(self, value: str) -> None:
        self._at[value] = time.monotonic()

    def values(self) -> set[str]:
        self._at = {value: at for value, at in self._at.items() if time.monotonic() - at < WATCH_SECONDS}
        return set(self._at)


class MaskingReader:
    """A run's only way to OCR."""

    def __init__(self, reader: TextReader, secrets: Redactor, lately: RecentSecrets) -> None:
        self._reader = reader
        self._secrets = secrets
        self._lately = lately
        self._stored = {name: secrets.stored.reveal(name) for name in secrets.stored.names}
        self._watched = lately.values()  # These are watched for throughout this run.
        self._has_looked = False
        self._checked: deque[_Checked] = deque(maxlen=REMEMBERED_FRAMES)
        self._readings_under_way = 0
        self._reading_ahead: asyncio.Task[None] | None = None
        self.on_progress: Callable[[float | None], None] = lambda share: None  # None once a reading has ended.

    def watch_for(self, sent: Iterable[Action]) -> None:
        """A field may not hide a secret that is typed into it, or may be told to show it later."""
        for action in sent:
            if isinstance(action, HiddenText):
                self._watch(action.text.get_secret_value())
            elif isinstance(action, Secret) and action.name in self._stored:
                self._watch(self._stored[action.name])

    async def read(self, frame: Frame, box: Rectangle | None = None, search: Search | None = None) -> tuple[Word, ...]:
        search = search or Search()
        is_answer = search.is_answer

        async def is_answer_once_masked(words: Sequence[Word]) -> bool:
            """Or where a reading ends would tell whether a guess at a secret is right."""
            return bool(is_answer and await is_answer(await self._masked(words)))

        words = await self._read(frame, box, replace(search, is_answer=is_answer and is_answer_once_masked))
        return (*await self._masked(words), *self._marks_in(frame, box))

    async def read_ahead(self, frame: Frame) -> None:
        """OCR keeps what it has read, so a later reading has only the changes left. That one cancels this task."""
        if not self._readings_under_way:
            self._reading_ahead = asyncio.current_task()
            with suppress(Unavailable):
                await self._reader.read(frame, Box(0, 0, frame.width, frame.height))

    async def target(self, frame: Frame, point: Point) -> Target:
        target = await self._reader.target(frame, point)
        if not target.text:
            return target
        [text] = await self._without_secrets([target.text])
        return replace(target, text=text)

    def quotable(self, line: str) -> str:
        """For a line that need not be quoted, a mere likeness to a secret is enough to leave it out."""
        return MARK if any(likeness.may_give_away(value, line) for value in self._values()) else line

    async def safe(self, frame: Frame) -> SafeFrame:
        """The frame with each line that may give a secret away blacked out. Raises if OCR fails.

        Reading a whole frame takes seconds. So that is done for the first, and for all while a secret is watched for.
        """
        if not (self._watched or (self._stored and not self._has_looked)):
            return SafeFrame(frame)
        checked = self._checked_as(frame)
        if checked is None:
            checked = await self._blacked_out(frame)
            self._has_looked = True
            self._checked.append(checked)
        return SafeFrame(replace(checked.safe, grabbed_at=frame.grabbed_at))

    async def safe_or_black(self, frame: Frame | None) -> SafeFrame | None:
        """The record must go on, so a frame that OCR cannot check is kept all black."""
        if frame is None:
            return None
        with suppress(Unavailable):
            return await self.safe(frame)
        return await asyncio.to_thread(_painted_over, frame, [Box(0, 0, frame.width, frame.height)])

    async def _read(self, frame: Frame, box: Rectangle | None, search: Search) -> tuple[Word, ...]:
        if self._reading_ahead:
            self._reading_ahead.cancel()
        self._readings_under_way += 1
        try:
            return await self._reader.read(frame, box, replace(search, on_progress=self.on_progress))
        finally:
            self._readings_under_way -= 1
            self.on_progress(None)

    async def _masked(self, words: Sequence[Word]) -> list[Word]:
        texts = await self._without_secrets([word.text for word in words])
        # A redacted word has no confidence, so a routine neither writes it down nor reads it into a value.
        pairs = zip(words, texts, strict=True)
        return [word if text == word.text else Word(text, word.box, 0) for word, text in pairs]

    def _checked_as(self, frame: Frame) -> _Checked | None:
        return next((each for each in self._checked if frame.digest in (each.digest, each.safe.digest)), None)

    def _marks_in(self, frame: Frame, box: Rectangle | None) -> list[Word]:
        """One for each black box of a safe frame, so that its reader learns why a line is missing."""
        checked = self._checked_as(frame)
        if checked is None or checked.safe.digest != frame.digest:
            return []
        return [Word(MARK, each, 0) for each in checked.black_boxes if box is None or Box(*box).contains(each.centre)]

    async def _blacked_out(self, frame: Frame) -> _Checked:
        """A needless black box costs little, so a mere likeness is enough."""
        words = await self._read(frame, None, Search())
        values = self._values()
        await self._without_secrets([word.text for word in words])  # This tells the owner of a secret on the screen.
        found = await asyncio.to_thread(
            lambda: [
                (word.box, value) for word in words for value in values if likeness.may_give_away(value, word.text)
            ]
        )
        for _, value in found:
            self._watch(value)
        boxes = [*dict.fromkeys(box for box, _ in found)]
        safe = await asyncio.to_thread(_painted_over, frame, boxes) if boxes else SafeFrame(frame)
        return _Checked(frame.digest, safe, boxes)

    async def _without_secrets(self, lines: Sequence[str]) -> Sequence[str]:
        """Policy and routines need their words, so a line is changed only for a secret that it surely holds."""
        values = self._values()
        if not values:
            return lines
        found = await asyncio.to_thread(lambda: [_given_away(values, line) for line in lines])
        for value in set().union(*found):
            self._watch(value)
            for name in (name for name, stored in self._stored.items() if stored == value):
                self._secrets.tell_of_leak(name, "readable on the screen")
        return [self._redacted(line, held) if held else line for line, held in zip(lines, found, strict=True)]

    def _redacted(self, line: str, held: set[str]) -> str:
        """The rest of the line stays if the secret can be cut out of it, since that may name a consequence."""
        rest = self._secrets.stored.redact(line)
        return MARK if _given_away(held, rest.replace(MARK, "\0")) else rest

    def _values(self) -> set[str]:
        return {*self._stored.values(), *self._watched}

    def _watch(self, value: str) -> None:
        self._watched.add(value)
        self._lately.add(value)


def _given_away(values: Iterable[str], line: str) -> set[str]:
    return {value for value in values if likeness.surely_gives_away(value, line)}


def _painted_over(frame: Frame, boxes: Sequence[Box]) -> SafeFrame:
    pixels = images.decode(frame.jpeg)
    for box in boxes:
        pixels[images.area(images.widened(box, _MARGIN))] = 0
    return SafeFrame(replace(frame, jpeg=images.encode(pixels)))
