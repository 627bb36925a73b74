"""Bytes to text. A file that is not Unicode does not say which code page it is in."""

import re
from contextlib import suppress

from charset_normalizer import CharsetMatch, from_bytes

from nodkey.core.errors import Invalid
from nodkey.sheets.questions import Choice, Interview, examples

# What spreadsheets and editors write, the most usual first.
WINDOWS_LATIN = ("cp1252", "cp1250", "cp1254", "cp1257")
CODE_PAGES = (
    *WINDOWS_LATIN,
    *("cp1251", "cp1253", "mac_roman", "cp850", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"),
)
ENCODINGS = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", *CODE_PAGES)
SAMPLE_BYTES = 20_000  # A longer file is judged by its lines that are not ASCII.
_LAST_WHOLE = re.compile(rb"(?s).*[\x00-\x2f]")  # No encoding of these has such a byte inside a character.
_LATIN_IN_UTF_8 = re.compile(rb"[A-Za-z](\xc3[\x80-\xbf]|\xe2\x80[\x80-\xbf])")  # Such as "Ã¼" and "â€™".
_SIGN_AT_A_LETTER = re.compile(rb"[A-Za-z][\x80-\xbf]|[\x80-\xbf][A-Za-z]")  # To DOS or a Mac, the sign is a letter.


def decode_text(content: bytes) -> str:
    """Raises Invalid if the bytes are not text, or if only their owner could tell the encoding."""
    interview = Interview({})
    encoding = encoding_of(content, interview)
    if any(question.answer is None for question in interview.questions):
        raise Invalid("The file does not say how its letters are encoded. If it is text, save it again in UTF-8.")
    try:
        return content.decode(encoding).removeprefix("\ufeff")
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
    readings.sort(key=lambda match: (match.chaos, ENCODINGS.index(_name(match))))
    words = [re.findall(r"[^\t\n\r ,;|\"]+", interview.redact(str(match))) for match in readings]
    agreed = set(words[0]) & set(words[1]) if words[1:] else set()
    choices = [
        Choice(_name(match), examples(word for word in its_words if word not in agreed and not word.isascii()))
        for match, its_words in zip(readings, words, strict=True)
    ]
    # The library cannot tell Dvořák from Dvoøák, so its best reading stands only if no kindred code page differs.
    evident = set(WINDOWS_LATIN) <= set(readings[0].could_be_from_charset) and not _SIGN_AT_A_LETTER.search(sample)
    question = "The file does not say how its letters are encoded. Which spelling is right?"
    return interview.ask("encoding", question, choices, evident=evident)


def misreadings(text: str, content: bytes) -> list[str]:
    """What each wrong code page makes of `text`, if the file holds it."""
    found = set()
    for written in {text.encode(each, "replace") for each in CODE_PAGES}:
        if not written.isascii() and written.lower() in content.lower():
            for encoding in CODE_PAGES:
                with suppress(UnicodeDecodeError):
                    found.add(written.decode(encoding))
    return sorted(found - {text})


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
