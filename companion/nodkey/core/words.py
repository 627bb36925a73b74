"""Text on the screen, as OCR gives it."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame

SHORTEST_READ = 4  # Letters and digits. Fewer may be a shortcut, and OCR may pass over them.
READINGS_AT_ONCE = 4  # OCR keeps this many whole frames, and as many parts. More could push each other out for ever.
_LINES_ABOVE = 64  # Pixels. A line counts as an answer only once the line before it is known.
ADDRESS = re.compile(
    r"(?:\S )?((?:https?://|file://|about:|~?/\w|[A-Z]:\\|localhost\b|\d+(?:\.\d+){3}|(?:[a-z\d-]+\.)+[a-z]+[/:]).*)"
)


@dataclass(frozen=True)
class Word:
    """A piece of text as OCR found it: one word or a whole line."""

    text: str
    box: Box
    confidence: float
    # The x of the middle of each character but the spaces. Without these, they count as evenly spread.
    centres: tuple[int, ...] = field(default=(), repr=False, compare=False)
    sureness: tuple[float, ...] = field(default=(), repr=False, compare=False)  # Of each character, spaces too.

    def span(self, start: int, end: int) -> Box:
        """The box of `text[start:end]`, which begins and ends with a character that is not a space."""
        places = [index for index, character in enumerate(self.text) if not character.isspace()]
        centres = self.centres or [self.box.x + (index + 0.5) * self.box.width / len(self.text) for index in places]
        half = self.box.width / len(self.text) / 2
        left = max(round(centres[places.index(start)] - half), self.box.x)
        right = min(round(centres[places.index(end - 1)] + half), self.box.x + self.box.width)
        return Box(left, self.box.y, max(right - left, 1), self.box.height)


Shape = Literal[
    "control",  # Also anything that its shape does not give away.
    "field",  # An empty text field, whose text is its caption, or an address bar.
    "entry",  # A captioned field that holds the text.
    "cell",  # Of a spreadsheet.
    "body",  # Of a document or window: blank space, or a paragraph.
    "item",  # An icon with its name beneath.
    "tab",
    "menu",  # A title in a menu bar. Only policy can tell, as it has the words.
]
FIELDS: tuple[Shape, ...] = ("field", "entry")
EDITED: tuple[Shape, ...] = (*FIELDS, "cell")
INERT: tuple[Shape, ...] = ("field", "cell", "body")  # A click only places the caret, whatever is written there.

# Where keys go, which decides what Enter is.
FocusKind = Literal[
    "terminal",  # Enter runs the line.
    "field",  # Of a line or a few. Enter submits it.
    "search",  # Also an address bar.
    "document",  # Also a cell. Enter is text.
    "unclear",  # Text has been typed, and the screen did not tell.
]


@dataclass(frozen=True)
class Target:
    """What is under the pointer."""

    text: str | None = None  # None if there is none, or it could not be read.
    shape: Shape = "control"
    box: Box | None = field(default=None, compare=False)  # Of the control if that is known, or else of its label.


@dataclass(frozen=True)
class Search:
    """How a reading goes about its work, which can take many seconds."""

    first_row: int = 0
    # Asked of each stretch of rows that has been read whole. If it says yes, the reading ends with that stretch.
    is_answer: Callable[[Sequence[Word]], Awaitable[bool]] | None = None
    on_progress: Callable[[float], None] | None = None  # With the share that is done, while more is left.


def looking_for(is_answer: Callable[[Sequence[Word]], bool], changed: Sequence[Box] = ()) -> Search:
    """A search that begins just above the largest change."""

    async def asked(words: Sequence[Word]) -> bool:
        return is_answer(words)

    largest = max(changed, key=lambda box: box.area, default=None)
    return Search(max(largest.y - _LINES_ABOVE, 0) if largest else 0, asked)


class TextReader(Protocol):
    async def read(
        self, frame: Frame, box: tuple[int, int, int, int] | None = None, search: Search | None = None
    ) -> tuple[Word, ...]: ...

    async def target(self, frame: Frame, point: Point) -> Target: ...


def rows_of(words: Sequence[Word]) -> list[list[Word]]:
    """Without what has no letter or digit, which is mostly an icon."""
    return rows_with_signs([word for word in words if any(map(str.isalnum, word.text))])


def rows_with_signs(words: Sequence[Word]) -> list[list[Word]]:
    rows: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.box.centre[1]):
        if rows and abs(word.box.centre[1] - rows[-1][0].box.centre[1]) < word.box.height / 2:
            rows[-1].append(word)
        else:
            rows.append([word])
    return [sorted(row, key=lambda word: word.box.x) for row in rows]


def text_of_row(row: Sequence[Word]) -> str:
    return " ".join(word.text for word in row)
