"""A scene as a routine goes by it: single words in lines and cells, and what lies over them."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Self

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.routines import anchors, dialogs
from nodkey.routines.anchors import Line, Match
from nodkey.routines.dialogs import Dialog
from nodkey.scene import names
from nodkey.scene.likeness import looks_the_same, may_be_misread
from nodkey.scene.scenes import Opening, Scene
from nodkey.screen import images
from nodkey.screen.difference import luma_of


@dataclass(frozen=True)
class Look:
    scene: Scene
    luma: images.Pixels
    words: Sequence[Word] = ()
    lines: Sequence[Line] = ()
    pointer_shows: bool = False  # The scene could not see behind it.
    outlines: Sequence[Box] = ()
    dialogs: Sequence[Dialog] = ()
    opened: Box | None = None  # Since the last step.
    hanging: Sequence[Box] = ()  # From the pointer, since it came.
    hints: Sequence[Box] = ()  # Tooltips and suggestions, which take no keys.

    @classmethod
    async def of(cls, scene: Scene, known: Collection[Opening] = (), needs_text: bool = True) -> Self:
        """What is `known` was open at the last step. Text takes long to read, so a plain screen's may be left."""
        frame = await scene.uncovered(scene.whole)
        look = cls(scene, await asyncio.to_thread(luma_of, frame.jpeg))
        middle = await scene.middle_boxes()
        new = [each.box for each in openings(scene) if each not in known]
        if not (needs_text or middle or new):
            return look
        words = await scene.words()
        lines = anchors.lines(words)
        hanging = await asyncio.to_thread(dialogs.hanging, scene, look.luma, lines)
        hints = [box for box in (*hanging, *new) if await scene.is_hint(box)]
        news = (box for box in new if box not in hints and dialogs.is_news(box, scene, look.luma, lines))
        return replace(
            look,
            words=words,
            lines=lines,
            pointer_shows=frame is scene.frame,
            outlines=await scene.outlines(),
            dialogs=await asyncio.to_thread(dialogs.among, middle, look.luma, lines, hints),
            opened=max(news, key=lambda box: box.area, default=None),  # A slow window seems to open pane by pane.
            hanging=hanging,
            hints=hints,
        )

    @property
    def whole(self) -> Box:
        return self.scene.whole

    @property
    def line_height(self) -> int:
        return median_low([word.box.height for word in self.words] or [1])

    @property
    def certain_dialogs(self) -> list[Box]:
        return [dialog.box for dialog in self.dialogs if dialog.is_certain]

    def within(self, box: Box) -> list[Line]:
        return anchors.within(self.lines, box)

    def find(self, text: str) -> list[Match]:
        return anchors.matches(self.lines, text)

    def alike(self, text: str, is_alike: Callable[[str, str], bool]) -> list[Word]:
        """Stretches of words that are like the text. OCR may have dropped a space, or added one."""
        words = len(text.split())
        counts = dict.fromkeys((words, max(words - 1, 1), words + 1))
        spans = (line[at : at + count] for count in counts for line in self.lines for at in range(len(line)))
        return [span for span in map(anchors.joined, spans) if is_alike(text, span.text)]

    def misread(self, text: str) -> list[Word]:
        """The cells that could be this text, where there is cause to doubt how OCR read them."""
        return [
            cell
            for cell in anchors.cell_texts(self.lines)
            if may_be_misread(text, cell.text) and not names.is_name(text, cell.text)
            if cell.confidence < anchors.CERTAIN or self.is_passing(cell.box) or looks_the_same(text, cell.text)
        ]

    def is_passing(self, text: Box) -> bool:
        """Whether the text would read otherwise with the pointer elsewhere."""
        return self.is_under_the_pointer(text) or any(hint.contains(text.centre) for hint in self.hints)

    def is_under_the_pointer(self, box: Box) -> bool:
        return self.pointer_shows and self.scene.pointer is not None and self.scene.pointer.covers(box)


def openings(scene: Scene) -> set[Opening]:
    """What fills the screen is a new page, which only its text can tell."""
    return {each for each in (*scene.opened, scene.new) if each and not each.fills_the_screen}
