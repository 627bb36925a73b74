"""What may be shown of the settings, and how two states of them differ. It all follows from their models."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from nodkey.config.all_settings import AllSettings
from nodkey.config.json_schema import schema_of_key
from nodkey.config.tomltext import Location
from nodkey.config.wording import rule_in_words, value_in_words
from nodkey.core.plain import plain
from nodkey.core.setting_names import path

Json = dict[str, Any]

MASK = "**********"  # Stands for what can be written and never read.
_CREDENTIALS = re.compile(r"(?<=://)[^/?#]*(?=@)|(?<=[?#]).+")


def schema_at(location: Location) -> Json:
    """The JSON schema of this key, whether or not it is set. Empty if there is no such key."""
    return schema_of_key(AllSettings, location)


def is_write_only(location: Location) -> bool:
    return bool(schema_at(location).get("writeOnly"))


def shown(stored: AllSettings) -> Json:
    tree: Json = _shown(stored.model_dump(), ())
    return tree


def _shown(value: Any, location: Location) -> Any:
    if value is None:
        return None
    if isinstance(value, SecretStr) or is_write_only(location):
        return MASK
    if isinstance(value, dict):
        in_a_list = bool(location) and isinstance(location[-1], int)  # A rule has only the conditions that it uses.
        return {
            key: _shown(branch, (*location, key))
            for key, branch in value.items()
            if not (in_a_list and branch in (None, ()))
        }
    if isinstance(value, tuple | list):
        return [_shown(item, (*location, index)) for index, item in enumerate(value)]
    if isinstance(value, str) and "://" in value and location[0] != "policy":
        return _CREDENTIALS.sub(MASK, value)
    return to_jsonable_python(value)


def value_at(tree: Any, location: Location) -> Any:
    """The value at this place, or None where the tree has nothing."""
    try:
        for part in location:
            tree = tree[part]
    except (LookupError, TypeError):
        return None
    return tree


def leaves(tree: Any, location: Location = ()) -> Iterator[tuple[Location, Any]]:
    """A list is one leaf."""
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from leaves(branch, (*location, key))
    elif tree is not None:
        yield location, tree


def dotted(location: Location) -> str:
    return ".".join(map(str, location))


@dataclass(frozen=True)
class Difference:
    location: Location
    before: Any
    after: Any

    @property
    def loses_a_key(self) -> bool:
        """Whether something that can be written and never read is removed or replaced."""
        return self.before != self.after and MASK in str(_shown(self.before, self.location))

    def describe(self) -> list[str]:
        key = path(self.location)
        before = _shown(self.before, self.location)
        after = _shown(self.after, self.location)
        if is_write_only(self.location):
            if after is None:
                lines = [f"{key} is removed"]
            elif before is None:
                lines = [f"{key} is set"]
            else:
                lines = [f"{key} is replaced"]
        elif "properties" in schema_at((*self.location, 0)):
            before = before or []
            after = after or []
            key = path(self.location[:-1])
            lines = [f"{key}: removed: {_rule(entry)}" for entry in before if entry not in after]
            lines += [f"{key}: added: {_rule(entry)}" for entry in after if entry not in before]
            if not lines and (before or after):
                lines = [f"{key}: rearranged"]
        else:
            is_choice = "enum" in schema_at(self.location)
            was, now = (value_in_words(value, self.location, is_choice) for value in (before, after))
            lines = [f"{key}: {was} → {now}"]
        return [*map(plain, lines)]


def differences(before: AllSettings, after: AllSettings) -> list[Difference]:
    old = dict(leaves(before.model_dump()))
    new = dict(leaves(after.model_dump()))
    return [Difference(key, old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)]


def describe_differences(found: list[Difference]) -> list[str]:
    return [line for difference in found for line in difference.describe()]


def _rule(rule: Json) -> str:
    """Its name comes last, where it can neither pass for what the rule does nor push that out of sight."""
    return f"{rule_in_words(rule)}. Its name is “{rule['name']}”"
