"""The cards that cover more than one step, or name a consequence, on a small phone."""

from playwright.async_api import expect

from tests import needs
from tests.appliance.rig import click, key, typing, until
from tests.browser.phone import heading, on_top, pair_with, phone, tap

LINES = [f"Line {number} of the list, with a few words\n" for number in range(1, 17)]

pytestmark = needs.program("chromium")


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def can_decide(page, *texts):
    """With no scrolling, each button of the decision is on top, and these texts end above them."""
    for button in await page.locator(".dock button").all():
        await until(lambda button=button: on_top(button))
    dock = await page.locator(".dock").bounding_box()
    for text in texts:
        box = await page.locator(text).first.bounding_box()
        assert 0 <= box["y"] <= dock["y"] - box["height"], text
    return await page.locator(".dock button").all_inner_texts()


async def test_twenty_steps_are_listed_and_one_tap_covers_them_up_to_the_consequence(start, tmp_path):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        moves = [{"type": "move", "x": x, "y": y} for x, y in ((500, 690), (800, 20))]
        await rig.propose(
            click(600, 400), typing("".join(LINES)), *moves, click(962, 552, expect="Delete"), key("Return")
        )
        await expect(page.locator(".plan li:not(.break)")).to_have_count(20)
        await expect(page.locator(".plan .exact").nth(15)).to_contain_text(LINES[15].strip())
        await expect(page.locator(".frame text")).to_have_text(["18", "19", "20"])
        await page.screenshot(path=tmp_path / "plan.png")
        assert (await can_decide(page, ".actions", ".frame"))[:3] == ["Deny", "Approve", "Approve all 19"]
        await expect(page.locator(".dock.covering")).to_be_visible()
        await page.evaluate("scrollTo(0, document.body.scrollHeight)")
        await expect(page.locator(".dock.covering")).to_have_count(0)
        await can_decide(page, ".plan li:last-child")
        assert await fits(page)
        await tap(page, "Approve all 19")

        await expect(page.locator(".consequence")).to_have_text('Click "Delete"', timeout=120_000)
        assert await rig.typed() == "".join(LINES)
        await tap(page, "Approve")
        await expect(page.locator(".consequence")).to_contain_text('Confirm "Remove this note for good?"')
        await expect(page.get_by_role("img", name="The open dialog, magnified")).to_be_visible()
        await page.screenshot(path=tmp_path / "dialog.png")
        assert await can_decide(page, ".consequence", ".actions", ".popup") == ["Deny", "Approve"]
        assert await fits(page)


async def test_a_choice_in_a_dialog_yet_to_open_is_listed_by_its_label_and_found_by_ocr(start, tmp_path):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        batch = await rig.propose(click(962, 552, expect="Delete"), {"type": "choose", "label": "Cancel"})
        await expect(page.locator(".plan li")).to_have_text(["Click “Cancel” in the open menu or dialog"])
        await expect(page.locator(".frame text")).to_have_count(0)
        await page.screenshot(path=tmp_path / "choice.png")
        await tap(page, "Approve all 2")
        assert await rig.statuses(batch) == ["done", "done"]


async def test_neither_an_alert_nor_a_notice_hides_the_decision(start, tmp_path):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        rig.site.alerts.show("long", "A warning of many lines.\n" * 20)
        await rig.start()
        await rig.propose(typing("a"))
        await page.get_by_text("or deny with a note").tap()
        await page.get_by_label("Steps").fill("many")
        await tap(page, "Approve, and allow low-risk steps")
        await expect(page.locator("#notice")).to_contain_text("whole number")
        await page.evaluate("scrollTo(0, 0)")
        await page.screenshot(path=tmp_path / "notice.png")
        await can_decide(page, ".exact")


async def test_the_owner_teaches_it_from_a_card_and_undoes_that(start, tmp_path):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        await rig.propose(key("ctrl+t"))
        await page.get_by_text("Don’t ask again").tap()
        await page.screenshot(path=tmp_path / "lesson.png", full_page=True)
        await tap(page, "For good")
        await until(rig.inputs)
        await page.get_by_role("link", name="Set-up").tap()
        await heading(page, "Not asked about")
        await page.screenshot(path=tmp_path / "setup.png", full_page=True)
        await tap(page, "Ask again before: Press Ctrl+T")
        await expect(page.get_by_text("Nothing yet.")).to_be_visible()


async def test_manual_control_hides_a_password_and_warns_of_a_secret(start, tmp_path):
    (tmp_path / "data/secrets.toml").write_text('disk = "paßwort"')
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start(planner="manual")
        await page.get_by_label("Password").fill("hunter2")
        await page.screenshot(path=tmp_path / "manual.png", full_page=True)
        await tap(page, "Dismiss")
        await tap(page, "Type hidden")
        await expect(page.locator(".consequence")).to_have_text("Type hidden text")
        await tap(page, "Approve")
        await until(lambda: rig.live.inbox.find(1).outcomes)
        assert await rig.typed() == "hunter2" and "The secret" not in await page.inner_text("main")


async def test_each_witness_has_its_own_line_and_a_listed_icon_is_magnified(start, tmp_path):
    does = 'Send "<b>Q4</b> report" with report.txt to sam@example.org'
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        icon = click(60, 300) | {"does": "Open the menu"}
        await rig.propose(key("ctrl+enter") | {"does": does, "consequence": "sends"}, icon)
        said = ["Send: press Ctrl+Enter", f"The planner warns of sending: “{does}”"]
        await expect(page.locator(".consequence p")).to_have_text(said)
        await expect(page.get_by_role("img", name="The target of step 2, magnified")).to_be_attached()
        await expect(page.locator(".plan")).to_contain_text("The planner calls it: Open the menu")
        await page.screenshot(path=tmp_path / "witnesses.png", full_page=True)
        await can_decide(page, ".consequence")
        assert await fits(page)


async def test_lines_that_share_a_card_are_shown_whole_above_its_buttons(start, tmp_path):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        await rig.propose(typing("make clean\nmake all\n") | {"does": "Build it afresh", "consequence": "runs"})
        await expect(page.locator(".actions .exact")).to_contain_text(["make clean", "make all"])
        await page.screenshot(path=tmp_path / "lines.png")
        assert await can_decide(page, ".consequence") == ["Deny", "Approve 2 lines"]
