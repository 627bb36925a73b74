"""Finds the one point that a step's target means, or says why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from nodkey.actions import Box, Point
from nodkey.policy.popups import SHORTCUT
from nodkey.policy.verdict import INERT
from nodkey.routines import anchors
from nodkey.routines.anchors import Lost, Match
from nodkey.routines.scene import Scene
from nodkey.screen import images, shapes
from nodkey.screen.ocr import Reader, find
from nodkey.screen.surfaces import gap

PICTURE_SIDE = 24
_SAME_PICTURE = 0.85
_PICTURE_REACH = (80, 8)  # An offset is from the middle of a text, which moves with the text's length.


@dataclass(frozen=True)
class Place:
    """With its values filled in."""

    text: str
    near: str = ""
    away: Point | None = None
    offset: Point | None = None
    picture: str = ""
    blank: bool = False


async def aim(scene: Scene, reader: Reader, place: Place, selects: bool = True) -> Point:
    """A click that only `selects` may land on any plain ground, where another button would open a row's menu."""
    if place.offset is None:
        return one(scene, await _labels(scene, reader, place.text), place).centre
    point = shifted(scene, locate(scene, place), place.offset)
    if place.picture:
        return _pictured(scene, point, place.picture)
    in_doubt = place.blank and not (is_plain(scene, point) and (selects or _is_in_no_row(scene, point)))
    if in_doubt and (await reader.target(scene.frame, point)).shape not in (*INERT, "entry"):
        raise Lost(f'The blank place by "{place.text}" now holds something else.', code="target_differs")
    return point


def locate(scene: Scene, place: Place) -> Box:
    return one(scene, anchors.best(scene.find(place.text)), place)


def shown(scene: Scene, place: Place) -> list[Box]:
    """For a wait or a check, to which part of a word will do, such as a file's name in its path."""
    found = [match.box for match in scene.find(place.text)] or [*find(scene.words, place.text)]
    return near(scene, found, place) if place.near and scene.find(place.near) else found * (not place.near)


def shifted(scene: Scene, box: Box, offset: Point) -> Point:
    point = box.centre[0] + offset[0], box.centre[1] + offset[1]
    if not scene.whole.contains(point):
        raise Lost("Its offset leads off the screen.")
    return point


def one(scene: Scene, boxes: Sequence[Box], place: Place) -> Box:
    if not boxes:
        raise Lost(f'"{place.text}" is not on the screen.')
    if place.near and not (boxes := near(scene, boxes, place)):
        raise Lost(f'"{place.text}" is not beside "{place.near}". It may be gone, or hidden by the pointer.')
    if len(boxes) > 1:
        where = f'near "{place.near}"' if place.near else "on the screen"
        advice = "Use longer text, or name what is beside it with near."
        raise Lost(f'"{place.text}" is {where} {len(boxes)} times. {advice}', code="text_ambiguous")
    return boxes[0]


def near(scene: Scene, boxes: Sequence[Box], place: Place) -> list[Box]:
    """The landmark may stand elsewhere too, as in a title. Only one with a target beside it counts."""
    found = scene.find(place.near)
    if not found:
        raise Lost(f'"{place.near}" is not on the screen.')
    if place.away:
        # In a bar of menus, a word's neighbours are no part of its name. Nor are those of a code.
        whole = abs(place.away[0]) < 5 * found[0].box.height or any(map(str.isdigit, place.near))
        marks = [match.box for match in found if whole or not match.in_a_name]
        return [*{box for mark in marks for box in anchors.at_a_distance(boxes, mark, place.away)}]
    marks = anchors.best([match for match in found if not match.in_a_name] or found)
    return [*{box for mark in marks for box in anchors.beside(scene.lines, boxes, mark)}]


async def _labels(scene: Scene, reader: Reader, text: str) -> list[Box]:
    """Where the text is the whole of a label: "Save" is neither "Don't Save" nor "Save 1"."""
    found = scene.find(text)
    labels = [match.box for match in found if await _is_label(scene, reader, match, text)]
    labels = labels or await _misread(scene, reader, text)
    if found and not labels:
        raise Lost(f'"{text}" is only part of "{found[0].cell}". Give the whole label.')
    return labels


async def _misread(scene: Scene, reader: Reader, text: str) -> list[Box]:
    """An icon beside a label spoils its reading, so a near miss is read again alone. Codes are too alike for that."""
    if any(map(str.isdigit, text)):
        return []
    spans = (span for span in scene.spans(len(text.split())) if anchors.key(span.text) != anchors.key(text))
    close = [span.box for span in spans if anchors.resembles(span.text, text)]
    read = [(await reader.target(scene.frame, box.centre)).text or "" for box in close]
    return [box for box, label in zip(close, read, strict=True) if anchors.key(label) == anchors.key(text)]


async def _is_label(scene: Scene, reader: Reader, match: Match, text: str) -> bool:
    """OCR joins neighbouring labels and parts the lines of one, so in doubt the control's own shape decides."""
    if match.text[0] in anchors.QUOTES and text[0] not in anchors.QUOTES:  # A status bar or a title speaks of it.
        return False
    wraps = any(gap(run.box, match.box)[0] < 0 and -4 < gap(run.box, match.box)[1] < 3 for run in scene.words)
    if match.alone and not wraps:
        return True
    label = (await reader.target(scene.frame, match.box.centre)).text
    if label and anchors.key(SHORTCUT.sub("", label)) == anchors.key(text):
        return True
    rest = anchors.key(label or "").replace(anchors.key(text), "", 1)
    return match.alone and not (len(rest) > 1 and rest != anchors.key(label or ""))  # One character is an icon.


def aside(scene: Scene, place: Place) -> Point | None:
    """Where to move the pointer, along the same row, if it seems to hide one of the place's texts."""
    for text in (text for text in (place.text, place.near) if text):
        for run in (run for run in scene.words if anchors.resembles(run.text, text)):
            hidden = scene.covered(run.box) if scene.pointer else run.confidence < anchors.CERTAIN
            point = run.box.x + run.box.width + run.box.height, run.box.centre[1]
            if hidden and anchors.key(run.text) != anchors.key(text) and scene.whole.contains(point):
                return point
    return None


def is_plain(scene: Scene, point: Point) -> bool:
    return bool(shapes.ink(scene.luma[images.area(_square(point))]).sum() < PICTURE_SIDE / 2)


def _is_in_no_row(scene: Scene, point: Point) -> bool:
    """Whether a wide stretch of its line is bare, and ends at an edge on both sides and not at text or an icon."""
    x, y = point
    band = _around(scene, Box(0, y - PICTURE_SIDE // 2, scene.frame.width, PICTURE_SIDE))
    inked = (cv2.absdiff(band, np.full_like(band, scene.luma[y, x])) > shapes.GROUND).mean(axis=0)
    marks = np.flatnonzero(inked > 0.1)
    ends = [*marks[marks < x][-1:], *marks[marks >= x][:1]]
    width = min(marks[marks >= x], default=len(inked)) - max(marks[marks < x], default=0)
    return bool(width > len(inked) / 3 and all(inked[max(end - 2, 0) : end + 3].max() == 1 for end in ends))


def picture(scene: Scene, point: Point) -> str:
    """The brightness around the point, as a hexadecimal digit for each pixel."""
    return "".join(f"{level // 16:x}" for level in _around(scene, _square(point)).ravel().tolist())


def _pictured(scene: Scene, point: Point, digits: str) -> Point:
    wanted = np.array([16 * int(digit, 16) for digit in digits], np.uint8).reshape(PICTURE_SIDE, PICTURE_SIDE)
    (across, down), (x, y, width, height) = _PICTURE_REACH, _square(point)
    area = _around(scene, Box(x - across, y - down, width + 2 * across, height + 2 * down))
    fit = cv2.matchTemplate(area, wanted, cv2.TM_CCOEFF_NORMED) * bool(np.ptp(wanted))
    # An edge fits all along itself, and then the offset alone says where.
    if fit[down, across] >= max(fit.max() - 0.02, _SAME_PICTURE):
        return point
    spots = shapes.pieces(fit >= _SAME_PICTURE)
    if len(spots) != 1:
        raise Lost("What is at its offset does not look as it did.", code="target_differs")
    _, _, _, (column, row) = cv2.minMaxLoc(fit)
    return shifted(scene, Box(*point, 0, 0), (column - across, row - down))


def _square(point: Point) -> Box:
    return images.widened(Box(*point, 0, 0), PICTURE_SIDE // 2)


def _around(scene: Scene, box: Box) -> images.Pixels:
    """Past the screen's border, its last pixels are repeated."""
    rows, columns = np.arange(box.y, box.y + box.height), np.arange(box.x, box.x + box.width)
    return scene.luma.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
