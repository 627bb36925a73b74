"""A panel's clock may turn its minute before it was ever seen to move. A time in a document may not."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress

from nodkey.core.actions import Box
from nodkey.core.errors import Invalid, Unavailable
from nodkey.core.frame import Frame
from nodkey.core.words import TextReader, Word
from nodkey.screen import images
from nodkey.screen.difference import TILE

READING_SECONDS = 20.0  # OCR may have to start first.
_TIME = re.compile(r"(?<!\d)([01]?\d|2[0-3]) ?[:.\uff1a\u2236h] ?([0-5]\d)(?: ?[:.] ?[0-5]\d)?(?!\d)")
_PANEL_SHARE = 0.07  # Of the screen's height, which Windows' task bar takes at 720 lines.
_CORNER_SHARE = 0.25  # Of the screen's width.
_FACE_DEPTHS = 4  # A clock with its date is at most this many times as wide as a panel is deep.
_MINUTE_SECONDS = 60
_DIAL_MINUTES = 12 * 60


async def clock_that_ticked(reader: TextReader, before: Frame, now: Frame, changes: Sequence[Box]) -> Box | None:
    """The one among these few changes that is a panel's clock going forwards. What cannot be read is no clock."""
    if len(changes) > 2 or (before.width, before.height) != (now.width, now.height):  # A second change may be a caret.
        return None
    with suppress(TimeoutError, Unavailable, Invalid):
        async with asyncio.timeout(READING_SECONDS):
            for change in changes:
                if near := _surroundings(now, change):
                    old, new = [_minutes(await reader.read(frame, near), change) for frame in (before, now)]
                    passed = (now.grabbed_at - before.grabbed_at) // _MINUTE_SECONDS
                    if old is not None and new is not None and 1 <= (new - old) % _DIAL_MINUTES <= passed + 1:
                        return change
    return None


def _surroundings(frame: Frame, change: Box) -> Box | None:
    """Where to read, if the change lies where desktops put their clocks: at the top, or in a bottom corner."""
    depth = round(_PANEL_SHARE * frame.height)
    x, y = change.centre
    in_corner = y >= frame.height - depth and min(x, frame.width - x) <= frame.width * _CORNER_SHARE
    room = _FACE_DEPTHS * depth
    if not (y < depth or in_corner) or change.width > room or change.height > depth + TILE:
        return None
    top = frame.height - depth if in_corner else 0
    return images.clip((change.x - room, top, change.width + 2 * room, depth), frame.width, frame.height)


def _minutes(words: Sequence[Word], change: Box) -> int | None:
    for word in words:
        for match in _TIME.finditer(word.text):
            hours = int(match[1])
            minutes = int(match[2])
            place = word.span(*match.span())
            # Changes come in whole tiles. At the full hour the rest of the line may change or shift as well.
            room = images.widened(word.box if minutes in (0, 59) else place, 2 * TILE + place.height // 2)
            if images.union([room, change]) == room:
                return 60 * hours + minutes
    return None
