"""The cards that cover more than one step, or name a consequence, on a small phone."""

from playwright.async_api import expect

from tests import needs
from tests.appliance.rig import click, key, typing, until
from tests.browser.phone import approve, choose, heading, on_top, pair_with, phone, tap

LINES = [f"Line {number} of the list, with a few words\n" for number in range(1, 17)]

pytestmark = needs.program("chromium")


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def can_decide(page, *texts):
    """With no scrolling, each button of the decision is on top, and these texts end above them."""
    buttons = page.locator(".dock button:visible")
    for button in await buttons.all():
        await until(lambda button=button: on_top(button))
    dock = await page.locator(".dock").bounding_box()
    for text in texts:
        box = await page.locator(text).first.bounding_box()
        assert 0 <= box["y"] <= dock["y"] - box["height"], text
    return await buttons.all_inner_texts()


async def test_no_button_approves_twenty_steps_until_each_has_been_on_the_screen(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        moves = [{"type": "move", "x": x, "y": y} for x, y in ((500, 690), (800, 20))]
        await rig.propose(
            click(600, 400), typing("".join(LINES)), *moves, click(962, 552, expect="Delete"), key("Return")
        )
        await heading(page, "Do these 19 steps")
        listed = page.locator(".claim .steps li")
        await expect(listed.nth(16)).to_contain_text(LINES[15].strip())
        await expect(listed.locator(".number.placed")).to_have_text(["1", "18", "19"])
        await expect(page.locator(".frame text")).to_have_text(["1", "18", "19"])
        await expect(page.locator(".afterwards summary")).to_contain_text("asks again: Click “Delete” (deleting)")
        assert await can_decide(page, "h1") == ["Deny", "Show the rest ↓"]

        await page.evaluate("scrollTo(0, document.body.scrollHeight)")  # A jump shows nothing of what it passes.
        await expect(listed.nth(9)).not_to_be_in_viewport()
        await expect(page.locator("[data-after]:enabled")).to_have_count(0)
        unseen = set(range(19))
        await page.evaluate("scrollTo(0, 0)")
        while unseen := {each for each in unseen if not await on_top(listed.nth(each))}:
            await expect(page.locator("[data-after]:enabled")).to_have_count(0)
            await tap(page, "Show the rest ↓")
        assert await fits(page)
        await approve(page, "Approve all 19")

        await expect(page.locator(".claim h1")).to_have_text("Click “Delete”", timeout=120_000)
        assert await rig.typed() == "".join(LINES)
        await tap(page, "Approve")
        await heading(page, "Confirm “Remove this note for good?”")
        assert await can_decide(page, "h1", ".dialog") == ["Deny", "Approve"]


async def test_a_consequences_main_answer_covers_nothing_after_it(start):
    steps = click(962, 552, expect="Delete"), {"type": "choose", "label": "Cancel"}
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        batch = await rig.propose(*steps)
        await heading(page, "Click “Delete”")
        assert await can_decide(page, "h1", ".close-up") == ["Deny", "Approve"]
        await expect(page.locator(".afterwards button")).to_be_disabled()
        await tap(page, "Approve")
        await heading(page, "Click “Cancel”")
        await tap(page, "Approve")
        assert await rig.statuses(batch) == ["done", "done"]

        batch = await rig.propose(*steps)
        await page.get_by_text("Then it asks again").tap()
        await expect(page.locator(".afterwards li")).to_have_text(["2 Click “Cancel” in the open menu or dialog"])
        await tap(page, "Approve, with this step too")
        assert await rig.statuses(batch) == ["done", "done"]


async def test_neither_an_alert_nor_a_notice_hides_the_decision(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        rig.site.alerts.show("long", "A warning of many lines.\n" * 20)
        await rig.start()
        await rig.propose(typing("a"))
        await page.get_by_text("More choices").tap()
        await page.get_by_label("Steps").fill("many")
        await tap(page, "Allow low-risk steps")
        await expect(page.locator("#notice")).to_contain_text("whole number")
        await page.get_by_text("More choices").tap()
        await page.evaluate("scrollTo(0, 0)")
        assert await can_decide(page, ".exact") == ["Deny", "Approve"]


async def test_a_note_is_one_tap_away_and_its_enter_denies(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        batch = await rig.propose(click(962, 552, expect="Delete"), typing("a"))
        await page.get_by_text("Deny with a note").tap()
        await page.get_by_label("Say why").fill("Keep it")
        await page.keyboard.press("Enter")
        denied, _ = await rig.outcomes(batch)
        assert (denied["status"], denied["detail"]) == ("denied", "Keep it")


async def test_the_owner_teaches_it_from_a_card_and_undoes_that(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        await rig.look()
        batch = await rig.propose(key("ctrl+t"), typing("a"))
        await choose(page, "For good")
        assert await rig.statuses(batch) == ["done", "done"]
        await expect(page.locator(".trail")).to_contain_text("No longer asked about: Press Ctrl+T")
        await page.get_by_role("link", name="Set-up").tap()
        await heading(page, "Not asked about")
        await tap(page, "Ask again before: Press Ctrl+T")
        await expect(page.get_by_text("Nothing yet.")).to_be_visible()


async def test_manual_control_hides_a_password_and_warns_of_a_secret(start, tmp_path):
    (tmp_path / "data/secrets.toml").write_text('disk = "paßwort"')
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start(planner="manual")
        await page.get_by_label("Password").fill("hunter2")
        await tap(page, "Dismiss")
        await tap(page, "Type hidden")
        await heading(page, "Type hidden text")
        await tap(page, "Approve")
        await until(lambda: rig.live.inbox.find(1).outcomes)
        assert await rig.typed() == "hunter2" and "The secret" not in await page.inner_text("main")


async def test_the_planners_words_are_marked_as_its_own_and_a_listed_icon_is_magnified(start):
    does = 'Send "<b>Q4</b> report" with report.txt to sam@example.org'
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        icon = click(60, 300) | {"does": "Open the menu"}
        await rig.propose(key("ctrl+enter") | {"does": does, "consequence": "sends"}, icon)
        await heading(page, "Press Ctrl+Enter")
        await expect(page.locator(".claim .tag")).to_have_text(["Sending"])
        await expect(page.locator(".claim .remark")).to_have_text([f"The planner says {does}"])
        await can_decide(page, ".remark")
        await page.get_by_text("Then it asks again").tap()
        await expect(page.get_by_role("img", name="The target of step 2, magnified")).to_be_visible()
        await expect(page.locator(".afterwards .remark")).to_have_text("The planner says Open the menu")
        assert await fits(page)


async def test_lines_that_share_a_card_are_shown_whole_above_its_buttons(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        await rig.propose(typing("make clean\nmake all\n") | {"does": "Build it afresh", "consequence": "runs"})
        await expect(page.locator(".claim .exact")).to_contain_text(["make clean", "make all"])
        assert await can_decide(page, ".claim li:last-child") == ["Deny", "Approve all 2"]
