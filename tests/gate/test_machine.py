"""The gate's deciding part, by example. The mutation tests call these directly, so they use no fixture."""

from dataclasses import FrozenInstanceError, replace

import pytest
from pydantic import ValidationError

from nodkey.errors import Conflict, Forbidden, Invalid
from nodkey.gate import halts
from nodkey.gate.card import Decision, GrantRequest, StaleApproval
from nodkey.gate.cover import Approval, Batch, Grant
from nodkey.gate.machine import Interrupted, NotDone
from nodkey.gate.states import TRANSITIONS, Armed, Denial, Disarmed, Event, Sending, State
from nodkey.record.trusts import Trust
from tests.gate.cards import AGENT, CARD_SECONDS, FRAME, PHONE, TABLET, card, decision, listed, machine

COVERS = ("tap", "batch", "grant", "lesson", "trust", "policy")
TRUST = Trust("note", "its digest", PHONE.id, str(PHONE))


def approved(gate, kind="low", now=0, by=PHONE, **fields):
    gate.ask(shown := card(kind, gate.arming, now))
    gate.decide(decision(shown, **fields), by, now)
    return gate.step


def granted(steps=2, minutes=1, now=0):
    gate, told = machine()
    gate.spend(approved(gate, now=now, grant={"steps": steps, "minutes": minutes}), now)
    gate.close_step()
    told.clear()
    return gate, told


def approved_all(gate, plan, now=0, **fields):
    gate.ask(shown := card("unknown", now=now, plan=plan))
    gate.decide(decision(shown, **{"scope": "batch"} | fields), PHONE, now)
    gate.close_step()
    return gate


def covered(cover):
    gate, told = granted()
    if cover == "batch":
        return gate, approved_all(gate, listed("a")).pass_listed(card(), True, 0), told
    if cover == "trust":
        return gate, gate.pass_unasked(card("unknown"), 0, 0, TRUST), told
    if cover == "tap":
        return gate, approved(gate), told
    return gate, gate.pass_unasked(card({"policy": "allowed", "lesson": "taught", "grant": "low"}[cover]), 0, 0), told


def state(name, event, by=None, reason=None, message=""):
    return "state", {"state": name, "reason": reason, "message": message, "event": event, "by": by}


def cannot_spend(gate, approval, now=0):
    with pytest.raises(NotDone) as refusal:
        gate.spend(approval, now)
    return refusal.value.outcome.status == "skipped" and refusal.value.index == 0


def test_a_tap_is_asked_for_told_and_spent_once():
    gate, told = machine(armed=False)
    assert (gate.arming, gate.step, gate.grant, gate.was_ever_armed, gate.phase.waking) == (
        None,
        None,
        None,
        False,
        False,
    )
    gate.arm()
    assert gate.was_ever_armed
    approval = approved(gate, now=5)
    assert approval == Approval(approval.card, "tap", 1, "Phone (operator 1)", 35)
    assert told == [
        state("running", "arm"),
        state("awaiting_approval", "ask"),
        ("decision", {"step": 7, "approve": True, "decided_by": "Phone (operator 1)"}),
        state("running", "decide", "Phone (operator 1)"),
    ]
    assert cannot_spend(gate, replace(approval))
    assert gate.spend(approval, 34.9) is approval.card.step and gate.step == Sending(approval)
    assert cannot_spend(gate, approval)
    gate.close_step()
    assert gate.step is None and len(told) == 4 and cannot_spend(gate, approval)


@pytest.mark.parametrize("cover", COVERS)
def test_an_approval_lapses(cover):
    gate, approval, _ = covered(cover)
    assert approval.cover == cover and approval.expires == 30 and cannot_spend(gate, approval, 30)


def test_a_denial_covers_nothing():
    gate, told = machine()
    assert approved(gate, approve=False, note="No") == Denial("No") and told[1][1]["approve"] is False


def test_a_decision_must_be_an_operators_on_this_card_in_time():
    gate, _ = machine()
    with pytest.raises(StaleApproval, match="Nothing was sent") as stale:
        gate.decide(decision(card()), PHONE, 0)
    assert stale.value.code == "stale_approval"
    gate.ask(shown := card())
    for wrong, now in [(decision(card()), 0), (decision(shown, frame="blind"), 0), (decision(shown), CARD_SECONDS)]:
        with pytest.raises(StaleApproval):
            gate.decide(wrong, PHONE, now)
    with pytest.raises(Forbidden):
        gate.decide(decision(shown), AGENT, 0)
    with pytest.raises(Invalid, match="only with an approval"):
        gate.decide(decision(shown, approve=False, grant={}), PHONE, 0)
    assert gate.step is shown and gate.grant is None
    gate.decide(decision(shown), PHONE, CARD_SECONDS - 0.1)
    assert gate.step.card is shown


def test_an_unwatched_target_needs_its_own_tick_to_approve_but_not_to_deny():
    shown = card(unwatched_target=True)
    with pytest.raises(Invalid, match="Confirm"):
        shown.admit(decision(shown), 0)
    shown.admit(decision(shown, confirm_unwatched=True), 0)
    shown.admit(decision(shown, approve=False), 0)


def test_a_card_names_its_frame_and_keeps_its_nonce_out_of_the_record():
    assert (card().frame_name, card(frame=None).frame_name, card().changed, card().plan) == (
        FRAME.digest,
        "blind",
        (),
        (),
    )
    assert card().evidence() == {"step": 7, "reason": "Because", **card().step.evidence()}


def test_the_bounds_of_a_decision():
    assert GrantRequest().model_dump() == {"steps": 20, "minutes": 5}
    assert GrantRequest(steps=50, minutes=15) and GrantRequest(steps=1, minutes=0.5)
    for wrong in [{"steps": 0}, {"steps": 51}, {"steps": "1"}, {"minutes": 0}, {"minutes": 15.5}, {"minutes": "1"}]:
        with pytest.raises(ValidationError):
            GrantRequest(**wrong)
    whole = {"nonce": "n" * 100, "frame": "f" * 100, "approve": True}
    assert Decision(**whole).note == ""
    for wrong in [{"nonce": "n" * 101}, {"frame": "f" * 101}, {"approve": 1}, {"note": "n" * 4001}]:
        with pytest.raises(ValidationError):
            Decision(**whole | wrong)


def test_no_value_can_be_edited():
    gate, approval, _ = covered("grant")
    values = [approval, approval.card, gate.grant, gate.phase, Sending(approval), Denial(""), Disarmed(State.PAUSED)]
    for value in [*values, halts.REVOKED, Batch(PHONE, None, (), 0)]:
        with pytest.raises(FrozenInstanceError):
            value.anything = 1


@pytest.mark.parametrize(
    "offer",
    [
        lambda gate, each: gate.pass_listed(each, True, 0),
        lambda gate, each: gate.ask(each),
        lambda gate, each: gate.pass_unasked(each, 0, 0),
    ],
)
def test_a_refused_step_another_armings_and_a_second_at_once_get_no_further(offer):
    gate, _ = granted()
    with pytest.raises(NotDone) as refusal:
        offer(gate, card("refused"))
    outcome = refusal.value.outcome
    assert (outcome.status, outcome.detail) == ("refused", "Policy refuses this: No quitting; Not there.")
    with pytest.raises(Interrupted):
        offer(gate, card(arming=2))
    approval = approved(gate)
    with pytest.raises(Conflict, match="Another step"):
        offer(gate, card())
    assert gate.step is approval


@pytest.mark.parametrize(
    ("kind", "by"),
    [
        ("allowed", "policy profile careful"),
        ("taught", "lesson from Phone (operator 1)"),
        ("low", "grant from Phone (operator 1)"),
    ],
)
def test_what_goes_unasked(kind, by):
    gate, told = granted()
    approval = gate.pass_unasked(card(kind), 0, 0)
    assert gate.step is approval and approval.decided_by == by and gate.spend(approval, 0)
    assert gate.grant.steps == (1 if kind == "low" else 2) and told == []


def test_trust_in_a_routine_covers_all_but_a_consequence():
    for kind in ("low", "unknown"):
        approval = machine()[0].pass_unasked(card(kind), 0, 0, TRUST)
        assert (approval.cover, approval.decided_by) == ("trust", "routine note, trusted by Phone (operator 1)")
    assert machine()[0].pass_unasked(card("risky"), 0, 0, TRUST) is None


def test_what_does_not():
    assert machine()[0].pass_unasked(card("low"), 0, 0) is None
    for kind, now in [("unknown", 0), ("risky", 0), ("low", 60)]:
        assert granted()[0].pass_unasked(card(kind), 0, now) is None
    gate, _ = granted(steps=1)
    gate.spend(gate.pass_unasked(card(), 0, 59), 59)
    gate.close_step()
    assert gate.pass_unasked(card(), 0, 59) is None


def test_a_grants_approval_lapses_with_the_grant():
    gate, _ = granted()
    assert cannot_spend(gate, gate.pass_unasked(card(), 0, 59), 60)


def test_a_grant_that_names_the_reviewer_covers_only_what_is_vouched_for_and_not_risky():
    gate, told = machine()
    approved(gate, grant={"steps": 2, "minutes": 1, "reviewer": True})
    gate.close_step()
    assert dict(told)["grant"] == {"by": str(PHONE), "steps": 2, "minutes": 1, "reviewer": True}
    for kind in "unknown", "doubted", "risky", "vouched risky":
        assert gate.pass_unasked(card(kind), 0, 0) is None
    assert gate.pass_unasked(card("vouched unknown"), 0, 60) is None
    by = "reviewer A model, under a grant from Phone (operator 1)"
    for kind, now, lapses in ("vouched unknown", 0, 30), ("vouched low", 59, 60):
        approval = gate.pass_unasked(card(kind), 0, now)
        assert approval == Approval(approval.card, "grant", PHONE.id, by, lapses)
        gate.spend(approval, now)
        gate.close_step()
    assert gate.pass_unasked(card("vouched unknown"), 0, 59) is None


def test_the_reviewer_clears_nothing_without_a_grant_that_names_it():
    for gate, _ in machine(), granted():
        assert gate.pass_unasked(card("vouched unknown"), 0, 0) is None
    assert gate.pass_unasked(card("vouched low"), 0, 0).decided_by == f"grant from {PHONE}"
    assert not Grant(PHONE, 1, 1).relies_on_the_reviewer(card("vouched unknown"))


def test_a_grant_is_told_and_replaced():
    gate, told = granted()
    approved(gate, now=3, by=TABLET, grant={"steps": 9, "minutes": 2})
    assert gate.grant == Grant(TABLET, 9, 123)
    assert told[2:4] == [("grant_ended", {"why": "replaced"}), ("grant", {"by": str(TABLET), "steps": 9, "minutes": 2})]
    gate, told = machine()
    approved(gate, grant={})
    assert "grant_ended" not in dict(told)


def test_a_grant_that_is_used_up_can_be_revoked_until_its_last_step_is_over():
    gate, told = granted(steps=1)
    gate.tick(0)
    gate.spend(gate.pass_unasked(card(), 0, 0), 0)
    gate.tick(0)
    assert gate.grant.steps == 0
    gate.close_step()
    gate.tick(0)
    gate.tick(0)
    assert gate.grant is None and told == [("grant_ended", {"why": "used up"})]


def test_a_tap_on_a_batch_covers_its_steps_in_order_once_each():
    gate, told = machine()
    approved_all(gate, plan := listed("b", "c"), now=5)
    assert gate.batch == Batch(PHONE, FRAME, plan, 605)
    assert dict(told)["batch"] == {"by": str(PHONE), "plan": [each.evidence() for each in plan]}
    for text in "bc":
        approval = gate.pass_listed(card("unknown", text=text), True, 604)
        assert approval == Approval(approval.card, "batch", 1, "Phone (operator 1), with its batch", 634)
        assert gate.spend(approval, 604)
        gate.close_step()
    assert gate.batch is None and gate.pass_listed(card(text="c"), True, 604) is None


@pytest.mark.parametrize(
    ("plan", "step", "as_shown", "now"),
    [
        (listed("b", "a"), card(), True, 0),
        (listed("a", "a"), card(), False, 0),
        (listed("a", "a"), card(), True, 600),
        (listed("a", "a"), card("risky"), True, 0),
        (listed("a", "a", kind="risky"), card(), True, 0),
    ],
)
def test_another_step_a_surprise_time_or_a_consequence_ends_that_cover(plan, step, as_shown, now):
    gate = approved_all(machine()[0], plan)
    assert gate.pass_listed(step, as_shown, now) is None and gate.batch is None


def test_only_an_approval_of_a_plan_makes_one_and_many_things_end_it():
    for plan, fields in [(listed("a"), {"approve": False}), (listed("a"), {"scope": "step"}), ((), {})]:
        assert approved_all(machine()[0], plan, **fields).batch is None
    assert decision(card()).scope == "step" and machine(armed=False)[0].batch is None
    ends = [lambda gate: gate.hear_note(), lambda gate: gate.revoke_token(PHONE.id), lambda gate: gate.ask(card())]
    for end in [*ends, lambda gate: gate.pass_unasked(card("allowed"), 0, 0)]:
        gate = approved_all(machine()[0], listed("a"))
        gate.revoke_token(TABLET.id)
        assert gate.batch
        end(gate)
        assert gate.batch is None


def test_a_card_that_expires_pauses_the_run():
    gate, _ = machine()
    gate.ask(card())
    gate.tick(CARD_SECONDS - 0.1)
    assert gate.phase.state == "awaiting_approval"
    gate.tick(CARD_SECONDS)
    assert gate.phase.reason == "approval_expired" and gate.arming is None


@pytest.mark.parametrize("cover", COVERS)
def test_a_note_holds_back_whatever_no_person_has_approved(cover):
    gate, approval, _ = covered(cover)
    gate.hear_note()
    assert gate.spend(approval, 0) if cover == "tap" else cannot_spend(gate, approval)
    gate.close_step()
    gate.hear_note()
    with pytest.raises(NotDone) as held_back:
        gate.pass_unasked(card(), 1, 0)
    assert held_back.value.outcome.status == "skipped" and gate.pass_unasked(card(), 2, 0)


REVOCATIONS = {
    "the grant": (lambda gate: gate.revoke_grant(TABLET), {"grant"}, "revoked by Tablet (operator 2)"),
    "its phone": (
        lambda gate: gate.revoke_token(PHONE.id),
        {"grant", "lesson", "trust", "tap", "batch"},
        "its token was revoked",
    ),
    "another phone": (lambda gate: gate.revoke_token(TABLET.id), set(), None),
}


@pytest.mark.parametrize(("what", "cover"), [(a, b) for a in REVOCATIONS for b in COVERS])
def test_a_revocation_ends_what_rests_on_it_and_nothing_else(what, cover):
    revoke, ends, why = REVOCATIONS[what]
    gate, approval, told = covered(cover)
    revoke(gate)
    assert gate.arming and dict(told).get("grant_ended") == (why and {"why": why})
    assert cannot_spend(gate, approval) if cover in ends else gate.spend(approval, 0)

    gate, approval, _ = covered(cover)
    gate.spend(approval, 0)
    revoke(gate)
    assert gate.standing()["reason"] == ("revoked" if cover in ends else None)


def test_an_agent_cannot_revoke_and_a_revocation_of_nothing_does_nothing():
    with pytest.raises(Forbidden):
        granted()[0].revoke_grant(AGENT)
    gate, told = machine(armed=False)
    gate.revoke_grant(PHONE)
    gate.revoke_token(PHONE.id)
    gate.close_step()
    assert told == [] and gate.phase == Disarmed(State.AWAITING_ARM)


@pytest.mark.parametrize(
    ("how", "by"), [(lambda gate: gate.withdraw("Phone"), "Phone"), (lambda gate: gate.close_step(), None)]
)
def test_a_withdrawn_card_cannot_be_approved(how, by):
    gate, told = machine()
    gate.ask(shown := card())
    how(gate)
    assert told[-1] == state("running", "withdraw", by)
    with pytest.raises(StaleApproval):
        gate.decide(decision(shown), PHONE, 0)


def test_nothing_outlives_a_disarm():
    gate, approval, told = covered("grant")
    gate.fire(Event.PAUSE, "paused", "Why", "Phone")
    assert told == [("grant_ended", {"why": "disarmed"}), state("paused", "pause", "Phone", "paused", "Why")]
    for wrong in (gate.arm, lambda: gate.fire(Event.ACCEPT)):
        with pytest.raises(Conflict, match="a run that is paused"):
            wrong()
    for _ in range(2):
        with pytest.raises(Interrupted):
            gate.spend(approval, 0)
        if gate.arming is None:
            gate.fire(Event.RESUME)
            gate.arm()
    assert gate.phase == Armed(2, False, None, None)


def test_the_first_cause_of_an_ending_stands():
    gate, _ = machine()
    assert not gate.ended
    gate.halt(halts.STOP_BUTTON)
    gate.halt(halts.STALLED)
    assert gate.ended and gate.phase.reason == "stop_button"


def test_waking_lasts_for_one_arming():
    gate, _ = machine(armed=False)
    gate.set_waking(True)
    gate.arm()
    assert gate.phase.waking
    gate.halt(halts.STILL_ASLEEP)
    assert not gate.phase.waking


def test_the_wrong_state_is_named_and_worth_a_retry_until_the_run_ends():
    gate, _ = machine(armed=False)
    gate.require(State.AWAITING_ARM, "wake")
    for now, retryable in [("awaiting arm", True), ("cancelled", False)]:
        with pytest.raises(Conflict, match=f"The run is {now}; it must be running to act.") as wrong:
            gate.require(State.RUNNING, "act")
        assert wrong.value.retryable is retryable
        gate.halt(halts.STOP_BUTTON)


def test_the_table_is_exactly_this():
    ends = {"cancel": "cancelled", "fail": "failed"}
    breaks, finish = {"pause": "paused", **ends}, {"finish": "awaiting_review"}
    assert TRANSITIONS == {  # noqa: SIM300
        "awaiting_arm": {"arm": "running", **finish, **breaks},
        "running": {"ask": "awaiting_approval", **finish, **breaks},
        "awaiting_approval": {"decide": "running", "withdraw": "running", **breaks},
        "paused": {"resume": "awaiting_arm", **finish, **ends},
        "awaiting_review": {"accept": "completed", "resume": "awaiting_arm", **ends},
        "completed": {},
        "cancelled": {},
        "failed": {"continue": "awaiting_arm"},
    }
