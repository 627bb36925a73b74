"""A routine goes by words and layout. Colours count only against others on the same screen."""

import cv2
import pytest

from nodkey.core.actions import Click, Type
from nodkey.core.planner import Proposal
from tests.routines.support import TITLE, Screens, meets, record, replay, table, written

PAY, FLAG, KEYS = Click(x=310, y=108), Click(x=500, y=108), Type(text="a")
THEMES = {
    "light": lambda pixels: pixels,
    "dark": lambda pixels: 235 - 0.8 * pixels,
    "dim": lambda pixels: 0.55 * pixels,
    "washed out": lambda pixels: 60 + 0.75 * pixels,
    "sepia": lambda pixels: pixels * (0.6, 0.85, 1),
}


def shown(screen, theme="light", icon=cv2.MARKER_STAR, beneath=lambda pixels: None):
    """The last line belongs to a panel, which nothing dims."""

    def tint(pixels):
        pixels = THEMES[theme](pixels)
        beneath(pixels[:600])
        return pixels

    return screen.show(*table("INV-1041"), ("Applications", 20, 690), icons=[(icon, 500, 108)], tint=tint)


def fade_the_title(pixels):
    pixels[:50] = 0.4 * pixels[:50] + 0.6 * pixels[0, 0]


def veil(pixels):
    pixels *= 0.5


@pytest.mark.parametrize("action", [PAY, FLAG, KEYS])
@pytest.mark.parametrize(("saved_in", "theme"), [*(("light", each) for each in THEMES), ("dark", "light")])
async def test_a_routine_replays_under_another_theme(saved_in, theme, action):
    screen = Screens()
    text = await record(screen, [(shown(screen, saved_in), (action,))])
    reply = await meets(replay(text, screen), shown(screen, theme))
    assert (reply.actions[0].type, reply.safety_checks) == (action.type, ())


@pytest.mark.parametrize("theme", ["light", "dark", "dim"])
@pytest.mark.parametrize(
    ("change", "action", "goes_on"),
    [(fade_the_title, KEYS, False), (fade_the_title, PAY, True), (veil, KEYS, False), (veil, PAY, False)],
)
async def test_keys_need_the_window_in_front_and_nothing_is_clicked_through_a_veil(theme, change, action, goes_on):
    screen = Screens()
    text = await record(screen, [(shown(screen), (action,))])
    reply = await meets(replay(text, screen), shown(screen, theme, beneath=change))
    assert isinstance(reply, Proposal) if goes_on else "is dimmed, or is not in front" in reply


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("twin", [4, 400, 700], ids=["a task bar above", "its own text", "a task bar below"])
@pytest.mark.parametrize("in_front", [True, False])
async def test_a_twin_of_its_title_does_not_put_a_window_in_front(theme, twin, in_front):
    def tint(pixels):
        pixels[50:90] = 215 * pixels[50:90] / 250  # The title bar.
        pixels = THEMES[theme](pixels)
        if not in_front:
            fade_the_title(pixels[50:90])
        return pixels

    screen = Screens()
    frame = screen.show(("Terminal", 100, 60), ("Terminal", 100, twin), tint=tint)
    reply = await meets(replay(written('type = "a"\nsees = {"Terminal" = [215, 44]}'), screen), frame)
    assert isinstance(reply, Proposal) == in_front


@pytest.mark.parametrize(("theme", "goes_on"), [("dark", True), ("light", False)])
async def test_an_icons_filling_counts_except_between_light_and_dark(theme, goes_on):
    def disc(ink, filling):
        def draw(pixels):
            cv2.circle(pixels, (500, 108), 9, (filling,) * 3, -1)
            cv2.circle(pixels, (500, 108), 9, (ink,) * 3, 1)

        return draw

    screen = Screens()
    text = await record(screen, [(shown(screen, beneath=disc(60, 60)), (FLAG,))])
    hollow = disc(220, 35) if theme == "dark" else disc(60, 250)
    assert isinstance(await meets(replay(text, screen), shown(screen, theme, beneath=hollow)), Proposal) == goes_on


async def test_another_shape_is_another_icon_in_any_theme():
    screen = Screens()
    text = await record(screen, [(shown(screen), (FLAG,))])
    assert "does not look as it did" in await meets(replay(text, screen), shown(screen, "dark", cv2.MARKER_SQUARE))


@pytest.mark.parametrize("theme", THEMES)
async def test_the_tones_that_an_earlier_release_wrote_bind_it_to_no_theme(theme):
    screen = Screens()
    step = f'type = "a"\nsees = {{"{TITLE[0]}" = [247, 26]}}'
    assert (await meets(replay(written(step), screen), shown(screen, theme))).actions == (KEYS,)
