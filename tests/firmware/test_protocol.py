import zlib

import pytest

from nodkey_firmware import protocol
from nodkey_firmware.protocol import Decoder, Frame, encode

RECORD = bytes(13)


def sealed(body):
    body += zlib.crc32(body).to_bytes(4, "little")
    return b"\xc0" + body.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"


def test_the_numbers_on_the_wire_are_those_documented():
    p = protocol
    assert (p.VERSION, p.BAUD, p.RECORD_SIZE, p.RECORDS_PER_FRAME, p.QUEUE_RECORDS) == (1, 460_800, 13, 16, 256)
    assert (p.STATUS, p.POLL, p.ARM, p.HEARTBEAT, p.DISARM, p.INPUTS) == (0, 1, 2, 3, 4, 5)
    assert (p.STROKE, p.MODIFIERS, p.PLACE, p.NUDGE, p.WAKE) == (0, 1, 2, 3, 4)
    assert (p.ARM_HELD, p.STOP_OPEN, p.USB_READY, p.CAPS_LOCK, p.SETTLED, p.DRAINED) == (1, 2, 4, 8, 16, 32)
    assert p.NUM_LOCK == 64
    assert (p.RECORD, p.ARM_PAYLOAD) == ("<BHH8s", "<I")
    assert (
        " ".join(p.REASONS) == "boot command stop heartbeat time_limit usb_reset host_not_reading held_too_long fault"
    )


def test_a_frame_is_version_kind_epoch_sequence_payload_and_crc():
    assert encode(3, 0xDBC0, 7, b"x") == sealed(bytes.fromhex("01 03 c0db0000 07000000 78"))


def test_the_longest_frame_survives_being_all_escapes_and_coming_bytewise():
    payload = b"\xc0\xdb" * 104
    decoder = Decoder()
    frames = [frame for byte in encode(0xC0, 0xC0C0C0C0, 0xDBDBDBDB, payload) for frame in decoder.feed(bytes([byte]))]
    assert frames == [Frame(1, 0xC0, 0xC0C0C0C0, 0xDBDBDBDB, payload)]


def test_a_frame_too_short_or_too_long_is_dropped_despite_its_crc():
    assert Decoder().feed(sealed(bytes(9)) + encode(5, 0, 0, bytes(209))) == []
    assert Decoder().feed(sealed(bytes(10))) == [Frame(0, 0, 0, 0, b"")]


def test_no_single_flipped_bit_gets_through():
    frame = encode(5, 9, 2, RECORD)
    for bit in range(len(frame) * 8):
        damaged = (int.from_bytes(frame) ^ 1 << bit).to_bytes(len(frame))
        assert Decoder().feed(damaged) == []


def test_noise_takes_bounded_memory_and_does_not_spoil_the_next_frame():
    decoder = Decoder()
    for _ in range(10):
        assert decoder.feed(b"x" * 256) == []
    assert sum(map(len, vars(decoder).values())) <= 444
    assert decoder.feed(encode(1, 2, 3)) == [Frame(1, 1, 2, 3, b"")]


def test_a_status_has_one_length():
    status = protocol.Status(3, 2, 1, 10, 9, 8, 7, 6, b"123456789012")
    packed = protocol.pack_status(status)
    assert packed == bytes.fromhex("03 02 01 0a000000 09000000 08000000 07000000 06000000") + b"123456789012"
    assert protocol.unpack_status(packed) == status
    assert protocol.unpack_status(packed[:-1]) is protocol.unpack_status(packed + b"\0") is None


def test_records_are_split():
    wake = b"\x04" + b"\xff" * 12
    assert protocol.split_records(RECORD + wake) == [RECORD, wake]


@pytest.mark.parametrize("bad", [RECORD[:-1], b"\x05" + bytes(12)])
def test_one_malformed_record_voids_its_frame(bad):
    assert protocol.split_records(RECORD + bad) == []
