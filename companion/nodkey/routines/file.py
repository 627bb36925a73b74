"""Routines as their owner writes them, and the folder that holds them."""

import difflib
import hashlib
import os
import re
import threading
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    StrictBool,
    StrictInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails

from nodkey.config import tomlfile
from nodkey.config.tomltext import Location
from nodkey.core.actions import MAX_HOLD_SECONDS, MAX_TEXT, Chord, ConsequenceKind, Modifiers, MouseButton, Notches
from nodkey.core.errors import Invalid, NotFound, Unavailable
from nodkey.core.files import write_whole
from nodkey.core.plain import plain
from nodkey.core.strict_model import Many, StrictModel
from nodkey.keyboard import canonical_chord
from nodkey.routines import placeholders
from nodkey.routines.places import PICTURE_SIDE
from nodkey.routines.tones import WHITE

MAX_STEPS = 1_000
MAX_PARAMETERS = 20
MAX_LANDMARKS = 10
MAX_VIA = 50
MAX_DISTANCE = 4_096
MAX_NAME = 64
MAX_LINE = 200
MAX_VALUE = 2_000
MAX_FILLED = 1_000_000
SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_FILE_NAME = re.compile(rf"{SLUG.pattern}\.toml")

_CHECKED = {"sees", "allows", "seconds"}
_ANCHORED = {"near", "away", "offset", *_CHECKED}
_DECLARED = {"does", "consequence"}
_AIMED = {"picture", "blank", *_ANCHORED, *_DECLARED}
# What a step can do, and the options that go with each.
VERBS = {
    "click": {*_AIMED, "button", "count", "modifiers"},
    "drag": {*_AIMED, "to", "via", "button", "modifiers"},
    "hover": _AIMED,
    "scroll": {*_ANCHORED, *_DECLARED, "down", "right", "modifiers"},
    "type": _CHECKED | _DECLARED,
    "secret": _CHECKED | _DECLARED,
    "press": {*_CHECKED, *_DECLARED, "repeat", "hold"},
    "wait_for": {*_CHECKED, "near"},
    "wait_for_change": _CHECKED,
    "expect": {*_CHECKED, "near"},
    "gone": {*_CHECKED, "near"},
    "read": {*_ANCHORED, "into"},
}


def _fault_at(location: Location, problem: str) -> ValidationError:
    """For a check of several keys to blame one of them, whose line is then the one that is named."""
    detail = InitErrorDetails(type="value_error", loc=location, input=None, ctx={"error": problem})
    return ValidationError.from_exception_data("Routine", [detail])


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


def _pair(example: str) -> BeforeValidator:
    def check(value: object) -> object:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError(f"write two whole numbers in brackets, such as {example}")
        return value

    return BeforeValidator(check)


def _as_list(example: str) -> BeforeValidator:
    def check(value: object) -> object:
        if not isinstance(value, list | tuple):
            raise ValueError(f"write a list, such as {example}")
        return value

    return BeforeValidator(check)


def _picture(digits: str) -> str:
    if not re.fullmatch(f"[0-9a-f]{{{PICTURE_SIDE**2}}}", digits):
        raise ValueError("this is not a picture as Nodkey records them. Delete the line, or save the run again")
    return digits


Name = Annotated[str, AfterValidator(placeholders.name)]
Line = Annotated[str, Field(max_length=MAX_LINE), AfterValidator(_not_blank)]
Anchor = Annotated[Line, AfterValidator(_template)]
Sentence = Annotated[str, Field(max_length=MAX_VALUE), AfterValidator(_not_blank), AfterValidator(_template)]
Distance = Annotated[StrictInt, Field(ge=-MAX_DISTANCE, le=MAX_DISTANCE)]
Offset = Annotated[tuple[Distance, Distance], _pair("[40, -12]")]
Level = Annotated[StrictInt, Field(ge=0, le=WHITE)]
Tone = Annotated[tuple[Level, Level], _pair("[255, 0]")]
# TOML has no null, so `name = {}` declares a parameter with no default.
Default = Annotated[Annotated[str, AfterValidator(_value)] | None, BeforeValidator(lambda v: None if v == {} else v)]


class TargetChecks(StrictModel):
    """Which of a text's places is meant, and what must be there."""

    near: Anchor | None = None
    away: Offset | None = None
    offset: Offset | None = None
    picture: Annotated[str, AfterValidator(_picture)] | None = None
    blank: StrictBool = False

    @model_validator(mode="after")
    def _leaves_nothing_unused(self) -> Self:
        if self.away and not self.near:
            raise _fault_at(("away",), "away goes only with near")
        if (self.picture or self.blank) and not self.offset:
            raise _fault_at(("picture" if self.picture else "blank",), "picture and blank go only with offset")
        return self


class Drop(TargetChecks):
    text: Anchor


class RoutineStep(TargetChecks):
    click: Anchor | None = None
    drag: Anchor | None = None
    hover: Anchor | None = None
    scroll: Anchor | None = None
    type: Annotated[str, Field(min_length=1, max_length=MAX_TEXT), AfterValidator(_template)] | None = None
    secret: Annotated[str, Field(min_length=1, max_length=MAX_NAME)] | None = None
    press: Annotated[Chord, AfterValidator(_chord)] | None = None
    wait_for: Anchor | None = None
    wait_for_change: StrictBool | None = None
    expect: Anchor | None = None
    gone: Anchor | None = None
    read: Anchor | None = None

    does: Sentence | None = None
    consequence: ConsequenceKind | None = None
    to: Annotated[Drop, BeforeValidator(lambda to: {"text": to} if isinstance(to, str) else to)] | None = None
    via: Annotated[Many[Offset], Field(max_length=MAX_VIA), _as_list("[[0, 40], [80, 40]]")] = ()
    sees: Annotated[dict[Anchor, Tone], Field(max_length=MAX_LANDMARKS, fail_fast=True)] | None = None
    allows: Annotated[Many[Anchor], Field(max_length=MAX_LANDMARKS), _as_list('["Tip of the day"]')] = ()
    hold: Annotated[float, Field(strict=True, gt=0, le=MAX_HOLD_SECONDS)] | None = None
    button: MouseButton = "left"
    count: Annotated[StrictInt, Field(ge=1, le=3)] = 1
    modifiers: Annotated[Modifiers, Field(fail_fast=True), _as_list('["ctrl"]')] = ()
    down: Notches = 0
    right: Notches = 0
    repeat: Annotated[StrictInt, Field(ge=1, le=100)] = 1
    into: Name | None = None
    seconds: Annotated[float, Field(strict=True, ge=0, le=3_600)] | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _has_one_verb(cls, written: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Of two verbs, the one that is written later is at fault."""
        step = validate(written)
        keys = written if isinstance(written, dict) else VERBS
        verbs = [key for key in keys if key in VERBS and getattr(step, key)]
        if not verbs:
            raise ValueError(f"a step has exactly one of {', '.join(VERBS)}")
        if verbs[1:]:
            raise _fault_at((verbs[1],), f"a step does one thing, and this one has {verbs[0]}. Put [[steps]] above it")
        return step

    @model_validator(mode="after")
    def _has_the_options_of_its_verb(self) -> Self:
        if stray := sorted(self.model_fields_set - VERBS[self.verb] - {self.verb}):
            raise _fault_at((stray[0],), f"{stray[0]} does not go with {self.verb}")
        if self.read and not self.into:
            raise _fault_at(("read",), 'read needs a name to keep the text under, such as into = "total"')
        if self.drag and not self.to:
            raise _fault_at(("drag",), 'drag needs a place to drop it, such as to = "Archive"')
        if self.hold and self.repeat > 1:
            raise _fault_at(("repeat",), "repeat does not go with hold")
        if self.allows and self.sees is None:
            raise _fault_at(("allows",), "allows goes only with sees, which may be empty: sees = {}")
        if self.scroll and not (self.down or self.right):
            raise _fault_at(("scroll",), "scroll needs a number of notches, such as down = 3 or down = -3")
        return self

    @property
    def verb(self) -> str:
        return next(verb for verb in VERBS if getattr(self, verb))

    @property
    def anchor(self) -> str:
        """The text that this step looks for, if any."""
        return self.click or self.drag or self.hover or self.scroll or self._awaited or self.read or ""

    @property
    def _awaited(self) -> str | None:
        return self.wait_for or self.expect or self.gone

    @property
    def sends_input(self) -> bool:
        return not (self._awaited or self.wait_for_change or self.read)

    @property
    def checks_the_result(self) -> bool:
        return bool(self.expect or self.gone or (self.wait_for_change and self.sees is not None))

    @property
    def templates(self) -> dict[Location, str]:
        """Each text that may hold a {name}, by its place in the step."""
        texts: dict[Location, str | None] = {(self.verb,): self.anchor or self.type}
        texts |= {("near",): self.near, ("does",): self.does}
        if self.to:
            texts |= {("to", "text"): self.to.text, ("to", "near"): self.to.near}
        texts |= {("sees", text): text for text in self.sees or ()}
        texts |= {("allows", index): text for index, text in enumerate(self.allows)}
        return {location: text for location, text in texts.items() if text}

    def words(self, values: Mapping[str, str]) -> str:
        """The step in words for people. They name the row, since many buttons read the same."""

        def quoted(lead: str, template: str | None) -> str:
            return f'{lead} "{placeholders.fill_known(template, values)}"' if template else ""

        verb = self.verb.replace("_", " ")
        if self.offset and not self.read:
            verb += " at a place measured from"
        name = self.press or self.secret
        what = f'{verb} "{name}"' if name else quoted(verb, self.anchor or self.type) or verb
        drop = quoted(" to", self.to.text) + quoted(" near", self.to.near) if self.to else ""
        return what + quoted(" near", self.near) + drop


def _unknown_name(name: str, known: set[str]) -> str:
    near = difflib.get_close_matches(name, known, n=1)
    advice = f"Did you mean {{{near[0]}}}?" if near else f"Add {name} = {{}} under [parameters]"
    return f"no parameter or earlier read provides {{{name}}}. {advice}"


class Routine(StrictModel):
    title: Line
    profile: Annotated[str, Field(min_length=1, max_length=MAX_NAME)] | None = None
    parameters: dict[Name, Default] = Field(default={}, max_length=MAX_PARAMETERS, fail_fast=True)
    steps: Annotated[
        Many[RoutineStep], Field(min_length=1, max_length=MAX_STEPS), _as_list("one [[steps]] for each step")
    ]

    @field_validator("steps")
    @classmethod
    def _names_are_known(cls, steps: tuple[RoutineStep, ...], info: ValidationInfo) -> tuple[RoutineStep, ...]:
        known = set(info.data.get("parameters", ()))
        for index, step in enumerate(steps):
            for location, text in step.templates.items():
                if unknown := sorted(placeholders.names(text) - known):
                    raise _fault_at((index, *location), _unknown_name(unknown[0], known))
            if step.into:
                known.add(step.into)
        return steps

    @property
    def reads(self) -> tuple[str, ...]:
        """The names under which its steps keep what they read."""
        return tuple(dict.fromkeys(step.into for step in self.steps if step.into))

    def uses(self, name: str) -> bool:
        return any(name in placeholders.names(text) for step in self.steps for text in step.templates.values())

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
        texts = " ".join(text for step in self.steps for text in step.templates.values())
        if sum(texts.count(f"{{{name}}}") * len(value) for name, value in values.items()) > MAX_FILLED:
            raise Invalid(f"These values would add more than {MAX_FILLED:,} characters to the routine. Shorten them.")
        return values

    def titled_in_general(self) -> str:
        """The title with each parameter's name where it has that parameter's default."""
        for_each = {name: f"{{{name}}}" for name in self.parameters}
        return placeholders.fill(self._title_template(), for_each)

    def _title_template(self) -> str:
        defaults = {name: default for name, default in self.parameters.items() if default}
        title = placeholders.template(self.title, defaults)
        for name in self.parameters:
            title = title.replace(f"{{{{{name}}}}}", f"{{{name}}}")
        return title

    def titled(self, values: Mapping[str, str]) -> str:
        """The title of one replay: with its own values where the title has the defaults or their names."""
        title = self._title_template()
        unnamed = [
            f"{name}: {value}"
            for name, value in values.items()
            if value != self.parameters[name] and name not in placeholders.names(title)
        ]
        return placeholders.fill(title, values) + (f" ({', '.join(unnamed)})" if unnamed else "")


def digest(text: str) -> str:
    """The digest of the text as it reads back from its file."""
    read = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
    return hashlib.sha256(read.encode(errors="replace")).hexdigest()


class RoutineFolder:
    """Every method reads or writes the disk, so the event loop calls them in a thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saving = threading.Lock()  # Two saves of one routine would share a draft.

    def names(self) -> list[str]:
        """The names include routines that cannot be read, so that the list can say why."""
        return sorted(file.removesuffix(".toml") for file in self._files() if _FILE_NAME.fullmatch(file))

    def stamp(self, name: str) -> object:
        """A value that differs once the routine's file does."""
        try:
            status = self._file(name).stat()
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_size, status.st_ctime_ns

    def strays(self) -> list[str]:
        """The files whose names no routine can have. Hidden ones are an editor's, or a save's."""
        return sorted(plain(file) for file in self._files() if not (_FILE_NAME.fullmatch(file) or file[0] == "."))

    def text(self, name: str) -> str:
        return tomlfile.read(self._existing(name))

    def load(self, name: str) -> Routine:
        return self.versioned(name)[0]

    def versioned(self, name: str) -> tuple[Routine, str]:
        """The routine, with the digest of the very text that it was read from."""
        text = self.text(name)
        return tomlfile.parse(text, Routine, self._file(name).name, _is_recorded), digest(text)

    def version(self, name: str) -> str:
        """The file's digest, which is empty if there is no such routine."""
        return "" if tomlfile.absent(self._file(name)) else digest(self.text(name))

    def parse(self, name: str, text: str) -> Routine:
        file = self._file(name)
        data = text.encode(errors="replace")
        if len(data) > tomlfile.MAX_BYTES:
            raise Invalid(f"A routine is at most {tomlfile.MAX_BYTES // 1024} KiB.")
        return tomlfile.parse(data.decode("utf-8-sig"), Routine, file.name)

    def save(self, name: str, text: str) -> Routine:
        file = self._file(name)
        routine = self.parse(name, text)
        try:
            with self._saving:
                write_whole(file, text.encode(errors="replace"), 0o666)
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

    def _files(self) -> list[str]:
        try:
            return [] if tomlfile.absent(self._path) else os.listdir(self._path)
        except OSError as error:
            raise Invalid(f"Cannot read {self._path}: {error.strerror}.") from None

    def _file(self, name: str) -> Path:
        if not SLUG.fullmatch(name):
            raise Invalid("A routine's name is up to 64 lower-case letters, digits, - and _, such as save-note.")
        return self._path / f"{name}.toml"

    def _existing(self, name: str) -> Path:
        file = self._file(name)
        if tomlfile.absent(file):
            raise NotFound(f"There is no routine named {name}.")
        return file


def _is_recorded(document: dict[str, Any], location: Location) -> bool:
    """A stored title or step may be from a run that typed `D:`, Enter and `dir`."""
    match location:
        case ("steps", int(index), _):
            steps = document["steps"]
            # The recorder gives `sees` to a click, and not to the typing that went with it.
            follows_a_click = index > 0 and "click" in steps[index - 1] and _has_recorded_checks(steps[index - 1])
            return follows_a_click or _has_recorded_checks(steps[index])
        case _:
            return location == ("title",)


def _has_recorded_checks(step: dict[str, Any]) -> bool:
    """An owner writes an empty `sees` only so as to use `allows`."""
    return "sees" in step and (bool(step["sees"]) or "allows" not in step)
