"""What Enter does with a line, which depends on where the keys go."""

from collections.abc import Sequence

from nodkey.core.actions import InputAction
from nodkey.policy import commands
from nodkey.policy.consequences import Consequence
from nodkey.policy.context import StepContext
from nodkey.policy.stakes import GUESSES, RUNNING, SUBMITTING
from nodkey.policy.wording import shortened

LIKE_A_COMMAND = "It reads like a command"
_MAY_RUN = "Enter {}, which may send or run it"


def of_entering(keys: Sequence[InputAction], context: StepContext, is_allowed: bool) -> Consequence | None:
    """With no kinds, it only says what may happen. A rule that allows this Enter outweighs all but a known command."""
    _, lines = context.line.edited(keys, context.layout)
    if not lines:
        return None
    _, sure = context.sure_line.edited(keys, context.layout)
    quoted = ", then ".join(f'"{shortened(line)}"' for line in sure if line.strip())
    focus = context.focus.kind
    as_run = (line.lower() if focus == "terminal" else line for line in {*lines, *sure})  # Windows minds no capitals.
    known = tuple(sorted({kind for line in as_run for kind in commands.consequences_of(line)}))
    if focus == "document" or (is_allowed and not known):
        return None

    def saying(kinds: tuple[str, ...], words: str, noun: str, if_unknown: str) -> Consequence:
        if not quoted:
            return Consequence(kinds, words.format(if_unknown))
        return Consequence(kinds, words.format(quoted), f"{words.format(noun)}:", "\n".join(sure))

    if focus == "terminal":
        return saying((*known, RUNNING), "Run {}", "this command", "whatever stands on the line in the terminal")
    if known and focus in ("field", "search"):  # A launcher runs what is typed into it.
        stake = RUNNING if GUESSES.issuperset(known) else LIKE_A_COMMAND
        return saying((stake,), _MAY_RUN, "this line", "the line")
    if not known and (focus == "search" or (context.popup and context.popup.is_a_dialog)):
        return None  # In a dialog, Enter presses a button, and those can be read.
    if focus == "field":
        return saying((SUBMITTING,), "Submit {}, which may send it", "this text", "the field")
    if not any(map(str.strip, lines)):
        return None
    # Before the text is typed, nothing may tell where it goes. Its Enter then waits for the screen to show that.
    kinds = known or ((SUBMITTING,) if focus == "unclear" else ())
    return saying(kinds, _MAY_RUN, "this line", "the line")
