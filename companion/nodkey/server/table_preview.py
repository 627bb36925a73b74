"""A table's preview, for the page and the API alike."""

import asyncio

from nodkey.config.preferences import Calibration
from nodkey.core.attachment import Attachment
from nodkey.routines.table_preview import Preview, TableChoices, preview
from nodkey.server.site import Site


async def table_preview(site: Site, name: str, file: Attachment, choices: TableChoices) -> Preview:
    routine = await asyncio.to_thread(site.library.folder.load, name)
    calibration = site.preferences.calibration or Calibration(target=site.settings.target)
    return await preview(routine, file, choices, calibration.target, site.live.stored.secrets, calibration.by_number)
