"""Runs the appliance on the simulator."""

from importlib.resources import files
from pathlib import Path

from nodkey.cli.addresses import show_pairing
from nodkey.cli.appliance import appliance, in_background, until_signalled
from nodkey.cli.demo_address import announcing
from nodkey.cli.serving import run_side_jobs
from nodkey.cli.web import listen, web_server
from nodkey.config.parsed_files import settings_at_start
from nodkey.config.preferences import Calibration
from nodkey.config.settings import Settings
from nodkey.config.tables import CaptureSettings, LinkSettings, TargetSettings
from nodkey.models.providers import unavailable
from nodkey.server.pages.table import EXAMPLE_ROUTINE
from nodkey.server.trial_settings import vetting
from nodkey.sim.bench import Bench, Language, TargetName

WITH_AN_EDITOR = ("builtin", "x11")
UNUSED = "The demo has a board, a picture and an address of its own. Set this on the box, under `nodkey serve`."


async def demo(data_dir: Path, port: int, target: TargetName, language: Language = "en") -> None:
    listener = listen("127.0.0.1", port)
    settings = settings_at_start(data_dir, vetting(data_dir))
    routine = f"demo-{target}"
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with (
        Bench(data_dir / "simulator", target, language=language) as bench,
        appliance(on_bench(settings, bench), data_dir, routine, computer=routine) as site,
    ):
        site.simulator = bench
        site.editor.unused_tables = dict.fromkeys(("link", "capture", "server"), UNUSED)
        preferences = site.preferences
        known = Calibration(target=TargetSettings(speed="bios" if target == "qemu" else "default"))
        preferences.calibration = preferences.calibration or known
        bundled = {routine: target, **({EXAMPLE_ROUTINE: "guests"} if target in WITH_AN_EDITOR else {})}
        for name in bundled.keys() - site.library.folder.names():
            site.library.folder.save(name, (files("nodkey.sim") / "routines" / f"{bundled[name]}.toml").read_text())
        async with web_server(site, listener):
            print(f"Nodkey is at {address}, with a simulated board and computer. Its files are in {data_dir}.")
            if unavailable(settings.planner.default, settings.planner):
                print("It offers a bundled routine. To let a model drive, open Set-up, then Getting started.")
            with announcing(data_dir, address):
                show_pairing(address, await site.tokens.offer_pairing(), with_qr=False)
                async with in_background(run_side_jobs(site, address)):
                    await until_signalled()


def on_bench(settings: Settings, bench: Bench) -> Settings:
    capture = CaptureSettings(kind="external", socket=bench.capture_socket)
    return settings.model_copy(update={"link": LinkSettings(port=bench.port), "capture": capture})
