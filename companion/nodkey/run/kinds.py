"""What differs between kinds of run. The record and the API know a kind by its planner's name."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Kind:
    takes_batches: bool = False  # From the API or the page, and not from a planner of its own.
    for_agents: bool = False  # An outside agent may see the screen and propose, and holds a lease.
    by_hand: bool = False  # The operator proposes, with or without a picture or a calibration.
    agents_may_start: bool = False
    follows_notes: bool = False
    recordable: bool = True  # As a routine.
    usual_answer: str = ""


MODEL = Kind(agents_may_start=True, follows_notes=True)
EXTERNAL = Kind(takes_batches=True, for_agents=True, agents_may_start=True, follows_notes=True)
MANUAL = Kind(takes_batches=True, by_hand=True)
ROUTINE = Kind()
CALIBRATION = Kind(recordable=False, usual_answer="Ready")

_NAMED = {"external": EXTERNAL, "manual": MANUAL, "routine": ROUTINE, "calibration": CALIBRATION}


def kind_of(planner: str) -> Kind:
    return _NAMED.get(planner, MODEL)
