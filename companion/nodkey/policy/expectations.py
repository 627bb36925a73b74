"""Whether the screen reads as an action expects. OCR's usual slips are forgiven, and another word or number is not."""

import difflib
import re

from nodkey.actions import Box, Point
from nodkey.policy.phrases import blur, fold
from nodkey.policy.popups import SHORTCUT
from nodkey.screen.surfaces import gap

_LONG_ENOUGH_FOR_A_SLIP = 8
_LONG_ENOUGH_TO_LOSE_A_LETTER = 4
_CROSS = re.compile("^[Xx] ")  # The icon of Close or Cancel.
_POINTER = Box(-2, -2, 18, 26)  # From its tip.


def is_label(expected: str, label: str, pointer_on_it: bool = False) -> bool:
    """All of it: "Save" is not "Don't Save". The pointer may hide a letter of even a short one."""
    wanted, read = (SHORTCUT.sub("", text) or text for text in (expected, label))
    if letters(wanted) in (letters(read), letters(_CROSS.sub("", read))):
        return True
    same_numbers = re.findall(r"\d+", wanted) == re.findall(r"\d+", read)
    if same_numbers and pointer_on_it and _lacks_a_letter(letters(wanted), letters(read)):
        return True
    if not same_numbers or len(letters(wanted)) < _LONG_ENOUGH_FOR_A_SLIP:
        return False
    differences = difflib.ndiff(letters(wanted), letters(read))
    signs = sorted(each[0] for each in differences if each[0] in "+-")
    return signs in (["+"], ["-"], ["+", "-"])


def _lacks_a_letter(wanted: str, read: str) -> bool:
    without_one = (wanted[:place] + wanted[place + 1 :] for place in range(len(wanted)))
    return len(wanted) >= _LONG_ENOUGH_TO_LOSE_A_LETTER and read in without_one


def touches(pointer: Point | None, box: Box) -> bool:
    """Whether the pointer, as it is usually drawn, lies over the box."""
    drawn = pointer and _POINTER._replace(x=pointer[0] + _POINTER.x, y=pointer[1] + _POINTER.y)
    return bool(drawn and max(gap(drawn, box)) < 0)


def is_in(expected: str, text: str) -> bool:
    return letters(expected) in letters(text)


def is_among(expected: str, text: str) -> bool:
    """Each of its words is there, as in a field's caption or hint."""
    return all(is_in(word, text) for word in expected.split())


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, blur(fold(text)))) or text.strip()
