"""A form for any table of the settings, made from its schema, and the patch that comes back from it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, get_args

from nodkey.config.editing.drafts import Edit
from nodkey.config.editing.editor import OVERTAKEN
from nodkey.config.tomlfile import FaultyKey
from nodkey.config.tomltext import Location
from nodkey.config.tree import Json, schema_at, value_at
from nodkey.core.errors import Conflict, Invalid
from nodkey.core.setting_names import choice, label
from nodkey.keyboard import layout_title, layouts
from nodkey.keyboard.layout import OperatingSystem


@dataclass(frozen=True)
class Field:
    table: Location
    name: str  # The key, with dots if it lies in a table within `table`.
    value: Any  # As it is shown.

    @property
    def location(self) -> Location:
        return (*self.table, *self.name.split("."))

    @property
    def schema(self) -> Json:
        return schema_at(self.location)

    @property
    def label(self) -> str:
        return label(str(self.location[-1]))

    @property
    def choices(self) -> dict[str, str]:
        """The values that it may have, with their titles."""
        return {value: choice(str(self.location[-1]), value) for value in self.schema.get("enum", ())}

    @property
    def kind(self) -> str:
        schema = self.schema
        if schema.get("writeOnly"):
            return "hidden"
        return "choice" if "enum" in schema else schema.get("type", "")

    @property
    def required(self) -> bool:
        return self.location[-1] in schema_at(self.location[:-1]).get("required", ())

    @property
    def text(self) -> str:
        value = self.schema.get("default") if self.value is None else self.value
        if value is None or value is False or self.kind == "hidden":
            return ""
        if isinstance(value, list):
            separator = ", " if self.kind == "array" and "prefixItems" in self.schema else "\n"
            return separator.join(map(_text, value))
        return "on" if value is True else _text(value)

    def parse(self, text: str) -> Any:
        """What is not a number stays text, for the model to refuse. An empty field removes the key."""
        if self.kind == "boolean":
            return bool(text)
        if not text.strip():
            return None
        if "prefixItems" in self.schema:
            return [*map(_number, text.replace(",", " ").split())]
        if self.kind == "array":
            return [line.strip() for line in text.split("\n") if line.strip()]
        if self.kind == "integer" and "." in text:  # "20.000" would pass for 20.
            raise FaultyKey(self.location, "this must be a whole number, with no point in it")
        return _number(text) if self.kind in ("integer", "number") else text.strip()


def layouts_by_system() -> dict[str, dict[str, str]]:
    """Each system's layouts, with the titles that it gives them. This reads the disk."""
    return {os: {name: layout_title(name, os) for name in layouts(os)} for os in get_args(OperatingSystem)}


@contextmanager
def faults_by_label() -> Iterator[None]:
    """Names a faulty key as its form does."""
    try:
        yield
    except FaultyKey as fault:
        key = fault.location
        # The validator adds a part for each kind of value that it tried.
        while key and isinstance(key[-1], str) and not schema_at(key):
            key = key[:-1]
        *_, name = (part for part in ("settings", *key) if isinstance(part, str))
        entry = f", entry {key[-1] + 1}" if key and isinstance(key[-1], int) and not holds_tables(key) else ""
        problem = f"{fault.problem.rstrip('.')}."
        if holds_tables(key):
            raise Invalid(problem[0].upper() + problem[1:]) from None
        raise Invalid(f"“{label(name)}”{entry}: {problem}") from None


def holds_tables(location: Location) -> bool:
    return "object" in (schema_at(location).get("type"), schema_at((*location, 0)).get("type"))


def fields_of(tree: Json, table: Location, names: list[str] | None = None) -> list[Field]:
    names = names or [key for key in schema_at(table).get("properties", ()) if not holds_tables((*table, key))]
    return [Field(table, name, value_at(tree, (*table, *name.split(".")))) for name in names]


def as_they_were(fields: list[Field]) -> str:
    """The fields' values, which the form sends back so that a change made meanwhile can be noticed."""
    return json.dumps({field.name: field.value for field in fields})


def edit_from(table: Location, sent: dict[str, str]) -> Edit:
    """Only what the owner changed in the form, which fails if somebody else has changed the same since."""
    try:
        was = dict(json.loads(sent.get("was", "")))
    except (ValueError, TypeError, RecursionError):
        raise Invalid("This form is incomplete. Load the page again.") from None
    changed = []
    for field in (Field(table, str(name), value) for name, value in was.items()):
        text = sent.get(f"set.{field.name}", "")
        if f"remove.{field.name}" in sent and not text:
            changed.append((field, None))
        elif text != field.text:
            with faults_by_label():
                changed.append((field, field.parse(text)))

    def edit(tree: Json) -> Json:
        # An entry of a list is known only by its place, so all of it must be as it was.
        in_list = bool(table) and isinstance(table[-1], int)
        checked = fields_of(tree, table, [*was] if in_list else [field.name for field, _ in changed])
        if changed and any(field.value != was[field.name] for field in checked):
            raise Conflict(OVERTAKEN)
        patch: Json = {}
        for field, value in changed:
            *tables, key = field.name.split(".")
            branch = patch
            for name in tables:
                branch = branch.setdefault(name, {})
            branch[key] = value
        return patch_at(tree, table, patch)

    return edit


def patch_at(tree: Json, location: Location, value: Any) -> Json:
    """The patch that merges `value` in here. None removes what is here."""
    for depth in reversed(range(len(location))):
        part = location[depth]
        if isinstance(part, int):
            entries = list(value_at(tree, location[:depth]) or [])
            merged = {**(value_at(entries, (part,)) or {}), **(value or {})}
            entry = {key: field for key, field in merged.items() if field is not None}
            entries[part : part + 1] = [] if value is None else [entry]
            value = entries
        else:
            value = {part: value}
    return dict(value)


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _number(text: str) -> object:
    """Some phones' number pads have only a comma. Before three digits it could mean two things, and is refused."""
    with suppress(ValueError):
        return int(text)
    return float(text.replace(",", ".")) if re.fullmatch(r"\s*-?\d*(\.\d+|,\d\d?)\s*", text) else text
