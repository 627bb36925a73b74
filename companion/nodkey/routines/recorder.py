"""Writes a completed run down as a routine: each step's target, how its surroundings looked, and the result."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, assert_never

from nodkey.config import tomlfile
from nodkey.config.tomltext import quoted
from nodkey.core.actions import (
    HIDDEN,
    MAX_TEXT,
    Action,
    Box,
    Button,
    Choose,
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
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.words import FIELDS, TextReader, Word
from nodkey.policy.kinds import commits, presses
from nodkey.routines import anchors, checks, dialogs, placeholders, places, tones
from nodkey.routines.anchors import Line
from nodkey.routines.file import MAX_VIA, Routine, RoutineStep
from nodkey.routines.hindsight import Hindsight
from nodkey.routines.landmarks import Landmarks, has_a_title_bar, panel, window_at
from nodkey.routines.look import Look, openings
from nodkey.routines.naming import TargetNamer
from nodkey.routines.places import SoughtTarget
from nodkey.scene.pointer import Pointer
from nodkey.scene.scenes import Opening, Scenes
from nodkey.screen import shapes
from nodkey.screen.news import changes

_STEPS_AHEAD = 12  # Each holds its pictures.
_RESULT_SECONDS = 20
_ABOUT_A_STEP = ("sees", "allows", "does", "consequence")

Fields = dict[str, Any]
Repeatable = Type | Secret | Key | Hold | Click | Scroll | Move | Drag


@dataclass(frozen=True)
class SentStep:
    """A step of the run, as far as it went out."""

    number: int
    before: Frame
    actions: tuple[Action, ...]
    after: Frame | None = None
    whole: bool = True


@dataclass(frozen=True)
class _SeenStep:
    sent: SentStep
    inputs: Sequence[Repeatable]  # Empty for the result.
    look: Look


async def record_routine(
    title: str,
    steps: AsyncIterable[SentStep],
    parameters: Mapping[str, str],
    reader: TextReader,
    profile: str | None = None,
    result: Frame | None = None,
) -> str:
    """The routine's TOML. `result` is the screen that the owner accepted."""
    recorder = _Recorder(parameters)
    ahead: deque[_SeenStep] = deque()
    async for seen in _seen(steps, result, Scenes(reader)):
        ahead.append(seen)
        if len(ahead) > _STEPS_AHEAD:
            await recorder.add(ahead.popleft(), ahead)
    while ahead:
        await recorder.add(ahead.popleft(), ahead)
    if not recorder.steps:
        raise Invalid("The run sent no input, so there is nothing to save.")
    written = [_templated(step, parameters) for step in recorder.steps]
    acting = json.dumps([{name: step[name] for name in step if name not in _ABOUT_A_STEP} for step in written])
    if unused := sorted(name for name in parameters if f"{{{name}}}" not in acting):
        raise Invalid(
            f"The run never typed or clicked the value of {unused[0]}, or anything in its row. Give it exactly."
        )
    tables = [_table("", {"title": title, "profile": profile} if profile else {"title": title})]
    if parameters:
        tables.append(_table("[parameters]\n", parameters))
    text = "\n".join([*tables, *(_table("[[steps]]\n", step) for step in written)])
    await asyncio.to_thread(tomlfile.parse, text, Routine, "The routine")
    return text


def unsaveable(number: int, why: str) -> Invalid:
    return Invalid(f"Step {number} cannot be saved in a routine: {why}")


async def _seen(steps: AsyncIterable[SentStep], result: Frame | None, scenes: Scenes) -> AsyncIterator[_SeenStep]:
    """Follows the run as its replay will be followed."""
    known: set[Opening] = set()
    pressed: list[SentStep] = []  # The steps since a button went down.
    async for step in steps:
        sent: SentStep | None = step
        if pressed or any(isinstance(action, Button) for action in step.actions):
            sent = _as_one_gesture([*pressed, step])
            pressed = [] if sent else [*pressed, step]
        if sent and (inputs := [each for each in sent.actions if isinstance(each, Repeatable)]):
            scene = await scenes.read(sent.before)
            if not scene.pointer and inputs[0].expect and points(inputs[0]):  # An earlier run may have left it there.
                scene = replace(scene, pointer=Pointer(points(inputs[0])[0]))
            yield _SeenStep(sent, inputs, await Look.of(scene, known))
            known = openings(scene)
            for action in inputs:
                point = next(reversed(points(action)), None)
                in_a_field = point is not None and presses(action) and (await scene.target(point)).shape in FIELDS
                scenes.acted(point, in_a_field, isinstance(action, Type | Secret))
    if pressed:
        raise unsaveable(pressed[0].number, "it presses a mouse button that no later step lets go of.")
    if result:
        yield _SeenStep(SentStep(0, result, ()), (), await Look.of(await scenes.read(result), known))


class _Recorder:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        try:
            for name in parameters:
                placeholders.name(name)
        except ValueError as error:
            raise Invalid(f"{error}.") from None
        if len(set(parameters.values())) < len(parameters):
            raise Invalid("Two parameters have the same value, so they cannot be told apart in the run.")
        self._landmarks = Landmarks(parameters)
        self._earlier: list[Sequence[Line]] = []
        self._last: tuple[SentStep, Box] | None = None  # The last step, with its window.
        self.steps: list[Fields] = []

    async def add(self, seen: _SeenStep, later: Sequence[_SeenStep]) -> None:
        try:
            if seen.inputs:
                await self._add_inputs(seen, later)
            elif self._last:
                await self._check_the_result(seen.look, self._last[0].before)
        except Invalid as error:
            raise unsaveable(seen.sent.number, error.message) from None

    async def _add_inputs(self, seen: _SeenStep, later: Sequence[_SeenStep]) -> None:
        look, aimed = seen.look, points(seen.inputs[0])
        window = await self._window(look, seen.sent, aimed)
        awaited = not aimed and self._await_news(look, window)
        marks = self._landmarks.of_window(look, window) or self._landmarks.of_window(look, look.whole)
        coming = [action for each in (seen, *later) for action in each.inputs]
        hindsight = Hindsight(look, marks[:1], [each.look for each in later], coming)
        # The title stays whatever becomes of it, since nothing else tells one document from another.
        marks[1:] = [
            word for word in marks[1:] if self._landmarks.holds_a_value(word.text) or not hindsight.types_over(word)
        ]
        if aimed and (top := panel(look)) and top.contains(aimed[0]):  # The panel is the same whatever is open.
            marks = []
        surroundings = self._surroundings(look, marks)
        for index, action in enumerate(seen.inputs):
            fields = await self._fields(look, window, hindsight, action, _types_first(coming[index + 1 :]))
            fields |= {name: said for name, said in action.declaration().items() if said}
            if index > 0:
                self.steps.append(fields)
            elif awaited or look.opened or not self._join_to_last_text(fields):
                self.steps.append(fields | surroundings)
        self._earlier.append(look.lines)
        self._last = seen.sent, window

    async def _check_the_result(self, look: Look, before: Frame) -> None:
        """Checks for the best sign that the run left: on its row, new text, text that went, or any change."""
        new = self._landmarks.new(look, look.whole, self._earlier)
        named = [step["click"] for step in self.steps if "click" in step]
        # What had gone before the last step, such as an earlier menu, says nothing of that step.
        lately = [text for text in reversed(named) if anchors.matches(self._earlier[-1], text)]
        named = [*filter(self._landmarks.holds_a_value, named), *self.steps[-1].get("sees", ()), *lately]
        gone = next((text for text in named if not places.may_be_shown(look, SoughtTarget(text))), None)
        check = self._on_the_row(look)
        if not check and new:
            check = {"expect": new[0].text}
        if not check and gone:
            check = {"gone": gone}
        if not check and len(await asyncio.to_thread(changes, before, look.scene.frame)):
            check = {"wait_for_change": True}
        if check:
            self.steps.append(check | {"seconds": _RESULT_SECONDS} | self._surroundings(look, []))

    def _on_the_row(self, look: Look) -> Fields:
        """Other rows may have read "Paid" all along."""
        # The pointer often lies on the new text, and must not rule it out.
        look = replace(look, pointer_shows=False)
        for step in reversed(self.steps):
            name = step.get("near", "")
            if not name and "picture" in step:  # An icon is named by the text of its row.
                name = step.get("click", "")
            was, now = (anchors.matches(lines, name) for lines in (self._earlier[0], look.lines))
            if self._landmarks.holds_a_value(name) and len(was) == len(now) == 1:
                old = [line for line in self._earlier[0] if anchors.matches([line], name)]
                row = now[0].box._replace(x=0, width=look.whole.width)
                if new := self._landmarks.new(look, row, [old]):
                    return {"expect": new[0].text, "near": name}
        return {}

    async def _window(self, look: Look, sent: SentStep, aimed: Sequence[Point]) -> Box:
        """The window, dialog or menu that the step went to."""
        opened = look.opened
        boxes = look.certain_dialogs[::-1]
        if opened:
            # What opened may be only a pane of a new window, or a form on a new page.
            read = dialogs.popup(opened, look.luma, look.lines)
            around = window_at(look, opened.centre)
            whole = (read and (read.is_menu or read.asks)) or has_a_title_bar(look, opened)
            boxes += [opened if whole and (around == look.whole or opened.area * 2 < around.area) else around]
        if self._last and self._last[1] != look.whole:
            was = self._last[1]
            if await asyncio.to_thread(shapes.is_outlined, look.luma, was):
                boxes.append(was)
        if found := next((box for box in boxes if not aimed or box.contains(aimed[0])), None):
            return found
        if not aimed and sent.after:  # Keys show where they went by what they changed, clocks and task bars aside.
            changed = await asyncio.to_thread(changes, sent.before, sent.after)
            middle = min(changed, key=lambda box: abs(box.centre[1] - look.whole.centre[1]), default=None)
            aimed = [middle.centre] if middle else []
        pointer = look.scene.pointer
        return window_at(look, aimed[0] if aimed else pointer.at if pointer else look.whole.centre)

    def _await_news(self, look: Look, window: Box) -> bool:
        """Keys have no target to wait for, so they wait for text that the step before brought up."""
        last = self._last[0].actions[-1] if self._last else None
        brings_news = isinstance(last, Click | Key) or (isinstance(last, Type) and commits(last))
        new = self._landmarks.new(look, window, self._earlier[-1:]) if brings_news else []
        own = [word for word in self._landmarks.of_window(look, window) if word in new]
        # In a window that was there before, only a prompt is worth waiting for. Other text may be any data.
        prompts = [word for word in new if word.text.endswith((":", "?"))]
        self.steps += [{"wait_for": word.text} for word in (own or prompts)[:1]]
        return bool(own or prompts)

    def _surroundings(self, look: Look, marks: Sequence[Word]) -> Fields:
        sees = {word.text: tones.tone(look.luma, word.box) for word in marks}
        others = (look.within(box) for box in checks.intruders(look, [*sees]))
        named = (self._landmarks.phrases(look, lines) or lines[0] for lines in others)
        allows = dict.fromkeys(max((word.text for word in words), key=len) for words in named)
        return {"sees": sees, "allows": tuple(allows)}

    def _join_to_last_text(self, fields: Fields) -> bool:
        """Joins a text to the one before it, if that was its previous line or was cut short."""
        before = self.steps[-1].get("type", "") if self.steps else ""
        if not (before and "type" in fields and len(before + fields["type"]) <= MAX_TEXT // 2):
            return False
        if any(fields.get(name) != self.steps[-1].get(name) for name in ("does", "consequence")):
            return False
        assert self._last
        joins = before.endswith("\n") or not self._last[0].whole
        if joins:
            self.steps[-1]["type"] += fields["type"]
        return joins

    async def _fields(self, look: Look, window: Box, hindsight: Hindsight, action: Action, then_types: bool) -> Fields:
        namer = TargetNamer(look, window, self._landmarks, hindsight)
        match action:
            case Type(text=text):
                self._landmarks.note_typing(text)
                return {"type": text}
            case Secret(name=name):
                if name == HIDDEN:
                    raise Invalid("its hidden text was not kept. Store it as a secret, and type that by name.")
                return {"secret": name}
            case Key(keys=keys, repeat=repeat):
                return {"press": keys, "repeat": repeat}
            case Hold(keys=keys, seconds=seconds):
                return {"press": keys, "hold": seconds}
            case Click(x=x, y=y, button=button, count=count, modifiers=held):
                place = _written("click", await namer.target((x, y), "click", action.expect, then_types))
                return place | {"button": button, "count": count, "modifiers": held}
            case Scroll(x=x, y=y, dx=right, dy=down, modifiers=held):
                # What a wheel turns over is content, which need not be there next time.
                place = _written("scroll", namer.offset((x, y), "scroll"))
                return place | {"down": down, "right": right, "modifiers": held}
            case Move(x=x, y=y):
                return _written("hover", await namer.target((x, y), "hover"))
            case Drag(x=x, y=y, to_x=to_x, to_y=to_y, via=via, button=button, modifiers=held):
                there = TargetNamer(look, window_at(look, (to_x, to_y)), self._landmarks, hindsight)
                start = await namer.target((x, y), "drag")
                end = await there.target((to_x, to_y), "drop")
                path = tuple((each[0] - x, each[1] - y) for each in via)
                ends = _written("drag", start) | {"to": _written("text", end), "via": path}
                return ends | {"button": button, "modifiers": held}
            case Wait() | Screenshot() | Zoom() | Wake() | Button() | Choose():  # A choice is recorded as its click.
                return {}
            case _:
                assert_never(action)


def _types_first(coming: Sequence[Repeatable]) -> bool:
    """Whether a text comes next, after nothing but keys that select or edit."""
    first = next((each for each in coming if not isinstance(each, Key) or commits(each)), None)
    return isinstance(first, Type)


def _as_one_gesture(steps: Sequence[SentStep]) -> SentStep | None:
    """A button's press, moves and release as one drag or click, once it has been released."""
    actions = [action for step in steps for action in step.actions]
    first, *later = actions
    if not (isinstance(first, Button) and first.down and all(isinstance(each, Move | Button) for each in later)):
        raise unsaveable(steps[-1].number, "a routine cannot do anything but move while a mouse button is down.")
    if not later or not isinstance(later[-1], Button) or later[-1].down:
        return None
    path = [points(action)[0] for action in actions]
    (x, y), *via, (to_x, to_y) = path
    action: Action = Click(x=x, y=y, button=first.button)
    if len(set(path)) > 1:
        action = Drag(x=x, y=y, to_x=to_x, to_y=to_y, via=tuple(via[:MAX_VIA]), button=first.button)
    parts = [each for each in reversed(actions) if isinstance(each, Move | Button)]
    telling = max(parts, key=lambda each: (bool(each.consequence), bool(each.does)))
    action = action.model_copy(update=telling.declaration())
    return SentStep(steps[0].number, steps[0].before, (action,), steps[-1].after)


def _written(verb: str, place: SoughtTarget) -> Fields:
    return {verb if name == "text" else name: value for name, value in asdict(place).items() if value}


def _templated(fields: Fields, values: Mapping[str, str]) -> Fields:
    """The fields with placeholders for the values, and without what goes without saying."""
    written: Fields = {}
    for name, value in fields.items():
        if name == "to":
            value = _templated(value, values)
        elif name == "sees":
            value = {placeholders.template(text, values): tone for text, tone in value.items()}
        elif name == "allows":
            value = tuple(placeholders.template(text, values) for text in value)
        elif isinstance(value, str) and name not in ("press", "secret", "button", "picture", "consequence"):
            value = placeholders.template(value, values)
        if name == "text" or value != RoutineStep.model_fields[name].default:
            written[name] = value
    return written


def _table(header: str, fields: Mapping[str, object]) -> str:
    return header + "".join(f"{name} = {_value(value)}\n" for name, value in fields.items())


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_value(name)} = {_value(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    return quoted(value) if isinstance(value, str) else json.dumps(value)
