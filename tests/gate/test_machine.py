"""Cards, states and a permit's life, by example. The mutation tests call these directly, so they use no fixture."""

from dataclasses import FrozenInstanceError, replace

import pytest
from pydantic import ValidationError

from nodkey.core.actions import Box, Key, Type
from nodkey.core.errors import Conflict, Forbidden, Invalid
from nodkey.core.words import Word
from nodkey.gate import halts, permit
from nodkey.gate.authorise import Ask, Ticket
from nodkey.gate.card import Card, Decision, GrantRequest, StaleApproval
from nodkey.gate.claim import Claim, Offer
from nodkey.gate.machine import Interrupted
from nodkey.gate.states import TRANSITIONS, Denial, Phase, Sending, State, Trigger
from nodkey.policy.verdict import Verdict
from tests.gate.cards import (
    AGENT,
    CARD_SECONDS,
    FRAME,
    LESSON,
    PHONE,
    PROFILE,
    TABLET,
    TRUST,
    card,
    claim,
    decision,
    listed,
    machine,
    offer,
)

KINDS = ("tap", "batch", "grant", "lesson", "trust", "profile")


def approved(gate, kind="low", now=0, by=PHONE, plan=(), **fields):
    gate.ask(shown := card(kind, gate.phase.arming, now, plan=plan))
    gate.decide(decision(shown, **fields), by, now)
    return gate.phase.step


def granted(steps=2, minutes=1):
    gate = machine()
    gate.spend(approved(gate, grant={"steps": steps, "minutes": minutes}), 0)
    gate.close_step()
    gate.notices.clear()
    return gate


def approved_all(gate, plan, now=0, **fields):
    approved(gate, "unknown", now, plan=plan, **{"scope": "batch"} | fields)
    gate.close_step()
    return gate


def covered(kind):
    """A machine with a grant, and a ticket of that kind."""
    gate = granted()
    if kind == "tap":
        return gate, approved(gate)
    if kind == "batch":
        return gate, approved_all(gate, listed("a")).offer(offer(number=8), 0)
    offers = {"profile": offer("allowed"), "lesson": offer("taught"), "trust": offer(text="from the file")}
    return gate, gate.offer(offers.get(kind, offer()), 0)


def state(name, event, by=None, reason=None, message=""):
    return "state", {"state": name, "reason": reason, "message": message, "event": event, "by": by}


def test_a_tap_is_asked_for_told_and_spent_once():
    gate = machine(armed=False)
    assert gate.phase == Phase(State.AWAITING_ARM, None, "", False, 0, (), None)
    assert (gate.phase.arming, gate.phase.card, gate.phase.grant) == (None, None, None)
    gate.arm()
    ticket = approved(gate, now=5)
    assert ticket == Ticket(offer(), permit.tap(PHONE, offer().claim), 35) and gate.phase.card is None
    assert [*gate.notices] == [
        state("running", "arm"),
        state("awaiting_approval", "ask"),
        ("decision", {"step": 7, "approve": True, "decided_by": "Phone (operator 1)"}),
        state("running", "decide", "Phone (operator 1)"),
    ]
    assert not gate.spend(replace(ticket), 5)
    assert gate.spend(ticket, 34.9) and gate.phase.step == Sending(ticket)
    assert not gate.spend(ticket, 5)
    gate.close_step()
    assert gate.phase.step is None and len(gate.notices) == 4 and not gate.spend(ticket, 5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_ticket_lapses(kind):
    gate, ticket = covered(kind)
    assert ticket.permit.kind == kind and gate.phase.step is ticket and not gate.spend(ticket, 30)


def test_a_denial_covers_nothing():
    gate = machine()
    assert approved(gate, approve=False, note="No", plan=listed("a"), scope="batch") == Denial("No")
    assert gate.notices[1].data["approve"] is False and gate.phase.permits == ()


def test_a_tap_on_a_card_that_should_never_have_been_made_gives_no_ticket():
    assert approved(machine(), "refused") is None


def test_a_decision_must_be_an_operators_on_this_card_in_time():
    gate = machine()
    with pytest.raises(StaleApproval, match="Its card had expired") as stale:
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
    with pytest.raises(Invalid, match="no reviewer"):
        gate.decide(decision(shown, grant={"reviewer": True}), PHONE, 0)
    assert gate.phase.card is shown and gate.phase.grant is None
    gate.decide(decision(shown), PHONE, CARD_SECONDS - 0.1)
    assert gate.phase.step.offer is shown.offer


@pytest.mark.parametrize("unseen", [{"unwatched_target": True}, {"figures": (Word("12.50", Box(0, 0, 1, 1), 1),)}])
def test_what_the_guard_cannot_see_needs_its_own_tick_to_approve_but_not_to_deny(unseen):
    shown = card(**unseen)
    with pytest.raises(Invalid, match="Confirm"):
        shown.admit(decision(shown), 0)
    shown.admit(decision(shown, confirm_unwatched=True), 0)
    shown.admit(decision(shown, approve=False), 0)


def test_a_card_names_its_frame_and_says_what_it_offers():
    assert (card().frame_name, card(frame=None).frame_name) == (FRAME.digest, "blind")
    plain = type(card())(offer("taught"), FRAME, 0)
    assert (plain.plan, plain.reason, plain.guarded, plain.ignored, plain.animated, plain.changed) == (
        (),
        "",
        True,
        (),
        (),
        (),
    )
    assert plain.lesson == "Press F5" and plain.offers_a_grant and not card("risky").offers_a_grant
    by_hand = replace(plain, by_hand=True)
    assert by_hand.lesson is None and not by_hand.offers_a_grant
    plan = (*listed("a"), *listed("b", kind="risky"), *listed("c"))
    assert card(plan=plan).covered == plan[:1]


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
    gate, ticket = covered("grant")
    for value in [card(), gate.phase, Sending(ticket), Denial(""), halts.REVOKED]:
        with pytest.raises(FrozenInstanceError):
            value.anything = 1


@pytest.mark.parametrize("begin", [lambda gate, each: gate.ask(each), lambda gate, each: gate.offer(each.offer, 0)])
def test_another_armings_step_and_a_second_at_once_get_no_further(begin):
    gate = granted()
    with pytest.raises(Interrupted):
        begin(gate, card(arming=2))
    ticket = approved(gate)
    with pytest.raises(Conflict, match="Another step"):
        begin(gate, card())
    assert gate.phase.step is ticket


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_grants_own_ticket_takes_one_of_its_steps(kind):
    gate, ticket = covered(kind)
    assert gate.phase.grant.uses == 2  # A step that is held back takes none.
    assert gate.spend(ticket, 0) and gate.phase.grant.uses == (1 if kind == "grant" else 2)


def test_a_step_that_is_not_covered_leaves_no_ticket():
    gate = granted()
    assert gate.offer(offer("unknown"), 0) == Ask() and gate.offer(offer("refused"), 0).status == "refused"
    assert gate.phase.step is None and not gate.notices


def test_a_grant_is_told_and_replaced():
    gate = granted()
    approved(gate, "vouched low", now=3, by=TABLET, grant={"steps": 9, "minutes": 2, "reviewer": True})
    assert gate.phase.permits == (permit.grant(TABLET, 9, 123, reviewer=True),)
    assert [*gate.notices][2:4] == [
        ("grant_ended", {"why": "replaced"}),
        ("grant", {"by": str(TABLET), "steps": 9, "minutes": 2, "reviewer": True}),
    ]
    gate = machine()
    approved(gate, grant={})
    assert "grant_ended" not in dict(gate.notices) and gate.phase.grant == permit.grant(PHONE, 20, 300, reviewer=False)


def test_a_grant_that_is_used_up_can_be_revoked_until_its_last_step_is_over():
    gate = granted(steps=1)
    gate.tick(0)
    ticket = gate.offer(offer(), 0)
    gate.tick(0)
    gate.spend(ticket, 0)
    gate.tick(0)
    assert gate.phase.grant.uses == 0
    gate.close_step()
    assert gate.offer(offer(), 0) == Ask()
    gate.tick(0)
    gate.tick(0)
    assert gate.phase.grant is None and [*gate.notices] == [("grant_ended", {"why": "used up"})]


def test_a_tap_on_a_batch_covers_its_steps_once_each_up_to_a_consequence():
    plan = (*listed("b", "c"), *listed("d", kind="risky", after=9), *listed("e", after=10))
    gate = approved_all(machine(), plan, now=5)
    assert dict(gate.notices)["batch"] == {"by": str(PHONE), "plan": [each.evidence() for each in plan[:2]]}
    assert gate.phase.grant is None
    for number, text in (8, "b"), (9, "c"):
        ticket = gate.offer(step := offer("unknown", text=text, number=number), 604)
        assert ticket.decided_by == "Phone (operator 1), with its batch" and gate.spend(ticket, 604)
        gate.close_step()
        assert gate.offer(step, 604) == Ask()
    assert gate.offer(offer(text="d", number=10), 604) == gate.offer(offer(text="e", number=11), 604) == Ask()


def test_only_an_approval_of_a_plan_covers_it_and_many_things_end_that():
    for plan, fields in [(listed("a"), {"scope": "step"}), ((), {})]:
        gate = approved_all(machine(), plan, **fields)
        assert gate.phase.permits == () and "batch" not in dict(gate.notices)
    assert decision(card()).scope == "step"
    for end in [lambda gate: gate.hear_note(), lambda gate: gate.revoke_token(PHONE.id), lambda gate: gate.ask(card())]:
        gate = approved_all(machine(), listed("a"))
        gate.revoke_token(TABLET.id)
        gate.revoke_grant(TABLET)
        assert gate.phase.permits
        end(gate)
        assert gate.phase.permits == ()


def test_a_card_that_expires_pauses_the_run():
    gate = machine()
    gate.ask(card())
    gate.tick(CARD_SECONDS - 0.1)
    assert gate.phase.state == "awaiting_approval" and gate.phase.arming == 1
    gate.tick(CARD_SECONDS)
    assert gate.phase.reason == "approval_expired" and gate.phase.arming is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_note_holds_back_whatever_no_person_has_approved(kind):
    gate, ticket = covered(kind)
    gate.hear_note()
    assert gate.spend(ticket, 0) == (kind == "tap")
    gate.hear_note()
    assert gate.phase.arming and gate.phase.grant


REVOCATIONS = {
    "the grant": (lambda gate: gate.revoke_grant(TABLET), {"grant"}, "revoked by Tablet (operator 2)"),
    "its phone": (lambda gate: gate.revoke_token(PHONE.id), set(KINDS) - {"profile"}, "its token was revoked"),
    "another phone": (lambda gate: gate.revoke_token(TABLET.id), set(), None),
    "the lesson": (lambda gate: gate.set_lasting([PROFILE, TRUST]), {"lesson"}, None),
    "the trust": (lambda gate: gate.set_lasting([PROFILE, LESSON]), {"trust"}, None),
}


@pytest.mark.parametrize(("what", "kind"), [(a, b) for a in REVOCATIONS for b in KINDS])
def test_a_revocation_ends_what_rests_on_it_and_nothing_else(what, kind):
    revoke, ends, why = REVOCATIONS[what]
    gate, ticket = covered(kind)
    revoke(gate)
    assert gate.phase.arming and dict(gate.notices).get("grant_ended") == (why and {"why": why})
    assert gate.spend(ticket, 0) == (kind not in ends)
    gate.close_step()
    if kind in ends:
        assert getattr(gate.offer(ticket.offer, 0), "permit", ticket.offer) != ticket.permit

    gate, ticket = covered(kind)
    gate.spend(ticket, 0)
    revoke(gate)
    assert gate.phase.reason == ("revoked" if kind in ends else None)


def test_an_agent_cannot_revoke_and_a_revocation_of_nothing_does_nothing():
    with pytest.raises(Forbidden):
        granted().revoke_grant(AGENT)
    gate = machine(armed=False)
    gate.revoke_grant(PHONE)
    gate.revoke_token(PHONE.id)
    gate.close_step()
    assert not gate.notices and gate.phase == Phase(State.AWAITING_ARM)


@pytest.mark.parametrize(
    ("how", "by"), [(lambda gate: gate.withdraw("Phone"), "Phone"), (lambda gate: gate.close_step(), None)]
)
def test_a_withdrawn_card_cannot_be_approved(how, by):
    gate = machine()
    gate.ask(shown := card())
    how(gate)
    assert gate.notices[-1] == state("running", "withdraw", by)
    with pytest.raises(StaleApproval):
        gate.decide(decision(shown), PHONE, 0)


def test_only_the_lasting_permits_outlive_a_disarm():
    gate, ticket = covered("grant")
    gate.fire(Trigger.PAUSE, "paused", "Why", "Phone")
    assert [*gate.notices] == [("grant_ended", {"why": "disarmed"}), state("paused", "pause", "Phone", "paused", "Why")]
    for wrong in (gate.arm, lambda: gate.fire(Trigger.ACCEPT)):
        with pytest.raises(Conflict, match="a run that is paused"):
            wrong()
    for _ in range(2):
        with pytest.raises(Interrupted):
            gate.spend(ticket, 0)
        if gate.phase.arming is None:
            gate.fire(Trigger.RESUME)
            gate.arm()
    assert gate.phase == Phase(State.RUNNING, armings=2)
    assert gate.offer(offer(arming=2), 0) == Ask() and gate.offer(offer("taught", 2), 0).permit == LESSON


def test_the_first_cause_of_an_ending_stands():
    gate = machine()
    assert not gate.phase.ended
    gate.halt(halts.STOP_BUTTON)
    gate.halt(halts.STALLED)
    assert gate.phase.ended and gate.phase.reason == "stop_button"


def test_waking_lasts_for_one_arming():
    gate = machine(armed=False)
    gate.set_waking(True)
    gate.arm()
    assert gate.phase.waking
    gate.halt(halts.STILL_ASLEEP)
    assert not gate.phase.waking


def test_the_wrong_state_is_named_and_worth_a_retry_until_the_run_ends():
    gate = machine(armed=False)
    gate.phase.require(State.AWAITING_ARM, "wake")
    for now, retryable in [("awaiting arm", True), ("cancelled", False)]:
        with pytest.raises(Conflict, match=f"The run is {now}; it must be running to act.") as wrong:
            gate.phase.require(State.RUNNING, "act")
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


def lines(*declared):
    """For each, a terminal's line that declares this consequence. The first is the card's own."""
    made = []
    for number, consequence in enumerate(declared, 7):
        said = consequence and f"It {consequence}"
        verdict = Verdict("ask", "risky", by_screen=f"Run {number}", by_proposer=said, is_a_line=True)
        made.append(Claim(1, number, (Type(text="a\n", consequence=consequence), Key(keys="a")), verdict))
    return made


def card_of(first, *plan):
    return Card(Offer(first, 1), FRAME, CARD_SECONDS, plan)


@pytest.mark.parametrize(
    ("declared", "shared"),
    [
        ((None, None, None), 2),
        (("runs", "deletes", "runs"), 2),
        (("deletes", "deletes", None), 2),
        (("deletes", None, "sends", None), 1),
    ],
)
def test_lines_share_a_card_up_to_a_second_declared_consequence(declared, shared):
    first, *plan = lines(*declared)
    assert card_of(first, *plan).shared == tuple(plan[:shared])


def test_any_approval_covers_the_shared_lines_and_only_approve_all_goes_beyond_them():
    first, second, third = lines("deletes", "deletes", None)
    ordinary = replace(third, verdict=replace(third.verdict, risk="unknown"))
    shown = card_of(first, second, ordinary, third)
    assert (shown.consequence, shown.covered) == ("Run 7. Run 8. It deletes", (second, ordinary))
    for scope, count in ("step", 1), ("batch", 2):
        gate = machine()
        gate.ask(shown)
        gate.decide(decision(shown, scope=scope), PHONE, 0)
        assert [each.scope.claim for each in gate.phase.permits] == [second, ordinary][:count]
    assert card_of(claim("risky"), second).shared == card_of(first, claim("risky"), second).shared == ()
    assert not shown.has_a_reviewer


def test_a_card_speaks_of_no_earlier_one_unless_it_is_told_to_and_a_late_tap_hears_what_became_of_it():
    first = card()
    assert (first.before, first.why_again, first.close_ups) == (None, "", ())
    assert StaleApproval("Tablet had denied it.").message == "This tap came too late. Tablet had denied it."
