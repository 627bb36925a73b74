"""Tells a terminal by its prompt."""

import asyncio
import re

import cv2
import numpy as np

from nodkey.core.actions import Box, Point
from nodkey.core.words import text_of_row
from nodkey.scene.placing import bottom
from nodkey.scene.pointer import reach
from nodkey.scene.scenes import Scene
from nodkey.screen import images, shapes
from nodkey.screen.difference import Picture
from nodkey.screen.images import Pixels

_CURSOR = r"\s*[|_█▌▍■□▯口]?"
# A user and a machine, or a drive and a folder. Nothing else looks like these, so a command may follow them.
_UNIX = r"(?:\(\S+\) ?)?\[?[\w.-]+@[\w.-]+(?::? ?[~/][^$#%]*| \S+\]| \S*[^\d\s] (?=%))[$#%](?!\d)"
_WINDOWS = r"(?:PS ?/|(?:PS ?)?[A-Z]:\\)[^<>]*>"
_BARE = r"[$#%❯]|(?![\d.,]+\$)[^\s<]+(?:[$>]|=#)"  # One word, which is no amount.
_PROMPT = re.compile(rf"(?:(?:{_UNIX}|{_WINDOWS})\s*(?P<line>.*?)|{_BARE}){_CURSOR}")


def after_prompt(line: str) -> str | None:
    """What stands after the prompt. None if the line begins with none."""
    found = _PROMPT.fullmatch(line.strip())
    return (found["line"] or "") if found else None


async def line_in(scene: Scene, box: Box) -> str:
    """All that is read there, signs too."""
    return text_of_row(sorted(await scene.words(box), key=lambda word: word.box.x))


async def terminal_line(scene: Scene, point: Point) -> str | None:
    """What stands after the last prompt of the pane at this point. None if its last line has no prompt."""
    frame = await scene.uncovered(scene.whole)
    band = await asyncio.to_thread(lambda: _last_line(Picture.of(frame.jpeg).luma, point, reach(frame)))
    return after_prompt(await line_in(scene, band)) if band else None


def _last_line(luma: Pixels, point: Point, reach: int) -> Box | None:
    """The lowest line that begins at the left side of the plain ground around the point."""
    near = images.area(images.clip(images.widened(Box(*point, 1, 1), reach), *luma.shape[::-1]))
    level, _ = shapes.ground(luma[near])
    _, grounds = cv2.connectedComponents(shapes.plain(luma, level).view(np.uint8), connectivity=4)
    ground = grounds == np.bincount(grounds[near].ravel(), minlength=2)[1:].argmax() + 1
    pane = shapes.bounds(ground)
    margin = pane._replace(width=min(reach, pane.width))
    holes = (images.placed(margin, hole) for hole in shapes.pieces(~ground[images.area(margin)]))
    letters = [hole for hole in holes if reach / 8 < hole.height < reach and shapes.ink(luma[images.area(hole)]).any()]
    last = max(letters, key=bottom, default=None)
    return last and images.widened(pane._replace(y=last.y, height=last.height), last.height // 3)
