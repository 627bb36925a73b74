"""Decides whether a narrow change is the caret's, from what that place did before and from what it does next.

An upright stroke that went just before the baseline, with no input, and then comes back passes for a caret.
"""

from collections.abc import Sequence

import cv2

from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.screen.carets import Caret
from nodkey.screen.difference import MAX_LINE_HEIGHT, TILE, Picture, box_of
from nodkey.screen.guard import Baseline, Comparison

BLINK_SECONDS = 2.5  # The slowest common caret, Firefox's on Linux, takes 2.4 s for both phases.
BLINK_FRAMES = 4  # This many of the capture's history span that blink.
_FAINT = 128  # Levels. Compression may leave a fainter bar without its shape.


class CaretTrial:
    def __init__(
        self, baseline: Baseline, shown: Frame, past: Sequence[Frame], frame: Frame, cause: Comparison
    ) -> None:
        """`past` has frames from before and after `shown`, the baseline's own. The first are read first."""
        [change] = cause.boxes
        self.cause = cause
        self.has_seen_a_bar = cause.caret_like or change.height > MAX_LINE_HEIGHT  # A scroll bar, as it fades.
        self._baseline = baseline
        self._shown_at = shown.grabbed_at
        self._began_at = frame.grabbed_at
        self._may_be_caret = True
        self._amid_motion = baseline.hides(change.centre)
        # Only a part of a faint bar may have shown as a change.
        around = Box(
            change.x - TILE, change.y - MAX_LINE_HEIGHT // 2, change.width + 2 * TILE, change.height + MAX_LINE_HEIGHT
        )
        self._region = box_of(baseline.picture.tiles_of(around))
        self._looks = {shown.grabbed_at: baseline.picture.part(self._region)}
        self._unread = [each for each in past if (each.width, each.height) == baseline.picture.size]

    @staticmethod
    def is_called_for(comparison: Comparison) -> bool:
        return len(comparison.boxes) == 1 and (comparison.caret_like or comparison.boxes[0].width <= 2 * TILE)

    def goes_on(self, frame: Frame) -> bool:
        """Waiting is safe, since nothing is sent meanwhile. It only delays a card's withdrawal."""
        return self._may_be_caret and frame.grabbed_at - self._began_at < BLINK_SECONDS

    def see(self, frame: Frame) -> Caret | None:
        """The caret, once it has been seen to blink. This decodes, so call it in a thread."""
        caret = self._with(frame)
        shift = cv2.absdiff(self._looks[frame.grabbed_at].luma, self._looks[self._shown_at].luma).max()
        for _ in range(min(len(self._unread), BLINK_FRAMES)):
            if caret and caret.blinked:
                break
            past = self._unread.pop(0)
            further = self._with(past)
            # A minus sign may have gone just before the baseline, and come back since.
            if further and (further.is_upright or past.grabbed_at > self._shown_at):
                caret = further
            else:
                del self._looks[past.grabbed_at]
        self.has_seen_a_bar |= caret is not None
        self._may_be_caret = caret is not None or (shift < _FAINT and not self._amid_motion)
        return caret if caret and caret.blinked else None

    def _with(self, frame: Frame) -> Caret | None:
        self._looks[frame.grabbed_at] = self._baseline.look_of(self._region, Picture.of(frame.jpeg))
        looks = [self._looks[at] for at in sorted(self._looks)]
        caret = Caret.among(looks, self._looks[self._shown_at], self._region, self._baseline.noise)
        return caret if caret and self._baseline.admits(caret) else None
