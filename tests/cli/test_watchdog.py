import asyncio
import socket
import uuid

import pytest

from nodkey.cli.watchdog import feed_watchdog


async def test_outside_systemd_it_returns(monkeypatch):
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    assert await asyncio.wait_for(feed_watchdog(), 30) is None


@pytest.mark.parametrize("abstract", [False, True])
async def test_it_reports_ready_and_then_alive(monkeypatch, tmp_path, abstract):
    address = f"@nodkey-test-{uuid.uuid4()}" if abstract else str(tmp_path / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "20000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address.replace("@", "\0"))
        manager.setblocking(False)
        feeding = asyncio.create_task(feed_watchdog())
        heard = [await asyncio.get_running_loop().sock_recv(manager, 64) for _ in range(3)]
        feeding.cancel()
    assert heard == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
