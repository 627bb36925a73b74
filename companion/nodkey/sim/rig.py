"""The process behind a Bench. Its loop only polls USB and moves bytes: the target and the encoder run in threads."""

import asyncio
import atexit
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar

import cv2

from nodkey.core.errors import Conflict, NodkeyError
from nodkey.sim.bench import Fault, encode_answer
from nodkey.sim.board import SimulatedBoard
from nodkey.sim.board_process import UartFault
from nodkey.sim.builtin import BuiltinTarget
from nodkey.sim.desktop import DesktopTarget
from nodkey.sim.hid_driver import HidDriver
from nodkey.sim.qemu import UEFI_PROMPT, QemuTarget, uefi_shell
from nodkey.sim.standin import wire
from nodkey.sim.streamer import Streamer, Video
from nodkey.sim.usbredir import RedirectedBoard
from nodkey.sim.x11 import X11Target

Result = TypeVar("Result")

_VIDEO_FAULTS: dict[str, Video] = {"video_ok": "ok", "video_off": "off", "video_stall": "stall", "video_bars": "bars"}
_UART_FAULTS: dict[str, UartFault] = {"uart_ok": None, "uart_cut": "cut", "uart_noise": "noise"}


class _Board(SimulatedBoard):
    """Also tells the host's driver when the board leaves the bus."""

    def __init__(self, folder: Path, on_report: Callable[[int, bytes], None], on_unplug: Callable[[], None]) -> None:
        super().__init__(folder, on_report)
        self._on_unplug = on_unplug

    def on_usb(self, kind: int, body: bytes) -> None:
        super().on_usb(kind, body)
        if kind == wire.DETACH:
            self._on_unplug()

    def on_power_lost(self) -> None:
        super().on_power_lost()
        self._on_unplug()


def _make_target(options: dict[str, Any]) -> BuiltinTarget | X11Target | QemuTarget:
    home = Path(options["home"])
    home.mkdir(parents=True, exist_ok=True)
    if options["target"] == "desktop":
        names = ("layout", "program", "size", "language", "dark", "scale")
        return DesktopTarget(home, **{name: options[name] for name in names})
    if options["target"] == "x11":
        return X11Target(home, options["layout"], options["program"], options["size"])
    return QemuTarget(uefi_shell()) if options["target"] == "qemu" else BuiltinTarget(home)


class Rig:
    _board: _Board | RedirectedBoard

    def __init__(self, options: dict[str, Any]) -> None:
        self._target = _make_target(options)
        self._target_thread = ThreadPoolExecutor(1)
        self._events: asyncio.Queue[list[methodcaller]] = asyncio.Queue()
        self._driver = HidDriver()
        self._reports: list[tuple[float, int, str]] = []
        self._streamer = Streamer(
            grab=lambda: self._on_target(self._target.picture),
            asleep=lambda: isinstance(self._board, _Board) and self._board.host.suspended,
            frames_per_second=options["frames_per_second"],
            noise=options["noise"],
            delay_seconds=options["delay_seconds"],
        )

    async def run(self, announce: Callable[[object], None]) -> None:
        async with AsyncExitStack() as stack:
            # A socket's path is limited to about 100 bytes, which the owner's folder or TMPDIR may exceed.
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nodkey-", dir="/tmp")))
            stack.enter_context(self._target)
            stack.callback(self._target_thread.shutdown)
            if isinstance(self._target, QemuTarget):
                self._board = RedirectedBoard(scratch, self._target, self._observe)
                carry_input = self._board.serve
            else:
                self._board = _Board(scratch, self._on_report, self._on_unplug)
                carry_input = partial(self._deliver_events, self._board, self._target)
            await stack.enter_async_context(self._board)
            capture = scratch / "capture"
            control = scratch / "control"
            stack.callback((await self._streamer.listen(capture)).close)
            stack.callback((await asyncio.start_unix_server(self._serve, control)).close)

            async def announce_when_ready() -> None:
                # Until its prompt, the guest resets the bus and swallows keys.
                while isinstance(self._target, QemuTarget) and UEFI_PROMPT not in self._target.console():
                    await asyncio.sleep(0.2)
                announce([self._board.port, str(capture), str(control), self._target.display])

            await asyncio.gather(self._streamer.run(), carry_input(), announce_when_ready())

    async def _on_target(self, call: Callable[..., Result], *arguments: object) -> Result:
        return await asyncio.wrap_future(self._target_thread.submit(call, *arguments))

    def _observe(self, interface: int, report: bytes) -> list[methodcaller]:
        self._reports.append((time.monotonic(), interface, report.hex()))
        return self._driver.decode(interface, report)

    def _on_report(self, interface: int, report: bytes) -> None:
        self._events.put_nowait(self._observe(interface, report))

    def _on_unplug(self) -> None:
        self._events.put_nowait(self._driver.unplugged())

    async def _deliver_events(self, board: _Board, target: BuiltinTarget | X11Target) -> None:
        def apply(events: list[methodcaller]) -> int:
            for event in events:
                event(target)
            return target.leds()

        leds = 0
        while True:
            events = await self._events.get()
            while not self._events.empty():
                events += self._events.get_nowait()
            lit = await self._on_target(apply, events)
            if lit != leds:
                leds = lit
                board.host.set_leds(leds)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Cancellation ends here because Python 3.11 logs it as an error in a connection's task.
        with closing(writer), suppress(asyncio.CancelledError, ConnectionError):
            try:
                answer = await self._handle(json.loads(await reader.read() or b"[]"))
            except NodkeyError as refusal:
                answer = refusal
            writer.write(encode_answer(answer))

    async def _handle(self, request: list[Any]) -> object:
        match request:
            case ["press", button]:
                await self._board.press(button)
            case ["host"]:
                return {"typed": self._driver.typed, "held": self._driver.held}
            case ["reports", start]:
                return self._reports[start:]
            case ["fault", name]:
                await self._fault(name)
            case ["show_dialog", text]:
                await self._on_target(self._target.show_dialog, text)
            case ["launch", argv]:
                await asyncio.to_thread(self._target.launch, argv)
        return None

    async def _fault(self, name: Fault) -> None:
        board = self._board
        if name in _VIDEO_FAULTS:
            self._streamer.video = _VIDEO_FAULTS[name]
        elif name in _UART_FAULTS:
            board.uart_fault = _UART_FAULTS[name]
            await board.settle()
        elif name == "reboot":
            await board.reboot()
        elif isinstance(board, _Board):
            await {"suspend": board.suspend, "resume": board.resume, "reset_bus": board.reset_bus}[name]()
        else:
            raise Conflict("On the qemu target only the guest can suspend or reset the USB bus.")


async def _run_while_owned(options: dict[str, Any], announce: Callable[[object], None]) -> None:
    loop = asyncio.get_running_loop()
    running = asyncio.create_task(Rig(options).run(announce))

    def stop() -> None:
        loop.remove_reader(sys.stdin)
        if not running.cancelling():
            running.cancel()

    loop.add_reader(sys.stdin, stop)  # The owner never writes to it, so it is readable only once closed.
    loop.add_signal_handler(signal.SIGTERM, stop)
    with suppress(asyncio.CancelledError):
        await running


def main() -> None:
    to_owner = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # python-xlib prints warnings.

    def announce(answer: object) -> None:
        if to_owner.closed:  # The owner listens only once.
            sys.exit(f"The simulator has stopped. {answer}")
        with to_owner, suppress(BrokenPipeError):
            to_owner.write(encode_answer(answer))

    atexit.register(os.killpg, os.getpid(), signal.SIGKILL)  # Whatever the target's programs have started.
    cv2.setNumThreads(1)
    sys.setswitchinterval(0.0005)  # A busy thread yields to the loop within a USB frame.
    try:
        asyncio.run(_run_while_owned(json.loads(sys.argv[1]), announce))
    except NodkeyError as refusal:
        announce(refusal)


if __name__ == "__main__":
    main()
