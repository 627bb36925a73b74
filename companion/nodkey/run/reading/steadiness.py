"""Whether what a step rests on is as it was: its target and that target's row, or where its keys go."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from nodkey.core.actions import Box, InputAction, Point, points
from nodkey.core.frame import Frame
from nodkey.core.words import rows_of
from nodkey.gate.claim import SeenTarget
from nodkey.policy.popups import MOST_ROWS_TO_A_QUESTION
from nodkey.run.reading import aims
from nodkey.run.reading.aims import Aim
from nodkey.run.reading.surroundings import intruder
from nodkey.scene.pointer import hangs_from, reach
from nodkey.scene.rows import Row
from nodkey.scene.scenes import Scene
from nodkey.screen import images
from nodkey.screen.news import changes, is_repainted, news

Test = Callable[[InputAction, Scene, Scene, Sequence[Box]], Awaitable[bool]]


async def seen_target(aim: Aim, scene: Scene, earlier: Sequence[Frame] = (), moving: Sequence[Box] = ()) -> SeenTarget:
    """The target, and in which of the earlier frames it has the very pixels that it has now."""
    spots = [images.widened(Box(*point, 1, 1), reach(scene.frame) // 2) for point, _ in aim.ends]
    unchanged = set()
    unmoved = set()
    for frame in earlier:
        changed = await asyncio.to_thread(
            changes, frame, scene.frame, moving, scene.pointer.at if scene.pointer else None
        )
        if all(row.is_untouched(changed) for row in aim.rows):
            unchanged.add(frame.digest)
        if not any(images.overlap(spot, box) for spot in spots for box in changed):
            unmoved.add(frame.digest)
    same = frozenset(unchanged), frozenset(unmoved)
    return SeenTarget(scene.frame.digest, aim.target.text, aim.beside, (), aim.in_sight, *same, aim.row_is_read)


async def still_stands(action: InputAction, then: Scene, now: Scene, moving: Sequence[Box]) -> bool:
    """Whether an action that was meant for one screen meets the same on a later one. Other changes do not matter."""
    if now.whole != then.whole or await intruder(now, known=then.fresh):
        return False
    changed = await asyncio.to_thread(changes, then.frame, now.frame, moving)
    if await _has_another_message(changed, now):
        return False
    if points(action):
        return await is_aimed_alike(action, then, now, moving)
    return await _only_writing(changed, then.frame, now)


async def is_aimed_alike(action: InputAction, then: Scene, now: Scene, moving: Sequence[Box]) -> bool:
    """A row that has moved puts another invoice under the same button."""
    if not points(action):
        return True
    aim = await aims.with_rows(await aims.aim(action, now, dragging=True), now)
    target = await seen_target(aim, now, [then.frame], moving)
    if then.frame.digest in target.unchanged_since:
        return True
    aimed = await aims.with_rows(await aims.aim(action, then, dragging=True), then)
    return target.is_still(await seen_target(aimed, then))


async def is_beside_the_point(
    scene: Scene, later: Frame, targets: Sequence[Point], rows: Sequence[Row], moving: Sequence[Box]
) -> bool:
    """As `still_stands`, for the last moment before a step goes out, in which nothing can be read."""
    found = await asyncio.to_thread(news, scene.frame, later, moving)
    everywhere = await asyncio.to_thread(changes, scene.frame, later)  # Nothing may move in the target's row.
    rows = [*rows, *(Row.at(later, point) for point in targets)]
    untouched = not found.opened and all(row.is_untouched(everywhere) for row in rows)
    return untouched and await _only_writing(found.changed, scene.frame, scene.at(later))


async def _has_another_message(changed: Sequence[Box], now: Scene) -> bool:
    """The same buttons may now answer another question."""
    for dialog in (*(each.box for each in now.opened[-1:]), *await now.middle_boxes()):
        has_changed = any(dialog.contains(box.centre) for box in changed)
        if has_changed and len(rows_of(await aims.legible(now, dialog))) <= MOST_ROWS_TO_A_QUESTION:
            return True
    return False


async def _only_writing(changed: Sequence[Box], before: Frame, now: Scene) -> bool:
    """Nothing shows where the keys go. A status bar does not move them, nor a highlight or a tooltip at the pointer."""

    def is_the_pointers(box: Box) -> bool:
        spot = now.pointer and Box(*now.pointer.at, 1, 1)
        return bool(spot and hangs_from(box, spot, now.frame) and box.height <= 3 * reach(now.frame))

    others = [box for box in changed if not is_the_pointers(box)]
    return not await asyncio.to_thread(lambda: any(is_repainted(before, now.frame, box) for box in others))
