"""Holds the text that a run has typed or pasted to what the screen shows, until a step commits it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from nodkey.core.actions import Box, InputAction, Key, Type
from nodkey.core.frame import Frame
from nodkey.core.words import rows_of, text_of_row
from nodkey.keyboard import canonical_chord
from nodkey.keyboard.layout import Layout
from nodkey.policy.kinds import CARET_KEYS, presses, text_of
from nodkey.policy.wording import shortened
from nodkey.run.reading.aims import legible
from nodkey.scene.readback import AMISS, Arrival, Fate, read_again, read_fields
from nodkey.scene.scenes import Scene
from nodkey.screen import images
from nodkey.screen.difference import TILE
from nodkey.screen.news import changes

_SECOND_LOOKS = 4  # With no change in what is read. They span a caret's blink, which can pass for a letter.
_PATIENCE_SECONDS = 6  # For all the looks. A page of text can take that long to read once.
_LOOK_AGAIN_SECONDS = 0.25
_MOST_TEXTS = 12  # That are read again before a commit. One that is amiss is kept in any case.
_LEAVE_A_FIELD = {*CARET_KEYS, "shift+tab"}
UNREAD_PASTE = "What was pasted cannot be read, so check it in the picture"

LookAgain = Callable[[], Awaitable[Frame]]


@dataclass(frozen=True)
class Line:
    """What has been typed since the last click or Enter, with the screen from before it. Tabs part its fields."""

    text: str = ""
    since: Frame | None = None

    def after(self, action: InputAction, frame: Frame | None, layout: Layout) -> "Line":
        chord = canonical_chord(action.keys) if isinstance(action, Key) else ""
        if isinstance(action, Key) and chord == "backspace" and "\t" not in self.text[-action.repeat :]:
            return replace(self, text=self.text[: -action.repeat])
        typed = "\t" if chord in _LEAVE_A_FIELD else text_of(action, layout)
        if self.text and typed and "\n" not in typed:
            return replace(self, text=self.text + typed)
        return Line(typed.rpartition("\n")[2] if isinstance(action, Type) else "", frame)  # A lone key is a shortcut.


@dataclass(frozen=True)
class _Checked:
    arrival: Arrival
    since: Frame
    read_on: Frame
    was_shown: bool = False  # The owner has seen its doubt, on a step that may not have been the one to commit it.


class UncommittedText:
    def __init__(self, layout: Layout, quotable: Callable[[str], str]) -> None:
        """`quotable` gives a text from the screen, or a mark in its place if it is like a secret."""
        self._layout = layout
        self._quotable = quotable
        self._line = Line()
        self._line_is_read = True
        self._checked: list[_Checked] = []
        self._pasted_on: Frame | None = None  # Until what was pasted has been read.
        self._findings: list[str] = []  # What no later look can clear.
        self.pasted: tuple[str, ...] = ()  # What each paste has brought, which the step that commits it must show.
        self.on_read: Callable[[Line, Sequence[Arrival]], None] = lambda line, arrivals: None

    @property
    def line(self) -> Line:
        return self._line

    @property
    def typed_at(self) -> Box | None:
        """Where the line that is being typed was last seen."""
        return next((each.arrival.box for each in reversed(self._checked) if each.since is self._line.since), None)

    def after(self, actions: Sequence[InputAction], frame: Frame | None) -> Line:
        line = self._line
        for action in actions:
            line = line.after(action, frame, self._layout)
        return line

    def sent(self, actions: Sequence[InputAction], frame: Frame | None, pasted: bool) -> None:
        """`actions` are what is known to have gone out, and `frame` is the screen that they met."""
        if not any(map(presses, actions)):  # Keys may edit the line. What was right is the proposer's to change.
            self._checked = [
                each for each in self._checked if each.since is not self._line.since or each.arrival.is_amiss
            ]
        self._line = self.after(actions, frame)
        self._line_is_read = False
        self._pasted_on = frame if pasted else self._pasted_on

    def committed(self, surely: bool) -> None:
        """A step has gone out that may have committed the text, on a card that showed any doubt."""
        self._checked = [
            replace(each, was_shown=True) for each in self._checked if each.arrival.is_amiss and not surely
        ]
        self._findings = []
        self.pasted = ()

    async def read(
        self, line: Line, scene: Scene, moving: Sequence[Box], look_again: LookAgain | None, wanting: Sequence[Fate]
    ) -> list[Arrival]:
        """Each field of the line. With `look_again`, these fates are not taken for final at once."""
        patient_until = time.monotonic() + _PATIENCE_SECONDS
        met = [await self._arrivals(line, scene, moving)]
        while look_again and any(each.fate in wanting for each in met[-1]):
            if met.count(met[-1]) > _SECOND_LOOKS or time.monotonic() > patient_until:
                break
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
            met.append(await self._arrivals(line, scene.at(await look_again()), moving))
        self.on_read(line, met[-1])
        return met[-1]

    async def catch_up(self, scene: Scene, moving: Sequence[Box], look_again: LookAgain | None = None) -> str:
        """Reads what has been typed or pasted and not yet read. Returns what is amiss with it, if anything."""
        if self._pasted_on:
            changed = await asyncio.to_thread(changes, self._pasted_on, scene.frame, moving)
            words = [word for box in changed for word in await legible(scene, images.widened(box, TILE))]
            text = " ".join(self._quotable(text_of_row(row)) for row in rows_of(words))
            self.pasted += (f'What was pasted reads "{shortened(text)}"' if text else UNREAD_PASTE,)
            self._pasted_on = None
        if self._line_is_read:
            return ""
        return self.note(await self.read(self._line, scene, moving, look_again, wanting=AMISS), scene.frame)

    def note(self, arrivals: Sequence[Arrival], frame: Frame) -> str:
        """Keeps the line's fields for the step that commits them, in place of what stood there."""
        places = [arrival.box for arrival in arrivals if arrival.box]
        kept = [each for each in self._checked if not _touches(each.arrival.box, places)]
        new = [_Checked(arrival, self._line.since or frame, frame) for arrival in arrivals]
        texts = [*kept, *new]
        self._checked = [*(each for each in texts[:-_MOST_TEXTS] if each.arrival.is_amiss), *texts[-_MOST_TEXTS:]]
        self._line_is_read = True
        if any(arrival.is_amiss for arrival in arrivals):  # What is typed next mends a line that is not the one typed.
            self._line = Line()
        return self.doubts_of(arrivals)

    def note_finding(self, finding: str) -> None:
        self._findings.append(finding)

    async def doubts(self, scene: Scene, moving: Sequence[Box]) -> tuple[str, ...]:
        """Why a step that may commit the text needs a card of its own. A program may have changed it since."""
        found = [self.doubts_of([await _as_it_stands(each, scene, moving)]) for each in self._checked]
        return tuple(dict.fromkeys(filter(None, (*found, *self._findings))))

    def doubts_of(self, arrivals: Sequence[Arrival]) -> str:
        return ". ".join(
            f'"{shortened(each.text)}" was typed, but the screen reads "{shortened(self._quotable(each.read))}"'
            if each.box
            else f'"{shortened(each.text)}" was typed, and cannot be found on the screen'
            for each in arrivals
            if each.is_amiss
        )

    async def _arrivals(self, line: Line, scene: Scene, moving: Sequence[Box]) -> list[Arrival]:
        """A piece that has mended an earlier text stands in the midst of that one, and is judged by it."""
        if not (line.text.strip() and line.since):
            return []
        arrivals = await read_fields(line.text, scene, line.since, moving)
        for earlier in self._checked:
            if earlier.arrival.is_amiss and (now := await _as_it_stands(earlier, scene, moving)).fate == "shown":
                arrivals = [
                    now if each.is_amiss and each.box and _touches(now.box, [each.box]) else each for each in arrivals
                ]
        return arrivals


async def _as_it_stands(checked: _Checked, scene: Scene, moving: Sequence[Box]) -> Arrival:
    """Text that has gone out of sight stays as it was last read, until the owner has been told of it."""
    now = await read_again(checked.arrival, scene, checked.since, checked.read_on, moving)
    if checked.was_shown:
        return now if now.fate == "shown" or now.read == checked.arrival.read else replace(now, fate="unseen")
    return now if now.box else checked.arrival


def _touches(box: Box | None, others: Sequence[Box]) -> bool:
    return box is not None and any(images.overlap(images.widened(box, -2), other) for other in others)
