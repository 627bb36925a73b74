"""Watching a step that types, on an injected clock."""

from types import SimpleNamespace

import pytest
from PIL import Image

from nodkey.screen import Baseline, sudden_windows
from nodkey.screen.sudden_windows import Opened
from tests.screen.capture_devices import DEVICES, desktop
from tests.screen.films import Film, Recording
from tests.screen.scenes import dialog, video, write

pytestmark = pytest.mark.slow  # Some ten seconds of computing on films.

FIFTY_CHARACTERS = 50 / 110
TEXT = "the quick brown fox jumps over the lazy dog and runs on to the river"


async def stopped_at(monkeypatch, screen, until, device=DEVICES["dongle"]):
    """When the keys would be stopped, or None."""
    film = Film(monkeypatch, screen, device)
    monkeypatch.setattr(sudden_windows, "time", SimpleNamespace(monotonic=lambda: film.now))
    surprise_watch = film.watcher.surprise_watch(Baseline.from_images([film.frame(0).jpeg]))
    try:
        while film.now < until:
            await surprise_watch.clear()
    except Opened as change:
        with pytest.raises(Opened):  # So that no Enter follows.
            await surprise_watch.clear()
        return change.frame.grabbed_at
    return None


def field(now):
    return write(desktop((30, 96, 580, 26, "white")), 36, 100, TEXT[: int(now * 30)])


@pytest.mark.parametrize("device", ["bridge", "starved"])
@pytest.mark.parametrize("program", ["terminal", "mousepad", "writer", "calc", "firefox"])
async def test_real_typing_goes_on_until_a_dialog_opens(monkeypatch, program, device):
    recording = Recording(f"typing-{program}")
    opens_at = recording.times[-4 if program == "writer" else -1]  # Writer paints it after its frame is up.
    at = await stopped_at(monkeypatch, recording, recording.end, DEVICES[device])
    assert at is not None and opens_at <= at < opens_at + FIFTY_CHARACTERS - 0.15


async def test_a_sheets_cursor_under_its_lit_heading_is_no_window(monkeypatch):
    assert await stopped_at(monkeypatch, Recording("next-cell"), until=1.2) is None


async def test_a_notification_that_fades_in_far_away_is_a_surprise(monkeypatch):
    def screen(now):
        return Image.blend(field(now), dialog(field(now), 400, 280), min(max(now - 1, 0) / 0.2, 1))

    assert 1 < await stopped_at(monkeypatch, screen, until=2) < 1 + FIFTY_CHARACTERS - 0.15


async def test_a_video_may_play_but_not_be_covered(monkeypatch):
    def screen(now):
        image = video(field(now), now, (300, 160, 320, 200))
        return dialog(image, 340, 200) if now > 1.5 else image

    assert 1.5 < await stopped_at(monkeypatch, screen, until=2) < 1.7
