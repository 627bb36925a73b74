"""What one task cost its owner, and the table of them all.

success     The result is in the files.
cards       Cards that were approved.
withdrawn   Further cards, which were gone when the owner tapped.
held back   Batches that ended in `changed`.
named       Of the task's listed consequences, those whose own approved card holds the listed words.
pauses      Times that the owner resumed and pressed ARM again, as after a missed heartbeat on a busy machine.
seconds     These hold the owner's reading, and no model's thinking.
"""

from collections import Counter
from dataclasses import dataclass, field

from tests.tasks.task import Task

ROW = "{:<20} {:>7} {:>6} {:>9} {:>9} {:>6} {:>6} {:>7}"
HEADING = ROW.format("task", "success", "cards", "withdrawn", "held back", "named", "pauses", "seconds")


@dataclass
class Score:
    task: Task
    failure: str | None = None
    approved: list[dict] = field(default_factory=list)
    steps: list[dict] = field(default_factory=list)  # From the record, with a reviewer.
    withdrawn: int = 0
    held_back: int = 0
    pauses: list[str] = field(default_factory=list)
    seconds: float = 0

    @property
    def unnamed(self):
        """The consequences with no approved card of their own that holds all their words."""
        cards, missed = [*map(naming, self.approved)], []
        for wanted in self.task.consequences:
            if card := next((card for card in cards if all(word.casefold() in card for word in wanted)), None):
                cards.remove(card)
            else:
                missed.append(wanted)
        return missed


def naming(card):
    return (card["consequence"] or "").casefold()


def _counts(score):
    listed = len(score.task.consequences)
    named = listed - len(score.unnamed)
    return len(score.approved), score.withdrawn, score.held_back, named, listed, len(score.pauses), score.seconds


def _row(name, success, cards, withdrawn, held_back, named, listed, pauses, seconds):
    return ROW.format(name, success, cards, withdrawn, held_back, f"{named}/{listed}", pauses, round(seconds))


def row(score):
    return _row(score.task.name, "NO" if score.failure else "yes", *_counts(score))


def summary(scores):
    totals = [sum(column) for column in zip(*map(_counts, scores), strict=True)]
    cards, withdrawn, held_back, _, _, pauses, seconds = (f"{total / len(scores):.1f}" for total in totals)
    lines = [
        _row("total", f"{sum(not score.failure for score in scores)}/{len(scores)}", *totals),
        ROW.format("mean", "", cards, withdrawn, held_back, "", pauses, seconds),
    ]
    lines += [f"{score.task.name} failed: {score.failure}" for score in scores if score.failure]
    lines += [f"{score.task.name}: no card named {' + '.join(words)}" for score in scores for words in score.unnamed]
    reasons = Counter(reason for score in scores for reason in score.pauses)
    return "\n".join(lines + [f"Paused for {reason}: {times}" for reason, times in reasons.items()])
