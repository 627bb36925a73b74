"""Plain stand-ins for characters that cannot be typed. They are only ever suggested, never sent in their place."""

import unicodedata

_ALIKE = {
    "'": "‘’‚‛′‹›ʼ´",
    '"': "“”„‟″«»",
    "-": "‐‑‒–—―−",
    "*": "•·∙◦",
    "/": "÷⁄",
    "x": "×",
    "->": "→",
    "<-": "←",
    "<=": "≤",
    ">=": "≥",
    "!=": "≠",
    "+/-": "±",
    "(c)": "©",
    "(R)": "®",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "deg": "°",
    "ss": "ß",
    "ae": "æ",
    "oe": "œ",
    "th": "þ",
    "o": "ø",
    "l": "ł",
    "d": "đð",
    "i": "ı",
    "?": "¿",
    "!": "¡",
}
_PLAIN = {character: plain for plain, characters in _ALIKE.items() for character in characters}


def substitute(character: str) -> str | None:
    """ASCII that says much the same. Empty for a character that is best left out, and None if nothing will do."""
    if unicodedata.category(character) in ("Cc", "Cf", "Cs", "Mn"):
        return ""
    if character in _PLAIN:
        return _PLAIN[character]
    if character.lower() in _PLAIN:
        return _PLAIN[character.lower()].upper()
    parts = unicodedata.normalize("NFKD", character)
    plain = "".join(_PLAIN.get(part, part) for part in parts if not unicodedata.combining(part))
    return plain if plain.isascii() and plain != character else None
