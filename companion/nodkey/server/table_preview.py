"""A table's preview, for the page and the API alike."""

from dataclasses import replace

from nodkey.config.preferences import Calibration
from nodkey.core.attachment import Attachment
from nodkey.core.table import Table
from nodkey.record.history import History, when
from nodkey.routines.file import Routine
from nodkey.routines.table_preview import Preview, TableChoices, preview
from nodkey.routines.table_replay import UNCHECKED
from nodkey.run import table_launch, table_room
from nodkey.server.site import Site


async def table_preview(site: Site, routine: Routine, file: Attachment, choices: TableChoices) -> Preview:
    calibration = site.preferences.calibration or Calibration(target=site.settings.target)
    seen = await preview(routine, file, choices, calibration, site.live.stored.secrets)
    needed = table_room.megabytes_needed(routine, len(seen.rows), site.capture.latest())
    warnings = (
        f"{UNCHECKED} End it with a step that waits for the program's answer."
        if routine.steps[-1].sends_input
        else None,
        await _entered_before(site.history, seen.table()) if seen.is_ready else None,
        table_room.shortage(needed, await site.history.free_megabytes())
        or table_room.retention_warning(needed, site.settings.record.keep_megabytes),
    )
    return replace(seen, remarks=(*filter(None, warnings), *seen.remarks))


async def _entered_before(history: History, table: Table) -> str | None:
    earlier = await history.latest_run_to_send(await table_launch.digest(table))
    if earlier is None:
        return None
    return (
        f"These very rows were given to a run on {when(earlier.created_at)}. Starting anew enters them all again. "
        "To enter only those that it left, open that run in History."
    )
