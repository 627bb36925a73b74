"""Holds the text that a run has typed or pasted to what the screen shows, until a step commits it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from nodkey.core.actions import Box, InputAction, Key, Type
from nodkey.core.frame import Frame
from nodkey.core.words import rows_of, text_of_row
from nodkey.keyboard import canonical_chord
from nodkey.keyboard.layout import Layout
from nodkey.policy.kinds import presses, text_of
from nodkey.policy.wording import shortened
from nodkey.run.reading.aims import legible
from nodkey.scene.readback import Arrival, read_back
from nodkey.scene.scenes import Scene
from nodkey.screen import images
from nodkey.screen.news import changes

_SECOND_LOOKS = 4  # With no change in what is read. They span a caret's blink, which can pass for a letter.
_MOST_LOOKS = 20
_LOOK_AGAIN_SECONDS = 0.25
_MOST_TEXTS = 12


@dataclass(frozen=True)
class Line:
    """What has been typed in one go, with the screen from before it. Tabs part its fields."""

    text: str = ""
    since: Frame | None = None

    def after(self, actions: Sequence[InputAction], frame: Frame | None, layout: Layout) -> "Line":
        """Any key but Backspace may move the caret into text of which nothing is known."""
        text = self.text
        since = self.since
        for action in actions:
            typed = text_of(action, layout) if text or isinstance(action, Type) else ""
            if isinstance(action, Key) and canonical_chord(action.keys) == "backspace":
                text = text[: -action.repeat]
                continue
            if "\n" in typed or not (text and typed):
                text, since = "", frame
            text += typed.rpartition("\n")[2]
        return Line(text, since)


@dataclass(frozen=True)
class _Checked:
    arrival: Arrival
    line: Line
    read_on: Frame


class UncommittedText:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.line = Line()
        self._checked: list[_Checked] = []
        self._findings: list[str] = []  # What no later look can clear.

    @property
    def typed_at(self) -> Box | None:
        """Where the line that is being typed was last seen."""
        return next((each.arrival.box for each in reversed(self._checked) if each.line is self.line), None)

    def after(self, actions: Sequence[InputAction], frame: Frame | None) -> Line:
        return self.line.after(actions, frame, self._layout)

    def sent(self, actions: Sequence[InputAction], frame: Frame | None, committed: bool) -> None:
        """`actions` are what is known to have gone out, and `frame` is the screen that they met."""
        line = self.after(actions, frame)
        if committed:
            self._checked = []
            self._findings = []
        elif line.since is self.line.since:  # The line goes on, and is read again.
            self._checked = [each for each in self._checked if each.line is not self.line]
        elif not any(map(presses, actions)):  # Keys may edit the line. What was right is the proposer's to change.
            self._checked = [each for each in self._checked if each.line is not self.line or _doubt(each.arrival)]
        self.line = line

    def note(self, arrivals: Sequence[Arrival], frame: Frame) -> None:
        """Keeps these for the step that commits them, in place of what stood there."""
        places = [arrival.box for arrival in arrivals if arrival.box]
        kept = (each for each in self._checked if not _touches(each.arrival.box, places))
        self._checked = [*kept, *(_Checked(arrival, self.line, frame) for arrival in arrivals)][-_MOST_TEXTS:]

    def note_finding(self, finding: str) -> None:
        self._findings.append(finding)

    async def note_paste(self, scene: Scene) -> None:
        words = [word for box in scene.changed for word in await legible(scene, images.widened(box, 8))]
        text = " ".join(map(text_of_row, rows_of(words)))
        unread = "What was pasted cannot be read, so check it in the picture"
        self.note_finding(f'What was pasted reads "{shortened(text)}"' if text else unread)

    async def doubts(self, scene: Scene, moving: Sequence[Box]) -> tuple[str, ...]:
        """Why a step that may commit the text needs a card of its own. A program may have changed it since."""
        found = [_doubt(await _as_it_stands(each, scene, moving)) for each in self._checked]
        return tuple(dict.fromkeys(filter(None, (*found, *self._findings))))


async def read_line(
    line: Line,
    scene: Scene,
    moving: Sequence[Box],
    look_again: Callable[[], Awaitable[Frame]] | None = None,
    to_commit: bool = False,
) -> list[Arrival]:
    """Each field of the line. With `look_again`, a slow program is given time to show them."""
    wanting = ("nowhere", "differs", "runs on", "not yet") if to_commit else ("nowhere",)
    met = [await _arrivals(line, scene, moving)]
    while look_again and any(each.fate in wanting for each in met[-1]) and len(met) < _MOST_LOOKS:
        if met.count(met[-1]) > _SECOND_LOOKS:
            break
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        met.append(await _arrivals(line, scene.at(await look_again()), moving))
    return met[-1]


def doubts_of(arrivals: Sequence[Arrival]) -> str:
    return ". ".join(filter(None, map(_doubt, arrivals)))


async def _arrivals(line: Line, scene: Scene, moving: Sequence[Box]) -> list[Arrival]:
    if not (line.text.strip() and line.since):
        return []
    changed = await asyncio.to_thread(changes, line.since, scene.frame, moving)
    *left, last = (piece.strip() for piece in re.split("[\t•]", line.text))  # A secret stands as a dot.
    arrivals = [await read_back(piece, scene, scene.at(line.since), changed, False) for piece in left if piece]
    # A field that has been left may show a formula's result, or be out of sight.
    arrivals = [replace(each, fate="unseen") if each.fate == "nowhere" else each for each in arrivals]
    return [*arrivals, await read_back(last, scene, scene.at(line.since), changed, True)] if last else arrivals


async def _as_it_stands(checked: _Checked, scene: Scene, moving: Sequence[Box]) -> Arrival:
    """Text that has gone out of sight stays as it was last read."""
    was = checked.arrival
    assert checked.line.since
    changed = await asyncio.to_thread(changes, checked.read_on if was.box else checked.line.since, scene.frame, moving)
    if was.box and not _touches(images.widened(was.box, was.box.height // 2), changed):
        return was
    now = await read_back(was.text, scene, scene.at(checked.line.since), [was.box] if was.box else changed, False)
    return now if now.box else was


def _touches(box: Box | None, others: Sequence[Box]) -> bool:
    return box is not None and any(images.overlap(images.widened(box, -2), other) for other in others)


def _doubt(arrival: Arrival) -> str:
    typed = shortened(arrival.text)
    if arrival.fate == "nowhere":
        return f'"{typed}" was typed, and cannot be found on the screen'
    wrong = arrival.fate in ("differs", "runs on")
    return f'"{typed}" was typed, but the screen reads "{shortened(arrival.read)}"' if wrong else ""
