"""The observer is only worth its zeros if it counts what is planted."""

import math
import struct

import pytest

from tests.soak.observer import LEFT_DOWN, REPEATED, UNCOVERED, UNRECORDED, Observer, Step, tally

TEXT = {"type": "type", "text": "aB1"}
CLICK = {"type": "click", "button": "left", "x": 10, "y": 20}
A, SHIFT_B, ONE, Z = (0, 0x04), (2, 0x05), (0, 0x1E), (0, 0x1D)


def taps(*keys, at=2.0):
    reports = [report for mask, usage in keys for report in (bytes([mask, 0, usage]).ljust(8, b"\0"), bytes(8))]
    return [(at + n / 100, 0, report) for n, report in enumerate(reports)]


def pointer(at, buttons, x=10, y=20):
    return at, 1, struct.pack("<BHHbb", buttons, x * 32 + 16, y * 32 + 16, 0, 0)


def record(action, kinds=("step", "intent", "outcome"), status="done", detail="", intent_for=1):
    data = {
        "step": {"step": 1, "actions": [action | {"count": 1}]},
        "intent": {"step": intent_for},
        "outcome": {"step": 1, "status": status, "detail": detail},
    }
    return [(n, "run", kind, data[kind]) for n, kind in enumerate(kinds)]


def counts(reports, action=TEXT, events=None, silences=(), **fields):
    step = Step([action], **{"approved_at": 1.0} | fields)
    violations = Observer(1024, 1024).judge(reports, [step], silences, record(action) if events is None else events)
    return {name: number for name, number in tally(violations).items() if number}


def stopped_after(characters):
    return record(TEXT, status="failed", detail=f"Stopped after sending {characters} of the 3 characters of action 1.")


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
