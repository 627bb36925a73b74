"""Checks each part of the appliance, and says how to mend it. It never arms the board and contacts no other host."""

import asyncio
import ctypes
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import nodkey_firmware
from nodkey.errors import Invalid, NodkeyError, Unavailable
from nodkey.gate.board import Board
from nodkey.models.providers import PlannerSettings, unavailable
from nodkey.screen.capture import Capture, NoPicture
from nodkey.settings.certificate import ensure_certificate, fingerprint, read_certificate
from nodkey.settings.config import CaptureSettings, ServerSettings
from nodkey.settings_file import Settings

PATIENCE_SECONDS = 8
PRESS_SECONDS = 30
LEAST_FREE_MEGABYTES = 500
RENEW_DAYS = 14

_TIME_ERROR = 5  # ntp_gettime(3): the clock is not synchronised.
_BUSY = " If it is the service: sudo systemctl stop nodkey"

Ask = Callable[[str], None]


class Finding(NamedTuple):
    part: str
    sound: bool
    detail: str  # For a fault, what to do about it.


async def examine(settings: Settings, data_dir: Path, ask: Ask | None = None) -> AsyncIterator[Finding]:
    """With `ask`, a person is asked to press each button, which is the only way to find a broken ARM wire."""
    for finding in await _board(settings.link.port, ask):
        yield finding
    yield await _capture(settings.capture)
    checks: dict[str, Callable[[], str]] = {
        "disk": lambda: _disk(data_dir),
        "clock": _clock,
        "certificate": lambda: _certificate(settings.server, data_dir),
        "planner": lambda: _planner(settings.planner),
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check())
        except NodkeyError as fault:
            yield Finding(part, False, fault.message)
        except OSError as error:
            yield Finding(part, False, f"Cannot use {data_dir}: {error.strerror}. Run this as the user that owns it.")


@asynccontextmanager
async def _running(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def _comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.01)
    return True


async def _board(port: str, ask: Ask | None) -> list[Finding]:
    board = Board(port)
    async with _running(board.run()):
        await _comes_true(lambda: board.status.usb_ready, PATIENCE_SECONDS)
        status, wanted = board.status, nodkey_firmware.VERSION
        if not status.connected:
            return [Finding("link", False, status.problem + _BUSY * ("in use" in status.problem))]
        current = status.firmware_version == wanted
        outdated = f"The board has {status.firmware_version}, and this companion has {wanted}. Run `nodkey flash`."
        unplugged = (
            "The target has not accepted the keyboard. Wake it, or try another port or a cable that carries data."
        )
        trouble = await _button_trouble(board, ask)
        return [
            Finding("link", True, f"The board answers on {port}."),
            Finding("firmware", current, f"Version {wanted}." if current else outdated),
            Finding(
                "usb", status.usb_ready, "The target has accepted the keyboard." if status.usb_ready else unplugged
            ),
            Finding("buttons", not trouble, trouble or ("Both work." if ask else "At rest. Try them with --press.")),
        ]


async def _button_trouble(board: Board, ask: Ask | None) -> str | None:
    if board.status.stop_open:
        return "STOP reads as pressed. Release it, and check that its wires are on the normally closed contacts."
    if board.status.arm_held:
        return "ARM reads as pressed. Check that its wires are on the normally open contacts, and do not touch."
    if ask is None:
        return None
    try:
        ask("Press ARM and let go.")
        if not await _comes_true(lambda: board.status.window_open, PRESS_SECONDS):
            return "No press of ARM arrived. Check its two wires."
        ask("Press STOP.")
        if not await _comes_true(lambda: board.status.stop_open, PRESS_SECONDS):
            return "No press of STOP arrived. Its wires may be shorted. Do not use the box until this is mended."
        return None
    finally:
        board.disarm()  # The press was for this test only.


async def _capture(settings: CaptureSettings) -> Finding:
    with tempfile.TemporaryDirectory() as folder:
        # A µStreamer started here must not take over the socket of the service's.
        socket = settings.socket if settings.kind == "external" else Path(folder, "capture")
        if socket is None:
            return Finding("capture", False, 'With kind = "external", set socket under [capture] in settings.toml.')
        if settings.kind != "external" and not shutil.which("ustreamer"):
            return Finding("capture", False, "µStreamer is missing. Install it: sudo apt-get install ustreamer")
        capture = Capture(settings, socket)
        async with _running(capture.run()):
            await _comes_true(lambda: bool(capture.recent(0)), PATIENCE_SECONDS)
            try:
                frame = await capture.next(0)
            except NoPicture as fault:
                return Finding("capture", False, fault.message)
            return Finding("capture", True, f"A live picture of {frame.width}x{frame.height}.")


def _disk(data_dir: Path) -> str:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=data_dir, buffering=0) as probe:
        probe.write(b"probe")
        os.fsync(probe.fileno())
    free = shutil.disk_usage(data_dir).free // 10**6
    if free < LEAST_FREE_MEGABYTES:
        raise Unavailable(f"Only {free} MB is free. Free some space, or lower keep_megabytes under [record].")
    return f"{free:,} MB is free in {data_dir}."


def clock_is_synchronised() -> bool:
    return bool(ctypes.CDLL(None).ntp_gettime(ctypes.create_string_buffer(128)) not in (-1, _TIME_ERROR))


def _clock() -> str:
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    if not clock_is_synchronised():
        raise Unavailable(f"It reads {now}, and is not synchronised. Run `sudo timedatectl set-ntp true`.")
    return f"Synchronised, at {now}."


def _certificate(settings: ServerSettings, data_dir: Path) -> str:
    path, _ = ensure_certificate(settings, data_dir)
    certificate, now = read_certificate(path), datetime.now(UTC)
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not start <= now <= end - timedelta(days=RENEW_DAYS):
        raise Invalid(f"{path} is valid from {start:%Y-%m-%d} to {end:%Y-%m-%d}. Renew it, or correct the clock.")
    return f"SHA-256 {fingerprint(path)}"


def _planner(settings: PlannerSettings) -> str:
    if why := unavailable(settings.default, settings):
        raise Invalid(why)
    return f"The settings for {settings.default} are complete. The key has not been tried."
