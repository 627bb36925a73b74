"""A fault in a routine's file as a page tells it: on its own line, and by step rather than by TOML's path."""

import re
import tomllib
from dataclasses import dataclass
from typing import Any

from nodkey.config.tomlfile import FaultyLine, FaultySyntax
from nodkey.config.tomltext import statements
from nodkey.core.errors import NodkeyError

# What to say of each of tomllib's complaints, by how it begins.
_SYNTAX = {
    "Illegal character '\\\\n|Found invalid character '\\\\n|Unterminated string|Expected \"'": "a quote is not closed",
    "Invalid value": 'a value is a number, true, false, or text in straight quotes, as in click = "Save"',
    "Expected '='|Invalid statement|Invalid initial": 'write a key, = and its value, as in click = "Save"',
    "Expected newline": r"there is more after the value. Give each key its own line, and write a quote in a text as \"",
    "Cannot overwrite|Duplicate": "this is given twice. Each step begins with its own [[steps]]",
    "Cannot declare": "this heading is given twice. Each step begins with [[steps]], in double brackets",
    "Unclosed|Expected ']": "a closing bracket or a comma is missing",
    "Unescaped|Invalid hex": "a backslash cannot stand there",
}


@dataclass(frozen=True)
class Fault:
    words: str
    line: int | None = None


def explained(error: NodkeyError, name: str, text: str) -> Fault:
    """Rewords the refusal of this routine's text. Any other, such as one of the policy's file, stays as it is."""
    if not isinstance(error, FaultySyntax | FaultyLine) or error.file != f"{name}.toml":
        return Fault(error.message)
    return _of_syntax(error, text) if isinstance(error, FaultySyntax) else _of_a_key(error, text)


def _of_syntax(error: FaultySyntax, text: str) -> Fault:
    problem = next((words for start, words in _SYNTAX.items() if re.match(start, error.complaint)), None)
    line = error.line or 0
    if not line or error.complaint.startswith("Unclosed array"):  # The parser read on, in search of the end.
        line = _unfinished_line(text, line)
    return Fault(f"Line {line}: {problem or 'this cannot be read'}.{error.advice}", line)


def _of_a_key(error: FaultyLine, text: str) -> Fault:
    line, step, keys = error.line, 0, error.location
    if keys[:1] == ("steps",) and keys[1:] and isinstance(keys[1], int):
        step, keys = keys[1] + 1, keys[2:]
        line = line and _line_of_step(text, line, step)
    parts = {"line {}": line, "step {}": step, "“{}”": keys and str(keys[0])[:64]}
    place = ", ".join(form.format(part) for form, part in parts.items() if part)
    words = f"{place}: {error.problem}" if place else error.problem
    return Fault(words[0].upper() + words[1:] + ("" if words.endswith((".", "?")) else "."), line)


def _unfinished_line(text: str, noticed_on: int) -> int:
    """Where the statement begins that never ends. If it does end, the fault is where the parser noticed it."""
    line = 1
    for statement in statements(text):
        following = line + statement.text.count("\n")
        if line <= noticed_on < following:
            return noticed_on
        if _document(statement.text) is None:
            return line
        line = following
    return min(line, text.rstrip().count("\n") + 1)


def _line_of_step(text: str, line: int, step: int) -> int:
    """If the steps are one list in brackets, each fault in them was given the line on which that begins."""
    opening = re.match(r"\s*steps\s*=\s*\[(.*)", "\n".join(text.split("\n")[line - 1 :]), re.DOTALL)
    for row in statements(opening[1]) if opening else ():
        document = _document(f"steps = [{row.text}]")
        if document is None or len(document["steps"]) >= step:  # The last row closes the list itself.
            break
        step -= len(document["steps"])
        line += row.text.count("\n")
    return line


def _document(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None
