"""Aims at an item of an open menu or dialog by its label. It only proposes: the gate reads the label again."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence

from nodkey.actions import Box, Choose, Click, Move, Point
from nodkey.errors import Unavailable
from nodkey.gate.machine import NotDone
from nodkey.gate.path import EXPECT_SECONDS, Basis, Gate
from nodkey.policy.expectations import is_label, touches
from nodkey.policy.popups import SHORTCUT
from nodkey.screen.ocr import Reader
from nodkey.screen.watch import Look
from nodkey.screen.words import Word, rows_of

NOTHING_OPEN = "No menu or dialog was seen to open"
_AFTER_AN_ICON = re.compile(r"\S +(?=\S)")


class Chooser:
    def __init__(self, gate: Gate, reader: Reader, look: Callable[[int], Awaitable[Look]]) -> None:
        self._gate, self._reader, self._look = gate, reader, look
        self._parent: Box | None = None  # The menu whose submenu is to open next.

    async def aim(self, choose: Choose, basis: Basis) -> Click | Move:
        """A batch's later step waits a while, as a program may be slow to open what an earlier one asked for."""
        gate, arming, is_first = self._gate, basis.arming, basis.must_hold
        parent, self._parent = None if is_first else self._parent, None
        patient_until = time.monotonic() + EXPECT_SECONDS * (not is_first)
        while True:
            look = await self._look(arming)
            await gate.waits.during(arming, gate.surroundings.openings.see(look))
            box = None if (top := gate.surroundings.openings.top) == parent else top
            words = await gate.waits.during(arming, self._words(look, box)) if box else ()
            found = places(choose.label, words) or places(choose.label, words, gate.sender.posture.pointer)
            if len(found) == 1:
                self._parent = box if choose.submenu else None
                return choose.at(found[0])
            if found or not await gate.waits.during(arming, self._changes(look, patient_until - time.monotonic())):
                why = f"What is open has {len(found) or 'no'} items that OCR reads so" if box else NOTHING_OPEN
                raise NotDone("changed", f"{why}, so nothing was sent. Look, and click where it is.")

    async def _words(self, look: Look, box: Box) -> Sequence[Word]:
        try:
            return await self._reader.read(look.frame, box)
        except Unavailable as error:
            raise NotDone("changed", f"Nothing was sent. {error.message}") from None

    async def _changes(self, look: Look, seconds: float) -> bool:
        watcher = self._gate.watcher
        return seconds > 0 and bool(await watcher.changes_within(await watcher.baseline(look), seconds))


def places(label: str, words: Sequence[Word], pointer: Point | None = None) -> list[Point]:
    """Where the whole label stands. A dialog's title often repeats its button, and then does not count."""
    rows = rows_of(words)
    found = [(row, place) for row in rows for word in row if (place := _place(label, word, pointer))]
    titled = len(found) > 1 and len(rows[0]) == 1 < len(rows[-1]) and found[-1][0] is rows[-1]
    return [place for row, place in found if not (titled and row is rows[0])]


def _place(label: str, word: Word, pointer: Point | None) -> Point | None:
    text = SHORTCUT.sub("", word.text).rstrip()
    for start in (0, *(icon.end() for icon in [_AFTER_AN_ICON.match(text)] if icon)):
        if text and is_label(label, text[start:], touches(pointer, word.box)):
            return word.span(start, len(text)).centre
    return None
