"""Text to key presses: exactly that text, or a refusal before the first key."""

import unicodedata

from nodkey.errors import Invalid
from nodkey.keyboard.keys import Press
from nodkey.keyboard.layout import Layout, load_layout


class UntypeableText(Invalid):
    code = "untypeable_text"

    def __init__(self, character: str, reason: str) -> None:
        shown = f"{character!r} " if character.isprintable() else ""
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        super().__init__(f"Cannot type {shown}({name}): {reason}. Nothing was typed.")
        self.character = character


def normalise(text: str) -> str:
    """The text as it will arrive: accents composed, and each line ending one newline."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def spell(text: str, layout: Layout, caps_lock: bool) -> tuple[list[Press], list[int]]:
    """The presses that type the text, and for each character the count of presses after which it has arrived.

    Caps Lock is switched only on reaching a character that needs it the other way, and is put back at the end.
    """
    presses: list[Press] = []
    arrivals = []
    locked = caps_lock
    for character in normalise(text):
        if character not in layout.spelling[locked]:
            if character not in layout.spelling[not locked]:
                raise UntypeableText(character, f"{layout} has no keys for it")
            if layout.caps_key is None:
                raise UntypeableText(character, f"Caps Lock is in the way, and {layout} has no key to switch it")
            presses.append(layout.caps_key)
            locked = not locked
        presses += layout.spelling[locked][character]
        arrivals.append(len(presses))
    if layout.caps_key and locked != caps_lock:
        presses.append(layout.caps_key)
    return presses, arrivals


def reports(text: str, *, layout: str, os: str, caps_lock: bool = False, iso_swap: bool = False) -> list[bytes]:
    """The 8-byte boot keyboard reports that the host gets."""
    presses, _ = spell(text, load_layout(layout, os, iso_swap), caps_lock)
    downs = (bytes([modifiers, 0, *usages]).ljust(8, b"\0") for modifiers, usages in presses)
    return [report for down in downs for report in (down, bytes(8))]
