"""The pages in a real browser: what a hand does on them."""

import re

import pytest
from playwright.async_api import expect

from nodkey.core.geometry import Geometry
from nodkey.sim.bench import Bench
from tests import needs
from tests.appliance.rig import running, typing, until
from tests.browser.phone import approve, arm, choose, heading, pair_with, phone, tap

pytestmark = needs.program("chromium")


async def test_manual_actions_and_stop(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await tap(page, "Manual control")
        await arm(page)
        await page.get_by_label("Text").fill("né")
        await tap(page, "Type")
        await expect(page.get_by_role("alert")).to_contain_text("U+00E9")
        await expect(page.get_by_label("Text")).to_have_value("né")
        await page.get_by_label("Text").fill("a  b ")
        await tap(page, "Type")
        await expect(page.locator(".exact")).to_have_text("a··b·")
        await expect(page.get_by_role("timer")).to_contain_text("1:5")
        await tap(page, "Approve")
        await heading(page, "Manual control")
        await page.locator("#live").tap()
        await tap(page, "Do")
        await expect(page.locator(".small-print")).to_contain_text(re.compile(r"Click .*at 6[34]\d, 3[56]\d"))
        await tap(page, "STOP")
        await heading(page, "Cancelled")
        assert await rig.typed() == "a  b " and not (await rig.status())["armed"]


async def test_the_page_catches_up_after_sleep_and_keeps_what_was_being_written(start):
    async def set_hidden(hidden):
        await page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )
        await page.context.set_offline(hidden)

    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        await page.get_by_text("Send the planner a note").tap()
        await page.get_by_label("Note", exact=True).fill("Half a thought")
        await set_hidden(True)
        batch = await rig.propose(typing("a"))
        await rig.card()
        await expect(page.locator(".card")).to_have_count(0)
        await set_hidden(False)
        await tap(page, "Approve")
        assert await rig.statuses(batch) == ["done"]
        await expect(page.get_by_label("Note", exact=True)).to_have_value("Half a thought")
        await tap(page, "Send note")
        await until(lambda: rig.live.dialogue.notes == ["Half a thought"])


async def test_a_region_is_drawn_by_dragging(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.bench.fault("video_off")
        await until(rig.site.capture.problem)
        await page.goto(f"{rig.url}/setup/regions")
        await expect(page.get_by_text("no picture to draw on")).to_contain_text("no signal")
        await rig.bench.fault("video_ok")
        await until(rig.site.capture.latest)
        await page.get_by_role("link", name="Try again").tap()
        area = await page.locator("#drawing").bounding_box()
        await page.mouse.move(area["x"] + area["width"] * 0.9, area["y"] + area["height"] * 0.2)
        await page.mouse.down()
        await page.mouse.move(area["x"] + area["width"] * 0.75, area["y"] + area["height"] * 0.1)
        await page.mouse.up()
        await tap(page, "Ignore this region for good")
        (box,) = await until(rig.site.regions.ignored)
        assert box == pytest.approx((960, 72, 192, 72), abs=5)
        await tap(page, "Watch again")
        await until(lambda: not rig.site.regions.ignored())


@needs.program("Xvfb", "xvfb")
@needs.program("mousepad")
async def test_calibration_finds_the_pointer_and_reads_its_line_back(tmp_path):
    async def calibrate(layout):
        await page.goto(f"{rig.url}/setup/calibration")
        await page.get_by_label("Keyboard layout").select_option(label=layout)
        await tap(page, "Start calibration")

    async with Bench(tmp_path, "x11", layout="de") as bench, running(bench, tmp_path / "data", calibrated=False) as rig:
        async with phone() as page:
            await pair_with(page, rig)
            await expect(page.get_by_role("link", name="Calibrate")).to_be_visible()
            refusal = await rig.operator.post("/ui/calibration", data={"layout": "dee"})
            assert refusal.status_code == 422 and "Did you mean de, ee?" in refusal.text
            for layout, finding, answer in [
                ("English (US)", "reads back differently", "Reject"),
                ("German", "reads back correctly", "Accept"),
            ]:
                assert not (await rig.status())["calibrated"]
                await bench.launch(["mousepad", "--disable-server"])
                await calibrate(layout)
                await arm(page)
                await choose(page, "Allow low-risk steps")
                await tap(page, "Send answer")
                await expect(page.locator(".exact")).to_contain_text("Nodkey")
                await approve(page)
                await expect(page.locator("blockquote")).to_contain_text(finding)
                await expect(page.locator("#panel .primary")).to_have_text(answer)
                await tap(page, answer)
                await heading(page, "What should it do?")
        calibration, frame = rig.site.preferences.calibration, rig.site.capture.latest()
        assert calibration.target.layout == "de"
        change = (await rig.site.live.changes.latest())[0]
        assert change.by == "Phone (operator 3)" and change.changes[0].startswith("Calibrated: Linux, German layout")
        assert calibration.geometry == Geometry.whole(frame.width, frame.height)


async def test_a_routine_is_written_mended_and_deleted_on_the_page(start):
    async with start() as rig, phone() as page:
        page.on("dialog", lambda dialog: dialog.accept())
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/routines")
        await page.get_by_role("link", name="Write a routine").tap()
        await page.get_by_label("Name").fill("greet")
        await page.get_by_label("Steps").fill('title = "Greet"\nprofile = "relaxed"\n[[steps]]\ntpye = "Hello"')
        await tap(page, "Save")
        await expect(page.get_by_role("alert")).to_contain_text(
            "Line 4, step 1, “tpye”: unknown key; did you mean type?"
        )
        await page.get_by_label("Steps").fill((await page.get_by_label("Steps").input_value()).replace("tpye", "type"))
        await tap(page, "Save")
        await tap(page, "Run routine")
        await arm(page)
        await tap(page, "Accept")
        assert await rig.typed() == "Hello" and rig.live.origin.profile == "relaxed"
        await page.goto(f"{rig.url}/routines")
        await tap(page, "Delete")
        await until(lambda: not rig.site.library.folder.names())
