import asyncio
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

from nodkey.sim.qemu import QemuTarget
from nodkey.sim.usbredir import RedirectedBoard
from tests.qemu.console import Console
from tests.sim.support import Operator


@asynccontextmanager
async def booted(folder, guest, controller="piix3-usb-uhci"):
    with QemuTarget(guest, controller) as qemu:
        async with RedirectedBoard(folder, qemu, lambda *_: None) as board, Operator(board) as operator:
            serving = asyncio.create_task(board.serve())
            try:
                yield SimpleNamespace(qemu=qemu, console=Console(qemu), board=board, operator=operator)
            finally:
                serving.cancel()
                with suppress(asyncio.CancelledError):
                    await serving
