import asyncio
import itertools
import time

import pytest
from PIL import Image

from nodkey.config.tables import CaptureSettings
from nodkey.screen import capture as module
from nodkey.screen.capture import Capture, NoPicture
from nodkey.screen.settle import settle
from tests.screen.capture_devices import DONGLE, colour_bars, desktop
from tests.screen.ustreamer import Model, part, running, until

OLD, NEW = (DONGLE.shoot(desktop(title=title)) for title in ("Before", "After"))
BARS, HALF = DONGLE.shoot(colour_bars()), OLD[: len(OLD) // 2]


@pytest.fixture
async def rig(tmp_path_factory, monkeypatch, real_time):
    monkeypatch.setattr(module, "RETRY_SECONDS", 0.05)
    socket = tmp_path_factory.mktemp("capture") / "s"
    async with Model().serving(socket) as model, running(Capture(CaptureSettings(kind="external"), socket)) as capture:
        yield model, capture


@pytest.fixture
def shorten_max_age(monkeypatch):
    return lambda: monkeypatch.setattr(module, "MAX_AGE_SECONDS", 0.3)


def outcome(capture):
    try:
        return capture.picture().jpeg
    except NoPicture as refusal:
        return refusal.code


async def showing(rig, jpeg):
    model, capture = rig
    model.show(jpeg)
    await until(lambda: outcome(capture) == jpeg)


async def test_frames_come_as_sent_with_their_size_and_grab_time(rig):
    model, capture = rig
    await showing(rig, OLD)
    model.show(NEW + bytes(999))
    after = time.monotonic() + 0.002
    frame = await capture.next(after)
    assert (frame.jpeg, frame.width, frame.height) == (NEW + bytes(999), 640, 400)
    assert after < frame.grabbed_at < time.monotonic() + 0.002
    assert frame in capture.recent(after)
    assert {each.jpeg for each in capture.recent(0)} == {OLD, frame.jpeg}


@pytest.mark.parametrize(
    ("jpeg", "how", "code"),
    [
        (BARS, {}, "no_signal"),
        (NEW, {"online": False}, "no_signal"),
        (DONGLE.shoot(Image.new("RGB", (640, 400))), {}, "blank"),
        (HALF, {}, "corrupt"),
        (HALF + b"\xff\xd9", {}, "corrupt"),
        (NEW, {"age": 3}, "stale"),
        (NEW, {"age": -600}, "stale"),
    ],
    ids=["bars", "placeholder", "black", "half", "half with an end", "late", "from the future"],
)
async def test_what_is_not_a_live_screen_is_named_and_never_handed_out(rig, shorten_max_age, jpeg, how, code):
    model, capture = rig
    await showing(rig, OLD)
    model.show(jpeg, **how)
    after = time.monotonic() + 0.002
    shorten_max_age()
    with pytest.raises(NoPicture):
        await settle(capture, after)
    await until(lambda: outcome(capture) == code)
    assert {frame.jpeg for frame in capture.recent(0)} == {OLD}


async def test_a_frame_sent_again_and_again_goes_stale(rig, shorten_max_age):
    model, capture = rig
    await showing(rig, OLD)
    frozen = part(OLD, time.monotonic())
    model.source = lambda: frozen
    shorten_max_age()
    await until(lambda: outcome(capture) == "stale")


async def test_a_live_frame_is_not_returned_once_bars_have_followed_it(rig):
    model, capture = rig
    await showing(rig, OLD)
    model.show(BARS)
    await until(lambda: capture._fault == "no_signal")
    with pytest.raises(NoPicture, match="HDMI cable"):
        await capture.next(0)


async def test_queued_frames_with_honest_stamps_are_passed_over(rig):
    model, capture = rig
    model.show(OLD, age=0.5)
    await until(lambda: outcome(capture) == OLD)
    after = time.monotonic()
    queue = [part(OLD, after - 0.1 * n) for n in range(1, 5)]
    model.source = lambda: queue.pop() if queue else part(NEW, time.monotonic())
    assert (await capture.next(after)).jpeg == NEW


async def test_queued_frames_stamped_as_new_after_a_break_are_passed_over(rig):
    model, capture = rig
    queue = [0, 0.01, 0.02, 0.03]
    start = None

    def source():
        nonlocal start
        start = start or time.monotonic()
        return part(OLD, start - queue.pop()) if queue else part(NEW, time.monotonic())

    model.source = source
    await until(lambda: capture.recent(0))
    assert {frame.jpeg for frame in capture.recent(0)} == {NEW}


async def test_the_whole_frames_are_found_among_mostly_broken_ones(rig):
    model, capture = rig
    frames = itertools.cycle([HALF] * 7 + [NEW])
    model.source = lambda: part(next(frames), time.monotonic())
    await until(lambda: len(capture.recent(0)) > 1)
    assert (await capture.next(time.monotonic())).jpeg == NEW


async def test_with_nobody_watching_few_frames_are_decoded(rig, monkeypatch):
    model, _ = rig
    inspected, numbers = [], itertools.count()
    monkeypatch.setattr(module, "fault_in", inspected.append)
    model.source = lambda: part(OLD + bytes(next(numbers)), time.monotonic())
    await until(lambda: len(inspected) >= 3)
    assert len(inspected[-1]) - len(inspected[0]) > len(inspected)


async def test_recent_frames_are_bounded_in_bytes(rig, monkeypatch):
    _, capture = rig
    monkeypatch.setattr(module, "RECENT_BYTES", 3 * len(OLD))
    await showing(rig, OLD)
    monkeypatch.setattr(module, "RECENT_SPACING_SECONDS", 0)  # Or their number would depend on their timing.
    monkeypatch.setattr(module, "RECENT_SECONDS", 600)
    for _ in range(6):
        await capture.next(capture.recent(0)[-1].grabbed_at)  # A stamp is rounded, so it may be later than now.
    assert len(capture.recent(0)) == 3


@pytest.mark.parametrize("need", ["picture", "next"])
async def test_with_nobody_watching_the_stream_rests_until_a_frame_is_needed(rig, monkeypatch, need):
    model, capture = rig
    monkeypatch.setattr(module, "DOZE_SECONDS", 600)
    monkeypatch.setattr(module, "MAX_AGE_SECONDS", 600)
    monkeypatch.setattr(module, "SILENCE_SECONDS", 600)
    model.show(OLD)
    await until(lambda: capture.latest() and model.viewers[0].transport.get_write_buffer_size())
    monkeypatch.setattr(module, "UNWANTED_SECONDS", 600)
    model.show(NEW)
    if need == "next":
        assert (await capture.next(time.monotonic() + 0.001)).jpeg == NEW  # The old stamp may be rounded up.
    else:
        await until(lambda: capture.picture().jpeg == NEW)
    assert model.connections == 1


async def test_a_resting_stream_still_shows_what_is_new_and_what_is_wrong(rig):
    model, capture = rig
    for jpeg in (OLD, NEW):
        model.show(jpeg)
        await until(lambda jpeg=jpeg: (frame := capture.latest()) and frame.jpeg == jpeg)
    model.show(BARS)
    await until(lambda: "no signal" in capture.problem())


async def test_waiters_share_frames_and_one_that_gives_up_harms_no_other(rig):
    _, capture = rig
    await showing(rig, OLD)
    after = time.monotonic() + 0.1
    quitter, *others = (asyncio.create_task(capture.next(after)) for _ in range(20))
    await capture.next(time.monotonic())
    quitter.cancel()
    assert all(frame.grabbed_at > after for frame in await asyncio.gather(*others))


@pytest.mark.parametrize("trouble", ["hangs up", "talks nonsense", "falls silent"])
async def test_it_connects_again(rig, monkeypatch, trouble):
    model, _ = rig
    await showing(rig, OLD)
    monkeypatch.setattr(module, "SILENCE_SECONDS", 0.3)
    await rig[1].next(time.monotonic())
    if trouble == "hangs up":
        model.hang_up()
    model.source = lambda: b"nonsense\r\n\r\n" if trouble == "talks nonsense" else b""
    await until(lambda: model.connections > 1)
    await showing(rig, NEW)


async def test_settle_returns_the_screen_that_input_led_to(rig):
    model, capture = rig
    await showing(rig, OLD)
    after = time.monotonic()
    model.source = lambda: part(NEW if time.monotonic() > after + 0.05 else OLD, time.monotonic())
    frames = await settle(capture, after, min_seconds=0.5)
    assert {frame.jpeg for frame in frames} == {NEW}
    assert frames[-1].grabbed_at - frames[0].grabbed_at >= 0.5


async def test_settle_needs_no_new_frames_of_a_screen_that_has_been_at_rest(rig, monkeypatch):
    _, capture = rig
    await showing(rig, OLD)
    for _ in range(8):
        await capture.next(time.monotonic() + 0.05)
    asked = time.monotonic()
    monkeypatch.setattr("nodkey.screen.settle.IDLE_INSPECTION_SECONDS", 5)  # Allows for a pause of the machine.
    assert (await settle(capture, 0))[0].grabbed_at < asked
