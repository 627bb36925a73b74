"""What the board last said, and how its clock stands to ours. No I/O."""

import re
from collections import deque
from collections.abc import Callable

from nodkey_firmware import interlock, protocol

STALE_SECONDS = 1.0
OLDEST_FIRMWARE = (0, 2, 0)  # Earlier ones report no Num Lock, and can take a USB reset for STOP.
_ROUNDING_MS = 2  # The board refuses a stamp from its future.


class StatusMonitor:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.board = protocol.Status(interlock.DISARMED, 0, 0, 0, 0, 0, 0, 0, b"")
        self.epoch = 0
        self.last_disarm = 0
        self.stop_presses = 0
        self.statuses = 0
        self.mismatch = ""  # Why the last status was of no use to this companion, if its firmware is the cause.
        self._clock = clock
        self._decoder = protocol.Decoder()
        self._heard_at = float("-inf")
        # When the board's clock read 0. Delay makes an estimate late and never early, so the least is the best.
        self._origins: deque[float] = deque(maxlen=40)

    @property
    def is_current(self) -> bool:
        return self._clock() - self._heard_at < STALE_SECONDS

    def feed(self, data: bytes) -> None:
        for frame in self._decoder.feed(data):
            if frame.kind != protocol.STATUS:
                continue
            board = protocol.unpack_status(frame.payload)
            self.mismatch = _mismatch(frame.version, board)
            if self.mismatch or board is None or board.reason >= len(protocol.REASONS):
                continue
            if frame.epoch != self.epoch:
                self._origins.clear()
            if board.flags & protocol.STOP_OPEN and not self.board.flags & protocol.STOP_OPEN:
                self.stop_presses += 1
            self.statuses += 1
            self.board = board
            self.epoch = frame.epoch
            self.last_disarm = frame.sequence
            self._heard_at = self._clock()
            self._origins.append(self._heard_at - board.clock_ms / 1000)

    def is_armed_in(self, epoch: int | None) -> bool:
        return self.is_current and self.epoch == epoch and self.board.state == interlock.ARMED

    def stamp_ms(self) -> int:
        """A reading that the board's clock has certainly reached by now."""
        return max(int((self._clock() - min(self._origins)) * 1000) - _ROUNDING_MS, 0)

    def local_time(self, clock_ms: int) -> float:
        return min(self._origins) + clock_ms / 1000


def firmware_version(board: protocol.Status) -> str:
    return str(board.firmware.rstrip(b"\0").decode(errors="replace"))


def _mismatch(protocol_version: int, board: protocol.Status | None) -> str:
    if protocol_version != protocol.VERSION:
        return (
            f"The board speaks protocol {protocol_version} and this companion speaks {protocol.VERSION}. "
            "Run `nodkey flash`."
        )
    if board is None:
        return ""
    version = firmware_version(board)
    if tuple(map(int, re.findall("[0-9]+", version))) >= OLDEST_FIRMWARE:
        return ""
    return (
        f"The board's firmware, {version}, is too old, so nothing can be armed. "
        "Fit the maintenance jumper, plug the Pico into the Pi, and run `nodkey flash`."
    )
