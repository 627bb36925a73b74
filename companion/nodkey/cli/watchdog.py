"""Tells systemd that the event loop is alive (sd_notify(3)), so that a hung one is restarted."""

import asyncio
import os
import socket
from contextlib import suppress


async def feed_watchdog() -> None:
    """Report ready, then keep reporting until cancelled. Outside systemd it returns at once."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    address = "\0" + address[1:] if address.startswith("@") else address
    seconds = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
        notifier.setblocking(False)
        notifier.connect(address)
        await asyncio.get_running_loop().sock_sendall(notifier, b"READY=1")
        while seconds:
            with suppress(BlockingIOError):  # systemd is busy, and three more tries fit in the time.
                notifier.send(b"WATCHDOG=1")
            await asyncio.sleep(seconds / 4)
