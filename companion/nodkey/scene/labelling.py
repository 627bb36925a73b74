"""Which text on a surface names the control at the point. A wrong name is worse than none.

Lengths are in heights of the text.
"""

import re

from nodkey.core.actions import Box
from nodkey.scene import widgets
from nodkey.scene.lines import NEAR, PROSE, ROW, Line, Lines, Run, is_wordlike
from nodkey.scene.names import SHORTCUT
from nodkey.scene.placing import bottom, is_centred, is_level, right
from nodkey.screen import images
from nodkey.screen.images import gap, overlap

_CAPTION_REACH = 20
_LARGEST_ICON = 14
_AMOUNT = re.compile(r"[$£¥€元円]|\d[.,]\d\d")


def label(lines: Lines) -> list[Line]:
    """Every line of the label, or none."""
    view, panel = lines.view, lines.surface.panel_at_point
    if panel:
        line = _at_switch(lines, panel) if widgets.is_switch(view, panel) else None
    elif mark := mark_at(lines):
        line = _at_mark(lines, mark)
    elif any(max(gap(mark, view.spot)) < view.unit / 2 for mark in lines.surface.marks if mark not in lines.letters):
        line = None  # An icon of bars or dots is no blank, and takes no name from its row.
    else:
        line = _only_text(lines) or _at_blank(lines)
    whole = lines.with_wraps(line) if line else []
    return whole + _amounts(lines, whole) if whole else []


def mark_at(lines: Lines) -> Box | None:
    """The letter or icon that the point is on, or is close beside."""
    spot, unit = lines.view.spot, lines.view.unit
    row = [mark for mark in lines.letters if gap(mark, spot)[1] < unit / 3 and gap(mark, spot)[0] < NEAR * unit]
    return min(row, key=lambda mark: (gap(mark, spot)[1] >= 0, max(gap(mark, spot)[0], -1), mark.area), default=None)


def _only_text(lines: Lines) -> Line | None:
    """The text of a button or a row that has a surface to itself, or a bar's address."""
    if lines.surface.box.height > 2 * ROW * lines.view.unit:
        return None
    longest = max(_texts(lines, lines.letters), key=lambda run: run.box.width, default=None)
    line = lines.through(longest.last_letter) if longest else None
    if line and (widgets.address_in(lines.surface, line) or has_surface_to_itself(lines, lines.with_wraps(line))):
        return line
    return None


def has_surface_to_itself(lines: Lines, label: list[Line]) -> bool:
    """Whether the surface is the label's own control. A toolbar has other texts, and a pane is taller."""
    boxes = [line.box for line in label]
    if not label or lines.surface.box.height > images.union(boxes).height + ROW * label[0].size:
        return False
    rest = lines.without(boxes)
    return not _texts(rest, rest.letters)


def name_of_icon(lines: Lines) -> tuple[Box, list[Line]] | None:
    """A large icon and the name that is centred beneath it, if the point is on either."""
    view = lines.view
    for icon in lines.letters + lines.surface.panels:
        large = NEAR < icon.height / view.unit < _LARGEST_ICON and 1 / 2 < icon.width / icon.height < 2
        if not large or icon.y > view.spot.y or max(gap(icon, view.spot)) > icon.height + ROW * view.unit:
            continue
        if any(mark != icon and max(gap(mark, icon)) < view.unit / 3 and mark.x < icon.x for mark in lines.letters):
            continue  # It is a part of a word, such as a letter with the pointer hanging from it.
        under = [mark for mark in lines.letters if gap(mark, icon)[0] < 0 <= mark.y - bottom(icon) < icon.height]
        line = lines.through(min(under, key=bottom)) if under else None
        if line and is_centred(line.box, icon, icon.width / 4) and icon.height > NEAR * line.size:
            name = lines.with_wraps(line)
            if name and images.union([icon, *(each.box for each in name)]).contains(view.point):
                return icon, name
    return None


def caption(page: Lines, field: Box) -> Line | None:
    """The text just above the field's left end, or else the nearest to its left."""
    near = NEAR * page.view.unit
    letters = [mark for mark in page.letters if mark.height < field.height + near / 2]
    above = [mark for mark in letters if 0 <= field.y - bottom(mark) < near and -near < mark.x - field.x < near / 3]
    beside = [each for each in letters + page.surface.panels if right(each) <= field.x and is_level(each, field)]
    left = max(beside, key=right, default=None)
    candidates = [max(above, key=bottom)] if above else []
    if left and left in letters and gap(left, field)[0] < _CAPTION_REACH * page.view.unit:
        candidates.insert(0 if gap(left, field)[0] < 2 * near else len(candidates), left)
    return next(filter(None, map(page.through, candidates)), None)


def _at_mark(lines: Lines, mark: Box) -> Line | None:
    view = lines.view
    line = lines.through(mark)
    if line and mark in line.marks:
        return (_text_before(lines, line.box) or line) if SHORTCUT.fullmatch(line.text) else line
    parts = [each for each in lines.surface.marks if max(gap(each, mark)) < view.unit / 3]
    icon = images.union([each for each in parts if not (line and each in line.marks)])
    if widgets.is_switch(view, icon):
        return _at_switch(lines, icon)
    if is_wordlike(icon) or widgets.is_cross(view, icon):  # A cross closes what is named beside it.
        return None
    if line and lines.surface.box.width < line.box.width + ROW * line.size and has_surface_to_itself(lines, [line]):
        return line
    return _at_icon(lines, icon)


def _at_icon(lines: Lines, icon: Box) -> Line | None:
    """The text that follows an icon or a check box. A button with no words may stand before a text, but less close."""
    after = _right_of(lines, icon)
    line = _first_text(after, icon, NEAR + 1)
    if line is None or not 0.85 * line.size < max(icon.width, icon.height) < 2.5 * line.size:
        return None
    space = gap(icon, line.box)[0]
    if any(right(mark) <= icon.x < right(mark) + space for mark in lines.letters if is_level(mark, icon)):
        return None
    others = filter(None, (after.next_to(line, side, ROW) for side in (-1, 1)))
    listed = any(abs(other.box.x - line.box.x) < line.size / 2 for other in others)
    close = space <= 1.2 * line.size
    return line if listed or close or has_surface_to_itself(lines, [line]) else None


def _at_switch(lines: Lines, switch: Box) -> Line | None:
    line = _first_text(_right_of(lines, switch), switch, ROW)
    if line and len(line.text) <= len("Off"):  # That is its state.
        return caption(lines, switch)
    return line or _text_before(lines, switch)


def _at_blank(lines: Lines) -> Line | None:
    """The text at the left, unless the next column begins close by. A shortcut or a price is no column."""
    spot = lines.view.spot
    line = _text_before(lines, spot)
    if line is None:
        return None
    following = _first_text(_right_of(lines, spot), spot, min(ROW, gap(line.box, spot)[0] / lines.view.unit))
    return None if following and not (SHORTCUT.search(following.text) or _AMOUNT.search(following.text)) else line


def _right_of(lines: Lines, icon: Box) -> Lines:
    return lines.without([lines.view.box._replace(width=right(icon))])


def _first_text(lines: Lines, icon: Box, reach: float) -> Line | None:
    first = min((mark for mark in lines.letters if is_level(mark, icon)), default=None)
    line = lines.through(first) if first and gap(first, icon)[0] <= reach * lines.view.unit else None
    if line is None or first not in line.marks or _is_walled(lines, icon, line.box):
        return None
    return line


def _text_before(lines: Lines, place: Box) -> Line | None:
    """The text at the left of a blank place in a menu or a list."""
    unit = lines.view.unit
    middle = Box(*place.centre, 1, 1)
    before = [mark for mark in lines.letters if right(mark) <= place.x and gap(mark, middle)[1] < unit]
    runs = sorted(_texts(lines, before), key=lambda run: -run.box.x)
    # Only what stands over or under the nearest text can be another row of the same list.
    column = [run for run in runs if gap(run.box, runs[0].box)[0] < 0]
    run = min(column, key=lambda run: abs(run.box.centre[1] - middle.y), default=None)
    if run is None or _is_walled(lines, run.box, place):
        return None
    # In a table it is not known which text is the row's. A page's columns have controls between them, here or nearby.
    other = next((each.box for each in runs if each not in column and is_level(each.box, run.box)), None)
    nearby = round(ROW * unit)
    if other and not _is_walled(lines, other._replace(y=other.y - nearby, height=other.height + 2 * nearby), run.box):
        return None
    line = lines.through(run.last_letter)
    return line if line and line.box.x - run.box.x < ROW * line.size else None  # Else it is the last title of a bar.


def _is_walled(lines: Lines, first: Box, second: Box) -> bool:
    """Whether a rule or another control parts two things, of which the second is further right."""
    both = images.union([first, second])
    between = both._replace(x=right(first), width=max(second.x - right(first), 1))
    return any(
        overlap(panel, between) and not (panel.contains(first.centre) and panel.contains(second.centre))
        for panel in lines.surface.panels
        if panel not in (first, second)
    )


def _amounts(lines: Lines, label: list[Line]) -> list[Line]:
    """A price may stand at the far end of its button."""
    box, size = lines.surface.box, label[0].size
    if box.height > 2 * ROW * size or box.width > 2 * PROSE * size:
        return []
    rest = lines.without([line.box for line in label])
    others = _texts(rest, rest.letters)
    read = (rest.through(run.last_letter) for run in others if len(others) <= 2)
    return [line for line in read if line and _AMOUNT.search(line.text)]


def _texts(lines: Lines, marks: list[Box]) -> list[Run]:
    """The runs through these marks that are too long to be an icon."""
    runs: list[Run] = []
    for mark in sorted(marks, key=lambda mark: abs(mark.height - lines.view.unit)):
        if not any(overlap(mark, run.box) for run in runs):
            runs.append(lines.run_through(mark))
    return [run for run in runs if is_wordlike(run.box)]
