"""Finds what a step may bring about, by mouse or by key, and says it in one sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from nodkey.core.actions import Click, Hold, InputAction, Key, Secret
from nodkey.core.plain import plain
from nodkey.keyboard import chord_parts
from nodkey.policy.context import StepContext
from nodkey.policy.kinds import text_of
from nodkey.policy.popups import Popup, with_consequences
from nodkey.policy.stakes import DECLARED, DELETING, SAVING, SENDING
from nodkey.policy.wording import describe, in_brief, shortened

_VERBS = {SAVING: "Save", DELETING: "Delete", SENDING: "Send"}


class Consequence(NamedTuple):
    kinds: tuple[str, ...]
    sentence: str
    heading: str = ""  # For a card, which shows the dialog and the line by themselves. By default, the sentence.
    line: str = ""  # The text that the sentence quotes, whole, and after any corrections.


REPLACING_EVERYTHING = Consequence(
    (DELETING,), "Erase all that was selected, if it still is", "Erase all that is selected"
)


def as_declared(declared: Sequence[InputAction]) -> str | None:
    """The proposer's own words. Of a line and its Enter, the last to say what it does has them."""
    action = max(reversed(declared), key=lambda each: bool(each.does), default=None)
    if action is None or action.consequence is None:
        return None
    warning = f"The planner warns of {DECLARED[action.consequence].lower()}"
    return f"{warning}: “{plain(action.does)}”" if action.does else warning


def of_pointer(
    action: InputAction, label: str | None, kinds: Sequence[str], popup: Popup | None, held: Sequence[str]
) -> Consequence:
    """A dialog's own buttons do not say what they agree to, so its text is named too."""
    words = f'Click "{label}"' if label and isinstance(action, Click) else describe(action, label)
    if popup and popup.asks:
        sentence = f'Confirm "{popup.quote}" with "{label}"' if label else f'Confirm "{popup.quote}"'
        return Consequence(
            (*kinds, *popup.stakes), sentence, f"{in_brief(action, label, held)} to answer “{popup.quote}”"
        )
    if popup and not popup.is_menu and popup.quote != label:
        words += f' in "{popup.quote}"'
    return Consequence(tuple(kinds), words, in_brief(action, label, held))


def of_choosing(actions: Sequence[InputAction], context: StepContext) -> Consequence | None:
    """What these keys may choose in an open menu or dialog, or press in a form."""
    typed = "".join(text_of(action, context.layout) for action in actions)
    popup = context.popup
    chords = [chord_parts(action.keys) for action in actions if isinstance(action, Key | Hold)]
    access_keys = [keys[0] for modifiers, keys in chords if "alt" in modifiers and keys and len(keys[0]) == 1]
    enters = "\n" in typed or any("enter" in keys for _, keys in chords)
    letters = "" if context.takes_text else typed.replace("\t", "")
    if popup is None:
        return _choosing("Enter", with_consequences(context.form)) if enters else None
    if popup.asks and (enters or access_keys or letters):
        kinds = [kind for each in popup.choices_with_consequences().values() for kind in each]
        return Consequence((*popup.stakes, *kinds), f'Confirm "{popup.quote}"', f"Confirm “{popup.quote}”")
    if enters or letters.startswith(" "):
        return _choosing("Enter" if enters else "Space", popup.choices_with_consequences())
    if access_keys:
        letter = access_keys[0]
    elif letters and popup.is_menu:
        letter = letters[0]
    else:
        return None
    return _choosing(letter.upper(), popup.choices_with_consequences(letter))


def of_keys(actions: Sequence[InputAction], kinds: tuple[str, ...], context: StepContext) -> Consequence:
    """`kinds` are those that rules and shortcuts have found in these keys."""
    enters = context.enters_a_line(actions)
    if secret := next((action for action in actions if isinstance(action, Secret)), None):
        return Consequence(kinds, f"{describe(secret)}, and press Enter" if enters else describe(secret))
    line, entered = context.sure_line.edited(actions, context.layout)
    if any(entered):
        quoted = shortened("; ".join(filter(None, entered)))
        return Consequence(kinds, f'Type "{quoted}", and press Enter', "Enter this text:", "\n".join(entered))
    if line != context.sure_line and line.text:
        return Consequence(kinds, f'Type "{shortened(line.text)}"', "Type this text:", line.text)
    verb = _VERBS.get(kinds[0]) if kinds else None
    words = describe(actions[-1])
    sentence = f"{verb}: {words[0].lower()}{words[1:]}" if verb else words
    return Consequence(kinds, sentence, in_brief(actions[-1]))


def _choosing(key: str, choices: dict[str, tuple[str, ...]]) -> Consequence | None:
    kinds = (kind for each in choices.values() for kind in each)
    sentence, heading = (
        f"Press {key}, which may choose {shortened(' or '.join(map(quoted.format, choices)))}"
        for quoted in ('"{}"', "“{}”")
    )
    return Consequence(tuple(kinds), sentence, heading) if choices else None
