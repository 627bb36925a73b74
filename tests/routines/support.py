"""Drawn screens whose text needs no OCR, and short ways to record and replay on them."""

import cv2
import numpy as np

from nodkey.config import tomlfile
from nodkey.core.actions import Box, Secret, Type, Wait, points
from nodkey.core.frame import Frame
from nodkey.core.planner import Observation, Outcome, PlannerError, Proposal
from nodkey.routines.file import Routine
from nodkey.routines.recorder import SentStep, record_routine
from nodkey.routines.replay import RoutinePlanner
from nodkey.scene.ocr import Target, Word
from nodkey.scene.pointer import Pointer
from nodkey.scene.scenes import Scenes
from nodkey.screen.images import decode, encode

TITLE = ("Accounts payable", 100, 20)
DIALOG = Box(440, 260, 400, 180)
ARROW = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])


class Screens:
    """A letter is 8 pixels wide and 16 high. Text that is joined with ~ is one run to OCR, but separate labels."""

    def __init__(self):
        self._labels, self._frames, self.reads = {}, [], 0

    def show(self, *labels, dialog=(), ink=0, paper=250, icons=(), tooltip=None, pointer=None, tint=None):
        pixels = np.full((720, 1280, 3), paper, np.uint8)
        if dialog:
            labels = [label for label in labels if not DIALOG.contains(label[1:])]
            cv2.rectangle(pixels, DIALOG, (230,) * 3, -1)
            cv2.rectangle(pixels, DIALOG, (40,) * 3, 2)
            labels += [(dialog[0], 460, 290), *((name, 760 - 100 * n, 400) for n, name in enumerate(dialog[1:]))]
        if tooltip:
            box, *lines = tooltip
            labels = [label for label in labels if not box.contains(label[1:])]
            cv2.rectangle(pixels, box, (200,) * 3, -1)
            labels += [(line, box.x + 10, box.y + 10 + 30 * n) for n, line in enumerate(lines)]
        for text, x, y in labels:
            for n, letter in enumerate(text.replace("~", " ")):
                cv2.putText(pixels, letter, (x + 8 * n, y + 12), cv2.FONT_HERSHEY_PLAIN, 0.9, (ink,) * 3)
        for kind, x, y in icons:
            cv2.drawMarker(pixels, (x, y), (0, 0, 0), kind, 16, 2)
        if tint:
            pixels = np.clip(tint(pixels.astype(np.float32)), 0, 255).astype(np.uint8)
        if pointer:
            cv2.fillPoly(pixels, [ARROW + pointer], (0, 0, 0))
            labels = [(_spoilt(text, x, y, pointer), x, y) for text, x, y in labels]
        frame = Frame(encode(pixels), 1280, 720, 0)
        self._frames.append(frame)
        self._labels[frame.digest] = labels
        return frame

    async def read(self, frame, box=None, _search=None):
        self.reads += 1
        return [
            Word(text.replace("~", " "), Box(x, y, 8 * len(text), 16), 0.99)
            for text, x, y in self._labels_in(frame)
            if box is None or Box(*box).contains((x, y))
        ]

    async def target(self, frame, point):
        for text, x, y in self._labels_in(frame):
            for label in text.split("~"):
                if Box(x, y, 8 * len(label), 16).contains(point) and len(label) > 1:
                    return Target(label)
                x += 8 * len(label) + 8
        return Target()

    def _labels_in(self, frame):
        """A frame that the scene has retouched reads as the one that it is most like."""
        if frame.digest not in self._labels:
            frame = min(self._frames, key=lambda each: cv2.norm(decode(each.jpeg), decode(frame.jpeg)))
        return self._labels[frame.digest]


def _spoilt(text, x, y, pointer):
    at = (pointer[0] - x) // 8
    return f"{text[:at]}>{text[at + 1 :]}" if Box(x, y, 8 * len(text), 16).contains(pointer) else text


async def record(reader, steps, parameters=None, title="Test", **options):
    """Each step is a frame and its actions."""

    async def each():
        for number, step in enumerate(steps, 1):
            yield step if isinstance(step, SentStep) else SentStep(number, *step)

    return await record_routine(title, each(), parameters or {}, reader, **options)


class Replay(RoutinePlanner):
    """A planner with no run around it. As the run would, it tells the scenes of each input that goes out."""

    def __init__(self, routine, values, reader, *others, **options):
        self.scenes, self._pending = Scenes(reader), ()
        super().__init__(routine, values, self.scenes, *others, **options)

    async def plan(self, observation):
        for action, outcome in zip(self._pending, observation.outcomes, strict=False):
            if outcome.status == "done" and not isinstance(action, Wait):
                self.scenes.acted(next(reversed(points(action)), None), types=isinstance(action, Type | Secret))
        self._pending = ()
        reply = await super().plan(observation)
        self._pending = reply.actions if isinstance(reply, Proposal) else ()
        return reply


def replay(text, reader, values=None, **options):
    return Replay(tomlfile.parse(text, Routine, "test.toml"), values or {}, reader, **options)


def table(*names, without=(), label="Pay", across=300):
    rows = [[(name, 100, 100 + 24 * n), ("75.50", 220, 100 + 24 * n)] for n, name in enumerate(names)]
    buttons = [(label, across, 100 + 24 * n) for n, name in enumerate(names) if name not in without]
    return [TITLE, *(cell for row in rows for cell in row), *buttons]


async def meets(planner, frame, *statuses, pointer=None):
    """What it does on a screen that stays so: its reply, or why it stopped."""
    outcomes = tuple(each if isinstance(each, Outcome) else Outcome(each) for each in statuses)
    if pointer:
        planner.scenes.pointer = Pointer(pointer)
    try:
        for at in (0, 100):
            reply = await planner.plan(Observation(type(frame)(frame.jpeg, 1280, 720, at), outcomes))
            if not (isinstance(reply, Proposal) and isinstance(reply.actions[0], Wait)):
                return reply
            outcomes = (Outcome("done"),)
    except PlannerError as error:
        return error.message
    raise AssertionError("It waits without end.")


def written(*steps):
    return 'title = "Test"\n' + "".join(f"[[steps]]\n{step}\n" for step in steps)
