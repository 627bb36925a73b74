"""What a label says that its control does: nothing that matters, something with consequences, or who knows what.

The words are in `vocabulary/`, a file for each language, with these lists:

    alone         Phrases that are harmless only as the whole label: "Cancel", but not "Cancel membership".
    words         Verbs that only look or move about, and the parts of an interface. Any mix of them is harmless.
    small         Words that may stand among those, and mean nothing without them.
    endings       What may follow one of the `words`. Words may also be joined, as in German or Chinese.
    before_dots   Verbs that join the `words` in a label that ends in "…", and so only opens a dialog: "Rename…".
    consequences  For each kind, phrases that count wherever they stand in a label, and whatever its language.
                  They are whole words. `stem*` is the start of one, and `^word` must begin the label.
    within_words  If true, the longer of those also count inside a word: "bezahlen", "Autoupdate".
    despite       What only seems to hold a consequence, as "Information" does "format". It is passed over, if it
                  is read with the very accents that it has here.
    first_menu, last_menu   The titles at the ends of a menu bar.
    select_all, paste       The labels that do what Ctrl+A and Ctrl+V do.
    search        What the hint or the caption of a search field begins with.

OCR loses accents, so a consequence is found with any accents or none. A harmless word may lack its own accents, but
may have no others.
"""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from nodkey.policy.stakes import PAYING, SAVING
from nodkey.scene.likeness import (
    LONG_ENOUGH_TO_STAND_ANYWHERE,
    blur,
    fold,
    fold_case,
    split_at_capitals,
    with_accents_lost,
)

_LONGEST_LABEL = 80
_UNSPACED = re.compile("[\u3040-\u9fff]")  # Japanese and Chinese.
_GREEK_WORD = re.compile(r"\w*[Α-ω]\w*")
_GREEK_AS_READ = str.maketrans("ABEZHIKMNOPTYXaovuy", "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧαονυγ", "άέήίόύώςΆΈΉΊΌΎΏáéíóú")
_TOKEN = re.compile(r"\d+[.,]\d+|[^\W_]+")
_ACCESS_KEY = re.compile(r"\(_?[a-z0-9]\)")  # 開く(O)
_PUNCTUATION = frozenset(" .,:'’-/()%<>«»‹›、。・")
_CURRENCY = (
    r"(?:[$¢£¥\u20a0-\u20bf元円]|(?<![a-z])"
    r"(?:usd|eur|euros?|gbp|chf|jpy|cny|rmb|cad|aud|brl|inr|sek|nok|dkk|pln|czk|huf|ron|idr|kr|zl|kc|ft|lei|tl|rp)"
    r"(?![a-z]))"
)
_PRICE = re.compile(rf"{_CURRENCY}\.? ?\d|\d(?:[.,]-)? ?{_CURRENCY}")
# Only documents: a click on the name of a program or a web page may be a click on a link to it.
_DOCUMENT = re.compile(
    r"[\w()+.-]+\.(?:txt|md|log|csv|tsv|json|xml|pdf|rtf|od[tspg]|docx?|xlsx?|pptx?|jpe?g|png|gif|svg|webp|heic"
    r"|mp[34]|wav|ogg|mov|zip|gz|bak)"
)


@dataclass(frozen=True)
class Meaning:
    """A label that is not harmless and has no consequences is unknown."""

    harmless: bool = False
    consequences: tuple[str, ...] = ()
    is_vague: bool = field(default=False, compare=False)  # As "Next" is, which does not say what it leads to.


@dataclass(frozen=True)
class _Language:
    alone: frozenset[str]
    words: frozenset[str]
    small: frozenset[str]
    endings: frozenset[str]
    before_dots: frozenset[str]
    first_menu: frozenset[str]
    last_menu: frozenset[str]
    select_all: list[str]
    paste: list[str]
    search: list[str]
    despite: list[str]
    consequences: dict[str, list[str]]

    def finds_harmless(self, tokens: list[str]) -> bool:
        telling = [blur(token) for token in tokens if not token.isdigit() and blur(token) not in self.small]
        return self.stands_alone(tokens) or (bool(telling) and all(map(self._spells, telling)))

    def stands_alone(self, tokens: list[str]) -> bool:
        return blur("".join(tokens)) in self.alone

    def _spells(self, token: str) -> bool:
        """Whether the token is one of the words, or several of them joined."""
        unspaced = bool(_UNSPACED.search(token))
        ends = {0}
        for start in range(len(token)):
            if start not in ends:
                continue
            for end in range(start + 1, len(token) + 1):
                piece = token[start:end]
                # Scraps of two letters could be joined into any word.
                word = piece in self.words and (unspaced or len(piece) > 2 or piece == token)
                if word or (unspaced and piece in self.small and not start and end < len(token) - 1):
                    ends |= {end, *(end + len(ending) for ending in self.endings if token.startswith(ending, end))}
        return len(token) in ends


def meaning(label: str) -> Meaning:
    """A consequence anywhere in the label counts. To be harmless, all of it must be, in one language."""
    label = re.sub("^[×Xx] ", "", label)  # The icon of Close or Cancel, as OCR reads it.
    text = " ".join(_ACCESS_KEY.sub(" ", _accented(label)).split())
    if _DOCUMENT.fullmatch(text):
        return Meaning(harmless=True)
    if consequences := _consequences(label):
        # "Save As…" and "Export…" only open a dialog, whose own button saves.
        return Meaning() if consequences == (SAVING,) and text.endswith("..") else Meaning(consequences=consequences)
    plain = len(text) <= _LONGEST_LABEL and all(c.isalnum() or c in _PUNCTUATION for c in text)
    # A capital inside a word may start the next, or be a misread l.
    spellings = [_TOKEN.findall(each) for each in {text, _ACCESS_KEY.sub(" ", _accented(split_at_capitals(label)))}]
    known = _with_dialog_verbs() if text.endswith("..") else languages()
    readings = [(language, tokens) for language in known for tokens in spellings]
    harmless = plain and any(language.finds_harmless(tokens) for language, tokens in readings)
    return Meaning(harmless, is_vague=any(language.stands_alone(tokens) for language, tokens in readings))


def are_ends_of_a_menu_bar(first: str, last: str) -> bool:
    first, last = (blur(_ACCESS_KEY.sub("", _accented(title))) for title in (first, last))
    return any(first in language.first_menu and last in language.last_menu for language in languages())


def selects_all(label: str) -> bool:
    text = f" {blur(_spelling(split_at_capitals(label)))}"
    return any(f" {phrase}" in text for language in languages() for phrase in language.select_all)


def is_paste(label: str) -> bool:
    text = " ".join(_TOKEN.findall(blur(_spelling(split_at_capitals(label)))))
    return any(f" {phrase} " in f" {text} " for language in languages() for phrase in language.paste)


def is_search(hint: str) -> bool:
    """A magnifying glass before it may be read as a letter."""
    text = " ".join(_TOKEN.findall(blur(_spelling(re.sub(r"^\S ", "", hint)))))
    begins = any(f"{text} ".startswith(f"{phrase} ") for language in languages() for phrase in language.search)
    return begins and not _consequences(hint)


def _spelling(text: str) -> str:
    return fold(_accented(text))


def _accented(text: str) -> str:
    """In small letters. OCR reads Greek without its accented vowels and final sigma, and with some Latin letters."""
    return fold_case(_GREEK_WORD.sub(lambda word: word[0].translate(_GREEK_AS_READ), text))


def _consequences(label: str) -> tuple[str, ...]:
    """Errs towards finding a consequence, as `likeness.in_label` does, for a thousand phrases at once."""
    text = _accented(split_at_capitals(label))
    whole = _accented(label)
    # A digit may be a misread letter, as in A1low, or end a word, as in Pay10. So may a capital.
    spellings = [blur(" ".join(re.findall(r"[^\W\d_]+", each))) for each in (text, blur(text), blur(whole))]
    spaced = f"/ {' / '.join(spellings)} "
    for innocent in (phrase for language in languages() for phrase in language.despite):
        spaced = spaced.replace(innocent, "-")
    spaced = blur(fold(spaced))
    haystack = _UNSPACED.sub(" ", spaced) + spaced.replace(" ", "")
    kinds = [PAYING] if _PRICE.search(fold(text)) else []
    for language in languages():
        kinds += [kind for kind, needles in language.consequences.items() if any(n in haystack for n in needles)]
    return tuple(dict.fromkeys(kinds))


def _needles(phrase: str, within_words: bool) -> list[str]:
    """What to look for. A space at either end stands for the edge of a word."""
    words = _TOKEN.findall(phrase)
    spaced = " ".join(words)
    joined = "".join(words)
    if phrase.startswith("^"):
        return [f"/ {spaced} "]
    if phrase.endswith("*"):
        return [f" {spaced}"]
    if (within_words and len(joined) >= LONG_ENOUGH_TO_STAND_ANYWHERE) or _UNSPACED.search(joined):
        return [joined]
    return [f" {spaced} ", f" {joined} "]


@cache
def languages() -> tuple[_Language, ...]:
    """English first, so that its reading of a label names the first consequence."""
    paths = sorted(Path(__file__).with_name("vocabulary").glob("*.toml"), key=lambda path: (path.stem != "en", path))
    return tuple(map(_load, paths))


@cache
def _with_dialog_verbs() -> tuple[_Language, ...]:
    return tuple(replace(each, words=each.words | each.before_dots) for each in languages())


def _listed(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.split(",") if phrase.strip()]


def _load(path: Path) -> _Language:
    lists = tomllib.loads(path.read_text("utf-8"))

    def phrases(text: str) -> list[str]:
        return _listed(blur(_spelling(text)))

    def readings(spellings: Iterable[str]) -> frozenset[str]:
        return frozenset(blur(reading) for each in spellings if each for reading in with_accents_lost(each))

    def words(name: str) -> frozenset[str]:
        return readings(_accented(lists.get(name, "")).split())

    return _Language(
        alone=readings("".join(_TOKEN.findall(phrase)) for phrase in _listed(_accented(lists["alone"]))),
        words=words("words"),
        small=words("small"),
        endings=words("endings"),
        before_dots=words("before_dots"),
        first_menu=words("first_menu"),
        last_menu=words("last_menu"),
        select_all=phrases(lists["select_all"]),
        paste=phrases(lists["paste"]),
        search=phrases(lists["search"]),
        despite=_listed(blur(_accented(lists.get("despite", "")))),
        consequences={
            kind: [needle for phrase in phrases(text) for needle in _needles(phrase, lists.get("within_words", False))]
            for kind, text in lists["consequences"].items()
        },
    )
