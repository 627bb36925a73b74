"""STOP and its relatives, on a page whose other requests get no answer."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

import pytest
from playwright.async_api import expect

from tests import needs
from tests.appliance.rig import typing, until
from tests.browser.phone import heading, pair, phone, tap

pytestmark = needs.program("chromium")


class Network:
    """Between the browser and the appliance. It swallows a request that holds `lost`, and keeps its connection open."""

    def __init__(self, port):
        self.port, self.lost, self.swallowed = port, None, 0

    async def relay(self, reader, writer):
        async def pass_answers():
            with suppress(ConnectionError):
                while data := await answers.read(65_536):
                    writer.write(data)
            writer.close()

        answers, requests = await asyncio.open_connection("127.0.0.1", self.port)
        answering = asyncio.create_task(pass_answers())
        with suppress(ConnectionError), closing(requests), closing(writer):
            while data := await reader.read(65_536):
                if self.lost and self.lost in data:
                    self.swallowed += 1
                    answering.cancel()  # If it heard the appliance hang up, the browser would try again by itself.
                else:
                    requests.write(data)


@asynccontextmanager
async def running_task(start):
    async with start() as rig:
        network = Network(rig.operator.base_url.port)
        async with await asyncio.start_server(network.relay, "127.0.0.1", 0) as server, phone() as page:
            port = server.sockets[0].getsockname()[1]
            await page.clock.install()
            await pair(page, f"http://127.0.0.1:{port}/pair?code={await rig.site.tokens.offer_pairing()}")
            await rig.start()
            await expect(page.get_by_role("button", name="Cancel run")).to_be_visible()
            yield rig, page, network


def warning(page):
    return page.get_by_role("alert").filter(has_text="Press STOP on the box")


async def hold_clock(page):
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000") + 5)


async def test_every_tap_goes_out_however_many_got_no_answer(start):
    async with running_task(start) as (rig, page, network):
        await hold_clock(page)
        network.lost = b"POST /ui/stop"
        for taps in range(1, 10):
            await tap(page, "STOP")
            await page.clock.run_for(300)
            await until(lambda taps=taps: network.swallowed == taps)
            if taps * 300 >= 1800:  # From the first tap: the later ones do not put the warning off.
                assert await warning(page).is_visible()
        network.lost = None
        await tap(page, "STOP")
        await expect(page.locator("#notice")).to_have_text("Stopped. Nodkey is disarmed.")
        assert (await rig.run())["state"] == "cancelled"
        await page.clock.resume()
        await heading(page, "Cancelled")
        await expect(warning(page)).to_be_hidden()


@pytest.mark.parametrize("button", ["Pause", "Cancel run", "Revoke"])
async def test_its_relatives_warn_and_go_out_again(start, button):
    async with running_task(start) as (rig, page, network):
        await rig.propose(typing("a"))
        await rig.approve(grant={"steps": 5, "minutes": 5})
        await expect(page.get_by_role("button", name="Revoke")).to_be_visible()
        await hold_clock(page)
        network.lost = b"POST /ui/"
        await tap(page, button)
        await until(lambda: network.swallowed)
        assert not await warning(page).is_visible()
        await page.clock.run_for(1900)
        assert await warning(page).is_visible()
        network.lost = None
        await tap(page, button)
        await expect(warning(page)).to_be_hidden()
        run = await rig.run()
        done = {
            "Pause": run["state"] == "paused",
            "Cancel run": run["state"] == "cancelled",
            "Revoke": not run["grant"],
        }
        assert done[button]


@pytest.mark.parametrize("other_tab", [False, True])
async def test_one_tap_stops_it_while_other_requests_hold_all_six_connections(start, other_tab):
    async with running_task(start) as (rig, page, network):
        holder = page
        if other_tab:
            holder = await page.context.new_page()
            await holder.goto(f"{page.url}history")
        network.lost = b"GET /v1/status"
        await holder.evaluate("for (let n = 0; n < 20; n++) fetch(`/v1/status?${n}`).catch(() => {}); 0")
        await until(lambda: network.swallowed >= 4)
        await hold_clock(page)  # So that nothing is freed by timing out.
        await tap(page, "STOP")
        await expect(page.locator("#notice")).to_have_text("Stopped. Nodkey is disarmed.")
        assert (await rig.run())["state"] == "cancelled"
        await page.clock.resume()
        await heading(page, "Cancelled")


async def test_a_stop_that_is_refused_or_cannot_be_sent_warns_at_once(start):
    async with running_task(start) as (rig, page, _):
        await hold_clock(page)
        await page.context.set_offline(True)
        await tap(page, "STOP")
        await expect(warning(page)).to_be_visible()
        await page.context.set_offline(False)
        await tap(page, "STOP")
        await expect(warning(page)).to_be_hidden()
        await rig.site.tokens.revoke((await rig.site.tokens.callers())[-1].id)
        await tap(page, "STOP")
        await expect(warning(page)).to_be_visible()
        await expect(page.locator("#notice")).to_contain_text("revoked")
