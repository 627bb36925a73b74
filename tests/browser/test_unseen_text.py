"""Characters that take no room are named where they are read, and kept where they are edited."""

from playwright.async_api import expect

from tests import needs
from tests.browser.phone import heading, pair_with, phone, tap

pytestmark = needs.program("chromium")

ROUTINE = """
title = "שלום 👩\u200d🎨 invoice\u202efdp.exe\\u001b"  # \u009b\u2028\u200b </textarea>
parameters.note = "a\u200b&amp;\u202eb"
steps = [{ type = "{note}" }]
"""


async def test_a_routine_is_shown_safely_and_edited_without_loss(start):
    async with start() as rig, phone() as page:
        assert (await rig.operator.put("/v1/routines/odd", json={"text": ROUTINE})).status_code == 200
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/routines/edit?name=odd")
        await tap(page, "Save")
        await heading(page, "Routines")
        assert (await rig.operator.get("/v1/routines/odd")).json()["text"] == ROUTINE
        await expect(page.locator("main")).to_contain_text("שלום 👩\u200d🎨 invoice[U+202E]fdp.exe[U+001B]")
        assert await page.get_by_label("note").input_value() == "a\u200b&amp;\u202eb"
        await tap(page, "Run routine")
        await heading(page, "Press ARM on the box")
        run = (await rig.operator.get("/v1/runs")).json()["runs"][0]
        assert run["task"] == "שלום 👩\u200d🎨 invoice\u202efdp.exe\x1b"
        for path in ("/", "/history", f"/history/{run['id']}", f"/history/{run['id']}/export.html"):
            html = (await rig.operator.get(path)).text
            assert "invoice[U+202E]" in html and not {"\u202e", "\x1b"} & set(html), path
