"""Follows a run's keys from step to step, and reads from the scene what the next step will meet."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakSet

from nodkey.core.actions import Box, Click, InputAction, Point, Secret, Type, points
from nodkey.core.errors import Unavailable
from nodkey.core.words import EDITED, FIELDS, Target, Word, rows_of
from nodkey.keyboard.layout import Layout
from nodkey.policy.context import StepContext
from nodkey.policy.focus import Focus
from nodkey.policy.kinds import commits, presses, text_of
from nodkey.policy.labels import Meaning, meaning
from nodkey.policy.popups import Popup
from nodkey.policy.stakes import CONFIRMING
from nodkey.run.reading import aims, expectations, whereabouts
from nodkey.run.reading.aims import Aim, legible
from nodkey.run.reading.uncommitted import UncommittedText
from nodkey.scene import likeness, names
from nodkey.scene.scenes import Opening, Scene


@dataclass(frozen=True)
class StepReading:
    aim: Aim
    context: StepContext
    unmet: str = ""  # How the screen differs from what the step expects, if it does.
    unforeseen: bool = False  # Something has opened since the last step, and this one does not expect it.
    top: Opening | None = None  # The menu or dialog that has the keys.


class Surroundings:
    def __init__(self, layout: Layout) -> None:
        self._context = StepContext(layout)
        self._field: Point | None = None  # The field that was clicked, and not yet submitted.
        self._typed_since_click = False
        self._were_open: tuple[Opening, ...] = ()  # When the focus was last followed.
        self._filled_in: list[tuple[Point, str]] = []  # Each field that this batch clicked, and what it typed there.
        self._windows: WeakSet[Opening] = WeakSet()  # These have turned out to be no menus or dialogs.
        self._tooltips: WeakSet[Opening] = WeakSet()  # These lie over a dialog, which keeps the keys.
        self._typed_into: WeakSet[Opening] = WeakSet()

    def begin_batch(self) -> None:
        self._filled_in = []

    def typed_in(self, aim: Aim) -> tuple[str, ...]:
        """What this batch has itself typed into the target's row."""
        return tuple(text for (_, y), text in self._filled_in if any(row.holds(y) for row in aim.rows))

    def top(self, scene: Scene) -> Opening | None:
        """The menu or dialog that has the keys."""
        opened = [each for each in scene.opened if each not in self._tooltips]
        return next((each for each in opened[-1:] if each not in self._windows), None)

    async def follow_focus(
        self, actions: Sequence[InputAction], scene: Scene, typed: UncommittedText, moving: Sequence[Box]
    ) -> None:
        """Brings where the keys go up to date. The screen is read for that only if this step presses Enter."""
        line = typed.line
        has_closed = not line.text and any(each not in scene.opened for each in self._were_open)
        if has_closed or await intruder(scene, typed.typed_at, known=self._were_open):
            self._context = self._context.with_focus(Focus(), written=None if line.text else "")
        self._were_open = scene.opened
        for opening in scene.opened[1:][-1:]:
            if not points(actions[0]) and await _is_a_tooltip(scene, opening):
                self._tooltips.add(opening)
        if self._context.enters_a_line(actions):
            focus = await whereabouts.where_it_shows(line, self._context.focus, scene, moving)
            self._context = await self.with_a_terminal(self._context.with_focus(focus), scene)

    async def with_a_terminal(self, context: StepContext, scene: Scene) -> StepContext:
        in_front = scene.opened[-1].box if scene.opened else scene.whole
        return await whereabouts.with_a_terminal(context, scene, in_front.centre)

    async def read(
        self, actions: Sequence[InputAction], scene: Scene | None, dragging: bool, new: Opening | None
    ) -> StepReading:
        """`new` has opened since the last input, and the proposer has not seen it."""
        first = actions[0]
        if scene is None:
            return StepReading(Aim(), self._context, "There is no picture to find it in." if first.expect else "")
        aim = await aims.aim(first, scene, dragging)
        popup = await self._popup(actions, scene, aim.target)
        top = self.top(scene)
        context = replace(self.context_for(first, aim.target), popup=popup, takes_text=top in self._typed_into)
        if points(first):
            foreseen = new is None or (first.expect is not None and new.box.contains(points(first)[0]))
            return StepReading(aim, context, aim.expectation.unmet, not foreseen, top)
        context = await self._with_its_form(context.with_focus(context.focus), actions, scene)
        popup = context.popup
        # A part of a window can pass for a dialog, so it takes a field to show that no document has the keys.
        has_a_field = popup is not None and await scene.has_a_field(popup.box)
        context = context.in_a_dialogs_field() if has_a_field else context
        return StepReading(aim, context, *await _meeting_keys(actions, scene, new, popup, has_a_field), top)

    async def _with_its_form(self, context: StepContext, actions: Sequence[InputAction], scene: Scene) -> StepContext:
        """What is written below the field that this step submits. Tab leads from a form's field to another."""
        field = self._field or (context.focus.at if context.focus.kind == "field" else None)
        if field is None or context.popup or not context.enters_a_line(actions):
            return context
        if context.focus.kind in ("search", "terminal") or whereabouts.is_in_a_toolbar(field, scene):
            return context
        _, _, width, height = scene.whole
        form = await legible(scene, Box(field[0] - width // 3, field[1], 2 * width // 3, height))
        others = (each for each in form if not each.box.contains(field))
        return replace(
            context, form=tuple(each.text for each in others if not names.is_name(context.line.text, each.text))
        )

    def context_for(self, action: InputAction, target: Target, after: StepContext | None = None) -> StepContext:
        """A click on a field starts another line. Any other may leave the keys where they were."""
        context = after or self._context
        return context.on_a_new_line() if isinstance(action, Click) and target.shape in EDITED else context

    def sent(self, actions: Sequence[InputAction], reading: StepReading, whole: bool, focus: Focus) -> None:
        """`focus` is where the step's keys were seen to go, or else believed to."""
        layout = self._context.layout
        first = actions[0]
        target = reading.aim.target
        _, entered = reading.context.line.edited(actions, layout)
        self._context = reading.context.with_focus(focus).after(actions, target, whole)
        typed = any(text_of(action, layout).strip() for action in actions)
        if presses(first):
            self._field = points(first)[0] if target.shape in FIELDS else None
            self._typed_since_click = False
        for action in actions:
            if self._field and isinstance(action, Type):
                self._filled_in += [(self._field, piece) for piece in re.findall(r"[^\t\n]+", action.text)]
        if entered:
            self._field = None
        self._typed_since_click |= typed
        if not (whole and reading.top):
            return
        if typed:
            self._typed_into.add(reading.top)
        # What takes a line and its Enter, with nothing at stake, is a document or is about to close.
        popup = reading.context.popup
        if any(entered) and popup and not (popup.asks or popup.is_menu or popup.choices_with_consequences()):
            self._windows.add(reading.top)

    async def _popup(self, actions: Sequence[InputAction], scene: Scene, target: Target) -> Popup | None:
        # A move or a scroll leaves a menu open, so it is the keys after it that count.
        first = next((each for each in actions if presses(each) or not points(each)), None)
        top = self.top(scene)
        if first is None or (points(first) and top and not top.box.contains(points(first)[0])):
            return None
        if top is None:
            return await self._question_that_was_there(first, scene, target)
        if points(first) and meaning(target.text or "").harmless and len(actions) == 1:
            return None  # Reading takes time, and nothing in it would matter.
        popup = await _read_popup(scene, top.box)
        if popup is None:
            self._windows.add(top)
        return popup

    async def _question_that_was_there(self, first: InputAction, scene: Scene, target: Target) -> Popup | None:
        """A dialog from before the run was never seen to open. It is in the middle, and asks about a consequence."""
        agrees = CONFIRMING in meaning(target.text or "").consequences
        bare_enter = commits(first) and not self._typed_since_click and text_of(first, self._context.layout).isspace()
        if not (agrees or bare_enter):
            return None
        for box in (*await scene.middle_boxes(), scene.middle):  # One in a page may have no outline.
            popup = await _read_popup(scene, box)
            if popup and popup.asks and (agrees or meaning(popup.quote).consequences):
                return popup
        return None


async def intruder(scene: Scene, typed_at: Box | None = None, known: Sequence[Opening] = ()) -> Opening | None:
    """The latest to open since the last input, of what is not `known` and may be in a step's way."""
    for opening in reversed(scene.fresh):
        if opening not in known and await is_in_the_way(scene, opening, typed_at):
            return opening
    return None


async def is_in_the_way(scene: Scene, opening: Opening, typed_at: Box | None) -> bool:
    try:
        if not await scene.is_hint(opening.box, typed_at):
            return await scene.brings_words(opening)
        last_row = rows_of(await scene.words(opening.box))[-1:]
    except Unavailable:
        return True
    return any(len(row) > 1 and all(meaning(word.text) != Meaning() for word in row) for row in last_row)  # Buttons.


async def _is_a_tooltip(scene: Scene, opening: Opening) -> bool:
    """With more than a line, it could be a menu."""
    return len(rows_of(await legible(scene, opening.box))) == 1 and not await is_in_the_way(scene, opening, None)


async def _read_popup(scene: Scene, box: Box) -> Popup | None:
    return await asyncio.to_thread(Popup.of, box, await legible(scene, box), scene.frame.width)


async def _meeting_keys(
    actions: Sequence[InputAction], scene: Scene, new: Opening | None, popup: Popup | None, has_a_field: bool
) -> tuple[str, bool]:
    """How the keys' expectation is unmet, if it is, and whether something unforeseen has opened."""
    expected = actions[0].expect
    if expected is None:
        return "", new is not None
    inside = await legible(scene, new.box) if new else []
    if new and expectations.is_among(expected, inside):
        if popup is None:
            return "", False
        writes = any(isinstance(action, Type | Secret) for action in actions)
        if writes and not has_a_field:  # The dialog is a message, and takes no text.
            return "", True
        return "", await _only_speaks_of(expected, inside, scene.at(new.under))
    lines = await _searched(scene, expected)
    if expectations.is_among(expected, lines):
        return "", new is not None
    return f"That text cannot be read on the screen.{likeness.instead(expected, lines)}", new is not None


async def _only_speaks_of(expected: str, dialog: Sequence[Word], before: Scene) -> bool:
    """Keys for the "Invoice 104" that was on the screen are not meant for "Invoice 104 is locked"."""
    if names.places(expected, dialog, whole_line=True):
        return False
    return expectations.is_among(expected, await _searched(before, expected))


async def _searched(scene: Scene, expected: str) -> Sequence[Word]:
    try:
        return await scene.search(partial(expectations.is_among, expected))
    except Unavailable:  # What cannot be read meets no expectation.
        return ()
