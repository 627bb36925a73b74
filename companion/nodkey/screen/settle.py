"""Wait for the screen to come to rest."""

import asyncio
import time
from collections.abc import Callable, Iterable

from nodkey.core.frame import Frame
from nodkey.screen.capture import IDLE_INSPECTION_SECONDS, RECENT_SPACING_SECONDS, Capture
from nodkey.screen.difference import Picture, Tiles, changed, grown, noise_between, only_caret
from nodkey.screen.guard import MAX_ANIMATED_SHARE
from nodkey.screen.images import Rectangle
from nodkey.screen.tracker import SMALL_SHARE, MotionTracker

QUIET_SECONDS = 0.25  # This long with no change is rest. Less would not wait out a repaint with pauses of 200 ms.
PATIENCE_SECONDS = 1.0  # This long with changes only in places that keep changing is rest too.
MAX_SECONDS = 4.0
MAX_FRAMES = 8
_SAMPLE_SECONDS = RECENT_SPACING_SECONDS


async def settle(
    capture: Capture,
    after: float,
    ignore: Iterable[Rectangle] = (),
    min_seconds: float = 0,
    tracker: MotionTracker | None = None,
    tell_unchanged: Callable[[Frame | None], None] = lambda frame: None,
) -> tuple[Frame, ...]:
    """A few frames of the screen at rest, all grabbed after that time and spanning at least `min_seconds`.

    The tracker is shown each frame, and what it knows to move may go on moving.
    A screen that never rests is given up on, and its last frame alone returned, so that nothing is learned from it.
    """
    began = max(time.monotonic(), after)
    detector = RestDetector(ignore, min_seconds, tracker)
    # The past is read half as far again as `min_seconds`, since a clock's first tick passes for a repaint.
    for frame in capture.recent(max(after, began - 1.5 * min_seconds - QUIET_SECONDS - IDLE_INSPECTION_SECONDS)):
        if frame.grabbed_at > after:
            await asyncio.to_thread(detector.see, frame)
            after = frame.grabbed_at + _SAMPLE_SECONDS
    after = min(after, began)  # The last frame must be the newest, however soon it follows the one before.
    while True:
        frame = await capture.next(after)
        await asyncio.to_thread(detector.see, frame)
        tell_unchanged(detector.unchanged)
        if frames := detector.at_rest():
            return frames
        if frame.grabbed_at > began + min_seconds + MAX_SECONDS:
            return (frame,)
        after = frame.grabbed_at + max(_SAMPLE_SECONDS, min_seconds / (2 * MAX_FRAMES))
        if not min_seconds and detector.quiet_at < after + _SAMPLE_SECONDS / 2:
            after = max(detector.quiet_at, frame.grabbed_at)  # The first frame that can prove rest.


class RestDetector:
    """Follows frames in time order and says when they are at rest. It knows time only from their stamps."""

    def __init__(self, ignore: Iterable[Rectangle], min_seconds: float, tracker: MotionTracker | None) -> None:
        self._tracker = tracker
        # A tracker is slower to believe in large motion, which may be the end of a scroll.
        self._max_busy_share = SMALL_SHARE if tracker else MAX_ANIMATED_SHARE
        self._decoded: Picture
        self._ignore = tuple(ignore)
        self._min_seconds = min_seconds
        self._frames: list[Frame] = []  # The frames since the last repaint.
        self._quiet = QUIET_SECONDS
        self._differed_at = 0.0  # The last frame that differed at all, if only by a caret.
        self._picture: Picture  # The screen as it was after its last change.
        self._changed_at: float
        self._busy: Tiles  # The small places that have changed before, where more change is animation.

    def see(self, frame: Frame) -> None:
        repeated = bool(self._frames) and frame.jpeg == self._frames[-1].jpeg
        if not repeated:
            self._decoded = Picture.of(frame.jpeg)
        if self._tracker:
            self._tracker.see(self._decoded, frame.grabbed_at, self._ignore)
        if not repeated:
            self._compare(frame, self._decoded)
        self._frames.append(frame)

    @property
    def quiet_at(self) -> float:
        """When the screen will have been still for long enough, if nothing changes."""
        return self._changed_at + self._quiet

    @property
    def unchanged(self) -> Frame | None:
        """The frame that the last change left, if there are later ones and none differs from it at all."""
        earlier = (frame for frame in self._frames[:-1] if frame.grabbed_at == self._changed_at >= self._differed_at)
        return next(earlier, None)

    def at_rest(self) -> tuple[Frame, ...]:
        """A spread of frames from the settled period, or none if it is too short yet."""
        frames = self._frames
        now = self._frames[-1].grabbed_at
        still = now >= self.quiet_at
        if now - frames[0].grabbed_at < max(self._min_seconds, 0 if still else PATIENCE_SECONDS):
            return ()
        if still:  # Leave out what has stopped moving, or it would be learned as animation.
            since = min(self._changed_at, now - self._min_seconds)
            frames = frames[sum(frame.grabbed_at <= since for frame in frames[1:]) :]
        alike = self._differed_at <= frames[0].grabbed_at  # Then two frames show the noise, and more show nothing.
        count = min(len(frames), 2 if alike else MAX_FRAMES)
        return tuple(frames[round(n * (len(frames) - 1) / (count - 1))] for n in range(count))

    def _compare(self, frame: Frame, now: Picture) -> None:
        if not self._frames or now.size != self._picture.size:
            self._frames = []
            self._busy = now.tiles_of()
        else:
            before = self._picture
            skip = now.tiles_of(*self._ignore)
            if self._tracker:
                skip |= self._tracker.excused(now)
            tiles = changed(before, now, noise_between(before, now, skip), skip)
            if tiles.any():
                self._differed_at = frame.grabbed_at
            if not tiles.any() or only_caret(before, now, tiles):
                return  # The reference stays, so that a slow fade or a creeping bar adds up to a change.
            elsewhere = tiles & ~self._busy
            if elsewhere.any() and not only_caret(before, now, elsewhere):
                self._repainted(frame.grabbed_at - self._frames[0].grabbed_at)
                busy = self._busy | grown(tiles, 2)
                self._busy = busy if busy.mean() <= self._max_busy_share else now.tiles_of()
        self._picture = now
        self._changed_at = frame.grabbed_at

    def _repainted(self, pause: float) -> None:
        """Start the settled period again. A screen that paused before this stroke may pause as long before the next."""
        self._frames = []
        self._quiet = min(max(self._quiet, 2.5 * pause), 0.8 * PATIENCE_SECONDS)
