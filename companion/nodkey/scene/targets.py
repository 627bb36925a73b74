"""What is under the pointer: the text that labels it, and what kind of thing it is.

A text detector joins neighbouring buttons and knows nothing of icons, so the control is found from the surfaces that
hold the point, the innermost first. Any doubt gives no text, and a control.
"""

import re
from collections.abc import Callable
from functools import cache, partial

from nodkey.core.actions import Box, Point
from nodkey.core.words import Shape, Target, Word
from nodkey.scene import labelling, sheets, widgets
from nodkey.scene.grounds import INK, View
from nodkey.scene.lines import BoxReader, Line, Lines
from nodkey.screen import images
from nodkey.screen.images import Pixels

_CELL_NAME = re.compile(r"[A-Z]{1,3}\d+(?::[A-Z]{1,3}\d+)?")  # A sheet's name box has no caption.


def target_at(pixels: Pixels, point: Point, read_line: Callable[[Pixels, Box], Word]) -> Target:
    if not Box(0, 0, pixels.shape[1], pixels.shape[0]).contains(point):
        return Target()
    read_box = cache(partial(read_line, pixels))
    view = View(pixels, point)
    for surface in view.surfaces():
        if target := _target_on(Lines(view, surface, read_box)):
            return target
    return _text_on_uneven_ground(View(pixels, point, INK), read_box)


def _text_on_uneven_ground(view: View, read_box: BoxReader) -> Target:
    """Faint edges cut up a glossy button or a wallpaper. Without them, only text right at the point is sure."""
    for surface in view.surfaces():
        lines = Lines(view, surface, read_box)
        mark = labelling.mark_at(lines)
        line = lines.through(mark) if mark else None
        if line and mark in line.marks and line.box.contains(view.point) and (label := lines.with_wraps(line)):
            return Target(_text(label), box=_bounds(lines, label))
    return Target()


def _target_on(lines: Lines) -> Target | None:
    view, surface = lines.view, lines.surface
    if sheets.is_cell(view, surface, lines.read_box):
        line = lines.through(max(surface.marks, key=lambda mark: mark.area)) if surface.marks else None
        return Target(line.text if line else None, "cell", surface.box)
    if widgets.is_blank_field(view, surface):
        return _blank_field(lines)
    if named := labelling.name_of_icon(lines):
        icon, name = named
        shape: Shape = "item" if widgets.is_file_view(view, surface, icon) else "control"
        return Target(_text(name), shape, images.union([icon, *(line.box for line in name)]))
    if widgets.is_body(lines):
        return Target(None, "body")
    label = labelling.label(lines)
    if not label:
        return None
    if address := widgets.address_in(surface, label[0]):
        return Target(address, "field", surface.box)
    return Target(_text(label), _shape(lines, label[0]) if len(label) == 1 else "control", _bounds(lines, label))


def _blank_field(lines: Lines) -> Target | None:
    view, surface = lines.view, lines.surface
    page = view.page_around(surface)
    if page is None or not widgets.is_paper(surface, page):
        return None
    caption = labelling.caption(Lines(view, page, lines.read_box), surface.box)
    if caption or widgets.is_framed(view, surface):
        return Target(caption.text if caption else None, "field", surface.box)
    return None


def _shape(lines: Lines, line: Line) -> Shape:
    view, surface = lines.view, lines.surface
    if widgets.is_search_bar(view, surface, line):
        return "entry"
    if widgets.is_filled_field(surface, line):
        page = view.page_around(surface) if widgets.is_framed(view, surface) else None
        captioned = page and labelling.caption(Lines(view, page, lines.read_box), surface.box)
        if captioned or _CELL_NAME.fullmatch(line.text):
            return "entry"
    return "tab" if widgets.is_tab(view, line) else "control"


def _bounds(lines: Lines, label: list[Line]) -> Box:
    if labelling.has_surface_to_itself(lines, label):
        return lines.surface.box
    return images.union([line.box for line in label])


def _text(label: list[Line]) -> str:
    return " ".join(line.text for line in label)
