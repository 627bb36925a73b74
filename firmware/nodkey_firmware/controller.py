"""One turn of the main loop: time, buttons and commands go in; reports, a status and the LED come out."""

import struct

from nodkey_firmware import VERSION, protocol
from nodkey_firmware.hid import Hid
from nodkey_firmware.interlock import WINDOW, Interlock
from nodkey_firmware.player import Player

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import USBDevice

_BLINK_PERIOD_MS = 2_000


class Controller:
    def __init__(self, usb: "USBDevice", serial: str, seed: int) -> None:
        self.interlock = Interlock(seed)
        self.hid = Hid(usb, serial, self.interlock)
        self._player = Player(self.hid, self.interlock)
        self._decoder = protocol.Decoder()
        self._last_disarm = 0
        self._flags = 0
        self._told = (self.interlock.state, self._flags)
        self._blink_ms = 0

    @property
    def led(self) -> bool:
        if self._flags & protocol.STOP_OPEN:
            return self._blink_ms % 100 < 50
        if self.interlock.state == WINDOW:
            return self._blink_ms % 500 < 250
        return self.interlock.armed or self._blink_ms < 50

    def step(self, elapsed_ms: int, arm_down: bool, stop_open: bool, received: bytes) -> bytes:
        """Returns what to send to the companion: a status if it asked, or if there is news."""
        self._blink_ms = (self._blink_ms + elapsed_ms) % _BLINK_PERIOD_MS
        self.interlock.advance(elapsed_ms, arm_down, stop_open)
        self.hid.advance(elapsed_ms)
        if self.hid.failure:
            self.interlock.disarm("fault")
        asked = False
        for frame in self._decoder.feed(received) if received else ():
            asked = asked or frame.kind != protocol.STATUS
            if frame.version == protocol.VERSION:
                self._obey(frame)
        if self.interlock.armed:
            self._player.play()
        self.hid.keep_host_current()

        self._flags = (
            protocol.ARM_HELD * arm_down
            | protocol.STOP_OPEN * stop_open
            | protocol.USB_READY * self.hid.ready
            | protocol.CAPS_LOCK * self.hid.caps_lock
            | protocol.SETTLED * (not self.interlock.armed and self.hid.settled)
            | protocol.DRAINED * (self._player.finished == self._player.accepted)
        )
        told, self._told = self._told, (self.interlock.state, self._flags)
        return self._status() if asked or told != self._told else b""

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
            if self.hid.settled and interlock.arm(frame.epoch, frame.sequence, limit_ms):
                self._player = Player(self.hid, interlock)  # What the last arming left unplayed goes with its player.

    def _status(self) -> bytes:
        interlock, player = self.interlock, self._player
        status = protocol.Status(
            interlock.state,
            protocol.REASONS.index(interlock.reason),
            self._flags,
            interlock.clock_ms,
            player.accepted,
            player.sent,
            player.finished,
            player.started_ms,
            VERSION.encode(),
        )
        return protocol.encode(protocol.STATUS, interlock.epoch, self._last_disarm, protocol.pack_status(status))
