"""Serves the site on a socket."""

import asyncio
import gc
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn

from nodkey.errors import Unavailable
from nodkey.server.app import create_app
from nodkey.server.site import Site


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
    # asyncio does this only for sockets of its own making. Without it, each response waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The board must disarm before the server winds down, so `until_signalled` takes them.


@asynccontextmanager
async def web_server(site: Site, listener: socket.socket, tls: tuple[Path, Path] | None = None) -> AsyncIterator[None]:
    config = uvicorn.Config(
        create_app(site),
        log_config=None,  # So that its lines, tracebacks and all, go through Nodkey's own log.
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=2,
        ssl_certfile=tls[0] if tls else None,
        ssl_keyfile=tls[1] if tls else None,
    )
    # A full collection over all that has been imported would take a Pi most of the heartbeat's 500 ms.
    gc.collect()
    gc.freeze()
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        await site.runs.close()
        server.should_exit = True
        await serving
