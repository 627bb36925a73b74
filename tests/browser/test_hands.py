"""What real hands do: double taps, late taps, half-written text, fingers on the picture, and two phones at once."""

import asyncio

import pytest
from playwright.async_api import expect

from nodkey.core.planner import Finished
from tests import needs
from tests.appliance.rig import typing, until
from tests.browser.phone import heading, on_top, pair_with, phone, second_phone, tap
from tests.routines.support import written
from tests.run.virtual import Planner

pytestmark = needs.program("chromium")

MODEL = {"default": "local", "local": {"model": "any", "base_url": "http://127.0.0.1:9/v1", "coordinates": "pixels"}}
# Tells what a finger would meet the instant that an update has been made, as no test could tap reliably so soon.
PROBE = """() => {
    window.reachable = new Promise((resolve) => {
        const observer = new MutationObserver(() => {
            observer.disconnect();
            const found = new Set();
            for (let x = 5; x < innerWidth; x += 20)
                for (let y = 5; y < innerHeight; y += 10)
                    found.add(document.elementFromPoint(x, y).closest("main button, .stop"));
            resolve([...found].filter(Boolean).map((button) => button.textContent));
        });
        observer.observe(document.querySelector("#panel"), { childList: true });
    });
}"""


async def middle_of(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    await until(lambda: on_top(button))
    box = await button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


async def double_tap(page, name):
    place, session = await middle_of(page, name), await page.context.new_cdp_session(page)
    taps = [("touchStart", [place]), ("touchEnd", [])] * 2
    await asyncio.gather(*(touch(session, *each) for each in taps))


async def touch(session, kind, places):
    points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(places)]
    await session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


async def swipe(page, *fingers):
    """Each finger is a start and an end."""
    session = await page.context.new_cdp_session(page)
    for step in range(5):
        places = [(x + (to_x - x) * step / 4, y + (to_y - y) * step / 4) for (x, y), (to_x, to_y) in fingers]
        await touch(session, "touchMove" if step else "touchStart", places)
    await asyncio.sleep(0.2)  # Or it is a fling, and Chromium spends the next tap on ending that.
    await touch(session, "touchEnd", [])


def posts_of(page):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url.rpartition("/")[2]))
    return posts


async def test_a_double_tap_counts_once_and_a_late_one_meets_nothing(start, tmp_path):
    async with start() as rig, phone() as page:
        posts = posts_of(page)
        await page.goto(f"{rig.url}/pair?code={await rig.site.tokens.offer_pairing()}")
        await double_tap(page, "Pair")
        await double_tap(page, "Manual control")
        await heading(page, "Press ARM on the box")
        await tap(page, "Cancel run")
        await heading(page, "Cancelled")
        assert posts == ["pair", "runs", "cancel"]

        await rig.start()
        await heading(page, "Waiting for the agent")
        await page.evaluate(PROBE)
        batch = await rig.propose(typing("a"))
        assert await page.evaluate("reachable") == ["STOP"]
        await page.get_by_text("More choices").tap()
        await page.get_by_label("Steps").press("Enter")
        await page.get_by_text("More choices").tap()
        place = await middle_of(page, "Approve")
        await page.evaluate(PROBE)
        await double_tap(page, "Approve")
        assert await page.evaluate("reachable") == ["STOP"]
        assert await rig.statuses(batch) == ["done"]

        await until(lambda: on_top(page.get_by_role("button", name="Pause")))
        await page.screenshot(path=tmp_path / "working.png")
        for x in range(20, 390, 70):
            await page.touchscreen.tap(x, place[1])
        await tap(page, "Pause")
        await heading(page, "Paused")
        assert posts[3:] == ["decision", "pause"]


async def test_two_phones_see_one_truth(start):
    async with start() as rig, phone() as page, second_phone(page) as other:
        await pair_with(page, rig)
        await pair_with(other, rig)
        await tap(page, "STOP")
        await expect(page.locator("#notice")).to_have_text("Stopped. Nodkey is disarmed.")
        await rig.start()
        await expect(page.locator("#status")).to_contain_text("Armed")
        await expect(page.locator("#notice")).to_be_empty()

        held = asyncio.Queue()
        await page.route("**/decision", held.put)
        batch = await rig.propose(typing("a"))
        await tap(page, "Approve")
        late = await held.get()
        await tap(other, "Deny")
        assert await rig.statuses(batch) == ["denied"]
        await late.continue_()
        await expect(page.locator("#notice")).to_contain_text("had already denied that step, and it was not sent")
        assert await rig.typed() == ""

        batch = await rig.propose(typing("b"))
        await tap(page, "Deny")
        late = await held.get()
        await tap(other, "Approve")
        assert await rig.statuses(batch) == ["done"]
        await late.continue_()
        went_out = "had already approved that step, and it went out. It was: Type “b”."
        await expect(page.locator("#notice")).to_contain_text(went_out)
        await rig.propose(typing("c"))
        await expect(page.locator(".exact")).to_have_text("c")
        await tap(other, "STOP")
        await heading(page, "Cancelled")
        await expect(page.locator("#notice")).to_contain_text(went_out)


async def test_half_written_text_outlives_updates_a_reload_and_a_failure(start, monkeypatch, tmp_path):
    planner = Planner(monkeypatch)
    async with start(planner=MODEL) as rig, phone() as page:
        routine = 'title = "Greet"\nparameters.who = "you"\nsteps = [{ type = "{who}" }]'
        await rig.operator.put("/v1/routines/greet", json={"text": routine})
        await pair_with(page, rig)
        await page.get_by_text("Greet").tap()
        await expect(page.get_by_label("who")).to_have_attribute("spellcheck", "false")
        await page.get_by_label("who").fill("the “team”")
        await page.get_by_label("Task").fill("File the")
        await rig.start(arm=False)
        await heading(page, "Press ARM on the box")
        await rig.post("cancel")
        await heading(page, "Cancelled")
        await page.reload()
        await expect(page.get_by_label("who")).to_have_value("the “team”")
        await expect(page.get_by_label("Task")).to_have_value("File the")

        await page.get_by_label("Task").fill("File the invoices")
        await tap(page, "Start")
        await heading(page, "Press ARM on the box")
        rig.follow(rig.live.id)
        await rig.arm()
        await page.get_by_text("Send the planner a note").tap()
        await page.get_by_label("Note", exact=True).fill("Also the")
        await rig.post("pause")
        await heading(page, "Paused")
        await page.keyboard.type(" receipts")
        planner.reply(Finished("All filed."))
        await expect(page.get_by_label("What is still to do")).to_have_value("Also the receipts")
        await page.screenshot(path=tmp_path / "review.png")
        await tap(page, "Send back")
        await heading(page, "Press ARM on the box")
        assert rig.live.dialogue.notes == ["Also the receipts"]
        await expect(page.get_by_label("Note", exact=True)).to_have_value("")

        await rig.arm()
        await planner.asked(2)
        await rig.skip(rig.site.settings.limits.planner_seconds + 1)
        await heading(page, "Failed")
        await expect(page.get_by_label("Task")).to_have_value("File the invoices")


async def test_manual_control_by_finger(start, tmp_path):
    async def asks(*, deny=True):
        (action,) = (await rig.card())["actions"]
        await expect(page.locator(".dock button:visible")).to_have_text(["Deny", "Approve"])
        await tap(page, "Deny" if deny else "Approve")
        await heading(page, "Manual control")
        return action

    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start(planner="manual")
        await heading(page, "Manual control")
        view = await page.locator(".viewer").bounding_box()
        x, y, scale = view["x"] + view["width"] / 2, view["y"] + view["height"] / 2, 1280 / view["width"]
        await swipe(page, ((x - 20, y), (x - 80, y)), ((x + 20, y), (x + 80, y)))
        await expect(page.get_by_label("x", exact=True)).to_have_value("")
        await page.touchscreen.tap(x + 100, y)
        await tap(page, "Do")
        click = await asks(deny=False)
        assert (click["type"], click["x"], click["y"]) == ("click", near(640 + 100 * scale / 4), near(360))

        ring = await page.locator("#marker .dot").bounding_box()
        assert (ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2) == (near(x + 100), near(y))
        await tap(page, "Scroll down")
        scroll = await asks()
        assert (scroll["x"], scroll["y"], scroll["dy"]) == (click["x"], click["y"], 5)

        await swipe(page, ((x, y), (x - 120, y + 40)))
        await page.screenshot(path=tmp_path / "drag.png")
        await tap(page, "Do")
        drag = await asks()
        assert (drag["x"], drag["to_x"], drag["to_y"]) == (near(640), near(640 - 30 * scale), near(360 + 10 * scale))
        await tap(page, "Esc")
        assert (await asks())["keys"] == "esc"


async def test_a_field_keeps_the_focus_when_a_notice_comes(start):
    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start(planner="manual")
        await page.get_by_label("Text", exact=True).fill("hello")
        rig.live.tell_mistyped("A key was lost")
        await expect(page.get_by_text("A key was lost")).to_be_visible()
        await expect(page.get_by_label("Text", exact=True)).to_be_focused(timeout=5000)


async def test_manual_control_keeps_the_chosen_action_and_any_text_that_was_not_sent(start, tmp_path):
    async def propose(button, answer):
        await tap(page, button)
        (action,) = (await rig.card())["actions"]
        await tap(page, answer)
        await heading(page, "Manual control")
        return action

    async with start() as rig, phone() as page:
        await pair_with(page, rig)
        await rig.start(planner="manual")
        await page.get_by_label("Action").select_option("Right-click")
        await page.locator("#live").tap()
        assert (await propose("Do", "Deny"))["button"] == "right"
        await expect(page.get_by_label("Action")).to_have_value("Right-click")

        text, password = page.get_by_label("Text", exact=True), page.get_by_label("Password")
        await text.fill("hello")
        await propose("Type", "Deny")
        await expect(text).to_have_value("hello")
        await propose("Right", "Approve")
        await expect(page.locator(".manual")).not_to_have_attribute("data-last-sent", "0")
        await expect(text).to_have_value("hello")
        await page.screenshot(path=tmp_path / "manual.png")

        await password.fill("hunter22")
        await propose("Type hidden", "Deny")
        await expect(password).to_have_value("")
        assert "hunter22" not in await page.evaluate("JSON.stringify([sessionStorage, localStorage])")

        await propose("Type", "Approve")
        await expect(text).to_have_value("")
        await page.reload()
        await expect(text).to_have_value("")
        assert await rig.typed() == "hello"


async def test_a_fold_stays_as_it_was_left_but_not_on_another_card(start):
    async with start() as rig, phone() as page:
        await rig.operator.put("/v1/routines/greet", json={"text": written('type = "hi"')})
        await pair_with(page, rig)
        routine = page.locator("details", has_text="Run routine")
        await expect(routine).to_have_attribute("open", "")
        await routine.locator("summary").tap()
        await rig.start()

        await rig.propose(typing("a"))
        first = await rig.card()
        fold = page.locator("form[data-draft] details").last
        await fold.locator("summary").tap()
        stale = await fold.element_handle()
        rig.live.tell_mistyped("This changes the card's region")
        await until(lambda: stale.evaluate("fold => !fold.isConnected"))
        await expect(fold).to_have_attribute("open", "")

        await rig.decide(first)
        await rig.propose(typing("b"))
        await expect(page.locator(f"[value='{(await rig.card(first))['nonce']}']")).to_be_attached()
        await expect(fold).not_to_have_attribute("open", "")
        await rig.post("cancel")
        await expect(routine).not_to_have_attribute("open", "")


def near(pixel):
    return pytest.approx(pixel, abs=4)
