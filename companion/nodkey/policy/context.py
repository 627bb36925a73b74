"""What a step will meet, beyond what is under the pointer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from nodkey.keyboard.layout import Layout, load_layout
from nodkey.policy.line import Line
from nodkey.policy.popups import Popup


class Teacher(Protocol):
    """Who said not to ask again."""

    @property
    def token(self) -> int: ...
    @property
    def by(self) -> str: ...


@dataclass(frozen=True)
class Context:
    layout: Layout = field(default_factory=lambda: load_layout("us", "linux"), repr=False)
    line: Line = field(default_factory=Line)  # Typed by earlier steps, and not yet entered.
    popup: Popup | None = None  # That has the keys, or that the pointer acts in.
    takes_text: bool = False  # The pop-up has been typed into, and stayed.
    form: tuple[str, ...] = ()  # What is written below the field that Enter would submit.
    lessons: Mapping[str, Teacher] = field(default_factory=dict)  # What the owner has said not to ask about again.
