"""Holds one step of a routine against the screen, and turns it into input."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from nodkey.core.actions import Box, InputAction, Point, Type
from nodkey.core.frame import Frame
from nodkey.core.words import Word
from nodkey.gate.scopes import WrittenStep
from nodkey.routines import anchors, aside, checks, placeholders, places
from nodkey.routines.anchors import NotOnScreen, Reading
from nodkey.routines.dialogs import Dialog
from nodkey.routines.file import RoutineStep, TargetChecks
from nodkey.routines.look import Look, openings
from nodkey.routines.places import SoughtTarget
from nodkey.routines.written import as_written
from nodkey.scene.scenes import Opening, Scene
from nodkey.screen import Baseline, images

EARLIER_PICTURES = 16


class StepResolver:
    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = dict(values)
        self.readings: dict[str, Reading] = {}
        self._doubts: list[str] = []  # About the last step that was tried.
        self._doubted_checks: list[str] = []  # Doubts about the waits, checks and reads since the last input.
        self._is_stale = False  # Since that input, a check was met by text that was there before it.
        self._before: Frame | None = None  # The screen as the previous step found it.
        self._earlier: deque[Scene] = deque()
        self._awaited: dict[str, Frame] = {}  # Where each text was last waited for.
        self._last_input: RoutineStep | None = None
        # Where the texts stood that were waited for since the last input. None means anywhere.
        self._announced: list[Point] | None = []
        self._look: Look | None = None  # Where a step was last tried.
        self._proposed_on: Look | None = None  # Where the pending input was last proposed.
        self._known: set[Opening] | None = None  # What was open at the last input.
        self._answered: Sequence[Dialog] = ()  # The dialogs that were.

    @property
    def doubts(self) -> list[str]:
        """Why the owner is to judge the next input, or the result."""
        return [*dict.fromkeys([*self._doubted_checks, *self._doubts])]

    async def attempt(self, step: RoutineStep, scene: Scene, typed: int = 0) -> InputAction | None:
        """The step's input, or None if it needs none and is now done. Raises NotOnScreen until the screen is ready."""
        self._doubts = []
        self._remember(scene)
        known = openings(scene) if self._known is None else self._known
        as_recorded = step.sees is not None and not typed  # A step's own first lines may have changed a title.
        self._look = look = await Look.of(scene, known, bool(step.anchor or (as_recorded and step.sees)))
        if as_recorded:
            sees = {self.fill(text): tone for text, tone in (step.sees or {}).items()}
            allows = [*map(self.fill, step.allows)]
            self._doubts += checks.check_as_recorded(look, sees, allows, self.fill(step.anchor))
        if not step.sends_input:
            self._doubted_checks += await self._observe(step, look)
            self._before = scene.frame
            return None
        target = None
        try:
            target = await self._aim(step, look) if step.anchor else None
        finally:  # A dialog is the better reason why a target is missing.
            if not as_recorded:
                self._check_unrecorded(step, look, target, typed)
        self._proposed_on = look
        self._before = scene.frame
        return await self._pointed(step, look, target) if target else self.keys(step, typed)

    def pointer_aside(self, step: RoutineStep) -> Point | None:
        """Where to move the pointer, if it or its tooltip may have been in the way of the step that was just tried."""
        look = self._look
        if look is None or step.wait_for_change:  # The move itself would be a change.
            return None
        texts = (step.anchor, step.near or "", *(step.sees or ()))
        sought = [placeholders.fill_known(text, self.values) for text in texts]
        # A hover raises a tooltip on purpose, and keys may be meant for the item of a menu that the pointer lights.
        hovers = self._last_input and self._last_input.hover
        has_a_tooltip = not hovers and any(step.anchor or box in look.hints for box in look.hanging)
        x, y = step.offset or (0, 0)
        targets = (Box(each.box.centre[0] + x, each.box.centre[1] + y, 1, 1) for each in look.find(sought[0]))
        hides_the_target = (step.picture or step.blank) and any(map(look.is_under_the_pointer, targets))
        if look.scene.pointer and (has_a_tooltip or hides_the_target):
            return aside.off_the_control(look, look.scene.pointer.at)
        return aside.off_the_text(look, filter(None, sought))

    def sent(self, step: RoutineStep) -> None:
        """Some of the step has gone out, so what opens from now on is held against the next."""
        if self._proposed_on:
            self._known = openings(self._proposed_on.scene)
            self._answered = self._proposed_on.dialogs
        self._proposed_on = None
        self._last_input = step
        self._announced = []
        self._doubted_checks = []
        self._is_stale = False

    def accept(self, scene: Scene) -> None:
        """The owner has seen this screen, and has said to go on."""
        self._proposed_on = None
        self._known = openings(scene)

    def written(self, step: RoutineStep, number: int = 0) -> WrittenStep | None:
        return as_written(step, self.fill, number)

    def keys(self, step: RoutineStep, typed: int = 0) -> InputAction | None:
        written = self.written(step)
        if written and isinstance(written.action, Type):
            rest = written.action.text[typed:]
            return Type(text=rest, **written.action.declaration()) if rest else None
        return written.action if written else None

    def fill(self, template: str | None) -> str:
        if unread := sorted(placeholders.names(template or "") - set(self.values)):
            raise NotOnScreen(f"It needs {unread[0]}, which a skipped step was to read.")
        return placeholders.fill(template or "", self.values)

    def _place(self, text: str, aim: TargetChecks) -> SoughtTarget:
        is_a_value = bool(placeholders.names(text))
        return SoughtTarget(
            self.fill(text), self.fill(aim.near), aim.away, aim.offset, aim.picture or "", aim.blank, is_a_value
        )

    async def _aim(self, step: RoutineStep, look: Look) -> Point:
        place = self._place(step.anchor, step)
        if step.scroll:  # A wheel turns whatever holds the text.
            box, doubts = places.locate(look, replace(place, offset=None))
            point = places.shifted(look, box, step.offset or (0, 0))
        else:
            point, doubts = await places.aim(look, place, step.button == "left")
        self._doubts += doubts
        return point

    async def _pointed(self, step: RoutineStep, look: Look, target: Point) -> InputAction:
        written = self.written(step)
        x, y = target
        assert written
        path: dict[str, object] = {"x": x, "y": y}
        if step.to:
            (to_x, to_y), doubts = await places.aim(look, self._place(step.to.text, step.to))
            via = tuple(places.shifted(look, Box(x, y, 0, 0), offset) for offset in step.via)
            path |= {"to_x": to_x, "to_y": to_y, "via": via}
            self._doubts += doubts
        return written.action.model_copy(update=path)

    def _check_unrecorded(self, step: RoutineStep, look: Look, target: Point | None, typed: int) -> None:
        """With no recorded surroundings, a dialog stops the step unless the step may be meant for it."""
        last = self._last_input
        dialogs = [dialog for dialog in look.dialogs if self._is_unannounced(dialog.box)]
        fresh = [dialog for dialog in dialogs if not _is_among(dialog, self._answered)]
        new = [dialog.box for dialog in fresh if dialog.is_certain]
        if look.opened and self._is_unannounced(look.opened):
            new.append(look.opened)
        # Typing opens nothing before its Enter. A chord or a click may, and the first step may be meant for one.
        by_typing = typed or (last and (last.secret or (last.type and not last.type.endswith("\n"))))
        beside_it = step.anchor and not (target and any(box.contains(target) for box in new))
        for dialog in dialogs:
            is_new = any(box.contains(dialog.box.centre) and box.area < 2 * dialog.box.area for box in new)
            came_after_the_card = self._proposed_on and not _is_among(dialog, self._proposed_on.dialogs)
            takes_no_text = (step.type or step.secret) and (dialog.asks or not (last and last.press))
            is_in_the_way = not dialog.has_a_field and (came_after_the_card or takes_no_text)
            if is_new and (by_typing or beside_it or is_in_the_way):
                raise checks.unexpected(look, dialog.box)
        self._doubts += checks.doubts_of_unannounced(fresh, new, target, keys=not step.anchor)

    def _is_unannounced(self, box: Box) -> bool:
        return self._announced is not None and not any(map(box.contains, self._announced))

    async def _observe(self, step: RoutineStep, look: Look) -> list[str]:
        """Carry out a step that sends nothing, and return its doubts about names."""
        if step.wait_for_change:
            self._before = self._before or look.scene.frame
            if await asyncio.to_thread(_same, self._before, look.scene.frame):
                raise NotOnScreen("The screen did not change.", code="screen_unchanged")
            self._announced = None
            return self._doubts
        place = self._place(step.anchor, step)
        if step.into:
            box, doubts = places.locate(look, place)
            read = await _value_by(box, step.offset, look)
            self.values[step.into] = read.text
            self.readings[step.into] = read._replace(is_sure=read.is_sure and not (doubts or self._is_stale))
            return [*self._doubts, *doubts]
        if step.gone and places.may_be_shown(look, place):
            raise NotOnScreen(f'"{place.text}" is still on the screen.', code="text_not_gone")
        found = [] if step.gone else places.shown(look, place)
        if not (step.gone or found):
            if place.near:
                raise NotOnScreen(f'"{place.text}" is not beside "{place.near}".')
            raise places.missing(look, place.text)
        name_doubts = [*self._doubts, *(doubt for each in found for doubt in each.doubts)]
        if found and self._last_input and not await self._is_new(look, place, len(found)):
            stale = f'"{place.text}" has been on the screen all along, so it does not show that anything was done.'
            if step.wait_for:
                raise NotOnScreen(f"{stale} To accept text that is already there, use expect.", code="text_not_new")
            self._doubts.append(stale)
            self._is_stale = True
        self._awaited[place.text] = look.scene.frame
        if self._announced is not None:
            self._announced += [each.box.centre for each in found]
        return name_doubts

    async def _is_new(self, look: Look, place: SoughtTarget, count: int) -> bool:
        """Whether the text was there less often at any time since the run began, or since it was last waited for."""
        for then in reversed(self._earlier):
            differs = then.frame.digest != look.scene.frame.digest
            if differs and len(places.shown(await Look.of(then), place)) < count:
                return True
            if then.frame is self._awaited.get(place.text):
                break
        return False

    def _remember(self, scene: Scene) -> None:
        if not (self._earlier and self._earlier[-1].frame is scene.frame):
            self._earlier.append(scene)
        if len(self._earlier) > EARLIER_PICTURES:  # A long wait's frames are alike, and the earliest tell the most.
            del self._earlier[EARLIER_PICTURES // 2]


async def _value_by(label: Box, offset: Point | None, look: Look) -> Reading:
    """A whole frame's lines may be remembered from one that looked alike, so the value's own row is read afresh."""

    def among(words: Sequence[Word]) -> Reading:
        if offset:
            return anchors.text_at(words, places.shifted(look, label, offset))
        return anchors.text_after(words, label)

    remembered = among(look.words)
    row = images.widened(remembered.box, remembered.box.height)._replace(x=0, width=look.whole.width)
    try:
        fresh = among(await look.scene.words(row))
    except NotOnScreen:
        return remembered._replace(is_sure=False)
    return fresh._replace(is_sure=fresh.is_sure and fresh.text == remembered.text)


def _is_among(dialog: Dialog, earlier: Sequence[Dialog]) -> bool:
    return any(images.alike(dialog.box, each.box) for each in earlier)


def _same(before: Frame, now: Frame) -> bool:
    comparison = Baseline.from_images([before.jpeg]).compare(now.jpeg)
    return comparison.same or comparison.caret_like
