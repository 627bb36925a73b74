"""Reads from the screen where the keys go, for a step that presses Enter."""

from collections.abc import Sequence
from contextlib import suppress

from nodkey.core.actions import Box, Point
from nodkey.core.errors import Unavailable
from nodkey.core.words import FocusKind
from nodkey.policy.context import StepContext
from nodkey.policy.focus import Focus, of_a_field
from nodkey.run.reading.uncommitted import Line
from nodkey.scene.landing import Landing, landings
from nodkey.scene.prompts import terminal_line
from nodkey.scene.scenes import Scene

_TOOLBAR_SHARE = 0.15  # Of the height. A field above this is a program's address or search bar.
# Where a text shows in several places, the first of these has the keys.
_TELLING: tuple[FocusKind, ...] = ("terminal", "search", "field", "unclear", "document")


async def with_a_terminal(context: StepContext, scene: Scene, middle: Point) -> StepContext:
    """Looks for a prompt where the last click was, or else in the `middle` of what is in front."""
    focus = context.focus
    if focus.is_seen or focus.kind in ("field", "search"):
        return context
    with suppress(Unavailable):
        written = await terminal_line(scene, focus.at or middle)
        if written is not None:
            typed = context.sure_line.text
            as_typed = typed and "".join(typed.split()) == "".join(written.split())
            return context.with_focus(Focus("terminal", focus.at or middle, True), typed if as_typed else written)
    return context


async def where_it_shows(line: Line, believed: Focus, scene: Scene, moving: Sequence[Box]) -> Focus:
    """Where the line has appeared, which outweighs what a click suggested. A doubt never makes a field less."""
    text = line.text.rpartition("\t")[2]
    if believed.is_seen or believed.kind in ("terminal", "search") or not (text.strip() and line.since):
        return believed
    found: list[Landing] = []
    with suppress(Unavailable):
        found = await landings(text, scene, line.since, moving)
    cells = [Focus("document", each.word.box.centre, True) for each in found if each.place == "cell"]
    places = cells or [Focus(_kind(each, scene), each.word.box.centre, True) for each in found]
    seen = min(places, key=lambda place: _TELLING.index(place.kind or "unclear"), default=None)
    if believed.kind == "field" and (seen is None or seen.kind in ("document", "unclear")):
        return believed
    return seen or Focus("unclear", believed.at)


def is_in_a_toolbar(point: Point, scene: Scene) -> bool:
    return point[1] < _TOOLBAR_SHARE * scene.frame.height


def _kind(landing: Landing, scene: Scene) -> FocusKind:
    if landing.place == "strip":
        has_a_glass = landing.word.text.startswith("Q ")  # As OCR reads a magnifying glass.
        is_a_search = has_a_glass or any(of_a_field(hint) == "search" for hint in landing.hints)
        return "search" if is_a_search or is_in_a_toolbar(landing.word.box.centre, scene) else "field"
    return "terminal" if landing.place == "prompt" else "document" if landing.place == "page" else "unclear"
