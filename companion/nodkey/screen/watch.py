"""Looks at the screen, and holds it to what was seen."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from nodkey.core.actions import Box, Point
from nodkey.core.frame import Frame
from nodkey.core.signal import Signal
from nodkey.core.words import TextReader
from nodkey.screen import clock, images
from nodkey.screen.capture import Capture
from nodkey.screen.caret_trial import BLINK_FRAMES, CaretTrial
from nodkey.screen.difference import MAX_LINE_HEIGHT, TILE, Picture, is_the_pointer
from nodkey.screen.guard import Baseline, Comparison
from nodkey.screen.movers import Mover
from nodkey.screen.settle import settle
from nodkey.screen.sudden_windows import SurpriseWatch
from nodkey.screen.tracker import MotionTracker

WATCH_INTERVAL_SECONDS = 0.3
RESTLESS_SECONDS = 2.5  # Long enough to see a clock's seconds take three values.
FRESH_SECONDS = 0.2  # A look this young is as good as a new one. The guard checks either.
JUST_NOW_SECONDS = 0.02  # Too short for anything but bookkeeping to have come between.
_KEPT_BASELINES = 2  # What the proposer saw, and what the card shows.


class ScreenChanged(Exception):
    def __init__(self, boxes: tuple[Box, ...], frame: Frame) -> None:
        self.boxes = boxes
        self.frame = frame


@dataclass(frozen=True)
class Look:
    """The frames of one settled screen. Nothing is ever added, so no later change can be learned as normal."""

    frames: tuple[Frame, ...]
    moving: tuple[Mover, ...] = ()
    # An earlier frame that shows just what the last does. Work on it may be done already.
    earlier_copy: Frame | None = None
    lead_up: tuple[Frame, ...] = ()  # A few earlier frames since the last input, which may show a caret blink.

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def rested(self) -> bool:
        """False for a screen that kept changing in ways that could not be learned. Its baseline will hardly hold."""
        return len(self.frames) > 1


@dataclass
class _BaselineState:
    """The frame that a baseline was learned from, and what has been found out since."""

    frame: Frame
    lead_up: tuple[Frame, ...]
    extended: Baseline | None = None  # The baseline with the clock and the caret that were seen later.
    clock_reading: asyncio.Future[bool] | None = None
    matched: tuple[Frame, float] | None = None  # The last frame that matched, and when that was found.

    async def clock_ticked(self, reader: TextReader, baseline: Baseline, now: Frame, changes: Sequence[Box]) -> bool:
        async def read() -> bool:
            if face := await clock.clock_that_ticked(reader, self.frame, now, changes):
                picture = await asyncio.to_thread(Picture.of, now.jpeg)
                self.extended = (self.extended or baseline).with_clock(face, picture)
            return face is not None

        # A reading outlasts the watch that began it, so that an approval need not start another.
        if self.clock_reading is None or self.clock_reading.done():
            self.clock_reading = asyncio.ensure_future(read())
        return await asyncio.shield(self.clock_reading)


class Watcher:
    """What a Watcher learns to be moving lasts from one look to the next, so one should serve a whole run."""

    def __init__(
        self, capture: Capture, ignored: Callable[[Frame], tuple[Box, ...]], reader: TextReader | None = None
    ) -> None:
        """With no reader, a clock's new minute is a change."""
        self._capture = capture
        self._ignored = ignored
        self._reader = reader
        self.pointer: Point | None = None  # Where Nodkey has last put it.
        self._latest: Look | None = None
        self._tracker = MotionTracker()
        self._sendings = Signal()
        self._looking = asyncio.Lock()
        self._confirmed_at = -math.inf
        self._baselines: deque[tuple[Look, tuple[Box, ...], asyncio.Future[Baseline]]] = deque(maxlen=_KEPT_BASELINES)
        self._states: WeakKeyDictionary[Baseline, _BaselineState] = WeakKeyDictionary()

    async def look(
        self, after: float, restless: bool = False, on_earlier_copy: Callable[[Frame], None] = lambda frame: None
    ) -> Look:
        """The screen at rest, but for what keeps moving. `after` is when the last input ended, or any later time.

        A restless screen is watched for longer.
        `on_earlier_copy` is told early of each frame that may become the look's `earlier_copy`.
        """
        earlier_copy: Frame | None = None

        def note(unchanged: Frame | None) -> None:
            nonlocal earlier_copy
            known = earlier_copy
            earlier_copy = None if self._tracker.movers else unchanged
            if earlier_copy and earlier_copy is not known:
                on_earlier_copy(earlier_copy)

        async with self._looking:
            latest = self._latest
            fresh = (
                latest
                and latest.frames[0].grabbed_at > after
                and time.monotonic() - latest.frame.grabbed_at < FRESH_SECONDS + self._capture.delay()
            )
            if latest and fresh and not restless:
                return latest
            ignored = self._ignored(await self._capture.next(after))
            tracker = self._tracker
            history = self._capture.history()
            await asyncio.to_thread(tracker.catch_up, history, self._confirmed_at, after, ignored)
            min_seconds = RESTLESS_SECONDS if restless else 0
            frames = await settle(self._capture, after, ignored, min_seconds, tracker, note)
            lead_up = tuple(frame for frame in history if after < frame.grabbed_at < frames[-1].grabbed_at)
            self._latest = Look(frames, tracker.movers, earlier_copy, lead_up[-BLINK_FRAMES:])
            return self._latest

    def baseline(self, look: Look) -> asyncio.Future[Baseline]:
        """Learning starts with this call, whether or not anybody waits for it. Only the last few baselines are kept."""
        ignored = self._ignored(look.frame)
        learning = next((kept for of, without, kept in self._baselines if of is look and without == ignored), None)
        if learning is None:
            learning = asyncio.ensure_future(self._learn(look, ignored))
            self._baselines.append((look, ignored, learning))
        return asyncio.shield(learning)

    async def confirm(self, baseline: Baseline, targets: Sequence[Point] = ()) -> Frame:
        """A frame grabbed after this call that matches, or ScreenChanged. Near a target, only animation may go on."""
        state = self._states[baseline]
        frame = await self._capture.next(time.monotonic())
        trial = None
        clock_read = False
        # What changes right at a target may be its label.
        may_be_the_pointer = not any(
            self.pointer and math.dist(self.pointer, each) < MAX_LINE_HEIGHT / 2 for each in targets
        )
        while True:
            current = (state.extended or baseline).aimed_at(targets)
            comparison = await asyncio.to_thread(current.compare, frame.jpeg)
            if may_be_the_pointer and await self._pointer_changed(state, baseline, frame, comparison):
                may_be_the_pointer = False
                continue
            if CaretTrial.is_called_for(comparison) or (comparison.same and trial and not trial.has_seen_a_bar):
                trial = trial or CaretTrial(current, state.frame, self._past(state), frame, comparison)
                if caret := await asyncio.to_thread(trial.see, frame):
                    state.extended = (state.extended or baseline).with_caret(caret)
                    current = state.extended.aimed_at(targets)
                    comparison = await asyncio.to_thread(current.compare, frame.jpeg)
                if comparison.same and not trial.has_seen_a_bar:  # Noise may hide a faint change in some frames.
                    comparison = trial.cause
                if not comparison.same and trial.goes_on(frame):
                    frame = await self._capture.next(frame.grabbed_at)
                    continue
            if comparison.same:
                self._confirmed_at = frame.grabbed_at
                if current is baseline:
                    state.matched = frame, time.monotonic()
                return frame
            reader = None if clock_read else self._reader
            if not (reader and await state.clock_ticked(reader, baseline, frame, comparison.boxes)):
                self._latest = None
                raise ScreenChanged(comparison.boxes, frame)
            frame = await self._capture.next(time.monotonic())
            trial = None
            clock_read = True

    async def confirm_unless_just_done(self, baseline: Baseline, targets: Sequence[Point]) -> Frame:
        """For a step that waited for nobody, so that the very same comparison is not made twice in a row."""
        matched = self._states[baseline].matched
        if matched and time.monotonic() - matched[1] < JUST_NOW_SECONDS and baseline.aimed_at(targets) is baseline:
            return matched[0]
        return await self.confirm(baseline, targets)

    async def watch(self, baseline: Baseline, targets: Sequence[Point] = ()) -> None:
        """Ends only by raising, once the screen has changed."""
        while True:
            await asyncio.sleep(WATCH_INTERVAL_SECONDS)
            await self.confirm(baseline, targets)

    async def changes_within(self, baseline: Baseline, seconds: float) -> tuple[Box, ...]:
        """Where the screen comes to differ, if it does in time."""
        try:
            await asyncio.wait_for(self.watch(baseline), seconds + self._capture.delay())
        except ScreenChanged as change:
            return change.boxes
        except TimeoutError:
            pass
        return ()

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Input is under way, so a look that is taken meanwhile learns nothing."""
        tracker = self._tracker
        tracker.sending = True
        self._sendings.notify()
        try:
            yield
        finally:
            tracker.sending = False

    async def until_sending(self) -> None:
        """Returns as the next step starts to go out."""
        count = self._sendings.count
        await self._sendings.until(lambda: self._sendings.count > count)

    def surprise_watch(self, baseline: Baseline) -> SurpriseWatch:
        """A watch for the step that is about to be sent on this baseline."""
        return SurpriseWatch(self._capture, baseline.picture, baseline.unwatched)

    def forget(self) -> None:
        """Let go of every picture."""
        self._latest = None
        self._tracker = MotionTracker()
        self._baselines.clear()

    async def _learn(self, look: Look, ignored: tuple[Box, ...]) -> Baseline:
        jpegs = [frame.jpeg for frame in look.frames]
        baseline = await asyncio.to_thread(Baseline.from_images, jpegs, ignored, look.moving)
        self._states[baseline] = _BaselineState(look.frame, look.lead_up)
        return baseline

    async def _pointer_changed(
        self, state: _BaselineState, baseline: Baseline, frame: Frame, found: Comparison
    ) -> bool:
        """Whether Nodkey's own pointer has taken another look, which is accepted from now on."""
        tip = self.pointer
        box = next((box for box in found.boxes if tip and images.widened(box, TILE).contains(tip)), None)
        if not (tip and box) or box[2:] == baseline.picture.size:  # All of it, for a frame that cannot be compared.
            return False
        picture = await asyncio.to_thread(Picture.of, frame.jpeg)
        if not is_the_pointer(baseline.picture, picture, box, tip):
            return False
        state.extended = (state.extended or baseline).with_pointer(box, picture)
        return True

    def _past(self, state: _BaselineState) -> tuple[Frame, ...]:
        since = [frame for frame in self._capture.history() if frame.grabbed_at > state.frame.grabbed_at]
        return *reversed(state.lead_up), *reversed(since)
