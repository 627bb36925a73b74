"""A table's preview, on a phone."""

import asyncio
import base64
from urllib.parse import parse_qsl

import pytest
from playwright.async_api import expect

from tests import needs
from tests.browser.phone import heading, pair_with, phone, settled, tap
from tests.browser.test_screens import AXE

pytestmark = needs.program("chromium")

ROUTINE = """title = "Book a payment"
parameters = {name = {}, account = {}, amount = {}, memo = "Rent"}
[[steps]]
type = "{name}\\t{account}\\t{amount}\\t{memo}\\n"
"""
PAYMENTS = "Payments in March\n\nName;IBAN;Amount\nAnn <b>Lee;00123;12,50\nBob  Roy;00456;\nTotal;;12,50\n"


async def open_page(page, rig):
    (await rig.operator.put("/v1/routines/pay", json={"text": ROUTINE})).raise_for_status()
    await pair_with(page, rig)
    await page.goto(f"{rig.url}/routines")
    await page.get_by_role("link", name="Run for a table…").tap()
    await heading(page, "Run “Book a payment” for a table")


async def give(page, content, name="payments.csv"):
    await page.get_by_label("CSV file").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


async def test_what_is_started_is_what_the_preview_showed(start):
    async with start() as rig, phone() as page:
        await open_page(page, rig)
        await expect(page.get_by_text("the first row will ask at every step")).to_be_visible()
        await give(page, PAYMENTS.encode())
        await expect(page.get_by_text("Parameter account: It has no column and no default")).to_be_visible()
        await page.get_by_label("No, leave it out").tap()
        await heading(page, "2 rows")
        await expect(page.locator("#enter")).to_have_count(0)
        await page.locator("[name='column.account']").select_option("IBAN")
        await heading(page, "2 rows, as they will be typed")

        may_answer = asyncio.Event()

        async def late(route):
            await may_answer.wait()
            await route.continue_()

        await page.route("**/preview", late)
        await page.get_by_label("memo in all rows").fill("March")
        await expect(page.locator("#enter")).to_have_count(0)
        await page.keyboard.press("Enter")
        await expect(page.locator("#preview")).to_have_attribute("inert", "")
        await expect(page.locator("#enter")).to_have_count(0)
        may_answer.set()
        await expect(page.locator("tbody tr > *")).to_have_text(
            ["4", "Ann <b>Lee", "00123", "12,50", "March", "5", "Bob··Roy", "00456", "", "March"]
        )

        await page.route("**/ui/runs?stay=false", lambda route: route.fulfill(body="Started"))
        async with page.expect_request("**/ui/runs?stay=false") as started:
            await tap(page, "Enter 2 rows")
        await expect(page.locator("#notice")).to_have_text("Started")
        assert sorted(parse_qsl((await started.value).post_data, keep_blank_values=True)) == sorted(
            {
                "routine": "pay",
                "task": "Book a payment",
                "table.0.name": "payments.csv",
                "table.0.content": base64.b64encode(PAYMENTS.encode()).decode(),
                "column.name": "Name",
                "column.account": "IBAN",
                "column.amount": "Amount",
                "column.memo": "",
                "parameter.memo": "March",
                "answer.header": "3",
                "answer.notes": "skip",
            }.items()
        )


async def test_a_default_does_not_stand_in_for_a_column_of_another_name(start, tmp_path):
    async with start() as rig, phone() as page:
        await open_page(page, rig)
        await give(page, b"Name,Account,Amount,Purpose,Town\nAnn,1,2,Heating,Leeds\n")
        await expect(page.get_by_text("No column is called memo")).to_be_visible()
        await page.screenshot(path=tmp_path / "unchosen.png")
        await page.locator("[name='column.name']").select_option("Town")
        await expect(page.locator("tbody td").first).to_have_text("Leeds")
        await expect(page.locator("#enter")).to_have_count(0)
        await page.locator("[name='column.memo']").select_option("One value for all rows")
        await expect(page.get_by_role("button", name="Enter 1 row")).to_be_visible()
        await expect(page.locator("tbody td").last).to_have_text("Rent")


async def test_a_refusal_leaves_no_button_and_the_choices_can_be_mended(start):
    async with start() as rig, phone() as page:
        await open_page(page, rig)
        await give(page, b"name,account,amount\nAnn,1,2\n")
        await heading(page, "1 row, as it will be typed")
        await page.get_by_text("How the file was read").tap()
        await page.get_by_label("Row 2:").tap()
        await expect(page.locator("#notice")).to_contain_text("no rows under the columns' names")
        await expect(page.locator("#enter")).to_have_count(0)
        await page.get_by_label("Row 1:").tap()
        await expect(page.get_by_role("button", name="Enter 1 row")).to_be_visible()

        await give(page, b"x" * 10_000_001)
        await expect(page.locator("#notice")).to_contain_text("over the limit of 10 MB")
        await expect(page.locator("#preview")).to_be_empty()
        await give(page, b"", "empty.csv")
        await expect(page.locator("#notice")).to_contain_text("The file is empty")


async def test_columns_and_later_answers_follow_the_header(start):
    async with start() as rig, phone() as page:
        await open_page(page, rig)
        await give(page, b"Ann,1\nBob,2\nCy,4\nTotal,7\n")
        await page.get_by_label("No, leave it out").tap()
        await heading(page, "2 rows")
        await expect(page.locator("#columns")).to_have_count(0)
        await page.get_by_label("None: every row").tap()
        await heading(page, "4 rows")
        await expect(page.get_by_label("No, leave it out")).not_to_be_checked()
        await expect(page.locator("#columns")).to_contain_text("Column A")


async def test_a_file_that_is_mended_and_chosen_again_is_read_again(start, tmp_path):
    file = tmp_path / "payments.csv"
    async with start() as rig, phone() as page:
        await open_page(page, rig)
        file.write_text("name,account,amount\nAnn→,1,2\n")
        await page.get_by_label("CSV file").set_input_files(file)
        await expect(page.get_by_text("Row 2, column “name”: Cannot type '→'")).to_be_visible()
        file.write_text("name,account,amount\nAnn,1,2\n")
        await page.get_by_label("CSV file").set_input_files(file)
        await expect(page.get_by_role("button", name="Enter 1 row")).to_be_visible()


@pytest.mark.skipif(not AXE.exists(), reason="needs axe-core: make .tools/axe/axe.min.js")
async def test_a_preview_passes_axe_and_fits_a_phone(start):
    async with start() as rig, phone() as page:
        await open_page(page, rig)
        await give(page, PAYMENTS.replace("Roy", "Roy" * 40).encode())
        await heading(page, "3 rows")
        await settled(page)
        await page.evaluate(AXE.read_text())
        found = await page.evaluate("axe.run({preload: false})")
        assert [(each["id"], each["nodes"][0]["html"]) for each in found["violations"]] == []
        assert await page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
