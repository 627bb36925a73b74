from unittest.mock import patch

from playwright.async_api import expect

from tests import needs
from tests.browser.phone import heading, pair_with, phone, tap
from tests.record.support import CREATED

pytestmark = needs.program("chromium")


async def test_a_run_is_found_and_dated_in_the_phone_s_zone(start):
    async with start() as rig, phone(timezone_id="Asia/Tokyo", locale="en-GB") as page:
        for run in ("invoice", "letter"):
            with patch("time.time", return_value=1_800_000_000):  # 08:00 UTC
                rig.site.record.append(run, "created", CREATED | {"task": f"Send Zoë's {run}"})
                rig.site.record.append(run, "state", {"state": "cancelled", "reason": "rejected", "by": "Phone"})
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/history")
        await page.get_by_role("searchbox").fill("“Zoe’s Invoice”")
        await page.get_by_label("Outcome").select_option("rejected")
        await tap(page, "Search")
        await expect(page.locator(".entry")).to_have_count(1)
        await expect(page.get_by_role("searchbox")).to_have_value("“Zoe’s Invoice”")
        await expect(page.locator("time")).to_have_text("15 Jan 2027, 17:00:00")
        await page.locator(".entry").tap()
        await heading(page, "Send Zoë's invoice")
        await expect(page.locator("time")).to_have_text(["15 Jan 2027, 17:00:00", "17:00:00"])
        link = await page.get_by_role("link", name="Export HTML").get_attribute("href")
        assert "2027-01-15 17:00:00 JST" in (await rig.operator.get(link)).text
