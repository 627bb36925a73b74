import asyncio
import struct
import time
from string import ascii_lowercase

from nodkey.link.inputs import POINTER_MAX
from nodkey.sim.hid_driver import KEYBOARD, POINTER, HidDriver
from tests import needs

CTRL, SHIFT, ALT, SUPER = 1, 2, 4, 8
USAGES = dict(zip(ascii_lowercase + "1234567890\n\x1b\b\t -", range(0x04, 0x2E), strict=True))
USAGES |= {";": 0x33, ".": 0x37, "/": 0x38}
CAPS_LOCK = 0x39

needs_xvfb = needs.program("Xvfb", "xvfb")
needs_mousepad = needs.program("mousepad")
needs_xterm = needs.program("xterm")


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
