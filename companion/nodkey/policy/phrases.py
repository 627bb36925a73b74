"""Finds a rule's phrase in typed text, or in a label that OCR may have read imperfectly."""

import re
import unicodedata
from functools import lru_cache

_LOOK_ALIKES = str.maketrans("i1|0", "lllo")
_LONG_ENOUGH_TO_STAND_ANYWHERE = 6


@lru_cache(maxsize=1024)
def _fold(text: str) -> str:
    # OCR often loses accents, so Löschen is compared as loschen.
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def _has_words(phrase: str, text: str) -> bool:
    return re.search(r"(?<![a-z])" + r"\s*".join(map(re.escape, phrase.split())) + r"(?![a-z])", text) is not None


@lru_cache(maxsize=256)  # Each action of a step asks about the same text.
def in_text(phrase: str, text: str) -> bool:
    return _has_words(_fold(phrase), _fold(text))


def in_label(phrase: str, label: str) -> bool:
    """Errs towards a match, since a label can only raise the risk."""
    label = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label)  # OCR drops spaces: PayNow.
    blurred_phrase, blurred_label = (_fold(text).translate(_LOOK_ALIKES) for text in (phrase, label))
    joined = "".join(blurred_phrase.split())
    return (
        in_text(phrase, label)
        or _has_words(blurred_phrase, blurred_label)
        or (len(joined) >= _LONG_ENOUGH_TO_STAND_ANYWHERE and joined in "".join(blurred_label.split()))
    )
