"""`{name}` in a routine's text. A doubled brace is a literal one, and a value is never read for placeholders again."""

import re
from collections.abc import Mapping

_NAME = r"[a-z][a-z0-9_]{0,39}"
_TOKEN = re.compile(r"\{\{|\}\}|\{(" + _NAME + r")\}|[{}]")


def name(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise ValueError(f"{text!r} is not a name: use up to 40 lower-case letters, digits and _, a letter first")
    return text


def names(template: str) -> set[str]:
    tokens = list(_TOKEN.finditer(template))
    if any(len(token[0]) == 1 for token in tokens):
        raise ValueError("a brace must be part of a lower-case {name}; write {{ or }} for the brace itself")
    return {token[1] for token in tokens if token[1]}


def fill(template: str, values: Mapping[str, str]) -> str:
    return _TOKEN.sub(lambda token: values[token[1]] if token[1] else token[0][0], template)


def fill_known(template: str, values: Mapping[str, str]) -> str:
    return fill(template, {each: f"{{{each}}}" for each in names(template)} | dict(values))


def template(text: str, values: Mapping[str, str]) -> str:
    """The reverse of `fill`. A value counts only where it is not part of a longer word or number."""
    by_value = {value: key for key, value in values.items() if value}
    whole = [
        (r"(?<![^\W_])" if value[0].isalnum() else "")
        + re.escape(value)
        + (r"(?![^\W_])" if value[-1].isalnum() else "")
        for value in sorted(by_value, key=len, reverse=True)
    ]
    return re.sub(
        "|".join([*whole, "[{}]"]),
        lambda found: f"{{{by_value[found[0]]}}}" if found[0] in by_value else found[0] * 2,
        text,
    )
