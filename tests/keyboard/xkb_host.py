"""A Linux desktop as libxkbcommon models it. It is fed key events by Linux key code, as a compositor feeds it."""

import ctypes
import ctypes.util
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_void_p
from functools import cache

import pytest

from nodkey.sim.keys import CAPS_LOCK, FIRST_MODIFIER, LINUX_CODES

LIBRARY = ctypes.util.find_library("xkbcommon")
needs_xkb = pytest.mark.skipif(not LIBRARY, reason="needs: sudo apt-get install libxkbcommon0 xkb-data libx11-data")

EVDEV_OFFSET = 8
NOTHING, COMPOSING, COMPOSED = 0, 1, 2
LOCK_MASK = 2
SIGNATURES = {
    "context_new": (c_void_p, c_int),
    "keymap_new_from_names": (c_void_p, c_void_p, c_char_p * 5, c_int),
    "state_new": (c_void_p, c_void_p),
    "state_unref": (None, c_void_p),
    "state_update_key": (c_int, c_void_p, c_uint32, c_int),
    "state_update_mask": (c_int, c_void_p, *[c_uint32] * 6),
    "state_key_get_one_sym": (c_uint32, c_void_p, c_uint32),
    "state_key_get_utf8": (c_int, c_void_p, c_uint32, c_char_p, c_size_t),
    "state_led_name_is_active": (c_int, c_void_p, c_char_p),
    "compose_table_new_from_locale": (c_void_p, c_void_p, c_char_p, c_int),
    "compose_state_new": (c_void_p, c_void_p, c_int),
    "compose_state_feed": (c_int, c_void_p, c_uint32),
    "compose_state_reset": (None, c_void_p),
    "compose_state_get_status": (c_int, c_void_p),
    "compose_state_get_utf8": (c_int, c_void_p, c_char_p, c_size_t),
}


@cache
def xkb(name):
    function = getattr(ctypes.CDLL(LIBRARY), f"xkb_{name}")
    function.restype, *function.argtypes = SIGNATURES[name]
    return function


@cache
def compose_table():
    return xkb("compose_table_new_from_locale")(xkb("context_new")(0), b"en_US.UTF-8", 0)


class XkbHost:
    def __init__(self, layout):
        name, _, variant = layout.removesuffix(")").partition("(")
        names = (c_char_p * 5)(b"evdev", b"pc105", name.encode(), variant.encode(), b"")
        self.keymap = xkb("keymap_new_from_names")(xkb("context_new")(0), names, 0)
        self.composer = xkb("compose_state_new")(compose_table(), 0)
        assert self.keymap

    def read(self, reports, caps_lock=False):
        """The text that a program gets. Fails if anything is left down, half composed or switched."""
        state = xkb("state_new")(self.keymap)
        xkb("state_update_mask")(state, 0, 0, LOCK_MASK * caps_lock, 0, 0, 0)
        xkb("compose_state_reset")(self.composer)
        text, down = "", []
        for report in reports:
            now = [FIRST_MODIFIER + bit for bit in range(8) if report[0] >> bit & 1] + list(report[2:].strip(b"\0"))
            for usage in dict.fromkeys(down + now):
                if (usage in now) != (usage in down):
                    code = LINUX_CODES[usage] + EVDEV_OFFSET
                    if usage in now and usage < FIRST_MODIFIER:
                        text += self.press(state, code)
                    xkb("state_update_key")(state, code, usage in now)
            down = now
        locked = xkb("state_led_name_is_active")(state, b"Caps Lock")
        xkb("state_unref")(state)
        assert not down
        assert locked == caps_lock, f"usage {CAPS_LOCK:#x} left the lock switched"
        assert xkb("compose_state_get_status")(self.composer) != COMPOSING
        return text.replace("\r", "\n")

    def press(self, state, code):
        buffer = ctypes.create_string_buffer(64)
        accepted = xkb("compose_state_feed")(self.composer, xkb("state_key_get_one_sym")(state, code))
        status = xkb("compose_state_get_status")(self.composer) if accepted else NOTHING
        if status == COMPOSED:
            xkb("compose_state_get_utf8")(self.composer, buffer, len(buffer))
        elif status == NOTHING:
            xkb("state_key_get_utf8")(state, code, buffer, len(buffer))
        return buffer.value.decode()
