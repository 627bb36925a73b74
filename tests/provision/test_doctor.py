import asyncio
import shutil
from datetime import timedelta

import pytest
import typer
from typer.testing import CliRunner

import nodkey_firmware
from nodkey.cli import setup_commands
from nodkey.config.settings import Settings
from nodkey.provision import doctor
from nodkey.server import checkup
from nodkey.server.tls import certificate
from nodkey.sim.bench import Bench

PLANNER = {"consent_to_send_screenshots": True, "claude": {"api_key": "test-key"}}


@pytest.fixture(autouse=True)
def synchronised(monkeypatch):
    monkeypatch.setattr(checkup, "clock_is_synchronised", lambda: True)


@pytest.fixture
async def bench(tmp_path, real_time):
    async with Bench(tmp_path) as bench:
        yield bench


async def faults(bench, folder, ask=None, planner=PLANNER):
    capture = {"kind": "external", "socket": bench.capture_socket}
    settings = Settings.model_validate({"link": {"port": bench.port}, "capture": capture, "planner": planner})
    findings = [finding async for finding in doctor.examine(settings, folder, ask)]
    assert "test-key" not in str(findings)
    return {finding.part: finding.detail for finding in findings if not finding.sound}


async def test_a_sound_box_passes_and_its_button_test_sends_no_input(bench, tmp_path):
    presses, finished = [], False

    async def press_stop():
        while not finished:  # The bench's press is far shorter than a finger's.
            await bench.press("stop")

    def obey(request):
        presses.append(asyncio.create_task(bench.press("arm") if "ARM" in request else press_stop()))

    found = await faults(bench, tmp_path, obey)
    finished = True
    await asyncio.gather(*presses)
    assert (found, len(presses)) == ({}, 2)
    assert not any(any(report) for _, _, report in await bench.reports())


async def test_a_dead_stop_button_is_found(bench, tmp_path, monkeypatch):
    presses = []

    def press_only_arm(request):
        if "ARM" in request:
            presses.append(asyncio.create_task(bench.press("arm")))
        else:
            monkeypatch.setattr(doctor, "PRESS_SECONDS", 0.2)

    assert "No press of STOP" in (await faults(bench, tmp_path, press_only_arm))["buttons"]


async def test_each_fault_comes_with_its_fix(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(nodkey_firmware, "VERSION", "99.0")
    monkeypatch.setattr(doctor, "PRESS_SECONDS", 0)
    monkeypatch.setattr(checkup, "clock_is_synchronised", lambda: False)
    monkeypatch.setattr(checkup, "LEAST_FREE_MEGABYTES", shutil.disk_usage(tmp_path).total)
    monkeypatch.setattr(certificate, "_AUTHORITY_LIFE", timedelta(days=-365))
    found = await faults(bench, tmp_path, ask=print, planner={"consent_to_send_screenshots": True})
    fixes = {
        "firmware": "nodkey flash",
        "buttons": "two wires",
        "disk": "Megabytes to keep",
        "clock": "set-ntp",
        "certificate": "Renew",
        "planner": "API key",
    }
    assert list(found) == list(fixes)
    assert all(fixes[part] in found[part] for part in fixes)


async def test_a_cut_link_and_colour_bars_are_faults(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "PATIENCE_SECONDS", 1)
    await bench.fault("uart_cut")
    await bench.fault("video_bars")
    found = await faults(bench, tmp_path)
    assert list(found) == ["link", "capture"]
    assert "TX and RX" in found["link"]


def test_the_command_prints_every_part_and_fails_on_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "PATIENCE_SECONDS", 0.1)
    (tmp_path / "settings.toml").write_text(f'[link]\nport = "{tmp_path}/no-port"\n[capture]\nkind = "external"\n')
    app = typer.Typer()
    app.command()(setup_commands.doctor)
    result = CliRunner().invoke(app, ["--data-dir", str(tmp_path)])
    assert result.exit_code == 1
    assert [" ".join(line.split()[:2]) for line in result.output.splitlines()] == [
        "FAULT link", "FAULT capture", "ok disk", "ok clock", "ok certificate", "FAULT planner",
    ]  # fmt: skip
