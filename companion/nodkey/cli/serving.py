"""Runs the appliance, on hardware or on the simulator."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from nodkey.cli.addresses import is_plain_http, page_address, show_pairing
from nodkey.cli.appliance import appliance, beside, listen, until_signalled, web_server
from nodkey.config import CaptureSettings, LinkSettings, Settings, TargetSettings, load_settings
from nodkey.errors import Unavailable
from nodkey.planners.models import unavailable
from nodkey.server.notify import notify
from nodkey.server.site import Site
from nodkey.setup.certificate import ensure_certificate, host_names
from nodkey.setup.watchdog import feed_watchdog
from nodkey.sim.bench import Bench, TargetName
from nodkey.store.preferences import Calibration


async def serve(data_dir: Path) -> None:
    settings = load_settings(data_dir)
    async with appliance(settings, data_dir) as site:
        tls = None if is_plain_http(settings.server) else ensure_certificate(settings.server, data_dir)
        site.names = host_names(settings.server)
        address = page_address(settings.server)
        async with web_server(site, listen(settings.server.host, settings.server.port), tls):
            print(f"Nodkey is at {address}. Run `nodkey pair` to pair a phone.", flush=True)
            async with beside(feed_watchdog(), _attend(site, address)):
                await until_signalled()


async def demo(data_dir: Path, port: int, target: TargetName) -> None:
    listener, settings, routine = listen("127.0.0.1", port), load_settings(data_dir), f"demo-{target}"
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with (
        Bench(data_dir / "simulator", target) as bench,
        appliance(on_bench(settings, bench), data_dir, routine) as site,
    ):
        site.simulator = bench
        preferences = site.control.parts.preferences
        # The simulated computer is known, and a real box that shares this folder must not inherit it.
        preferences.calibration = Calibration(target=TargetSettings(speed="bios" if target == "qemu" else "default"))
        if routine not in site.control.launcher.routines.names():
            site.control.launcher.routines.save(
                routine, (files("nodkey.sim") / "routines" / f"{target}.toml").read_text()
            )
        async with web_server(site, listener):
            print(f"Nodkey is at {address}, with a simulated board and computer. Its files are in {data_dir}.")
            if why := unavailable(settings.planner.default, settings.planner):
                print(f"It offers a bundled routine. To let {settings.planner.default} drive: {why}")
            show_pairing(address, await site.tokens.offer_pairing(), with_qr=False)
            async with beside(_attend(site, address)):
                await until_signalled()


def on_bench(settings: Settings, bench: Bench) -> Settings:
    capture = CaptureSettings(kind="external", socket=bench.capture_socket)
    return settings.model_copy(update={"link": LinkSettings(port=bench.port), "capture": capture})


async def _attend(site: Site, address: str) -> None:
    parts = site.control.parts
    with suppress(Unavailable):  # It is tried again, and reported, when something needs reading.
        await parts.reader.start()
    if parts.settings.notify:
        await notify(site.control, parts.settings.notify, address)
