"""What was moving may go on, and nothing else may. On scripted screens and an injected clock."""

import gc
import weakref

import pytest
from PIL import Image

from nodkey.screen.difference import Picture
from nodkey.screen.tracker import MotionTracker
from tests.screen.capture_devices import DEVICES, desktop, spinning
from tests.screen.films import Film, Recording
from tests.screen.scenes import clock, dialog, monitor, progress, video, write

pytestmark = pytest.mark.slow  # Some ten seconds of computing on films.

MOTIONS = {
    "clock": (clock, (590, 378)),
    "progress": (progress, (500, 336)),
    "video": (video, (450, 180)),
    "monitor": (monitor, (400, 100)),
    "spinner": (spinning, (515, 115)),
}


def form(amount="120"):
    return desktop((40, 100, f"Amount {amount}"), (40, 200, 100, 30, "#3070d0"))


@pytest.fixture
def film(monkeypatch):
    return lambda screen, **options: Film(monkeypatch, screen, **options)


async def withdrawn(film, baseline, at, until=13, targets=()):
    """Whether the card stands until that time, and no longer."""
    change = await film.first_change(baseline, until, targets, every=0.45)
    return change is not None and at <= change[0] < at + 0.7


@pytest.mark.parametrize("device", ["bridge", "starved"])
@pytest.mark.parametrize("name", MOTIONS)
async def test_motion_goes_on_and_is_shown_but_a_figure_beside_it_may_not_change(film, name, device):
    move, within = MOTIONS[name]
    screen = film(lambda now: move(form("180" if now > 12 else "120"), now), device=DEVICES[device])
    baseline = await screen.baseline(at=6)
    assert screen.now < 6.6
    assert any(box.contains(within) for box in baseline.animated)
    assert not baseline.hides((90, 215))
    assert await withdrawn(screen, baseline, at=12, targets=[(90, 215)])


@pytest.mark.parametrize(
    "move, cover",
    [
        (video, lambda image: dialog(image, 340, 120)),
        (video, lambda image: dialog(image, 340, 120, "#303030", "#707070")),
        (video, lambda image: write(image, 360, 240, "Your account will be closed", "white")),
        (monitor, lambda image: dialog(image, 340, 90)),
        (monitor, lambda image: dialog(image, 340, 90, "#101418", "#d8d8d8")),
        (progress, lambda image: write(image, 520, 328, "Disk full")),
    ],
    ids=["dialog", "dim dialog", "bare text", "dialog on text", "dialog in the same colours", "text on a bar"],
)
async def test_something_new_over_motion_is_a_change(film, move, cover):
    screen = film(lambda now: cover(move(form(), now)) if now > 8.5 else move(form(), now))
    assert await withdrawn(screen, await screen.baseline(at=6), at=8.5)


@pytest.mark.parametrize("opened_at", [0, 5])
async def test_a_dialog_that_stands_over_a_video_is_watched(film, opened_at):
    def scene(now):
        image = video(form(), now)
        return write(dialog(image, 340, 120), 354, 160, "7" if now > 9 else "1") if now >= opened_at else image

    screen = film(scene)
    assert await withdrawn(screen, await screen.baseline(at=6), at=9)


async def test_a_figure_that_stands_bare_over_a_video_is_watched(film):
    screen = film(lambda now: write(video(form(), now), 400, 150, f"Pay {740 if now > 9 else 120}.00", "white"))
    assert await withdrawn(screen, await screen.baseline(at=6), at=9)


async def test_a_videos_still_corner_is_no_text_over_it(film):
    def scene(now):
        image = video(form(), now, (304, 80, 320, 200))
        shade = (
            Image.radial_gradient("L")
            .crop((128, 128, 256, 256))
            .resize((48, 48))
            .point(lambda level: 255 - level * 1.4)
        )
        image.paste("black" if now < 8 else "gray", (304, 80, 352, 128), shade)
        return image

    screen = film(scene)
    assert await screen.first_change(await screen.baseline(at=6), until=10) is None


async def test_a_figure_in_the_line_of_a_countdown_is_watched(film):
    screen = film(lambda now: write(form(), 200, 300, f"Pay {180 if now > 9 else 120} within {59 - int(now)} s"))
    assert await withdrawn(screen, await screen.baseline(at=6), at=9)


async def test_the_row_of_a_monitor_that_is_to_be_clicked_may_not_change(film):
    screen = film(lambda now: monitor(form(), now))
    baseline = await screen.baseline(at=6.2)
    assert await screen.first_change(baseline, 9, [(400, 260)]) is None
    assert await screen.first_change(baseline, 10, [(400, 78)])


async def test_a_video_may_fill_the_screen(film):
    screen = film(lambda now: video(form(), now, (0, 0, 640, 400)))
    assert await screen.first_change(await screen.baseline(at=6), until=10) is None


@pytest.mark.parametrize("values", [["", "Loading", "120"], ["120", "180", "190"], ["120", "180"] * 3])
async def test_a_figure_that_was_corrected_or_went_to_and_fro_is_not_motion(film, values):
    screen = film(lambda now: form(values[min(int(now / 6 * len(values)), len(values) - 1)]))
    assert (await screen.baseline(at=5.9)).animated == ()


async def test_what_has_stopped_is_forgotten(film):
    screen = film(lambda now: video(clock(form(), min(now, 5)), min(now, 5)))
    assert (await screen.baseline(at=9)).animated == ()


def counter_beside_a_video(stopped_at):
    return lambda now: progress(video(form(), min(now, stopped_at), (300, 96, 320, 200)), now)


@pytest.mark.parametrize("stopped_at", [2, 2.8])
async def test_a_counter_is_learned_beside_a_video_that_played_for_a_moment(film, stopped_at):
    screen = film(counter_beside_a_video(stopped_at))
    assert await screen.first_change(await screen.baseline(at=10), until=14) is None


async def test_a_counter_does_not_keep_a_video_alive_that_has_stopped(film):
    assert not (await film(counter_beside_a_video(stopped_at=3.6)).baseline(at=10)).hides((450, 180))


async def test_a_window_that_was_closed_and_opened_again_is_no_monitor(film):
    def scene(now):
        rows = {0: 0, 1: 2, 2: 4, 5: 6}.get(min(int(now / 0.8), 5))
        return form() if rows is None else monitor(form(), rows)

    assert (await film(scene).baseline(at=4.5)).animated == ()


def typing(now):
    text = "the quick brown fox jumps over the lazy dog " * 9
    image, count = form(), int(min(now, 6.9) * 40)
    for row in range(count // 50 + 1):
        write(image, 200, 60 + 20 * row, text[:count][50 * row :][:50])
    return image


def scrolling(now):
    return monitor(form(), min(now, 8.2) * 30)


@pytest.mark.parametrize("scene", [typing, scrolling])
async def test_own_input_is_not_motion_even_if_the_target_lags_behind_it(film, scene):
    assert (await film(scene).baseline(at=6, input_ended=6)).animated == ()


async def test_a_look_during_a_step_learns_nothing(film):
    screen = film(scrolling)
    with screen.watcher.sending():
        assert (await screen.baseline(at=4)).animated == ()


async def test_answers_to_several_steps_do_not_add_up_to_motion(film):
    screen = film(lambda now: form(str(100 + int(now / 2 + 0.6) * 11)))
    for step in range(6):
        assert (await screen.baseline(at=2 * step + 1, input_ended=2 * step)).animated == ()


@pytest.mark.parametrize("name", ["clock", "video", "monitor"])
async def test_motion_is_remembered_across_steps(film, name):
    screen = film(lambda now: MOTIONS[name][0](form(str(int(max(now, 6) // 3))), now))
    baseline = await screen.baseline(at=6)
    for ended in (9, 12):
        assert await screen.first_change(baseline, ended - 0.3) is None
        baseline = await screen.baseline(at=ended, input_ended=ended)
        assert baseline.animated and screen.now < ended + 0.6


async def test_a_monitor_that_a_step_ended_is_forgotten_at_once(film):
    def scene(now):
        image = monitor(form(), min(now, 6.5))
        if now > 7:  # The shell's prompt pushes it up.
            image.paste(image.crop((290, 66, 630, 300)), (290, 46))
        return image

    screen = film(scene)
    assert (await screen.baseline(at=6)).animated
    assert (await screen.baseline(at=7.1, input_ended=7)).animated == ()


@pytest.mark.parametrize(
    "place, before, after, stands",
    [
        ((560, 6), "09:41", "09:42", True),
        ((480, 6), "Fri 12:59 PM", "Fri 1:00 PM", True),
        ((560, 6), "09:41", "09:47", False),
        ((560, 6), "09:41", "09:40", False),
        ((480, 6), "Unread 41", "Unread 42", False),
        ((300, 300), "09:41", "09:42", False),
        ((300, 376), "09:41", "09:42", False),
        ((580, 376), "09:41", "09:42", True),
        ((560, 34), "09:41", "09:42", False),
    ],
)
async def test_only_a_panels_clock_may_turn_unannounced(film, reader, place, before, after, stands):
    def scene(now):
        return write(desktop((0, 0, 640, 28, "#c8ccd4")), *place, after if now > 7 else before)

    screen = film(scene, reader=reader)
    baseline = await screen.baseline(at=6)
    assert (await screen.first_change(baseline, until=9) is None) == stands
    assert await screen.first_change(baseline, until=10, targets=[(place[0] + 35, place[1] + 8)])


async def test_the_clock_may_turn_beside_a_full_task_bar(film, reader):
    buttons = [(x, 2, 66, 14, "#9098a8") for x in range(4, 540, 68)]
    screen = film(lambda now: write(desktop(*buttons), 580, 8, "09:42" if now > 7 else "09:41"), reader=reader)
    assert await screen.first_change(await screen.baseline(at=6), until=9) is None


async def test_real_top_goes_on_and_the_real_clock_turns_but_a_dialog_over_top_is_news(film, reader):
    recording = Recording("top")
    screen = film(recording, reader=reader)
    at, boxes = await screen.first_change(await screen.baseline(at=7), recording.end, every=0.9)
    assert at > 28 and any(box.contains((640, 360)) for box in boxes)


async def test_a_real_browser_may_play_count_and_fill_a_bar(film):
    recording = Recording("film")
    screen = film(recording)
    baseline = await screen.baseline(at=7)
    assert not baseline.hides((100, 150))
    assert await screen.first_change(baseline, recording.end) is None


@pytest.mark.parametrize("at", [9.6, 11])
async def test_a_real_program_that_starts_in_stages_is_no_video(film, at):
    assert (await film(Recording("starting-writer")).baseline(at)).animated == ()


async def test_a_caret_does_not_keep_a_video_alive_that_has_stopped(film):
    def screen(now):
        if now < 6:
            return video(form(), now)
        image = video(form(), 6)
        image.paste("black" if now % 1 < 0.5 else "white", (450, 170, 452, 188))
        return image

    assert not (await film(screen).baseline(at=10.5)).hides((500, 220))


async def test_pictures_do_not_pile_up(film):
    screen = film(lambda now: form())
    kept = [weakref.ref(await screen.baseline(at=n, input_ended=n)) for n in range(6)]
    gc.collect()
    assert sum(baseline() is not None for baseline in kept) == 2
    screen.watcher.forget()
    await screen.next(screen.now)
    assert not screen.watcher._baselines


@pytest.mark.parametrize("pixels_a_second", [5, 8, 12])
def test_a_slow_bar_is_not_forgotten_for_advancing_by_a_carets_width(pixels_a_second):
    tracker, known = MotionTracker(), []
    for number in range(16):
        bar = (300, 300, 30 + round(0.8 * number * pixels_a_second), 15, "#30a050")
        frame = DEVICES["bridge"].frame(desktop((299, 299, 302, 17, "white"), bar), number, 0.8 * number)
        tracker.see(Picture.of(frame.jpeg), frame.grabbed_at)
        known.append([mover.kind for mover in tracker.movers] == ["bar"])
    assert all(known[6:])
