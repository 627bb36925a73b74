"""Reads the TOML that owners write, with errors that name the key and its line."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from nodkey.errors import Invalid

MAX_BYTES = 256 * 1024

Location = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)


class Table(BaseModel):
    """A frozen value that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


def read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Invalid(f"{path.name} is larger than {MAX_BYTES // 1024} KiB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def load(path: Path, model: type[Model]) -> Model:
    return parse(read(path), model, path.name)


def parse(text: str, model: type[Model], name: str) -> Model:
    if "\0" in text:
        raise Invalid(f"{name} is not UTF-8 text. Save it again with the encoding UTF-8.")
    try:
        return model.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{name} is not valid TOML: {error}.") from None
    except RecursionError:
        raise Invalid(f"{name} is nested too deeply.") from None
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, so it is named first.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise Invalid(_explain(fault, text, model, name)) from None


def _explain(fault: Mapping[str, Any], text: str, model: type[BaseModel], name: str) -> str:
    location: Location = fault["loc"]
    problem = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "extra_forbidden":
        near = difflib.get_close_matches(str(location[-1]).lower(), _keys_at(location[:-1], model), n=1)
        problem = f"unknown key; did you mean {near[0]}?" if near else "unknown key"
    lines = dict(_locations(text))
    line = next((lines[location[:n]] for n in range(len(location), 0, -1) if location[:n] in lines), None)
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    return ": ".join(filter(None, [f"{name}, line {line}" if line else name, key, problem]))


def _keys_at(location: Location, model: type[BaseModel]) -> list[str]:
    schema = node = model.model_json_schema()

    def resolve(node: dict[str, Any]) -> dict[str, Any]:
        node = node.get("anyOf", [node])[0]
        return dict(schema["$defs"][node["$ref"].rpartition("/")[2]]) if "$ref" in node else node

    for part in location:
        node = resolve(
            node.get("properties", {}).get(part) or node.get("items") or node.get("additionalProperties") or {}
        )
    return list(node.get("properties", {}))


def _locations(text: str) -> Iterator[tuple[Location, int]]:
    """Each table and key with its line. tomllib keeps no positions, and has already checked the syntax."""
    table: Location = ()
    entries: Counter[Location] = Counter()
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.fullmatch(r"\s*(\[\[?)([\w\-.\"' ]+)\]\]?\s*(#.*)?\s*", line):
            table = ()
            *parents, last = _parts(header[2])
            for part in parents:
                table += (part,)
                table += (entries[table] - 1,) if table in entries else ()
            table += (last,)
            if header[1] == "[[":
                entries[table] += 1
                table += (entries[table] - 1,)
            yield table, number
        elif key := re.match(r"([\w\-.\"' \t]+)=", line):
            yield (*table, *_parts(key[1])), number


def _parts(dotted: str) -> list[str]:
    return [part.strip(" \t\"'") for part in dotted.split(".")]
