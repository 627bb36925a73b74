"""The page on a poor network, and as an app on the home screen."""

import asyncio

from playwright.async_api import expect

from tests import needs
from tests.appliance.rig import typing, until
from tests.browser.phone import approve, heading, pair_with, phone, tap

pytestmark = needs.program("chromium")

SPIES = """
window.buzzes = 0;
window.locks = 0;
navigator.vibrate = () => ++buzzes;
window.refusals = 0;
navigator.wakeLock.request = async () => {
  if (window.needsTap && !(window.event?.type === "click")) throw (refusals++, new DOMException("", "NotAllowedError"));
  locks++;
  return Object.assign(new EventTarget(), { release: () => locks-- });
};
"""


async def test_the_stream_opens_although_its_script_is_slow_and_its_first_request_is_lost(start):
    async def slowly(route):
        await asyncio.sleep(0.3)
        await route.continue_()

    async with start() as rig, phone() as page:
        loads = []
        page.on("load", lambda _: loads.append(page.url))
        await page.route("**/hx-sse*", slowly)
        await page.route("**/ui/events*", lambda route: route.abort(), times=1)
        await pair_with(page, rig)
        await rig.start()
        await expect(page.locator("#status")).to_contain_text("Armed")
        assert loads.count(f"{rig.url}/") == 1


async def test_no_form_can_be_used_before_the_scripts_have_come(start):
    scripts_may_come = asyncio.Event()

    async def held(route):
        await scripts_may_come.wait()
        await route.continue_()

    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await page.route("**/taps.js", held)
        await page.goto(f"{rig.url}/setup/settings?at=secrets", wait_until="commit")
        await expect(page.get_by_role("heading", name="Secrets", exact=True)).to_be_visible()
        assert not await page.get_by_label("Value").is_visible()
        scripts_may_come.set()
        await expect(page.get_by_label("Value")).to_be_visible()


async def test_a_lost_tap_is_told_and_the_next_does_not_wait_for_it(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start()
        await page.route("**/decision", lambda route: None, times=1)
        batch = await rig.propose(typing("a"))
        await tap(page, "Approve")
        await expect(page.locator("#notice")).to_contain_text("has not answered yet")
        await tap(page, "Deny")
        assert await rig.statuses(batch) == ["denied"]
        await expect(page.locator("#notice")).to_be_empty()

        await page.route("**/decision", lambda route: route.abort(), times=1)
        batch = await rig.propose(typing("b"))
        await tap(page, "Approve")
        await expect(page.locator("#notice")).to_contain_text("did not answer that tap")
        await tap(page, "Approve")
        assert await rig.statuses(batch) == ["done"] and await rig.typed() == "b"

        await page.route("**/ui/stop", lambda route: route.abort())
        await tap(page, "STOP")
        await expect(page.locator("#unconfirmed")).to_be_visible()
        await rig.bench.press("stop")
        await expect(page.locator("#unconfirmed")).to_be_hidden()


async def test_slow_work_is_not_taken_for_a_lost_tap_and_is_not_done_twice(start, monkeypatch):
    async def slowly(*arguments):
        begun.append(arguments)
        await may_end.wait()

    begun, may_end = [], asyncio.Event()
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        monkeypatch.setattr(rig.site.runs, "start", slowly)
        await tap(page, "Manual control")
        await expect(page.locator("#notice")).to_contain_text("Nodkey is working on it")
        await tap(page, "Manual control")
        may_end.set()
        await expect(page.locator("#notice")).to_be_empty()
        assert len(begun) == 1


async def test_it_can_be_installed_stays_awake_in_a_run_and_buzzes_if_asked(start):
    async with start() as rig, phone() as page:
        await page.add_init_script(SPIES)
        await pair_with(page, rig)
        session = await page.context.new_cdp_session(page)
        errors = (await session.send("Page.getInstallabilityErrors"))["installabilityErrors"]
        assert {each["errorId"] for each in errors} <= {"in-incognito"}
        assert '"standalone"' in (await session.send("Page.getAppManifest"))["data"]
        assert await page.evaluate("locks") == 0

        await rig.start()
        await rig.propose(typing("a"))
        await tap(page, "Deny")
        await heading(page, "Waiting for the agent")
        assert await page.evaluate("[locks, buzzes]") == [1, 0]
        await page.get_by_label("Buzz").check()
        await page.reload()
        await rig.propose(typing("b"))
        await expect(page.locator(".exact")).to_have_text("b")
        assert await page.evaluate("buzzes") == 1
        await tap(page, "STOP")
        await heading(page, "Cancelled")
        await until(lambda: page.evaluate("locks === 0"))


async def test_a_wake_lock_that_is_refused_until_a_tap_is_asked_for_at_the_next_tap(start):
    async with start() as rig, phone() as page:
        await page.add_init_script(f"{SPIES} window.needsTap = true;")
        await pair_with(page, rig)
        await rig.start()
        await rig.propose(typing("a"))
        await until(lambda: page.evaluate("refusals"))
        assert await page.evaluate("locks") == 0
        await tap(page, "Deny")
        await until(lambda: page.evaluate("locks === 1"))


async def test_the_page_says_how_a_fault_stands_and_how_much_of_a_text_went_out(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.bench.fault("uart_cut")
        await expect(page.locator("#status")).to_contain_text("No board")
        await rig.start(arm=False)
        await heading(page, "Waiting for the board")
        await expect(page.locator("#panel")).not_to_contain_text("Press ARM")
        await rig.bench.fault("uart_ok")
        await heading(page, "Press ARM on the box")
        await expect(page.locator("#panel .notice")).to_have_count(0)

        await rig.arm()
        await rig.bench.fault("video_off")
        await expect(page.locator("#panel")).to_contain_text("no signal")
        await rig.bench.fault("video_ok")
        await expect(page.locator("#panel")).not_to_contain_text("no signal")

        await rig.post("cancel")
        await rig.start()
        await rig.propose(typing("word " * 1_000))
        await approve(page)
        await until(rig.typed)
        await heading(page, "Working")
        await tap(page, "STOP")
        await expect(page.locator(".ended")).to_contain_text("of the 5,000 characters")
