"""What the owner may answer when a replay has stopped."""

import re

from nodkey.core.actions import Action, parse_action
from nodkey.core.planner import Question
from nodkey.core.pointing import GESTURES, coordinates

STOPPED = "The routine stopped."
CANNOT_FOLLOW = "A routine cannot follow your note, and goes on as written."
RETRY = "retry"
AGAIN = "again"  # Only for a table's row, which then begins anew.
SKIP = "skip"
DONE = "done"
HAND_OVER = "hand over"


def question(why: str, may_hand_over: bool) -> Question:
    return Question(why, (RETRY, SKIP, DONE, HAND_OVER) if may_hand_over else (RETRY, SKIP, DONE))


def by_hand(answer: str) -> Action | None:
    """The input that an answer such as `click 120 340`, `type Hello` or `press ctrl+s` asks for."""
    for gesture, action in GESTURES.items():
        names = coordinates(gesture)
        if at := re.fullmatch(gesture.lower() + " ([0-9]{1,5})" * len(names), answer):
            return parse_action(action | dict(zip(names, map(int, at.groups()), strict=True)))
    verb, _, rest = answer.partition(" ")
    if verb in ("type", "press"):
        return parse_action({"type": "type", "text": rest} if verb == "type" else {"type": "key", "keys": rest})
    return None
