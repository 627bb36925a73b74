"""Suspects a picture that ignores input. A capture device may repeat its last frame, or draw a notice, as if live.

A device whose notice moves is never suspected, and a program that shows nothing of ten steps wrongly is.
"""

import asyncio
import math

from nodkey.core.actions import Point
from nodkey.core.frame import Frame
from nodkey.screen.capture import Capture
from nodkey.screen.difference import Picture, changed, noise_between

FROZEN = "The picture may be frozen: the last steps changed nothing in it. Check the computer's own screen"

# Many keys rightly show nothing, but a pointer that is sent elsewhere shows on any desktop.
_WEIGHT_OF_KEYS = 1
_WEIGHT_OF_A_MOVE = 5
# A weight of ten leaves a model that repeats itself to be paused for that, which is the likelier cause.
_SUSPICIOUS_WEIGHT = 10
_LEAST_MOVE = 16
_SAMPLES = 4  # Frames over some seconds, so that a caret is seen both on and off.


class FrozenPictureCheck:
    def __init__(self) -> None:
        self._since: Frame | None = None  # What the first of the steps that changed nothing left.
        self._weight = 0

    def note(self, answered: bool, frame: Frame, pointer_was: Point | None, pointer: Point | None) -> None:
        """A step went out and left this frame."""
        moved = pointer_was and pointer and math.dist(pointer_was, pointer) >= _LEAST_MOVE
        self._since = None if answered else self._since or frame
        self._weight = 0 if answered else self._weight + (_WEIGHT_OF_A_MOVE if moved else _WEIGHT_OF_KEYS)

    async def warnings(self, capture: Capture) -> tuple[str, ...]:
        """Warnings for the next step's card. Any movement in the newest frames clears the suspicion, even a caret's."""
        if self._since is None or self._weight < _SUSPICIOUS_WEIGHT:
            return ()
        frames = (*capture.history()[-_SAMPLES:], *capture.recent(0)[-1:])
        later = {frame.jpeg for frame in frames if frame.grabbed_at > self._since.grabbed_at}
        if await asyncio.to_thread(_all_show, self._since.jpeg, later - {self._since.jpeg}):
            return (FROZEN,)
        self._since = None
        self._weight = 0
        return ()


def _all_show(jpeg: bytes, others: set[bytes]) -> bool:
    first = Picture.of(jpeg)
    return all(
        other.size == first.size and not changed(first, other, noise_between(first, other)).any()
        for other in map(Picture.of, others)
    )
