"""Bytes to text. A file that is not Unicode does not say which code page it is in."""

import re
import unicodedata
from itertools import pairwise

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
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_USUAL_SIGNS = "€£§°²³«»‘’‚“”„–—…•·×®©™¿¡\xa0"


def decode_text(content: bytes) -> str:
    """The likeliest reading. Raises Invalid if the bytes are not text."""
    try:
        return content.decode(encoding_of(content, Interview({}))).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise not_text() from None


def encoding_of(content: bytes, interview: Interview) -> str:
    matches = from_bytes(_sample(content), cp_isolation=[*ENCODINGS], threshold=10, preemptive_behaviour=False)
    readings = sorted((match for match in matches if "\0" not in str(match)), key=lambda match: match.chaos)
    if not readings:
        raise not_text()
    if any(_name(match) == "utf_8" for match in readings):
        return "utf_8"
    if readings[0].encoding.startswith("utf") and (readings[0].bom or b"\0" in content):
        return readings[0].encoding
    readings = [match for match in readings if not match.encoding.startswith("utf")] or readings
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
    return interview.ask("encoding", question, choices, evident=likely == 1)


def not_text() -> Invalid:
    return Invalid("The file is not text, or it mixes encodings. Save it again in UTF-8.")


def _sample(content: bytes) -> bytes:
    if len(content) <= SAMPLE_BYTES or b"\0" in content[:SAMPLE_BYTES]:
        return content[:SAMPLE_BYTES].rstrip(bytes(range(0xD8, 0xDC))) if len(content) > SAMPLE_BYTES else content
    sample = b""
    end = 0
    while len(sample) < SAMPLE_BYTES and not content[end:].isascii():
        found = _NOT_ASCII.search(content, end)
        assert found
        start = max(content.rfind(b"\n", end, found.start()) + 1, found.start() - SAMPLE_BYTES, end)
        end = content.find(b"\n", found.start() + SAMPLE_BYTES // 10) + 1 or len(content)
        sample += content[start:end]
    return sample or b"ascii"


def _name(match: CharsetMatch) -> str:
    """The most usual of the encodings that give this very text."""
    return min(match.could_be_from_charset, key=ENCODINGS.index)


def _oddities(text: str) -> int:
    """Rare signs, and capitals inside a word: what a wrong code page makes of accented letters."""
    return sum(
        (before.islower() and character.isupper())
        or not (unicodedata.category(character)[0] in "LM" or character in _USUAL_SIGNS)
        or unicodedata.category(character) == "Lm"
        for before, character in pairwise(f" {text}")
        if not character.isascii()
    )
