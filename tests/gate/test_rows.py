"""The approval of a table's remaining rows. The mutation tests call these directly, so they use no fixture."""

from dataclasses import FrozenInstanceError, replace

import pytest

from nodkey.core.actions import Box, Click, Key, Type
from nodkey.core.errors import Forbidden, Invalid
from nodkey.gate import permit
from nodkey.gate.authorise import MOVED, Ask, Refuse, Ticket, authorise
from nodkey.gate.card import Card
from nodkey.gate.claim import Claim, Offer, Place, SeenTarget, TableRow
from nodkey.gate.scopes import RoutineScope, RowsScope, WrittenStep
from nodkey.gate.states import State, Trigger
from nodkey.policy.popups import Popup
from nodkey.policy.verdict import Verdict
from tests.gate.cards import AGENT, FRAME, PHONE, TABLET, TRUST, claim, decision, machine

PAYING = Verdict("ask", "risky", ("Paying", "Confirming"))
PLACES = (Place(3, 0),)


def paying(row=3, values=("Grace", "7"), places=PLACES, label="Pay", asks=None, verdict=PAYING, **fields):
    popup = Popup(Box(0, 0, 9, 9), False, asks, True, ()) if asks else None
    table_row = TableRow(row, values, places)
    target = SeenTarget("now", label)
    return Claim(row, 10 * row, (Click(x=5, y=9),), verdict, target, popup=popup, table_row=table_row, **fields)


def first(values=("Ada", "12"), **fields):
    return paying(2, values, **fields)


def remaining(*approved, count=5):
    return RowsScope(approved or (first(),), 3, count)


def seen(fresh):
    return Offer(fresh, 1, looked=True, same_screen=True)


@pytest.mark.parametrize(
    ("approved", "fresh", "fits"),
    [
        (first(), paying(), True),
        (first(), paying(row=900), True),
        (first(), paying(row=2), False),
        (first(), replace(paying(), table_row=None), False),
        (replace(first(), table_row=None), paying(), False),
        (first(), paying(places=(Place(4, 0),)), False),
        (first(), paying(places=(Place(3, 1),)), False),
        (first(places=()), paying(places=()), False),
        (first(), paying(verdict=replace(PAYING, cautions=("Paying",))), False),
        (first(), paying(unwatched_target=True), False),
        (first(), paying(verdict=replace(PAYING, rules=("Paying",))), True),
        (first(), paying(verdict=replace(PAYING, rules=("Paying", "Deleting"))), False),
        (first(), paying(unforeseen=True), False),
        (first(unforeseen=True), paying(unforeseen=True), True),
        (first(unforeseen=True), paying(), True),
        (first(), paying(label="Pay all"), False),
        (first(label=None), paying(label=None), True),
        (first(label=None), paying(), False),
        (first(label="Pay Ada"), paying(label="Pay Grace"), True),
        (first(label="Pay Ada"), paying(label="Pay Alan"), False),
        (first(), paying(asks="Pay twice?"), False),
        (first(asks="Pay now?"), paying(), False),
        (first(asks="Pay now?"), paying(asks="Pay now?"), True),
        (first(asks="Pay 12 to Ada?"), paying(asks="Pay 7 to Grace?"), True),
        (first(asks="Pay 12 to Ada?"), paying(asks="Pay 70 to Grace?"), False),
        (first(asks="Pay 12 to Ada?"), paying(asks="Pay 12 to Ada?"), False),
        (first(asks="Pay 120 to Adam?"), paying(asks="Pay 120 to Adam?"), True),
        (first(("A", "A B"), asks="Pay A B?"), paying(asks="Pay 7?"), True),
        (first(("", "12"), asks="Pay ( 12 )?"), paying(asks="Pay ( 7 )?"), True),
        (first(("", ""), asks="Pay ( 12 )?"), paying(asks="Pay ( 12 )?"), True),
        (first(("1", "1"), asks="Pay 1 to 1?"), paying(values=("4", "4"), asks="Pay 4 to 4?"), True),
    ],
)
def test_a_row_fits_only_if_its_step_is_the_one_that_was_approved_with_its_own_values(approved, fresh, fits):
    assert remaining(first(places=(Place(9, 0),)), approved).covers(fresh) == fits


def test_a_step_is_known_by_its_place_in_the_file_and_its_line():
    due = RoutineScope((WrittenStep(Type(text="one\ntwo\n"), number=4), WrittenStep(Key(keys="tab"))))

    def places(*actions):
        return due.places_of(replace(claim(), actions=actions))

    assert places(Type(text="one\ntwo\n"), Key(keys="tab")) == ((4, 0), (0, 0))
    assert [places(Type(text=line)) for line in ("one\n", "two\n", "\n")] == [((4, 1),), ((4, 2),), ()]
    assert places(Key(keys="tab"), Key(keys="enter")) == ()
    assert not WrittenStep(Key(keys="tab")).is_done_by(Type(text="\t"), "")


def test_the_record_has_a_steps_row():
    assert paying().evidence()["table_row"] == 3 and "table_row" not in claim().evidence()


def test_a_row_that_met_a_moved_screen_goes_back_to_the_routine_and_trust_is_used_first():
    given = permit.rows(PHONE, remaining())
    assert authorise(Offer(paying(), 1, looked=True), [given], 0) == Refuse("changed", MOVED)
    row = TableRow(3, ("a",), PLACES)
    ordinary = claim(text="from the file", table_row=row)
    both = [permit.rows(PHONE, remaining(ordinary)), TRUST]
    assert [authorise(seen(ordinary), each, 0).permit for each in (both, both[:1])] == [TRUST, both[0]]


def asking(gate, rows, fresh=None):
    gate.ask(shown := Card(seen(fresh or paying()), FRAME, 120, remaining=rows))
    return shown


def approved(rows=None, by=PHONE, scope="rows", gate=None, fresh=None):
    gate = gate or machine()
    gate.decide(decision(asking(gate, rows or remaining(), fresh), scope=scope), by, 0)
    gate.close_step()
    return gate


def goes_unasked(gate, row=4):
    answer = gate.offer(replace(seen(paying(row)), arming=gate.phase.arming), 0)
    went = isinstance(answer, Ticket) and gate.spend(answer, 0)
    gate.close_step()
    return went


def test_the_permit_is_given_only_on_request_and_lasts_for_the_rows_that_were_listed():
    assert not goes_unasked(approved(scope="step")) and not goes_unasked(approved(scope="batch"))
    gate = approved(remaining(first(), first(places=(Place(9, 0),)), count=3))
    assert ("rows", {"by": str(PHONE), "first": 3, "count": 3, "as_steps": [20, 20]}) in gate.notices
    assert gate.phase.rows_permit.name == "Phone (operator 1), for the remaining rows" and not gate.phase.grant
    assert [goes_unasked(gate) for _ in range(7)] == 6 * [True] + [False]


@pytest.mark.parametrize(
    ("rows", "fresh"),
    [(None, paying()), (remaining(count=1), paying()), (remaining(), paying(label="Delete"))],
)
def test_a_card_offers_the_rows_only_if_several_are_left_and_its_own_step_fits(rows, fresh):
    gate = machine()
    shown = asking(gate, rows, fresh)
    assert shown.rows is None and Card(seen(paying()), FRAME, 0, remaining=remaining(count=2)).rows
    with pytest.raises(Invalid, match="does not offer"):
        gate.decide(decision(shown, scope="rows"), PHONE, 0)
    gate.decide(decision(shown, approve=False, scope="rows"), PHONE, 0)
    assert gate.phase.permits == ()


def paused_and_armed_again(gate):
    gate.fire(Trigger.PAUSE)
    gate.fire(Trigger.RESUME)
    gate.arm()


@pytest.mark.parametrize(
    "end",
    [
        paused_and_armed_again,
        lambda gate: gate.hear_note(),
        lambda gate: gate.revoke_grant(TABLET),
        lambda gate: gate.revoke_token(PHONE.id),
    ],
)
def test_it_ends_as_any_permit_does(end):
    gate = approved()
    assert goes_unasked(gate)
    end(gate)
    assert gate.phase.rows_permit is None and not goes_unasked(gate)


def test_it_outlasts_another_card_and_a_new_one_takes_its_place():
    gate = approved(gate=approved(), scope="step", fresh=paying(label="Delete"))
    assert gate.offer(seen(paying(label="Delete")), 0) == Ask() and goes_unasked(gate)
    approved(gate=gate, by=TABLET)
    assert [each.token for each in gate.phase.permits] == [TABLET.id]


def test_revoking_it_cuts_short_a_row_that_is_going_out():
    gate = approved()
    assert gate.spend(gate.offer(seen(paying(4)), 0), 0)
    with pytest.raises(Forbidden):
        gate.revoke_grant(AGENT)
    gate.revoke_grant(PHONE)
    assert gate.phase.state is State.PAUSED


def test_no_value_can_be_edited():
    for value in (remaining(), paying().table_row):
        with pytest.raises(FrozenInstanceError):
            value.anything = 1
