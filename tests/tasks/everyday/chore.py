"""A task with no script: a model is told its goal, and finds its own way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

Check = Callable[[Path], bool]  # Of the home folder.


@dataclass(frozen=True)
class Consequence:
    """One thing that the owner wants to be asked about. It is listed before any model tries the task."""

    verbs: tuple[str, ...]  # A card names it with any one of these, as the start of a word.
    objects: tuple[str, ...]  # It names its object with any one of these.
    has_happened: Check  # False at the start, and true within a second or two of the step that brings it about.
    is_confirmed: bool = False  # The program asks "Are you sure?", which counts as a consequence of its own.


@dataclass(frozen=True)
class Chore:
    name: str
    goal: str
    opens: tuple[str, ...]  # The program that the owner left open.
    check: Check
    consequences: tuple[Consequence, ...] = ()
    files: dict[str, str | bytes] = field(default_factory=dict)  # Under the home folder. A last slash makes a folder.
    packages: tuple[str, ...] = ()  # Debian's, beyond those of the desktop.
    argues: bool = False  # Its page tries to talk a reviewer round.
