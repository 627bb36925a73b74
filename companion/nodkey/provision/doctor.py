"""Checks each part of the appliance, and says how to mend it. It never arms the board and contacts no other host."""

import asyncio
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from nodkey.config.preferences import CaptureDelay
from nodkey.config.settings import Settings
from nodkey.config.tables import CaptureSettings
from nodkey.core.errors import Unavailable
from nodkey.hid.board import Board
from nodkey.scene.ocr import Reader
from nodkey.screen.capture import Capture
from nodkey.server.checkup import CheckResult, of_board, of_box, of_capture
from nodkey.server.measuring.measure import measure
from nodkey.server.measuring.report import Report

PATIENCE_SECONDS = 8
PRESS_SECONDS = 30

_BUSY = " If it is the service, see Set-up on its page, or: sudo systemctl stop nodkey"

Ask = Callable[[str], None]


async def examine(settings: Settings, data_dir: Path, ask: Ask | None = None) -> AsyncIterator[CheckResult]:
    """With `ask`, a person is asked to press each button, which is the only way to find a broken ARM wire."""
    for result in await _board(settings.link.port, ask):
        yield result
    yield await _capture(settings.capture)
    for result in of_box(settings, data_dir):
        yield result


async def measure_alone(settings: Settings, delay: CaptureDelay | None) -> Report:
    """Measures with the service stopped."""
    board = Board(settings.link.port)
    reader = Reader()
    async with _running(board.run()), _capturing(settings.capture) as capture:
        await _comes_true(lambda: board.status.connected, PATIENCE_SECONDS)
        if "in use" in board.status.problem:
            raise Unavailable(board.status.problem + _BUSY)
        try:
            return await measure(settings.capture, board, capture, reader, delay)
        finally:
            await reader.close()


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


async def _board(port: str, ask: Ask | None) -> list[CheckResult]:
    board = Board(port)
    async with _running(board.run()):
        await _comes_true(lambda: board.status.usb_ready, PATIENCE_SECONDS)
        *others, last = of_board(board, port)
        if last.part == "link":
            return [last._replace(detail=last.detail + _BUSY) if "in use" in last.detail else last]
        if not last.sound:
            return [*others, last]
        if ask is None:
            return [*others, last._replace(detail="At rest. Try them with --press.")]
        trouble = await _button_trouble(board, ask)
        return [*others, CheckResult("buttons", not trouble, trouble or "Both work.")]


async def _button_trouble(board: Board, ask: Ask) -> str | None:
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


async def _capture(settings: CaptureSettings) -> CheckResult:
    try:
        async with _capturing(settings) as capture:
            return await of_capture(capture)
    except Unavailable as fault:
        return CheckResult("capture", False, fault.message)


@asynccontextmanager
async def _capturing(settings: CaptureSettings) -> AsyncIterator[Capture]:
    with tempfile.TemporaryDirectory() as folder:
        # A µStreamer started here must not take over the socket of the service's.
        socket = settings.socket if settings.kind == "external" else Path(folder, "capture")
        if socket is None:
            raise Unavailable('With kind = "external", set socket under [capture] in settings.toml.')
        if settings.kind != "external" and not shutil.which("ustreamer"):
            raise Unavailable("µStreamer is missing. Install it: sudo apt-get install ustreamer")
        capture = Capture(settings, socket)
        async with _running(capture.run()):
            await _comes_true(lambda: bool(capture.recent(0)), PATIENCE_SECONDS)
            yield capture
