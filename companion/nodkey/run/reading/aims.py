"""Reads where a pointer action lands: the label, its row, and whether that is what the action expects."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import partial

from nodkey.core.actions import Box, Click, InputAction, Point, points
from nodkey.core.errors import Unavailable
from nodkey.core.words import Target, Word
from nodkey.policy import menu_bars
from nodkey.policy.kinds import presses
from nodkey.policy.labels import meaning
from nodkey.run.reading import expectations
from nodkey.run.reading.expectations import ExpectationResult
from nodkey.scene.rows import Row
from nodkey.scene.scenes import Scene


@dataclass(frozen=True)
class Aim:
    """Where a pointer action lands. Keys have an empty Aim."""

    target: Target = field(default_factory=Target)
    ends: tuple[tuple[Point, Target], ...] = ()  # Where the action starts, and for a drag where it ends.
    expectation: ExpectationResult = field(default_factory=ExpectationResult)
    rows: tuple[Row, ...] = ()  # One for each end, once they have been read.
    beside: tuple[str, ...] = ()  # The other text in those rows.
    in_sight: bool = True  # Otherwise the target is only what the step expects, on a screen that is yet to come.
    row_is_read: bool = True  # False if OCR failed.


async def aim(action: InputAction, scene: Scene, dragging: bool) -> Aim:
    """For a drag, what is at both ends: a file dropped on the bin is deleted. The rows come later.

    A move or a scroll presses nothing, so what lies under it is read only if it is expected.
    """
    if not (points(action) and (presses(action) or dragging or action.expect)):
        return Aim()
    start, end = points(action)[0], points(action)[-1]
    ends = {point: await scene.target(point) for point in dict.fromkeys((start, end))}
    first = ends[start]
    if isinstance(action, Click) and await _is_menu_title(first, scene, start):
        first = replace(first, shape="menu")
    target = replace(first, text=" → ".join(found.text for found in ends.values() if found.text) or None)
    if action.expect is None:
        return Aim(target, tuple(ends.items()))
    expectation = await expectations.of_label(action.expect, start, first, partial(legible, scene))
    return Aim(expectations.as_named(target, action), tuple(ends.items()), expectation)


def read_ahead(action: InputAction, scene: Scene) -> None:
    """Starts on the label, for while the screen is still being compared."""
    if presses(action):
        reading = asyncio.ensure_future(scene.target(points(action)[0]))
        reading.add_done_callback(lambda done: done.cancelled() or done.exception())


async def with_rows(found: Aim, scene: Scene) -> Aim:
    """Adds the rows, across the screen or the target's dialog. They take several times as long to read as the label."""
    rows = []
    beside = []
    for point, target in found.ends:
        row = Row.at(scene.frame, point)
        if target.text and target.shape == "control":
            row = row.between_repeats(target.text, await legible(scene, row.column))
        rows.append(row)
        try:
            beside += row.texts(await scene.words(band_of(row, scene)), target.text)
        except Unavailable:
            found = replace(found, row_is_read=False)
    return replace(found, rows=tuple(rows), beside=tuple(beside))


def band_of(row: Row, scene: Scene) -> Box:
    return row.band(next((each.box for each in scene.opened[-1:] if each.box.contains(row.point)), scene.whole))


async def legible(scene: Scene, box: Box | None = None) -> list[Word]:
    try:
        return [*await scene.words(box)]
    except Unavailable:  # What cannot be read is unknown, and meets no expectation.
        return []


async def _is_menu_title(target: Target, scene: Scene, point: Point) -> bool:
    if target.shape != "control" or not target.text or " " in target.text or meaning(target.text).harmless:
        return False
    return menu_bars.is_title(await legible(scene, Row.at(scene.frame, point).band(scene.whole)), point)
