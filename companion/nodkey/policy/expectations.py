"""Whether the screen reads as an action expects. OCR's usual slips are forgiven, and another word or number is not."""

import difflib
import re

from nodkey.policy.phrases import blur, fold
from nodkey.policy.popups import SHORTCUT

_LONG_ENOUGH_FOR_A_SLIP = 8


def is_label(expected: str, label: str) -> bool:
    """All of it: "Save" is not "Don't Save"."""
    wanted, read = (SHORTCUT.sub("", text) or text for text in (expected, label))
    if _letters(wanted) == _letters(read):
        return True
    same_numbers = re.findall(r"\d+", wanted) == re.findall(r"\d+", read)
    if not same_numbers or len(_letters(wanted)) < _LONG_ENOUGH_FOR_A_SLIP:
        return False
    differences = difflib.ndiff(_letters(wanted), _letters(read))
    signs = sorted(each[0] for each in differences if each[0] in "+-")
    return signs in (["+"], ["-"], ["+", "-"])


def is_in(expected: str, text: str) -> bool:
    return _letters(expected) in _letters(text)


def is_among(expected: str, text: str) -> bool:
    """Each of its words is there, as in a field's caption or hint."""
    return all(is_in(word, text) for word in expected.split())


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, blur(fold(text)))) or text.strip()
