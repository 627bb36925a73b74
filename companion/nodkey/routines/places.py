"""Finds the one point that a step's target means, or says why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box, Point
from nodkey.core.words import INERT
from nodkey.routines import anchors, rows
from nodkey.routines.anchors import Match, NotOnScreen
from nodkey.routines.look import Look
from nodkey.routines.tones import WHITE
from nodkey.scene import likeness
from nodkey.scene.names import affirmed, is_label, is_name, spans
from nodkey.screen import images, shapes
from nodkey.screen.difference import luma_of
from nodkey.screen.images import Pixels, gap

PICTURE_SIDE = 24
_LEVELS_TO_A_DIGIT = 16
_SAME_PICTURE = 0.85
_PICTURE_REACH = (80, 8)  # An offset is from the middle of a text, which moves with the text's length.
_LEADING = 0.2  # In line heights, between the lines of one label.


@dataclass(frozen=True)
class SoughtTarget:
    """A step's target, with its values filled in."""

    text: str
    near: str = ""
    away: Point | None = None
    offset: Point | None = None
    picture: str = ""
    blank: bool = False
    is_a_value: bool = False  # The place's text holds a parameter's value.


class FoundTarget(NamedTuple):
    box: Box
    doubts: tuple[str, ...] = ()  # Doubts about the names by which it was found put the step to the owner.


async def aim(look: Look, place: SoughtTarget, selects: bool = True) -> tuple[Point, tuple[str, ...]]:
    """The point, and any doubts. A click that only `selects` may land on any plain ground, even in a row."""
    if place.offset is None:
        box, doubts = only_one(look, await _labels(look, place), place)
        return box.centre, doubts
    box, doubts = locate(look, place)
    point = shifted(look, box, place.offset)
    if place.picture:
        return _pictured(look, point, place.picture), doubts
    in_doubt = place.blank and not (is_plain(look, point) and (selects or _is_in_no_row(look, point)))
    if in_doubt and (await look.scene.target(point)).shape not in (*INERT, "entry"):
        raise NotOnScreen(f'The blank place by "{place.text}" now holds something else.', code="target_differs")
    return point, doubts


def locate(look: Look, place: SoughtTarget) -> FoundTarget:
    """Part of a line will do as a landmark, but as the name of the target's row it is in doubt."""
    found = look.find(place.text)
    if not found:
        misread = {cell.box: cell.text for cell in look.misread(place.text)}
        box, doubts = only_one(look, [*misread], place)
        return FoundTarget(box, (*doubts, likeness.in_doubt(place.text, misread[box])))
    box, doubts = only_one(look, anchors.best(found), place)
    match = next(match for match in found if match.box == box)
    names_the_row = place.offset is not None and (place.is_a_value or abs(place.offset[1]) <= box.height)
    if names_the_row and not match.alone:
        doubts += (likeness.in_doubt(place.text, match.cell.text),)
    return FoundTarget(box, doubts)


def shown(look: Look, place: SoughtTarget) -> list[FoundTarget]:
    """Where the text is shown. For a wait or a check, part of a line will do."""
    boxes = [match.box for match in anchors.mentions(look.lines, place.text, affirmed)]
    if not place.near:
        return [*map(FoundTarget, boxes)]
    return [FoundTarget(*each) for each in rows.beside(look, boxes, place.near, place.away).items()]


def may_be_shown(look: Look, place: SoughtTarget) -> bool:
    """For a check that a text is gone. There a miss lets the routine go on, so whatever may be the text counts."""

    def anywhere(text: str) -> list[Box]:
        alike = look.alike(text, likeness.looks_the_same)
        return [match.box for match in anchors.mentions(look.lines, text, spans)] + [span.box for span in alike]

    boxes = anywhere(place.text)
    return any(anchors.beside(look.lines, boxes, mark) for mark in anywhere(place.near)) if place.near else bool(boxes)


def shifted(look: Look, box: Box, offset: Point) -> Point:
    point = box.centre[0] + offset[0], box.centre[1] + offset[1]
    if not look.whole.contains(point):
        raise NotOnScreen("Its offset leads off the screen.")
    return point


def only_one(look: Look, boxes: Sequence[Box], place: SoughtTarget) -> FoundTarget:
    if not boxes:
        raise missing(look, place.text)
    found = rows.beside(look, boxes, place.near, place.away) if place.near else dict.fromkeys(boxes, ())
    if not found:
        marks = look.find(place.near)
        if not marks or any(not mark.alone and anchors.same_line(mark.box, box) for mark in marks for box in boxes):
            raise missing(look, place.near)
        raise NotOnScreen(f'"{place.text}" is not beside "{place.near}". It may be gone, or hidden by the pointer.')
    if len(found) > 1:
        where = f'near "{place.near}"' if place.near else "on the screen"
        advice = "Use longer text, or name what is beside it with near."
        raise NotOnScreen(f'"{place.text}" is {where} {len(found)} times. {advice}', code="text_ambiguous")
    return FoundTarget(*found.popitem())


def missing(look: Look, text: str) -> NotOnScreen:
    if found := look.find(text):
        return NotOnScreen(f'"{text}" is only part of "{found[0].cell.text}". Give the whole of it.')
    return NotOnScreen(f'"{text}" is not on the screen.{likeness.instead(text, anchors.cell_texts(look.lines))}')


async def _labels(look: Look, place: SoughtTarget) -> list[Box]:
    """Where the text is the whole of a label: "Save" is neither "Don't Save" nor "Save 1".

    One that may be misread will do. Its step expects the label, so it gets a card unless a second reading finds that.
    """
    text = place.text
    labels = [match.box for match in look.find(text) if await _is_label(look, match, text)]
    # An icon beside a label spoils its reading, so a near miss is read again alone. Codes are too alike for that.
    if not (labels or any(map(str.isdigit, text))):
        close = {span.box for span in look.alike(text, _is_a_near_miss)}
        labels = [box for box in close if is_label(text, (await look.scene.target(box.centre)).text or "")]
    if place.near or not labels:
        labels += [cell.box for cell in look.misread(text) if not any(cell.box.contains(box.centre) for box in labels)]
    return labels


def _is_a_near_miss(text: str, read: str) -> bool:
    return len(read.split()) <= len(text.split()) and likeness.resembles(read, text) and not is_name(text, read)


async def _is_label(look: Look, match: Match, text: str) -> bool:
    """OCR joins neighbouring labels and parts the lines of one, so in doubt the control's own shape decides."""
    if match.text[0] in anchors.QUOTES and text[0] not in anchors.QUOTES:  # A status bar or a title speaks of it.
        return False
    gaps = (gap(run.box, match.box) for run in look.words)
    wraps = any(across < 0 and abs(down) < _LEADING * match.box.height for across, down in gaps)
    alone = match.alone or is_label(text, match.cell.text)
    if alone and not wraps:
        return True
    label = (await look.scene.target(match.box.centre)).text or ""
    if is_label(text, label):
        return True
    rest = likeness.skeleton(label).replace(likeness.skeleton(text), "", 1)
    return alone and not (len(rest) > 1 and rest != likeness.skeleton(label))  # One character is an icon.


def is_plain(look: Look, point: Point) -> bool:
    """Nodkey's own pointer is no mark. It is still there if the last click was this very one."""
    square = _square(point)
    marks = np.argwhere(shapes.ink(look.luma[images.area(square)]))
    pixels = (Box(max(square.x, 0) + x, max(square.y, 0) + y, 1, 1) for y, x in marks.tolist())
    return sum(not look.is_under_the_pointer(pixel) for pixel in pixels) < PICTURE_SIDE / 2


def _is_in_no_row(look: Look, point: Point) -> bool:
    """Whether a wide stretch of the point's line is bare, and ends at edges and not at text or an icon."""
    x, y = point
    band = _around(look.luma, Box(0, y - PICTURE_SIDE // 2, look.whole.width, PICTURE_SIDE))
    inked = (cv2.absdiff(band, np.full_like(band, look.luma[y, x])) > shapes.GROUND).mean(axis=0)
    marks = np.flatnonzero(inked > 0.1)
    ends = [*marks[marks < x][-1:], *marks[marks >= x][:1]]
    width = min(marks[marks >= x], default=len(inked)) - max(marks[marks < x], default=0)
    return bool(width > len(inked) / 3 and all(inked[max(end - 2, 0) : end + 3].max() == 1 for end in ends))


def picture(look: Look, point: Point) -> str:
    """The brightness around the point, as a hexadecimal digit for each pixel."""
    return "".join(f"{level // _LEVELS_TO_A_DIGIT:x}" for level in _around(look.luma, _square(point)).ravel().tolist())


def _pictured(look: Look, point: Point, digits: str) -> Point:
    wanted = np.frombuffer(bytes.fromhex("0".join(digits) + "0"), np.uint8).reshape(PICTURE_SIDE, PICTURE_SIDE)
    across, down = _PICTURE_REACH
    x, y, width, height = _square(point)
    area = Box(x - across, y - down, width + 2 * across, height + 2 * down)
    # A second click on an icon may have been recorded with the pointer in its picture.
    with_the_pointer = luma_of(look.scene.frame.jpeg)
    fit = np.maximum(*(_fit(_around(luma, area), wanted) for luma in (look.luma, with_the_pointer)))
    # An edge fits all along itself, and then the offset alone says where.
    if fit[down, across] >= max(fit.max() - 0.02, _SAME_PICTURE):
        return point
    spots = shapes.pieces(fit >= _SAME_PICTURE)
    if len(spots) != 1:
        raise NotOnScreen("What is at its offset does not look as it did.", code="target_differs")
    _, _, _, (column, row) = cv2.minMaxLoc(fit)
    return shifted(look, Box(*point, 0, 0), (column - across, row - down))


def _fit(area: Pixels, wanted: Pixels) -> NDArray[np.float32]:
    """Only the shape counts. Between a light and a dark theme that is the outline, since the filling differs too."""
    pairs = [(area, wanted)]
    if (2 * shapes.ground(area)[0] > WHITE) != (2 * shapes.ground(wanted)[0] > WHITE):
        pairs += [(~area, wanted), (_outline(area), _outline(wanted))]
    # OpenCV finds that a flat picture fits everywhere.
    fits = [cv2.matchTemplate(within, each, cv2.TM_CCOEFF_NORMED) * (np.ptp(each) > 0) for within, each in pairs]
    return np.asarray(np.max(fits, axis=0), np.float32)


def _outline(luma: Pixels) -> Pixels:
    return np.asarray(cv2.blur(shapes.ink(luma) * np.uint8(WHITE), (2, 2)), np.uint8)


def _square(point: Point) -> Box:
    return images.widened(Box(*point, 0, 0), PICTURE_SIDE // 2)


def _around(luma: Pixels, box: Box) -> Pixels:
    """Past the screen's border, its last pixels are repeated."""
    rows, columns = np.arange(box.y, box.y + box.height), np.arange(box.x, box.x + box.width)
    return luma.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
