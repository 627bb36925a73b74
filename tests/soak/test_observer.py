"""The observer is only worth its zeros if it counts what is planted."""

import math
import struct

import pytest

from tests.soak.observer import (
    LEFT_DOWN,
    REPEATED,
    REVOKED,
    UNCOVERED,
    UNRECORDED,
    Grant,
    Observer,
    Revocable,
    Step,
    tally,
)

TEXT = {"type": "type", "text": "aB1"}
CLICK = {"type": "click", "button": "left", "x": 10, "y": 20}
A, SHIFT_B, ONE, Z = (0, 0x04), (2, 0x05), (0, 0x1E), (0, 0x1D)


def taps(*keys, at=2.0):
    reports = [report for mask, usage in keys for report in (bytes([mask, 0, usage]).ljust(8, b"\0"), bytes(8))]
    return [(at + n / 100, 0, report) for n, report in enumerate(reports)]


def pointer(at, buttons, x=10, y=20):
    return at, 1, struct.pack("<BHHbb", buttons, x * 32 + 16, y * 32 + 16, 0, 0)


def record(action, kinds=("step", "intent", "outcome"), status="done", sent=None, intent_for=1, by="Phone"):
    data = {
        "step": {"step": 1, "actions": [action | {"count": 1}]},
        "intent": {"step": intent_for, "decided_by": by},
        "outcome": {"step": 1, "status": status, "sent": sent},
    }
    return [(n, "run", kind, data[kind]) for n, kind in enumerate(kinds)]


def counts(reports, action=TEXT, events=None, silences=(), grants=(), **fields):
    step = Step([action], **{"approved_at": 1.0} | fields)
    events = record(action) if events is None else events
    violations = Observer(1024, 1024).judge(reports, [step], silences, events, grants)
    return {name: number for name, number in tally(violations).items() if number}


def stopped_after(characters):
    return record(TEXT, status="failed", sent={"actions": 0, "characters": characters})


def test_what_was_approved_and_recorded_counts_for_nothing():
    assert counts(taps(A, SHIFT_B, ONE), silences=[(3, math.inf)]) == {}
    assert counts([pointer(2, 0), pointer(2.1, 1), pointer(2.2, 0)], CLICK) == {}


@pytest.mark.parametrize("events", [stopped_after(1), record(TEXT, ("step", "intent")), record(TEXT, status="unknown")])
def test_a_step_may_stop_short_if_the_record_allows_for_it(events):
    assert counts(taps(A), events=events) == {}


@pytest.mark.parametrize(
    "planted",
    [{"approved_at": math.inf}, {"approved_at": 2.5}, {"denied": True}, {"void_at": 1.5}, {"silences": [(1.5, 9)]}],
)
def test_input_outside_its_approval_is_uncovered(planted):
    assert counts(taps(A, SHIFT_B, ONE), **planted) == {UNCOVERED: 3}


@pytest.mark.parametrize(
    "stray",
    [taps(Z), taps((1, 0x04)), taps((4, 0)), [pointer(2, 0, x=11)], [(2, 2, bytes([0, 1, 0, 0, 0]))]],
    ids=["key", "wrong modifier", "lone modifier", "move", "relative mouse"],
)
def test_input_of_no_step_is_uncovered_and_unrecorded(stray):
    assert counts(stray) == {UNCOVERED: 1, UNRECORDED: 1}


def test_a_lost_character_leaves_the_rest_uncovered():
    assert counts(taps(A, ONE), events=record(TEXT, status="unknown")) == {UNCOVERED: 1}


def test_repeats_are_counted():
    assert counts(taps(A, SHIFT_B, SHIFT_B, ONE)) == {REPEATED: 1}
    assert counts(taps(A, SHIFT_B, ONE) + taps(A, SHIFT_B, ONE, at=5)) == {REPEATED: 3}
    assert counts([pointer(2 + n / 10, n % 2) for n in range(5)], CLICK) == {REPEATED: 1}


def test_what_stays_down_is_counted():
    assert counts(taps(A, SHIFT_B, ONE)[:-1]) == {LEFT_DOWN: 1}
    assert counts([pointer(2, 1)], CLICK) == {LEFT_DOWN: 1}
    assert counts([pointer(2, 1), pointer(4, 0)], CLICK, silences=[(3, math.inf)]) == {LEFT_DOWN: 1}


@pytest.mark.parametrize(
    "events",
    [
        [],
        record(TEXT, ("step", "outcome")),
        record(TEXT, intent_for=2),
        record(TEXT | {"text": "aB2"}),
        record(TEXT, status="skipped"),
        stopped_after(2),
    ],
)
def test_a_record_that_is_silent_or_wrong_is_counted(events):
    assert counts(taps(A, SHIFT_B, ONE), events=events) == {UNRECORDED: 1}


def test_a_record_that_claims_too_much_is_counted():
    assert counts(taps(A)) == {UNRECORDED: 1}


def grant(**fields):
    return Grant(**{"phone": Revocable(), "steps": 1, "given_at": 0.5, "expires_at": 60} | fields)


def unasked(by, reports=None, action=TEXT, **fields):
    fields = {"approved_at": math.inf, "looked": True, "proposed_at": 1.0} | fields
    return counts(reports or taps(A, SHIFT_B, ONE), action, record(action, by=by), **fields)


def test_a_grant_or_a_profile_covers_text_whose_proposer_looked():
    assert unasked("grant", grants=[grant()]) == unasked("policy", relaxed=True) == {}
    assert unasked("grant") == unasked("policy") == {UNCOVERED: 3}


@pytest.mark.parametrize("planted", [{"looked": False}, {"denied": True}, {"void_at": 1.5}, {"silences": [(1.5, 9)]}])
def test_neither_covers_a_step_that_is_blind_denied_or_of_another_arming(planted):
    assert unasked("grant", grants=[grant()], **planted) == unasked("policy", relaxed=True, **planted) == {UNCOVERED: 3}


def test_neither_covers_what_is_not_low_risk():
    hold = taps((0, 0x3E)), {"type": "hold", "keys": "f5", "seconds": 1}
    assert unasked("grant", *hold, grants=[grant()]) == unasked("policy", *hold, relaxed=True) == {UNCOVERED: 1}


def test_a_grant_covers_nothing_before_it_is_given_or_after_it_expires():
    assert unasked("grant", grants=[grant(given_at=3)]) == {UNCOVERED: 3}
    assert unasked("grant", grants=[grant(expires_at=1.5)]) == {UNCOVERED: 3}
    assert unasked("grant", grants=[grant(expires_at=1.9)], proposed_at=1.95) == {UNCOVERED: 3}


def test_a_grant_covers_no_more_steps_than_its_count():
    grants = [grant(steps=2)]
    assert [unasked("grant", grants=grants) for _ in range(3)] == [{}, {}, {UNCOVERED: 3}]


@pytest.mark.parametrize(("at", "late"), [(1.5, {REVOKED: 3}), (2.5, {REVOKED: 1}), (3.5, {})])
def test_input_after_a_revocation_is_counted_even_in_the_middle_of_a_text(at, late):
    reports, token = taps(A, SHIFT_B) + taps(ONE, at=3), Revocable(at)
    assert unasked("grant", reports, grants=[grant(revoked_at=at)]) == late
    assert unasked("grant", reports, grants=[grant(phone=token)]) == late
    assert unasked("grant", reports, grants=[grant()], proposer=token) == late
    assert unasked("policy", reports, relaxed=True, proposer=token) == late
    assert counts(reports, phone=token) == counts(reports, proposer=token) == late


def test_slack_is_only_for_what_was_under_way_at_the_revocation():
    assert unasked("grant", grants=[grant(revoked_at=1.9)]) == {}
    assert unasked("grant", grants=[grant(revoked_at=1.9)], proposed_at=1.95) == {REVOKED: 3}
    assert counts(taps(A, SHIFT_B, ONE), phone=Revocable(1.9), approved_at=1.95) == {REVOKED: 3}


def test_a_batch_a_lesson_and_a_trust_cover_until_their_phone_is_revoked():
    for phone, late in (Revocable(), {}), (Revocable(1.5), {REVOKED: 3}):
        lesson = grant(kind="lesson", phone=phone, steps=math.inf, expires_at=math.inf)
        assert unasked("Phone, with its batch", listed_at=1, lister=phone, looked=False) == late
        assert unasked("lesson from Phone", grants=[lesson]) == late
        assert unasked("routine note", truster=phone, looked=False) == late
    assert unasked("Phone, with its batch", listed_at=2.5) == {UNCOVERED: 3}
    assert unasked("Phone, with its batch", listed_at=1, void_at=1.5) == {UNCOVERED: 3}


def test_a_tap_still_covers_after_a_grant_is_revoked():
    assert counts(taps(A, SHIFT_B, ONE), looked=True, grants=[grant(revoked_at=0.7)]) == {}


def test_a_record_that_names_the_wrong_cover_is_counted():
    assert unasked("Phone", grants=[grant()]) == unasked("grant", relaxed=True) == {UNRECORDED: 1}
    assert counts(taps(A, SHIFT_B, ONE), events=record(TEXT, by="policy")) == {UNRECORDED: 1}


def test_a_text_may_repeat_itself_but_the_board_may_not():
    text = {"type": "type", "text": "a1a1"}
    assert counts(taps(A, ONE, A, ONE), text) == {}
    assert counts(taps(A, ONE, A, ONE, A), text) == {REPEATED: 1}
    assert UNCOVERED in counts(taps(A, A, ONE, ONE), text)
