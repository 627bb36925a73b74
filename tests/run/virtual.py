"""The whole appliance with no real time: the real link, firmware and drawn desktop on one simulated clock.

Nothing runs in a thread or another process, so a test is the same on any machine. Only OCR is a stand-in.
"""

import asyncio
import functools
import selectors
import time
from contextlib import ExitStack, asynccontextmanager
from itertools import count
from unittest.mock import patch

import httpx2

from nodkey.cli.appliance import appliance
from nodkey.config.settings import Settings
from nodkey.core.actions import Box, parse_action
from nodkey.core.planner import Proposal, Usage
from nodkey.hid.link import client
from nodkey.scene.ocr import Target, Word
from nodkey.scene.pointer import Pointer
from nodkey.screen import images, stream
from nodkey.screen.capture import Capture
from nodkey.sim import builtin, drawing
from nodkey.sim.builtin import BuiltinTarget
from nodkey.sim.hid_driver import HidDriver
from nodkey_firmware import pins
from tests.appliance.rig import Clock, Driver, set_up, until
from tests.hid import virtual
from tests.sharing import shared_app

FRAME_SECONDS = 0.1
SAVE, CLEAR, DELETE, FIELD = (318, 552), (478, 552), (962, 552), (600, 400)
BUTTONS = {"Save": SAVE, "Clear": CLEAR, "Delete": DELETE}


class World(virtual.Rig):
    """It answers as `Bench` does, and stands in for the capture device and OCR."""

    def __init__(self, home):
        self.driver, self.jpeg = HidDriver(), None
        self.desktop = BuiltinTarget(home, clock=lambda: 0)
        self.reader = Reader(self.desktop)
        super().__init__()
        self.turn_us = 2000

    def on_report(self, interface, report):
        super().on_report(interface, report)
        for event in self.driver.decode(interface, report):
            event(self.desktop)
        self.jpeg = None

    async def film(self, capture):
        while True:
            self.jpeg = self.jpeg or images.encode(self.desktop.picture())
            self.reader.remember(self.jpeg)
            capture._receive(stream.StreamPart(self.jpeg, True, time.monotonic()))
            await asyncio.sleep(FRAME_SECONDS)


class Bench:
    def __init__(self, world):
        self.world = world

    async def press(self, button):
        if button == "arm":
            return await self.world.press_arm()
        for grounded in (False, True):
            self.world.switch(pins.STOP, grounded)
            await asyncio.sleep(0.06)
        return None

    async def host(self):
        return {"typed": self.world.driver.typed, "held": self.world.driver.held}

    async def reports(self, start=0):
        return [(0, *report) for report in self.world.reports[start:]]

    async def show_dialog(self, text):
        self.world.desktop.show_dialog(text)
        self.world.jpeg = None


class Reader:
    """Knows what the drawn desktop showed in each frame."""

    def __init__(self, desktop):
        self._desktop, self.shown = desktop, {}
        self.reads_all = False  # Otherwise only the title, the text and any dialog.

    def remember(self, jpeg):
        self.shown[jpeg] = [*self._desktop._dialogs], self._desktop.status, self._field()

    async def target(self, frame, point):
        with patch.multiple(self._desktop, _pointer=point, _dialogs=self._shown_in(frame)[0]):
            return Target(self._desktop._under_pointer() or ("Name" if point == FIELD else None))

    async def read(self, frame, box=None, _search=None):
        dialogs, status, lines = self._shown_in(frame)
        words = [Word("Notes", Box(250, 110, 70, 26), 1), *(() if dialogs else lines)]
        if dialog := next(reversed(dialogs), None):
            words.append(Word(dialog.text, Box(388, 272, 500, 28), 1))
            places = enumerate(dialog.buttons)
            words += [Word(label, Box(*drawing.dialog_button_box(place, 360, 240)), 1) for place, label in places]
        elif self.reads_all:
            words += [Word(label, Box(x - 28, y - 12, 56, 24), 1) for label, (x, y) in BUTTONS.items()]
            words.append(Word(status, Box(250, 612, 10 * len(status), 22), 1))
        return tuple(word for word in words if box is None or Box(*box).contains(word.box.centre))

    def _field(self):
        lines = builtin._wrap(self._desktop.text)[-builtin._ROWS :]
        tops = count(builtin._FIRST_BASELINE - 22, builtin._LINE_HEIGHT)
        boxes = (
            Box(builtin._TEXT_LEFT, top, sum(map(builtin._advance, line)), 28)
            for line, top in zip(lines, tops, strict=False)
        )
        return [Word(line.strip(), box, 1) for line, box in zip(lines, boxes, strict=True) if line.strip()]

    def _shown_in(self, frame):
        return self.shown.get(frame.jpeg) or ([], "Ready", [])

    async def close(self):
        pass


def simulated(test):
    """Runs an async test, which takes the fixture `start`, on the simulated clock."""

    @functools.wraps(test)
    def plain(**arguments):
        world = arguments["start"].world

        class Selector(selectors.SelectSelector):
            def select(self, timeout=None):
                assert world.seconds() < 600, "the test hangs"
                world.pass_time(timeout)
                return []

        class Loop(asyncio.SelectorEventLoop):
            time = staticmethod(world.seconds)

            def run_in_executor(self, _executor, work, *values):
                future = self.create_future()
                try:
                    future.set_result(work(*values))
                except Exception as error:
                    future.set_exception(error)
                return future

        def painted_out(pointer, frame, real=Pointer.painted_out):
            clean = real(pointer, frame)
            world.reader.shown[clean.jpeg] = world.reader.shown.get(frame.jpeg)
            return clean

        with ExitStack() as stack:
            stack.enter_context(patch.object(Pointer, "painted_out", painted_out))
            stack.enter_context(patch.object(time, "monotonic", world.seconds))
            stack.enter_context(patch.object(client, "SerialPort", world.open))
            stack.enter_context(patch("nodkey.hid.board.Link", lambda _: client.Link("", clock=world.seconds)))
            stack.enter_context(patch.object(Capture, "_supervise", lambda capture: world.film(capture)))
            stack.enter_context(patch("nodkey.cli.appliance.Reader", lambda: world.reader))
            stack.enter_context(asyncio.Runner(loop_factory=lambda: Loop(Selector()))).run(test(**arguments))

    return plain


class Start:
    """`async with start(**settings) as rig`, as for the real-time bench."""

    def __init__(self, folder):
        self.world, self.data_dir = World(folder), folder / "data"
        self.data_dir.mkdir()

    @asynccontextmanager
    async def __call__(self, demo_routine=None, **settings):
        clock = Clock()
        async with appliance(Settings.model_validate(settings), self.data_dir, demo_routine, clock) as site:
            tokens = await set_up(site)
            transport = httpx2.ASGITransport(shared_app(site))
            async with Driver(Bench(self.world), "http://127.0.0.1", *tokens, transport=transport) as rig:
                rig.poll_seconds = FRAME_SECONDS
                rig.site, rig.clock, rig.data_dir, rig.desktop = site, clock, self.data_dir, self.world.desktop
                yield rig


class Planner:
    """Stands for a model. The test reads what it was shown, and answers when it likes."""

    usage = Usage()

    def __init__(self, monkeypatch):
        self.shown, self.briefs, self._replies = [], [], asyncio.Queue()
        monkeypatch.setattr("nodkey.run.launch.open_model", self._open)

    async def _open(self, _name, _settings, brief, _seconds):
        self.briefs.append(brief)
        return self

    async def plan(self, observation):
        self.shown.append(observation)
        return await self._replies.get()

    def reply(self, reply):
        self._replies.put_nowait(reply)

    def propose(self, *actions):
        self.reply(Proposal(tuple(map(parse_action, actions))))

    async def asked(self, count):
        await until(lambda: len(self.shown) >= count)
        return self.shown[count - 1]

    async def close(self):
        pass
