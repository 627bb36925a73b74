"""Which keys give which character on one host, read from the generated data.

`tools/make_layouts.py` writes a JSON file for each system into `data/`, where NOTICE has the sources' licences:

    levels          For each of a layout's LEVELS, a word for each key: a character, SPACE, a dead key or NOTHING.
    caps_modifiers  The modifiers with which the layout's Caps Lock key switches the lock, or null.
    accents         For each dead key of the system, pairs of the next key's word and the result.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

from rapidfuzz import fuzz, process

from nodkey.core.errors import Invalid
from nodkey.core.setting_names import choice
from nodkey.keyboard.keys import ALT, ALTGR, ANSI_BACKSLASH, NAMED, POSITIONS, SHIFT, KeyPress

OperatingSystem = Literal["linux", "windows", "macos"]

DATA = Path(__file__).with_name("data")
LEVELS = ("plain", "shift", "altgr", "altgr+shift", "caps", "caps+shift", "caps+altgr", "caps+altgr+shift")
NOTHING = "--"
SPACE = "space"

_OPTIONAL_KEYS = ("B00", "B11", "E13")  # Only ISO, Brazilian and Japanese keyboards have these.

Spelling = dict[str, tuple[KeyPress, ...]]


@dataclass(frozen=True)
class Layout:
    name: str
    os: str
    spelling: dict[bool, Spelling]  # With Caps Lock off, and on.
    caps_key: KeyPress | None  # None where the layout has given that key another job.
    tokens: dict[KeyPress, str]  # What each press gives with Caps Lock off: a character, a dead key or SPACE.
    accents: dict[str, dict[str, str]]  # What each dead key makes of the next token.
    by_number: bool  # Calibration has shown that the host takes characters by their number.

    def has(self, character: str) -> bool:
        return any(character in spelling for spelling in self.spelling.values())

    def __str__(self) -> str:
        return f"the {layout_title(self.name, self.os)} layout on {choice('os', self.os)}"


def layouts(os: str) -> tuple[str, ...]:
    return tuple(_data(os)["layouts"])


def layout_title(layout: str, os: str) -> str:
    """The name under which the host's settings list this layout."""
    return str(_entry(layout, os)["title"])


@cache
def load_layout(name: str, os: str, iso_swap: bool = False, by_number: bool = False) -> Layout:
    entry = _entry(name, os)
    usages = dict(POSITIONS)
    if name.startswith("us"):
        usages["C12"] = ANSI_BACKSLASH
    if iso_swap and os == "macos":
        usages["E00"], usages["B00"] = usages["B00"], usages["E00"]
    tokens = {caps: _tokens(entry["levels"], caps, usages, os) for caps in (False, True)}
    spelling = {caps: _spell(tokens[caps], _accents(os)) for caps in tokens}
    caps_modifiers = entry["caps_modifiers"]
    caps_key = None if caps_modifiers is None else KeyPress(caps_modifiers, (NAMED["capslock"],))
    # Hosts cannot tell the two usages of position C12 apart.
    other_usage = {ANSI_BACKSLASH: POSITIONS["C12"], POSITIONS["C12"]: ANSI_BACKSLASH}
    aliases = {
        KeyPress(held, (other_usage.get(usage, usage),)): token for (held, (usage,)), token in tokens[False].items()
    }
    return Layout(name, os, spelling, caps_key, tokens[False] | aliases, _accents(os), by_number)


@cache
def _data(os: str) -> Any:
    if os not in get_args(OperatingSystem):
        raise Invalid(f"Unknown operating system {os!r}. Choose linux, windows or macos.")
    return json.loads((DATA / f"{os}.json").read_bytes())


@cache
def _accents(os: str) -> dict[str, dict[str, str]]:
    tables = {dead: table.split(" ") for dead, table in _data(os)["accents"].items()}
    return {dead: dict(zip(table[::2], table[1::2], strict=False)) for dead, table in tables.items()}


def _entry(name: str, os: str) -> Any:
    known = _data(os)["layouts"]
    if name in known:
        return known[name]
    word = name[:40].lower()
    near = [other for other, entry in known.items() if len(word) > 1 and word in f"{other} {entry['title']}".lower()]
    near += [other for other, _, _ in process.extract(word, list(known), scorer=fuzz.ratio, score_cutoff=50, limit=3)]
    advice = f"Did you mean {', '.join(list(dict.fromkeys(near))[:4])}?" if near else f"Choose from {', '.join(known)}."
    raise Invalid(f"Unknown keyboard layout {name[:40]!r} for {os}. {advice}")


def _tokens(levels: dict[str, str], caps: bool, usages: dict[str, int], os: str) -> dict[KeyPress, str]:
    """What each press gives, the plainest first. Plain ones change least between releases of a layout."""
    altgr = ALT if os == "macos" else ALTGR
    ranked = [
        (("altgr" in level, position in _OPTIONAL_KEYS, "shift" in level), usages[position], token)
        for level, row in levels.items()
        if row and ("caps" in level) == caps
        for position, token in zip(POSITIONS, row.split(" "), strict=True)
        if token != NOTHING
    ]
    return {
        KeyPress((altgr if with_altgr else 0) | (SHIFT if with_shift else 0), (usage,)): token
        for (with_altgr, _, with_shift), usage, token in sorted(ranked, key=lambda key: key[0])
    }


def _spell(tokens: dict[KeyPress, str], accents: dict[str, dict[str, str]]) -> Spelling:
    keys = {token: press for press, token in reversed(tokens.items())}
    spelling: Spelling = {token: (press,) for token, press in keys.items() if token not in accents}
    joins = [
        (base != SPACE, result, (keys[dead], keys[base]))
        for dead in keys
        for base, result in accents.get(dead, {}).items()
        if base in keys
    ]
    # Every toolkit knows a dead key followed by a space, so that spelling goes first.
    for _, result, presses in sorted(joins):
        spelling.setdefault(result, presses)
    spelling.pop(SPACE, None)
    for character, name in ((" ", "space"), ("\n", "enter"), ("\t", "tab")):
        spelling[character] = (KeyPress(0, (NAMED[name],)),)
    return spelling
