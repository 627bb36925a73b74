"""Tells dialogs and tooltips from other boxes. None need have been seen to open."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodkey.core.actions import Box
from nodkey.policy.labels import meaning
from nodkey.policy.popups import Popup
from nodkey.policy.stakes import CONFIRMING
from nodkey.routines import anchors, tones
from nodkey.routines.anchors import Line
from nodkey.scene import widgets
from nodkey.scene.pointer import hangs_from, reach
from nodkey.scene.scenes import Scene
from nodkey.screen import images, shapes
from nodkey.screen.difference import luma_of
from nodkey.screen.images import Pixels

_MOST_LINES = 8
_WIDEST_BUTTON = 0.7  # Of its dialog.
_UNFOLDING_REACH = 60
_MENU_INSET = 24  # A menu has its corner at the pointer.


@dataclass(frozen=True)
class Dialog:
    box: Box
    asks: bool
    is_certain: bool  # It has a question or the usual answers. Other lines above a button may be part of a page.
    has_a_field: bool


def popup(box: Box, luma: Pixels, lines: Sequence[Line]) -> Popup | None:
    """The menu or dialog in the box, or None for a program's window."""
    runs = [anchors.joined(cell) for line in anchors.within(lines, box) for cell in anchors.cells(line)]
    return Popup.of(box, runs, luma.shape[1])


def among(boxes: Sequence[Box], luma: Pixels, lines: Sequence[Line], hints: Sequence[Box]) -> list[Dialog]:
    found: list[Dialog] = []
    for box in boxes:
        rows = anchors.within(lines, box)
        read = popup(box, luma, rows)
        if not (read and 1 < len(rows) <= _MOST_LINES) or any(each.box.contains(box.centre) for each in found):
            continue
        answers = [*map(anchors.joined, anchors.cells(rows[-1]))]
        meanings = [meaning(answer.text) for answer in answers]
        worded = any(len(word.text) > 1 for row in rows for word in row)  # A sheet's grid has only letters.
        has_a_button = worded and _is_a_button(answers[-1].box, box, luma)
        confirms = any(CONFIRMING in each.consequences for each in meanings)
        is_a_tooltip = not has_a_button and any(images.alike(box, hint) for hint in hints)
        dismisses = all(each.harmless for each in meanings) and not is_a_tooltip
        is_certain = not read.is_menu and (read.asks or confirms or dismisses)
        if is_certain or has_a_button:
            above_the_buttons = box._replace(height=max(answers[0].box.y - box.y, 1))
            found.append(Dialog(box, read.asks, is_certain, widgets.has_a_field(luma, above_the_buttons)))
    return found


def is_news(box: Box, scene: Scene, luma: Pixels, lines: Sequence[Line]) -> bool:
    """A list or a form that unfolds from the place of the last click is not, unless it asks something."""
    x, y = scene.pointer.at if scene.pointer else (0, 0)
    unfolds = box.x + _MENU_INSET < x < box.x + box.width and abs(box.y - y) <= _UNFOLDING_REACH
    read = popup(box, luma, lines)
    return bool(anchors.within(lines, box)) and (not unfolds or bool(read and read.asks))


def hanging(scene: Scene, luma: Pixels, lines: Sequence[Line]) -> list[Box]:
    """The boxes with text that hang from the pointer, and were not there before it came."""
    pointer, room = scene.pointer, reach(scene.frame)
    if not (pointer and pointer.before and (pointer.before.height, pointer.before.width) == luma.shape):
        return []
    tip = Box(*pointer.at, 1, 1)
    near = images.clip(images.widened(tip, scene.middle.height), scene.frame.width, scene.frame.height)
    before = luma_of(pointer.before.jpeg)
    drawn = shapes.new_rectangles(before[images.area(near)], luma[images.area(near)], (room, room // 2))
    boxes = (box for box in (images.placed(near, each) for each in drawn) if not box.contains(pointer.at))
    return [box for box in boxes if hangs_from(box, tip, scene.frame) and anchors.within(lines, box)]


def _is_a_button(label: Box, dialog: Box, luma: Pixels) -> bool:
    """Whether the text has a small ground of its own."""
    grounds = shapes.pieces(shapes.plain(luma[images.area(dialog)], tones.ground(luma, label)))
    own = (each for each in grounds if images.placed(dialog, each).contains(label.centre))
    widest = _WIDEST_BUTTON * dialog.width
    return any(each.height <= widgets.TALLEST_CONTROL and label.width <= each.width < widest for each in own)
