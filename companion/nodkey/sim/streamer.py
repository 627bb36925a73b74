"""A capture device and µStreamer in one: serves a target's pictures as µStreamer's /stream does."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from nodkey.core.frame import Frame
from nodkey.sim import drawing
from nodkey.sim.drawing import Picture

Video = Literal["ok", "off", "stall", "bars"]

QUALITY = 80  # µStreamer's default.
NOISE_SIGMA = 2

_BOUNDARY = b"--boundarydonotcross\r\n"
_GREETING = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=boundarydonotcross\r\n\r\n"
_BARS = [  # White, yellow, cyan, green, magenta, red, blue and black, as BGR.
    (255, 255, 255), (0, 255, 255), (255, 255, 0), (0, 255, 0), (255, 0, 255), (0, 0, 255), (255, 0, 0), (0, 0, 0),
]  # fmt: skip


class Encoder:
    """Compresses a picture, unless it is the one before."""

    def __init__(self, noise: bool) -> None:
        self._noise = noise
        self._random = np.random.default_rng()
        self._grain = np.empty(0, np.int8)
        self._picture: Picture = np.empty(0, np.uint8)
        self._jpeg = b""

    def encode(self, picture: Picture) -> bytes:
        if self._noise:
            picture = np.asarray(cv2.add(picture, self._grain_for(picture), dtype=cv2.CV_8U), np.uint8)
        if not np.array_equal(picture, self._picture):
            self._picture = picture
            self._jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1].tobytes()
        return self._jpeg

    def _grain_for(self, picture: Picture) -> np.typing.NDArray[np.int8]:
        """A random window on noise made once, as making it takes longer than a frame lasts."""
        if len(self._grain) != 2 * picture.size:
            self._grain = self._random.normal(0, NOISE_SIGMA, 2 * picture.size).round().astype(np.int8)
        start = self._random.integers(picture.size)
        return self._grain[start : start + picture.size].reshape(picture.shape)


class DelayLine:
    """A device's own buffers. They hand a picture on late, and it is stamped only then."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._held: deque[tuple[float, Picture]] = deque()

    def exchange(self, picture: Picture, now: float) -> Picture:
        """Takes the present picture, and gives the newest one that is due, or at the start the first."""
        self._held.append((now + self._seconds, picture))
        while len(self._held) > 1 and self._held[1][0] <= now:
            self._held.popleft()
        return self._held[0][1]


class Streamer:
    """With `video` at "stall" it repeats its last frame, old grab time and all."""

    def __init__(
        self,
        grab: Callable[[], Awaitable[Picture]],
        asleep: Callable[[], bool],
        frames_per_second: float,
        noise: bool,
        delay_seconds: float = 0,
    ) -> None:
        self._delay_line = DelayLine(delay_seconds)
        self.video: Video = "ok"
        self._grab = grab
        self._asleep = asleep
        self._period = 1 / frames_per_second
        self._encoder = Encoder(noise)
        self._viewers: set[asyncio.StreamWriter] = set()
        self._part = b""

    async def listen(self, path: Path) -> asyncio.Server:
        return await asyncio.start_unix_server(self._serve, path)

    async def run(self) -> None:
        while True:
            next_at = time.monotonic() + self._period
            if self._viewers and self.video != "stall":
                self._part = await self._capture()
            for viewer in self._viewers:
                if not viewer.transport.get_write_buffer_size():  # One that is behind misses frames.
                    viewer.write(self._part)
            await asyncio.sleep(next_at - time.monotonic())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError, asyncio.CancelledError):
            if (await reader.readuntil(b"\r\n\r\n")).startswith(b"GET /stream"):
                writer.write(_GREETING + _BOUNDARY)
                self._viewers.add(writer)
                await reader.read()
            else:
                writer.write(b"HTTP/1.0 404 Not Found\r\n\r\n")
        self._viewers.discard(writer)
        writer.close()

    async def _capture(self) -> bytes:
        video = "off" if self._asleep() else self.video
        grabbed_at = time.monotonic()  # Before the grab, so that a frame never claims to be newer than it is.
        picture = self._delay_line.exchange(await self._grab(), grabbed_at)
        return _part(await asyncio.to_thread(self._frame, picture, video, grabbed_at), online=video != "off")

    def _frame(self, picture: Picture, video: Video, grabbed_at: float) -> Frame:
        if video == "off":
            picture = np.zeros((480, 640, 3), np.uint8)
            drawing.write(picture, "NO SIGNAL", 220, 250, drawing.WHITE, size=36)
        height, width, _ = picture.shape
        if video == "bars":
            picture = np.tile(np.array(_BARS, np.uint8)[np.arange(width) * len(_BARS) // width], (height, 1, 1))
        return Frame(self._encoder.encode(picture), width, height, grabbed_at)


def _part(frame: Frame, online: bool) -> bytes:
    headers = (
        "Content-Type: image/jpeg\r\n"
        f"Content-Length: {len(frame.jpeg)}\r\n"
        f"X-UStreamer-Online: {str(online).lower()}\r\n"
        f"X-UStreamer-Width: {frame.width}\r\n"
        f"X-UStreamer-Height: {frame.height}\r\n"
        f"X-UStreamer-Grab-Time: {frame.grabbed_at:.6f}\r\n\r\n"
    )
    return headers.encode() + frame.jpeg + b"\r\n" + _BOUNDARY
