"""The appliance as the benchmarks run it: `nodkey serve` in its own process, the real firmware, and the display."""

import asyncio
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from bench.display import NEXT_BUTTON, SIZE, Display
from nodkey.cli.appliance import in_background
from nodkey.core.actions import Box
from nodkey.sim.bench import Bench
from tests.appliance.rig import click
from tests.models import loopback
from tests.soak.station import poll, station

NEXT = Box(*NEXT_BUTTON).centre
UNLIMITED = {"steps": 10_000, "actions_per_minute": 100_000, "tokens": 10**9, "dollars": 10**6, "idle_turns": 10**6}


@asynccontextmanager
async def stage(model=None, module="nodkey", prepare=None, kind=Display, **screen):
    """`model` is a loopback provider, and `prepare` gets the data folder first. The rest is for the display."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nodkey-bench-")))
        if prepare:
            await prepare(folder)
        bench = await stack.enter_async_context(Bench(folder))
        display = await asyncio.to_thread(kind, bench, **screen)
        stack.callback((await display.listen(folder / "capture")).close)
        await stack.enter_async_context(in_background(display.run()))
        settings = {"capture": {"kind": "external", "socket": str(folder / "capture")}, "limits": UNLIMITED}
        if model:
            settings["planner"] = {"default": model.name, "consent_to_send_screenshots": True}
            settings[f"planner.{model.name}"] = stack.enter_context(model).model_settings()
        appliance = await stack.enter_async_context(station(bench, folder, settings, module))
        appliance.display = display
        # The card for a click comes only once OCR has loaded, which must not fall into a measurement.
        await appliance.start()
        await appliance.propose(
            click(*(at * side // full for at, side, full in zip(NEXT, display.size, SIZE, strict=True)))
        )
        await appliance.card()
        await appliance.post("cancel")
        yield appliance


class Model:
    """A script for a loopback provider: answers at once with `steps` steps of one action, and then finishes."""

    def __init__(self, provider, on_request=lambda request: None):
        self.provider = provider(self._answer)
        self._on_request = on_request
        self._turns = []

    async def drive(self, appliance, action, steps):
        """A whole run, under the built-in profile that allows low-risk steps."""
        self._turns = [loopback.finish(), *[loopback.turn(action)] * steps]
        await appliance.start(planner=self.provider.name, profile="relaxed")

        async def stopped():
            run = await appliance.run()
            return run if run["state"] != "running" else None

        run = await poll(stopped, seconds=60 + 5 * steps, every=1)
        assert run["state"] == "awaiting_review" and not self.provider.violations, (run, self.provider.violations)
        outcomes = [data for _, name, kind, data in appliance.events() if (name, kind) == (run["id"], "outcome")]
        assert [outcome["status"] for outcome in outcomes] == ["done"] * steps
        await appliance.review(accept=True)

    def _answer(self, request):
        self._on_request(request)
        self.provider.requests.clear()
        return self._turns.pop()


def peak_megabytes(pid):
    """The most resident memory that the process has had."""
    return megabytes(pid, "VmHWM")


def megabytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6
