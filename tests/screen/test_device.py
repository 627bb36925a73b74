import asyncio
import errno
import os
import signal
import struct
import sys
from itertools import pairwise
from unittest.mock import Mock

import pytest

from nodkey.config.tables import CaptureSettings
from nodkey.screen import capture as module
from nodkey.screen import device
from nodkey.screen.capture import Capture, NoPicture
from tests import needs
from tests.screen.processes import alive, children
from tests.screen.ustreamer import running, until

OWNER = """
import asyncio, pathlib, sys
from nodkey.config.tables import CaptureSettings
from nodkey.screen.capture import Capture
folder = pathlib.Path(sys.argv[1])
asyncio.run(Capture(CaptureSettings(device=folder / "absent"), folder / "s").run())
"""


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("device")


def refusal(capture):
    with pytest.raises(NoPicture) as caught:
        capture.picture()
    return caught.value.code


@needs.program("ustreamer")
@pytest.mark.parametrize(("kind", "blow"), [("usb", signal.SIGKILL), ("csi", signal.SIGSTOP)])
async def test_ustreamer_is_started_replaced_when_dead_or_hung_and_stopped(folder, monkeypatch, kind, blow):
    monkeypatch.setattr(module, "SILENCE_SECONDS", 3)
    settings = CaptureSettings(kind=kind, device=folder / "absent")
    async with running(Capture(settings, folder / "s")) as capture:
        await until(lambda: refusal(capture) == "no_device")
        assert (folder / "s").stat().st_mode & 0o777 == 0o600
        [first] = children(os.getpid(), "ustreamer")
        os.kill(first, blow)
        await until(lambda: refusal(capture) == "no_capture")
        await until(lambda: refusal(capture) == "no_device")
        [second] = children(os.getpid(), "ustreamer")
    assert first != second
    assert not alive(first) and not alive(second)


@needs.program("ustreamer")
async def test_ustreamer_is_replaced_when_the_bridge_gets_a_new_mode_and_only_then(folder, monkeypatch):
    async def streamer_after(size):
        bridge.return_value = device.BridgeInput(size)
        bridge.reset_mock()
        await until(lambda: bridge.call_count > 5 and refusal(capture) == "no_device")
        [process] = children(os.getpid(), "ustreamer")
        return process

    bridge = Mock(return_value=device.BridgeInput((1280, 720)))
    monkeypatch.setattr(device, "bridge_input", bridge)
    sizes = [(1280, 720), (1280, 720), (800, 600), None, (800, 600)]
    async with running(Capture(CaptureSettings(kind="csi", device=folder / "absent"), folder / "s")) as capture:
        processes = [await streamer_after(size) for size in sizes]
    assert [before != after for before, after in pairwise(processes)] == [False, True, False, True]


@needs.program("ustreamer")
async def test_ustreamer_does_not_outlive_a_killed_companion(folder):
    owner = await asyncio.create_subprocess_exec(sys.executable, "-c", OWNER, folder)
    try:
        await until((folder / "s").exists)
        [child] = children(owner.pid, "ustreamer")
    finally:
        owner.kill()
        await owner.wait()
    await until(lambda: not alive(child))


@needs.real_time
async def test_without_ustreamer_it_keeps_trying_and_says_so(folder, monkeypatch):
    tries = []
    monkeypatch.setattr(module, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(device, "command", lambda *_: tries.append(1) or [folder / "absent"])
    async with running(Capture(CaptureSettings(), folder / "s")) as capture:
        await until(lambda: len(tries) > 2)
        with pytest.raises(NoPicture, match="installed"):
            capture.picture()


def timings(pixel_clock, front_porch):
    """struct v4l2_dv_timings for the 1080p modes of CTA-861."""
    return struct.pack("=5IQ6I", 0, 1920, 1080, 0, 3, pixel_clock, front_porch, 44, 148, 4, 5, 36).ljust(132, b"\0")


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (errno.ENOLINK, "no_cable"),
        (errno.ERANGE, "out_of_range"),
        (errno.ENOLCK, "out_of_range"),
        (errno.ENOTTY, "no_signal"),
        (timings(148_500_000, 88), "unsupported_mode"),
        (timings(148_351_648, 88), "unsupported_mode"),
        (timings(148_500_000, 528), "no_signal"),
        (timings(74_250_000, 88), "no_signal"),
    ],
    ids=["no cable", "out of range", "no lock", "no bridge", "60 Hz", "59.94 Hz", "50 Hz", "30 Hz"],
)
def test_the_bridge_says_why_it_has_no_picture(folder, monkeypatch, answer, code):
    def ioctl(_, request, buffer):
        assert request == 2 << 30 | len(buffer) << 16 | ord("V") << 8 | 99
        if isinstance(answer, int):
            raise OSError(answer, os.strerror(answer))
        return answer

    monkeypatch.setattr(device.fcntl, "ioctl", ioctl)
    (folder / "video").touch()
    settings = CaptureSettings(kind="csi", device=folder / "video")
    assert device.why_offline(settings, device.bridge_input(settings)) == code


def test_each_fault_of_the_bridge_has_its_own_advice():
    assert len({NoPicture(code).message for code in ("no_cable", "out_of_range", "unsupported_mode", "no_signal")}) == 4


@needs.real_time
@pytest.mark.parametrize(
    ("kind", "has_encoder", "release", "used"),
    [("csi", True, 5, True), ("csi", True, 4, False), ("csi", False, 5, False), ("usb", True, 5, False)],
)
async def test_the_hardware_encodes_where_it_and_ustreamer_can(folder, monkeypatch, kind, has_encoder, release, used):
    options = "--encoder <type> --m2m-device </dev/path>" if release == 5 else "--encoder <type>"
    (folder / "ustreamer").write_text(
        f'#!/bin/sh\n[ "$1" = --help ] && echo "{options}" || echo "$@" >{folder}/words\n'
    )
    (folder / "ustreamer").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(device, "ENCODER", folder / ("ustreamer" if has_encoder else "absent"))
    async with device.streamer(CaptureSettings(kind=kind), folder / "s"):
        await until(lambda: (folder / "words").exists() and (folder / "words").read_text())
    assert ("--encoder=m2m-image" in (folder / "words").read_text()) == used
