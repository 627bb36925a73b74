"""Tells from pixels alone what a thing is. Each test wants evidence that a button, a link or a menu would not give.

Lengths are in heights of the text, and brightness counts from the ground's.
"""

import cv2
import numpy as np

from nodkey.core.actions import Box
from nodkey.core.words import ADDRESS
from nodkey.scene.grounds import FAINT, GREY, INK, Surface, View
from nodkey.scene.lines import NEAR, PROSE, ROW, Line, Lines
from nodkey.scene.placing import bottom, right
from nodkey.screen import images, shapes
from nodkey.screen.images import Pixels, gap

TALLEST_CONTROL = 60  # In pixels.
_BAR = 8  # A bar is so many times as long as it is high.
_HINT = 0.6  # Of the most contrast that the ground allows.


def is_blank_field(view: View, surface: Surface) -> bool:
    box, unit = surface.box, view.unit
    grip = Box(right(box), bottom(box), 0, 0)  # A text area has one in its corner.
    marks = [mark for mark in surface.marks if box.height < ROW * unit / 2 or max(gap(mark, grip)) > unit]
    carets = [mark for mark in marks if 2 * mark.width < mark.height and mark.x < box.x + NEAR * unit]
    blank = marks == carets[:1] and all(panel.height < unit for panel in surface.panels)
    return blank and unit <= box.height <= min(box.width / 2.5, 2 * ROW * unit)


def is_paper(surface: Surface, page: Surface) -> bool:
    """A field is grey or has the colour of the page. A blank shape in a colour of its own could be anything."""
    return surface.neutral or bool(cv2.absdiff(surface.colour, page.colour).max() <= GREY)


def is_filled_field(surface: Surface, line: Line) -> bool:
    """A field's one line starts at the left end, where a button's would be in the middle."""
    before, after = line.box.x - surface.box.x, right(surface.box) - right(line.box)
    one_line = surface.box.height <= ROW * line.size
    return surface.neutral and one_line and before <= 1.5 * line.size and after >= 3 * max(before, line.size)


def address_in(surface: Surface, line: Line) -> str | None:
    found = ADDRESS.fullmatch(line.text)
    return found[1] if found and surface.box.height <= min(ROW * line.size, surface.box.width / _BAR) else None


def is_search_bar(view: View, surface: Surface, line: Line) -> bool:
    """A search bar is long, with a pale hint at its left. A banner is in full ink, and a greyed row has no frame."""
    box, text = surface.box, line.box
    long = box.height <= min(ROW * line.size, box.width / _BAR / 2)
    if not (surface.neutral and long and text.x - box.x <= ROW * line.size and right(text) < box.centre[0]):
        return False
    ground = int(surface.colour[1])
    end = text._replace(x=text.centre[0], width=text.width // 2)  # Clear of the caret.
    pale = _contrast(view, end, ground).max() <= _HINT * max(ground, 255 - ground)
    signs = bottom(box) <= view.reach, is_framed(view, surface), view.page_around(surface) is not None
    return bool(pale) and sum(signs) > 1


def is_framed(view: View, surface: Surface) -> bool:
    """Whether a line is drawn on each side of the surface, which is unlike the grounds within and without."""
    margin = round(view.unit / 2)
    grey = view.pixels[images.area(images.widened(surface.box, margin))][..., 1]
    down, across = np.median(grey, axis=1), np.median(grey, axis=0)
    sides = [each[: 2 * margin] for each in (down, down[::-1], across, across[::-1])]
    return all(np.ptp(side) > abs(side[0] - side[-1]) + FAINT for side in sides)


def is_body(lines: Lines) -> bool:
    """Whether the point is on a paragraph of plain ink, or in a blank row. A row with marks could be a list's."""
    view, surface = lines.view, lines.surface
    box, unit = surface.box, view.unit
    if not surface.neutral or surface.panel_at_point or box.height < ROW * unit or box.width < PROSE * unit / 2:
        return False
    if box.width < PROSE * unit or box.height < view.reach:  # With a mark it could be a tile, to be pressed anywhere.
        return not surface.marks and not surface.panels
    row = [mark for mark in surface.marks if gap(mark, view.spot)[1] < NEAR * unit]
    return not row or _is_paragraph(lines, min(row, key=lambda mark: max(gap(mark, view.spot))))


def _is_paragraph(lines: Lines, nearest: Box) -> bool:
    view, run = lines.view, lines.run_through(nearest)
    other = lines.next_to(run, -1) or lines.next_to(run, 1)
    paragraph = images.union([run.box, other.box]) if other else None
    if paragraph is None or paragraph.width < PROSE * run.size or max(gap(paragraph, view.spot)) > run.size:
        return False
    # A link is coloured or underlined.
    ink = (_contrast(view, paragraph, lines.surface.colour[1]) > 2 * INK).view(np.uint8)
    underlined = cv2.erode(ink, np.ones((1, round(NEAR * run.size)), np.uint8), borderValue=[0]).any()
    return bool(not underlined and np.ptp(view.pixels[images.area(paragraph)], axis=2).max() <= GREY)


def is_file_view(view: View, surface: Surface, icon: Box) -> bool:
    """Whether a click only selects this icon. Files fill a large ground from the left; a power screen is centred."""
    first = min(mark.x for mark in surface.marks + surface.panels if gap(mark, icon)[1] < 0)
    large = min(surface.box.width, surface.box.height) >= view.reach
    return surface.neutral and large and first - surface.box.x < 2 * icon.height


def is_switch(view: View, box: Box) -> bool:
    """Whether the point is on a track with a knob at one end. A button has its icon in the middle."""
    oblong = 1.4 < box.width / box.height < 2.6
    if not (oblong and box.contains(view.point) and view.unit < box.height < 2 * NEAR * view.unit):
        return False
    middle = view.pixels[box.centre[1], box.x : right(box), 1].astype(int)
    knob, track = (end[box.height // 4 : box.height // 2] for end in (middle, middle[::-1]))
    return bool(abs(np.median(knob) - np.median(track)) > FAINT and max(np.ptp(knob), np.ptp(track)) < 2 * INK)


def is_tab(view: View, line: Line) -> bool:
    """Whether the title is followed by a cross to close it, and another tab's is in the same row."""
    row = images.widened(line.box, round(line.size / 2))._replace(x=0, width=view.box.width)
    marks = sorted(mark for mark in view.ink_in(row) if line.size / 2 < mark.height < row.height - 1)
    following = next((mark for mark in marks if mark.x >= right(line.box)), None)
    if following is None or not is_cross(view, following):
        return False
    others = [mark for mark in marks if ROW * line.size < abs(mark.x - following.x) < PROSE * line.size]
    alone = [mark for mark in others if sum(gap(mark, each)[0] < line.size / 2 for each in marks) == 1]
    return any(is_cross(view, mark) for mark in alone)


def is_cross(view: View, mark: Box) -> bool:
    around = images.widened(mark, 2)
    contrast = _contrast(view, around, np.median(view.pixels[images.area(around)][..., 1]))
    down, across = np.nonzero(contrast > contrast.max() / 2)
    if not len(down) or min(np.ptp(down), np.ptp(across)) <= 0.7 * max(np.ptp(down), np.ptp(across)):
        return False
    y, x = (2 * (each - each.min()) / np.ptp(each) - 1 for each in (down, across))  # From -1 to 1.
    tips = {(a > 0, b > 0) for a, b in zip(y, x, strict=True) if min(abs(a), abs(b)) > 1 / 2}
    return bool(len(tips) == 4 and (abs(abs(y) - abs(x)) <= 0.6).mean() > 0.95)


def _contrast(view: View, box: Box, ground: float) -> Pixels:
    return np.asarray(abs(view.pixels[images.area(box)][..., 1] - float(ground)), np.uint8)


def has_a_field(luma: Pixels, dialog: Box) -> bool:
    """Whether the dialog has a frame below its title that is wider than any of its buttons."""
    inside = luma[images.area(dialog)]
    drawn = shapes.rectangles(inside, (dialog.width // 3, 18))
    return any(each.height <= TALLEST_CONTROL and each.y > 24 for each in drawn)
