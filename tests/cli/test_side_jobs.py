"""No side job ends the appliance. The owner is told, and never with the ntfy topic."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest

from nodkey.cli import serving
from nodkey.cli.appliance import in_background
from nodkey.cli.side_jobs import SideJob
from nodkey.core.alerts import Alerts
from nodkey.core.errors import Unavailable
from nodkey.core.signal import Signal
from nodkey.scene.ocr import Reader
from tests.appliance.conftest import bench, start  # noqa: F401
from tests.appliance.rig import typing, until

TOPIC = "hush"


@pytest.fixture(autouse=True)
def no_ocr_warm_up_or_systemd(monkeypatch):
    monkeypatch.setattr(Reader, "start", lambda _: asyncio.sleep(0))
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)


@pytest.fixture
def attended(start):  # noqa: F811
    @asynccontextmanager
    async def attended(**settings):
        async with start(**settings) as rig, in_background(serving.run_side_jobs(rig.site, rig.url)):
            yield rig

    return attended


async def page_with(rig, words):
    async def page():
        text = (await rig.operator.get("/")).text
        return words in text and text

    return await until(page)


async def still_types(rig):
    return (await rig.do(typing("a")), await rig.typed()) == (["done"], "a")


async def test_a_failure_is_told_once_and_tried_again_until_the_work_is_done(caplog):
    alerts, shown = Alerts(Signal()), []
    errors = [Unavailable("It is off."), Unavailable("It is off."), ExceptionGroup(TOPIC, [ValueError(TOPIC)])]

    async def work():
        shown.append(alerts.shown.get("Work"))
        if errors:
            alerts.clear("Work")  # The owner dismisses it.
            raise errors.pop(0)

    await SideJob(alerts, "Work", retry_seconds=0).run(work)
    failed = "Work failed, and Nodkey goes on without it."
    assert shown == [None, f"{failed} It is off.", None, f"{failed} The log shows where it met ExceptionGroup."]
    assert alerts.shown == {}
    assert "in work" in caplog.text and TOPIC not in caplog.text


@pytest.mark.parametrize(
    ("notify", "told"),
    [
        ({"ntfy_url": f"https://127.0.0.1:{TOPIC}"}, "“ntfy address” under Set-up › Notifications is not an address"),
        ({"ntfy_url": f"https://127.0.0.1:99999/{TOPIC}"}, "is not an address"),
        ({"ntfy_url": f"http://127.0.0.1:PORT/{TOPIC}", "token": f"{TOPIC}…"}, "Copy it again"),
        ({"ntfy_url": f"http://127.0.0.1:PORT/{TOPIC}"}, "No answer from ntfy"),
    ],
)
async def test_bad_notification_settings_are_told_and_end_nothing(attended, caplog, notify, told):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = notify["ntfy_url"].replace("PORT", str(deaf.getsockname()[1]))
        async with attended(notify=notify | {"ntfy_url": url}) as rig:
            await rig.start(arm=False)
            assert TOPIC not in await page_with(rig, told) + caplog.text
            await rig.arm()
            assert await still_types(rig)
    assert told in caplog.text


async def test_a_notification_follows_no_redirect_and_is_tried_again_until_the_alert_goes(attended, monkeypatch):
    monkeypatch.setattr(serving, "QUIET_SECONDS", 0.05)
    status, paths = 307, set()

    async def ntfy(reader, writer):
        paths.add((await reader.readuntil(b"\r\n\r\nhttp")).split()[1].decode())
        writer.write(f"HTTP/1.1 {status} \r\nLocation: /other\r\nContent-Length: 0\r\n\r\n".encode())
        writer.close()

    async with await asyncio.start_server(ntfy, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/{TOPIC}"
        async with attended(notify={"ntfy_url": url}) as rig:
            await rig.start(arm=False)
            await page_with(rig, "ntfy answered HTTP 307")
            status = 200
            await until(lambda: not rig.site.alerts.shown)
    assert paths == {f"/{TOPIC}"}


async def test_neither_ocr_nor_the_watchdog_ends_it(attended, monkeypatch, tmp_path):
    monkeypatch.setattr(Reader, "start", lambda _: 1 / 0)
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "absent"))
    async with attended() as rig:
        await page_with(rig, "Loading OCR failed")
        await page_with(rig, "Reporting to systemd failed")
        await rig.start()
        assert await still_types(rig)
