"""Notices a small spot that keeps changing, as a clock does."""

from nodkey.actions import Box
from nodkey.screen import images
from nodkey.screen.frame import Frame

SMALL_SPOT_SHARE = 0.004


class Spots:
    def __init__(self) -> None:
        self._last_change: Box | None = None

    def restless_spot(self, boxes: tuple[Box, ...], frame: Frame) -> Box | None:
        """A region worth ignoring, when this change is small and where the last one was."""
        if not boxes:
            return None
        earlier, spot = self._last_change, _around(boxes, 0, 0, frame)
        self._last_change = spot
        if earlier is None:
            return None
        if _around((spot, earlier), 0, 0, frame).area > SMALL_SPOT_SHARE * frame.width * frame.height:
            return None
        # A clock's slower digits stand beside the ones that were seen to change.
        return _around((spot, earlier), 4 * spot.height, 4, frame)


def _around(boxes: tuple[Box, ...], margin_x: int, margin_y: int, frame: Frame) -> Box:
    x, y, width, height = images.union(boxes)
    widened = x - margin_x, y - margin_y, width + 2 * margin_x, height + 2 * margin_y
    return images.clip(widened, frame.width, frame.height)
