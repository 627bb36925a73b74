"""Aims at an item of an open menu or dialog by its label. It only proposes: its claim reads the label again."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence

from nodkey.core.actions import Box, Choose, Click, Move, Point
from nodkey.core.errors import Unavailable
from nodkey.core.planner import Outcome
from nodkey.core.words import Word, rows_of
from nodkey.policy.popups import WIDEST_MENU
from nodkey.run.proposal import EXPECT_SECONDS, NotDone, ProposalContext
from nodkey.run.run import Run
from nodkey.scene import likeness
from nodkey.scene.names import SHORTCUT, is_label, is_name
from nodkey.scene.pointer import Pointer, hangs_from, reach
from nodkey.scene.scenes import Scene
from nodkey.screen import images
from nodkey.screen.news import LEAST_HEIGHT
from nodkey.screen.watch import Look

NOTHING_OPEN = "No menu or dialog was seen to open"
_AFTER_AN_ICON = re.compile(r"\S +(?=\S)")


class Chooser:
    def __init__(self, run: Run, look: Callable[[int], Awaitable[Look]]) -> None:
        self._run = run
        self._look = look
        self._parent: Box | None = None  # The menu whose submenu is to open next.

    async def aim(self, choose: Choose, proposal: ProposalContext) -> Click | Move:
        """A batch's later step waits a while, as a program may be slow to open what an earlier one asked for."""
        run = self._run
        arming = proposal.arming
        is_first = proposal.must_hold
        parent = None if is_first else self._parent
        self._parent = None
        patient_until = time.monotonic() + (0 if is_first else EXPECT_SECONDS)
        while True:
            look = await self._look(arming)
            scene = await run.waits.during(arming, run.scene(look))
            top = run.surroundings.top(scene)
            box = (None if parent else _list_at_the_click(scene)) or (top.box if top and top.box != parent else None)
            try:
                words = await run.waits.during(arming, scene.words(box)) if box else ()
            except Unavailable as error:  # Told only that the item is missing, the proposer would try other names.
                raise NotDone(Outcome("changed", f"Nothing was sent. {error.message}")) from None
            found = places(choose.label, words) or places(choose.label, words, scene.pointer)
            if len(found) == 1:
                self._parent = box if choose.submenu else None
                return choose.at(found[0])
            if found or not await run.waits.during(arming, self._changes(look, patient_until - time.monotonic())):
                why = f"What is open has {len(found) or 'no'} items that OCR reads so" if box else NOTHING_OPEN
                nearest = "" if found else likeness.instead(choose.label, words)
                raise NotDone(Outcome("changed", f"{why}, so nothing was sent.{nearest} Look, and click where it is."))

    async def _changes(self, look: Look, seconds: float) -> bool:
        watcher = self._run.watcher
        return seconds > 0 and bool(await watcher.changes_within(await watcher.baseline(look), seconds))


def _list_at_the_click(scene: Scene) -> Box | None:
    """A list may be too narrow or too faint to be seen to open. It is what has changed below the click, or above it."""
    if scene.pointer is None or scene.new:
        return None
    x, y = scene.pointer.at
    clicked = images.widened(Box(x, y, 1, 1), reach(scene.frame) // 3)
    for box in scene.changed:
        below, above = box.y + box.height - clicked.y - clicked.height, clicked.y - box.y
        if (
            hangs_from(box, clicked, scene.frame)
            and max(below, above) > LEAST_HEIGHT
            and box.width < WIDEST_MENU * scene.frame.width
        ):
            return (
                box._replace(y=box.y + box.height - below, height=below)
                if below > above
                else box._replace(height=above)
            )
    return None


def places(label: str, words: Sequence[Word], pointer: Pointer | None = None) -> list[Point]:
    """Where the whole label stands. A dialog's title often repeats its button, and then does not count."""
    rows = rows_of(words)
    found = [(row, place) for row in rows for word in row if (place := _place(label, word, pointer))]
    titled = len(found) > 1 and len(rows[0]) == 1 and len(rows[-1]) > 1 and found[-1][0] is rows[-1]
    return [place for row, place in found if not (titled and row is rows[0])]


def _place(label: str, word: Word, pointer: Pointer | None) -> Point | None:
    """An item that the pointer spoils will do, since its step then gets a card that shows both names."""
    text = word.text if is_name(label, word.text) else SHORTCUT.sub("", word.text).rstrip()
    if not text:
        return None
    icon = _AFTER_AN_ICON.match(text)
    for start in (0, icon.end()) if icon else (0,):
        spoilt = pointer and pointer.covers(word.box) and likeness.may_be_misread(label, text[start:])
        if spoilt or is_label(label, text[start:]):
            return word.span(start, len(text)).centre
    return None
