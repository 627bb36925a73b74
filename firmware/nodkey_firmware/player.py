"""Plays the inputs of one arming, a report at a time, and counts what the host has read."""

import struct
from collections import deque

from nodkey_firmware import protocol
from nodkey_firmware.descriptors import MOUSE, POINTER, REPORT_SIZES
from nodkey_firmware.endpoint import Endpoint
from nodkey_firmware.hid import Hid
from nodkey_firmware.interlock import Interlock

UNREAD_MS = 500
RESUME_MS = 5_000  # For a host that has been asked to wake.


class Player:
    def __init__(self, hid: Hid, interlock: Interlock) -> None:
        self.accepted = 0
        self.sent = 0  # Inputs whose first report the host has read.
        self.finished = 0  # Inputs whose last report it has read.
        self.started_ms = 0  # When it read the first report since the player last ran dry.
        self._hid = hid
        self._interlock = interlock
        self._queue: deque[bytes] = deque((), protocol.QUEUE_RECORDS)  # noqa: RUF037, MicroPython takes no keyword
        self._reports: list[tuple[Endpoint, bytes, int]] = []  # Left of this input: where, report, pause after it.
        self._all_up = bytes(8)  # But for the modifiers that are being held.
        self._first_of_burst = 0
        self._due_ms = 0
        self._patience_ms = UNREAD_MS

    def accept(self, sequence: int, records: list[bytes]) -> None:
        """Queue these records if they are the very next ones, and fit."""
        if sequence != self.accepted or self.accepted + len(records) - self.finished > protocol.QUEUE_RECORDS:
            return
        if self.finished == self.accepted:
            self._first_of_burst = self.accepted
        self._queue.extend(records)
        self.accepted += len(records)

    def play(self) -> None:
        now_ms = self._interlock.clock_ms
        if now_ms < self._due_ms:
            return
        if not self._reports and self._queue:
            self._due_ms = now_ms
            self._begin(self._queue.popleft())
        if not self._reports:
            return
        endpoint, report, _ = self._reports[0]
        if now_ms - self._due_ms >= self._patience_ms or not self._hid.keyboard.configured:
            self._interlock.disarm("host_not_reading")
        elif endpoint.unread is None:
            endpoint.offer(report, self._on_read)

    def _begin(self, record: bytes) -> None:
        kind, hold_ms, gap_ms, report = struct.unpack(protocol.RECORD, record)
        gap_ms -= 1  # The next report spends the gap's last millisecond waiting for its poll.
        self._patience_ms = UNREAD_MS
        keyboard = self._hid.keyboard
        if kind == protocol.STROKE:
            held = bytes([report[0] | self._all_up[0]]) + report[1:] if self._all_up[0] else report
            self._reports = [(keyboard, held, hold_ms), (keyboard, self._all_up, gap_ms)]
        elif kind == protocol.MODIFIERS:
            self._all_up = report[:1] + bytes(7)
            self._reports = [(keyboard, self._all_up, gap_ms)]
        elif kind == protocol.WAKE:
            self._hid.wake_host()  # The report below changes nothing. Once it is read, the host is awake.
            self._reports, self._patience_ms = [(keyboard, self._all_up, gap_ms)], RESUME_MS
        else:
            interface = POINTER if kind == protocol.PLACE else MOUSE
            self._reports = [(self._hid.endpoints[interface], report[: REPORT_SIZES[interface]], gap_ms)]

    def _on_read(self) -> None:
        now_ms = self._interlock.clock_ms
        self._due_ms = now_ms + self._reports.pop(0)[2]
        if self.sent == self._first_of_burst:
            self.started_ms = now_ms
        self.sent = self.finished + 1
        if not self._reports:
            self.finished += 1
