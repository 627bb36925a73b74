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
    heading = claim.verdict.heading
    told = [
        Line(in_brief(each, claim.label, claim.held), each.text if isinstance(each, Type) and each.text != "\n" else "")
        for each in claim.actions
    ]
    if claim.line:
        told.insert(0, Line("Already on the line:", claim.line))
    if heading.endswith(":") and told[0].text and sum(bool(line.text) for line in told) == 1:
        return [Line(heading, told[0].text), *told[1:]]
    if heading:
        return [Line(heading), *(line for line in told if line.text or line.words not in heading)]
    return [*told[1:], told[0]] if claim.line else told


def title(claims: Sequence[Claim]) -> str:
    """For a card whose main answer covers several steps."""
    if all(RUNNING in claim.verdict.stakes for claim in claims):
        return f"Run these {len(claims)} commands"
    return f"Enter these {len(claims)} lines" if claims[0].verdict.risk == "risky" else f"Do these {len(claims)} steps"


def stakes(claims: Sequence[Claim]) -> list[str]:
    """What is at stake, or else the highest risk. That a step also confirms or saves adds nothing to a deletion."""
    verdicts = [claim.verdict for claim in claims]
    named = [*dict.fromkeys(stake for verdict in verdicts for stake in verdict.stakes)]
    risk = max((verdict.risk for verdict in verdicts), key=[*_RISKS].index)
    return [stake for stake in named if stake not in GUESSES] or named or [_RISKS[risk]]


def remarks(claim: Claim, before: Claim | None = None) -> list[Remark]:
    """What the models say of a step. The lines of one text have the same words, which are given once."""
    opinion = claim.verdict.opinion
    does = tuple(dict.fromkeys(action.does for action in claim.actions if action.does))
    found = [Remark("The planner says", does)] if does else []
    if opinion:
        found.append(Remark(_FINDINGS[opinion.finding], (opinion.sentence,)))
    return [remark for remark in found if not (before and remark in remarks(before))]
