"""The text in a marked box, laid out for a clipboard: a line for each row, and a tab for each column of a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from nodkey.config.redaction import MARK
from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.core.words import Word, rows_with_signs
from nodkey.scene.placing import right
from nodkey.scene.proofreading import SURE
from nodkey.screen import images

_MARGIN = 32  # Pixels. A line of up to twice this height is whole, though the box leaves out half of it.
_COLUMN_GAP = 0.9  # In heights of the line. A space is narrower, even in a monospaced font.
_ENDS_IN_CARET = re.compile(r"([^|]*[^|\s])?\|")  # A real bar has a space before it, or another in its line.


@dataclass(frozen=True)
class Line:
    text: str
    unsure: frozenset[int] = frozenset()  # The places of the characters that may be misread.

    def pieces(self) -> list[tuple[str, bool]]:
        """The text in stretches, each with whether it may be misread."""
        stretches = groupby(enumerate(self.text), lambda each: each[0] in self.unsure)
        return [("".join(character for _, character in stretch), is_unsure) for is_unsure, stretch in stretches]


def rows_around(frame: Frame, marked: Box) -> Box:
    """What must be read for this box. Half a line would be misread, and half a secret would not be known for one."""
    inside = images.within(frame, marked)
    return images.within(frame, (0, inside.y - _MARGIN, frame.width, inside.height + 2 * _MARGIN))


def passage(read: Sequence[Word], marked: Box) -> list[Line]:
    """A word that the box cuts is taken whole, as a finger easily misses a figure's first digit."""
    words = [word for line in read for word in _words_of(line) if _is_marked(word.box, marked)]
    rows = [_cells_of(row) for row in rows_with_signs(words)]
    column_ends = _column_ends([_box_of(cell) for cells in rows if len(cells) > 1 for cell in cells])
    return [_line_of(cells, column_ends) for cells in rows]


def _words_of(line: Word) -> Iterator[Word]:
    sureness = line.sureness or (line.confidence,) * len(line.text)
    if not line.centres:  # As in a masked line, where nothing tells which word stood where.
        yield Word(line.text, line.box, line.confidence, sureness=sureness)
        return
    text = line.text[:-1] if _ENDS_IN_CARET.fullmatch(line.text) else line.text
    for found in re.finditer(r"\S+", text):
        yield Word(found[0], line.span(*found.span()), line.confidence, sureness=sureness[found.start() : found.end()])


def _is_marked(word: Box, marked: Box) -> bool:
    """A thin stroke along a line marks it too."""
    across, down = images.gap(word, marked)
    return across < 0 and -down > min(word.height, marked.height) / 2


def _cells_of(row: Sequence[Word]) -> list[list[Word]]:
    cells = [[row[0]]]
    for before, word in pairwise(row):
        if word.box.x - right(before.box) > _COLUMN_GAP * max(before.box.height, word.box.height):
            cells.append([])
        cells[-1].append(word)
    return cells


def _box_of(cell: Sequence[Word]) -> Box:
    return images.union([word.box for word in cell])


def _column_ends(cells: Sequence[Box]) -> list[int]:
    """A column ends where no cell reaches across to the next. The last has no end."""
    ends: list[int] = []
    for cell in sorted(cells, key=lambda cell: cell.x):
        if ends and cell.x < ends[-1]:
            ends[-1] = max(ends[-1], right(cell))
        else:
            ends.append(right(cell))
    return ends[:-1]


def _line_of(cells: Sequence[Sequence[Word]], column_ends: Sequence[int]) -> Line:
    text = ""
    unsure: set[int] = set()
    for cell in cells:
        column = sum(end <= cell[0].box.x for end in column_ends)
        text += "\t" * max(column - text.count("\t"), 1 if text else 0)  # An empty cell keeps its place.
        for word in cell:
            if word is not cell[0]:
                text += " "
            unsure.update(len(text) + place for place in _unsure_places(word))
            text += word.text
    return Line(text, frozenset(unsure))


def _unsure_places(word: Word) -> list[int]:
    read = word.text.replace(MARK, " " * len(MARK))
    return [place for place, sure in enumerate(word.sureness) if sure < SURE and not read[place].isspace()]
