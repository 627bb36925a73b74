"""Bytes to text. A file that is not Unicode does not say which code page it is in."""

import re
import unicodedata

from charset_normalizer import CharsetMatch, from_bytes

from nodkey.core.errors import Invalid
from nodkey.sheets.questions import Choice, Interview, examples

# What spreadsheets and editors write, the most usual first.
ENCODINGS = (
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "mac_roman", "cp850"),
    *("cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"),
)
SAMPLE_BYTES = 20_000  # A longer file is judged by its lines that are not ASCII.
CLOSE_CHAOS = 0.1  # charset-normalizer ranks readings within this of each other by language, which names have none of.
_LAST_WHOLE = re.compile(rb"(?s).*[\x00-\x2f]")  # No encoding of these has such a byte inside a character.
_LATIN_IN_UTF_8 = re.compile(rb"[A-Za-z](\xc3[\x80-\xbf]|\xe2\x80[\x80-\xbf])")  # Such as "Ã¼" and "â€™".
_USUAL_SIGNS = "€£§°²³«»‘’‚“”„–—…•·×®©™¿¡\xa0"


def decode_text(content: bytes) -> str:
    """The likeliest reading. Raises Invalid if the bytes are not text."""
    try:
        return content.decode(encoding_of(content, Interview({}))).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise not_text() from None


def encoding_of(content: bytes, interview: Interview) -> str:
    sample = _sample(content)
    matches = from_bytes(sample, cp_isolation=[*ENCODINGS], threshold=10, preemptive_behaviour=False)
    readings = sorted((match for match in matches if "\0" not in str(match)), key=lambda match: match.chaos)
    if not readings:
        raise not_text()
    if any(_name(match) == "utf_8" for match in readings):
        return "utf_8"
    if readings[0].encoding.startswith("utf") and (readings[0].bom or b"\0" in content):
        return readings[0].encoding
    readings = [match for match in readings if not match.encoding.startswith("utf")]
    if not readings or _LATIN_IN_UTF_8.search(sample):
        raise not_text()
    odd = {_name(match): (match.chaos > readings[0].chaos + CLOSE_CHAOS, _oddities(str(match))) for match in readings}
    readings.sort(key=lambda match: (odd[_name(match)], ENCODINGS.index(_name(match))))
    words = [re.findall(r"[^\t\n\r ,;|\"]+", str(match)) for match in readings]
    likely = sum(each == min(odd.values()) for each in odd.values())
    agreed = set.intersection(*map(set, words[: max(likely, 2)])) if words[1:] else set()
    choices = [
        Choice(_name(match), examples(word for word in its_words if word not in agreed and not word.isascii()))
        for match, its_words in zip(readings, words, strict=True)
    ]
    question = "The file does not say how its letters are encoded. Which spelling is right?"
    evident = likely == 1 and choices[0].answer == "cp1252"  # Any other is too rare to be taken unasked.
    return interview.ask("encoding", question, choices, evident=evident)


def not_text() -> Invalid:
    return Invalid("The file is not text, or it mixes encodings. Save it again in UTF-8.")


def _sample(content: bytes) -> bytes:
    """Whole characters, and those that tell the most. A detector would hold a copy of the file for each encoding."""
    if len(content) <= SAMPLE_BYTES:
        return content
    if b"\0" in content[:SAMPLE_BYTES]:  # UTF-16 or UTF-32. No half of a surrogate pair looks like ASCII.
        ends = range(SAMPLE_BYTES, 0, -4)
        return content[: next((end for end in ends if content[end - 4 : end].isascii()), SAMPLE_BYTES)]
    sample = b""
    start = 0
    while start < len(content) and len(sample) < SAMPLE_BYTES:
        found = _LAST_WHOLE.match(content, start, start + SAMPLE_BYTES)
        piece = found[0] if found else content[start : start + SAMPLE_BYTES]
        sample += b"".join(line for line in piece.splitlines(keepends=True) if not line.isascii())
        start += len(piece)
    return sample or b"ascii"


def _name(match: CharsetMatch) -> str:
    """The most usual of the encodings that give this very text."""
    return min(match.could_be_from_charset, key=ENCODINGS.index)


def _oddities(text: str) -> int:
    """What a wrong code page makes of accented letters: rare signs, capitals inside a word, and another alphabet."""
    padded = f" {text} "
    return sum(_is_odd(*padded[at : at + 3]) for at, character in enumerate(text) if not character.isascii())


def _is_odd(before: str, character: str, after: str) -> bool:
    if unicodedata.category(character) not in ("Lu", "Ll", "Lo", "Mn"):
        return character not in _USUAL_SIGNS
    is_inner_capital = character.isupper() and (before.islower() or (before.isupper() and after.islower()))
    is_beside_latin = any(each.isascii() and each.isalpha() for each in (before, after))
    return is_inner_capital or (is_beside_latin and not unicodedata.name(character, "").startswith("LATIN"))
