"""Values and rules in words, for the list of rules and for a change that the owner is to confirm."""

from typing import Any

from nodkey.config.tomltext import Location
from nodkey.core.setting_names import choice, label
from nodkey.keyboard import layout_title, layouts


def value_in_words(value: Any, location: Location, is_choice: bool = False) -> str:
    if value is None:
        return "not set"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return ", ".join(value_in_words(each, location) for each in value) or "none"
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    if location == ("target", "layout") and value in layouts("linux"):  # Linux has every other system's layouts.
        return layout_title(value, "linux")
    return choice(str(location[-1]), value) if is_choice else f"“{value}”"


def rule_in_words(rule: dict[str, Any]) -> str:
    """Such as: Refuse when the chord is “ctrl+w” or “ctrl+q”."""
    conditions = []
    for key, value in rule.items():
        if key == "region":
            x, y, width, height = value
            conditions.append(f"the pointer is in the region of {width}×{height} at {x}, {y}")
        elif key not in ("name", "then"):
            verb = "has" if key in ("text", "label") and rule["then"] != "allow" else "is"
            conditions.append(f"the {label(key).lower()} {verb} {' or '.join(f'“{each}”' for each in value)}")
    return f"{choice('then', rule['then'])} when {' and '.join(conditions)}"
