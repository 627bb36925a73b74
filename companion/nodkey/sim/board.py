"""The simulated board, plugged into the strict USB host."""

from collections.abc import Callable
from pathlib import Path

from nodkey.sim.board_process import BoardProcess
from nodkey.sim.usb_host import UsbHost


class SimulatedBoard(BoardProcess):
    def __init__(self, folder: Path, on_report: Callable[[int, bytes], None]) -> None:
        super().__init__(folder)
        self.host = UsbHost(self.send, on_report)

    def on_usb(self, kind: int, body: bytes) -> None:
        self.host.receive(kind, body)

    def on_power_lost(self) -> None:
        self.host.power_lost()

    async def settle(self) -> None:
        """Also waits for the host to enumerate the board, unless it is asleep."""
        async with self._patience():
            await super().settle()
            while not (self.host.configured or self.host.suspended):
                await super().settle()

    async def set_leds(self, bits: int) -> None:
        self.host.set_leds(bits)
        await self.settle()

    async def suspend(self) -> None:
        self.host.suspend()
        await self.settle()

    async def resume(self) -> None:
        self.host.resume()
        await self.settle()

    async def reset_bus(self) -> None:
        self.host.reset()
        await self.settle()
