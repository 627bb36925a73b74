"""The one test of whether text on the screen is the text that was asked for. Nothing else may let a step go.

Every letter, digit, sign and separator counts. Case, accents, quotes and a sentence's punctuation do not, nor do spaces
around a sign. For what is only like a name, see likeness.py.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from nodkey.actions import Box
from nodkey.screen.words import Word

SHORTCUT = re.compile(r"\s*\b(?:(?:Ctrl|Strg|Alt|Shift|Umschalt|Maj|Cmd|Super)\s?\+.*|F\d\d?)$", re.IGNORECASE)

_SAME_SHAPE = str.maketrans("−–—‐‑’‘。ıłø力一口二工夕卜", "-----''.iloカーロニエタト")
_I_OR_L = {"I": "[Iil]", "i": "[Ii]", "l": "[LlI]", "L": "[Ll]"}  # Many fonts draw a capital I as they do a small l.
_LETTER = r"[^\W\d_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"  # Of a script that is written with spaces.
_IN_A_WORD = rf"(?:{_LETTER}|\d)"
_PUNCTUATION = re.compile(
    r"""["“”„«»*|…、]"""  # A bar is a caret, and a star marks a field or an unsaved file.
    r"|[,:;!?](?!\d)|(?<!\d)[,:;!?]"
    r"|\.(?![^\W_])|(?<=\.)\."
    r"|(?<![^\W_])['_]|['_](?![^\W_])"
)
_ICONS = re.compile(r"^(?:(?:[^\w\s]|[Xx]) +)+(?=[^\W\d])|(?<=[^\W\d])(?: +[^\w\s])+$")  # An X is the cross of Close.
_WORD_GOES_ON = rf"[-.@_']?{_IN_A_WORD}|(?<=\d)[,:/]\d"  # As in INV-104-2, notes.txt, can't and 12:30.
_WORD_BEGAN_EARLIER = re.compile(rf"{_IN_A_WORD}[-.@_']?$")
_NUMBER_BEGAN_EARLIER = re.compile(r"(?:[-.]|\d[,:/])$")
_CLAUSE_END = re.compile(r"[\t.,:;!?()] |\t| - ")
_DENIAL = re.compile(
    r"\b(?:no|not|never|cannot|nicht|kein\w{0,2}|non|pas|não|niet|inte|ikke|nie|nem)\b|n['’]t\b|[未不没]$",
    re.IGNORECASE,
)


def is_name(wanted: str, read: str) -> bool:
    """Whether it is the whole of a label, apart from an icon or a shortcut: "Save" is not "Don't Save"."""
    return _pattern(bare(wanted)).fullmatch(bare(read)) is not None


def spans(wanted: str, line: str) -> list[tuple[int, int]]:
    """Where it stands in a line as whole words, and is not denied: "Paid" is in neither "Unpaid" nor "Not paid"."""
    name, text = _plain(unicodedata.normalize("NFC", wanted)).strip(), _plain(line)
    if not name:  # It is all punctuation, as the label of a button may be.
        return [word.span() for word in re.finditer(r"\S+", line) if word[0] == wanted.strip()]
    found = (match.span() for match in _pattern(name).finditer(text))
    return [(start, end) for start, end in found if _is_whole(text, start, end) and not _is_denied(line, start)]


def places(wanted: str, lines: Iterable[Word], whole_line: bool = False) -> list[tuple[Word, Box]]:
    """Each line that holds it, with where. If some lines say no more than that, only those."""
    found = [(line, line.span(*span)) for line in lines for span in spans(wanted, line.text)]
    alone = [(line, line.box) for line, _ in found if is_name(wanted, line.text)]
    return alone if alone or whole_line else found


def bare(label: str) -> str:
    """What counts of a label."""
    label = unicodedata.normalize("NFC", label).strip()
    text = " ".join(_plain(SHORTCUT.sub("", label) or label).split())
    return _ICONS.sub("", text) or label


def _plain(text: str) -> str:
    """Without accents or punctuation. It keeps its length, so a place in it is a place in the text."""
    return _PUNCTUATION.sub(" ", "".join(map(_base, text)).translate(_SAME_SHAPE))


@lru_cache(maxsize=4096)
def _base(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character)
    only_accents = all("\u0300" <= mark <= "\u036f" for mark in parts[1:])
    return parts[0] if only_accents else character


@lru_cache(maxsize=1024)
def _pattern(name: str) -> re.Pattern[str]:
    parts, previous = [], ""
    for space, character in re.findall(r"(\s*)(\S)", name):
        if previous:
            parts.append(_between(previous, character, bool(space)))
        parts.append(_I_OR_L.get(character) or f"(?i:{re.escape(character)})")
        previous = character
    return re.compile("".join(parts))


def _between(left: str, right: str, spaced: bool) -> str:
    """OCR drops and adds spaces. They count only where nothing else shows that one word or number has ended."""
    if left.isdigit() and right.isdigit():
        return r"\s+" if spaced else ""
    if not (re.match(_LETTER, left) and re.match(_LETTER, right)):
        return r"\s*"
    if spaced:
        return r"(?:\s+|(?<=[a-z])(?=[A-Z]))"
    return r"\s*" if left.islower() and right.isupper() else ""


def _is_whole(text: str, start: int, end: int) -> bool:
    before = text[max(start - 2, 0) : start]
    if re.match(_IN_A_WORD, text[start]) and _WORD_BEGAN_EARLIER.search(before):
        return False
    if text[start].isdigit() and _NUMBER_BEGAN_EARLIER.search(before):
        return False
    if not text[start].isalnum() and before[-1:].isdigit():  # The -50 of 1-50.
        return False
    return not (re.match(_IN_A_WORD, text[end - 1]) and re.compile(_WORD_GOES_ON).match(text, end))


def _is_denied(line: str, start: int) -> bool:
    """A number is never denied: it is the 104 of "Invoice No 104"."""
    return not line[start].isdigit() and bool(_DENIAL.search(_CLAUSE_END.split(line[:start])[-1]))
