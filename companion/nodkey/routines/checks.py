"""Whether the screen around a step is the one that the step was meant for."""

from collections.abc import Mapping, Sequence

from nodkey.core.actions import Box, Point
from nodkey.policy.wording import LONGEST_QUOTE
from nodkey.routines import anchors, tones
from nodkey.routines.anchors import NotOnScreen
from nodkey.routines.dialogs import Dialog, popup
from nodkey.routines.look import Look
from nodkey.routines.places import FoundTarget
from nodkey.routines.tones import Tone
from nodkey.scene import likeness
from nodkey.scene.pointer import reach
from nodkey.screen import shapes

UNANNOUNCED = "A window or dialog is open that the routine does not mention. Check where the keys will go."
MAY_BE_BLOCKED = "A notice may be open that the routine does not mention. Check that it is not in the way."


class ScreenDiffers(NotOnScreen):
    code = "screen_differs"


def check_as_recorded(look: Look, sees: Mapping[str, Tone], allows: Sequence[str], anchor: str) -> list[str]:
    """Raises if the screen differs, and returns any doubts. Keys have no `anchor`, and need their window in front."""
    for box in intruders(look, [*sees]):
        if not (any(_says(look, box, text) for text in allows) or _is_a_menu_with(look, box, anchor)):
            raise unexpected(look, box)
    found = {text: _places(look, text) for text in sees}
    if missing := next((text for text in sees if not found[text]), None):
        raise ScreenDiffers(f'"{missing}" was on the screen when this was recorded, and is not now.')
    weak = [text for text in sees if _is_weak(look, [each.box for each in found[text]], sees[text], bool(anchor))]
    # In a dark theme a title also dims when its window is merely behind, which is no matter to a click.
    veiled = 2 * len(weak) >= len(sees) and all(
        tones.is_dimmed(tones.tone(look.luma, m.box)) for m in look.find(anchor)
    )
    if weak and (veiled or not anchor):
        raise ScreenDiffers(f'"{weak[0]}" looks different: its window is dimmed, or is not in front.')
    return [doubt for text in sees for doubt in found[text][0].doubts]


def intruders(look: Look, landmarks: Sequence[str]) -> list[Box]:
    """The dialogs, and whatever has just opened, that these landmarks do not speak for."""

    def held(box: Box) -> list[bool]:
        return [any(box.contains(each.box.centre) for each in _places(look, text)) for text in landmarks]

    found = [dialog.box for dialog in look.dialogs if not (landmarks and all(held(dialog.box)))]
    if look.opened and landmarks and not any(held(look.opened)):
        found.append(look.opened)
    return found


def doubts_of_unannounced(dialogs: Sequence[Dialog], new: Sequence[Box], target: Point | None, keys: bool) -> list[str]:
    """Keys may be meant for what is `new`, and lines above a button may be part of the page. The owner can tell."""
    if keys and new:
        return [UNANNOUNCED]
    acts_in_one = target and any(dialog.box.contains(target) for dialog in dialogs)
    return [] if acts_in_one or all(dialog.has_a_field for dialog in dialogs) else [MAY_BE_BLOCKED]


def unexpected(look: Look, box: Box) -> ScreenDiffers:
    read = popup(box, look.luma, look.lines)
    quote = read.quote if read and read.quote else anchors.joined(look.within(box)[0]).text
    message = f'A window or dialog is open that the routine does not expect: "{quote[:LONGEST_QUOTE]}".'
    return ScreenDiffers(message, code="unexpected_dialog")


def _is_weak(look: Look, places: Sequence[Box], recorded: Tone, clicks: bool) -> bool:
    """A title's words may stand elsewhere too. It is the highest of them, but for a task bar at the screen's edge."""
    is_weak = tones.is_dimmed if clicks else tones.has_faded
    now = {box: tones.tone(look.luma, box) for box in places}
    edge = reach(look.scene.frame)
    inner = [box for box in places if edge < box.centre[1] < look.whole.height - edge]
    if any(abs(now[box][0] - recorded[0]) <= shapes.GROUND and not is_weak(now[box], recorded) for box in inner):
        return False  # It stands as it did, whatever its twins do.
    title = min((box.y for box in inner), default=look.whole.height)
    return any(is_weak(now[box], recorded) for box in places if box.y <= title)


def _places(look: Look, text: str) -> list[FoundTarget]:
    wrapped = (look.within(box) for box in look.certain_dialogs if _says(look, box, text))
    if found := look.find(text) or [match for rows in wrapped for match in anchors.matches(rows, text.split()[0])]:
        return [FoundTarget(match.box) for match in found]
    # In a dialog, one letter may tell one file from another.
    misread = look.alike(text, likeness.looks_the_same if look.certain_dialogs else likeness.may_be_misread)
    return [FoundTarget(span.box, (likeness.in_doubt(text, span.text),)) for span in misread]


def _is_a_menu_with(look: Look, box: Box, item: str) -> bool:
    """The recorder may not have seen the menu open that a step chooses from."""
    read = popup(box, look.luma, look.lines)
    return bool(
        item and read and read.is_menu and any(each.alone and box.contains(each.box.centre) for each in look.find(item))
    )


def _says(look: Look, box: Box, text: str) -> bool:
    """A message may wrap at another word each time."""
    return bool(anchors.matches([[word for line in look.within(box) for word in line]], text))
