"""A strict model of µStreamer's /stream, on a Unix socket."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

GREETING = (
    b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=boundarydonotcross\r\n\r\n"
    b"--boundarydonotcross\r\n"
)


def part(jpeg, grabbed_at, online=True, name="Grab-Time", extra=""):
    head = (
        f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\nX-UStreamer-Online: {str(online).lower()}\r\n"
        f"{extra}X-UStreamer-{name}: {grabbed_at:.3f}\r\n\r\n"
    )
    return head.encode() + jpeg + b"\r\n--boundarydonotcross\r\n"


class Model:
    """Sends what `source()` returns, at a steady rate."""

    def __init__(self, frames_per_second=50):
        self.period = 1 / frames_per_second
        self.source = bytes
        self.viewers = []
        self.connections = 0

    def show(self, jpeg, age=0, online=True):
        self.source = lambda: part(jpeg, time.monotonic() - age, online)

    @asynccontextmanager
    async def serving(self, socket):
        async with await asyncio.start_unix_server(self._serve, socket):
            try:
                yield self
            finally:
                self.hang_up()

    def hang_up(self):
        while self.viewers:
            self.viewers.pop().close()

    async def _serve(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            if await reader.readuntil(b"\r\n\r\n") == b"GET /stream?extra_headers=1 HTTP/1.0\r\n\r\n":
                self.connections += 1
                self.viewers.append(writer)
                writer.write(GREETING)
                while not writer.is_closing():
                    writer.write(self.source())
                    await writer.drain()
                    await asyncio.sleep(self.period - time.monotonic() % self.period)
        writer.close()


@asynccontextmanager
async def running(capture):
    task = asyncio.create_task(capture.run())
    try:
        yield capture
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def until(condition):
    async with asyncio.timeout(60):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value
