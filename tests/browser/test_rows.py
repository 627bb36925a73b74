"""Real OCR on a real page: a routine takes only its own row, and the card names that row and a live figure."""

from pathlib import Path

from playwright.async_api import expect

from nodkey.sim.bench import Bench
from tests import needs
from tests.appliance.rig import running, until
from tests.browser.phone import kiosk, pair_with, phone, tap
from tests.browser.test_cards import can_decide, fits
from tests.routines.test_appliance import begin, put

PAY = 'title = "Pay a rent"\nparameters.who = {}\n[[steps]]\nclick = "Pay"\nnear = "{who}"\nseconds = 0\n'


@needs.program("chromium")
@needs.program("Xvfb", "xvfb")
async def test_only_the_whole_name_is_paid_on_a_card_with_its_row_and_the_figure_that_keeps_changing(tmp_path):
    async def is_drawn():
        return any("Exchange" in word.text for word in await rig.site.reader.read(rig.site.capture.picture()))

    browser = kiosk(Path(__file__).with_name("rents.html").as_uri())
    async with (
        Bench(tmp_path, "x11", program=browser, size=(1280, 720)) as bench,
        running(bench, tmp_path / "data") as rig,
        phone() as page,
    ):
        await pair_with(page, rig)
        await put(rig, PAY, rig.operator)
        await until(is_drawn)
        for wanted, other in ("Flat 12", "Flat 12 B"), ("Acme", "Acme & Sons"):
            await begin(rig, parameters={"who": wanted})
            assert other in (await rig.reaches("failed"))["message"]

        await begin(rig, parameters={"who": "Unit 1-12"})
        await expect(page.locator(".small-print")).to_contain_text("Unit 1-12 · 880.00 · Details")
        await expect(page.get_by_role("img", name="The target, in its row").locator("svg")).to_have_count(4)
        await expect(page.locator(".card .notice").last).to_contain_text("“Exchange rate 1.")
        await page.screenshot(path=tmp_path / "row.png")
        assert await can_decide(page, "h1", ".close-up") == ["Deny", "Approve"] and await fits(page)
        assert (await rig.decide(await rig.card())).status_code == 422 and await rig.inputs() == []
        await page.get_by_label("Go ahead, whatever the changing figure reads by then").check()
        await tap(page, "Approve")
        await rig.reaches("awaiting_review")
        assert (await rig.steps())[0]["figures"]
