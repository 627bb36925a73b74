"""Times how long a move of the pointer takes to come back in the picture."""

import statistics
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from nodkey.config.preferences import LONGEST_DELAY_SECONDS
from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.screen import images
from nodkey.screen.capture import Capture
from nodkey.screen.cursor import find_cursor
from nodkey.screen.difference import TILE, Picture, Tiles, changed, noise_between, regions, scaled


@dataclass(frozen=True)
class Film:
    """Frames from before a move until its echo must have come, each with the seconds from the move to its grab."""

    frames: Sequence[Frame]
    seconds: Sequence[float]


@dataclass(frozen=True)
class Echo:
    """What is kept of a film: its last frame, and when each part that differs in it came to differ."""

    frame: Frame
    arrivals: dict[Box, float]


async def film(capture: Capture, moved_at: float) -> Film:
    frames = [capture.picture()]
    seconds = [0.0]
    while seconds[-1] < LONGEST_DELAY_SECONDS:
        frames.append(await capture.next(frames[-1].grabbed_at))
        seconds.append(frames[-1].grabbed_at + capture.delay() - moved_at)  # Without the last measurement's correction.
    return Film(frames, seconds)


def echo_in(film: Film) -> Echo:
    last = film.frames[-1]
    if len({(frame.width, frame.height) for frame in film.frames}) > 1:
        return Echo(last, {})
    before = Picture.of(film.frames[0].jpeg)

    @cache
    def changes(index: int) -> Tiles:
        now = Picture.of(film.frames[index].jpeg)
        return changed(before, now, noise_between(before, now))

    def arrival(box: Box) -> float:
        # A pointer that has come stays, so most frames need not be decoded.
        indices = range(len(film.frames) - 1)
        return film.seconds[bisect_left(indices, True, key=lambda n: bool(changes(n)[scaled(box, TILE)].any()))]

    return Echo(last, {box: arrival(box) for box in regions(changes(len(film.frames) - 1), reach=1)})


def delay_of(echoes: Sequence[Echo]) -> float | None:
    """The median time to the first frame with the pointer in its new place. A caret or a clock does not count."""
    tips = find_cursor([echo.frame for echo in echoes])
    times = [
        seconds
        for echo, tip in zip(echoes, tips, strict=True)
        for box, seconds in echo.arrivals.items()
        if tip and images.widened(box, TILE).contains(tip)
    ]
    return min(max(statistics.median(times), 0), LONGEST_DELAY_SECONDS) if times else None
