"""Finds the very text that an agent waits for. It will act on the answer, so what is only like it does not count."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from nodkey.actions import Box
from nodkey.screen.words import Word, find

_WORD = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"  # Not of a script that is written with no spaces.
_JOINS = r"[-.,/\\@'’]"  # As in INV-104-2, 1,250.00, notes.txt and can't.
_NEGATED = re.compile(r"(\b(no|not|never|cannot|nicht|keine?|non|pas)|n['’]t)( (yet|be|been))*\W? $", re.IGNORECASE)


def places(lines: Iterable[Word], text: str, whole_line: bool = False) -> list[tuple[Word, Box]]:
    """Each line that has the text as whole words, in any case, with where. Lines that say no more come alone."""
    wanted = " ".join(unicodedata.normalize("NFC", text).split())
    # OCR drops and adds spaces around signs. Between letters or digits, a space is part of what was asked.
    body = " *".join(map(re.escape, re.findall(rf"{_WORD}+(?: {_WORD}+)*|\S", wanted)))
    starts_a_word, ends_a_word = (re.match(_WORD, end) for end in (wanted[0], wanted[-1]))
    before = rf"(?<!{_WORD})(?<!{_WORD}{_JOINS})" if starts_a_word else ""
    before += r"(?<![-−.,])(?<!\d:)" * wanted[0].isdigit()  # Nor is it part of -50 or 12:30.
    after = rf"(?!{_JOINS}?{_WORD}|(?<=\d):\d)" if ends_a_word else ""
    pattern = re.compile(before + body + after, re.IGNORECASE)
    found = [
        (line, match)
        for line in lines
        for match in pattern.finditer(line.text)
        if not _NEGATED.search(line.text[: match.start()])
    ]
    alone = [(line, line.box) for line, match in found if match[0] == line.text.rstrip("| ")]  # A bar is a caret.
    return alone if alone or whole_line else [(line, line.span(*match.span())) for line, match in found]


def loose_places(lines: Sequence[Word], text: str) -> list[tuple[Word, Box]]:
    """What programs at /mcp rely on: spaces do not count, nor what is joined on by a sign or could be a caret."""
    boxes = find(lines, text)
    return [(line, box) for line in lines for box in find([line], text) if box in boxes]


def likenesses(lines: Iterable[Word], text: str) -> list[Word]:
    """The few lines that hold most of the text, so that an agent learns what stands there instead."""
    wanted = text.casefold()

    def share(line: Word) -> float:
        longest = SequenceMatcher(None, wanted, line.text.casefold(), autojunk=False).find_longest_match()
        return longest.size / len(wanted)

    return [line for line in sorted(lines, key=share, reverse=True)[:3] if share(line) > 0.5]
