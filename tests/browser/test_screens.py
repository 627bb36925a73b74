"""Every page on a phone, in the dark and on a laptop: what axe finds, and whether a main screen has changed."""

from importlib.resources import files
from pathlib import Path

import pytest
from playwright.async_api import expect

from nodkey.core import bundled
from tests import needs
from tests.appliance.rig import click, key, typing
from tests.browser.phone import PHONE, heading, pair_with, phone, settled, tap
from tests.browser.screens import differs, has_changed, picture_of
from tests.models.loopback import claude_server
from tests.routines.test_appliance import put

AXE = Path(__file__).parents[2] / ".tools/axe/axe.min.js"
LOOKS = {"phone": (PHONE, "light"), "dark": (PHONE, "dark"), "laptop": ({"width": 1280, "height": 800}, "light")}
NOTE = (
    click(600, 400) | {"does": "Put the caret in the note"},
    typing("Milk\nBread") | {"does": "Write the shopping list"},
    click(962, 552, expect="Delete") | {"does": "Delete the note", "consequence": "deletes"},
    key("Return"),
)
OTHER_PAGES = ("routines/edit", "setup/calibration", "setup/regions", "setup/guide/local", "setup/checks")

HOW = "Compare build/screens with docs/screens. If the change is meant, run `make screens`."

pytestmark = needs.program("chromium")
needs_axe = pytest.mark.skipif(not AXE.exists(), reason="needs axe-core: make .tools/axe/axe.min.js")


async def checked(page, name, *kept, has_stop=True):
    """The names of the kept pictures that differ."""
    changed = []
    await page.evaluate(AXE.read_text())
    for look, (viewport, scheme) in reversed(LOOKS.items()):
        await page.set_viewport_size(viewport)
        await page.emulate_media(color_scheme=scheme)
        await settled(page)
        found = await page.evaluate("axe.run({preload: false})")
        assert [(each["id"], each["nodes"][0]["html"]) for each in found["violations"]] == [], (name, look)
        assert await page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], (name, look)
        if has_stop:
            await expect(page.get_by_role("button", name="STOP", exact=True)).to_be_in_viewport(ratio=1)
        if look in kept and await has_changed(page, f"{name}-{look}"):
            changed.append(f"{name}-{look}")
    return changed


@needs_axe
async def test_every_page_passes_axe_fits_its_width_shows_stop_and_looks_as_it_is_kept(start):
    async def check(name, *kept, **options):
        changed.extend(await checked(page, name, *kept, **options))

    async def panel(title, name, *kept):
        await heading(page, title)
        await check(name, *kept)

    async def visit(path, *kept):
        await page.goto(f"{rig.url}/{path}")
        await check(path.replace("/", "-"), *kept)

    changed = []
    with claude_server([]) as model:
        async with start(planner=model.settings()) as rig, phone() as page:
            for path in ("/pair", "/"):
                await page.goto(rig.url + path)
                await check(path, has_stop=False)
            await rig.operator.put("/v1/routines/save", json={"text": 'title = "Save"\n[[steps]]\npress = "ctrl+s"'})
            await pair_with(page, rig)
            await panel("What should it do?", "home", "phone", "laptop")

            await rig.start(task="Write a shopping list, and then delete it", arm=False)
            await panel("Press ARM on the box", "arm", "phone")
            await rig.arm()
            batch = await rig.propose(*NOTE)
            await panel("Do these 3 steps", "list", "phone", "laptop")
            await page.get_by_text("More choices").tap()
            await check("choices", "phone")
            card = await rig.approve(scope="batch")
            await panel("Click “Delete”", "consequence", "phone", "dark")
            await rig.decide(card := await rig.card(other_than=card))
            await panel("Confirm “Remove this note for good?”", "dialog", "phone")
            await rig.decide(await rig.card(other_than=card), approve=False)
            await rig.outcomes(batch)
            await panel("Waiting for the agent", "between", "phone", "laptop")
            await rig.post("pause")
            await panel("Paused", "paused")
            await rig.post("finish", summary="The list is written. You kept it.")
            await panel("Is the result right?", "result", "phone")
            await rig.review(accept=True)
            await visit("history", "phone")
            await visit(f"history/{rig.id}")

            await page.goto(rig.url)
            await rig.start(planner="manual", task="W" * 300)
            await panel("Manual control", "manual", "phone")
            await rig.propose(click(317, 552), typing("long" * 30 + "\tend "))
            await rig.card()
            await expect(page.locator(".card")).to_be_visible()
            await check("a long card")
            await rig.post("cancel")
            await visit("routines", "phone")
            await visit("setup", "laptop")
            await visit("setup/guide", "phone")
            for path in (*OTHER_PAGES, "setup/measure", "setup/settings?at=policy"):
                await visit(path)
    assert changed == [], HOW


@needs_axe
async def test_the_pages_of_a_table_do_too(start):
    async with start() as rig, phone() as page:
        await put(rig, (files("nodkey.sim") / "routines/guests.toml").read_text(), rig.operator)
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/routines/table?name=note")
        await page.get_by_label("CSV file or workbook").set_input_files(bundled.WEB / "static/guests.csv")
        await expect(page.get_by_role("button", name="Enter 5 rows")).to_be_enabled()
        await page.set_viewport_size(PHONE)
        await page.get_by_role("button", name="Enter 5 rows").scroll_into_view_if_needed()
        changed = await checked(page, "table-preview", "phone")
        await tap(page, "Enter 5 rows")
        await heading(page, "Press ARM on the box")
        rig.follow(rig.live.id)
        await rig.arm()
        while not (await rig.card())["rows"]:
            await rig.approve()
        await expect(page.locator(".card .sheet")).to_be_visible()
        changed += await checked(page, "table-rows", "phone")
        await rig.approve(approve=False)
        await heading(page, "Row 3 stopped")
        await checked(page, "table-stopped")
        await page.screenshot(path=rig.data_dir / "stopped.png")
        await rig.post("cancel")
        await heading(page, "Cancelled")
        await checked(page, "table-ended")
        await page.screenshot(path=rig.data_dir / "ended.png")
    assert changed == [], HOW


async def test_one_changed_word_shows_in_a_screens_picture(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/setup")
        before = await picture_of(page)
        assert not differs(before, await picture_of(page))
        await page.get_by_text("Secrets").evaluate("link => (link.textContent = 'Servers')")
        assert differs(before, await picture_of(page))
