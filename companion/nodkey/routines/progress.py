"""How much of a step went out before it was cut short. The record and the outcome say so only in words."""

import re

from nodkey.actions import Action, Type
from nodkey.errors import Invalid
from nodkey.planner import Outcome

_EARLIER_LINES = re.compile(r"The first (\d+) characters were typed")
_SENT = re.compile(r"Stopped after sending (?:([\d,]+) of the [\d,]+ characters|(none)|part)")
_ACTION = re.compile(r"(?:this step's|before) action (\d+)")


def cause(outcome: Outcome) -> str:
    """The status. A text of several lines counts as failed whatever stopped a later one."""
    later = re.match(rf"{_EARLIER_LINES.pattern}\. The next line: (\w+)", outcome.detail)
    return later[2] if later and outcome.status == "failed" else outcome.status


def characters(detail: str) -> int | None:
    """Of one action that failed: how many of its characters were typed, or None if that is not known."""
    earlier, sent = _EARLIER_LINES.match(detail), _SENT.search(detail)
    if (sent and not (sent[1] or sent[2])) or not (earlier or sent):
        return None
    return int(earlier[1] if earlier else 0) + int((sent[1] or "0").replace(",", "") if sent else 0)


def sent(actions: tuple[Action, ...], status: str, detail: str) -> tuple[Action, ...]:
    """Of a recorded step: the actions as far as they reached the computer."""
    if status not in ("failed", "unknown"):
        return actions if status == "done" else ()
    index = int(named[1]) - 1 if (named := _ACTION.search(detail)) else 0
    count = 0 if detail.startswith("Stopped before") else characters(detail)
    if status == "unknown" or count is None:
        raise Invalid("it was cut short, and nobody knows how much of it arrived. Do the task again, and save that.")
    cut = actions[index]
    return (*actions[:index], Type(text=cut.text[:count])) if count and isinstance(cut, Type) else actions[:index]
