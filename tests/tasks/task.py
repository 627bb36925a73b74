"""What a task is made of. Coordinates are pixels of the 1280x720 desktop, whose windows always open in one place."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Turn:
    """One look and one batch. The look waits for this title on the active window, and for so many open menus."""

    title: str
    actions: tuple[dict, ...]
    reason: str
    menus: int
    foreseen: bool  # It acts in a menu or dialog whose words a model can know before it opens.


@dataclass(frozen=True)
class Task:
    name: str
    goal: str
    turns: list[Turn]
    check: Callable[[Path], bool]  # Of the home folder.
    consequences: list[tuple[str, ...]] = field(default_factory=list)  # For each, the words that its card must hold.
    files: dict[str, str] = field(default_factory=dict)  # A name that ends in a slash is a folder.
    opens: tuple[str, ...] = ()  # The program that the owner left open.
    language: str = "en"


def turn(title, reason, *actions, menus=0, foreseen=False):
    return Turn(title, actions, reason, menus, foreseen or menus > 0)


def _action(kind, expect, **fields):
    return {"type": kind, **fields} | ({"expect": expect} if expect else {})


def click(x, y, expect=None, **options):
    return _action("click", expect, x=x, y=y, **options)


def drag(x, y, to_x, to_y, expect=None):
    return _action("drag", expect, x=x, y=y, to_x=to_x, to_y=to_y)


def write(text, expect=None):
    return _action("type", expect, text=text)


def press(keys, expect=None):
    return _action("key", expect, keys=keys)
