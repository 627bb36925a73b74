"""Messages between the stand-in and the world around the board: a kind, a 16-bit length and a body."""

import struct

# To the board.
RESET = 1  # A bus reset. It also ends polling and suspension.
SETUP = 2  # The 8-byte setup packet, then any OUT data. Each is answered, in order, by REPLY or STALL.
POLL = 3  # An endpoint address, and the milliseconds between polls of it. 0 stops them.
SUSPEND = 4
RESUME = 5
SWITCH = 6  # A GPIO number, and 1 if it is connected to ground.
UART_FAULT = 7  # b"cut", b"noise" or nothing.
SYNC = 8  # Answered by SYNCED once the firmware has had time to debounce what came before.

# From the board.
ATTACH = 16
DETACH = 17
REPLY = 18  # Any IN data, cut to the length asked for.
STALL = 19
DATA = 20  # An endpoint address, and the packet that a poll read from it.
WAKE = 21  # Remote wake-up.
SYNCED = 22

HEADER = "<BH"
HEADER_SIZE = struct.calcsize(HEADER)


def pack(kind: int, body: bytes = b"") -> bytes:
    return struct.pack(HEADER, kind, len(body)) + body


def unpack(data: bytes) -> tuple[list[tuple[int, bytes]], bytes]:
    """The whole messages in `data`, and what is left over."""
    messages = []
    while len(data) >= HEADER_SIZE:
        kind, length = struct.unpack_from(HEADER, data)
        end = HEADER_SIZE + length
        if len(data) < end:
            break
        messages.append((kind, data[HEADER_SIZE:end]))
        data = data[end:]
    return messages, data


def split_descriptors(configuration: bytes) -> list[bytes]:
    """Each USB descriptor begins with its own length."""
    found = []
    while configuration:
        length = configuration[0]
        if not 2 <= length <= len(configuration):
            raise ValueError("a descriptor has the wrong length")
        found.append(configuration[:length])
        configuration = configuration[length:]
    return found
