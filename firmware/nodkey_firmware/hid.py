"""The USB device: the host's requests, and the withdrawal of a report that it has not read or has lost."""

import struct

from nodkey_firmware import descriptors
from nodkey_firmware.endpoint import Endpoint
from nodkey_firmware.interlock import Interlock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from machine import USBDevice

# A submitted report cannot be cancelled, except by leaving the bus. A host that is polling reads it well within this.
WITHDRAW_AFTER_MS = 100
OFF_BUS_MS = 250

_TO_ENDPOINT = 0x02  # The bmRequestType that sets or clears a halt.

# (bmRequestType, bRequest), from USB 2.0 section 9.4 and HID 1.11 sections 7.1 and 7.2.
_SET_INTERFACE = (0x01, 11)
_GET_DESCRIPTOR = (0x81, 6)
_GET_REPORT = (0xA1, 1)
_GET_IDLE = (0xA1, 2)
_GET_PROTOCOL = (0xA1, 3)
_SET_REPORT = (0x21, 9)
_SET_IDLE = (0x21, 10)
_SET_PROTOCOL = (0x21, 11)

# Their wValue.
_HID_DESCRIPTOR = 0x2100
_REPORT_DESCRIPTOR = 0x2200
_INPUT_REPORT = 0x0100
_OUTPUT_REPORT = 0x0200

_SETUP_STAGE = 1
_IDLE_UNIT_MS = 4


class Hid:
    def __init__(self, usb: "USBDevice", serial: str, interlock: Interlock) -> None:
        self.endpoints = [Endpoint(usb, interface, interlock) for interface in descriptors.INTERFACES]
        self.failure: Exception | None = None
        self.keyboard = self.endpoints[descriptors.KEYBOARD]
        self.leds = bytearray(1)
        self.was_reset = False
        self._usb = usb
        self._interlock = interlock
        self._off_bus_ms = 0
        usb.config(
            descriptors.DEVICE,
            descriptors.CONFIGURATION,
            [None, descriptors.MANUFACTURER, descriptors.PRODUCT, serial],
            self._guarded(self._on_open),
            self._guarded(self._on_reset),
            self._guarded(self._on_control),
            self._guarded(self._on_transfer),
        )
        usb.active(True)

    def is_settled(self) -> bool:
        for endpoint in self.endpoints:  # noqa: SIM110, a generator would cost the chip three times as much
            if endpoint.holding or endpoint.input_unread:
                return False
        return True

    def wake_host(self) -> None:
        self._usb.remote_wakeup()

    def advance(self, elapsed_ms: int) -> None:
        """Take in what the callbacks have noted."""
        if self._off_bus_ms:
            self._off_bus_ms = max(self._off_bus_ms - elapsed_ms, 0)
            if not self._off_bus_ms:
                self._usb.active(True)
        for endpoint in self.endpoints:
            if not endpoint.resting:
                endpoint.advance(elapsed_ms)
            if endpoint.lost:
                self._leave_bus()
        if self.was_reset:
            self.was_reset = False
            self._interlock.disarm("usb_reset")
            for endpoint in self.endpoints:
                endpoint.forget_unread()

    def keep_host_current(self) -> None:
        for endpoint in self.endpoints:
            if endpoint.resting:
                continue
            if not self._interlock.armed and endpoint.input_unread and endpoint.quiet_ms >= WITHDRAW_AFTER_MS:
                self._leave_bus()
            endpoint.keep_host_current()

    def _leave_bus(self) -> None:
        self._usb.active(False)
        self._off_bus_ms = OFF_BUS_MS
        self._on_reset()

    def _guarded(self, callback: "Callable[..., Any]") -> "Callable[..., Any]":
        """MicroPython swallows a callback's exception, so keep it for the main loop."""

        def guarded(*arguments: "Any") -> "Any":
            try:
                return callback(*arguments)
            except Exception as error:
                self.failure = error
                return False

        return guarded

    def _on_open(self, descriptor: bytes) -> None:
        self.endpoints[descriptor[2]].configured = True

    def _on_reset(self) -> None:
        self.was_reset = True
        self.leds[0] = 0
        for endpoint in self.endpoints:
            endpoint.configured = endpoint.used = endpoint.boot_protocol = False
            endpoint.idle_ms = 0

    def _on_transfer(self, address: int, result: int, _length: int) -> None:
        if result:
            raise OSError("transfer failed")
        self.endpoints[address - descriptors.FIRST_ENDPOINT].completed = True

    def _on_control(self, stage: int, setup: bytes) -> "bool | bytes | bytearray":
        """Returns the reply, a buffer for the host's data, True to accept or False to stall."""
        if stage != _SETUP_STAGE:
            return True
        fields: tuple[int, ...] = struct.unpack("<BBHHH", setup)
        request_type, number, value, interface, length = fields
        if request_type == _TO_ENDPOINT:  # TinyUSB has obeyed already, and it alone answers.
            self.endpoints[(interface & 0xFF) - descriptors.FIRST_ENDPOINT].note_halt()
        if interface not in descriptors.INTERFACES:
            return False
        request, endpoint = (request_type, number), self.endpoints[interface]
        if request == _SET_INTERFACE and endpoint.used:
            endpoint.lost = True  # The host restarts its data toggle and TinyUSB does not, so it may drop a report.
        if request == _GET_DESCRIPTOR and value == _HID_DESCRIPTOR:
            return descriptors.HID[interface]
        if request == _GET_DESCRIPTOR and value == _REPORT_DESCRIPTOR:
            return descriptors.REPORTS[interface]
        if request == _GET_REPORT and value == _INPUT_REPORT:
            return endpoint.current()
        if request in (_GET_REPORT, _SET_REPORT) and value == _OUTPUT_REPORT:
            return self.leds if interface == descriptors.KEYBOARD and length else False
        if request == _GET_IDLE:
            return bytes([endpoint.idle_ms // _IDLE_UNIT_MS])
        if request == _SET_IDLE:
            endpoint.idle_ms = (value >> 8) * _IDLE_UNIT_MS
            return True
        if request == _GET_PROTOCOL and descriptors.BOOT_PROTOCOLS[interface]:
            return b"\0" if endpoint.boot_protocol else b"\1"
        if request == _SET_PROTOCOL and descriptors.BOOT_PROTOCOLS[interface]:
            endpoint.boot_protocol = value == 0
            return True
        return False
