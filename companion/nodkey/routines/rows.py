"""Which of several equal targets belongs to the row that `near` names. It takes the row's whole name."""

from collections.abc import Iterator, Sequence

from nodkey.core.actions import Box, Point
from nodkey.policy import menu_bars
from nodkey.policy.labels import meaning
from nodkey.routines import anchors
from nodkey.routines.anchors import NEIGHBOUR_GAP, Match
from nodkey.routines.look import Look
from nodkey.scene.likeness import in_doubt
from nodkey.screen.images import gap


def beside(look: Look, targets: Sequence[Box], name: str, away: Point | None) -> dict[Box, tuple[str, ...]]:
    """The row's targets, each with its doubts. Where the name has no target, as in a title, it does not count."""
    found = {
        target: doubts
        for mark, doubts in _marks(look, targets, name)
        for target in (
            anchors.at_a_distance(targets, mark, away) if away else anchors.beside(look.lines, targets, mark)
        )
    }
    return {target: doubts for target, doubts in found.items() if not doubts} or found


def _marks(look: Look, targets: Sequence[Box], name: str) -> Iterator[tuple[Box, tuple[str, ...]]]:
    """Where the name stands, the surest last. "Acme Holdings" is another name than "Acme", and is not among them."""
    for cell in look.misread(name):
        yield cell.box, (in_doubt(name, cell.text),)
    found = look.find(name)
    is_a_code = " " not in name and any(map(str.isdigit, name))  # A code is the same among other words.
    for match in found:
        if is_a_code or _neighbours(match, targets):
            yield match.box, (in_doubt(name, match.cell.text),)
    for match in found:
        if match.alone or (_neighbours(match, targets) and _is_a_control(look, match)):
            yield match.box, ()


def _is_a_control(look: Look, match: Match) -> bool:
    """OCR joins a bar of menus or buttons, and none of them is part of another's name."""
    line = [run for run in look.words if anchors.same_line(run.box, match.box)]
    return meaning(match.text).harmless or menu_bars.is_title(line, match.box.centre)


def _neighbours(match: Match, targets: Sequence[Box]) -> list[Box]:
    on_its_line = (target for target in targets if anchors.same_line(target, match.box))
    return [target for target in on_its_line if 0 <= gap(target, match.box)[0] < NEIGHBOUR_GAP * match.box.height]
