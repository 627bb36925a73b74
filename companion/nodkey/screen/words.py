"""Text on the screen, and where a given text stands in it."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from nodkey.actions import Box

_CARETS = "|1lI!]_▌█"  # What OCR makes of a caret.


@dataclass(frozen=True)
class Word:
    """A run of text as OCR found it: one word or a whole line."""

    text: str
    box: Box
    confidence: float
    # The x of the middle of each character but the spaces. Without it they are taken to be evenly spread.
    centres: tuple[int, ...] = field(default=(), repr=False, compare=False)

    def span(self, start: int, end: int) -> Box:
        """The box of `text[start:end]`, which begins and ends with a character that is not a space."""
        places = [index for index, character in enumerate(self.text) if not character.isspace()]
        centres = self.centres or [self.box.x + (index + 0.5) * self.box.width / len(self.text) for index in places]
        half = self.box.width / len(self.text) / 2
        left = max(round(centres[places.index(start)] - half), self.box.x)
        right = min(round(centres[places.index(end - 1)] + half), self.box.x + self.box.width)
        return Box(left, self.box.y, max(right - left, 1), self.box.height)


Shape = Literal[
    "control",  # Or anything else that its shape does not give away.
    "field",  # An empty text field, whose text is its caption, or an address bar.
    "entry",  # A captioned field that holds the text.
    "cell",  # Of a spreadsheet.
    "body",  # Of a document or window: blank space, or a paragraph.
    "item",  # An icon with its name beneath.
    "tab",
]
FIELDS: tuple[Shape, ...] = ("field", "entry")
EDITED: tuple[Shape, ...] = (*FIELDS, "cell")


@dataclass(frozen=True)
class Target:
    """What is under the pointer."""

    text: str | None = None  # None if there is none, or it could not be read.
    shape: Shape = "control"


def find(words: Iterable[Word], text: str) -> tuple[Box, ...]:
    """Each place where the text stands as whole words. If some runs are the text and no more, only those."""
    wanted = "".join(unicodedata.normalize("NFC", text).split())
    if not wanted:
        return ()
    # A digit after a digit is never taken for a caret, nor is a number found within a longer one.
    carets = _CARETS.replace("1", "") if wanted[-1].isdigit() else _CARETS
    before = r"(?<!\w)(?<!\d[.,])" if wanted[0].isdigit() else r"(?<!\w)" if wanted[0].isalnum() else ""
    after = r"(?!\w|[.,]\d)" if wanted[-1].isdigit() else r"(?!\w)" if wanted[-1].isalnum() else ""
    body = "(?i:" + r"\s*".join(map(re.escape, wanted)) + ")"
    caret = rf"\s*[{re.escape(carets)}]\s*$"
    words = tuple(words)
    for alone in (rf"\s*{body}\s*", rf"\s*{body}{caret}"):
        if boxes := tuple(word.box for word in words if re.fullmatch(alone, word.text)):
            return boxes
    among = re.compile(f"{before}{body}(?:{after}|(?={caret}))")
    return tuple(word.span(*match.span()) for word in words for match in among.finditer(word.text))
