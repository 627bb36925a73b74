"""The pictures of a long table can fill the disk, which would end it half-way. So they are reckoned beforehand."""

from nodkey.core.frame import Frame
from nodkey.core.setting_names import setting
from nodkey.routines.file import Routine

FRAMES_A_STEP = 2  # Before and after.
USUAL_FRAME_BYTES = 250_000  # At 1080p. It stands in while there is no picture.


def megabytes_needed(routine: Routine, rows: int, screen: Frame | None) -> float:
    steps = sum(step.sends_input for step in routine.steps)
    return rows * steps * FRAMES_A_STEP * (len(screen.jpeg) if screen else USUAL_FRAME_BYTES) / 1e6


def shortage(needed: float, free: float) -> str | None:
    if needed <= free:
        return None
    return (
        f"The pictures of these rows may take {needed:,.0f} MB, and the disk has {free:,.0f} MB free. "
        "Split the table, or free some space."
    )


def retention_warning(needed: float, kept: float) -> str | None:
    if needed <= kept:
        return None
    return (
        f"The pictures of these rows may take {needed:,.0f} MB, and History keeps {kept:,.0f} MB. Earlier runs will be "
        f"dropped, and so will this one after the next run. Download its results first, or raise "
        f"{setting('record', 'keep_megabytes')}."
    )
