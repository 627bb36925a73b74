"""What the appliance uses: processor, network and memory."""

import asyncio
import html
import os
import re
import time
from pathlib import Path

from bench.figure import Figure
from bench.stage import NEXT, Model, megabytes, peak_megabytes, stage
from nodkey.cli.appliance import in_background
from nodkey.scene.ocr import Reader
from nodkey.server.pages.live_view import INTERVAL_SECONDS
from tests.appliance.rig import click, typing
from tests.models import loopback
from tests.screen.processes import children

IDLE_SECONDS = 20
STILL_SECONDS = 35
AGENT_STEPS = 10
MODEL_STEPS = 45
BUDGET_MB = 300
BUDGET_WITH_OCR_MB = 900


async def idle():
    """The companion's user and system time over 20 s with noisy frames coming in, no run and no page open.

    The baseline is one full-colour decode for each frame. µStreamer's own time is in neither.
    """
    async with stage() as appliance:
        await asyncio.sleep(1)
        used = _cpu_seconds(appliance.process.pid)
        began = time.monotonic()
        await asyncio.sleep(IDLE_SECONDS)
        share = (_cpu_seconds(appliance.process.pid) - used) / (time.monotonic() - began)
        decoding = appliance.display.decode_ms() / appliance.display.interval_ms()
        yield Figure(
            "CPU with nobody watching", 100 * share, "% of a core", 100 * decoding, "decoding every frame", 0.1
        )


async def network():
    """What a phone receives, HTTP headers included and TLS not.

    A card is what the page's event stream carries from a proposed click to its card, and the pictures that the card
    names. The still view is 35 s of that stream and of the page's requests for the live picture, with noise and a
    blinking caret, from 3 s after it opens. Its baseline is the first live picture sent again at the view's rate. "Next
    to none" is taken to mean a hundredth of that.
    """
    async with stage(caret=True) as appliance:
        phone = Phone(appliance)
        async with in_background(phone.follow_events(), phone.follow_picture()):
            await asyncio.sleep(3)
            before = phone.received
            await asyncio.sleep(STILL_SECONDS)
            still = (phone.received - before) / STILL_SECONDS / 1000
        async with in_background(phone.follow_events()):
            await appliance.start()
            await asyncio.sleep(0.5)
            before = phone.received
            await appliance.propose(click(*NEXT))
            await appliance.card()
            await asyncio.sleep(0.5)
            overview, crop = re.findall(r'<image href="([^"]+)"', phone.events.decode())
            for address in (overview, crop):
                await phone.fetch(html.unescape(address))
        yield Figure("Bytes for an approval card", (phone.received - before) / 1000, "kB", 150, "the budget", 1)
        every_picture = phone.first_picture / INTERVAL_SECONDS / 1000
        yield Figure("Bytes for a still live view", still, "kB/s", every_picture, "sending every picture", 0.01)


async def memory():
    """Peak resident memory with a phone watching, after 10 approved steps of an outside agent, which loads no SDK.

    Then again after 45 steps through Anthropic's SDK, which is past the largest request. With OCR, it adds the peak of
    an OCR process that has read the whole ledger and a label. Libraries that the two share are counted twice.
    """
    model = Model(loopback.claude_server)
    reader = Reader()
    async with stage(model.provider) as appliance:
        phone = Phone(appliance)
        async with in_background(phone.follow_events(), phone.follow_picture()):
            await appliance.start(appliance.agent)
            for _ in range(AGENT_STEPS):
                await appliance.look()
                assert await appliance.do(typing("a")) == ["done"]
            await appliance.post("cancel")
            with_agent = peak_megabytes(appliance.process.pid)
            await model.drive(appliance, loopback.key("a"), MODEL_STEPS)
        with_model = peak_megabytes(appliance.process.pid)
        assert await reader.read(appliance.display.frame())
        await reader.target(appliance.display.frame(), NEXT)
        (ocr,) = map(peak_megabytes, children(os.getpid(), "ocr_worker"))
        await reader.close()
    yield Figure("Memory of the companion, with an outside agent", with_agent, "MB", BUDGET_MB, "the budget", 1)
    yield Figure("Memory of the companion, with Claude", with_model, "MB", BUDGET_MB, "the budget", 1)
    yield Figure("Memory with Claude and OCR", with_model + ocr, "MB", BUDGET_WITH_OCR_MB, "the budget", 1)


async def looks():
    """Resident memory that stays after STOP, once an agent has taken 32 batches of 10 screenshots each.

    The baseline is the same after one such batch, in the run before.
    """
    for size in ((1920, 1080), (3840, 2160)):
        async with stage(size=size) as appliance:
            left = []
            for batches in (1, 32):
                await appliance.start(appliance.agent)
                for _ in range(batches):
                    await appliance.outcomes(await appliance.propose(*[{"type": "screenshot"}] * 10))
                await appliance.operator.post("/v1/stop")
                await asyncio.sleep(2)
                left.append(megabytes(appliance.process.pid, "VmRSS"))
        yield Figure(f"Memory after 320 looks at {size[1]} lines", left[1], "MB", left[0], "after 10", 1.2)


class Phone:
    """Asks for what the page asks for, and counts the bytes that come."""

    def __init__(self, appliance):
        self.received = 0
        self.first_picture = 0
        self.events = b""
        self._appliance = appliance

    async def fetch(self, path):
        response = (await self._appliance.operator.get(path)).raise_for_status()
        self.received += len(response.content) + sum(len(name + value) + 4 for name, value in response.headers.raw)
        return response

    async def follow_events(self):
        async with self._appliance.stream("/ui/events") as stream:
            while data := await asyncio.get_running_loop().sock_recv(stream, 65_536):
                self.received += len(data)
                self.events += data

    async def follow_picture(self):
        have = ""
        while True:
            response = await self.fetch(f"/ui/live?have={have}")
            have = response.headers.get("X-Picture", have)
            self.first_picture = self.first_picture or len(response.content)
            await asyncio.sleep(0.1)


def _cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
