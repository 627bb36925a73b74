"""One HID interface's reports, and the gate that each of them passes."""

from nodkey_firmware.descriptors import FIRST_ENDPOINT, KEYBOARD, MOUSE, POINTER, REPORT_SIZES
from nodkey_firmware.interlock import Interlock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import USBDevice

LONGEST_KEY_MS = 10_500
LONGEST_BUTTON_MS = 60_000  # A mouse button may stay down while a person reads the next approval.
BACK_OFF_MS = 3_000  # Longer than a host takes to set the board up.

_BOOT_MOUSE_BYTES = 3


class Endpoint:
    def __init__(self, usb: "USBDevice", interface: int, interlock: Interlock) -> None:
        self._submit = usb.submit_xfer
        self._address = FIRST_ENDPOINT + interface
        self._interface = interface
        self._interlock = interlock
        self._longest_hold_ms = LONGEST_KEY_MS if interface == KEYBOARD else LONGEST_BUTTON_MS
        self._held_ms = 0
        self._state = bytes(REPORT_SIZES[interface])  # What the host believes, from the last report that it read.
        self._release = self._state  # The same with nothing down.
        self.unread: bytes | None = None
        self._on_read: Callable[[], None] | None = None
        self.quiet_ms = 0  # Since the last report was submitted.
        self._losses = 0  # Since the host last read a report.
        self.holding = False  # Something is down, with no release on its way.
        self.input_unread = False
        self.resting = False  # Time changes nothing here until the next report, so a turn may pass it by.
        # These six are set by USB callbacks, which run between any two bytecodes of the main loop.
        self.configured = False
        self.used = False  # Since the last reset.
        self.lost = False  # A report will never arrive, and only leaving the bus frees the endpoint.
        self.completed = False
        self.boot_protocol = False
        self.idle_ms = 0

    def offer(self, report: bytes, on_read: "Callable[[], None] | None" = None) -> None:
        """The gate. A busy endpoint takes nothing, so offer a report on every turn until it has been read."""
        if not (self._interlock.armed or self._is_release(report)):
            raise RuntimeError("input while disarmed")
        if self.configured and self.unread is None:
            self.unread, self._on_read, self.quiet_ms = report, on_read, 0
            self.used = True
            try:
                self._submit(self._address, self._in_protocol(report) if self.boot_protocol else report)
            except OSError:  # The host has halted the endpoint.
                self.lost = True
            self.input_unread = not self._is_release(report)
            self.holding = self.holding and report != self._release
            self.resting = False

    def advance(self, elapsed_ms: int) -> None:
        if self.quiet_ms < LONGEST_BUTTON_MS:
            self.quiet_ms += elapsed_ms
        self._held_ms = self._held_ms + elapsed_ms if self.holding and self._interlock.armed else 0
        if self._held_ms >= self._longest_hold_ms:
            self._interlock.disarm("held_too_long")
        if self.completed and self.unread is not None:
            self._note_read(self.unread)
        self.resting = self._interface != KEYBOARD and self.unread is None and not self.holding

    def keep_host_current(self) -> None:
        """Release what a disarm left down, and repeat the keyboard's state if the host asked for that (HID 7.2.4)."""
        if self._losses > 1 and self.quiet_ms < BACK_OFF_MS:
            return  # A host that clears halts as it sets the board up would otherwise lose this report every time.
        if self.holding and not self._interlock.armed:
            self.offer(self._release)
        elif self._interface == KEYBOARD and 0 < self.idle_ms <= self.quiet_ms:
            self.offer(self.current())

    def current(self) -> bytes:
        return self._in_protocol(self._state if self.holding and self._interlock.armed else self._release)

    def note_halt(self) -> None:
        """Setting or clearing a halt discards a waiting report, with no callback."""
        if self.unread is not None and not self.completed:
            self.lost = True

    def forget_unread(self) -> None:
        self._losses += self.lost
        self.unread = self._on_read = None
        self.completed = self.lost = self.input_unread = False
        self.holding = self._state != self._release

    def _note_read(self, report: bytes) -> None:
        if self._interface == POINTER:
            report = report[:5] + b"\0\0"  # The rest of a report is motion, which must never be repeated.
            self._release = b"\0" + report[1:]
        elif self._interface == MOUSE:
            report = report[:1] + self._release[1:]
        self._state = report
        self.holding = report != self._release
        if self._on_read:
            self._on_read()
        self.unread = self._on_read = None
        self.completed = self.input_unread = False
        self._losses = 0

    def _is_release(self, report: bytes) -> bool:
        # With no button to let go of, an absolute report is a move.
        return report == self._release and (self._interface != POINTER or self._state != report)

    def _in_protocol(self, report: bytes) -> bytes:
        return report[:_BOOT_MOUSE_BYTES] if self.boot_protocol and self._interface == MOUSE else report
