"""The one test of whether text on the screen is the text that was asked for. Nothing else may let a step go.

Every letter, digit, sign and separator counts. Case, quotes and a sentence's punctuation do not, nor do spaces around a
sign. Accents may be lost, but not exchanged. For what is only like a name, see likeness.py.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from nodkey.core.actions import Box
from nodkey.core.words import Word

SHORTCUT = re.compile(r"\s*\b(?:(?:Ctrl|Strg|Alt|Shift|Umschalt|Maj|Cmd|Super)\s?\+.*|F\d\d?)$", re.IGNORECASE)
STROKES = str.maketrans("łøŁØ", "loLO")  # Accents that Unicode does not take apart.
ALIKE_ACCENTS = str.maketrans("\u0326\u0306\u030b", "\u0327\u030c\u0308")  # Small print draws ș as ş, ă as ǎ, ő as ö.

_SAME_SHAPE = str.maketrans("−–—‐‑’‘。ı力一口二工夕卜", "-----''.iカーロニエタト")
_I_OR_L = {"I": "[Iil]", "i": "[Ii]", "l": "[LlI]", "L": "[Ll]"}  # Many fonts draw a capital I as they do a small l.
_LETTER = r"[^\W\d_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"  # Of a script that is written with spaces.
_IN_A_WORD = rf"(?:{_LETTER}|\d)"
_PUNCTUATION = re.compile(
    r"""["“”„«»*|…、]"""  # A bar is a caret, and a star marks a field or an unsaved file.
    r"|[,:;!?](?!\d)|(?<!\d)[,:;!?]"
    r"|\.(?![^\W_])|(?<=\.)\."
    r"|(?<![^\W_])['_]|['_](?![^\W_])"
)
_ICONS = re.compile(r"^(?:(?:[^\w\s$€£¥]|[Xx]) +)+(?=[^\W\d])|(?: +[>›▸▶→])+$")  # An X is the cross of Close.
_WORD_GOES_ON = re.compile(rf"[-.@_']?{_IN_A_WORD}|(?<=\d)(?:[,:/]\d| \d{{3}}\b)")  # INV-104-2, a.txt, can't, 12:30.
_WORD_BEGAN_EARLIER = re.compile(rf"{_IN_A_WORD}[-.@_']?$")
_NUMBER_BEGAN_EARLIER = re.compile(r"(?:[-.]|\d[,:/]|(?:^|\t|  )- )$")  # -50, 0.5, 1,250, or a sign that stands apart.
_THOUSANDS = re.compile(r"(?<=\d )\d{3}\b")  # The 250 of 1 250.
_DENIAL = r"(?:\b(?:no|not|never|cannot|nicht|nein|kein\w{0,2}|non|pas|não|niet|inte|ikke|nie|nem)|n['’]t)\b"
_DENIED_BEFORE = re.compile(rf"{_DENIAL}(?: \w+){{0,2}} $|[未不没]$", re.IGNORECASE)  # As in "has not yet been paid".
_DENIED_AFTER = re.compile(rf": ?{_DENIAL}(?! \w)", re.IGNORECASE)
_LOOK_BACK = 60  # Characters, which is more than a denial and two words take.


def is_name(wanted: str, read: str) -> bool:
    """Whether the name is the whole of what was read: "Acme" is not "Acme Holdings"."""
    name, text = _trimmed(wanted), _trimmed(read)
    return _pattern(name).fullmatch(_unaccented(text)) is not None and _accents_agree(name, text)


def is_label(wanted: str, read: str) -> bool:
    """As `is_name`, for a control, whose name may have an icon or a shortcut beside it."""
    return is_name(wanted, read) or is_name(wanted, _without_decoration(read))


def spans(wanted: str, line: str) -> list[tuple[int, int]]:
    """Where the name stands in a line as whole words and whole numbers."""
    name = _plain(unicodedata.normalize("NFC", wanted)).strip()
    text = _plain(line)
    if not name:  # The name is all punctuation, as the label of a button may be.
        return [word.span() for word in re.finditer(r"\S+", line) if word[0] == wanted.strip()]
    found = (match.span() for match in _pattern(name).finditer(_unaccented(text)))
    return [
        (start, end) for start, end in found if _is_whole(text, start, end) and _accents_agree(name, text[start:end])
    ]


def affirmed(wanted: str, line: str) -> list[tuple[int, int]]:
    """As `spans`, for a check, which "Not paid" must not meet. A code is never denied, as in "Invoice No A-104"."""
    if any(map(str.isdigit, wanted)):
        return spans(wanted, line)
    return [
        (start, end)
        for start, end in spans(wanted, line)
        if not (_DENIED_BEFORE.search(line[max(start - _LOOK_BACK, 0) : start]) or _DENIED_AFTER.match(line, end))
    ]


def places(wanted: str, lines: Iterable[Word], whole_line: bool = False) -> list[tuple[Word, Box]]:
    """Each line that affirms the name, with where. If some lines say no more than the name, only those."""
    found = [(line, line.span(*span)) for line in lines for span in affirmed(wanted, line.text)]
    alone = [(line, line.box) for line, _ in found if is_label(wanted, line.text)]
    return alone if alone or whole_line else found


def bare(name: str) -> str:
    """What counts of a name: no accents, punctuation or extra spaces."""
    return _unaccented(_trimmed(name))


def _without_decoration(label: str) -> str:
    return _ICONS.sub("", _trimmed(SHORTCUT.sub("", label) or label))


def _trimmed(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    return " ".join(_plain(name).split()) or name


def _plain(text: str) -> str:
    """The text without punctuation. The length stays, so a place in the result is a place in the text."""
    narrow = "".join(each if each.isalpha() else _base(each) for each in text)
    return _PUNCTUATION.sub(" ", narrow.translate(_SAME_SHAPE))


def _unaccented(text: str) -> str:
    return "".join(map(_base, text)).translate(STROKES)


def _accents_agree(name: str, text: str) -> bool:
    """Whether one is the other with accents lost. Either may be a reading, as a routine's names are."""
    first, second = _accents(name), _accents(text)
    return first <= second or second <= first


def _accents(text: str) -> set[tuple[int, str]]:
    return {
        (place, mark)
        for place, letter in enumerate("".join(text.split()))
        for mark in unicodedata.normalize("NFD", letter.lower()).translate(ALIKE_ACCENTS)
        if unicodedata.combining(mark) or ord(mark) in STROKES
    }


@lru_cache(maxsize=4096)
def _base(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character)
    only_accents = all("\u0300" <= mark <= "\u036f" for mark in parts[1:])
    is_a_lone_accent = parts[0] == " " and not character.isspace()
    return parts[0] if only_accents and not is_a_lone_accent else character


@lru_cache(maxsize=1024)
def _pattern(name: str) -> re.Pattern[str]:
    parts = []
    previous = ""
    for space, character in re.findall(r"(\s*)(\S)", _unaccented(name)):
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
    before = text[max(start - _LOOK_BACK, 0) : start]
    if re.match(_IN_A_WORD, text[start]) and _WORD_BEGAN_EARLIER.search(before):
        return False
    if text[start].isdigit() and (_NUMBER_BEGAN_EARLIER.search(before) or _THOUSANDS.match(text, start)):
        return False
    if not text[start].isalnum() and before[-1:].isdigit():  # The -50 of 1-50.
        return False
    return not (re.match(_IN_A_WORD, text[end - 1]) and _WORD_GOES_ON.match(text, end))
