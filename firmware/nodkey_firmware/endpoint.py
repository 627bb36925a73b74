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

_STATE_BYTES = (8, 5, 1)  # By interface. The rest of a report is motion, which must never be repeated.
_BOOT_MOUSE_BYTES = 3


class Endpoint:
    def __init__(self, usb: "USBDevice", interface: int, interlock: Interlock) -> None:
        self._usb = usb
        self._interface = interface
        self._interlock = interlock
        self._longest_hold_ms = LONGEST_KEY_MS if interface == KEYBOARD else LONGEST_BUTTON_MS
        self._held_ms = 0
        self._state = bytes(REPORT_SIZES[interface])  # What the host believes, from the last report that it read.
        self._release = self._state  # The same with nothing down.
        self._unread: bytes | None = None
        self._on_read: Callable[[], None] | None = None
        self.quiet_ms = 0  # Since the last report was submitted.
        self._losses = 0  # Since the host last read a report.
        # These six are set by USB callbacks, which run between any two bytecodes of the main loop.
        self.configured = False
        self.used = False  # Since the last reset.
        self.lost = False  # A report will never arrive, and only leaving the bus frees the endpoint.
        self.completed = False
        self.boot_protocol = False
        self.idle_ms = 0

    @property
    def holding(self) -> bool:
        """Whether something is down, with no release on its way."""
        return self._state != self._release and self._unread != self._release

    @property
    def input_unread(self) -> bool:
        return self._unread is not None and not self._is_release(self._unread)

    def offer(self, report: bytes, on_read: "Callable[[], None] | None" = None) -> None:
        """The gate. A busy endpoint takes nothing, so offer a report on every turn until it has been read."""
        if not (self._interlock.armed or self._is_release(report)):
            raise RuntimeError("input while disarmed")
        if self.configured and self._unread is None:
            self._unread, self._on_read, self.quiet_ms = report, on_read, 0
            self.used = True
            try:
                self._usb.submit_xfer(FIRST_ENDPOINT + self._interface, self._in_protocol(report))
            except OSError:  # The host has halted the endpoint.
                self.lost = True

    def advance(self, elapsed_ms: int) -> None:
        self.quiet_ms = min(self.quiet_ms + elapsed_ms, LONGEST_BUTTON_MS)
        self._held_ms = self._held_ms + elapsed_ms if self.holding and self._interlock.armed else 0
        if self._held_ms >= self._longest_hold_ms:
            self._interlock.disarm("held_too_long")
        if self.completed and self._unread is not None:
            self._note_read(self._unread)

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
        if self._unread is not None and not self.completed:
            self.lost = True

    def forget_unread(self) -> None:
        self._losses += self.lost
        self._unread = self._on_read = None
        self.completed = self.lost = False

    def _note_read(self, report: bytes) -> None:
        kept = _STATE_BYTES[self._interface]
        self._state = report[:kept] + bytes(len(report) - kept)
        if self._interface == POINTER:
            self._release = b"\0" + self._state[1:]
        if self._on_read:
            self._on_read()
        self._unread = self._on_read = None
        self.completed = False
        self._losses = 0

    def _is_release(self, report: bytes) -> bool:
        # With no button to let go of, an absolute report is a move.
        return report == self._release and (self._interface != POINTER or self._state != report)

    def _in_protocol(self, report: bytes) -> bytes:
        return report[:_BOOT_MOUSE_BYTES] if self.boot_protocol and self._interface == MOUSE else report
