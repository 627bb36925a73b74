"""Tells a spreadsheet's cell by its grid lines, which run on to a row's number and a column's letter."""

import re
from itertools import groupby

import cv2
import numpy as np

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.grounds import FAINT, Surface, View
from nodkey.scene.lines import NEAR, ROW, BoxReader
from nodkey.screen.images import Pixels

_COLUMN_LETTER = re.compile(r"[A-Z]{1,3}|[^2-9]")  # A lone I, J or O is as often read as a digit or a sign.


def is_cell(view: View, surface: Surface, read_box: BoxReader) -> bool:
    """The lines of a menu or a dialog over the sheet do not reach the headings."""
    box, grey = surface.box, view.pixels[..., 1]
    if surface.panel_at_point or not surface.neutral or box.height > min(ROW * view.unit, box.width):
        return False
    row = _heading(grey, box, view.unit, 2 * box.height)
    column = _heading(grey.T, _transposed(box), view.unit, round(view.unit)) if row else None
    if row is None or column is None:
        return False

    def read(heading: Box) -> Word:
        width = min(heading.width, round(2 * NEAR * view.unit))
        return read_box(heading._replace(x=heading.centre[0] - width // 2, width=width))

    number = read(row)
    if not (number.text.isdigit() and number.confidence > 1 / 2):
        return False
    return _COLUMN_LETTER.fullmatch(read(_transposed(column)).text) is not None


def _transposed(box: Box) -> Box:
    return Box(box.y, box.x, box.height, box.width)


def _heading(grey: Pixels, cell: Box, unit: float, least: int) -> Box | None:
    """The nearest shaded stretch to the left of the cell, if the lines above and below the cell run on to it."""
    margin = round(unit / 3)
    top, bottom = cell.y, cell.y + cell.height
    if top < margin or bottom + margin > len(grey):
        return None
    rows = grey[:, : cell.x + cell.width]
    paper = np.median(rows[top:bottom, cell.x :])
    # The rows that follow tell a heading's shade from a cell's text or fill.
    own, onward = (abs(np.median(rows[top : bottom + more : 2], axis=0) - paper) for more in (0, round(2 * ROW * unit)))
    tinted = (np.minimum(own, onward) >= FAINT).view(np.uint8)[np.newaxis]
    shaded = cv2.medianBlur(tinted, 2 * margin + 1)[0] > 0  # Without the heading's own digits.
    above, below = (np.ptp(rows[y - margin : y + margin], axis=0) > FAINT for y in (top, bottom))
    ruled = above & below
    end = cell.x
    for is_shaded, run in groupby(shaded[: cell.x][::-1].tolist()):
        width = len(list(run))
        if is_shaded and width >= unit:
            # Toolbars of the same shade may lie beyond, so a heading ends where the lines do.
            start = end - min(least, width)
            while start > end - width and ruled[start - 1]:
                start -= 1
            return Box(start, top, end - start, cell.height) if ruled[end:].mean() > 0.7 else None
        end -= width
    return None
