"""What columns are called."""

import unicodedata

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def name_key(name: str) -> str:
    """Equal for names that differ only in case, accents, spaces and punctuation: "Due date:" and due_date."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())) or name


def column_letters(index: int) -> str:
    """As a spreadsheet heads its columns: A for 0, and AA for 26."""
    before, last = divmod(index, len(_LETTERS))
    return (column_letters(before - 1) if before else "") + _LETTERS[last]


def column_index(letters: str) -> int:
    return (column_index(letters[:-1]) + 1) * len(_LETTERS) + _LETTERS.index(letters[-1]) if letters else -1
