"""Text that is only like a name. That may raise a risk, put a step to the owner or explain a miss, and no more."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import product

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq, Levenshtein

from nodkey.core.words import Word
from nodkey.scene import names

LONG_ENOUGH_TO_STAND_ANYWHERE = 6
_LETTERS_TO_A_SLIP = 4  # OCR, or the pointer, may spoil one letter in so many.
_LETTERS_TO_A_SLIP_IN_A_LINE = 5  # Fewer slips, as a line offers many places for a match by chance.
_LETTERS_TO_A_SLIP_IN_A_PIECE = 8
_TOO_LONG_FOR_CHANCE = 12
_MOST_SIMILAR = 3
_LOOK_ALIKES = str.maketrans("iı1|0力一口二工夕卜ッャュョァィゥェォ", "lllloカーロニエタトツヤユヨアイウエオ")
_FIGURE = re.compile(r"[-+]?\d+(?:[-.,:/]\d+)*|[$€£¥]")


def may_be_misread(wanted: str, read: str) -> bool:
    """Whether OCR could have made the one of the other. Another figure, or a longer name, is no slip."""
    meant = _shapes(wanted)
    seen = _shapes(read)
    if meant == seen:
        return True
    if meant in seen or _FIGURE.findall(names.bare(wanted)) != _FIGURE.findall(names.bare(read)):
        return False
    return Levenshtein.distance(meant, seen) <= max(len(meant) // _LETTERS_TO_A_SLIP, 1)


def looks_the_same(wanted: str, read: str) -> bool:
    """Whether the texts differ only in spaces, or in characters that OCR confuses even when sure, as O and 0."""
    return _shapes(wanted) == _shapes(read)


def in_doubt(wanted: str, read: str) -> str:
    """The sentence in which a card shows both names."""
    return f'It should read "{wanted}", and the screen seems to read "{read}"'


def resembles(text: str, other: str) -> bool:
    """Whether the texts are alike. A misreading is, but so may be the name in the next row."""
    return LCSseq.normalized_similarity(skeleton(text), skeleton(other)) >= 1 - 1 / _LETTERS_TO_A_SLIP


def similar(wanted: str, lines: Iterable[Word]) -> list[Word]:
    """The few lines that hold most of the text, the likest first, so that a miss can say what stands there instead."""
    name = fold(wanted)

    def score(line: Word) -> float:
        read = fold(line.text)
        return fuzz.partial_ratio(name, read) if len(read) > len(name) else fuzz.ratio(name, read)

    likest = sorted(lines, key=score, reverse=True)[:_MOST_SIMILAR]
    return [line for line in likest if score(line) >= 100 - 100 / _LETTERS_TO_A_SLIP]


def instead(wanted: str, lines: Iterable[Word]) -> str:
    """A sentence to follow that of a miss, or nothing."""
    nearest = similar(wanted, lines)
    return f' The nearest reads "{nearest[0].text[:200]}".' if nearest else ""


def may_give_away(secret: str, line: str, least: int = LONG_ENOUGH_TO_STAND_ANYWHERE) -> bool:
    """Whether the line holds the secret, or a piece of at least `least` characters, as OCR may have read it.

    A piece is the whole line, as in a narrow field, or the start or the end of a secret that wraps.
    """
    sought = _squeezed(secret)
    read = _squeezed(line)
    if _holds(read, sought):
        return True
    sizes = range(least, min(len(sought), len(read)) + 1)
    wraps = any(_is_piece(sought[:size], read[-size:]) or _is_piece(sought[-size:], read[:size]) for size in sizes)
    return wraps or (least <= len(read) < len(sought) and _holds(sought, read, _LETTERS_TO_A_SLIP_IN_A_PIECE))


def surely_gives_away(secret: str, line: str) -> bool:
    """Short secrets and short pieces are often like words: Welcome1 is like "Welcome back"."""
    sought = _squeezed(secret)
    if len(sought) < _TOO_LONG_FOR_CHANCE:
        return bool(sought) and sought in _squeezed(line)
    return may_give_away(secret, line, _TOO_LONG_FOR_CHANCE)


@lru_cache(maxsize=256)  # Each action of a step asks about the same text.
def in_text(phrase: str, text: str) -> bool:
    """Whether typed text holds the phrase that a rule objects to. A sign or a digit beside it does not hide it."""
    return _has_words(fold(phrase), fold(text))


def in_label(phrase: str, label: str) -> bool:
    """Whether a label holds the phrase that a rule objects to. This errs towards a match."""
    label = split_at_capitals(label)
    blurred_phrase = blur(fold(phrase))
    blurred_label = blur(fold(label))
    joined = "".join(blurred_phrase.split())
    return (
        in_text(phrase, label)
        or _has_words(blurred_phrase, blurred_label)
        or (len(joined) >= LONG_ENOUGH_TO_STAND_ANYWHERE and joined in "".join(blurred_label.split()))
    )


def skeleton(text: str) -> str:
    """The text's letters and digits, with one for all those that OCR confuses."""
    return "".join(filter(str.isalnum, blur(fold(text)))) or text.strip()


@lru_cache(maxsize=1024)
def fold(text: str) -> str:
    # OCR often loses accents, so Löschen is compared as loschen.
    text = text.casefold().replace("’", "'")
    parts = unicodedata.normalize("NFKD", text).translate(names.STROKES)
    return "".join(c for c in parts if not unicodedata.combining(c))


def fold_case(text: str) -> str:
    """As `fold`, but the accents stay, with one for those that small print draws alike."""
    parts = unicodedata.normalize("NFKD", text.replace("İ", "I").casefold().replace("’", "'"))
    return unicodedata.normalize("NFC", parts.translate(names.ALIKE_ACCENTS))


def with_accents_lost(word: str) -> set[str]:
    """Each way to read the word, with any of its accents or without them."""
    return set(map("".join, product(*({letter, fold(letter)} for letter in word))))


def blur(folded: str) -> str:
    return folded.translate(_LOOK_ALIKES)


def split_at_capitals(label: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label)  # OCR drops spaces: PayNow.


def _squeezed(text: str) -> str:
    return blur(fold("".join(text.split())))


def _holds(text: str, part: str, letters_to_a_slip: int = _LETTERS_TO_A_SLIP_IN_A_LINE) -> bool:
    margin = " " * len(part)  # With no margin, the part's first letters at the text's end would score as most of it.
    return fuzz.partial_ratio(part, margin + text + margin) >= 100 - 100 / letters_to_a_slip


def _is_piece(piece: str, read: str) -> bool:
    return Levenshtein.distance(piece, read) <= len(piece) // _LETTERS_TO_A_SLIP_IN_A_PIECE


def _shapes(label: str) -> str:
    return blur(fold("".join(names.bare(label).split())))


def _has_words(phrase: str, text: str) -> bool:
    return re.search(r"(?<![a-z])" + r"\s*".join(map(re.escape, phrase.split())) + r"(?![a-z])", text) is not None
