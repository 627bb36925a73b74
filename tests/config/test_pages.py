"""The editor and the list of who has access, in a phone's browser."""

import re
import tomllib
from contextlib import suppress
from datetime import datetime
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import TimeoutError as PlaywrightTimeout
from playwright.async_api import expect

from nodkey.access.presses import WAIT_SECONDS
from nodkey.keyboard import layouts
from nodkey.server.auth.pairing import ENDING_TOLD_SECONDS
from tests import needs
from tests.appliance.conftest import bench, start  # noqa: F401
from tests.browser.phone import heading, pair, pair_with, phone, tap

pytestmark = needs.program("chromium")


@pytest.fixture
async def owner(start):  # noqa: F811
    async with start() as rig, phone(viewport={"width": 390, "height": 720}) as page:
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/setup")
        yield rig, page


async def follow(page, *names):
    for name in names:
        await page.get_by_role("link", name=name).first.tap()


async def saved(page):
    await expect(page.get_by_text("Saved.")).to_be_visible()


async def confirm(page, words):
    await heading(page, "Press ARM to confirm")
    await expect(page.locator("main")).to_contain_text(words)
    for _ in range(3):  # On a busy machine a press can be missed. The page then still asks for one.
        with suppress(AssertionError, PlaywrightTimeout):
            await page.get_by_role("button", name="Simulated ARM").tap(timeout=10_000)
            await expect(page.get_by_text("Saved.")).to_be_visible(timeout=10_000)
            break
    await saved(page)


async def test_a_form_writes_only_what_was_changed_in_it_and_keeps_what_it_is_refused(owner):
    rig, page = owner
    path = rig.data_dir / "settings.toml"
    await follow(page, "Settings", "Limits")
    await heading(page, "Limits")
    path.write_text("[limits]\nminutes = 5  # By hand.\n")
    await page.get_by_label("Steps").fill("many")
    await tap(page, "Save")
    await expect(page.locator("#notice")).to_contain_text("“Steps”: this must be a whole number.")
    await expect(page.get_by_label("Steps")).to_have_value("many")
    await page.get_by_label("Steps").fill("20")
    await expect(page.locator("#notice")).to_be_empty()
    await tap(page, "Save")
    await saved(page)
    assert path.read_text() == "[limits]\nminutes = 5  # By hand.\nsteps = 20\n"

    path.write_text(by_hand := "[limits]\nsteps = 30\n")
    await page.get_by_label("Steps").fill("10")
    await expect(page.get_by_text("Saved.")).to_be_hidden()
    await tap(page, "Save")
    await expect(page.locator("#notice")).to_contain_text("changed meanwhile")
    await page.reload()
    await page.get_by_label("Steps").fill("400")
    await tap(page, "Save")
    await heading(page, "Press ARM to confirm")
    await page.context.set_offline(True)
    await expect(page.get_by_text("Do not press ARM")).to_be_visible()
    await page.context.set_offline(False)
    await expect(page.get_by_text("Press it on the box")).to_be_visible()
    await tap(page, "Withdraw")
    await heading(page, "Nothing was changed")
    assert path.read_text() == by_hand


async def test_a_rule_a_secret_notifications_and_a_layout(owner):
    def written(name):
        return tomllib.loads((rig.data_dir / f"{name}.toml").read_text())

    rig, page = owner
    await follow(page, "Rules", "Add a rule")
    await page.get_by_label("Name").fill("No closing")
    await page.get_by_label("Then").select_option("refuse")
    await page.get_by_label("Chord").fill("ctrl+w\nctrl+q")
    await tap(page, "Save")
    await saved(page)
    assert written("policy") == {"rules": [{"name": "No closing", "then": "refuse", "chord": ["ctrl+w", "ctrl+q"]}]}
    await follow(page, "No closing")
    page.once("dialog", lambda dialog: dialog.accept())
    await tap(page, "Remove")
    await confirm(page, "Rules: removed: Refuse when the chord is “ctrl+w” or “ctrl+q”. Its name is “No closing”")
    assert not written("policy").get("rules")

    await follow(page, "Set-up", "Secrets")
    await page.get_by_label("Name").fill("bank")
    await page.get_by_label("Value").fill(" s3cret & ")
    await tap(page, "Save")
    await confirm(page, "Secrets › “bank” is set")
    assert written("secrets") == {"bank": " s3cret & "}

    await follow(page, "Set-up", "Notifications")
    await page.get_by_label("ntfy address").fill(f"{rig.url}/topic")
    await tap(page, "Save")
    await confirm(page, "Notifications › ntfy address is set")
    assert rig.site.settings.notify.ntfy_url == f"{rig.url}/topic"
    await tap(page, "Send a test notification")
    await expect(page.locator("#notice")).to_contain_text("ntfy answered HTTP 401")

    await follow(page, "Set-up", "Settings", "Manual control")
    await expect(page.get_by_text("calibrate again")).to_be_visible()
    rig.site.preferences.calibration = None
    await page.reload()
    await page.get_by_label("Keyboard layout").select_option(label="German")
    await tap(page, "Save")
    await saved(page)
    assert written("settings")["target"] == {"layout": "de"}


async def test_a_second_phone_pairs_by_the_firsts_code_and_revoking_names_who(owner):
    async def revoke(who):
        await follow(page, f"Revoke {who}")
        await heading(page, f"Revoke {who}?")
        said = await page.inner_text("main")
        await tap(page, "Revoke")
        return said

    rig, page = owner
    await tap(page, "Pair another device")
    await expect(page.locator("#code svg")).to_be_visible()
    second = await page.context.browser.new_page(has_touch=True)
    await pair(second, await page.inner_text("#code pre"))
    assert "It stops working at once" in await revoke("Phone (operator 4)")
    await heading(page, "Who has access")
    await expect(page.get_by_text("operator 4")).to_have_count(0)
    await heading(second, "This device is not paired")
    await tap(page, "Make its token")
    await expect(page.locator("#token")).to_contain_text("Claude Code")
    said = await revoke("Phone (operator 3)")
    assert "That is the device in your hand" in said and "Agent (agent 5)" in said
    await heading(page, "This device is not paired")
    assert len(await rig.site.tokens.callers()) == 2


@pytest.mark.parametrize("address", ["/setup/calibration", "/setup/settings?at=target"])
async def test_only_the_chosen_systems_layouts_are_offered(owner, address, tmp_path):
    rig, page = owner
    rig.site.preferences.calibration = None
    await page.goto(f"{rig.url}{address}")
    layout = page.get_by_label("Keyboard layout")
    only_on_linux = min(set(layouts("linux")) - set(layouts("macos")))
    for chosen, system, kept in (("de", "windows", "de"), ("de", "linux", "de"), (only_on_linux, "macos", "")):
        await layout.select_option(chosen)
        await page.get_by_label("Operating system").select_option(system)
        offered = await layout.evaluate("list => [...list.options].map((option) => option.value)")
        assert set(offered) == {"", *layouts(system)}
        await expect(layout).to_have_value(kept)
    await page.screenshot(path=tmp_path / "layouts.png")


async def test_a_notice_ends_with_its_fault_and_the_form_stays(owner, tmp_path):
    rig, page = owner
    path = rig.data_dir / "settings.toml"
    path.write_text("[limits]\nstepz = 5\n")
    await follow(page, "Settings", "Limits")
    await page.get_by_label("Steps").fill("20")
    await tap(page, "Save")
    await expect(page.get_by_text("unknown key")).to_have_count(2)
    await page.screenshot(path=tmp_path / "fault.png")
    path.unlink()
    await expect(page.get_by_text("unknown key")).to_have_count(0)
    await tap(page, "Save")
    await saved(page)
    assert rig.site.settings.limits.steps == 20
    await page.reload()
    await expect(page.get_by_text("Saved.")).to_have_count(0)


async def test_a_request_that_expires_is_asked_again_with_one_tap(owner, tmp_path):
    rig, page = owner
    await follow(page, "Secrets")
    await page.get_by_label("Name").fill("bank")
    await page.get_by_label("Value").fill("s3cret")
    await tap(page, "Save")
    await heading(page, "Press ARM to confirm")
    await rig.skip(WAIT_SECONDS)
    await heading(page, "Nothing was changed")
    await page.screenshot(path=tmp_path / "expired.png")
    await tap(page, "Ask again")
    await confirm(page, "“bank” is set")
    assert rig.site.live.stored.secrets.reveal("bank") == "s3cret"


async def test_pair_keeps_the_name_and_drops_a_notice_that_no_longer_holds(start, tmp_path):  # noqa: F811
    async with start() as rig, phone() as page:
        rig.site.simulator = None  # The demo pairs only by a code.
        await rig.site.tokens.revoke(1)
        await page.goto(f"{rig.url}/pair")
        await page.get_by_label("Its name").fill("Ann’s & co")
        await tap(page, "Pair")
        await heading(page, "Press ARM on the box")
        await rig.skip(WAIT_SECONDS)
        await expect(page.get_by_role("alert")).to_contain_text("ARM was not pressed")
        await page.screenshot(path=tmp_path / "pair.png")
        await rig.skip(ENDING_TOLD_SECONDS)
        await expect(page.get_by_role("alert")).to_have_count(0)
        await expect(page.get_by_label("Its name")).to_have_value("Ann’s & co")


async def test_a_new_token_is_listed_at_once_and_every_time_is_the_phones(start, tmp_path):  # noqa: F811
    async with start() as rig, phone(timezone_id="Asia/Kathmandu", locale="en-GB") as page:
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/setup")
        await tap(page, "Make its token")
        await expect(page.locator("#callers")).to_contain_text("Agent (agent 4)")
        await expect(page.locator("#token")).to_contain_text("Claude Code")
        made = datetime.fromtimestamp((await rig.site.tokens.callers())[-1].created_at, ZoneInfo("Asia/Kathmandu"))
        await expect(page.locator("#callers time").last).to_contain_text(f"{made:%H:%M}")
        await page.screenshot(path=tmp_path / "setup.png", full_page=True)
        with patch("nodkey.server.checkup.clock_is_synchronised", lambda: True):
            for address in ("tokens/3", "changes", "checks"):
                await page.goto(f"{rig.url}/setup/{address}")
                await expect(page.locator("main")).to_contain_text(re.compile(r"\d{4}, \d\d:\d\d"))
                await expect(page.locator("main")).not_to_contain_text("UTC")
