import pytest
from PIL import ImageDraw

from nodkey.core.actions import Box
from nodkey.scene.scenes import Scenes
from nodkey.screen.news import News, news
from tests.screen.capture_devices import DEVICES, DONGLE, desktop, spinning
from tests.screen.films import RECORDINGS, Recording
from tests.screen.scenes import dialog, video, write

OPENED = {
    "opens-dialog": (466, 318, 355, 169),
    "opens-context-menu": (229, 153, 209, 245),
    "opens-menu-over-grid": (350, 71, 290, 513),
    "opens-full-window": (0, 0, 1280, 720),
}


def between(before, after, *more, device=DONGLE):
    return news(device.frame(before, 0), device.frame(after, 1), *more)


def near(box, expected):
    return box is not None and all(abs(a - b) <= 12 for a, b in zip(box, expected, strict=True))


@pytest.mark.parametrize("name", OPENED)
def test_what_a_real_program_opens_is_found(name):
    pictures = Recording(name).pictures
    for device in DEVICES.values():
        assert near(between(*pictures, device=device).opened, OPENED[name]), device


@pytest.mark.parametrize("name", sorted(path.stem for path in RECORDINGS.glob("keeps-*")))
def test_text_a_selection_or_a_scroll_is_a_change_that_opens_nothing(name):
    pictures = Recording(name).pictures
    for device in DEVICES.values():
        found = between(*pictures, device=device)
        assert found.changed and found.opened is None, device


@pytest.mark.parametrize("name", ["opens-dialog", "opens-context-menu"])
def test_closing_opens_nothing(name):
    assert between(*reversed(Recording(name).pictures)).opened is None


async def test_a_window_that_is_uncovered_is_not_new():
    window = dialog(desktop(), 200, 120)
    cover = window.copy()
    ImageDraw.Draw(cover).rectangle((150, 80, 520, 300), "#c8d0e0", "#404040")
    write(cover, 170, 100, "Choose a name for the file")
    assert between(cover, window).opened
    scenes = Scenes(None)
    for number, picture in enumerate((window, cover, window)):
        scenes.acted()
        scene = await scenes.read(DONGLE.frame(picture, number))
    assert not (scene.new or scene.opened)


@pytest.mark.parametrize("device", DEVICES)
async def test_a_dialog_is_told_from_what_its_menu_uncovers(device):
    scenes = Scenes(None)
    for number, picture in enumerate(Recording("menu-then-dialog").pictures):
        scene = await scenes.read(DEVICES[device].frame(picture, number))
    assert near(scene.opened[-1].box, (240, 145, 810, 514))


def test_noise_a_caret_and_known_motion_are_no_change():
    assert between(desktop(), desktop((200, 100, 1, 18, "black"))) == News()
    assert between(spinning(desktop(), 0), spinning(desktop(), 0.5), [(496, 96, 40, 40)]) == News()


def test_a_dialog_over_a_video_is_found():
    found = between(video(desktop(), 0), dialog(video(desktop(), 1), 340, 120), [(300, 80, 320, 200)])
    assert near(found.opened, (340, 120, 220, 100))
    assert [box.contains((450, 170)) for box in found.changed] == [True]


def test_another_resolution_is_all_new():
    whole = Box(0, 0, 320, 200)
    assert between(desktop(), desktop(size=(320, 200))) == News((whole,), whole)
