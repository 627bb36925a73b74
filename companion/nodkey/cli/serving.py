"""Runs the appliance on its hardware."""

from contextlib import suppress
from pathlib import Path

from nodkey.cli.addresses import is_plain_http, page_address
from nodkey.cli.appliance import appliance, beside, until_signalled
from nodkey.cli.watchdog import feed_watchdog
from nodkey.cli.web import listen, web_server
from nodkey.errors import Unavailable
from nodkey.server.notify import notify
from nodkey.server.site import Site
from nodkey.settings.certificate import ensure_certificate, host_names
from nodkey.settings.config import load_settings


async def serve(data_dir: Path) -> None:
    settings = load_settings(data_dir)
    async with appliance(settings, data_dir) as site:
        tls = None if is_plain_http(settings.server) else ensure_certificate(settings.server, data_dir)
        site.names = host_names(settings.server)
        address = page_address(settings.server)
        async with web_server(site, listen(settings.server.host, settings.server.port), tls):
            print(f"Nodkey is at {address}. Run `nodkey pair` to pair a phone.", flush=True)
            async with beside(feed_watchdog(), attend(site, address)):
                await until_signalled()


async def attend(site: Site, address: str) -> None:
    parts = site.control.parts
    with suppress(Unavailable):  # It is tried again, and reported, when something needs reading.
        await parts.reader.start()
    if parts.settings.notify:
        await notify(site.control, parts.settings.notify, address)
