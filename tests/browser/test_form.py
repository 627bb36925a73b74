"""An approval that one can live with: a long form in a few taps, and still no surprise at the end."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.async_api import expect

from nodkey.sim.bench import Bench
from tests import needs
from tests.appliance.rig import running, until
from tests.browser.phone import approve, arm, choose, heading, kiosk, pair_with, phone, tap
from tests.models.loopback import claude_server, click, finish, screen_size, turn, type_text

FIELDS = {
    "First name": "Ada",
    "Last name": "Lovelace",
    "Company": "Analytical Engines",
    "Street": "12 St James's Square",
    "City": "London",
    "Postcode": "SW1Y 4JH",
    "Country": "United Kingdom",
    "Phone": "+44 20 7946 0000",
    "Email": "ada@example.org",
    "Reference": "Note G #1843",
}


class Shop(ThreadingHTTPServer):
    amount, values, paid = "Total: 140.00", None, None

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(
                json.dumps([*FIELDS]) if self.path == "/fields" else Path(__file__).with_name("form.html").read_text()
            )

        def do_POST(self):
            vars(self.server).update(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer(json.dumps(self.server.amount))

        def answer(self, text):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def plan(self, request):
        """What a model would do on seeing the form as it stands."""
        assert screen_size(request) == (1280, 720)
        for row, (value, wanted) in enumerate(zip(self.values, FIELDS.values(), strict=True)):
            if not value:
                return turn(click(560, 97 + row * 56), type_text(wanted))
        return finish() if self.paid else turn(click(930, 577), reason="Everything is filled in")


@needs.program("chromium")
@needs.program("Xvfb", "xvfb")
async def test_ten_fields_take_two_taps_and_a_changed_amount_is_caught(tmp_path):
    async def counted_tap(answer, name):
        taps.append(name)
        await answer(page, name)

    taps, shop = [], Shop()
    browser = kiosk(f"http://127.0.0.1:{shop.server_port}/")
    with shop, claude_server(shop.plan) as model:
        async with Bench(tmp_path, "x11", program=browser, size=(1280, 720)) as bench:
            await until(lambda: shop.values)
            async with running(bench, tmp_path / "data", planner=model.settings()) as rig, phone() as page:
                await pair_with(page, rig)
                await page.get_by_label("Task").fill("Fill in the order and pay")
                await tap(page, "Start")
                await arm(page)
                await expect(page.locator(".card .frame .unwatched").first).to_be_attached()  # The clock.
                await page.screenshot(path=tmp_path / "moving.png")
                await counted_tap(choose, "Allow low-risk steps")

                pay = page.locator(".card", has_text="Click “Pay”")
                await expect(pay).to_contain_text("Paying", timeout=180_000)
                assert shop.values == [*FIELDS.values()] and shop.paid is None and rig.live.phase.grant
                rig.follow(rig.live.id)
                first = await rig.card()
                shop.amount = "Total: 740.00"
                await expect(pay).to_contain_text("The screen changed")
                marked = (await rig.card(other_than=first))["changed"]
                assert any(860 < x < x + width < 1000 and 490 < y < y + height < 545 for x, y, width, height in marked)
                assert (await rig.decide(first)).status_code == 409 and shop.paid is None
                await page.screenshot(path=tmp_path / "changed.png")

                await counted_tap(approve, "Approve")
                await heading(page, "Is the result right?")
                assert shop.paid == "Total: 740.00" and len(taps) == 2
        shop.shutdown()
    assert model.violations == []
