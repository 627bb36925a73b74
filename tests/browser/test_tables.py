"""From one entry made by hand on the phone to fifty rows of a spreadsheet, in a real program with real OCR."""

import asyncio
import csv
import random

import pytest
from playwright.async_api import expect

from nodkey.config.preferences import Calibration, Preferences
from nodkey.config.tables import TargetSettings
from nodkey.record.database import Database
from tests import needs
from tests.appliance.process import free_port, nodkey, serving, write_settings
from tests.appliance.rig import running
from tests.browser.members import RECORDED, editor, members, saved_by_calc
from tests.browser.phone import approve, heading, pair, pair_with, phone, tap
from tests.sim.support import needs_desktop

pytestmark = [needs.program("chromium"), needs_desktop(), pytest.mark.timeout(1800)]

ROWS = members(50)
SEMICOLONS_IN_WINDOWS_1252 = ":Text - txt - csv (StarCalc):59,34,1"


async def record_and_trust(page, bench):
    await tap(page, "Manual control")
    await arm(page, bench)
    for label, text, button in (
        ("Text", "; ".join(RECORDED), "Type"),
        ("Keys", "enter", "Press"),
        ("Keys", "ctrl+s", "Press"),
    ):
        await page.get_by_label(label, exact=True).fill(text)
        await tap(page, button)
        await approve(page)
        await heading(page, "Manual control")
    await tap(page, "Finish")
    await tap(page, "Accept")
    await page.get_by_role("link", name="See every step").tap()
    await page.get_by_text("Save as a routine").tap()
    await page.get_by_label("Name").fill("add-member")
    await page.get_by_label("Parameters").fill("name = {}\nnumber = {}".format(*RECORDED))
    await tap(page, "Save routine")
    await page.get_by_role("link", name="Trust…").tap()
    await tap(page, "Trust this routine")
    await expect(page.get_by_role("button", name="Stop trusting")).to_be_visible()


async def choose_file(page, file):
    chooser = page.get_by_label("CSV file or workbook")
    await expect(chooser).to_be_visible()  # Playwright would fill it before a person can.
    await chooser.set_input_files(file)


async def start_the_table(page, file):
    await page.get_by_role("link", name="Run for a table…").tap()
    await choose_file(page, file)
    await tap(page, f"Enter {len(ROWS)} rows")


async def arm(page, bench):
    await heading(page, "Press ARM on the box")
    await bench.press("arm")


async def results(page):
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download the results").tap()
    return [*csv.reader((await (await download.value).path()).read_text("utf-8-sig").splitlines()[1:])]


async def test_fifty_rows_take_three_taps(tmp_path):
    file = await asyncio.to_thread(saved_by_calc, ROWS, tmp_path / "new members.xlsx")
    async with editor(tmp_path) as program, running(program.bench, tmp_path / "data") as rig, phone() as page:
        await pair_with(page, rig)
        await record_and_trust(page, program.bench)
        await start_the_table(page, file)
        await arm(page, program.bench)

        await expect(page.locator(".card .heading")).to_contain_text("Row 2")
        await approve(page)
        await expect(page.locator(".card .sheet tbody tr")).to_have_count(49)
        await page.screenshot(path=tmp_path / "rows.png")
        await approve(page, "Approve 49 rows")
        await expect(page.locator(".table-progress")).to_contain_text("min left")
        await page.screenshot(path=tmp_path / "progress.png")
        wants_the_owner = page.locator(".card, blockquote, .call, .ended")
        await expect(wants_the_owner.first).to_be_visible(timeout=1_500_000)
        await expect(page.locator("#panel")).to_contain_text("50 of the 50 rows", timeout=1000)
        await tap(page, "Accept")

        assert program.saved() == [RECORDED, *ROWS]
        assert await results(page) == [[str(number), *row, "entered", "", ""] for number, row in enumerate(ROWS, 2)]


async def test_the_demos_example(tmp_path):
    async with serving("demo", "--port", 0, "--data-dir", tmp_path, ready="/pair?code=") as (_, link), phone() as page:
        await pair(page, link)
        await page.get_by_text("Add a guest to the list").tap()
        await page.get_by_role("link", name="Run for a table…").last.tap()
        async with page.expect_download() as download:
            await page.get_by_role("link", name="guests.csv").tap()
        await (await download.value).save_as(tmp_path / "guests.csv")
        await choose_file(page, tmp_path / "guests.csv")
        await tap(page, "Enter 5 rows")
        await heading(page, "Press ARM on the box")
        await tap(page, "Simulated ARM")
        for step in (1, 2, 3):
            await expect(page.locator(f".card[data-step='{step}'] .heading")).to_contain_text("Row 2")
            await approve(page)
        await approve(page, "Approve 4 rows")
        await expect(page.locator("#panel")).to_contain_text("5 of the 5 rows", timeout=120_000)
        assert (tmp_path / "simulator/home/note.txt").read_text().splitlines()[-1] == "Barbara Liskov, seat C-12"


async def see_to_it(page, program, has_settled):
    """Does whatever the page asks, as an owner who looks at the program, until so many rows are settled."""
    panel = page.locator("#panel")
    while not has_settled(text := await panel.inner_text()):
        if "Go on with the rows" in text:
            await tap(page, "Go on with the rows that are left")
        elif "Press ARM on the box" in text:
            await program.bench.press("arm")
        elif "Resume" in text:
            await tap(page, "Resume")
        elif "stopped" in text:
            row = tuple(await panel.locator(".sheet td").all_inner_texts())
            await program.take_back_what_is_not_saved()
            is_in = row in program.saved()
            await tap(page, "It is in the program: next row" if is_in else "It is not there: enter it from the start")
        elif "Deny" in text:
            await approve(page, await panel.locator(".answers .primary").text_content())
        await asyncio.sleep(1)


async def test_kill_9_at_seeded_moments_enters_no_row_twice_and_leaves_none_out(tmp_path):
    pick, data_dir, port = random.Random(9), tmp_path / "data", free_port()
    file = await asyncio.to_thread(saved_by_calc, ROWS, tmp_path / "new members.csv", SEMICOLONS_IN_WINDOWS_1252)
    database = Database(data_dir)
    await (await Preferences.load(database)).calibrate(Calibration(target=TargetSettings()))
    database.close()

    def served():
        return serving("serve", "--data-dir", data_dir, ready="Nodkey is at")

    async with editor(tmp_path) as program, phone() as page:
        capture = {"kind": "external", "socket": str(program.bench.capture_socket)}
        write_settings(data_dir, link={"port": program.bench.port}, capture=capture, server={"port": port})
        async with served():
            _, output, _ = await nodkey("pair", "--data-dir", data_dir)
            await pair(page, next(word for word in output.split() if "/pair?code=" in word))
            await record_and_trust(page, program.bench)
            await start_the_table(page, file)
            await heading(page, "Press ARM on the box")

        for rows in sorted(pick.sample(range(3, len(ROWS) - 3), 6)):
            async with served() as (process, _):
                await page.reload()
                await see_to_it(
                    page, program, lambda text, rows=rows: len(program.saved()) > rows and "Working" in text
                )
                await asyncio.sleep(pick.uniform(0, 4))
                process.kill()
                await process.wait()
        async with served():
            await page.reload()
            await see_to_it(page, program, lambda text: "Is the result right?" in text)
            await tap(page, "Accept")
            outcomes = [row[3] for row in await results(page)]

        assert program.saved() == [RECORDED, *ROWS]
        assert len(outcomes) == len(ROWS) and set(outcomes) <= {"entered", "done by hand"}
