"""Reads typed text back off the screen: whether it stands there as it was typed, and where."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nodkey.core.actions import Box
from nodkey.core.errors import Unavailable
from nodkey.core.words import Word, rows_of
from nodkey.scene import alignment
from nodkey.scene.alignment import Found
from nodkey.scene.pointer import reach
from nodkey.scene.scenes import Scene
from nodkey.screen import images, shapes
from nodkey.screen.difference import TILE, Picture

Fate = Literal[
    "shown",
    "runs on",  # All of it is there, and the program has joined something to it.
    "differs",
    "nowhere",  # Other things have changed, and the text is not among them.
    "not yet",  # Nothing has changed.
    "unseen",  # The field hides its text, or OCR cannot read it.
]

_SHORTEST = 4  # Letters and digits. Fewer may be a shortcut, and OCR may pass over them.
_LETTERS_TO_A_REACH = 3
_ENDING = re.compile(r"\.[^\W\d]\w*$")
_MASKS = "•●·*"


@dataclass(frozen=True)
class Arrival:
    text: str
    fate: Fate
    read: str = ""  # The line as the screen has it.
    box: Box | None = None  # The line in which the text ends.

    @property
    def is_whole(self) -> bool:
        """Whether no key is seen to be missing."""
        return self.fate not in ("differs", "nowhere")


async def read_back(text: str, scene: Scene, before: Scene, changed: Sequence[Box], has_caret: bool) -> Arrival:
    """Looks only where the screen has changed, as the same text may stand elsewhere. A caret is never out of sight."""
    unseen = Arrival(text, "unseen")
    is_short = sum(map(str.isalnum, text)) < _SHORTEST
    if (is_short and not any(map(str.isdigit, text))) or not alignment.can_be_read(text):
        return unseen
    if not changed:
        return Arrival(text, "not yet")
    try:
        words = [word for box in changed for word in await _words_at(scene, box, len(text))]
        found = await asyncio.to_thread(alignment.find, text, rows_of([*dict.fromkeys(words)]), scene.pointer)
        if found:
            return Arrival(text, await _fate(text, found, scene, before, has_caret), found.line, found.last_line)
    except Unavailable:
        return unseen
    masked = any(sum(map(word.text.count, _MASKS)) > len(word.text) / 2 for word in words)
    in_one_line = images.union(changed).height <= reach(scene.frame) and not rows_of(words)
    return unseen if is_short or masked or in_one_line else Arrival(text, "nowhere")


async def _words_at(scene: Scene, changed: Box, letters: int) -> list[Word]:
    """Text that is typed over its like changes only in part, so all of each changed line is read."""
    x, y, width, height = images.widened(changed, TILE)
    beside = (letters // _LETTERS_TO_A_REACH + 2) * reach(scene.frame)
    words = await scene.words(Box(x - beside, y, width + 2 * beside, height))
    return [word for word in words if images.overlap(word.box, changed)]


async def _fate(text: str, found: Found, scene: Scene, before: Scene, has_caret: bool) -> Fate:
    ends = found.missing_before, found.missing_after
    if found.differs or (has_caret and found.missing_after) or any(0 < end <= alignment.LOST_KEYS for end in ends):
        return "differs"
    if any(ends) and not (found.has_scrolled or await asyncio.to_thread(_fills_its_field, scene, found.last_line)):
        return "differs"
    if found.in_a_longer_figure:
        return "runs on"
    if _ENDING.fullmatch(found.followed_by) and not _ENDING.search(text):
        # A file's ending was there before its new name. A completion was not.
        earlier = await before.words(images.widened(found.last_line, reach(scene.frame)))
        return "shown" if any(found.followed_by in word.text for word in earlier) else "runs on"
    return "runs on" if found.followed_by else "shown"


def _fills_its_field(scene: Scene, line: Box) -> bool:
    """Whether something bounds the line closely on both sides, so that the rest of it may be out of sight."""
    luma = Picture.of(scene.frame.jpeg).luma
    x, y, width, height = images.widened(line, 2)  # A side of the field is higher than a letter or the caret.
    room = width // 2
    strips = (luma[images.area((left, y, room + height // 2, height))] for left in (x - room, x + width - height // 2))
    return all(shapes.ink(strip, shapes.GROUND).any(axis=1).all() for strip in strips if strip.size)
