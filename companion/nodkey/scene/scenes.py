"""The one reading of the screen: what has opened on it, what is written there, and what is under a point."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.core.prefetch import Prefetch
from nodkey.core.words import FIELDS, Target, TextReader, Word, looking_for, rows_of
from nodkey.scene import likeness, widgets
from nodkey.scene.pointer import Pointer, hangs_from, reach
from nodkey.scene.readings import Readings
from nodkey.scene.rows import QUESTION_MARK
from nodkey.screen import images, shapes
from nodkey.screen.difference import MAX_BOXES, Picture, luma_of
from nodkey.screen.news import News, have_the_same_marks, news, opened_in_its_place

_MOST_OPEN = 4
_WINDOW_SHARE = 0.75  # What fills more of the screen is a new window or page, which hides all that was open.
_DIALOG_SHARE = 0.3
_LEAST_DIALOG = (160, 70)
_TOOLTIP_ROWS = 2


@dataclass(frozen=True, eq=False)
class Opening:
    """A menu, dialog or window that was seen to open."""

    box: Box
    under: Frame  # The screen that it opened on.

    @property
    def fills_the_screen(self) -> bool:
        return self.box.area > _WINDOW_SHARE * self.under.width * self.under.height


@dataclass(frozen=True, eq=False)
class Scene:
    """One frame. Its text is read when it is first asked for, and as if Nodkey's pointer were not there."""

    frame: Frame
    readings: Readings
    pointer: Pointer | None = None
    changed: tuple[Box, ...] = ()  # Since the last input.
    opened: tuple[Opening, ...] = ()  # What is still open, with the topmost last.
    fresh: tuple[Opening, ...] = ()  # What has opened since the last input, and is still there.

    @property
    def new(self) -> Opening | None:
        return self.fresh[-1] if self.fresh else None

    @property
    def whole(self) -> Box:
        return Box(0, 0, self.frame.width, self.frame.height)

    @property
    def middle(self) -> Box:
        _, _, width, height = self.whole
        return Box(width // 4, height // 4, width // 2, height // 2)

    def at(self, other: Frame) -> "Scene":
        """Another frame, for its text alone."""
        if other is self.frame or other.grabbed_at > self.frame.grabbed_at:
            return replace(self, frame=other)
        return Scene(other, self.readings)

    async def words(self, box: Box | None = None) -> tuple[Word, ...]:
        """From top to bottom. Raises Unavailable if OCR fails."""
        box = images.clip(box or self.whole, self.frame.width, self.frame.height)
        return await self.readings.words(await self.uncovered(box), box) if box.area else ()

    async def search(self, is_answer: Callable[[Sequence[Word]], bool]) -> tuple[Word, ...]:
        """Some lines that hold the answer, or else all. It looks first where the screen has changed most."""
        search = looking_for(is_answer, self.changed)
        return await self.readings.search(await self.uncovered(self.whole), self.whole, search)

    async def target(self, point: Point) -> Target:
        return await self.readings.target(await self.uncovered(self.whole._replace(y=point[1], height=1)), point)

    async def uncovered(self, box: Box) -> Frame:
        """The frame in which to look at this box: without the pointer, if that is in the way."""
        if self.pointer is None or not images.overlap(self.pointer.near(self.frame), box):
            return self.frame
        return await asyncio.to_thread(lambda: self._without_pointer)

    async def outlines(self) -> Sequence[Box]:
        """Each outlined box that could be a window or a dialog, largest first. None need have been seen to open."""
        return await asyncio.to_thread(lambda: self._outlines)

    async def middle_boxes(self) -> Sequence[Box]:
        """The outlines that have the size and the place of a dialog."""
        small = (box for box in await self.outlines() if box.area <= _DIALOG_SHARE * self.whole.area)
        return [box for box in small if self.middle.contains(box.centre)]

    async def has_a_field(self, dialog: Box) -> bool:
        return await asyncio.to_thread(lambda: widgets.has_a_field(Picture.of(self.frame.jpeg).luma, dialog))

    async def is_hint(self, box: Box, typed_at: Box | None = None) -> bool:
        """Whether this is a tooltip of the pointer's, or suggestions for a field. Neither takes the keys."""
        pointer = self.pointer
        at_pointer = pointer is not None and hangs_from(box, Box(*pointer.at, 1, 1), self.frame)
        suggests = bool(typed_at and hangs_from(box, typed_at, self.frame))
        suggests |= at_pointer and pointer is not None and pointer.in_a_field
        if not (at_pointer or suggests) or 2 * box.area > self.whole.area:
            return False
        words = await self.words(box)
        asks = any(QUESTION_MARK.search(word.text) for word in words)
        rows = rows_of(words)
        # Each line of a list or a tooltip begins at its left side. A dialog's buttons stand further in.
        has_buttons = len(rows) > 1 and rows[-1][0].box.x - box.x > 2 * reach(self.frame)
        return not (asks or has_buttons) and (suggests or len(rows) <= _TOOLTIP_ROWS)

    async def brings_words(self, opening: Opening) -> bool:
        """An icon that has scrolled in, or a pane that has shrunk, has a new outline too, but nothing new to say.

        Nor does an address bar that has unfolded, and is still a field.
        """
        if opening.box.area > _DIALOG_SHARE * self.whole.area:  # So much would take seconds to read.
            return True
        rows = rows_of(await self.words(opening.box))
        if not rows:  # A dialog may be in a script that OCR cannot read.
            return opening.box.width >= _LEAST_DIALOG[0]
        boxes = [word.box for row in rows for word in row]
        if await asyncio.to_thread(have_the_same_marks, opening.under, self.frame, boxes):
            return False
        first = max(rows[0], key=lambda word: len(word.text))
        was = await self.at(opening.under).target(first.box.centre)
        return not (was.shape in FIELDS and was.text and likeness.resembles(was.text, first.text))

    def beneath(self) -> "Scene":
        """The screen that the topmost menu or dialog opened on."""
        return Scene(self.opened[-1].under, self.readings, opened=self.opened[:-1]) if self.opened else self

    @cached_property
    def _without_pointer(self) -> Frame:
        return self.pointer.painted_out(self.frame) if self.pointer else self.frame

    @cached_property
    def _outlines(self) -> list[Box]:
        return shapes.rectangles(luma_of(self.frame.jpeg), _LEAST_DIALOG)


class Scenes:
    """Reads each frame of a run against the scene before it."""

    def __init__(self, reader: TextReader) -> None:
        self._readings = Readings(reader)
        self._reading = asyncio.Lock()
        self._news = Prefetch(_news)
        self._copy: Frame | None = None  # An earlier frame that shows just what the last scene does.
        self._last: Scene | None = None
        self.pointer: Pointer | None = None

    def begin(self, frame: Frame | None, pointer: Pointer | None) -> None:
        """The screen as the run finds it, with the pointer where the run before left it."""
        self.pointer = pointer
        self.leave_field()
        self._last = Scene(frame, self._readings, self.pointer) if frame else None

    def leave_field(self) -> None:
        """What opens at the pointer from now on is no list of suggestions."""
        if self.pointer and self.pointer.in_a_field:
            self.pointer = replace(self.pointer, in_a_field=False)

    def end(self) -> None:
        """Lets go of the pictures, but for the pointer's."""
        self._last = None
        self._copy = None

    def anticipate(self, earlier_copy: Frame) -> None:
        if self._last:
            self._news.begin(self._last.frame, earlier_copy, [])

    async def read(self, frame: Frame, moving: Iterable[Box] = (), earlier_copy: Frame | None = None) -> Scene:
        """What is in `moving` is no change."""
        async with self._reading:
            before = self._last
            if before and (frame is before.frame or frame is self._copy):
                return before
            if self.pointer and not self.pointer.arrived:
                self.pointer = replace(self.pointer, arrived=frame)
            scene = Scene(frame, self._readings, self.pointer)
            if before:
                found = await self._news.result(before.frame, earlier_copy or frame, [*moving])
                scene = await asyncio.to_thread(_after, before, scene, found)
            self._last = scene
            self._copy = earlier_copy
            return scene

    def acted(self, point: Point | None = None, in_a_field: bool = False, types: bool = False) -> None:
        """Input is about to go out. `point` is where it leaves the pointer, and `in_a_field` that it clicks one."""
        last = self._last
        was = self.pointer
        if point and last:
            # The last frame has the pointer in that place too, if it moves only a little.
            stays = was is not None and was.near(last.frame).contains(point)
            self.pointer = Pointer(point, in_a_field, was.before if was and stays else last.frame)
        if self.pointer and types:
            self.pointer = replace(self.pointer, before=None)
        self._last = last and replace(last, changed=(), fresh=())


async def _news(before: Frame, after: Frame, moving: list[Box]) -> News:
    return await asyncio.to_thread(news, before, after, moving)


def _after(before: Scene, scene: Scene, found: News) -> Scene:
    """The scene with what has opened and closed since the one before."""
    opened = _still_open(before.opened, scene.frame) if found.changed else before.opened
    closed = before.opened[len(opened) :]
    box = opened_in_its_place(closed[0].under, before.frame, scene.frame, found.opened) if closed else found.opened
    fresh = tuple(each for each in before.fresh if each not in closed)
    if box:
        # What a menu's item has opened lies on the screen from before that menu.
        was_chosen = scene.pointer and any(each.box.contains(scene.pointer.at) for each in closed)
        new = Opening(box, closed[0].under if was_chosen else before.frame)
        fresh = (*fresh, new)[-_MOST_OPEN:]
        if new.fills_the_screen:
            opened = ()
        elif not any(images.alike(box, each.box) for each in opened):
            opened = (*opened, new)[-_MOST_OPEN:]
    return replace(scene, changed=(*before.changed, *found.changed)[-MAX_BOXES:], opened=opened, fresh=fresh)


def _still_open(opened: tuple[Opening, ...], frame: Frame) -> tuple[Opening, ...]:
    """An open menu or dialog may hide the outlines of those beneath it, so they count as open too."""
    while opened and not shapes.is_outlined(Picture.of(frame.jpeg).luma, opened[-1].box):
        opened = opened[:-1]
    return opened
