"""Tells what kind of place has the keys, from where a typed text has appeared."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2

from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.core.words import Word
from nodkey.scene import alignment, widgets
from nodkey.scene.grounds import FAINT, INK, Surface, View
from nodkey.scene.lines import NEAR, PROSE, ROW
from nodkey.scene.placing import bottom
from nodkey.scene.prompts import after_prompt, line_in
from nodkey.scene.readback import words_at
from nodkey.scene.scenes import Scene
from nodkey.screen import images, shapes
from nodkey.screen.images import gap
from nodkey.screen.news import changes

_PIECE = 24  # Characters, which fit on a line of any field.
_MOST_PLACES = 4
_WORD = re.compile(r"[^\W\d]{3}")
# What may stand before a text on its line in a document: a number, a bullet, or the start of a sentence.
_PROSE = re.compile(r"""\d+[.)]?|[-–•·*]|(?:[\w'’"(),.;!?-]+ )+[\w'’"(),.;:!?-]+""")


@dataclass(frozen=True)
class Landing:
    place: Literal["cell", "prompt", "strip", "page", "unclear"]  # A strip has room for a few lines at most.
    word: Word  # What shows the text.
    hints: tuple[str, ...] = ()  # What stood in a strip before, and to the left of the text.


async def landings(text: str, scene: Scene, since: Frame, moving: Sequence[Box]) -> list[Landing]:
    """Each place that has come to show the text. A title, a suggestion or a formula bar may repeat it."""
    changed = await asyncio.to_thread(changes, since, scene.frame, moving)
    words = dict.fromkeys([word for box in changed for word in await words_at(scene, box, len(text))])
    # The start of a long text has scrolled out of a field.
    for piece in (text.strip()[:_PIECE], text.strip()[-_PIECE:]):
        if showing := [word for word in words if _shows(word, piece)][:_MOST_PLACES]:
            return [await _landing(word, scene, scene.at(since)) for word in showing]
    return []


def _shows(word: Word, piece: str) -> bool:
    return piece.casefold() in word.text.casefold() or alignment.find(piece, [[word]], None) is not None


async def _landing(word: Word, scene: Scene, before: Scene) -> Landing:
    frame = await scene.uncovered(word.box)
    view = await asyncio.to_thread(lambda: View(images.decode(frame.jpeg), word.box.centre))
    holding = (each for each in view.surfaces() if 2 * each.box.width > word.box.width)
    surface = await asyncio.to_thread(next, holding, None)
    if surface is None:
        return Landing("unclear", word)
    if surface.box.height < ROW * view.unit and (await before.target(word.box.centre)).shape == "cell":
        return Landing("cell", word)
    lead = await asyncio.to_thread(_lead, view, surface, word.box, await before.uncovered(word.box))
    written = await line_in(before, images.widened(lead, round(view.unit / 2))) if lead else ""
    if after_prompt(written) is not None:
        return Landing("prompt", word)
    if _is_a_strip(view, surface, word.box):
        left = max(surface.box.x, word.box.x - round(PROSE * view.unit / 2)) - round(2 * ROW * view.unit)
        row = word.box._replace(x=left, width=word.box.x - left + round(PROSE * view.unit))
        hints = await before.words(images.widened(row, round(view.unit / 2)))
        return Landing("strip", word, tuple(hint.text for hint in hints))
    is_a_page = (lead is None or _PROSE.fullmatch(written)) and not await _has_ousted_a_hint(word, before)
    return Landing("page" if is_a_page else "unclear", word)


async def _has_ousted_a_hint(word: Word, before: Scene) -> bool:
    """A dark chat's field may be too faint to be seen, but for the hint that it shows while it is empty."""
    earlier = await before.words(images.widened(word.box, word.box.height))
    on_the_line = (
        each.text for each in earlier if images.widened(word.box, -word.box.height // 4).contains(each.box.centre)
    )
    return any(_WORD.search(text) and not _shows(word, text) for text in on_the_line)


def _is_a_strip(view: View, surface: Surface, text: Box) -> bool:
    """A field may be just a rule beneath its text. An editor's lit line runs across its page, which goes on below."""
    rules = (each for each in surface.panels if each.height < view.unit and each.width > text.width)
    inset = (each for each in rules if surface.box.x + view.unit < each.x < text.centre[0])
    if any(each.y > text.centre[1] and max(gap(each, text)) < view.unit for each in inset):
        return True
    if surface.box.height >= 2 * ROW * view.unit:
        return False
    return widgets.is_framed(view, surface) or view.page_around(surface) is not None or not _goes_on(view, surface)


def _goes_on(view: View, surface: Surface) -> bool:
    """Whether the ground below the surface is its own, or that above it."""
    grey = view.pixels[..., 1]
    deep = round(NEAR * view.unit)
    tops = surface.box.y - deep, bottom(surface.box)
    bands = [images.clip(surface.box._replace(y=top, height=deep), *grey.shape[::-1]) for top in tops]
    if any(band.height < deep for band in bands):
        return False
    above, below = (shapes.ground(grey[images.area(band)])[0] for band in bands)
    return min(abs(below - above), abs(below - int(surface.colour[1]))) <= FAINT


def _lead(view: View, surface: Surface, text: Box, before: Frame) -> Box | None:
    """What stood on the line before the text, and still does."""
    differs = cv2.absdiff(images.decode(before.jpeg)[..., 1], view.pixels[..., 1]) > 2 * INK
    row = sorted(mark for mark in surface.marks if text.y <= mark.centre[1] < bottom(text))
    typed = next((n for n, mark in enumerate(row) if differs[images.area(mark)].any()), 0)
    return images.union(row[:typed]) if typed else None
