"""Finds a rule's phrase in typed text, or in a label that OCR may have read imperfectly."""

import re
import unicodedata
from functools import lru_cache

_LOOK_ALIKES = str.maketrans("iı1|ł0ø力一口二工夕卜ッャュョァィゥェォ", "lllllooカーロニエタトツヤユヨアイウエオ")
LONG_ENOUGH_TO_STAND_ANYWHERE = 6


@lru_cache(maxsize=1024)
def fold(text: str) -> str:
    # OCR often loses accents, so Löschen is compared as loschen.
    text = text.casefold().replace("’", "'")
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def blur(folded: str) -> str:
    """With one letter for all those that OCR confuses."""
    return folded.translate(_LOOK_ALIKES)


def parted(label: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label)  # OCR drops spaces: PayNow.


def _has_words(phrase: str, text: str) -> bool:
    return re.search(r"(?<![a-z])" + r"\s*".join(map(re.escape, phrase.split())) + r"(?![a-z])", text) is not None


@lru_cache(maxsize=256)  # Each action of a step asks about the same text.
def in_text(phrase: str, text: str) -> bool:
    return _has_words(fold(phrase), fold(text))


def in_label(phrase: str, label: str) -> bool:
    """Errs towards a match, since a label can only raise the risk."""
    label = parted(label)
    blurred_phrase, blurred_label = blur(fold(phrase)), blur(fold(label))
    joined = "".join(blurred_phrase.split())
    return (
        in_text(phrase, label)
        or _has_words(blurred_phrase, blurred_label)
        or (len(joined) >= LONG_ENOUGH_TO_STAND_ANYWHERE and joined in "".join(blurred_label.split()))
    )
