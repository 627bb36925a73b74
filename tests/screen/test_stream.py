import asyncio
import math
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.screen import stream
from tests.screen.ustreamer import GREETING, part

payloads = st.lists(st.binary(max_size=20) | st.sampled_from([b"\r\n\r\n", GREETING, part(b"x", 1)])).map(b"".join)
sent = st.lists(st.tuples(payloads, st.booleans(), st.integers(1, 10**9).map(lambda ms: ms / 1000)), max_size=4)


def parse(data, chunk=4096):
    async def feed(reader):
        for at in range(0, len(data), chunk):
            reader.feed_data(data[at : at + chunk])
            await asyncio.sleep(0)
        reader.feed_eof()

    async def read():
        reader, found = asyncio.StreamReader(), []
        feeding = asyncio.create_task(feed(reader))
        with pytest.raises(stream.BrokenStream):
            async for each in stream.parts(reader):
                found.append(each)
        await feeding
        return found

    return asyncio.run(read())


def wire(parts):
    return GREETING + b"".join(part(jpeg, stamp, online) for jpeg, online, stamp in parts)


@given(sent, st.integers(1, 200))
def test_parts_arrive_intact_however_the_bytes_are_split(parts, chunk):
    assert parse(wire(parts), chunk) == parts


@given(sent, st.floats(0, 1))
def test_a_stream_cut_anywhere_gives_only_whole_parts(parts, share):
    data = wire(parts)
    found = parse(data[: int(len(data) * share)])
    assert found == parts[: len(found)]


@given(sent, st.floats(0, 1), st.binary(min_size=1, max_size=8))
def test_damage_spares_the_parts_before_it_and_raises_nothing_but_broken_stream(parts, share, junk):
    data = wire(parts)
    at = int(len(data) * share)
    before = parse(data[:at])
    assert parse(data[:at] + junk + data[at:])[: len(before)] == before


@pytest.mark.parametrize(
    "data",
    [
        wire([(b"x", True, 1)]).replace(b"200 OK", b"401 Unauthorized"),
        wire([(b"x", True, 1)]).replace(b"multipart/", b"text/"),
        wire([(b"x", True, 1)]).replace(b"Length: 1", b"Length: -1"),
        wire([(b"x", True, 1)]).replace(b"Length: 1", b"Length: 99999999999"),
        GREETING + b"X: y\r\n" * 20_000,
    ],
    ids=["refused", "no stream", "negative length", "huge length", "endless head"],
)
def test_what_is_not_a_stream_gives_no_part(data):
    assert parse(data) == []


def test_the_grab_time_is_read_under_its_newer_names_and_is_never_made_up():
    zero = "X-UStreamer-Grab-Begin-Time: 0.000\r\n"
    parts = [part(b"", 5, name="Grab-Begin-Time"), part(b"", 6, name="Grab-End-Time", extra=zero)]
    parts += [part(b"", 7, name="Other"), part(b"", math.nan), part(b"", math.inf)]
    assert [each.grabbed_at for each in parse(GREETING + b"".join(parts))] == [5, 6, *[-math.inf] * 3]


def test_stamps_on_the_raw_clock_are_moved_to_ours(monkeypatch):
    drift = 500
    monkeypatch.setattr(time, "clock_gettime", lambda _: time.monotonic() + drift)
    now = time.monotonic()
    raw = now + drift
    [found] = parse(GREETING + part(b"", raw - 30, extra=f"X-UStreamer-Send-Time: {raw:.3f}\r\n"))
    assert found.grabbed_at == pytest.approx(now - 30, abs=5)
