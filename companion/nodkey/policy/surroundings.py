"""Follows a run's screen and keys from step to step, and reads what the next step will meet."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from nodkey.actions import Box, Click, InputAction, Point, points
from nodkey.ahead import Ahead
from nodkey.errors import Unavailable
from nodkey.keyboard.layout import Layout
from nodkey.policy import expectations, menu_bars
from nodkey.policy.context import Context, Teacher
from nodkey.policy.kinds import commits, presses, text_of
from nodkey.policy.labels import meaning
from nodkey.policy.line import Line
from nodkey.policy.popups import CONFIRMING, Popup
from nodkey.screen import images
from nodkey.screen.frame import Frame
from nodkey.screen.ocr import Reader, Target, Word
from nodkey.screen.openings import Openings
from nodkey.screen.words import EDITED, FIELDS

_ADDRESS_BAR_SHARE = 0.15  # Of the height. A field above this is the browser's, and not part of a form.
_FIELD_REACH = 36  # From a click in a field to its top or bottom, up to 1080 lines.
_ROW_REACH = 16  # The same in a menu bar.


@dataclass(frozen=True)
class Reading:
    target: Target
    context: Context
    unmet: str = ""  # How the screen differs from what the step expects, if it does.
    foreseen: bool = True  # Nothing has opened since the last step, unless this one expects what is in it.


class Surroundings:
    def __init__(
        self,
        reader: Reader,
        openings: Openings,
        layout: Layout,
        lessons: Mapping[str, Teacher],
        redact: Callable[[str], str],
    ) -> None:
        self.openings = openings
        self._reader = reader
        self._redact = redact
        self._context = Context(layout, lessons=lessons)
        self._field: Point | None = None  # Clicked, and not yet submitted.
        self._keys_were_taken = False  # Since the last click.
        self._pointer: Point | None = None
        self._target = Ahead(self.target)

    def read_ahead(self, action: InputAction, frame: Frame) -> None:
        """Starts on the label while the screen is still being compared."""
        if presses(action):
            self._target.begin(action, frame)

    async def read(self, actions: Sequence[InputAction], frame: Frame | None, dragging: bool) -> Reading:
        if frame is None:
            return Reading(Target(), self._context, "There is no picture to find it in." * bool(actions[0].expect))
        first = actions[0]
        target = await self._target.result(first, frame) if presses(first) or dragging or first.expect else Target()
        unmet, foreseen = await self._expectation(first, frame, target)
        target = graver(target if unmet else _without_icon(target, first), first)
        popup = await self._popup(actions, frame, target)
        context = replace(self.context_for(first, target), popup=popup, takes_text=self.openings.typed_into)
        x, y = self._field or (0, 0)
        in_a_form = y > _ADDRESS_BAR_SHARE * frame.height and not (popup or points(first))
        if in_a_form and context.line.edited(actions, context.layout)[1]:
            form = await self._words(frame, Box(x - frame.width // 3, y, 2 * frame.width // 3, frame.height))
            context = replace(context, form=tuple(word.text for word in form))
        return Reading(target, context, unmet, foreseen)

    async def target(self, action: InputAction, frame: Frame) -> Target:
        """For a drag, what is under both ends: a file dropped on the bin is deleted."""
        ends = [
            await self._reader.target(frame, end) for end in dict.fromkeys(points(action)[:1] + points(action)[-1:])
        ]
        label = self._redact(" → ".join(end.text for end in ends if end.text))
        if not ends:
            return Target()
        is_title = isinstance(action, Click) and await self._is_menu_title(ends[0], frame, (action.x, action.y))
        return Target(label or None, "menu" if is_title else ends[0].shape)

    async def _is_menu_title(self, target: Target, frame: Frame, point: Point) -> bool:
        if target.shape != "control" or not target.text or " " in target.text or meaning(target.text).harmless:
            return False
        reach = round(_ROW_REACH * max(frame.height / 1080, 1))
        return menu_bars.is_title(await self._words(frame, Box(0, point[1] - reach, frame.width, 2 * reach)), point)

    def context_for(self, action: InputAction, target: Target, after: Context | None = None) -> Context:
        """A click on a field starts another line. Any other may leave the keys where they were."""
        context = after or self._context
        return replace(context, line=Line()) if isinstance(action, Click) and target.shape in EDITED else context

    def sent(self, actions: Sequence[InputAction], reading: Reading, whole: bool) -> None:
        layout, first = self._context.layout, actions[0]
        line, entered = reading.context.line.edited(actions, layout)
        self._context = replace(self._context, line=line if whole else Line(" ".join([*entered, line.text])))
        typed = any(text_of(action, layout).strip() for action in actions)
        self._pointer = next(reversed(points(first)), self._pointer)
        if presses(first):
            self._field = points(first)[0] if reading.target.shape in FIELDS else None
            self._keys_were_taken = False
        if entered:
            self._field = None
        self._keys_were_taken |= typed
        if typed and whole:
            self.openings.note_typing()
        # What takes a line and its Enter, with nothing at stake, is a document or is about to close.
        popup = reading.context.popup
        if whole and any(entered) and popup and not (popup.asks or popup.is_menu or popup.weighty_choices()):
            self.openings.note_window()

    async def _popup(self, actions: Sequence[InputAction], frame: Frame, target: Target) -> Popup | None:
        # A move or a scroll leaves a menu open, so it is the keys after it that count.
        first, box = next((each for each in actions if presses(each) or not points(each)), None), self.openings.top
        if first is None or (points(first) and box and not box.contains(points(first)[0])):
            return None
        if box is None:
            return await self._question_that_was_there(first, frame, target)
        if points(first) and meaning(target.text or "").harmless and len(actions) == 1:
            return None  # Reading takes time, and nothing in it would matter.
        popup = await asyncio.to_thread(Popup.of, box, await self._words(frame, box), frame.width)
        if popup is None:
            self.openings.note_window()
        return popup

    async def _question_that_was_there(self, first: InputAction, frame: Frame, target: Target) -> Popup | None:
        """One from before the run was never seen to open. It stands in the middle, and asks about a consequence."""
        agrees = CONFIRMING in meaning(target.text or "").consequences
        if not (
            agrees or (commits(first) and not self._keys_were_taken and text_of(first, self._context.layout).isspace())
        ):
            return None
        middle = Box(frame.width // 4, frame.height // 4, frame.width // 2, frame.height // 2)
        popup = await asyncio.to_thread(Popup.of, middle, await self._words(frame, middle), frame.width)
        return popup if popup and popup.asks and (agrees or meaning(popup.quote).consequences) else None

    async def _expectation(self, action: InputAction, frame: Frame, target: Target) -> tuple[str, bool]:
        """How it is unmet, if it is, and whether the action foresees all that has opened."""
        new = self.openings.new
        if new and not points(action) and self._hangs_from_the_field(new, frame):
            new = None
        if action.expect is None:
            return "", new is None
        if points(action):
            point = points(action)[0]
            return await self._unmet_label(action.expect, frame, point, target), new is None or new.contains(point)
        if new and await self._shows(action.expect, frame, new):
            return "", True
        shown = await self._shows(action.expect, frame, Box(0, 0, frame.width, frame.height))
        return "" if shown else "That text cannot be read on the screen.", new is None

    def _hangs_from_the_field(self, box: Box, frame: Frame) -> bool:
        """Suggestions have the field that was clicked as their first row, or lie right below it."""
        if self._field is None:
            return False
        x, y = self._field
        return box.x <= x < box.x + box.width and abs(box.y - y) <= _FIELD_REACH * max(frame.height / 1080, 1)

    async def _unmet_label(self, expected: str, frame: Frame, point: Point, target: Target) -> str:
        label, (x, y) = (target.text or "").partition(" → ")[0], point
        if label and expectations.is_label(expected, label):
            return ""
        if target.shape in FIELDS:  # It may be known by its caption, its hint or what it holds.
            around = await self._words(frame, Box(x - 400, y - 56, 800, 76))
            if expectations.is_among(expected, " ".join([label, *(word.text for word in around)])):
                return ""
        beside = await self._words(frame, Box(x - 200, y - 20, 400, 40))
        names = [word for word in beside if images.widened(word.box, 12).contains(point)]
        if not label and all(len(word.text) < 2 for word in beside):  # An icon that stands alone, above its name.
            below = await self._words(frame, Box(x - 100, y, 200, 64))
            names += [word for word in below if abs(word.box.centre[0] - x) <= 24]
        if any(
            expectations.is_label(expected, word.text, expectations.touches(self._pointer, word.box)) for word in names
        ):
            return ""
        if not label:
            left = await self._words(frame, Box(x - 400, y - 20, 400, 40))
            caption = max(left, key=lambda word: word.box.x).text if left else ""
            if caption.endswith((":", "：")) and expectations.is_label(expected, caption):
                return ""
            return "No label can be read there, as on an icon. Send it again without `expect`."
        return f'The label there reads "{label}". If the pointer hides a letter of it, move the pointer away first.'

    async def _shows(self, text: str, frame: Frame, box: Box) -> bool:
        return expectations.is_in(text, " ".join(word.text for word in await self._words(frame, box)))

    async def _words(self, frame: Frame, box: Box) -> list[Word]:
        try:
            words = await self._reader.read(frame, images.clip(box, frame.width, frame.height))
        except Unavailable:  # What cannot be read is unknown, and meets no expectation.
            return []
        return [replace(word, text=self._redact(word.text)) for word in words]


def _without_icon(target: Target, action: InputAction) -> Target:
    """An icon may be read as a letter or a digit, as in "4 Save". The expectation has been met without it."""
    icon, _, rest = (target.text or "").partition(" ")
    stray = len(icon) == 1 and icon.isalnum() and action.expect and expectations.is_label(action.expect, rest)
    hides_nothing = stray and set(meaning(f"{icon} {rest}").consequences) <= set(meaning(rest).consequences)
    return replace(target, text=rest) if hides_nothing else target


def graver(target: Target, action: InputAction) -> Target:
    """OCR may slip on the very word that has the consequence. What the proposer expects can only add to the risk."""
    read, expected = target.text or "", (action.expect or "").rstrip(". …")
    if not (points(action) and meaning(expected).consequences) or meaning(read).consequences:
        return target
    # Dots promise a dialog, and so lower the risk. Only the screen can vouch for them.
    return replace(target, text=expected + "..." * read.endswith(("..", "…")))
