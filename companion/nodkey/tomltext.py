"""What tomllib does not tell about a TOML text: where each key is, and whether it is too costly to parse."""

import re
from collections import Counter
from collections.abc import Iterator

Location = tuple[str | int, ...]

# tomllib takes memory by the square of a key's parts, and a kilobyte for each table.
MAX_KEY_PARTS = 8
MAX_ENTRIES = 15_000
MAX_WORD = 200

# Every closing quote is optional, so a match never fails, and nothing is read twice.
_STRING_OR_COMMENT = re.compile(
    r'"""[^\\"]*(?:(?:\\.|"(?!""))[^\\"]*)*"{0,5}'
    r"|'''.*?(?:'{3,5}|\Z)"
    r'|"[^\\"\n]*(?:\\.[^\\"\n]*)*"?'
    r"|'[^'\n]*'?"
    r"|#[^\n]*",
    re.DOTALL,
)
_LONG_WORD = re.compile(rf"(?<![\w-])[\w-]{{{MAX_WORD + 1}}}")
_DEEP_KEY = re.compile(rf"(?:\.[^.,=\n]*+){{{MAX_KEY_PARTS}}}")
_STATEMENT = re.compile(r'[ \t]*+(\[\[?+)?+([\w\-." \t]++)[]=]')


class Outline:
    """The text with each string made of quotes alone and each comment of spaces, so that only structure is left."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._bare = _STRING_OR_COMMENT.sub(_blank, text)

    def excess(self) -> tuple[int | None, str] | None:
        """The line, if there is one, and the limit that the text passes."""
        bare = self._bare
        for pattern, limit in (
            (_LONG_WORD, f"a number or a key has at most {MAX_WORD} characters, and text goes in quotes"),
            (_DEEP_KEY, f"a key has at most {MAX_KEY_PARTS} parts, and text goes in quotes"),
        ):
            if found := pattern.search(bare):
                return self._text.count("\n", 0, found.start()) + 1, limit
        if sum(map(bare.count, "=.[{")) - bare.count("[[") > MAX_ENTRIES:
            return (
                None,
                f"it has more than {MAX_ENTRIES:,} keys, lists and tables, or is nested too deeply",
            )
        return None

    def stray(self, line: int) -> str | None:
        """The line's first character that TOML allows only in a string or a comment."""
        found = re.search(r"[^\t\r -~]|`", self._bare.split("\n")[line - 1])
        return found[0] if found else None

    def lines(self) -> Iterator[tuple[Location, int]]:
        """Each table and key with its line, in a text whose syntax is right."""
        table: Location = ()
        entries: Counter[Location] = Counter()
        for number, (line, bare) in enumerate(zip(self._text.split("\n"), self._bare.split("\n"), strict=True), 1):
            if not (found := _STATEMENT.match(bare)):
                continue
            parts = re.compile(r"[^.]+").finditer(bare, *found.span(2))
            key = [line[part.start() : part.end()].strip(" \t").strip("\"'") for part in parts]
            if found[1]:
                table = ()
                for depth, part in enumerate(key, 1):
                    table += (part,)
                    if found[1] == "[[" and depth == len(key):
                        entries[table] += 1
                    table += (entries[table] - 1,) if table in entries else ()
                yield table, number
            elif found[0].endswith("="):
                yield (*table, *key), number


def _blank(found: re.Match[str]) -> str:
    filler = " " if found[0].startswith("#") else '"'
    return "\n".join(filler * len(line) for line in found[0].split("\n"))
