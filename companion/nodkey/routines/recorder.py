"""Writes a completed run down as a routine whose targets are text, so that it survives a moved window."""

import asyncio
import contextlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, assert_never

from nodkey import tomlfile
from nodkey.actions import (
    Action,
    Box,
    Button,
    Click,
    Drag,
    Hold,
    Key,
    Move,
    Point,
    Screenshot,
    Scroll,
    Secret,
    Type,
    Wait,
    Wake,
    Zoom,
    points,
)
from nodkey.errors import Invalid
from nodkey.routines import anchors, placeholders
from nodkey.routines.file import Routine, Step
from nodkey.screen.frame import Frame
from nodkey.screen.ocr import Reader, Word, find

MAX_ANCHOR_CHARACTERS = 60
MAX_OFFSET = 600  # Text further off than this may well be in another window.
MAX_NEIGHBOURS = 10
MIN_MENUS = 4

Fields = dict[str, Any]
Repeatable = Type | Secret | Key | Click | Scroll | Move


async def record_routine(
    title: str,
    steps: Sequence[tuple[Frame, tuple[Action, ...]]],
    parameters: Mapping[str, str],
    reader: Reader,
    profile: str | None = None,
) -> str:
    """The routine's TOML. Each step is the frame before it, and the actions that were done."""
    recorder = _Recorder(parameters)
    pictures: dict[str, Sequence[Word]] = {}
    for number, (frame, actions) in enumerate(steps, 1):
        if frame.digest not in pictures:
            pictures[frame.digest] = await reader.read(frame)
        try:
            recorder.add(pictures[frame.digest], actions)
        except Invalid as error:
            raise Invalid(f"Step {number} cannot be saved in a routine: {error.message}") from None
    if not recorder.steps:
        raise Invalid("The run sent no input, so there is nothing to save.")
    if unused := sorted(set(parameters) - recorder.used):
        raise Invalid(f"The run never typed or clicked the value of {unused[0]}. Give it exactly as it was typed.")
    tables = [_table("", {"title": title} | ({"profile": profile} if profile else {}))]
    tables += [_table("[parameters]\n", parameters)] if parameters else []
    text = "\n".join([*tables, *(_table("[[steps]]\n", step) for step in recorder.steps)])
    await asyncio.to_thread(tomlfile.parse, text, Routine, "The routine")
    return text


class _Recorder:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        try:
            self._parameters = {placeholders.name(name): value for name, value in parameters.items()}
        except ValueError as error:
            raise Invalid(f"{error}.") from None
        if len(set(parameters.values())) < len(parameters):
            raise Invalid("Two parameters have the same value, so they cannot be told apart in the run.")
        self._typed = ""
        self._earlier: Sequence[Word] | None = None
        self.steps: list[Fields] = []
        self.used: set[str] = set()

    def add(self, words: Sequence[Word], actions: Sequence[Action]) -> None:
        inputs = [action for action in map(_repeated, actions) if action]
        if not inputs:
            return
        # Keys have no anchor to wait for, so they wait for text that the step before brought up.
        if not points(inputs[0]) and self._earlier is not None:
            new = [
                run.text
                for run in self._landmarks(words)
                if not all(find(self._earlier, word) for word in run.text.split())
            ]
            if new:
                self.steps.append({"wait_for": self._template(max(new, key=len))})
        self._earlier = words
        for action in inputs:
            fields = self._fields(words, action)
            self.steps.append({key: value for key, value in fields.items() if value != Step.model_fields[key].default})

    def _fields(self, words: Sequence[Word], action: Repeatable) -> Fields:
        match action:
            case Type(text=text):
                self._typed += f"{text}\n".casefold()
                return {"type": self._template(text)}
            case Secret(name=name):
                return {"secret": name}
            case Key(keys=keys, repeat=repeat):
                return {"press": keys, "repeat": repeat}
            case Click(x=x, y=y, button=button, count=count, modifiers=held):
                return self._anchor("click", words, (x, y)) | {"button": button, "count": count, "modifiers": held}
            case Scroll(x=x, y=y, dx=right, dy=down, modifiers=held):
                return self._anchor("scroll", words, (x, y)) | {"down": down, "right": right, "modifiers": held}
            case Move(x=x, y=y):
                return self._anchor("hover", words, (x, y))
            case _:
                assert_never(action)

    def _anchor(self, verb: str, words: Sequence[Word], point: Point) -> Fields:
        # What a wheel turns over is content, which need not be there next time.
        if verb != "scroll" and (named := _name(words, point)):
            text, near, offset = named
            return {verb: self._template(text), "near": self._template(near) or None, "offset": offset}
        landmark = min(self._landmarks(words), key=lambda run: _distance(run.box, point), default=None)
        if landmark is None or _distance(landmark.box, point) > MAX_OFFSET:
            raise Invalid(f"there is no unambiguous text within {MAX_OFFSET} pixels of its {verb} at {point}.")
        return {verb: self._template(landmark.text), "offset": _offset(landmark.box, point)}

    def _landmarks(self, words: Sequence[Word]) -> list[Word]:
        """Text that is on the screen once, and likely to be the same next time: no numbers, and nothing typed."""
        variable = [self._typed, *(value.casefold() for value in self._parameters.values())]
        return [
            run
            for run in filter(_usable, words)
            if sum(map(str.isalpha, run.text)) >= 3
            and not any(map(str.isdigit, run.text))
            and not any(_overlap(run.text.casefold(), text) for text in variable)
            and len(find(words, run.text)) == 1
        ]

    def _template(self, text: str) -> str:
        template = placeholders.template(text, self._parameters)
        self.used |= placeholders.names(template)
        return template


def _repeated(action: Action) -> Repeatable | None:
    """The action, unless a routine does without it."""
    match action:
        case Type() | Secret() | Key() | Click() | Scroll() | Move():
            return action
        case Wait() | Screenshot() | Zoom() | Wake():
            return None
        case Drag() | Button() | Hold():
            raise Invalid(f"a routine has no {action.type} step.")
        case _:
            assert_never(action)


def _name(words: Sequence[Word], point: Point) -> tuple[str, str, Point | None] | None:
    """The text at the point, with any `near` and `offset` that a replay needs to come back to it."""
    run = next((run for run in words if run.box.contains(point) and _usable(run)), None)
    if run is None:
        return None
    text, pieces = run.text.rstrip("| "), anchors.pieces(run)
    word = min(pieces, key=lambda word: _distance(word.box, point))
    # OCR joins a row of menus into one run, and not always at the same places.
    if len(pieces) >= MIN_MENUS and text.istitle() and find(words, word.text) == (word.box,):
        return word.text, "", None
    others = [other for other in words if other is not run and _usable(other)]
    others.sort(key=lambda other: (not anchors.same_line(other.box, run.box), _distance(other.box, point)))
    for near in ("", *(other.text for other in others[:MAX_NEIGHBOURS])):
        with contextlib.suppress(anchors.Lost):
            box = anchors.locate(words, text, near)
            if box == run.box:
                return text, near, None if word.box.contains(box.centre) else _offset(box, point)
    return None


def _usable(run: Word) -> bool:
    # A lone character is as likely to be the pointer or an icon.
    legible = run.confidence >= anchors.MIN_CONFIDENCE and sum(map(str.isalnum, run.text)) >= 2
    return legible and len(run.text) <= MAX_ANCHOR_CHARACTERS


def _overlap(text: str, typed: str) -> bool:
    """Whether the text shows some of what was typed, even beside a misread caret or within a title."""
    return any(line.strip() and (text[:-1] in line or line.strip() in text) for line in typed.splitlines())


def _offset(box: Box, point: Point) -> Point:
    return point[0] - box.centre[0], point[1] - box.centre[1]


def _distance(box: Box, point: Point) -> float:
    return math.dist(box.centre, point)


def _table(header: str, fields: Mapping[str, object]) -> str:
    # JSON's strings, numbers and arrays are TOML's too, but for the one control character that JSON leaves bare.
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return header + "".join(lines).replace("\x7f", "\\u007f")
