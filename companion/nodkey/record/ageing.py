"""How old each run is, by a wall clock that may be wrong now or may have been wrong then. In doubt, it is younger.

A Pi has no clock battery, so an age is the sum of the believable gaps between later runs and the present. A gap over
SHORT_GAP is believed once Nodkey has run for that long on the new date, or has recorded a run on it and restarted.
Two wrong clocks look right, and can drop a run early: one up to SHORT_GAP ahead, and one that stays months ahead.
"""

import math
from collections.abc import Sequence

DAY = 86_400
SHORT_GAP = 3 * DAY  # A gap of up to this is believed at once.
LONGEST_GAP = 360 * DAY  # A clock that is in the wrong year is never believed.


def ages(stamps: Sequence[float], now: float, earlier: int, steady: float) -> list[float]:
    """The age of each run in seconds, from their stamps in the order in which they were written.

    The first `earlier` were written before the last `steady` seconds, in which Nodkey ran and the clock did not jump.
    """
    in_line = []
    latest = -math.inf
    for stamp in stamps:
        in_line.append(latest <= stamp <= now)
        if in_line[-1]:
            latest = stamp

    # A run that is out of line is known only to be as old as the next one.
    found = []
    age = 0.0
    later = now
    confirmed = steady >= SHORT_GAP
    for number in reversed(range(len(stamps))):
        if in_line[number]:
            gap = later - stamps[number]
            if gap <= (LONGEST_GAP if confirmed else SHORT_GAP):
                age += gap
            later = stamps[number]
            confirmed = confirmed or number < earlier
        if number < earlier:
            age = max(age, steady)
        found.append(age)
    return found[::-1]
