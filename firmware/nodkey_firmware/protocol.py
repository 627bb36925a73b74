"""The bytes on the UART, for both ends. No I/O. docs/protocol.md describes them."""

import struct
from binascii import crc32
from collections import namedtuple

VERSION = 1
BAUD = 460_800

# Kinds of frame. Only STATUS comes from the board.
STATUS = 0
POLL = 1
ARM = 2
HEARTBEAT = 3
DISARM = 4
INPUTS = 5

# Kinds of input record.
STROKE = 0
MODIFIERS = 1
PLACE = 2
NUDGE = 3
WAKE = 4

RECORD = "<BHH8s"  # kind, hold_ms, gap_ms, HID report
RECORD_SIZE = struct.calcsize(RECORD)
RECORDS_PER_FRAME = 16
QUEUE_RECORDS = 256
ARM_PAYLOAD = "<I"  # The longest that this arming may last, in ms.

# Bits of Status.flags.
ARM_HELD = 1
STOP_OPEN = 2
USB_READY = 4
CAPS_LOCK = 8
SETTLED = 16  # The host is left holding nothing, and no input waits in an endpoint.
DRAINED = 32
NUM_LOCK = 64

REASONS = (
    "boot",
    "command",
    "stop",
    "heartbeat",
    "time_limit",
    "usb_reset",
    "host_not_reading",
    "held_too_long",
    "fault",
)

Frame = namedtuple("Frame", ("version", "kind", "epoch", "sequence", "payload"))
Status = namedtuple(
    "Status", ("state", "reason", "flags", "clock_ms", "accepted", "sent", "finished", "started_ms", "firmware")
)

_STATUS = "<BBBIIIII12s"
_HEADER = "<BBII"
_HEADER_SIZE = struct.calcsize(_HEADER)
_CRC = "<I"
_CRC_SIZE = struct.calcsize(_CRC)
_LONGEST = _HEADER_SIZE + RECORDS_PER_FRAME * RECORD_SIZE + _CRC_SIZE

# SLIP, RFC 1055.
_END = b"\xc0"
_ESCAPE = b"\xdb"
_ESCAPED_END = b"\xdb\xdc"
_ESCAPED_ESCAPE = b"\xdb\xdd"


def encode(kind: int, epoch: int, sequence: int, payload: bytes = b"") -> bytes:
    body = struct.pack(_HEADER, VERSION, kind, epoch, sequence) + payload
    body += struct.pack(_CRC, crc32(body))
    # The leading END cuts off whatever noise or half-written frame came before.
    return _END + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


class Decoder:
    """Turns a stream into its intact frames, and drops everything else."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Frame]:
        pieces = data.split(_END)
        pieces[0] = self._unfinished + pieces[0]
        self._unfinished = pieces.pop()[-2 * _LONGEST :]
        frames = []
        for piece in filter(None, pieces):
            body = piece.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
            checked, crc = body[:-_CRC_SIZE], body[-_CRC_SIZE:]
            if len(checked) >= _HEADER_SIZE and len(body) <= _LONGEST and crc == struct.pack(_CRC, crc32(checked)):
                version, kind, epoch, sequence = struct.unpack_from(_HEADER, checked)
                frames.append(Frame(version, kind, epoch, sequence, checked[_HEADER_SIZE:]))
        return frames


def pack_status(status: Status) -> bytes:
    return struct.pack(_STATUS, *status)


def unpack_status(payload: bytes) -> "Status | None":
    return Status(*struct.unpack(_STATUS, payload)) if len(payload) == struct.calcsize(_STATUS) else None


def split_records(payload: bytes) -> list[bytes]:
    """The records of an INPUTS frame, or none of them if any is malformed."""
    records = [payload[at : at + RECORD_SIZE] for at in range(0, len(payload), RECORD_SIZE) if payload[at] <= WAKE]
    return records if len(records) * RECORD_SIZE == len(payload) else []
