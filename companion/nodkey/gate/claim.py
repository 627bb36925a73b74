"""A claim is all that a card may show of a step. The page, the API and the record show it, and permits cover it."""

from dataclasses import dataclass
from typing import NamedTuple

from nodkey.core.actions import Choose, InputAction, MouseButton, points
from nodkey.core.words import Word
from nodkey.policy.kinds import presses
from nodkey.policy.popups import Popup
from nodkey.policy.verdict import Verdict
from nodkey.scene.names import is_name


@dataclass(frozen=True)
class SeenTarget:
    """A pointer step's target, as one frame shows it."""

    frame: str  # The frame's digest.
    label: str | None
    row: tuple[str, ...] = ()  # The other text at that height. Equal buttons stand in the rows of a list.
    typed: tuple[str, ...] = ()  # What the step's own batch has typed into fields in that row.
    in_sight: bool = True  # Otherwise the label is only what the step expects, on a screen that is yet to come.
    unchanged_since: frozenset[str] = frozenset()  # Earlier frames in which the row has these very pixels.
    unmoved_since: frozenset[str] = frozenset()  # Those in which at least the target itself has.
    row_is_read: bool = True  # False if OCR failed.

    def is_still(self, earlier: "SeenTarget") -> bool:
        if not earlier.in_sight:
            return True  # Only the step's own `expect` spoke of it, and no step goes out with that unmet.
        if not is_name(earlier.label or "", self.label or ""):
            return False
        if earlier.frame in self.unchanged_since:
            return True
        # An icon has only its pixels to be known by, and the words of its row.
        is_known = self.label is not None or (earlier.frame in self.unmoved_since and bool(self.row))
        return is_known and self.row_is_read and earlier.row_is_read and self._reads_as(earlier.row)

    def _reads_as(self, row: tuple[str, ...]) -> bool:
        """Each text that the batch has typed may be new, or stand where a field's hint did."""
        others = (text for text in self.row if not any(is_name(own, text) for own in self.typed))
        remaining = iter(row)
        in_order = all(any(is_name(was, text) for was in remaining) for text in others)
        return in_order and len(row) <= len(self.row)


class Place(NamedTuple):
    """Where an action stands in a routine's file."""

    step: int
    line: int  # Of that step's text.


@dataclass(frozen=True)
class TableRow:
    """The row of a table that a step helps to enter."""

    number: int
    values: tuple[str, ...]
    places: tuple[Place, ...]  # One for each of the step's actions. Empty unless the routine's file holds them all.


@dataclass(frozen=True)
class Claim:
    batch: int  # The batch's number in the run.
    number: int  # The step's number in the run.
    actions: tuple[InputAction, ...] | tuple[Choose]  # Only a listed step can be a choice that is yet to be aimed.
    verdict: Verdict
    target: SeenTarget | None = None  # None for keys.
    held: tuple[MouseButton, ...] = ()  # Buttons that are down as the pointer moves, which makes the move a drag.
    popup: Popup | None = None  # The menu or dialog that the step acts in.
    line: str = ""  # What earlier steps have typed on the line that this one enters.
    unwatched_target: bool = False  # The guard cannot see a change at the very place where the step acts.
    figures: tuple[Word, ...] = ()  # Figures that keep changing, so the guard cannot hold the step to them.
    unforeseen: bool = False  # Something has opened since the last step, and this one does not expect it.
    unmet: str = ""  # How the screen differs from what the step expects, if it does.
    table_row: TableRow | None = None

    @property
    def label(self) -> str | None:
        return self.target.label if self.target else None

    @property
    def row(self) -> tuple[str, ...]:
        return self.target.row if self.target else ()

    @property
    def declared(self) -> frozenset[str | None]:
        """The proposer's sentence on its consequence, unless that is only that a line is run, as every line is."""
        is_grave = any(action.consequence not in (None, "runs") for action in self.actions)
        return frozenset([self.verdict.by_proposer] if is_grave else ())

    @property
    def is_unnamed(self) -> bool:
        """Whether it presses something of which the screen says nothing, so that only a picture can show it."""
        first = self.actions[0]
        return not isinstance(first, Choose) and (presses(first) or bool(self.held)) and self.label is None

    @property
    def takes_a_tick(self) -> bool:
        return self.unwatched_target or bool(self.figures)

    def is_as_listed(self, listed: "Claim") -> bool:
        """Whether this is the step that an earlier card listed, on a screen that still bears that out."""
        if (self.batch, self.number, self.held) != (listed.batch, listed.number, listed.held):
            return False
        return self.actions == self._aimed(listed) and self.still_meets(listed.target)

    def still_meets(self, earlier: SeenTarget | None) -> bool:
        """Whether the target and its row are as they were, and nothing has opened that the step does not expect."""
        if self.unforeseen:
            return False
        return self.target is None or (earlier is not None and self.target.is_still(earlier))

    def evidence(self) -> dict[str, object]:
        """The claim as the API and the record give it."""
        return {
            "step": self.number,
            "actions": [action.model_dump() for action in self.actions],
            "label": self.label,
            "row": self.row,
            "held": self.held,
            "dialog": self.popup.quote if self.popup else None,
            "figures": [{"text": figure.text, "box": figure.box} for figure in self.figures],
            **self.verdict.evidence(),
            **({"table_row": self.table_row.number} if self.table_row else {}),
        }

    def _aimed(self, listed: "Claim") -> tuple[InputAction | Choose, ...]:
        """A listed choice stands for a plain click that expects its label, wherever that turns out to be."""
        first = listed.actions[0]
        place = points(self.actions[0])
        return (first.at(place[0]),) if isinstance(first, Choose) and place else listed.actions


@dataclass(frozen=True)
class Offer:
    """A fresh claim, with what its proposer knew. None of that can approve anything."""

    claim: Claim
    arming: int  # An offer is valid only in the arming in which it was made.
    looked: bool = False  # The proposer has seen the whole screen.
    same_screen: bool = False  # The screen is still the one that the proposer saw.
    aimed_at: SeenTarget | None = None  # The target, on the screen that the proposer saw.
    unread_note: bool = False  # The owner has sent a note that the proposer has not read.
    has_strayed: bool = False  # An earlier step of the run went back to the proposer as off the task.
    rechecks: bool = False  # The proposer has checks of its own, and wants the step back if something opened.

    @property
    def is_as_proposed(self) -> bool:
        return self.same_screen or self.claim.still_meets(self.aimed_at)
