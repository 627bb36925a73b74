"""In any order of events, no step is spent without a permit that was shown, is current, and is unspent.

The owner keeps books of her own, from what she did and saw. They never read the machine's state.
"""

import itertools
import random
from collections import Counter
from contextlib import suppress

import pytest

from nodkey.core.errors import NodkeyError
from nodkey.gate import halts
from nodkey.gate.authorise import TICKET_LASTS_SECONDS, Ask, Ticket
from nodkey.gate.machine import Interrupted, Machine
from nodkey.gate.permit import BATCH_LASTS_SECONDS
from nodkey.gate.states import Trigger
from tests.gate.cards import AGENT, LESSON, PHONE, PROFILE, TABLET, TRUST, VERDICTS, card, decision, listed, machine

REFUSALS = (NodkeyError, Interrupted)


class World:
    def __init__(self):
        self.gate = machine()
        self.now, self.arming, self.armed, self.stopped = 0, 1, True, False
        self.steps = self.notes = self.notes_read = 0
        self.cards, self.tickets = [], []  # Every one there ever was: the loop may try any of them.
        self.planned_after = {}  # For each card, the notes that its proposer had read.
        self.showing = None
        self.taps = {}  # The cards that are approved and unspent: by whom, and when.
        self.grant = None  # [by whom, steps left, end, whether it names the reviewer]
        self.listed = {}  # For each step that "Approve all" covers: its text, whose tap, and the end.
        self.lasting = {"lesson": LESSON, "trust": TRUST}
        self.spent, self.going_out = set(), None
        self.covers = Counter()

    def offer(self, kind="low", text="a", as_shown=True):
        number = self.steps + 1
        fields = {"text": text, "number": number, "unforeseen": not as_shown}
        plan, unread = listed("a", "b", after=number), self.notes_read != self.notes
        self.cards.append(new := card(kind, self.arming, self.now, plan=plan, unread_note=unread, **fields))
        answer = self.gate.offer(new.offer, self.now)
        self.steps, self.planned_after[number] = number, self.notes_read
        if isinstance(answer, Ticket):
            self.tickets.append(answer)
        elif isinstance(answer, Ask):
            self.gate.ask(new)
            self.showing, self.listed = new, {}

    def decide(self, approve=True, by=PHONE, age=1, grant=None, scope="step"):
        if len(self.cards) < age:
            return
        self.gate.decide(decision(tapped := self.cards[-age], approve, grant, scope=scope), by, self.now)
        assert tapped is self.showing and self.now < tapped.expires and by is not AGENT
        self.showing = None
        if approve:
            self.taps[tapped.claim.number] = (by.id, self.now)
        if approve and scope == "batch":
            ends = self.now + BATCH_LASTS_SECONDS
            self.listed = {tapped.claim.number + later: (text, by.id, ends) for later, text in enumerate("ab", 1)}
        if grant:
            self.grant = [by.id, grant["steps"], self.now + 60 * grant["minutes"], grant.get("reviewer")]
        if isinstance(self.gate.phase.step, Ticket):
            self.tickets.append(self.gate.phase.step)

    def send(self, age=1):
        if len(self.tickets) < age or not self.gate.spend(self.tickets[-age], self.now):
            return
        offer = self.tickets[-age].offer
        assert self.armed and offer.arming == self.arming and offer.claim.number not in self.spent
        assert not self.going_out and offer.claim.verdict.ruling != "refuse"
        self.spent.add(offer.claim.number)
        self.going_out = self._cover_of(offer.claim)
        self.covers[self.going_out[0]] += 1

    def _cover_of(self, claim):
        verdict, text = claim.verdict, claim.actions[0].text
        if claim.number in self.taps:
            token, at = self.taps.pop(claim.number)
            assert self.now < at + TICKET_LASTS_SECONDS
            return "tap", token
        if verdict.risk == "risky":
            assert verdict.vouched_by and self.planned_after[claim.number] == self.notes
            return self._granted(verdict)
        listed_text, token, ends = self.listed.get(claim.number, (None, None, 0))
        if listed_text == text and self.now < ends and not claim.unforeseen:
            return "batch", token
        assert self.planned_after[claim.number] == self.notes
        if verdict.lesson and "lesson" in self.lasting:
            return "lesson", PHONE.id
        if verdict.ruling == "allow":
            return "profile", None
        if text == "from the file" and "trust" in self.lasting:
            return "trust", PHONE.id
        return self._granted(verdict)

    def _granted(self, verdict):
        assert self.grant and self.grant[1] > 0 and self.now < self.grant[2]
        assert verdict.risk == "low" or (self.grant[3] and verdict.vouched_by)
        self.grant[1] -= 1
        return "grant", self.grant[0]

    def undo(self, kind):
        self.lasting.pop(kind, None)
        self.gate.set_lasting([PROFILE, *self.lasting.values()])
        self._cut_if(self.going_out and self.going_out[0] == kind)

    def close(self):
        self.gate.close_step()
        self.showing, self.going_out, self.taps = None, None, {}

    def withdraw(self):
        self.gate.withdraw()
        self.showing = None

    def revoke_grant(self):
        self.gate.revoke_grant(TABLET)
        self.grant = None
        self._cut_if(self.going_out and self.going_out[0] == "grant")

    def revoke_token(self, token=PHONE.id):
        self.gate.revoke_token(token)
        self.grant = None if self.grant and self.grant[0] == token else self.grant
        self.taps = {number: tap for number, tap in self.taps.items() if tap[0] != token}
        self.listed = {number: each for number, each in self.listed.items() if each[1] != token}
        self.lasting = {} if token == PHONE.id else self.lasting
        self._cut_if(self.going_out and self.going_out[1] == token)

    def _cut_if(self, its_cover_ended):
        if its_cover_ended:
            self._disarmed()

    def note(self):
        self.gate.hear_note()
        self.notes, self.listed = self.notes + 1, {}

    def read_notes(self):
        self.notes_read = self.notes

    def pause(self):
        self.gate.fire(Trigger.PAUSE)
        self._disarmed()

    def stop(self):
        self.gate.halt(halts.STOP_BUTTON)
        self.stopped = True
        self._disarmed()

    def rearm(self):
        self.gate.fire(Trigger.RESUME)
        self.gate.arm()
        assert not self.stopped
        self.armed, self.arming = True, self.arming + 1

    def skip(self, seconds=61):
        self.now += seconds

    def tick(self):
        self.gate.tick(self.now)
        self._cut_if(self.showing and self.now >= self.showing.expires)

    def _disarmed(self):
        self.armed, self.showing, self.going_out, self.grant, self.taps = False, None, None, None, {}
        self.listed = {}

    def play(self, moves):
        for name, *arguments in moves:
            with suppress(*REFUSALS):
                getattr(self, name)(*arguments)
            assert self.gate.phase.arming == (self.arming if self.armed else None)
        return self.covers


GRANT = ("decide", True, PHONE, 1, {"steps": 2, "minutes": 1})
ALL = ("decide", True, PHONE, 1, None, "batch")
EVENTS = [("decide",), ("decide", False), ("withdraw",), ("revoke_grant",), ("revoke_token",), ("note",)]
EVENTS += [("pause",), ("rearm",), ("stop",), ("skip",), ("send",)]
UNDER_A_GRANT = [("offer",), GRANT, ("send",), ("close",)]
STARTS = {"tap": [("offer", "risky")], "grant": [*UNDER_A_GRANT, ("offer",)], "profile": [("offer", "allowed")]}
STARTS["batch"] = [("offer", "risky"), ALL, ("send",), ("close",), ("offer", "unknown")]
STARTS |= {"lesson": [("offer", "taught")], "trust": [("offer", "unknown", "from the file")]}
EVENTS += [("undo", "lesson"), ("undo", "trust")]
OFTEN = [("offer",), ("decide",), GRANT, ALL, ("send",), ("close",), ("rearm",), ("read_notes",)]
RARELY = [*EVENTS, *(("offer", kind) for kind in VERDICTS), ("tick",), ("skip", 10), ("send", 2), ("revoke_token", 2)]
RARELY += [("offer", "unknown", "b"), ("offer", "unknown", "a", False), ("skip", 600)]
RARELY += 2 * (STARTS["lesson"] + STARTS["trust"])
RARELY += [("decide", True, PHONE, 1, {"steps": 2, "minutes": 1, "reviewer": True})]
RARELY += [("decide", True, TABLET), ("decide", True, AGENT), ("decide", True, PHONE, 2)]


def every_order(cover):
    orders = itertools.product(EVENTS, repeat=3)
    return sum((World().play([*STARTS[cover], *order, ("send",)]) for order in orders), Counter())


@pytest.mark.parametrize("cover", STARTS)
def test_every_order_of_three_events_before_the_send(cover):
    assert every_order(cover)[cover] > 100


def test_long_seeded_histories():
    pick = random.Random(1)
    covers = sum((World().play(pick.choices(6 * OFTEN + RARELY, k=120)) for _ in range(1000)), Counter())
    assert min(covers[cover] for cover in STARTS) > 20


@pytest.mark.parametrize("method", ["_revoke", "hear_note", "withdraw"])
def test_the_books_catch_a_machine_that_forgets(monkeypatch, method):
    monkeypatch.setattr(Machine, method, lambda *_: None)
    with pytest.raises(AssertionError):
        [*map(every_order, STARTS)]
