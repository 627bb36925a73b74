"""A board, a target computer and a capture device, simulated together in a process of their own."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, get_args

from nodkey.core.errors import Conflict, Invalid, NodkeyError, Unavailable

TargetName = Literal["builtin", "x11", "desktop", "qemu"]
Language = Literal["en", "de", "fr"]
Button = Literal["arm", "stop"]
Fault = Literal[
    "suspend", "resume", "reset_bus", "reboot",
    "uart_cut", "uart_noise", "uart_ok",
    "video_off", "video_stall", "video_bars", "video_ok",
]  # fmt: skip

START_SECONDS = 180
STOP_SECONDS = 20
_SIDES = range(320, 4097)
_RIG = ("-m", "nodkey.sim.rig")
_REFUSALS = {refusal.__name__: refusal for refusal in (Invalid, Conflict, Unavailable)}


class Bench:
    """`async with Bench(folder) as bench`. The companion then uses `port` and `capture_socket` as it would hardware."""

    port: str
    capture_socket: Path
    display: str | None

    def __init__(
        self,
        folder: Path,
        target: TargetName = "builtin",
        layout: str = "us",
        program: Sequence[str] | None = None,
        size: tuple[int, int] | None = None,
        noise: bool = False,
        frames_per_second: float = 15,
        language: Language = "en",
        dark: bool = False,
        scale: float = 1,
        delay_seconds: float = 0,
    ) -> None:
        _check_choice("target", target, TargetName)
        _check_choice("language", language, Language)
        if target not in ("x11", "desktop") and (layout != "us" or program or size):
            raise Invalid("Only the x11 and desktop targets take a layout, a program or a size.")
        if target != "desktop" and (language != "en" or dark or scale != 1):
            raise Invalid("Only the desktop target takes a language, a dark theme or a scale.")
        if not 1 <= scale <= 3:
            raise Invalid("The scale must be from 1 to 3.")
        if size and not all(side in _SIDES for side in size):
            raise Invalid(f"The width and the height must each be from {_SIDES[0]} to {_SIDES[-1]} pixels.")
        if not 1 <= frames_per_second <= 60:
            raise Invalid("The bench gives from 1 to 60 frames a second.")
        if not 0 <= delay_seconds <= 2:
            raise Invalid("The capture's delay must be from 0 to 2 seconds.")
        self.home = folder.absolute() / "home"
        self._options = {
            "home": str(self.home),
            "target": target,
            "layout": layout,
            "program": program,
            "size": size,
            "noise": noise,
            "frames_per_second": frames_per_second,
            "language": language,
            "dark": dark,
            "scale": scale,
            "delay_seconds": delay_seconds,
        }

    async def __aenter__(self) -> Self:
        # The rig ends when its standard input closes, which it does however this process ends. In a session of its
        # own, it is out of reach of the terminal's Ctrl+C and Ctrl+Z.
        self._rig = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", *_RIG, json.dumps(self._options)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        assert self._rig.stdout
        try:
            self.port, capture_socket, self._control_socket, self.display = await _greeting(self._rig.stdout)
        except BaseException:
            await self.__aexit__()
            raise
        self.capture_socket = Path(capture_socket)
        return self

    async def __aexit__(self, *_: object) -> None:
        assert self._rig.stdin
        self._rig.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._rig.wait(), STOP_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._rig.pid, signal.SIGKILL)  # Whatever a rig that hung or was killed has left.
        await self._rig.wait()

    async def press(self, button: Button) -> None:
        _check_choice("button", button, Button)
        await self._ask("press", button)

    async def host(self) -> dict[str, Any]:
        """`typed`: the text that a US host made of every report so far. `held`: the keys and buttons now down."""
        return dict(await self._ask("host"))

    async def reports(self, start: int = 0) -> list[tuple[float, int, bytes]]:
        """The reports that the host has read, from number `start`, each with its time.monotonic() and interface."""
        return [(at, interface, bytes.fromhex(report)) for at, interface, report in await self._ask("reports", start)]

    async def fault(self, name: Fault) -> None:
        _check_choice("fault", name, Fault)
        await self._ask("fault", name)

    async def show_dialog(self, text: str) -> None:
        await self._ask("show_dialog", text)

    async def launch(self, argv: Sequence[str]) -> None:
        if isinstance(argv, str) or not argv:
            raise Invalid("Give the program and its arguments as a list.")
        await self._ask("launch", [str(word) for word in argv])

    async def _ask(self, *request: object) -> Any:
        """One connection to a request, so that a slow or cancelled one never holds up a press of STOP."""
        try:
            reader, writer = await asyncio.open_unix_connection(self._control_socket)
            try:
                writer.write(json.dumps(request).encode())
                writer.write_eof()
                return _answer(await reader.read())
            finally:
                writer.close()
        except OSError:
            return _answer(b"")


def _check_choice(what: str, name: str, choices: object) -> None:
    if name not in get_args(choices):
        raise Invalid(f"There is no {what} named {name!r}. Choose from: {', '.join(get_args(choices))}.")


def encode_answer(answer: object) -> bytes:
    refused = isinstance(answer, NodkeyError)
    return json.dumps([type(answer).__name__, str(answer)] if refused else [None, answer]).encode() + b"\n"


async def _greeting(from_rig: asyncio.StreamReader) -> Any:
    try:
        return _answer(await asyncio.wait_for(from_rig.readline(), START_SECONDS))
    except TimeoutError:
        raise Unavailable(f"The simulator did not start in {START_SECONDS} s. Try it on a less busy machine.") from None


def _answer(line: bytes) -> Any:
    if not line.endswith(b"\n"):
        raise Unavailable("The simulator has stopped. Start it again.")
    refusal, value = json.loads(line)
    if refusal:
        raise _REFUSALS.get(refusal, Unavailable)(value)
    return value
