"""The editor, trust and a stopped replay, on a phone."""

from playwright.async_api import expect

from tests import needs
from tests.browser.phone import arm, heading, pair_with, phone, tap
from tests.routines.support import written

pytestmark = needs.program("chromium")


async def test_the_editor_goes_to_a_mistake_keeps_a_draft_and_spares_a_newer_edit(start):
    long = written(*['press = "tab"'] * 30)
    async with start() as rig, phone() as page:
        await rig.operator.put("/v1/routines/tabs", json={"text": long})
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/routines/edit?name=tabs")
        steps = page.get_by_label("Steps")
        await steps.fill(long + '[[steps]]\ntpye = "a"\n' + long[15:])
        await tap(page, "Save")
        await expect(page.locator(".numbered mark")).to_have_text("63")
        await expect(page.locator(".numbered mark")).to_be_in_viewport()
        assert await steps.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)") == 'tpye = "a"'

        await page.reload()
        await tap(page, "Discard draft")
        await expect(steps).to_have_value(long)
        await page.wait_for_load_state()

        await steps.fill(mine := written('type = "mine"'))
        await rig.operator.put("/v1/routines/tabs", json={"text": written('type = "theirs"')})
        await page.reload()
        await expect(steps).to_have_value(mine)
        await tap(page, "Save")
        await expect(page.get_by_role("alert")).to_contain_text("was changed after you opened it")
        await tap(page, "Let my draft replace it")
        await tap(page, "Save")
        await heading(page, "Routines")
        assert rig.site.library.folder.text("tabs") == mine
        assert await page.evaluate("localStorage.length") == 0


async def test_a_draft_outlives_its_routine(start, tmp_path):
    mine = 'title = "Mine"\nparameters.note = "a"\n[[steps]]\npress = "tab"\n[[steps]]\ntype = "{nte}"\n'
    async with start() as rig, phone() as page:
        await rig.operator.put("/v1/routines/note", json={"text": written('press = "tab"')})
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/routines/edit?name=note")
        steps = page.get_by_label("Steps")
        await rig.operator.delete("/v1/routines/note")
        await tap(page, "Save")
        await expect(page.get_by_role("alert")).to_contain_text("was deleted after you opened it")
        await page.reload()
        await expect(steps).to_have_value(written('press = "tab"'))

        await steps.fill(mine)
        await page.get_by_role("link", name="Routines").tap()
        draft = page.get_by_text("You have an unsaved draft of note.")
        await expect(draft).to_be_visible()
        await page.screenshot(path=tmp_path / "list.png")
        await draft.get_by_role("link").tap()
        await expect(steps).to_have_value(mine)
        await tap(page, "Save")
        await expect(page.locator(".numbered mark")).to_have_text("6")
        await page.screenshot(path=tmp_path / "editor.png")
        await steps.fill(mended := mine.replace("nte", "note"))
        await tap(page, "Save")
        await heading(page, "Routines")
        await expect(draft).to_have_count(0)
        assert rig.site.library.folder.text("note") == mended


async def test_a_trusted_routine_stops_and_its_step_is_done_by_hand(start):
    text = written('type = "a\\n"', 'click = "Print"\nnear = "Notes"\ncount = 2\nseconds = 0')
    async with start() as rig, phone() as page:
        await rig.operator.put("/v1/routines/print", json={"text": text})
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/routines")
        await page.get_by_role("link", name="Trust…").tap()
        await expect(page.get_by_role("listitem").last).to_contain_text('click "Print" near "Notes" Count: 2')
        await tap(page, "Trust this routine")
        await expect(page.get_by_role("button", name="Stop trusting")).to_be_visible()
        await tap(page, "Run routine")
        await arm(page)
        await heading(page, "The routine stopped")
        rig.follow(rig.live.id)
        await expect(page.locator("#live")).to_be_in_viewport(ratio=0.9)
        await page.get_by_text("Do this step by hand").tap()
        await page.locator("#live").scroll_into_view_if_needed()
        size = await page.locator("#live").bounding_box()
        await page.mouse.move(size["x"] + size["width"] * 0.9, size["y"] + size["height"] / 2)
        await page.mouse.down()
        await page.mouse.move(size["x"] + size["width"] * 0.95, size["y"] + size["height"] / 2)
        await page.mouse.up()
        await tap(page, "Do")
        assert (await rig.card())["actions"][0]["type"] == "drag"
        await tap(page, "Approve")
        await expect(page.get_by_label("Action")).to_be_visible()
        await page.locator("#live").tap(position={"x": size["width"] * 318 / 1280, "y": size["height"] * 552 / 720})
        await tap(page, "Do")
        await tap(page, "Approve")
        await tap(page, "It is done: go on")
        await expect(page.get_by_text('done by hand: click "Print"')).to_be_visible()
        assert (rig.bench.home / "note.txt").read_text() == "a\n"


async def test_the_by_hand_panel_stays_open_and_keeps_what_was_not_sent(start, tmp_path):
    async with start() as rig, phone() as page:
        await rig.operator.put("/v1/routines/print", json={"text": written('click = "Print"\nseconds = 0')})
        await pair_with(page, rig)
        await rig.start(planner="routine", routine="print", when_stopped="ask")
        await page.get_by_text("Do this step by hand").tap()
        text = page.get_by_label("Text or keys")
        await text.fill("hello")
        await tap(page, "Type")
        await tap(page, "Deny")
        await expect(text).to_be_visible()
        await expect(text).to_have_value("hello")

        await page.get_by_label("Action").select_option("Right-click")
        await page.locator("#live").tap()
        await tap(page, "Scroll down")
        assert (await rig.card())["actions"][0]["dy"] == 5
        await tap(page, "Approve")
        await expect(page.get_by_label("Action")).to_have_value("Right-click")
        await page.screenshot(path=tmp_path / "by-hand.png", full_page=True)
        await tap(page, "Type")
        await tap(page, "Approve")
        await expect(text).to_have_value("")
        assert await rig.typed() == "hello"


async def test_a_stopped_step_is_retried_and_then_skipped(start):
    async with start() as rig, phone() as page:
        await rig.operator.put("/v1/routines/print", json={"text": written('click = "Print"\nseconds = 0')})
        await pair_with(page, rig)
        await tap(page, "Run routine")
        await arm(page)
        asked = page.locator("[name=question_id]").first
        first = await asked.get_attribute("value")
        await tap(page, "Retry")
        await expect(asked).not_to_have_value(first)
        await expect(page.get_by_text('"Print" is not on the screen')).to_be_visible()
        await tap(page, "Skip")
        await expect(page.get_by_text('skipped: click "Print"')).to_be_visible()


async def test_the_home_page_counts_the_routines_that_it_hides_and_deleting_names_one(start):
    async with start() as rig, phone() as page:
        for name in "abcdef":
            await rig.operator.put(f"/v1/routines/{name}", json={"text": written('press = "tab"')})
        await pair_with(page, rig)
        await page.get_by_role("link", name="See all 6 routines").tap()
        asked = []
        page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept())
        await page.get_by_role("button", name="Delete").nth(1).tap()
        await expect(page.get_by_role("button", name="Delete")).to_have_count(5)
        assert asked == ["Delete the routine b, “Test”?"]
        assert rig.site.library.folder.names() == [*"acdef"]
