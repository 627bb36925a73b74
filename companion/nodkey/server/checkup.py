"""What is sound and what is not, with how to mend it. `nodkey doctor` and the page both tell this."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import nodkey_firmware
from nodkey.config.providers import PlannerSettings
from nodkey.config.settings import Settings
from nodkey.config.tables import ServerSettings
from nodkey.core.errors import Invalid, NodkeyError, Unavailable
from nodkey.core.setting_names import label, setting
from nodkey.hid.board import Board
from nodkey.models.providers import reviewer_unavailable, unavailable
from nodkey.screen.capture import Capture, NoPicture
from nodkey.server.tls.certificate import by_name, ensure_certificate, fingerprint, read_certificate, trusted_file

LEAST_FREE_MEGABYTES = 500
RENEW_DAYS = 14

_TIMEDATED = ("org.freedesktop.timedate1", "/org/freedesktop/timedate1", "org.freedesktop.timedate1")
_NOT_ACCEPTED = (
    "The target has not accepted the keyboard. Wake it, or try another port or a cable that carries data. On a Mac "
    "laptop, unlock it, plug the Pico in again and allow the accessory. Then quit Keyboard Setup Assistant."
)


class CheckResult(NamedTuple):
    part: str
    sound: bool
    detail: str  # For a fault, what to do about it.


def of_board(board: Board, port: str) -> list[CheckResult]:
    status = board.status
    wanted = nodkey_firmware.VERSION
    if not status.connected:
        return [CheckResult("link", False, status.problem)]
    current = status.firmware_version == wanted
    outdated = f"The board has {status.firmware_version}, and this companion has {wanted}. Run `nodkey flash`."
    trouble = ""
    if status.stop_open:
        trouble = "STOP reads as pressed. Release it, and check that its wires are on the normally closed contacts."
    elif status.arm_held:
        trouble = "ARM reads as pressed. Check that its wires are on the normally open contacts, and do not touch."
    return [
        CheckResult("link", True, f"The board answers on {port}."),
        CheckResult("firmware", current, f"Version {wanted}." if current else outdated),
        CheckResult(
            "usb", status.usb_ready, "The target has accepted the keyboard." if status.usb_ready else _NOT_ACCEPTED
        ),
        CheckResult("buttons", not trouble, trouble or "At rest."),
    ]


async def of_capture(capture: Capture) -> CheckResult:
    try:
        frame = await capture.next(0)
    except NoPicture as fault:
        return CheckResult("capture", False, fault.message)
    return CheckResult("capture", True, f"A live picture of {frame.width}x{frame.height}.")


def of_box(settings: Settings, data_dir: Path) -> list[CheckResult]:
    """These checks read and write the disk."""

    def checked(part: str, check: Callable[[], str]) -> CheckResult:
        try:
            return CheckResult(part, True, check())
        except NodkeyError as fault:
            return CheckResult(part, False, fault.message)
        except OSError as error:
            return CheckResult(
                part, False, f"Cannot use {data_dir}: {error.strerror}. Run this as the user that owns it."
            )

    return [
        checked("disk", lambda: _disk(data_dir)),
        checked("clock", _clock),
        checked("certificate", lambda: _certificate(settings.server, data_dir)),
        checked("planner", lambda: _planner(settings.planner)),
    ]


def _disk(data_dir: Path) -> str:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=data_dir, buffering=0) as probe:
        probe.write(b"probe")
        os.fsync(probe.fileno())
    free = shutil.disk_usage(data_dir).free // 10**6
    if free < LEAST_FREE_MEGABYTES:
        cure = f"Free some space, or lower {setting('record', 'keep_megabytes')}."
        raise Unavailable(f"Only {free} MB is free. {cure}")
    return f"{free:,} MB is free in {data_dir}."


def clock_is_synchronised() -> bool:
    """The service's sandbox forbids even reading the kernel's state of the clock, so systemd is asked to."""
    command = ["busctl", "get-property", *_TIMEDATED, "NTPSynchronized"]
    try:
        return subprocess.run(command, capture_output=True, check=True, text=True).stdout.split() == ["b", "true"]
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable("systemd does not say whether it is synchronised. Run `timedatectl` to see why.") from None


def _clock() -> str:
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    if not clock_is_synchronised():
        raise Unavailable(f"It reads {now}, and is not synchronised. Run `sudo timedatectl set-ntp true`.")
    return f"Synchronised, at {now}."


def _certificate(settings: ServerSettings, data_dir: Path) -> str:
    path, _ = ensure_certificate(settings, data_dir)
    named = by_name(path)
    now = datetime.now(UTC)
    for each in (path,) if settings.certificate else (path, named, trusted_file(data_dir)):
        certificate = read_certificate(each)
        start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
        if not start <= now <= end - timedelta(days=RENEW_DAYS):
            cure = "Renew it" if settings.certificate else "Renew it under Set-up › Connection"
            raise Invalid(f"{each} is valid from {start:%Y-%m-%d} to {end:%Y-%m-%d}. {cure}, or correct the clock.")
    if named == path:
        return f"SHA-256 {fingerprint(path)}"
    return f"SHA-256 {fingerprint(named)} by name, and {fingerprint(path)} by address"


def _planner(settings: PlannerSettings) -> str:
    if why := unavailable(settings.default, settings) or reviewer_unavailable(settings):
        raise Invalid(why)
    return f"The settings for {label(settings.default)} are complete. The key has not been tried."
