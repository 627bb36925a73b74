"""Copy from the screen with a finger or a keyboard, and the clipboard read back."""

import pytest
from playwright.async_api import expect

from tests import needs
from tests.appliance.rig import typing
from tests.appliance.test_copying import FIELD, TABLE, drawn, showing, table
from tests.browser.phone import heading, pair_with, phone, settled, tap
from tests.browser.test_hands import swipe

pytestmark = needs.program("chromium")

CLIPBOARD = ["clipboard-read", "clipboard-write"]
# As on a phone, a write must begin within the tap, and not once the answer has come.
ONLY_IN_A_TAP = """for (const name of ["write", "writeText"]) {
    const real = navigator.clipboard[name].bind(navigator.clipboard);
    const isInTap = () => ["click", "submit"].includes(window.event?.type);
    navigator.clipboard[name] = (what) => (isInTap() ? real(what) : Promise.reject());
}"""
REFUSED = "navigator.clipboard.write = () => Promise.reject(new DOMException('No', 'NotAllowedError'))"
INSECURE = """window.realClipboard = navigator.clipboard;
delete Navigator.prototype.clipboard;
delete window.ClipboardItem;"""


def clipboard(page):
    return page.evaluate("(window.realClipboard ?? navigator.clipboard).readText()")


async def enter(page, box):
    await page.get_by_label("x", exact=True).focus()
    for number in box:
        await page.keyboard.press("Control+a")
        await page.keyboard.type(str(number))
        await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")


async def says(page, words):
    await expect(page.get_by_text(words)).to_be_visible()


async def test_a_finger_copies_a_table_from_the_zoomed_screen_in_manual_control(start, tmp_path):
    async def on_phone(x, y):
        stage = await page.locator(".stage").bounding_box()
        return stage["x"] + x * stage["width"] / 1280, stage["y"] + y * stage["height"] / 720

    async with start() as rig, phone(permissions=CLIPBOARD) as page:
        await page.add_init_script(ONLY_IN_A_TAP)
        await pair_with(page, rig)
        await rig.start(planner="manual")
        await heading(page, "Manual control")
        await settled(page)
        await page.screenshot(path=tmp_path / "manual.png")
        with showing(rig, table()):
            await page.get_by_role("link", name="Copy text").tap()
            await heading(page, "Copy text")
        x, y = await on_phone(200, 140)
        await swipe(page, ((x - 15, y), (x - 30, y)), ((x + 15, y), (x + 30, y)))
        assert await page.locator("#zoom").evaluate("slider => Math.round(slider.value)") == 2
        await swipe(page, (await on_phone(560, 178), await on_phone(110, 98)))
        await tap(page, "Copy the marked text")
        await says(page, "The text is on the clipboard.")
        assert await clipboard(page) == "\n".join(map("\t".join, TABLE))
        await expect(page.get_by_label("The text that was read")).to_have_value(await clipboard(page))
        await settled(page)
        await page.screenshot(path=tmp_path / "table.png")
        assert (await rig.inputs(), await rig.steps()) == ([], [])
        await page.get_by_role("link", name="Back to the run").tap()
        await heading(page, "Manual control")


async def test_a_keyboard_copies_from_history_and_a_miss_leaves_the_clipboard_alone(start, tmp_path):
    async with start() as rig, phone(permissions=CLIPBOARD) as page:
        await pair_with(page, rig)
        await rig.start(planner="manual")
        await rig.do(typing("Invoice 4711"))
        await page.goto(f"{rig.url}/history/{rig.id}")
        await settled(page)
        await page.screenshot(path=tmp_path / "history.png", full_page=True)
        await page.get_by_role("link", name="Copy text: After").tap()
        await heading(page, "Copy text")
        await enter(page, FIELD)
        await says(page, "The text is on the clipboard.")
        assert await clipboard(page) == "Invoice 4711"
        for box, words in [((0, 300, 100, 100), "found no text there"), ((5000, 0, 9, 9), "lies outside")]:
            await enter(page, box)
            await says(page, words)
            assert await clipboard(page) == "Invoice 4711"


@pytest.mark.parametrize("browser", [REFUSED, INSECURE], ids=["refused", "insecure"])
async def test_the_button_copies_the_corrected_text_where_the_first_write_fails(start, tmp_path, browser):
    async with start() as rig, phone(permissions=CLIPBOARD) as page:
        await page.add_init_script(browser)
        await pair_with(page, rig)
        with showing(rig, drawn((300, 200, "Your voucher"), (300, 230, "Code X7lK9I2mQ"))):
            await page.goto(f"{rig.url}/copy")
        await enter(page, FIELD)
        await says(page, "not on the clipboard yet")
        await expect(page.locator(".unsure li:has(mark)").last).to_contain_text("Code X7")
        await settled(page)
        await page.screenshot(path=tmp_path / "unsure.png")
        await page.get_by_label("The text that was read").fill("X7lK9I2mQ")
        await tap(page, "Copy")
        await says(page, "The text is on the clipboard.")
        assert await clipboard(page) == "X7lK9I2mQ"
