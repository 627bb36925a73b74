"""What the owner may answer when a replay has stopped."""

import re

from nodkey.core.actions import Action, parse_action
from nodkey.core.errors import Invalid
from nodkey.core.planner import Observation, Proposal, Question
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


def follow_by_hand(seen: Observation, in_place_of: str, asked: Question) -> Proposal | Question:
    """The input that the owner's answer asks for. Otherwise the question again, with what became of the last input."""
    last = "".join(f" Your last input: {each.status}. {each.detail}" for each in seen.outcomes)
    try:
        if action := by_hand(seen.answer or ""):
            return Proposal((action,), f"In place of: {in_place_of}", ("You chose this by hand",))
    except Invalid as error:
        last = f" {error.message}"
    return Question(f"{asked.text}{last}".strip(), asked.choices)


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
