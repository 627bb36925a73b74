"""What Nodkey's own pointer hides is read as it was before the pointer came, for as long as nothing else changes."""

import pytest
from PIL import Image, ImageDraw, ImageFont

from nodkey.core.actions import Box
from nodkey.scene.scenes import Scenes
from tests import needs
from tests.screen.capture_devices import DONGLE

ARROW = [(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)]
THEMES = {"light": ("#f6f5f4", "#202020"), "dark": ("#303030", "#eeeeee")}


def menu(theme, scale, item="Delete all", pointer=None, lit=None):
    paper, ink = THEMES[theme]
    image = Image.new("RGB", (round(1280 * scale), round(720 * scale)), paper)
    draw, font = ImageDraw.Draw(image), ImageFont.truetype("DejaVuSans.ttf", round(15 * scale))
    for row, text in enumerate(("Rename", item, "Properties")):
        top = (172 + 28 * row) * scale
        if lit and row == 1:
            draw.rectangle((280 * scale, top, 520 * scale, top + 27 * scale), lit[0])
        draw.text((300 * scale, top + 5 * scale), text, lit[1] if lit and row == 1 else ink, font)
    if pointer:
        draw.polygon([(pointer[0] + x * scale, pointer[1] + y * scale) for x, y in ARROW], "black", "white")
    return image


async def arrived(reader, theme, scale, **after):
    scenes, at = Scenes(reader), (round(314 * scale), round(207 * scale))
    await scenes.read(DONGLE.frame(menu(theme, scale), 0))
    scenes.acted(at)
    return scenes, at, await scenes.read(DONGLE.frame(menu(theme, scale, pointer=at, **after), 1))


@needs.real_time
@pytest.mark.parametrize(("theme", "scale"), [("light", 1), ("dark", 1), ("light", 1.5)])
@pytest.mark.parametrize("lit", [None, ("#3584e4", "white")])
async def test_a_label_under_the_pointer_is_read_whole(reader, theme, scale, lit):
    _, at, scene = await arrived(reader, theme, scale, lit=lit)
    assert (await scene.target(at)).text == "Delete all"
    assert "Delete all" in [word.text for word in await scene.words(Box(at[0] - 100, at[1] - 60, 400, 140))]


@pytest.mark.parametrize("item", ["Undo all", "Keep", ""])
async def test_a_label_that_came_with_the_pointer_is_not_taken_for_the_old_one(item):
    _, _, scene = await arrived(None, "light", 1, item=item)
    assert await scene.uncovered(scene.whole) is scene.frame


async def test_a_letter_that_changes_later_at_the_pointers_edge_is_not_painted_over():
    scenes, at, scene = await arrived(None, "light", 1)
    assert await scene.uncovered(scene.whole) is not scene.frame
    later = await scenes.read(DONGLE.frame(menu("light", 1, "DelWte all", at), 2))
    assert await later.uncovered(later.whole) is later.frame


async def test_the_next_run_knows_what_the_pointer_hides_until_something_is_typed():
    earlier, at, _ = await arrived(None, "dark", 1)
    scenes = Scenes(None)
    scenes.begin(None, earlier.pointer)
    scene = await scenes.read(DONGLE.frame(menu("dark", 1, pointer=at), 2))
    assert await scene.uncovered(scene.whole) is not scene.frame
    scenes.acted(types=True)
    scene = await scenes.read(DONGLE.frame(menu("dark", 1, pointer=at), 3))
    assert await scene.uncovered(scene.whole) is scene.frame


@needs.real_time
async def test_a_pointer_that_was_always_there_does_not_lend_a_row_the_name_of_the_next(reader):
    for x in range(304, 360, 8):
        scene = await Scenes(reader).read(DONGLE.frame(menu("light", 1, pointer=(x, 210))))
        assert "Properties" not in ((await scene.target((x, 210))).text or "")
