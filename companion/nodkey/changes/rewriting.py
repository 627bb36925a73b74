"""Applies a JSON merge patch (RFC 7386) to a TOML text, and leaves the rest of the text as its owner wrote it."""

import tomllib
from collections.abc import Callable, MutableMapping, MutableSequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from nodkey.changes.tree import Json
from nodkey.errors import Invalid
from nodkey.tomlfile import MAX_BYTES


def rewritten(text: str, patch: Json, seen: Json, name: str) -> str:
    """`seen` is the text's content as it was shown, by which the entries of a list that stay are known."""
    meant = tomllib.loads(text)
    _merge(meant, patch, seen, _plain)
    # Among dotted keys, tomlkit can put a new [table] where it swallows those that follow. An inline one never does.
    for style in (_plain, _inline):
        with suppress(TOMLKitError, TypeError, ValueError):
            _merge(document := tomlkit.parse(text), patch, seen, style)
            edited = tomlkit.dumps(document)
            for draft in (_with_comments(text, edited), edited):
                if len(draft.encode()) > MAX_BYTES:
                    raise Invalid(f"That would make {name} larger than {MAX_BYTES // 1024} KiB.")
                if _filled(tomllib.loads(draft)) == _filled(meant):
                    return draft
    raise Invalid(f"That cannot be written into {name}. Leave out nulls in lists and control characters in text.")


def _plain(value: Any) -> Any:
    return value


def _inline(value: Any) -> Any:
    holder = tomlkit.array()
    holder.append(value)
    return holder[0]


def _merge(table: MutableMapping[str, Any], patch: Json, seen: Any, style: Callable[[Any], Any]) -> None:
    for key, value in patch.items():
        was = seen.get(key) if isinstance(seen, dict) else None
        if isinstance(value, dict):
            if isinstance(table.get(key), MutableMapping) and len(value) > 1:
                for name in value:  # tomlkit's view of a table that is written in two places is stale after a removal.
                    _merge(table, {key: {name: value[name]}}, seen, style)
            elif isinstance(table.get(key), MutableMapping):
                _merge(table[key], value, was, style)
            else:
                fresh: Json = {}
                _merge(fresh, value, was, _plain)
                if fresh or was is None:
                    table[key] = style(fresh)
        elif value is None:
            table.pop(key, None)
        elif isinstance(value, list) and isinstance(table.get(key), MutableSequence) and isinstance(was, list):
            _splice(table[key], value, was)
        else:
            table[key] = style(value)


def _splice(entries: MutableSequence[Any], wanted: list[Any], was: list[Any]) -> None:
    for kind, start, end, first, last in reversed(_steps([*map(repr, was)], [*map(repr, wanted)])):
        if kind != "equal":
            for index in reversed(range(start, end)):
                del entries[index]
            for entry in reversed(wanted[first:last]):
                entries.insert(start, entry)


def _with_comments(before: str, after: str) -> str:
    """To tomlkit, a comment belongs to the table above it, and goes with that."""
    old, new, kept = before.split("\n"), after.split("\n"), []
    for _, start, end, first, last in _steps(old, new):
        lost = [line for line in old[start:end] if line.lstrip().startswith("#") and line not in new]
        kept += [*new[first:last], *lost]
    return "\n".join(kept)


def _steps(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    return [*SequenceMatcher(None, old, new).get_opcodes()]


def _filled(tree: Any) -> Any:
    """Without its empty tables and lists, some of which TOML has no line for."""
    if not isinstance(tree, dict):
        return tree
    return {key: filled for key, branch in tree.items() if (filled := _filled(branch)) not in ({}, [])}
