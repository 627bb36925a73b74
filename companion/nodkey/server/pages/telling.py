"""Steps as the page tells them: in the owner's words, with coordinates and counts left to the details."""

from collections.abc import Sequence
from typing import NamedTuple

from nodkey.core.actions import Type
from nodkey.gate.claim import Claim
from nodkey.policy.stakes import GUESSES, RUNNING
from nodkey.policy.wording import in_brief

_RISKS = {"low": "Low risk", "unknown": "Effect unknown", "risky": "Needs a close look"}
_FINDINGS = {
    "ordinary": "The reviewer finds it ordinary",
    "consequential": "The reviewer warns",
    "off the task": "The reviewer finds it off the task",
    "no answer": "The reviewer gave no answer",
}


class Line(NamedTuple):
    words: str
    text: str = ""  # Shown exactly, after the words.


class Remark(NamedTuple):
    """A model's own words, which no model can make look like Nodkey's or another's."""

    speaker: str
    quotes: tuple[str, ...]


def lines(claim: Claim) -> list[Line]:
    """Every action of the step. The first line says what will happen."""
    heading, whole_line = claim.verdict.heading, claim.verdict.line
    told = [
        Line(in_brief(each, claim.label, claim.held), each.text if isinstance(each, Type) and each.text != "\n" else "")
        for each in claim.actions
    ]
    if whole_line and told[0].text.removesuffix("\n") == whole_line:  # It is typed just as it will stand.
        return [Line(heading, told[0].text), *told[1:]]
    if claim.line and not whole_line:
        told.append(Line("Already on the line:", claim.line))
    if not heading:
        return told
    first = told[0]
    # No other action is left out, whatever words the heading happens to hold.
    is_the_heading = heading.startswith(first.words) if len(claim.actions) == 1 else heading == first.words
    return [Line(heading, whole_line), *(told[1:] if is_the_heading and not first.text else told)]


def title(claims: Sequence[Claim]) -> str:
    """For a card whose main answer covers several steps."""
    if all(RUNNING in claim.verdict.stakes for claim in claims):
        return f"Run these {len(claims)} commands"
    return f"Enter these {len(claims)} lines" if claims[0].verdict.risk == "risky" else f"Do these {len(claims)} steps"


def time_left(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours:
        return f"about {hours} h {minutes} min left"
    return f"about {minutes} min left" if minutes else "under a minute left"


def grave_stakes(claims: Sequence[Claim]) -> list[str]:
    return [*dict.fromkeys(stake for claim in claims for stake in claim.verdict.stakes if stake not in GUESSES)]


def stakes(claims: Sequence[Claim]) -> list[str]:
    """What is at stake, or else the highest risk. That a step also confirms or saves adds nothing to a deletion."""
    named = [*dict.fromkeys(stake for claim in claims for stake in claim.verdict.stakes)]
    risk = max((claim.verdict.risk for claim in claims), key=[*_RISKS].index)
    return grave_stakes(claims) or named or [_RISKS[risk]]


def remarks(claim: Claim, before: Claim | None = None) -> list[Remark]:
    """What the models say of a step. The lines of one text have the same words, which are given once."""
    opinion = claim.verdict.opinion
    does = tuple(dict.fromkeys(action.does for action in claim.actions if action.does))
    found = [Remark("The planner says", does)] if does else []
    if opinion:
        found.append(Remark(_FINDINGS[opinion.finding], (opinion.sentence,)))
    return [remark for remark in found if not (before and remark in remarks(before))]
