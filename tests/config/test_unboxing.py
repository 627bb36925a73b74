"""From an empty data folder to an accepted task on the phone alone, with the browser checking certificates."""

import asyncio
import json
import re
import socket
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import Error, expect

from nodkey.cli import serving
from nodkey.cli.appliance import in_background
from nodkey.cli.demo import on_bench
from nodkey.config.settings import Settings
from nodkey.sim.bench import Bench
from tests import needs
from tests.appliance.process import free_port
from tests.appliance.rig import until
from tests.browser.phone import choose, heading, tap
from tests.models.loopback import KEY, claude_server, finish, http_error, is_review, key, screen_size, turn, type_text
from tests.network.chromium import checking_phone, install
from tests.unhurried import unhurried

pytestmark = [
    needs.program("chromium"),
    needs.program("certutil", "libnss3-tools"),
    needs.program("Xvfb", "xvfb"),
    needs.program("mousepad"),
]

SCRIPT = [http_error(401), finish(), turn(key("ctrl+a")), turn(type_text("Hello")), turn(key("ctrl+s")), finish()]


@asynccontextmanager
async def installed(bench, data_dir, monkeypatch):
    """`nodkey serve`, with what `nodkey install` would set: the devices, and a page for the network."""
    settings = on_bench(Settings.model_validate({"server": {"host": "0.0.0.0", "port": free_port()}}), bench)
    up = asyncio.Event()
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setattr(socket, "gethostname", lambda: "desk")
    monkeypatch.setattr(serving, "settings_at_start", lambda *_: settings)
    monkeypatch.setattr(serving, "listening_host", lambda _: "127.0.0.1")
    monkeypatch.setattr(serving, "run_side_jobs", lambda *_: asyncio.sleep(0, up.set()))
    monkeypatch.setattr(serving, "until_signalled", asyncio.Event().wait)
    async with unhurried(bench), in_background(serving.serve(data_dir)):
        await up.wait()
        yield f"https://desk.local:{settings.server.port}"


def review(request):
    places = re.search(r"Judge these: ([\d, ]+)", json.dumps(request))[1].split(", ")
    return finish("\n".join(f"{place}. ordinary: It writes the note." for place in places))


async def follow(page, name):
    await page.get_by_role("link", name=name).first.tap()


async def test_from_an_empty_folder_to_an_accepted_task(tmp_path, monkeypatch):
    async def press_arm(when):
        await heading(page, when)
        await bench.press("arm")

    async def save_and_test(api_key, finding):
        await page.get_by_label("API key").fill(api_key)
        await tap(page, "Save and test")
        await heading(page, "Press ARM to confirm")
        assert api_key not in await page.content()
        await bench.press("arm")
        await expect(page.locator("#tested")).to_contain_text(finding)

    home = tmp_path / "phone"
    turns = iter(SCRIPT)
    with claude_server(lambda request: review(request) if is_review(request) else next(turns)) as model:
        async with Bench(tmp_path, "x11") as bench, installed(bench, tmp_path / "data", monkeypatch) as address:
            async with checking_phone(home) as page:
                with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
                    await page.goto(address)
                page = await page.context.browser.new_page(ignore_https_errors=True)  # Through the warning, once.
                await page.goto(address)
                await page.get_by_role("link", name="trust this box").click()
                async with page.expect_download() as download:
                    await page.get_by_role("link", name="Download the certificate").click()
                install(home, await (await download.value).path())

            async with checking_phone(home) as page:
                await page.goto(address)
                await tap(page, "Pair")
                await press_arm("Press ARM on the box")
                await heading(page, "Getting started")

                await heading(page, "1. Trust this box")
                await tap(page, "I get no warning")
                await heading(page, "1. Trust this box done")

                await follow(page, "Calibrate")
                await tap(page, "Start calibration")
                await press_arm("Press ARM on the box")
                await choose(page, "Allow low-risk steps")
                await tap(page, "Send answer")
                await expect(page.locator(".exact")).to_contain_text("Nodkey")
                await tap(page, "Approve")
                await tap(page, "Accept")

                await follow(page, "Give it any task")
                await follow(page, "Claude")
                await tap(page, "Save and test")
                await expect(page.locator("#tested")).to_contain_text("consent")
                await page.get_by_label("Screenshots may be sent").check()
                await page.get_by_text("More", exact=True).tap()
                await page.get_by_label("Address").last.fill(model.url)
                await save_and_test(KEY, "does not accept the API key")
                await page.reload()
                await expect(page.locator("#tested")).to_contain_text("does not accept the API key")
                await save_and_test(KEY, "The model answered")
                assert {screen_size(request) for request in model.requests} == {(640, 480)}
                await follow(page, "Continue")

                await page.screenshot(path=tmp_path / "guide.png", full_page=True)
                await tap(page, "Ask only at consequences, with ARM")
                await press_arm("Press ARM to confirm")
                await expect(page.get_by_role("heading", name="Only at consequences in use")).to_be_visible()

                await tap(page, "Start")
                await press_arm("Press ARM on the box")
                await expect(page.locator(".claim h1")).to_contain_text("Erase all that is selected")
                await tap(page, "Approve")  # Its only card. The reviewer clears the saving.
                await tap(page, "Accept")
                await heading(page, "Completed")
                note = bench.home / "note.txt"
                await until(lambda: note.exists() and note.read_text().strip() == "Hello")
    assert model.violations == []
