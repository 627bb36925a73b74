"""What a reviewer's opinion does to a verdict. The opinion is a model's, and so can be wrong or misled."""

from dataclasses import replace

from nodkey.policy.verdict import Opinion, Verdict

_RAISED = {
    "consequential": "The reviewer sees a consequence",
    "off the task": "The reviewer finds it off the task",
    "no answer": "The reviewer gave no answer",
}


def weigh(verdict: Verdict, opinion: Opinion) -> Verdict:
    """Anything but "ordinary" needs a card. "Ordinary" lowers nothing: only a permit can act on it."""
    if verdict.ruling == "refuse":
        return verdict
    if opinion.finding == "ordinary":
        vouched = verdict.ruling == "ask" and verdict.may_be_cleared
        return replace(verdict, opinion=opinion, vouched_by=opinion.by if vouched else "")
    rules = (*(verdict.rules if verdict.ruling == "ask" else ()), _RAISED[opinion.finding])
    return replace(verdict, ruling="ask", risk="risky", rules=rules, lesson=None, opinion=opinion)
