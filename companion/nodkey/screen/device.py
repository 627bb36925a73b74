"""The capture device: the µStreamer process that owns it, and what the CSI bridge says of its input."""

import asyncio
import errno
import fcntl
import os
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from nodkey.config.tables import CaptureSettings

# linux/videodev2.h: _IOR('V', 99, struct v4l2_dv_timings), and that structure as far as its porches.
_QUERY_DV_TIMINGS = 0x80845663
_TIMINGS = struct.Struct("=4xII8xQ3I3I80x")
_REFUSALS = {errno.ENOLINK: "no_cable", errno.ENOLCK: "out_of_range", errno.ERANGE: "out_of_range"}
# The two CSI lanes of most boards carry 1080p at 50 Hz, and not at 60.
_MAX_PIXELS_PER_SECOND = 1920 * 1080 * 55
# µStreamer reopens a device that sends nothing for this long. With its own 1 s, a slow dongle never gets to its first
# frame; with --persistent, one that hangs is never reopened. A frame's age is judged apart from this.
_DONGLE_SECONDS = 10
ENCODER = Path("/dev/nodkey-encoder")  # A Pi 4's JPEG encoder, as the udev rule for the bridge names it.
SYSFS = Path("/sys/class/video4linux")
# The driver's name for the device. For a dongle also its model and revision, and the speed of its port.
_IDENTITY = ("name", *(f"device/../{name}" for name in ("idVendor", "idProduct", "bcdDevice", "speed")))


class BridgeInput(NamedTuple):
    size: tuple[int, int] | None = None
    fault: str | None = None  # A NoPicture code.


def command(settings: CaptureSettings, socket: Path, hardware_jpeg: bool = False) -> list[str]:
    encoder = ["--encoder=m2m-image", f"--m2m-device={ENCODER}"] if hardware_jpeg else []
    source = {
        "usb": [
            "--format=mjpeg",
            "--encoder=hw",
            f"--resolution={settings.resolution}",
            f"--device-timeout={_DONGLE_SECONDS}",
        ],
        "csi": ["--format=uyvy", "--dv-timings", "--persistent", *encoder],
    }
    return [
        "ustreamer",
        f"--device={settings.device}",
        *source[settings.kind],
        f"--desired-fps={settings.frames_per_second}",
        f"--unix={socket}",
        "--unix-rm",
        "--unix-mode=600",
        "--exit-on-parent-death",
    ]


@asynccontextmanager
async def streamer(settings: CaptureSettings, socket: Path) -> AsyncIterator[None]:
    """Run µStreamer for the length of the block, unless something else runs it."""
    if settings.kind == "external":
        yield
        return
    arguments = command(settings, socket, settings.kind == "csi" and await _has_hardware_jpeg())
    process = await asyncio.create_subprocess_exec(*arguments, stdin=asyncio.subprocess.DEVNULL)
    try:
        yield
    finally:
        # µStreamer holds nothing that the kernel does not release, and one that hangs would ignore a politer signal.
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def _has_hardware_jpeg() -> bool:
    """The µStreamer of Raspberry Pi OS 12 does not know the encoder, and would refuse to start."""
    if not os.access(ENCODER, os.R_OK | os.W_OK):
        return False
    process = await asyncio.create_subprocess_exec("ustreamer", "--help", stdout=asyncio.subprocess.PIPE)
    return b"--m2m-device" in (await process.communicate())[0]


def source_of(settings: CaptureSettings) -> str:
    """All that is known to bear on the capture's delay, as a text to compare. Asks the kernel, so it may block."""
    identity = []
    if settings.kind != "external":
        node = SYSFS / Path(os.path.realpath(settings.device)).name
        for name in _IDENTITY:
            with suppress(OSError):
                identity.append((node / name).read_text(errors="replace").strip())
    device = identity or [str(settings.device)]  # One device has several paths.
    return ", ".join([settings.kind, settings.resolution, str(settings.frames_per_second), *device])


def why_offline(settings: CaptureSettings, bridge: BridgeInput) -> str:
    """The NoPicture code for a µStreamer that sends its placeholder. Asks the kernel, so it may block."""
    if settings.kind == "external":
        return "no_signal"
    if not os.access(settings.device, os.R_OK | os.W_OK):
        return "no_device"
    return bridge.fault or "no_signal"


def bridge_input(settings: CaptureSettings) -> BridgeInput:
    """What the CSI bridge receives. Talks to the driver, so it may block."""
    if settings.kind != "csi":
        return BridgeInput()
    try:
        with settings.device.open("rb", buffering=0) as device:
            timings = fcntl.ioctl(device, _QUERY_DV_TIMINGS, bytes(_TIMINGS.size))
    except OSError as error:
        return BridgeInput(fault=_REFUSALS.get(error.errno or 0))
    width, height, pixel_clock, *blanking = _TIMINGS.unpack(timings)
    whole = (width + sum(blanking[:3])) * (height + sum(blanking[3:]))
    too_fast = width * height * pixel_clock > _MAX_PIXELS_PER_SECOND * whole
    return BridgeInput((width, height), "unsupported_mode" if too_fast else None)
