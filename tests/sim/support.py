import asyncio
import struct
import time
from contextlib import asynccontextmanager
from string import ascii_lowercase

import pytest

from nodkey.config.tables import CaptureSettings
from nodkey.core.errors import Unavailable
from nodkey.hid.link import Link
from nodkey.hid.link.inputs import POINTER_MAX, PlacePointer, Stroke
from nodkey.screen.capture import Capture, NoPicture
from nodkey.sim.desktop import check_installed
from nodkey.sim.hid_driver import KEYBOARD, POINTER, HidDriver
from tests import needs

CTRL, SHIFT, ALT, SUPER = 1, 2, 4, 8
USAGES = dict(zip(ascii_lowercase + "1234567890\n\x1b\b\t -", range(0x04, 0x2E), strict=True))
USAGES |= {";": 0x33, ".": 0x37, "/": 0x38}
CAPS_LOCK = 0x39

needs_xvfb = needs.program("Xvfb", "xvfb")
needs_mousepad = needs.program("mousepad")
needs_xterm = needs.program("xterm")


def needs_desktop(language="en", dark=False):
    try:
        check_installed(language, dark)
    except Unavailable as missing:
        return pytest.mark.skipif(True, reason=missing.message)
    return pytest.mark.skipif(False, reason="")


def chord_for(character):
    return SHIFT if character.isupper() else 0, USAGES[character.lower()]


def keyboard_report(modifiers=0, *usages):
    return bytes([modifiers, 0, *usages]).ljust(8, b"\0")


def position(x, y, size=(1280, 720)):
    """The middle of a pixel, in the HID range."""
    return tuple(int((at + 0.5) * (POINTER_MAX + 1) / side) for at, side in zip((x, y), size, strict=True))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


async def until(condition, seconds=60):
    """`condition` may be a coroutine function."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := await result if asyncio.iscoroutine(result) else result:
                return result
            await asyncio.sleep(0.02)


def contents(path):
    return path.read_text() if path.exists() else None


class Hands:
    """Works a target with HID reports, and no board."""

    def __init__(self, target):
        self.target, self.driver = target, HidDriver()

    def send(self, interface, report):
        for event in self.driver.decode(interface, report):
            event(self.target)

    def press(self, modifiers, usage):
        self.send(KEYBOARD, keyboard_report(modifiers, usage))
        self.send(KEYBOARD, keyboard_report())

    def type(self, text):
        for character in text:
            self.press(*chord_for(character))

    def point(self, x, y, buttons=0, wheel=0, pan=0):
        self.send(POINTER, struct.pack("<BHHbb", buttons, *position(x, y), wheel, pan))

    def click(self, x, y):
        self.point(x, y, buttons=1)
        self.point(x, y)


class Operator:
    """Commands a board through the real Link, as the companion does."""

    def __init__(self, board):
        self.link = Link(board.port)
        self.beating = True
        self._board = board

    async def __aenter__(self):
        self._tasks = [asyncio.create_task(work) for work in (self.link.run(), self._beat())]
        return self

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def _beat(self):
        while True:
            if self.beating:
                self.link.heartbeat()
            await asyncio.sleep(0.05)

    async def arm(self):
        await until(lambda: self.link.status.usb_ready)
        await self._board.press("arm")
        await until(lambda: self.link.status.window_open)
        await self.link.arm()

    async def send(self, *inputs):
        delivery = await self.link.send(inputs)
        assert delivery.fate == "done", delivery

    async def type(self, text, hold_ms=1, gap_ms=1):
        await self.send(*(Stroke(shift, (usage,), hold_ms, gap_ms) for shift, usage in map(chord_for, text)))

    async def click(self, x, y):
        await self.send(PlacePointer(*position(x, y), buttons=1, gap_ms=10), PlacePointer(*position(x, y), gap_ms=10))


@asynccontextmanager
async def watching(bench):
    capture = Capture(CaptureSettings(kind="external"), bench.capture_socket)
    running = asyncio.create_task(capture.run())
    try:
        yield capture
    finally:
        running.cancel()
        await asyncio.wait([running])


async def fresh(capture):
    """A frame grabbed from now on, or the code of the reason that there is none."""
    try:
        return await capture.next(time.monotonic())
    except NoPicture as fault:
        return fault.code


async def live_frame(capture):
    async with asyncio.timeout(60):
        while isinstance(frame := await fresh(capture), str):
            pass
    return frame
