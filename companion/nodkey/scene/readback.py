"""Reads typed text back off the screen: whether it stands there as it was typed, and where."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nodkey.core.actions import Box
from nodkey.core.errors import Unavailable
from nodkey.core.frame import Frame
from nodkey.core.words import SHORTEST_READ, Word, rows_of
from nodkey.scene import alignment
from nodkey.scene.alignment import Found
from nodkey.scene.pointer import reach
from nodkey.scene.scenes import Scene
from nodkey.screen import images, shapes
from nodkey.screen.difference import TILE, Picture
from nodkey.screen.news import changes

Fate = Literal[
    "shown",
    "runs on",  # All of it is there, and the program has joined something to it.
    "differs",
    "nowhere",  # Other things have changed, and the text is not among them.
    "not yet",  # Nothing has changed.
    "unseen",  # The field hides its text, or OCR cannot read it.
]

AMISS: tuple[Fate, ...] = ("differs", "nowhere", "runs on")

_LETTERS_TO_A_REACH = 3
_ENDING = re.compile(r"\.[^\W\d]\w*$")
_AFTER_THE_CARET = re.compile(r"^[|Il]\.?")  # It is read as a letter, and may hide a dot beside it.
_DOTS = re.compile(r"[•●·*.]{4}")
_FIGURE = re.compile(r"[-\d.,|]*\d[-\d.,|]*")


@dataclass(frozen=True)
class Arrival:
    text: str
    fate: Fate
    read: str = ""  # The line as the screen has it.
    box: Box | None = None  # The line in which the text ends.

    @property
    def is_amiss(self) -> bool:
        return self.fate in AMISS

    @property
    def is_whole(self) -> bool:
        """Whether no key is seen to be missing."""
        return self.fate not in ("differs", "nowhere")


def is_too_short(text: str) -> bool:
    """OCR may pass over so little, so that nothing follows if it is not found."""
    return sum(map(str.isalnum, text)) < SHORTEST_READ


async def read_fields(line: str, scene: Scene, since: Frame, moving: Sequence[Box]) -> list[Arrival]:
    """Each part of a line between its tabs, which was typed after that frame. One with a secret's dot is left alone."""
    changed = await asyncio.to_thread(changes, since, scene.frame, moving)
    fields = line.split("\t")
    arrivals = []
    for number, text in enumerate(fields, 1):
        if text.strip() and "•" not in text:
            has_caret = number == len(fields)
            arrival = await read_back(text, scene, scene.at(since), changed, has_caret)
            # A field that has been left may show a formula's result, or be out of sight.
            arrivals.append(arrival if has_caret or arrival.fate != "nowhere" else Arrival(text, "unseen"))
    return arrivals


async def read_again(was: Arrival, scene: Scene, since: Frame, read_on: Frame, moving: Sequence[Box]) -> Arrival:
    """The text in its place, unless nothing has changed there since it was read."""
    changed = await asyncio.to_thread(changes, read_on if was.box else since, scene.frame, moving)
    if was.box is None:
        return await read_back(was.text, scene, scene.at(since), changed, False)
    here = [box for box in changed if images.overlap(box, images.widened(was.box, was.box.height // 2))]
    if not here:
        return was
    now = await read_back(was.text, scene, scene.at(since), [was.box], False)
    if now.fate != "nowhere" or images.union(here).height > 2 * reach(scene.frame):  # More has moved, as in a scroll.
        return now
    instead = " ".join(word.text for word in await words_at(scene, was.box, len(was.text)))
    return Arrival(was.text, "differs", instead, was.box) if instead else now


async def read_back(text: str, scene: Scene, before: Scene, changed: Sequence[Box], has_caret: bool) -> Arrival:
    """Looks only where the screen has changed, as the same text may stand elsewhere. A caret is never out of sight."""
    unseen = Arrival(text, "unseen")
    is_short = is_too_short(text)
    if (is_short and not any(map(str.isdigit, text))) or not alignment.can_be_read(text):
        return unseen
    if not changed:
        return Arrival(text, "not yet")
    try:
        by_box = {box: await words_at(scene, box, len(text)) for box in changed}
        words = [*dict.fromkeys(word for some in by_box.values() for word in some)]
        # Suggestions may hold the text as it should have been.
        lists = [each.box for each in scene.opened if each.under.grabbed_at >= before.frame.grabbed_at]
        outside = [word for word in words if not any(box.contains(word.box.centre) for box in lists)]
        for among in (outside, words) if lists else (words,):
            if found := await asyncio.to_thread(alignment.find, text, rows_of(among), scene.pointer):
                return Arrival(text, await _fate(text, found, scene, before, has_caret), found.line, found.last_line)
    except Unavailable:
        return unseen
    if is_short:
        other = next((word for word in words if _FIGURE.fullmatch(word.text)), None)
        return Arrival(text, "differs", other.text, other.box) if other else unseen
    # A field that hides its text fills a line with dots, which OCR may pass over.
    dotted = any(box.height <= reach(scene.frame) < box.width and not rows_of(some) for box, some in by_box.items())
    return unseen if dotted or any(_DOTS.search(word.text) for word in words) else Arrival(text, "nowhere")


async def words_at(scene: Scene, changed: Box, letters: int) -> list[Word]:
    """Text that is typed over its like changes only in part, so all of each changed line is read."""
    x, y, width, height = images.widened(changed, TILE)
    beside = (letters // _LETTERS_TO_A_REACH + 2) * reach(scene.frame)
    words = await scene.words(Box(x - beside, y, width + 2 * beside, height))
    # What the edge has cut off the line above or below reads as nonsense.
    cut = (word for word in words if word.box.y <= y or word.box.y + word.box.height >= y + height)
    scraps = [word for word in cut if not changed.y <= word.box.centre[1] < changed.y + changed.height]
    return [word for word in words if images.overlap(word.box, changed) and word not in scraps]


async def _fate(text: str, found: Found, scene: Scene, before: Scene, has_caret: bool) -> Fate:
    ends = found.missing_before, found.missing_after
    if found.differs or (has_caret and found.missing_after) or any(0 < end <= alignment.LOST_KEYS for end in ends):
        return "differs"
    if any(ends) and not (found.has_scrolled or await asyncio.to_thread(_fills_its_field, scene, found.last_line)):
        return "differs"
    if found.is_joined:
        return "runs on"
    ending = _AFTER_THE_CARET.sub(".", found.followed_by) if has_caret else found.followed_by
    if _ENDING.fullmatch(ending) and not _ENDING.search(text):
        # A file's ending was there before its new name. A completion was not.
        earlier = await before.words(images.widened(found.last_line, reach(scene.frame)))
        return "shown" if any(ending in word.text for word in earlier) else "runs on"
    return "runs on" if found.followed_by else "shown"


def _fills_its_field(scene: Scene, line: Box) -> bool:
    """Whether something bounds the line closely on both sides, so that the rest of it may be out of sight."""
    luma = Picture.of(scene.frame.jpeg).luma
    x, y, width, height = images.widened(line, 2)  # A side of the field is higher than a letter or the caret.
    room = width // 2
    strips = (luma[images.area((left, y, room + height // 2, height))] for left in (x - room, x + width - height // 2))
    return all(shapes.ink(strip, shapes.GROUND).any(axis=1).all() for strip in strips if strip.size)
