"""An editor that indents by itself adds to the indentation that was typed."""

import re
from collections.abc import Sequence
from itertools import pairwise

from nodkey.core.words import Word, rows_of, text_of_row
from nodkey.scene.likeness import skeleton

_CLEARLY_FURTHER = 1.5  # Columns.


def is_indented(text: str) -> bool:
    return bool(re.search(r"\n(  |\t)", text))


def overindented(text: str, words: Sequence[Word]) -> str | None:
    """The first line that stands further to the right of the one above it than it was typed."""
    lines = [line for line in text.expandtabs().split("\n") if line.strip()[:1].isalnum()]
    typed = {(skeleton(one), skeleton(other)): (one, other) for one, other in pairwise(lines)}
    for above, below in pairwise(rows_of(words)):
        if pair := typed.get((skeleton(text_of_row(above)), skeleton(text_of_row(below)))):
            one, other = (len(line) - len(line.lstrip()) for line in pair)
            columns = (below[0].box.x - above[0].box.x) * len(below[0].text) / below[0].box.width
            if columns >= max(other - one, 0) + _CLEARLY_FURTHER:
                return pair[1].strip()
    return None
