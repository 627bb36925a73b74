"""A real Chromium at a phone's size."""

import os
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

PHONE = {"width": 390, "height": 720}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=40_000)


def kiosk(url):
    """The command for a Chromium that fills the target's screen."""
    options = ["--no-first-run", "--disable-gpu", "--test-type", "--kiosk", "--window-size=1280,720"]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    return ["chromium", *QUIET, *options, *as_root, url]


@asynccontextmanager
async def phone(**options):
    """A page. Any script error or breach of the CSP on it fails the test."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        async with _page_in(browser, options) as page:
            yield page
        await browser.close()


def second_phone(page):
    return _page_in(page.context.browser, {})


@asynccontextmanager
async def _page_in(browser, options):
    context = await browser.new_context(**{"viewport": PHONE, "has_touch": True, "is_mobile": True, **options})
    context.set_default_timeout(40_000)
    page, faults = await context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    assert faults == []


async def pair(page, link):
    await page.goto(link)
    await tap(page, "Pair")
    await heading(page, "What should it do?")


async def pair_with(page, rig):
    await pair(page, f"{rig.url}/pair?code={await rig.site.tokens.offer_pairing()}")


async def approve(page, name="Approve"):
    """Reads the card to its end first, as the page requires."""
    read_on = page.get_by_role("button", name="Show the rest")
    button = page.get_by_role("button", name=name, exact=True)
    await expect(read_on.or_(button).first).to_be_visible()
    while await read_on.is_visible():
        await read_on.tap()
    await button.tap()


async def choose(page, name):
    """One of a card's secondary answers."""
    await page.get_by_text("More choices").tap()
    await tap(page, name)


async def tap(page, name):
    await page.get_by_role("button", name=name, exact=True).tap()


async def settled(page):
    """Waits for the page's pictures, and until no control is dimmed."""
    await page.evaluate(
        """async () => {
            const load = (each) => Object.assign(new Image(), { src: each.getAttribute("href") ?? each.src }).decode();
            await Promise.allSettled([...document.querySelectorAll("image, img:not([loading])")].map(load));
            await Promise.allSettled(document.getAnimations().map((each) => each.finished));
        }"""
    )


async def on_top(control):
    """Whether a finger on its top or its bottom edge would reach it, where it now is."""
    return await control.evaluate(
        """control => {
            const { x, width, top, bottom } = control.getBoundingClientRect();
            return [top + 2, bottom - 2].every((y) => control.contains(document.elementFromPoint(x + width / 2, y)));
        }"""
    )


async def heading(page, name):
    await expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    await page.wait_for_load_state("domcontentloaded")  # Its forms show only once its scripts have run.


async def arm(page):
    await heading(page, "Press ARM on the box")
    await tap(page, "Simulated ARM")


async def approve_until_review(page):
    """Approves every card, and returns their texts."""
    cards, review = [], page.get_by_role("heading", name="Is the result right?")
    while True:
        card = page.locator(f".card[data-step='{len(cards) + 1}']")
        await expect(card.or_(review).or_(page.locator(".ended"))).to_be_visible()
        if not await card.is_visible():
            await expect(review, await page.inner_text("main")).to_be_visible(timeout=1000)
            return cards
        cards.append(await card.inner_text())
        await approve(page)
