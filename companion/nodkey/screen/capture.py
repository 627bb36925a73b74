"""The live picture of the target.

Only the frames that are handed out are inspected: a sample, and whichever a caller waits for.

A frame is dated back by the device's measured delay, to when the screen looked so. Whoever asks for a frame after some
moment thus waits for one that shows that moment, and no wait gets shorter.
"""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import cast

from nodkey.config.tables import CaptureSettings
from nodkey.core.frame import Frame
from nodkey.core.jpeg_header import read_header
from nodkey.core.signal import Signal
from nodkey.screen import device, stream
from nodkey.screen.liveness import NoPicture, fault_in

__all__ = ["MAX_AGE_SECONDS", "Capture", "NoPicture"]

MAX_AGE_SECONDS = 2.0
IDLE_INSPECTION_SECONDS = 0.8
SILENCE_SECONDS = 5.0  # µStreamer sends at least its placeholder every second.
RETRY_SECONDS = 0.5
RECENT_SECONDS = 6.0
RECENT_BYTES = 4 * 1024 * 1024
RECENT_SPACING_SECONDS = 0.055  # Settling samples no closer than this.
HISTORY_SECONDS = 11.0
HISTORY_BYTES = 16 * 1024 * 1024
# After a break the driver first hands over what it had queued, and µStreamer 4 stamps that as new.
BREAK_SECONDS = 1.0
DRAIN_SECONDS = 0.3
UNWANTED_SECONDS = 1.0
DOZE_SECONDS = 0.5  # A doze must stay well short of BREAK_SECONDS.
_STAMP_ROUNDING = 0.002

log = logging.getLogger(__name__)


class Capture:
    def __init__(self, settings: CaptureSettings, socket: Path, delay_of: Callable[[str], float] = lambda _: 0) -> None:
        self.source = ""  # As `device.source_of` has it. Empty until the first frame.
        self.source_changed = Signal()
        self.frames_received = 0
        self._dated_back = 0.0  # The delay by which the kept frames are dated.
        self._delay_of = delay_of
        self._settings = settings
        self._socket = socket
        self._live: deque[Frame] = deque()
        self._history: deque[Frame] = deque()
        self._fault: str | None = "no_capture"  # What was wrong with the stream's last part, if anything.
        self._uninspected: stream.StreamPart | None = None
        self._last_stamp = -math.inf
        self._drained_at = -math.inf
        self._bridge = device.BridgeInput()
        self._bridge_asked_at = -math.inf
        self._mode_changed = False  # Since µStreamer was started.
        self._arrival = asyncio.Event()
        self._inspecting = asyncio.Lock()
        self._wanted = Signal()
        self._wanted_at = -math.inf

    async def run(self) -> None:
        """Keep the picture coming until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._supervise())
            while True:
                await self._inspect()
                if self._fault != "corrupt":  # Where most frames are broken, sampling would miss the whole ones.
                    await asyncio.sleep(IDLE_INSPECTION_SECONDS)
                await self._wait_for_part()

    def delay(self) -> float:
        return self._delay_of(self.source)

    def picture(self) -> Frame:
        """The latest frame, for one who needs it. While anybody does, the whole stream is read."""
        self._want()
        if frame := self.latest():
            return frame
        raise NoPicture(self._fault or "stale")

    def latest(self) -> Frame | None:
        """The newest live frame, if it came under two seconds ago."""
        return self._live[-1] if self._live and self._live[-1].grabbed_at > self._stale_at() else None

    def problem(self) -> str:
        """Why there is no picture. Empty if there is one."""
        return "" if self.latest() else NoPicture(self._fault or "stale").message

    async def next(self, after: float) -> Frame:
        """The newest live frame grabbed after that time, waiting up to two seconds beyond when one is due."""
        due = after + self.delay()
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_AGE_SECONDS + max(-_age(due), 0)):
                while True:
                    self._want()
                    await self._inspect(due)
                    # A broken frame says nothing of the screen. Any other fault outdates the frames before it.
                    if self._fault in (None, "corrupt") and self.recent(max(after, self._stale_at())):
                        return self._live[-1]
                    await self._wait_for_part(due)
        raise NoPicture(self._fault or "stale")

    def recent(self, since: float) -> tuple[Frame, ...]:
        """The live frames of the last few seconds that were grabbed after that time, oldest first."""
        since = max(since, time.monotonic() - RECENT_SECONDS)
        return tuple(frame for frame in self._live if frame.grabbed_at > since)

    def history(self) -> tuple[Frame, ...]:
        """A longer and thinner past, oldest first. These frames were inspected anyway, so it costs no time."""
        return tuple(frame for frame in self._history if _age(frame.grabbed_at) < HISTORY_SECONDS)

    def _stale_at(self) -> float:
        return time.monotonic() - self._dated_back - MAX_AGE_SECONDS

    async def _supervise(self) -> None:
        while True:
            await self._ask_bridge()
            self._mode_changed = False
            try:
                async with device.streamer(self._settings, self._socket):
                    await self._read()
            except (OSError, stream.BrokenStream) as error:
                if self._fault != "no_capture":
                    log.warning("Lost µStreamer: %r", error)
            self._uninspected = None
            self._fault = "stale" if self._mode_changed else "no_capture"
            self._last_stamp = -math.inf
            await asyncio.sleep(RETRY_SECONDS)

    async def _read(self) -> None:
        async with asyncio.timeout(SILENCE_SECONDS) as silence:
            reader, writer = await self._connect()
            with closing(writer):
                writer.write(stream.REQUEST)
                woke_at = time.monotonic()
                async for part in stream.parts(reader):
                    # µStreamer misses a change that comes while it opens the device, and then keeps the old mode.
                    if self._mode_changed:
                        return
                    silence.reschedule(asyncio.get_running_loop().time() + SILENCE_SECONDS)
                    self._receive(part)
                    # The next doze waits until what queued up in the last has been read, and has given a picture.
                    if part.grabbed_at > woke_at and not self._fault and _age(self._wanted_at) > UNWANTED_SECONDS:
                        await self._doze(cast(asyncio.Transport, writer.transport))
                        woke_at = time.monotonic()

    async def _doze(self, transport: asyncio.Transport) -> None:
        """Reading frames is most of an idle box's work, and µStreamer skips them for a reader that is behind."""
        transport.pause_reading()
        await self._wanted.after(self._wanted.count, DOZE_SECONDS)
        transport.resume_reading()

    def _want(self) -> None:
        self._wanted_at = time.monotonic()
        self._wanted.notify()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        while True:
            with suppress(FileNotFoundError, ConnectionRefusedError):  # µStreamer is still starting.
                return await asyncio.open_unix_connection(self._socket, limit=1024 * 1024)
            await asyncio.sleep(RETRY_SECONDS / 5)

    def _receive(self, part: stream.StreamPart) -> None:
        if part.online:
            if not -_STAMP_ROUNDING <= _age(part.grabbed_at) < MAX_AGE_SECONDS:
                self._fault = "stale"
                return
            gap = part.grabbed_at - self._last_stamp
            if gap < _STAMP_ROUNDING:  # µStreamer repeats its last frame while it has no new one.
                return
            self._last_stamp = part.grabbed_at
            if gap > BREAK_SECONDS:
                self._drained_at = part.grabbed_at + DRAIN_SECONDS
            if part.grabbed_at < self._drained_at:
                self._fault = "stale"
                return
            self.frames_received += 1
        self._uninspected = part
        self._arrival.set()

    def _part_to_inspect(self, after: float) -> stream.StreamPart | None:
        """What is worth inspecting for one who wants a frame grabbed after that time."""
        part = self._uninspected
        return part if part and (part.grabbed_at > after or not part.online) else None

    async def _wait_for_part(self, after: float = -math.inf) -> None:
        """Wait until something has come that was not inspected before this call."""
        if not (self._part_to_inspect(after) or self._inspecting.locked()):
            self._arrival.clear()
            await self._arrival.wait()

    async def _inspect(self, after: float = -math.inf) -> None:
        async with self._inspecting:
            part = self._part_to_inspect(after)
            if part is None:
                return
            self._uninspected = None
            if part.online and self._fault:  # Another device may have been plugged in meanwhile.
                await self._identify()
            if not part.online or _age(self._bridge_asked_at) >= IDLE_INSPECTION_SECONDS:
                await self._ask_bridge()  # That is slow, so it is only sampled while frames come.
            if not part.online:
                self._fault = await asyncio.to_thread(device.why_offline, self._settings, self._bridge)
            elif self._bridge.fault not in (None, "unsupported_mode"):  # A board with four lanes does carry that mode.
                self._fault = self._bridge.fault  # A driver may go on with noise, which µStreamer calls online.
            elif self._live and part.jpeg == self._live[-1].jpeg:
                self._keep(self._live[-1].jpeg, part.grabbed_at)
            elif fault := await asyncio.to_thread(fault_in, part.jpeg):
                self._fault = fault
            else:
                self._keep(part.jpeg, part.grabbed_at)

    async def _identify(self) -> None:
        source = await asyncio.to_thread(device.source_of, self._settings)
        if source != self.source:
            self.source = source
            self.source_changed.notify()

    async def _ask_bridge(self) -> None:
        if self._settings.kind == "csi":
            answer = await asyncio.to_thread(device.bridge_input, self._settings)
            self._mode_changed |= answer.size not in (None, self._bridge.size)
            self._bridge, self._bridge_asked_at = answer, time.monotonic()

    def _keep(self, jpeg: bytes, stamp: float) -> None:
        header = read_header(jpeg)
        if self._dated_back != self.delay():  # Frames that are dated in two ways would be out of order.
            self._dated_back = self.delay()
            self._live.clear()
            self._history.clear()
        grabbed_at = stamp - self._dated_back
        self._fault = None
        if len(self._live) > 1 and self._live[-1].grabbed_at - self._live[-2].grabbed_at < RECENT_SPACING_SECONDS:
            self._live.pop()
        self._live.append(Frame(jpeg, header.width, header.height, grabbed_at))
        _trim(self._live, RECENT_SECONDS, RECENT_BYTES)
        if not self._history or grabbed_at - self._history[-1].grabbed_at > 0.8 * IDLE_INSPECTION_SECONDS:
            self._history.append(self._live[-1])
            _trim(self._history, HISTORY_SECONDS, HISTORY_BYTES)


def _trim(frames: deque[Frame], seconds: float, max_bytes: int) -> None:
    while len(frames) > 1 and (
        _age(frames[0].grabbed_at) > seconds or sum(len(frame.jpeg) for frame in frames) > max_bytes
    ):
        frames.popleft()


def _age(stamp: float) -> float:
    return time.monotonic() - stamp
