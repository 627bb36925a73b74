"""One turn of the main loop: time, buttons and commands go in; reports, a status and the LED come out."""

import struct

from nodkey_firmware import VERSION, protocol
from nodkey_firmware.hid import Hid
from nodkey_firmware.interlock import WINDOW, Interlock
from nodkey_firmware.player import Player
from nodkey_firmware.protocol import ARM_HELD, CAPS_LOCK, DRAINED, NUM_LOCK, SETTLED, STOP_OPEN, USB_READY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import USBDevice

# On B0 and B1 chips, MicroPython makes the STOP pin read open for 1 ms after each USB reset (erratum RP2040-E5). That
# disarms like any open reading, but the companion ends a run when it is told of STOP. So until the host has
# configured the board again, it is told only of a reading that lasts this long.
STOP_TOLD_MS = 3

_BLINK_PERIOD_MS = 2_000
_FIRMWARE = VERSION.encode()
_LOCK_FLAGS = (0, NUM_LOCK, CAPS_LOCK, NUM_LOCK | CAPS_LOCK)  # By the two lowest bits of the host's LED report.


class Controller:
    def __init__(self, usb: "USBDevice", serial: str, seed: int) -> None:
        self.interlock = Interlock(seed)
        self.hid = Hid(usb, serial, self.interlock)
        self.led = False
        self._player = Player(self.hid, self.interlock)
        self._decoder = protocol.Decoder()
        self._last_disarm = 0
        self._told_state, self._told_flags = self.interlock.state, 0
        self._blink_ms = 0
        self._stop_ms = -1  # For how long STOP has read open, up to STOP_TOLD_MS.

    def step(self, elapsed_ms: int, arm_down: bool, stop_open: bool, received: bytes) -> bytes:
        """Returns what to send to the companion: a status if it asked, or if there is news."""
        interlock, hid = self.interlock, self.hid
        self._blink_ms = (self._blink_ms + elapsed_ms) % _BLINK_PERIOD_MS
        if hid.was_reset:  # Before STOP is heeded, since the reset may be why it reads open.
            interlock.disarm("usb_reset")
        interlock.advance(elapsed_ms, arm_down, stop_open)
        hid.advance(elapsed_ms)
        if hid.failure:
            interlock.disarm("fault")
        asked = received and self._hear(received)
        player = self._player
        if interlock.armed:
            player.play()
        if not interlock.armed or hid.keyboard.idle_ms:
            hid.keep_host_current()

        flags = _LOCK_FLAGS[hid.leds[0] & 3] | (DRAINED if player.finished == player.accepted else 0)
        if hid.keyboard.configured:
            flags |= USB_READY
        if arm_down:
            flags |= ARM_HELD
        if interlock.armed:
            self.led = True
        else:
            flags |= self._flags_at_rest(elapsed_ms, stop_open)
        if not asked and flags == self._told_flags and interlock.state == self._told_state:
            return b""
        self._told_state, self._told_flags = interlock.state, flags
        return self._status()

    def _flags_at_rest(self, elapsed_ms: int, stop_open: bool) -> int:
        """And the LED, which blinks unless the board is armed."""
        if not stop_open:
            self._stop_ms = -1
        elif self._stop_ms < STOP_TOLD_MS:
            self._stop_ms += elapsed_ms if self._stop_ms >= 0 else 1
        stopped = stop_open and (self.hid.keyboard.configured or self._stop_ms >= STOP_TOLD_MS)
        blink_ms = self._blink_ms
        if stop_open:
            self.led = blink_ms % 100 < 50
        else:
            self.led = blink_ms % 500 < 250 if self.interlock.state == WINDOW else blink_ms < 50
        return STOP_OPEN * stopped | SETTLED * self.hid.is_settled()

    def _hear(self, received: bytes) -> bool:
        """Returns whether a status is wanted."""
        asked = False
        for frame in self._decoder.feed(received):
            asked = asked or frame.kind != protocol.STATUS
            if frame.version == protocol.VERSION:
                self._obey(frame)
        return asked

    def _obey(self, frame: protocol.Frame) -> None:
        interlock = self.interlock
        if frame.kind == protocol.DISARM:
            interlock.disarm("command")
            self._last_disarm = frame.sequence
        elif frame.kind == protocol.HEARTBEAT:
            interlock.heartbeat(frame.epoch, frame.sequence)
        elif frame.kind == protocol.INPUTS and interlock.armed and frame.epoch == interlock.epoch:
            self._player.accept(frame.sequence, protocol.split_records(frame.payload))
        elif frame.kind == protocol.ARM and len(frame.payload) == struct.calcsize(protocol.ARM_PAYLOAD):
            (limit_ms,) = struct.unpack(protocol.ARM_PAYLOAD, frame.payload)
            if self.hid.is_settled() and interlock.arm(frame.epoch, frame.sequence, limit_ms):
                self._player = Player(self.hid, interlock)  # What the last arming left unplayed goes with its player.

    def _status(self) -> bytes:
        interlock, player = self.interlock, self._player
        status = protocol.Status(
            interlock.state,
            protocol.REASONS.index(interlock.reason),
            self._told_flags,
            interlock.clock_ms,
            player.accepted,
            player.sent,
            player.finished,
            player.started_ms,
            _FIRMWARE,
        )
        return protocol.encode(protocol.STATUS, interlock.epoch, self._last_disarm, protocol.pack_status(status))
