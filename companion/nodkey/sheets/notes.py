"""Rows under the header that may be no entries: units, totals, a footer, another table."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from nodkey.sheets.sheet import SheetRow

MAX_FOOTER = 5
NO_CHANCE = 5  # A sum's terms and significant digits together. With fewer, as in 1, 2, 3, it needs another sign.
ROUNDING = 0.001  # By this share, a total may differ from the sum of its terms as they are shown.

_TOTAL = r"(totaa?l[es]*|sum(m?[ae])?|somme|gesamt|ergebnis|razem|celkem)\b"
_MENTIONS_A_TOTAL = re.compile(_TOTAL, re.IGNORECASE)
_TOTAL_OR_RULE = re.compile(rf"(grand |sub|gesamt)?{_TOTAL}[\W\d]*|[-=_`]{{3,}}", re.IGNORECASE)
_FIGURE = re.compile(r"(?:[A-Z]{3} |[^\w(-]{0,2})([-(]?)[^\w]{0,2}(\d[\d.,'’\s]{0,24})(?:[A-Z]{3}|\W{0,3})")


@dataclass
class _Sum:
    value: float = 0
    terms: int = 0

    def add(self, figure: float) -> None:
        self.value += figure
        self.terms += 1

    def is_given_by(self, figure: float, is_called_a_total: bool, has_no_label: bool) -> bool:
        if is_called_a_total:
            return math.isclose(figure, self.value, rel_tol=ROUNDING)
        if self.terms < 2 or not math.isclose(figure, self.value, rel_tol=1e-12):
            return False
        return has_no_label or self.terms + len(f"{abs(figure):.2f}".replace(".", "").strip("0")) >= NO_CHANCE


def doubted_rows(rows: Sequence[SheetRow]) -> list[SheetRow]:
    left = min(next(place for place, cell in enumerate(row.cells) if cell) for row in rows)
    units = rows[:1] if rows[2:] and _has_words_for_figures(rows[0], rows[1:]) else ()
    return sorted({*units, *_totals(rows, left, "."), *_totals(rows, left, ","), *_footer(rows, left)})


def another_table(header: SheetRow, rows: Sequence[SheetRow]) -> SheetRow | None:
    """The first row that has the header's names in another order, or two signs of being a header."""
    names = {cell.casefold() for cell in header.cells if cell}
    for index, (before, row) in enumerate(pairwise(rows), 1):
        cells = {cell.casefold() for cell in row.cells if cell}
        signs = (row.number > before.number + 1) + bool(cells & names)
        if cells == names or signs == 2 or (signs and _has_words_for_figures(row, rows[:index])):
            return row
    return None


def _has_words_for_figures(row: SheetRow, others: Sequence[SheetRow]) -> bool:
    """Whether it has no figure at all, and has words in a column of numbers."""
    if any(map(str.isdecimal, "".join(row.cells))):
        return False
    places = (place for place, cell in enumerate(row.cells) if cell)
    return any(all(_FIGURE.fullmatch(other.at(place)) for other in reversed(others)) for place in places)


def _totals(rows: Sequence[SheetRow], left: int, point: str) -> Iterator[SheetRow]:
    """Rows that are called just that, or have the sum of the entries above: all, or those since the last total."""
    overall: defaultdict[int, _Sum] = defaultdict(_Sum)
    recent: defaultdict[int, _Sum] = defaultdict(_Sum)
    for row in rows:
        figures = {place: figure for place, cell in enumerate(row.cells) if (figure := _figure(cell, point))}
        is_called_a_total = any(map(_MENTIONS_A_TOTAL.search, row.cells))
        if _TOTAL_OR_RULE.fullmatch(next(filter(None, row.cells))) or any(
            sums[place].is_given_by(figure, is_called_a_total, not row.at(left))
            for place, figure in figures.items()
            for sums in (overall, recent)
        ):
            recent.clear()
            yield row
        else:
            for place, figure in figures.items():
                overall[place].add(figure)
                recent[place].add(figure)


def _figure(cell: str, point: str) -> float | None:
    found = _FIGURE.fullmatch(cell)
    if not found or found[2].count(point) > 1:
        return None
    size = float(re.sub(rf"[^\d{point}]", "", found[2]).replace(point, "."))
    return -size if found[1] else size


def _footer(rows: Sequence[SheetRow], left: int) -> Sequence[SheetRow]:
    """Last rows that stand apart, and are emptier than all above them."""
    for start in range(max(1, len(rows) - MAX_FOOTER), len(rows)):
        stands_apart = rows[start].number > rows[start - 1].number + 1 or not rows[start].at(left)
        if stands_apart and max(row.filled for row in rows[start:]) < min(row.filled for row in rows[:start]):
            return rows[start:]
    return []
