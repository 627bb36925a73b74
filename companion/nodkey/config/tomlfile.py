"""Reads the TOML that owners write, with errors that name the key and its line."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nodkey.config.json_schema import schema_of_key
from nodkey.config.tomltext import (
    MAX_KEY_PARTS,
    Location,
    Outline,
    escaped_strings,
    has_stray_backslash,
    located,
    statements,
)
from nodkey.core.errors import Invalid
from nodkey.core.plain import character_name

MAX_BYTES = 256 * 1024
# Unicode's own limit for safe text. Composing a longer run takes time by its square, and halts every thread meanwhile.
MAX_ACCENTS = 30

# This advice has an example of its own, since the string at fault may be a secret.
BACKSLASHES = (
    r"In double quotes a backslash begins a code: \t is Tab, \n is Enter and \b is a backspace. "
    r"To keep the backslashes, use single quotes, as in 'C:\temp\new'"
)
_IF_MEANT = r"If you do mean a Tab or an Enter there, write \u0009 or \u000A"

# What to advise when a text misses its key's pattern, by a fragment of that pattern.
_FORMS = {
    "https?://": "write an address that begins with http:// or https://, with no space",
    "mqtts?://": "write an address that begins with mqtt:// or mqtts://, with no space",
    r"}x\d": "write a width and a height, as in 1920x1080",
    "_-]": "use only letters, digits, - and _, and not too many",
}

# What to say of each of pydantic's kinds of fault, less their endings _type and _parsing.
_WANTED = {
    "string": "this must be text, in quotes",
    "int": "this must be a whole number, without quotes",
    "int_from_float": "this must be a whole number",
    "float": "this must be a number, without quotes",
    "finite_number": "this must be an ordinary number",
    "bool": "this must be true or false, without quotes",
    **dict.fromkeys(("tuple", "list", "frozen_set"), "this must be a list, in square brackets"),
    **dict.fromkeys(("dict", "model"), "this must be a table of keys and values"),
    "literal_error": "this must be {expected}",
    "greater_than": "this must be greater than {gt}",
    "greater_than_equal": "this must be at least {ge}",
    "less_than": "this must be less than {lt}",
    "less_than_equal": "this must be at most {le}",
    "string_too_short": "this is too short: the fewest characters allowed is {min_length}",
    "string_too_long": "this is too long: the most characters allowed is {max_length}",
    "too_short": "this has too few entries: the fewest allowed is {min_length}",
    "too_long": "this has too many entries: the most allowed is {max_length}",
    "missing": "this is required",
}

Model = TypeVar("Model", bound=BaseModel)


class FaultyKey(Invalid):
    """The message names the key as the file and the API do. A form names it by its label, from these parts."""

    def __init__(self, location: Location, problem: str, message: str = "") -> None:
        super().__init__(message or f"{'.'.join(map(str, location))}: {problem}")
        self.location = location
        self.problem = problem


class FaultyLine(FaultyKey):
    """A key's fault in a file's text."""

    def __init__(self, text: str, file: str, location: Location, problem: str) -> None:
        self.file = file
        self.line = _line_of(location, _lines_of_keys(text))
        super().__init__(location, problem, _explained(file, self.line, location, problem))


class FaultySyntax(Invalid):
    def __init__(self, file: str, complaint: str, line: int | None, advice: str) -> None:
        super().__init__(f"{file} is not valid TOML: {complaint}.{advice}")
        self.file = file
        self.complaint = complaint  # The parser's own.
        self.line = line
        self.advice = advice


def absent(path: Path) -> bool:
    """Whether nothing at all has this name. What is there but out of reach is an error, lest its rules be dropped."""
    try:
        path.stat()
    except FileNotFoundError:
        for link in (path, *path.parents):
            if link.is_symlink() and not link.exists():
                raise Invalid(f"{link} is a link to {link.readlink()}, which is missing. Mend or remove it.") from None
        return True
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    return False


def read(path: Path) -> str:
    """An absent file reads as an empty one."""
    if absent(path):
        return ""
    try:
        if not path.is_file():
            raise Invalid(f"{path} is {'a folder' if path.is_dir() else 'not a file'}. Put a file there, or remove it.")
        if path.stat().st_size > MAX_BYTES:
            raise Invalid(f"{path.name} is larger than {MAX_BYTES // 1024} KiB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_text(path.name, error.object) from None
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def _not_text(name: str, content: bytes) -> Invalid:
    if bytes(4) in content or not any(content):  # No encoding of a text has four zeros in a row.
        return Invalid(f"{name} is damaged: it has zeros in place of its text, as a power cut can leave a file.")
    return Invalid(f"{name} is not UTF-8 text. Save it again with the encoding UTF-8.")


def load(path: Path, model: type[Model]) -> Model:
    return parse(read(path), model, path.name)


def parse(
    text: str, model: type[Model], name: str, recorded: Callable[[dict[str, Any], Location], bool] | None = None
) -> Model:
    """A large text takes long enough that the event loop calls this in a thread.

    `recorded` says of a place in the document whether Nodkey wrote it, so that its escapes are no accident.
    """
    document = _document(text, name)

    refusal = partial(FaultyLine, text, name)

    if any(map(has_stray_backslash, escaped_strings(text))):
        for location, statement in located(statements(text)):
            is_stray = any(map(has_stray_backslash, escaped_strings(statement.text)))
            if is_stray and not (recorded and recorded(document, location)):
                raise refusal(location, f"this would lose a backslash. {BACKSLASHES}. {_IF_MEANT}.")
    for location, string in _leaves(document, str):
        if has_too_many_accents(string):
            raise refusal(location, f"a letter has at most {MAX_ACCENTS} accents")
    try:
        value = model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, so it is named first.
        faults = error.errors(include_url=False)
        fault = min(faults, key=lambda fault: fault["type"] != "extra_forbidden")
        if fault["type"] == "missing" and isinstance(fault["loc"][-1], int):
            location = fault["loc"][:-1]
            raise refusal(
                location, f"this needs {schema_of_key(model, location).get('minItems', 'more')} entries"
            ) from None
        has_tab_or_enter = isinstance(fault["input"], str) and re.search("[\t\n]", fault["input"])
        advice = f". {BACKSLASHES}." if has_tab_or_enter and escaped_strings(text) else ""
        raise refusal(fault["loc"], _problem(fault, model) + advice) from None
    # pydantic takes "8443" for 8443, as the owner meant, but also true for 1.
    switches = dict(_leaves(value.model_dump(), bool))
    for location, _ in _leaves(document, bool):
        if location not in switches:
            raise refusal(location, "this must be a number, not true or false")
    return value


def explain(text: str, name: str, problems: list[tuple[Location, str]]) -> Iterator[str]:
    """Each problem, after its file, line and key."""
    lines = _lines_of_keys(text) if problems else {}
    for location, problem in problems:
        yield _explained(name, _line_of(location, lines), location, problem)


def _lines_of_keys(text: str) -> dict[Location, int]:
    lines: dict[Location, int] = {}
    for location, number in Outline(text).lines():
        for depth in range(len(location)):
            lines.setdefault(location[: depth + 1], number)
    return lines


def _line_of(location: Location, lines: dict[Location, int]) -> int | None:
    return next((lines[location[:n]] for n in range(len(location), 0, -1) if location[:n] in lines), None)


def _explained(name: str, line: int | None, location: Location, problem: str) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part[:64]}" for part in location).lstrip(".")
    return ": ".join(filter(None, [_place(name, line), key, problem]))


def _place(name: str, line: int | None) -> str:
    return f"{name}, line {line}" if line else name


def _document(text: str, name: str) -> dict[str, Any]:
    if "\0" in text:
        raise _not_text(name, text.encode(errors="replace"))
    outline = Outline(text)
    if excess := outline.excess():
        number, limit = excess
        raise Invalid(f"{_place(name, number)}: {limit}.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+), column \d+\)$", str(error))
        stray = outline.stray(int(line[1])) if line else None
        # A letter is plain to see, and could be part of a secret.
        advice = f" That line has a {character_name(stray)}. Remove it." if stray and not stray.isalnum() else ""
        if not advice and escaped_strings(text.split("\n")[int(line[1]) - 1] if line else text):
            advice = f" {BACKSLASHES}."
        raise FaultySyntax(name, str(error)[-300:], int(line[1]) if line else None, advice) from None
    except RecursionError:
        raise Invalid(f"{name} is nested too deeply.") from None


def _leaves(tree: object, kind: type, location: Location = ()) -> Iterator[tuple[Location, Any]]:
    """Each value of this kind, as deep as any file's format goes."""
    if isinstance(tree, kind):
        yield location, tree
    elif isinstance(tree, dict | list | tuple) and len(location) < MAX_KEY_PARTS:
        branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
        for key, branch in branches:
            yield from _leaves(branch, kind, (*location, key))


def has_too_many_accents(text: str) -> bool:
    if text.isascii():
        return False
    runs = groupby(text, lambda character: unicodedata.category(character)[0])
    return any(kind == "M" and any(islice(run, MAX_ACCENTS, None)) for kind, run in runs)


def _problem(fault: Mapping[str, Any], model: type[BaseModel]) -> str:
    problem: str = fault["msg"].removeprefix("Value error, ").rstrip(".")[:300]
    written = fault["input"]
    if fault["type"] == "string_pattern_mismatch":
        problem = next((words for sign, words in _FORMS.items() if sign in problem), "this key takes no such text")
    elif fault["type"] == "string_too_short" and not str(written).strip():
        problem = "this cannot be empty"
    elif wanted := _WANTED.get(fault["type"].removesuffix("_type").removesuffix("_parsing")):
        problem = wanted.format_map(fault.get("ctx", {}))
    elif fault["type"] == "extra_forbidden":
        written = fault["loc"][-1]
        known_keys = schema_of_key(model, fault["loc"][:-1]).get("properties", {})
        near = difflib.get_close_matches(written[:64].lower(), known_keys, n=1)
        problem = f"unknown key; did you mean {near[0]}?" if near else "unknown key"
    if not isinstance(written, str):
        return problem
    for character in written:
        if not character.isprintable() and character not in "\n\t":
            return f"{problem} (it holds a {character_name(character)})"
    return problem
