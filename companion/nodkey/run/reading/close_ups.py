"""Chooses what a card magnifies: the target in its row, and what a consequence may fall on."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median_low

from nodkey.core.actions import Box, Click, InputAction, Point
from nodkey.core.close_up import CloseUp
from nodkey.core.words import Shape, Target
from nodkey.gate.claim import Claim
from nodkey.policy.selection import SelectionExtent
from nodkey.policy.stakes import GUESSES, SENDING
from nodkey.run.reading import aims
from nodkey.run.reading.surroundings import StepReading
from nodkey.scene.rows import Row
from nodkey.scene.scenes import Scene
from nodkey.screen import images

# In the height of a line of text.
_WIDEST_PIECE = 14  # As much as a phone shows in letters of its own size.
_TARGET = (4, 1.5)
_CHANGE = (20, 5)
_CAPTION = 4  # Before an address, for its "To" or "Cc".

_MOST_ADDRESSES = 4
_PICKED: tuple[Shape, ...] = ("control", "item", "cell", "tab")  # A click on another only places a caret, or opens.


class CloseUps:
    def __init__(self) -> None:
        self._clicked: deque[tuple[Point, Target]] = deque(maxlen=2)

    def sent(self, actions: Sequence[InputAction], reading: StepReading) -> None:
        for action in actions:
            if isinstance(action, Click) and reading.aim.target.shape in _PICKED and not reading.context.popup:
                self._clicked.append(reading.aim.ends[0])

    async def of(self, claim: Claim, reading: StepReading, scene: Scene | None) -> tuple[CloseUp, ...]:
        popup = claim.popup
        if scene is None or (popup and not popup.is_menu):  # A dialog is shown whole.
            return ()
        found = [await _in_its_row(scene, point, target) for point, target in reading.aim.ends]
        if claim.verdict.risk == "risky" and (subject := await self._subject(claim, reading, scene)):
            found.append(subject)
        return tuple(found)

    async def _subject(self, claim: Claim, reading: StepReading, scene: Scene) -> CloseUp | None:
        """Nothing on the screen says what is selected, but what the run did last is likely to have selected it."""
        stakes = claim.verdict.stakes
        if SENDING in stakes and (addresses := await _addresses(scene)):
            return addresses
        if reading.context.selection.extent is not SelectionExtent.NOTHING and scene.changed and not scene.fresh:
            change = max(scene.changed, key=lambda box: box.area)
            line = _line_height(scene)
            width, height = (round(each * line) for each in _CHANGE)
            return CloseUp("last change", (images.within(scene.frame, (change.x, change.y, width, height)),), line)
        if reading.context.focus.kind == "terminal" or (stakes and GUESSES.issuperset(stakes) and reading.aim.ends):
            return None
        page = scene.beneath() if claim.popup else scene  # A menu hides a part of what it was opened on.
        for point, target in reversed(self._clicked):
            is_shown = any(row.holds(point[1]) for row in reading.aim.rows)
            if not is_shown and scene.whole.contains(point) and (await page.target(point)).text == target.text:
                return replace(await _in_its_row(page, point, target), subject="last click")
        return None


async def _in_its_row(scene: Scene, point: Point, target: Target) -> CloseUp:
    (row,) = (await aims.with_rows(aims.Aim(target, ((point, target),)), scene)).rows
    words = await aims.legible(scene, aims.band_of(row, scene))
    boxes = [word.box for word in row.written(words)]
    line = _line_height(scene, boxes)
    width, height = (round(each * line) for each in _TARGET)
    spot = Box(point[0] - width // 2, point[1] - height // 2, width, height)
    pieces = _pieces([spot, *(images.widened(box, line // 4) for box in boxes)], scene, line)
    return CloseUp("row" if len(pieces) > 1 else "target", pieces, line, point)


async def _addresses(scene: Scene) -> CloseUp | None:
    """A letter's head is in the upper half of its window."""
    window = scene.opened[-1].box if scene.opened else scene.whole
    words = await aims.legible(scene, window._replace(height=window.height // 2))
    boxes = [word.box for word in words if "@" in word.text.strip()[1:]]
    line = _line_height(scene, boxes)
    captioned = (box._replace(x=box.x - _CAPTION * line, width=box.width + _CAPTION * line) for box in boxes)
    pieces = tuple(images.within(scene.frame, images.widened(box, line // 4)) for box in captioned)
    return (
        CloseUp("addresses", pieces[:_MOST_ADDRESSES], line, has_more=len(pieces) > _MOST_ADDRESSES) if pieces else None
    )


def _pieces(boxes: Iterable[Box], scene: Scene, line: int) -> tuple[Box, ...]:
    """From left to right, with neighbours joined and the empty stretches between them left out."""
    pieces: list[Box] = []
    for box in sorted(boxes):
        joined = images.union([*pieces[-1:], box])
        gap = images.gap(pieces[-1], box)[0] if pieces else line
        if gap < -line or (gap < line and joined.width <= _WIDEST_PIECE * line):
            pieces[-1] = joined
        else:
            pieces.append(box)
    return tuple(images.within(scene.frame, piece) for piece in pieces)


def _line_height(scene: Scene, words: Sequence[Box] = ()) -> int:
    return median_low([box.height for box in words] or [2 * Row.at(scene.frame, scene.whole.centre).reach])
