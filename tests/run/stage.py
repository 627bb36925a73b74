"""A desktop that shows whatever a test puts on it, and notes what each click and key really met."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from nodkey.core.actions import Box
from nodkey.core.words import Target, Word
from nodkey.sim import keys
from nodkey.sim.computer import DEFAULT_SIZE, Computer, to_pixel

DIALOG = Box(440, 260, 400, 180)
PITCH, HEIGHT = 10, 20  # Of a letter.


class Text(NamedTuple):
    text: str
    x: int
    y: int
    shape: str = "control"

    @property
    def box(self):
        return Box(self.x, self.y, PITCH * len(self.text), HEIGHT)

    @property
    def centre(self):
        return self.box.centre


@dataclass(frozen=True)
class View:
    page: tuple[Text, ...] = ()
    dialog: tuple[Text, ...] = ()

    @property
    def texts(self):
        covered = [text for text in self.page if self.dialog and DIALOG.contains(text.centre)]
        return [text for text in (*self.page, *self.dialog) if text not in covered]

    def at(self, point):
        return next((text for text in self.texts if text.box.contains(point)), None)

    def row_of(self, target):
        among = self.dialog if target in self.dialog else self.texts
        return tuple(text.text for text in among if text.y == target.y and text != target)


class Met(NamedTuple):
    """One click, or one key that went down."""

    what: str | None  # The true label under the pointer, or the character.
    row: tuple[str, ...] = ()
    dialog: str | None = None
    is_click: bool = False


def table(*names, label="Pay", top=100):
    """A row for each name, with an amount and a button."""
    rows = (((name, 100), ("75.50", 300), (label, 900)) for name in names)
    return [Text(text, x, top + 40 * number) for number, row in enumerate(rows) for text, x in row]


class Stage(Computer):
    """It also stands in for OCR, which knows what each frame showed, and gets wrong whatever is in `misread`."""

    def __init__(self, world):
        self.view, self.met, self.misread = View(), [], {}
        self.answers = {}  # For a label or a character, what the program then does.
        self._world, self.shown = world, {}
        self._keyboard, self._pointer = keys.UsKeyboard(), (1200, 680)
        world.desktop = world.reader = self

    @property
    def clicked(self):
        return [each.what for each in self.met if each.is_click]

    def show(self, *texts):
        self.view, self._world.jpeg = View((Text("Accounts payable", 100, 20), *texts)), None

    def open(self, message, *texts):
        texts = texts or (Text("Cancel", 640, 400), Text("Close", 750, 400))
        self.view, self._world.jpeg = replace(self.view, dialog=(Text(message, 460, 280), *texts)), None

    def shut(self):
        self.view, self._world.jpeg = replace(self.view, dialog=()), None

    def leds(self):
        return 0

    def key(self, usage, down):
        character = self._keyboard.key(usage, down)
        if down and usage < keys.FIRST_MODIFIER:
            self._meet(Met(character or keys.key_name(usage)))

    def place(self, x, y):
        self._pointer = to_pixel(x, DEFAULT_SIZE[0]), to_pixel(y, DEFAULT_SIZE[1])

    def button(self, _number, down):
        if not down:
            target = self.view.at(self._pointer)
            self._meet(Met(target and target.text, self.view.row_of(target) if target else (), is_click=True))

    def scroll(self, _wheel, _pan):
        pass

    def _meet(self, met):
        self.met.append(met._replace(dialog=self.view.dialog[0].text if self.view.dialog else None))
        if answer := self.answers.get(met.what):
            answer()

    def picture(self):
        pixels = np.full((*DEFAULT_SIZE[::-1], 3), 250, np.uint8)
        if self.view.dialog:
            cv2.rectangle(pixels, DIALOG, (225,) * 3, -1)
            cv2.rectangle(pixels, DIALOG, (40,) * 3, 2)
        for text in self.view.texts:
            if text.shape == "field":
                cv2.rectangle(pixels, (text.x - 6, text.y - 6, 170, 32), (255,) * 3, -1)
                cv2.rectangle(pixels, (text.x - 6, text.y - 6, 170, 32), (90,) * 3, 1)
            for place, letter in enumerate(text.text):
                cv2.putText(
                    pixels, letter, (text.x + PITCH * place, text.y + 15), cv2.FONT_HERSHEY_PLAIN, 1.1, (0, 0, 0)
                )
        x, y = self._pointer
        cv2.fillPoly(pixels, [np.array([(x, y), (x, y + 14), (x + 9, y + 10)])], (0, 0, 0))
        # A count of what it has met, so that every input shows.
        cv2.putText(pixels, "+-"[len(self.met) % 2] * 3, (1200, 20), cv2.FONT_HERSHEY_PLAIN, 1.1, (0, 0, 0))
        return pixels

    def remember(self, jpeg):
        self.shown[jpeg] = self.view

    def has_shown(self, frame):
        return self.shown.get(frame.jpeg) == self.view

    async def read(self, frame, box=None, _search=None):
        view = self.shown.get(frame.jpeg) or View()  # One that it did not draw has been blacked out.
        texts = (text for text in view.texts if not box or Box(*box).contains(text.centre))
        return tuple(Word(self._as_read(text), text.box, 0.9 if text.text in self.misread else 1) for text in texts)

    async def target(self, frame, point):
        text = self.shown[frame.jpeg].at(point)
        return Target(self._as_read(text), text.shape) if text else Target()

    def _as_read(self, text):
        return self.misread.get(text.text, text.text)

    async def close(self):
        pass
