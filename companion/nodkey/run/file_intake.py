"""Turns the files of a request into what a model can read, with no stored secret in the owner's. None is cut short."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nodkey.config.redaction import Redactor
from nodkey.core.alerts import Alerts
from nodkey.core.attachment import Attachment
from nodkey.core.caller import Caller
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame, SafeFrame
from nodkey.core.plain import normalise, plain
from nodkey.core.signal import Signal
from nodkey.core.task_file import TaskFile
from nodkey.core.words import TextReader
from nodkey.scene.secret_masking import MaskingReader, RecentSecrets
from nodkey.screen import photos
from nodkey.sheets import decode_text, is_a_table, is_an_archive, workbook_text

MAX_FILES = 10
MAX_CHARACTERS = 100_000  # Of all the files together. Every request carries them.
MAX_SECONDS = 180  # For all the files together. No other run can start meanwhile.

UNSUPPORTED = "A task takes text, a CSV file, a workbook, or a picture in JPEG, PNG, WebP, AVIF or GIF."
# By how the bytes begin, as a name may mislead.
_REFUSED = {
    rb"%PDF-": "Nodkey cannot read a PDF. Send a screenshot of each page, or its text.",
    rb"....ftyp(he[iv][cxms]|m[is]f1)": (
        "Nodkey cannot read HEIC. Send the photo as a JPEG, or a screenshot of it. "
        "An iPhone takes JPEGs with Settings > Camera > Formats > Most Compatible."
    ),
}


@dataclass(frozen=True)
class FileIntake:
    secrets: Redactor
    reader: TextReader
    alerts: Alerts
    caller: Caller

    async def read(self, given: Sequence[Attachment]) -> tuple[TaskFile, ...]:
        if len(given) > MAX_FILES:
            raise Invalid(f"A task takes at most {MAX_FILES} files, and this one has {len(given)}.")
        try:
            async with asyncio.timeout(MAX_SECONDS):
                return await self._read(given)
        except TimeoutError:
            raise Invalid(
                f"The files could not be read in {MAX_SECONDS} seconds. Send fewer or smaller ones."
            ) from None

    async def _read(self, given: Sequence[Attachment]) -> tuple[TaskFile, ...]:
        contents: list[tuple[str, str | Frame]] = []
        room = MAX_CHARACTERS
        for file in given:
            name = self._written(file.name)
            try:
                content = await _content(file, room)
            except Invalid as error:
                raise Invalid(f"“{name}”: {error.message}") from None
            if isinstance(content, str):
                room -= len(content)
            contents.append((name, content))
        # Only now, so that no refusal waits for OCR.
        return tuple([await self._without_secrets(name, content) for name, content in contents])

    async def _without_secrets(self, name: str, content: str | Frame) -> TaskFile:
        if isinstance(content, str):
            return TaskFile(name, self._written(content))
        if not self.caller.is_operator:  # As with its words: a black box would tell an agent which guess was right.
            return TaskFile(name, picture=SafeFrame(content))
        # Not the run's own reader, which reads only its first frame whole and takes what it finds to be on the screen.
        unheard = Redactor(self.secrets.stored, Alerts(Signal()))
        safe = await MaskingReader(self.reader, unheard, RecentSecrets()).safe(content)
        if safe.digest != content.digest:
            self.alerts.show("file", f"A line in “{name}” looks like a stored secret, and was blacked out.")
        return TaskFile(name, picture=safe)

    def _written(self, text: str) -> str:
        return self.secrets.written_by(self.caller.is_operator, text, "file")


async def _content(file: Attachment, room: int) -> str | Frame:
    for start, why in _REFUSED.items():
        if re.match(start, file.content, re.DOTALL):
            raise Invalid(why)
    if picture := await asyncio.to_thread(photos.as_frame, file.content):
        return picture
    if not is_an_archive(file.content):
        text = await asyncio.to_thread(_text, file.content)
    elif is_a_table(file.name):
        text = await workbook_text(file.content, room)
    else:
        raise Invalid(UNSUPPORTED)
    return await asyncio.to_thread(_legible, text, room)


def _text(content: bytes) -> str:
    try:
        return decode_text(content)
    except Invalid as error:
        raise Invalid(f"{error.message} {UNSUPPORTED}") from None


def _legible(text: str, room: int) -> str:
    """With each unseen character named, so the model reads nothing that the owner could not."""
    if len(text) <= 2 * room:  # Past that, not even a text of nothing but CR LF would fit.
        text = plain(normalise(text), lines=True)
    if len(text) > room:
        raise Invalid(f"A task's files may hold {MAX_CHARACTERS:,} characters in all. Send only what it needs.")
    if not text.strip():
        raise Invalid("It is empty.")
    return text
