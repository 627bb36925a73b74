"""In any order of events, no step is spent without a cover that was shown, is current, and is unspent.

The owner keeps books of her own, from what she did and saw. They never read the machine's state.
"""

import itertools
import random
from collections import Counter
from contextlib import suppress

import pytest

from nodkey.errors import NodkeyError
from nodkey.gate import halts
from nodkey.gate.cover import Approval
from nodkey.gate.machine import APPROVAL_LASTS_SECONDS, BATCH_LASTS_SECONDS, Interrupted, Machine, NotDone
from nodkey.gate.states import Event
from tests.gate.cards import AGENT, PHONE, TABLET, VERDICTS, card, decision, listed, machine

REFUSALS = (NodkeyError, NotDone, Interrupted)


class World:
    def __init__(self):
        self.gate, _ = machine()
        self.now, self.arming, self.armed, self.stopped = 0, 1, True, False
        self.notes = self.notes_read = 0
        self.cards, self.approvals = [], []  # Every one there ever was: the loop may try any of them.
        self.planned_after = {}  # For each card, the notes that its proposer had read.
        self.showing = None
        self.taps = {}  # The cards that are approved and unspent: by whom, and when.
        self.grant = None  # [by whom, steps left, end, whether it names the reviewer]
        self.batch = None  # [by whom, the texts that are left, end]
        self.listed = {}  # The cards that came, as shown, in their turn in a batch: whose, and after how many notes.
        self.spent, self.going_out = set(), None
        self.covers = Counter()

    def offer(self, kind="low", text="a", as_shown=True):
        self.cards.append(new := card(kind, self.arming, self.now, text=text, plan=listed("a", "b")))
        self.planned_after[new.nonce] = self.notes_read
        approval = self.gate.pass_listed(new, as_shown, self.now)
        batch, self.batch = self.batch, None
        if batch and batch[1][:1] == [text] and as_shown and VERDICTS[kind].risk != "risky" and self.now < batch[2]:
            self.listed[new.nonce], self.batch = (batch[0], self.notes), [batch[0], batch[1][1:], batch[2]]
        if approval := approval or self.gate.pass_unasked(new, self.notes_read, self.now):
            self.approvals.append(approval)
        else:
            self.gate.ask(new)
            self.showing = new

    def decide(self, approve=True, by=PHONE, age=1, grant=None, scope="step"):
        if len(self.cards) < age:
            return
        self.gate.decide(decision(tapped := self.cards[-age], approve, grant, scope=scope), by, self.now)
        assert tapped is self.showing and self.now < tapped.expires and by is not AGENT
        self.showing = None
        if approve:
            self.taps[tapped.nonce] = (by.id, self.now)
        if approve and scope == "batch":
            self.batch = [by.id, ["a", "b"], self.now + BATCH_LASTS_SECONDS]
        if grant:
            self.grant = [by.id, grant["steps"], self.now + 60 * grant["minutes"], grant.get("reviewer")]
        if isinstance(self.gate.step, Approval):
            self.approvals.append(self.gate.step)

    def send(self, age=1):
        if len(self.approvals) < age:
            return
        sent = self.approvals[-age].card
        assert self.gate.spend(self.approvals[-age], self.now) is sent.step
        assert self.armed and sent.arming == self.arming and sent.nonce not in self.spent and not self.going_out
        self.spent.add(sent.nonce)
        if sent.nonce in self.taps:
            token, at = self.taps.pop(sent.nonce)
            assert self.now < at + APPROVAL_LASTS_SECONDS and sent.step.verdict.ruling != "refuse"
            self.going_out = ("tap", token)
        elif sent.nonce in self.listed:
            token, notes = self.listed.pop(sent.nonce)
            assert notes == self.notes
            self.going_out = ("batch", token)
        else:
            assert self.planned_after[sent.nonce] == self.notes
            verdict = sent.step.verdict
            allowed = ("lesson", verdict.teacher.token) if verdict.teacher else ("policy", None)
            self.going_out = allowed if verdict.ruling == "allow" else self._spend_grant(sent)
        self.covers[self.going_out[0]] += 1

    def _spend_grant(self, sent):
        assert self.grant and self.grant[1] > 0 and self.now < self.grant[2]
        verdict = sent.step.verdict
        assert verdict.risk == "low" or (self.grant[3] and verdict.risk == "unknown" and verdict.vouched_by)
        self.grant[1] -= 1
        return "grant", self.grant[0]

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
        self.taps = {nonce: tap for nonce, tap in self.taps.items() if tap[0] != token}
        self.listed = {nonce: each for nonce, each in self.listed.items() if each[0] != token}
        self.batch = None if self.batch and self.batch[0] == token else self.batch
        self._cut_if(self.going_out and self.going_out[1] == token)

    def _cut_if(self, its_cover_ended):
        if its_cover_ended:
            self._disarmed()

    def note(self):
        self.gate.hear_note()
        self.notes, self.batch = self.notes + 1, None

    def read_notes(self):
        self.notes_read = self.notes

    def pause(self):
        self.gate.fire(Event.PAUSE)
        self._disarmed()

    def stop(self):
        self.gate.halt(halts.STOP_BUTTON)
        self.stopped = True
        self._disarmed()

    def rearm(self):
        self.gate.fire(Event.RESUME)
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
        self.batch = None

    def play(self, moves):
        for name, *arguments in moves:
            with suppress(*REFUSALS):
                getattr(self, name)(*arguments)
            assert self.gate.arming == (self.arming if self.armed else None)
        return self.covers


GRANT = ("decide", True, PHONE, 1, {"steps": 2, "minutes": 1})
ALL = ("decide", True, PHONE, 1, None, "batch")
EVENTS = [("decide",), ("decide", False), ("withdraw",), ("revoke_grant",), ("revoke_token",), ("note",)]
EVENTS += [("pause",), ("rearm",), ("stop",), ("skip",), ("send",)]
UNDER_A_GRANT = [("offer",), GRANT, ("send",), ("close",)]
STARTS = {"tap": [("offer", "risky")], "grant": [*UNDER_A_GRANT, ("offer",)], "policy": [("offer", "allowed")]}
STARTS["batch"] = [("offer", "risky"), ALL, ("send",), ("close",), ("offer", "unknown")]
OFTEN = [("offer",), ("decide",), GRANT, ALL, ("send",), ("close",), ("rearm",), ("read_notes",)]
RARELY = [*EVENTS, *(("offer", kind) for kind in VERDICTS), ("tick",), ("skip", 10), ("send", 2), ("revoke_token", 2)]
RARELY += [("offer", "unknown", "b"), ("offer", "unknown", "a", False), ("skip", 600)]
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


@pytest.mark.parametrize("method", ["_take_back", "hear_note", "withdraw"])
def test_the_books_catch_a_machine_that_forgets(monkeypatch, method):
    monkeypatch.setattr(Machine, method, lambda *_: None)
    with pytest.raises(AssertionError):
        [*map(every_order, STARTS)]
