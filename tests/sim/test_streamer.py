import asyncio
import time

import numpy as np
import pytest

from nodkey.screen import images, stream
from nodkey.sim.builtin import BuiltinTarget
from nodkey.sim.streamer import Encoder, Streamer


@pytest.fixture
def desktop(tmp_path):
    return BuiltinTarget(tmp_path).picture()


def test_an_unchanged_picture_is_not_encoded_again(desktop):
    encoder = Encoder(noise=False)
    first = encoder.encode(desktop)
    assert encoder.encode(desktop.copy()) is first
    assert encoder.encode(desktop // 2) != first


def test_noise_is_new_in_each_frame_and_slight(desktop):
    encoder = Encoder(noise=True)
    first, second = (images.decode(encoder.encode(desktop)).astype(int) for _ in range(2))
    assert 0 < np.abs(first - second).mean() < 3


async def test_a_frame_is_never_stamped_later_than_its_grab(desktop, tmp_path_factory):
    grabs = []

    async def grab():
        grabs.append(time.monotonic())
        return desktop

    socket = tmp_path_factory.mktemp("s") / "s"
    streamer = Streamer(grab, lambda: False, frames_per_second=60, noise=False)
    async with await streamer.listen(socket):
        running, started = asyncio.create_task(streamer.run()), time.monotonic()
        reader, writer = await asyncio.open_unix_connection(socket)
        assert not grabs  # Nobody is watching yet.
        writer.write(stream.REQUEST)
        part = await anext(stream.parts(reader))
        running.cancel()
        writer.close()
    assert part.online
    assert started <= part.grabbed_at <= grabs[0] + 1e-6
    assert images.decode(part.jpeg).shape == desktop.shape
