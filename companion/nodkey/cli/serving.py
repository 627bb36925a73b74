"""Runs the appliance on its hardware."""

import asyncio
from pathlib import Path

from nodkey.cli.addresses import is_plain_http, page_address
from nodkey.cli.appliance import appliance, beside, until_signalled
from nodkey.cli.side_jobs import SideJob
from nodkey.cli.watchdog import feed_watchdog
from nodkey.cli.web import listen, web_server
from nodkey.server.notify import QUIET_SECONDS, notify
from nodkey.server.site import Site
from nodkey.settings.certificate import ensure_certificate, host_names
from nodkey.settings_file import load_settings


async def serve(data_dir: Path) -> None:
    settings = load_settings(data_dir)
    async with appliance(settings, data_dir) as site:
        tls = None if is_plain_http(settings.server) else ensure_certificate(settings.server, data_dir)
        site.names = host_names(settings.server)
        address = page_address(settings.server)
        async with web_server(site, listen(settings.server.host, settings.server.port), tls):
            print(f"Nodkey is at {address}. Run `nodkey pair` to pair a phone.", flush=True)
            async with beside(attend(site, address)):
                await until_signalled()


async def attend(site: Site, address: str) -> None:
    """The side jobs. None of them waits for another, or can end the appliance."""
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(SideJob(site.alerts, "Reporting to systemd", retry_seconds=1).run(feed_watchdog))
        # OCR also loads whenever something needs reading.
        jobs.create_task(SideJob(site.alerts, "Loading OCR", retry_seconds=600).run(site.reader.start))
        if ntfy := site.settings.notify:
            job = SideJob(site.alerts, "Notifying your phone", QUIET_SECONDS)
            jobs.create_task(job.run(lambda: notify(site, ntfy, address, job.recovered)))
