"""Tell a screen from what a capture device sends when it has none."""

import cv2
import numpy as np

from nodkey.core.errors import Invalid, Unavailable
from nodkey.core.setting_names import setting
from nodkey.screen import images
from nodkey.screen.images import Pixels

# In levels of an 8x8 block's mean. Noise stays well below this, and one dim letter goes above it.
_FLAT = 8

_ADVICE = {
    "no_capture": "µStreamer does not answer. Check that it is installed and running, and run `nodkey doctor`.",
    "no_device": f"The capture device cannot be opened. Plug it in, and check {setting('capture', 'device')}.",
    "no_signal": "The capture device has no signal. Check the HDMI cable, and that the target uses that output.",
    "blank": "The screen is blank. Wake the target with a key press; if it stays blank, replug the HDMI cable.",
    "stale": "The capture device sends no new frames. Replug it, or try another USB port.",
    "corrupt": "The capture device sends broken frames. "
    f"Try another USB port, or lower {setting('capture', 'resolution')}.",
    "no_cable": "The HDMI bridge sees no source. Plug the HDMI cable in, wake the target, and check the bridge's EDID.",
    "out_of_range": "The target's video timing is out of the HDMI bridge's range. Set it to 1080p at 30 Hz or to 720p.",
    "unsupported_mode": "The HDMI bridge cannot carry 1080p at 60 Hz. Set the target to 50 Hz or less, or to 720p.",
}


class NoPicture(Unavailable):
    """There is no live picture of the target. The code says why."""

    codes = frozenset(_ADVICE)

    def __init__(self, code: str) -> None:
        super().__init__(_ADVICE[code], code=code)


def fault_in(jpeg: bytes) -> str | None:
    """The NoPicture code that this frame earns, or None if it shows a screen. Costs a fraction of a decode."""
    try:
        cells = images.quartered(jpeg)
    except Invalid:
        return "corrupt"
    blocks = np.asarray(cv2.blur(cells, (2, 2), anchor=(0, 0))[::2, ::2], np.uint8)
    if _colour_bars(blocks):
        return "no_signal"
    # Judged by column, because a device may pad a black picture with side bars of another black.
    return "blank" if np.ptp(blocks, axis=0).max() <= _FLAT else None


def _colour_bars(blocks: Pixels) -> bool:
    """Wide upright stripes of all six primary and secondary colours, in any order, with or without a caption."""
    # The rest of the height may hold letterbox bars or the lower bands of the SMPTE pattern.
    band = blocks[len(blocks) // 6 : len(blocks) * 2 // 3 + 1]
    row = np.sort(band[np.linspace(0, len(band) - 1, 5).astype(int)], axis=0)[2]
    hues = (row > 110) @ np.array([1, 2, 4])
    if np.bincount(hues, minlength=8)[1:7].min() < len(row) / 16:
        return False
    return bool((np.abs(band.astype(np.int16) - row).max(axis=2) <= 3 * _FLAT).mean() > 0.75)
