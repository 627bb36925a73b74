"""Set-up › Measure the box on the simulated clock, and `nodkey doctor --measure` on the bench."""

import asyncio
import re
from itertools import count

import pytest
import typer
from typer.testing import CliRunner

from nodkey.cli import setup_commands
from nodkey.cli.demo import on_bench
from nodkey.config.preferences import CaptureDelay
from nodkey.config.settings import Settings
from nodkey.core.errors import Unavailable
from nodkey.provision import doctor
from nodkey.screen import quality
from nodkey.server.measuring import figures, measure, measurer, ocr_trial, power
from nodkey.server.measuring.ocr_trial import LINES, OcrTrial
from nodkey.sim.bench import Bench
from tests import needs
from tests.appliance.rig import running, until
from tests.browser.phone import PHONE, expect, pair_with, phone, tap
from tests.provision.cards import note_delay, with_a_card
from tests.run.virtual import simulated
from tests.screen.capture_devices import DEVICES, Device

FLAGS = "devices/platform/soc/soc:firmware/get_throttled"
ALARM = "class/hwmon/hwmon1/in0_lcrit_alarm"
HEAT = "class/thermal/thermal_zone0/temp"


@pytest.fixture(autouse=True)
def kernel(tmp_path, monkeypatch):
    def says(files):
        for name, text in files.items():
            (path := power.SYS / name).parent.mkdir(parents=True)
            path.write_text(f"{text}\n")

    monkeypatch.setattr(power, "SYS", tmp_path / "sys")
    for module in (quality, measure):
        monkeypatch.setattr(module, "WATCH_SECONDS", 3)
    return says


@pytest.fixture
def start(tmp_path, monkeypatch):
    async def try_ocr(reader):  # The simulated clock has no OCR. The command's test has the real one.
        return OcrTrial(1, LINES)

    monkeypatch.setattr(measure, "try_ocr", try_ocr)
    return with_a_card(tmp_path)


def rows(report):
    """Each figure's mark, and its value with any cure."""
    found = re.findall(r"^(ok|poor|unknown) +(.{15})(.*(?:\n {23}.*)?)", report, re.MULTILINE)
    return {name.strip(): (mark, text) for mark, name, text in found}


def poor(report):
    return {name: text for name, (mark, text) in rows(report).items() if mark == "poor"}


async def measured(rig, meanwhile=lambda: None):
    assert (await rig.operator.post("/ui/measure")).is_success
    await asyncio.sleep(1)
    meanwhile()
    await until(lambda: not rig.site.measurer.busy)
    response = await rig.operator.get("/setup/measure/report.txt")
    assert response.headers["content-disposition"].startswith("attachment")
    return response.text


@pytest.mark.parametrize("device", ["bridge", "dongle", "starved"])
@simulated
async def test_a_sound_box_has_no_poor_figure_and_gets_no_input(start, kernel, device):
    kernel({FLAGS: 0, HEAT: 51000})
    start.world.device = DEVICES[device]
    start.world.desktop.text = "A private letter"
    (start.data_dir / "secrets.toml").write_text('pin = "open-sesame"')
    async with start(planner={"claude": {"api_key": "test-key"}}) as rig:
        await note_delay(rig, 0.12)
        report = await measured(rig)
        found = rows(report)
        assert {mark for mark, _ in found.values()} == {"ok"} and len(found) == 9
        assert found["Capture delay"][1].startswith("120 ms")
        assert float(found["Frame rate"][1].split()[0]) == pytest.approx(20, abs=1)
        assert not re.search(f"private|sesame|test-key|{rig.agent_token}|{start.data_dir}|127.0", report)
        assert not await rig.inputs() and not start.world.interlock.armed
        assert "Download the report" in (await rig.operator.get("/setup/measure")).text


@simulated
async def test_a_slow_noisy_card_is_told_with_its_cures(start):
    start.world.rate, start.world.device = 5, Device(8, (93,), "4:4:4")
    async with start() as rig:
        await note_delay(rig, 0.6)
        found = poor(await measured(rig))
        assert found.keys() == {"Capture delay", "Frame rate", "Noise"}
        assert "USB 3" in found["Frame rate"] and "VGA" in found["Noise"] and "Calibrate" in found["Capture delay"]


def test_a_delay_that_was_timed_with_another_source_is_not_repeated():
    figure = figures.of_delay(CaptureDelay(seconds=0.12, source="usb, 1280x720"), "usb, 1920x1080")
    assert figure.mark == "poor" and "120" not in figure.value and "Calibrate again" in figure.cure


@simulated
async def test_a_card_that_spoils_a_frame_now_and_then_has_false_changes(start):
    def spoil(picture, number):
        if number % 25 == 0:
            picture = picture.copy()
            picture[200 + number % 300 :][:40] //= 2
        return picture

    start.world.spoil = spoil
    async with start() as rig:
        assert "HDMI cable" in poor(await measured(rig))["False changes"]


@pytest.mark.parametrize("direction", ["up", "down"])
@simulated
async def test_damaged_frames_either_way_are_uart_errors(start, direction):
    frames = count(1)

    def damage():
        wire = getattr(start.world, direction)
        wire.fault = lambda frame: frame if next(frames) % 5 else frame[:3] + frame[4:]

    async with start() as rig:
        found = poor(await measured(rig, damage))
        assert found.keys() == {"UART errors"} and "ground" in found["UART errors"]
        assert int(found["UART errors"].split()[0]) == pytest.approx(next(frames) // 5, abs=1)


@simulated
async def test_a_stall_of_the_loop_is_measured(start):
    async with start() as rig:
        found = poor(await measured(rig, lambda: start.world.freeze_companion(0.3)))
        assert int(found["Stalls"].split()[0]) == pytest.approx(300, abs=25)


@simulated
async def test_what_is_broken_is_named_and_the_rest_is_still_measured(start, monkeypatch):
    async def no_ocr(reader):
        raise Unavailable("OCR failed: its process ended.")

    def break_the_picture():
        start.world.spoil = lambda picture, number: picture * 0

    monkeypatch.setattr(measure, "try_ocr", no_ocr)
    async with start() as rig:
        start.world.up.cut()
        await asyncio.sleep(1)
        report = await measured(rig, break_the_picture)
        found = poor(report)
        assert found.keys() == {"Picture", "OCR", "UART errors"}
        assert "blank" in found["Picture"] and "never answered" in found["UART errors"]
        assert rows(report)["Stalls"][0] == "ok" and "Calibrate" in rows(report)["Capture delay"][1]


@simulated
async def test_a_run_comes_before_measuring_and_an_agent_gets_neither_page_nor_report(start):
    async with start() as rig:
        assert (await rig.agent.post("/ui/measure")).status_code == 403
        assert (await rig.agent.get("/setup/measure/report.txt")).status_code == 403
        assert (await rig.operator.post("/ui/measure")).is_success
        assert (await rig.operator.get("/ui/measure")).status_code == 204
        await rig.start(arm=False)
        await until(lambda: not rig.site.measurer.busy)
        assert measurer.GAVE_WAY in (await rig.operator.get("/setup/measure")).text
        assert (await rig.operator.get("/setup/measure/report.txt")).status_code == 404
        assert (await rig.operator.post("/ui/measure")).status_code == 409


@simulated
async def test_the_appliance_outlives_a_measuring_that_fails(start, monkeypatch):
    async with start() as rig:
        with monkeypatch.context() as broken:
            broken.setattr(measure, "read_power", lambda: 1 / 0)
            await rig.operator.post("/ui/measure")
            await until(lambda: rig.site.measurer.problem == measurer.FAILED)
        assert not poor(await measured(rig))


@pytest.mark.parametrize(
    ("files", "voltage", "throttling"),
    [
        ({}, "unknown", "unknown"),
        ({FLAGS: "nonsense"}, "unknown", "unknown"),
        ({FLAGS: "0", HEAT: 50000}, "ok", "ok"),
        ({FLAGS: "50000"}, "poor", "poor"),
        ({FLAGS: "80008"}, "ok", "poor"),
        ({ALARM: 1, HEAT: 50000}, "poor", "ok"),
        ({ALARM: 0, HEAT: 83000}, "ok", "poor"),
    ],
)
def test_the_kernel_tells_of_low_voltage_and_throttling(kernel, files, voltage, throttling):
    kernel(files)
    found = figures.of_power([power.read_power()])
    assert [figure.mark for figure in found] == [voltage, throttling]
    assert all(figure.cure for figure in found if figure.mark == "poor")


async def test_ocr_that_reads_nothing_or_takes_long_is_poor():
    class Blind:
        async def read(self, frame):
            return ()

    assert "misreads" in figures.of_ocr(await ocr_trial.try_ocr(Blind())).cure
    assert "slow" in figures.of_ocr(OcrTrial(40, LINES)).cure


async def test_the_command_prints_the_report_alone_and_fails_on_a_poor_figure(tmp_path, real_time):
    app = typer.Typer()
    app.command()(setup_commands.doctor)
    async with Bench(tmp_path, noise=True, frames_per_second=5, delay_seconds=0.2) as bench:
        settings = f'[link]\nport = "{bench.port}"\n[capture]\nkind = "external"\nsocket = "{bench.capture_socket}"\n'
        (tmp_path / "settings.toml").write_text(settings)
        result = await asyncio.to_thread(CliRunner().invoke, app, ["--data-dir", str(tmp_path), "--measure"])
        assert not any(any(report) for _, _, report in await bench.reports())
    assert result.exit_code == 1 and result.stdout.startswith("Nodkey ") and str(tmp_path) not in result.stdout
    found = rows(result.stdout)
    assert found["Frame rate"][0] == "poor" and found["Noise"][0] == "ok"
    assert f"of which it read {LINES}" in found["OCR"][1] and "polls" in found["UART errors"][1]


@needs.program("chromium")
async def test_the_page_measures_beside_the_service_where_the_command_cannot(tmp_path):
    async with (
        Bench(tmp_path, frames_per_second=10) as bench,
        running(bench, tmp_path / "data") as rig,
        phone() as page,
    ):
        await pair_with(page, rig)
        await page.goto(f"{rig.url}/setup/checks")
        await page.get_by_role("link", name="Measure the box").tap()
        await tap(page, "Measure")
        await expect(page.get_by_text("Leave the computer alone")).to_be_visible()
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Download the report").tap()
        assert "Frame rate" in poor((await (await download.value).path()).read_text())
        await page.screenshot(path=tmp_path / "measured.png")
        assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        with pytest.raises(Unavailable, match="systemctl stop"):
            await doctor.measure_alone(on_bench(Settings(), bench), None)
