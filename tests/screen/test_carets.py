"""A caret withdraws no card, and nothing else passes for one. On scripted screens and an injected clock."""

import random

import pytest

from nodkey.screen.caret_trial import BLINK_SECONDS
from tests.screen.capture_devices import DEVICES, desktop
from tests.screen.films import Film

END_OF_TEXT = 132


def fading(now):
    return min(max(abs(now % 1.2 - 0.6) / 0.3 - 0.5, 0), 1)


# How strongly each toolkit's caret shows, this long after a key. GTK's stay lit after a while.
RHYTHMS = {
    "GTK 3": lambda now: now % 1.2 < 0.8 or now > 6,
    "GTK 4": lambda now: fading(min(now, 6)),
    "Qt": lambda now: now % 1 < 0.5,
    "Firefox": lambda now: now % 2.4 < 1.2 or now > 6,
    "late": lambda now: now > 2 and (now < 4 or now % 1.2 < 0.8),
}


def field(strength, *marks, x=END_OF_TEXT, shape=(1, 18), dark=False):
    paper, ink = (36, 235) if dark else (244, 20)
    bar = x, 118 - shape[1], *shape, (round(paper + (ink - paper) * strength),) * 3
    return desktop(bar, (40, 100, "Amount 120"), *marks, size=(320, 200), paper=(paper,) * 3, ink=(ink,) * 3)


def blinking(now, *marks, **options):
    return field(now % 1.2 < 0.6, *marks, **options)


@pytest.fixture
def film(monkeypatch):
    return lambda screen, **options: Film(monkeypatch, screen, **options)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rhythm", RHYTHMS)
async def test_a_card_stands_over_any_caret_until_a_point_is_put_beside_it(film, rhythm, seed):
    pick = random.Random(f"{rhythm} {seed}")
    style = {"shape": pick.choice([(1, 18), (2, 27), (9, 18)]), "dark": pick.random() < 0.5}
    point = END_OF_TEXT - 4, 114, 2, 2, "white" if style["dark"] else "black"
    device = DEVICES[pick.choice(["bridge", "dongle"])]
    screen = film(lambda now: field(RHYTHMS[rhythm](now), *[point] * (now > 10), **style), device=device)
    baseline = await screen.baseline(at=pick.uniform(0, 6), input_ended=0)
    assert baseline.animated == ()
    screen.now += pick.choice([0, 3])  # A model may think for a while, with nobody watching.
    assert await screen.first_change(baseline, 9.8, every=0.3) is None
    assert await screen.first_change(baseline, 11, every=0.3)


@pytest.mark.parametrize("rhythm", ["GTK 3", "GTK 4", "Firefox"])
async def test_a_caret_that_stops_may_have_been_seen_in_its_last_blink(film, rhythm):
    screen = film(lambda now: field(RHYTHMS[rhythm](now)))
    baseline = await screen.baseline(at={"GTK 3": 5.6, "GTK 4": 5.2, "Firefox": 4}[rhythm], input_ended=0)
    screen.now = 30
    assert await screen.first_change(baseline, 31) is None


@pytest.mark.parametrize("text", "lI|-_.")
@pytest.mark.parametrize("strength", [lambda now: now > 3, lambda now: now < 3], ids=["comes", "goes"])
async def test_a_thin_letter_or_sign_that_comes_or_goes_once_is_a_change(film, text, strength):
    screen = film(lambda now: field(0, *[(200, 100, text)] * strength(now)))
    at, _ = await screen.first_change(await screen.baseline(at=2), until=4, every=0.3)
    assert 3 <= at < 3.5 + BLINK_SECONDS


async def test_a_bar_that_fades_in_and_stays_is_a_change(film):
    screen = film(lambda now: field(min(max(now - 3, 0), 1)))
    assert await screen.first_change(await screen.baseline(at=2), until=5, every=0.1)


async def test_a_faint_mark_that_is_no_bar_is_a_change_even_if_some_frames_lack_it(film):
    screen = film(lambda now: field(0, *[(202, 106, 4, 4, "#b0b0b0")] * (now > 3 and now % 0.4 < 0.2)))
    baseline = await screen.baseline(at=2)
    screen.now = 3.2
    assert await screen.first_change(baseline, until=3.3)


async def test_a_minus_sign_that_went_before_the_card_may_not_come_back(film):
    screen = film(lambda now: field(not 1 < now < 3, shape=(7, 2)))
    assert await screen.first_change(await screen.baseline(at=2), until=4)


async def test_what_a_step_typed_and_the_program_takes_back_is_no_blink(film):
    screen = film(lambda now: field(2 < now < 3))
    assert await screen.first_change(await screen.baseline(at=2.1, input_ended=2), until=4)


async def waits_for(film, baseline, at):
    film.now = at
    return (await film.watcher.confirm(baseline)).grabbed_at - at


@pytest.mark.parametrize("shape", [(2, 18), (9, 2)])
async def test_a_caret_is_waited_for_only_until_it_has_been_seen_to_blink(film, shape):
    screen = film(lambda now: blinking(now, shape=shape))
    baseline = await screen.baseline(0, input_ended=0)
    assert await waits_for(screen, baseline, 0.7) > 0.4
    assert await waits_for(screen, baseline, 1.9) < 0.1


async def test_a_caret_that_blinked_before_the_look_is_not_waited_for(film):
    screen = film(blinking)
    assert await waits_for(screen, await screen.baseline(2.4, input_ended=0), 3.1) < 0.1


@pytest.mark.parametrize("stays_unlit", [False, True])
async def test_a_blink_that_fell_between_two_frames_is_waited_for_again_but_not_for_ever(film, stays_unlit):
    async def next_but_for_a_stall(after):
        if 1.1 < screen.now < 1.85:
            screen.now = 1.85
        return await next_frame(after)

    screen = film(lambda now: blinking(min(now, 0.7) if stays_unlit else now))
    baseline = await screen.baseline(0, input_ended=0)
    next_frame = screen.next
    screen.next = next_but_for_a_stall
    screen.now = 0.65
    assert bool(await screen.first_change(baseline, 1)) is stays_unlit
    assert 2 < screen.now < 3.3


@pytest.mark.parametrize(
    ("later", "look_at"),
    [
        (lambda now: field(1, (200, 100, 2, 18, "black")), None),
        (lambda now: field(1, x=200), None),
        (lambda now: blinking(now, x=200), None),
        (lambda now: blinking(now, x=END_OF_TEXT + 4), None),
        (lambda now: field(now > 4), 3),
    ],
    ids=["a stroke stays", "it moves", "it blinks elsewhere", "a space is typed", "it had gone and comes back"],
)
async def test_a_learned_caret_excuses_nothing_else(film, later, look_at):
    screen = film(lambda now: blinking(now) if now < 2.4 else later(now))
    baseline = await screen.baseline(0, input_ended=0)
    assert await screen.first_change(baseline, 2, every=0.3) is None
    if look_at:
        baseline = await screen.baseline(look_at, input_ended=look_at)
    screen.now = 5
    assert await screen.first_change(baseline, 8, every=0.3)


@pytest.mark.parametrize(
    ("tip", "digit", "stands"), [((200, 60), "", True), ((260, 160), "", False), ((200, 60), "8", False)]
)
async def test_nodkeys_own_pointer_may_be_hidden_under_a_card(film, tip, digit, stands):
    pointer = (199, 50, 2, 20, "black"), (195, 50, 10, 2, "black"), (195, 68, 10, 2, "black")
    screen = film(lambda now: blinking(now, *(pointer if now < 3 else [(212, 50, digit)])))
    screen.watcher.pointer = tip
    assert (await screen.first_change(await screen.baseline(at=1, input_ended=0), 8) is None) == stands


@pytest.mark.parametrize("every", [0.05, 0.3])
async def test_a_card_stands_while_a_scroll_bar_fades(film, every):
    def screen(now):
        return field(True, (300, 20, 3, 150, (round(244 - 50 * min(max(3 - now, 0), 1)),) * 3))

    screen = film(screen)
    assert await screen.first_change(await screen.baseline(at=1, input_ended=0), 7, every=every) is None
