"""The owner's phone, over HTTPS. It asks seldom and waits long, since each request is emulated too."""

import re
import ssl
from contextlib import suppress

import httpx2

from nodkey.server.auth.door import COOKIE
from tests.appliance.rig import typing

PATIENCE_SECONDS = 45  # On the guest's clock, as all waits here are.
POLL_MS = 300
DATA = "/var/lib/nodkey"


def findings_on(page):
    return re.findall(
        r'<h2>(\w+) <span class="tag \w+">(ok|fault)</span></h2>\s*<p[^>]*>(.*?)</p>', page.text, re.DOTALL
    )


class Phone:
    def __init__(self, box):
        self.box, self.run_id = box, None
        self._trust, self._headers = None, {}

    async def pair(self, code=""):
        """With no code, by a press of ARM. From now on it trusts this box's certificate alone."""
        self._trust = ssl.create_default_context(cadata=await self.box.run(f"cat {DATA}/tls/certificate.pem"))
        await self.until("/v1/health")
        response = await self.request("POST", "/pair", data={"code": code})
        if not code:
            self._headers = {"Cookie": response.headers["set-cookie"].partition(";")[0]}
            assert "Press ARM on the box" in (await self.request("GET", "/pair")).text
            await self.box.board.press_arm()
            while "data-waiting" in (response := await self.request("GET", "/pair")).text:
                await self.box.board.wait(POLL_MS)
        self._headers = {"Authorization": f"Bearer {response.cookies[COOKIE]}"}

    async def request(self, method, path, **body):
        async with httpx2.AsyncClient(verify=self._trust, trust_env=False, timeout=None) as client:
            response = await client.request(method, self.box.url + path, headers=self._headers, **body)
        assert not response.is_error, response.text
        return response

    async def until(self, path, holds=bool, read=httpx2.Response.json):
        answer, deadline = None, self.box.board.now_ms() + 1000 * PATIENCE_SECONDS
        while self.box.board.now_ms() < deadline:
            with suppress(httpx2.TransportError):
                if holds(answer := read(await self.request("GET", path))):
                    self.box.note(path)
                    return answer
            await self.box.board.wait(POLL_MS)
        raise AssertionError(f"{path} stayed at {answer}")

    async def until_ready(self):
        await self.until("/v1/status", lambda status: status["connected"] and status["picture"])

    async def until_checks(self, holds):
        """Opens Set-up › Check the box until its faults, by part, are as wanted. Returns the parts that it checks."""

        def as_wanted(findings):
            return holds({part: detail for part, mark, detail in findings if mark == "fault"})

        return {part for part, _, _ in await self.until("/setup/checks", as_wanted, findings_on)}

    async def reaches(self, state):
        return await self.until(f"/v1/runs/{self.run_id}", lambda run: run["state"] == state)

    async def post(self, verb, **body):
        return await self.request("POST", f"/v1/runs/{self.run_id}/{verb}", json=body)

    async def start(self):
        await self.until_ready()
        request = {"task": "A test", "planner": "external"}
        self.run_id = (await self.request("POST", "/v1/runs", json=request)).json()["id"]
        await self.box.board.press_arm()
        await self.reaches("running")

    async def cancel(self):
        await self.post("cancel")
        await self.reaches("cancelled")

    async def steps(self):
        steps = await self.until(f"/v1/runs/{self.run_id}/steps")
        return [(step["actions"][0]["text"], step["status"]) for step in steps]

    async def type(self, text):
        """Proposes the text, and sees that it goes out only once it is approved."""
        keyboard = self.box.board.driver
        before = keyboard.typed
        await self.post("actions", actions=[typing(text)])
        card = (await self.reaches("awaiting_approval"))["pending"]
        assert keyboard.typed == before
        await self.post("decision", nonce=card["nonce"], frame=card["frame"], approve=True)
        run = await self.until(f"/v1/runs/{self.run_id}", lambda run: run["batches"][-1]["outcomes"])
        assert run["batches"][-1]["outcomes"][0]["status"] == "done", run
        assert keyboard.typed == before + text
