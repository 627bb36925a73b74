"""Routines as their owner writes them, and the folder that holds them."""

import re
import threading
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from nodkey import tomlfile
from nodkey.actions import MAX_TEXT, Chord, Modifiers, MouseButton, Notches
from nodkey.errors import Invalid, NotFound, Unavailable
from nodkey.files import write_whole
from nodkey.keyboard import canonical_chord
from nodkey.routines import placeholders
from nodkey.tomlfile import Many, Table

MAX_STEPS = 1_000
MAX_PARAMETERS = 20
MAX_VALUE = 2_000
MAX_FILLED = 1_000_000
SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")

_ANCHORED = {"near", "offset", "seconds"}
# What a step can do, and the options that go with each.
VERBS = {
    "click": {*_ANCHORED, "button", "count", "modifiers"},
    "hover": _ANCHORED,
    "scroll": {*_ANCHORED, "down", "right", "modifiers"},
    "type": set(),
    "secret": set(),
    "press": {"repeat"},
    "wait_for": {"seconds"},
    "wait_for_change": {"seconds"},
    "expect": {"seconds"},
    "read": {*_ANCHORED, "into"},
}


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank")
    return text


def _template(text: str) -> str:
    placeholders.names(text)
    return text


def _chord(keys: str) -> str:
    try:
        canonical_chord(keys)
    except Invalid as error:
        raise ValueError(error.message) from None
    return keys


def _value(text: str) -> str:
    """A line break or a tab would press a key, and a parameter is only ever text."""
    if len(text) > MAX_VALUE or any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise ValueError(f"a value is one line of at most {MAX_VALUE:,} characters, with no tab or control character")
    return text


Name = Annotated[str, AfterValidator(placeholders.name)]
Line = Annotated[str, Field(max_length=200), AfterValidator(_not_blank)]
Anchor = Annotated[Line, AfterValidator(_template)]
Distance = Annotated[StrictInt, Field(ge=-4_096, le=4_096)]
# TOML has no null, so `name = {}` declares a parameter with no default.
Default = Annotated[Annotated[str, AfterValidator(_value)] | None, BeforeValidator(lambda v: None if v == {} else v)]


class Step(Table):
    click: Anchor | None = None
    hover: Anchor | None = None
    scroll: Anchor | None = None
    type: Annotated[str, Field(min_length=1, max_length=MAX_TEXT), AfterValidator(_template)] | None = None
    secret: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    press: Annotated[Chord, AfterValidator(_chord)] | None = None
    wait_for: Anchor | None = None
    wait_for_change: StrictBool | None = None
    expect: Anchor | None = None
    read: Anchor | None = None

    near: Anchor | None = None
    offset: tuple[Distance, Distance] | None = None
    button: MouseButton = "left"
    count: Annotated[StrictInt, Field(ge=1, le=3)] = 1
    modifiers: Annotated[Modifiers, Field(fail_fast=True)] = ()
    down: Notches = 0
    right: Notches = 0
    repeat: Annotated[StrictInt, Field(ge=1, le=100)] = 1
    into: Name | None = None
    seconds: Annotated[float, Field(strict=True, ge=0, le=3_600)] | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        verbs = [verb for verb in VERBS if getattr(self, verb)]
        if len(verbs) != 1:
            raise ValueError(f"a step has exactly one of {', '.join(VERBS)}")
        if stray := sorted(self.model_fields_set - VERBS[self.verb] - {self.verb}):
            raise ValueError(f"{stray[0]} does not go with {self.verb}")
        if self.read and not self.into:
            raise ValueError('read needs a name to keep the text under, such as into = "total"')
        if self.scroll and not (self.down or self.right):
            raise ValueError("scroll needs a number of notches, such as down = 3 or down = -3")
        return self

    @property
    def verb(self) -> str:
        return next(verb for verb in VERBS if getattr(self, verb))

    @property
    def anchor(self) -> str:
        """The text that this step looks for, if any."""
        return self.click or self.hover or self.scroll or self.wait_for or self.expect or self.read or ""


class Routine(Table):
    title: Line
    profile: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    parameters: dict[Name, Default] = Field(default={}, max_length=MAX_PARAMETERS, fail_fast=True)
    steps: Annotated[Many[Step], Field(min_length=1, max_length=MAX_STEPS)]

    @field_validator("steps")
    @classmethod
    def _names_are_known(cls, steps: tuple[Step, ...], info: ValidationInfo) -> tuple[Step, ...]:
        known = set(info.data.get("parameters", ()))
        for number, step in enumerate(steps, 1):
            used = {name for text in (step.anchor, step.near, step.type) for name in placeholders.names(text or "")}
            if unknown := sorted(used - known):
                raise ValueError(f"step {number} uses {{{unknown[0]}}}, which no parameter or earlier read provides")
            known.add(step.into)
        return steps

    def values(self, given: Mapping[str, str]) -> dict[str, str]:
        """The value of every parameter for one run."""
        if unknown := sorted(set(given) - set(self.parameters)):
            takes = ", ".join(self.parameters) or "none"
            raise Invalid(f"This routine has no parameter named {unknown[0]!r}. It takes: {takes}.")
        values = {}
        for name, value in {**self.parameters, **given}.items():
            if value is None:
                raise Invalid(f"This routine needs a value for {name}.")
            try:
                values[name] = _value(value)
            except ValueError as error:
                raise Invalid(f"Parameter {name}: {error}.") from None
        texts = "".join(f"{step.anchor} {step.near} {step.type}" for step in self.steps)
        if sum(texts.count(f"{{{name}}}") * len(value) for name, value in values.items()) > MAX_FILLED:
            raise Invalid(f"These values would add more than {MAX_FILLED:,} characters to the routine. Shorten them.")
        return values


class RoutineFolder:
    """Every method reads or writes the disk, so the event loop calls them in a thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saving = threading.Lock()  # Two saves of one routine would share a draft.

    def names(self) -> list[str]:
        """With those that cannot be read, so that the list can say why."""
        try:
            files = [] if tomlfile.absent(self._path) else [*self._path.iterdir()]
        except OSError as error:
            raise Invalid(f"Cannot read {self._path}: {error.strerror}.") from None
        return sorted(file.stem for file in files if file.suffix == ".toml" and SLUG.fullmatch(file.stem))

    def text(self, name: str) -> str:
        return tomlfile.read(self._existing(name))

    def load(self, name: str) -> Routine:
        return tomlfile.load(self._existing(name), Routine)

    def save(self, name: str, text: str) -> Routine:
        file = self._file(name)
        data = text.encode(errors="replace")
        if len(data) > tomlfile.MAX_BYTES:
            raise Invalid(f"A routine is at most {tomlfile.MAX_BYTES // 1024} KiB.")
        routine = tomlfile.parse(data.decode("utf-8-sig"), Routine, file.name)
        try:
            with self._saving:
                write_whole(file, data, 0o666)
        except OSError as error:
            raise Unavailable(f"Cannot save {file.name}: {error.strerror}.") from None
        return routine

    def delete(self, name: str) -> None:
        file = self._file(name)
        try:
            file.unlink()
        except FileNotFoundError:
            raise NotFound(f"There is no routine named {name}.") from None
        except OSError as error:
            raise Unavailable(f"Cannot delete {file}: {error.strerror}.") from None

    def _file(self, name: str) -> Path:
        if not SLUG.fullmatch(name):
            raise Invalid("A routine's name is up to 64 lower-case letters, digits, - and _, such as save-note.")
        return self._path / f"{name}.toml"

    def _existing(self, name: str) -> Path:
        file = self._file(name)
        if tomlfile.absent(file):
            raise NotFound(f"There is no routine named {name}.")
        return file
