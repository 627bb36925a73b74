from playwright.async_api import expect

from tests import needs
from tests.appliance.test_task_files import NOTE, receipt, texts
from tests.browser.phone import arm, heading, pair_with, phone, settled, tap
from tests.models.loopback import claude_server, finish, images

pytestmark = needs.program("chromium")


def chosen(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


async def test_a_task_takes_files_from_the_phone_and_history_shows_them(start, tmp_path):
    photo = receipt("Corner shop", "Total 12.50") + bytes(3_000_000)  # As large as a camera's.
    with claude_server([finish()]) as server:
        async with start(planner=server.settings()) as rig, phone() as page:
            await pair_with(page, rig)
            await page.get_by_role("textbox", name="Task").fill("Book this receipt")
            chooser = page.get_by_label("Files for the model")
            await chooser.set_input_files(chosen("scan.pdf", b"%PDF-1.7"))
            await expect(page.locator("[data-file]")).to_have_count(2)
            await tap(page, "Start")
            await expect(page.get_by_text("Nodkey cannot read a PDF")).to_be_visible()

            await chooser.set_input_files([chosen("note.txt", NOTE.encode()), chosen("receipt.png", photo)])
            await expect(page.locator("[data-file]")).to_have_count(4)
            await page.screenshot(path=tmp_path / "home.png")
            await tap(page, "Start")
            await arm(page)
            await heading(page, "Is the result right?")

            await page.goto(f"{rig.url}/history/{rig.live.id}")
            await page.get_by_text("Its text").tap()
            await expect(page.get_by_text(NOTE)).to_be_visible()
            await expect(page.get_by_role("link", name="Picture").locator("img")).to_have_js_property(
                "naturalWidth", 600
            )
            await settled(page)
            await page.screenshot(path=tmp_path / "history.png", full_page=True)
    [request] = server.requests
    assert texts(request) == [NOTE] and len(images(request)) == 2 and server.violations == []
