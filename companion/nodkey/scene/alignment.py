"""Finds a typed text in what OCR has read, and tells a slip of OCR's from a difference. Every digit counts."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.likeness import blur, fold
from nodkey.scene.pointer import Pointer
from nodkey.scene.proofreading import SURE
from nodkey.screen import images

LONGEST = 2_000  # Characters, from the end. A screen shows few more.
LOST_KEYS = 2  # So few missing at an end are taken for lost. More may be out of sight.
_SHARE_FOUND = 0.6
_TOO_LONG_FOR_CHANCE = 10
_SCRIPTS = ("LATIN", "CJK", "HIRAGANA", "KATAKANA")
_SIGN_OF_A_FIGURE = re.compile(r"(?<=\d)[., ](?=\d)|(?<=\d)[-+*/:](?=\w)|(?<=\w)[-+*/:](?=\d)|(?<!\w)[-.](?=\d)")
_MAY_BE_IN_A_FIGURE = re.compile(r"(?<=[\dlIO])[-.,:/](?=[\dlIO])")  # As in ll:00.
_SAME_SIGN = str.maketrans("−–—×", "---*")
_EMPTY_DECIMALS = re.compile(r"(?<=\d)[.,]00(?![\d.,]?\d)")  # A field for an amount may add these.
_THOUSANDS = re.compile(r"(?<=\d)[,.' ](?=\d{3}(?!\d))")
_FIGURE_BEGUN = re.compile(r"(?:\d[.,:']?|(?<![\w.])[-−.])$")
_WORD_BEGUN = re.compile(r"[^\W\d_]{2}$")  # One letter may be an icon.
_MORE_THOUSANDS = re.compile(r" \d{3}\b")
_GOES_ON = re.compile(r"[^\w\s]?\w\S*")
_CARET = re.compile(r"[|Il]?$")


class _Glyph(NamedTuple):
    key: str  # One for all that OCR confuses.
    counts: bool  # A letter, a digit, or a sign in a figure.
    word: Word
    at: int

    @property
    def character(self) -> str:
        return self.word.text[self.at]

    @property
    def is_sure(self) -> bool:
        return (self.word.sureness[self.at] if self.word.sureness else self.word.confidence) >= SURE

    @property
    def box(self) -> Box:
        at = self.at - self.character.isspace()
        return self.word.span(at, at + 1)


@dataclass(frozen=True)
class Found:
    line: str  # The lines that hold the text, as they were read.
    last_line: Box
    has_scrolled: bool  # It wraps, and whole lines of it are missing.
    differs: bool  # Within what shows of the text.
    missing_before: int  # Letters and digits of the text that do not show at its start.
    missing_after: int
    followed_by: str  # What is joined to the text's end.
    is_joined: bool  # It is part of a longer figure, or the end of a longer word.


def can_be_read(text: str) -> bool:
    return all(unicodedata.name(each, "").startswith(_SCRIPTS) for each in fold(text) if each.isalpha())


def find(text: str, rows: Sequence[Sequence[Word]], pointer: Pointer | None) -> Found | None:
    typed = [*_glyphs(Word(text[-LONGEST:], Box(0, 0, 1, 1), 1))]
    seen = [*_seen(rows, text)]
    blocks = _blocks(typed, seen)
    matched = sum(block.size for block in blocks)
    share = 1 / 2 if any(map(str.isdigit, text)) else _SHARE_FOUND  # The 8 of 84 is a wrong amount, and no chance.
    if not matched or matched < min(share * len(typed), _TOO_LONG_FOR_CHANCE):
        return None
    shown = seen[blocks[0].b : blocks[-1].b + blocks[-1].size]
    first, last = shown[0], shown[-1]
    words = [*dict.fromkeys(glyph.word for glyph in shown)]
    last_line = [word for word in words if abs(word.box.y - last.word.box.y) < word.box.height / 2]
    head, tail = typed[: blocks[0].a], typed[blocks[-1].a + blocks[-1].size :]
    gaps = ((typed[a + size : to.a], seen[b + size - 1 : to.b + 1]) for (a, b, size), to in pairwise(blocks))
    before = "" if head or text[0].isspace() else first.word.text[: first.at]
    after = "" if tail or text[-1].isspace() else _after(last)
    follows = _GOES_ON.match(after)
    return Found(
        line=" ".join(word.text for word in words),
        last_line=images.union([word.box for word in last_line]),
        has_scrolled=first.word not in last_line and 2 * len(head + tail) > len(first.word.text),
        differs=not all(_is_a_slip(lost, around, pointer) for lost, around in gaps),
        missing_before=_missing(head, first, pointer),
        missing_after=_missing(tail, last, pointer),
        followed_by=follows[0] if follows else "",
        is_joined=_is_joined(before, text.strip(), after),
    )


def _is_joined(before: str, text: str, after: str) -> bool:
    begun = _FIGURE_BEGUN if text[0].isdigit() else _WORD_BEGUN
    return bool((text[0].isalnum() and begun.search(before)) or (text[-1].isdigit() and _MORE_THOUSANDS.match(after)))


def _after(last: _Glyph) -> str:
    """What follows the text in its line, but for a caret or empty decimals."""
    line = last.word.text
    return "" if _EMPTY_DECIMALS.match(line, last.at + 1) else _CARET.sub("", line[last.at + 1 :], 1)


def _glyphs(word: Word, spare: Collection[int] = ()) -> Iterator[_Glyph]:
    """Spaces and punctuation count only in a figure. The signs at the `spare` places are kept, and do not count."""
    text = word.text.translate(_SAME_SIGN)
    signs = {*spare, *_places(_SIGN_OF_A_FIGURE, text)}
    for at, character in enumerate(text):
        if character.isalnum() or at in signs:
            yield _Glyph(blur(fold(character))[:1], at not in spare, word, at)


def _seen(rows: Sequence[Sequence[Word]], typed: str) -> Iterator[_Glyph]:
    """A space parts two figures that were read apart. It need not have been typed where a long line wraps."""
    words = [word for row in rows for word in row]
    for word, following in pairwise([*words, None]):
        assert word
        yield from _read_glyphs(word, typed)
        if following and word.text[-1].isdigit() and following.text[0].isdigit():
            wraps = len(word.text) > _TOO_LONG_FOR_CHANCE and following.box.y > word.box.centre[1]
            yield _Glyph(" ", not wraps, word, len(word.text) - 1)


def _read_glyphs(word: Word, typed: str) -> Iterator[_Glyph]:
    """Without what a program adds to a figure and leaves its value alone."""
    doubtful = _places(_MAY_BE_IN_A_FIGURE, word.text) - _places(_SIGN_OF_A_FIGURE, word.text)
    added = set() if _EMPTY_DECIMALS.search(typed) else _places(_EMPTY_DECIMALS, word.text)
    return (glyph for glyph in _glyphs(word, doubtful | _places(_THOUSANDS, word.text)) if glyph.at not in added)


def _places(pattern: re.Pattern[str], text: str) -> set[int]:
    return {at for found in pattern.finditer(text) for at in range(*found.span())}


def _blocks(typed: Sequence[_Glyph], seen: Sequence[_Glyph]) -> list[Match]:
    """The stretches that agree: the longest, and those near enough to it that they are no chance."""
    wanted, read = ("".join(glyph.key for glyph in glyphs) for glyphs in (typed, seen))
    whole = [found.start() for found in re.finditer(re.escape(wanted), read)] if wanted else []
    if whole:
        return [Match(0, max(whole, key=lambda at: _stands_apart(seen[at], seen[at + len(wanted) - 1])), len(wanted))]
    a, b, size = SequenceMatcher(None, wanted, read, autojunk=False).find_longest_match()
    slack = len(wanted) // 4 + 2
    start = max(b - a - slack, 0)
    near = SequenceMatcher(None, wanted, read[start : b - a + len(wanted) + slack], autojunk=False)
    blocks = [Match(each.a, start + each.b, each.size) for each in near.get_matching_blocks() if each.size]

    def is_chance(end: Match, block: Match, later: Match) -> bool:
        """A caption may have one of the text's words."""
        apart = max(later.a - block.a, later.b - block.b) - block.size
        in_one_line = seen[block.b + block.size - 1].word is seen[later.b].word
        return end.size < size and apart > (2 * end.size if in_one_line else LOST_KEYS)

    while len(blocks) > 1 and is_chance(blocks[0], *blocks[:2]):
        del blocks[0]
    while len(blocks) > 1 and is_chance(blocks[-1], *blocks[-2:]):
        del blocks[-1]
    return blocks


def _stands_apart(first: _Glyph, last: _Glyph) -> int:
    """At how many of its ends a match is not part of a longer word."""
    return 2 - first.word.text[: first.at][-1:].isalnum() - last.word.text[last.at + 1 :][:1].isalnum()


def _is_a_slip(lost: Sequence[_Glyph], around: Sequence[_Glyph], pointer: Pointer | None) -> bool:
    """`lost` was typed and is not read. `around` is what is read in its place, with a neighbour on either side."""
    left, *extra, right = around
    lost = [glyph for glyph in lost if glyph.counts]
    extra = [glyph for glyph in extra if glyph.counts and glyph.word in (left.word, right.word)]
    if not (lost or extra):
        return True
    if pointer and pointer.covers(images.union([left.box, right.box])) and left.word is right.word:
        return bool(extra) or _has_room(left, right, len(lost))
    in_a_figure = any(not glyph.character.isalpha() for glyph in lost) or (left.character + right.character).isdigit()
    return bool(extra) and not in_a_figure and not any(glyph.is_sure for glyph in extra)


def _has_room(left: _Glyph, right: _Glyph, letters: int) -> bool:
    """A letter that the pointer hides still takes its room. One that was lost does not."""
    pitch = median(b - a for a, b in pairwise(left.word.centres)) if left.word.centres else left.box.width
    spaces = left.word.text[left.at : right.at].count(" ")
    return right.box.centre[0] - left.box.centre[0] >= (letters + (spaces + 1) / 2) * pitch


def _missing(end: Sequence[_Glyph], beside: _Glyph, pointer: Pointer | None) -> int:
    """How much of this end of the text is missing. The pointer may hide a letter or two, but a figure must be seen."""
    letters = len(end) <= LOST_KEYS and all(glyph.character.isalpha() for glyph in end)
    is_hidden = pointer and letters and pointer.covers(images.widened(beside.box, beside.box.width))
    return 0 if is_hidden else sum(glyph.counts for glyph in end)
