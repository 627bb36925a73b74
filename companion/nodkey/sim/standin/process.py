"""The board as a process: a real clock, a pty for its UART, and a socket for USB and the switches."""

import os
import select
import sys
import time

from . import wire
from .chip import Machine, Reset, Time
from .usb_device import USBDevice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SYNC_MS = 60
_BUSY_FOR_MS = 200  # After a report the firmware turns every millisecond; at rest, once in _REST_MS.
_REST_MS = 10
_BYTES_PER_ERROR = 1_000

# The wall clock can jump, and the two interpreters have no steady one in common.
_time: "Any" = time
_now_ms = _time.ticks_ms if sys.implementation.name == "micropython" else lambda: _time.monotonic_ns() // 1_000_000


class World:
    def __init__(self, socket: int, pty: int) -> None:
        self.grounded: set[int] = set()
        self.received = b""
        self.usb = USBDevice(self._send)
        self.machine = Machine(self)
        self._socket = open(socket, "r+b", 0)
        self._pty = open(pty, "r+b", 0)
        self._poller = select.poll()
        self._poller.register(self._socket, select.POLLIN)
        self._poller.register(self._pty, select.POLLIN)
        self._unfinished = b""
        self._fault = b""
        self._syncs: list[int] = []
        self._busy_until = 0

    def now_ms(self) -> int:
        return int(_now_ms())

    def transmit(self, data: bytes) -> None:
        self._pty.write(self._through_wire(data))

    def pause(self) -> None:
        """Return when there is something new for the firmware to see."""
        now = self.now_ms()
        if self.usb.run_task(now):
            self._busy_until = now + _BUSY_FOR_MS
            wait_ms = 0
        else:
            wait_ms = 0 if self.received else 1 if now < self._busy_until else _REST_MS
        if self.machine.watchdog:  # The main loop has begun.
            self.machine.watchdog.count(wait_ms)  # Not real time: a busy computer is no fault of the firmware.
            self._answer_syncs(now)
        if self._poller.poll(wait_ms):
            self._read_socket()
            self.received += self._through_wire(self._pty.read(1024) or b"")

    def _answer_syncs(self, now: int) -> None:
        # Each entry is 0 until the firmware has had one turn, then its deadline, then -1 for one more turn.
        while self._syncs and self._syncs[0] < 0:
            self._syncs.pop(0)
            self._send(wire.SYNCED, b"")
        self._syncs = [now + _SYNC_MS if not due else -1 if due <= now else due for due in self._syncs]

    def _read_socket(self) -> None:
        data = self._socket.read(1024)
        if data == b"":
            raise Reset  # The parent has gone.
        messages, self._unfinished = wire.unpack(self._unfinished + (data or b""))
        for kind, body in messages:
            if kind == wire.SWITCH:
                (self.grounded.add if body[1] else self.grounded.discard)(body[0])
            elif kind == wire.UART_FAULT:
                self._fault = body
            elif kind == wire.SYNC:
                self._syncs.append(0)
            else:
                self.usb.receive(kind, body)

    def _send(self, kind: int, body: bytes) -> None:
        self._socket.write(wire.pack(kind, body))

    def _through_wire(self, data: bytes) -> bytes:
        if self._fault == b"noise":
            place = int.from_bytes(os.urandom(2), "little") % _BYTES_PER_ERROR
            if place < len(data):
                return data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :]
        return b"" if self._fault == b"cut" else data


def boot(socket: int, pty: int) -> None:
    """Do as a Pico does at power-up, with the current folder for its filesystem."""
    world = World(socket, pty)
    modules: Any = sys.modules
    modules["machine"], modules["time"] = world.machine, Time(world)
    scope = {"__name__": "__main__"}
    for name in ("boot.py", "main.py"):
        with open(name) as script:
            exec(script.read(), scope)
