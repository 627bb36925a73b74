"""What covers a step, by example. The mutation tests call these directly, so they use no fixture."""

import math
from dataclasses import FrozenInstanceError, replace

import pytest

from nodkey.core.actions import Box, Choose, Click, Drag, Key, Move, Type
from nodkey.core.words import Word
from nodkey.gate import permit
from nodkey.gate.authorise import BACK_TO_THE_TASK, MOVED, Ask, Refuse, Ticket, authorise
from nodkey.gate.claim import Claim, Offer, SeenTarget
from nodkey.gate.scopes import ClaimScope, GrantScope, LessonScope, ProfileScope, RoutineScope, WrittenStep
from nodkey.policy.popups import Popup
from nodkey.policy.verdict import Opinion, Verdict
from tests.gate.cards import LESSON, PHONE, PROFILE, TRUST, VERDICTS, claim, offer

GRANT = permit.grant(PHONE, 2, 60, reviewer=False)
RELYING = permit.grant(PHONE, 2, 60, reviewer=True)
REVIEWED = permit.profile("reviewed", reviewer=True)
PATTERNS = (GRANT, TRUST, PROFILE, LESSON)
ACME = SeenTarget("then", "Open", ("Acme", "75.50"))
ICON = replace(ACME, label=None)


def decided_by(offered, *permits, now=0):
    answer = authorise(offered, permits or PATTERNS, now)
    return answer.decided_by if isinstance(answer, Ticket) else answer


def clicking(*actions, target=ACME, kind="low", **fields):
    return Claim(1, 8, actions or (Click(x=5, y=9),), VERDICTS[kind], target, **fields)


@pytest.mark.parametrize(
    ("offered", "answer"),
    [
        (offer("allowed"), "policy profile careful"),
        (offer("taught"), "lesson from Phone (operator 1)"),
        (offer("low"), "grant from Phone (operator 1)"),
        (offer("vouched low"), "grant from Phone (operator 1)"),
        (offer("low", text="from the file"), "routine note, trusted by Phone (operator 1)"),
        (offer("unknown", text="from the file"), "routine note, trusted by Phone (operator 1)"),
        (offer("allowed", text="from the file"), "policy profile careful"),
        (offer("risky", text="from the file"), Ask()),
        (offer("unknown"), Ask()),
        (offer("vouched unknown"), Ask()),
        (offer("risky"), Ask()),
        (offer("refused"), Refuse("refused", "Policy refuses this: No quitting; Not there.")),
        (offer(unmet="Why."), Refuse("changed", "The screen is not as expected, so nothing was sent. Why.")),
    ],
)
def test_each_pattern_covers_its_own_kind_of_step_and_a_grant_is_used_last(offered, answer):
    assert decided_by(offered) == answer


def test_no_permit_outweighs_a_refusal_or_an_unmet_expectation():
    for offered in offer("refused"), offer(unmet="Why."):
        assert isinstance(decided_by(offered, permit.tap(PHONE, offered.claim)), Refuse)


def test_a_tap_covers_its_own_claim_whatever_the_risk_and_whoever_proposed_it():
    shown = claim("risky", unforeseen=True)
    tap = permit.tap(PHONE, shown)
    assert authorise(blind := Offer(shown, 1, unread_note=True), [tap], 5) == Ticket(blind, tap, 35)
    assert decided_by(offer("risky", text="b"), tap) == Ask()
    assert (tap.name, tap.token, tap.uses, tap.ends) == ("Phone (operator 1)", 1, 1, math.inf)


def test_no_pattern_covers_what_is_risky_unless_a_reviewer_that_it_relies_on_vouches_for_it():
    assert decided_by(offer("vouched risky")) == Ask()
    risky = replace(VERDICTS["risky"], ruling="allow", lesson="Press F5")
    offered = replace(offer(), claim=replace(claim(text="from the file"), verdict=risky))
    assert decided_by(offered, *PATTERNS, RELYING, REVIEWED) == Ask()
    unknown = replace(offered, claim=replace(offered.claim, verdict=replace(risky, risk="unknown")))
    assert decided_by(unknown, PROFILE) == Ask()


def test_a_permit_lapses_with_its_uses_or_its_time_and_its_ticket_no_later():
    assert decided_by(offer(), replace(GRANT, uses=0)) == decided_by(offer(), GRANT, now=60) == Ask()
    assert authorise(offer(), [replace(GRANT, uses=1)], 59).expires == 60
    batch = permit.batch(PHONE, claim(), 5)
    assert (batch.uses, batch.ends) == (1, 605)
    assert decided_by(offer(), GRANT, batch) == "Phone (operator 1), with its batch"


def test_a_grant_that_names_the_reviewer_also_covers_what_it_vouches_for():
    by = "reviewer A model, under a grant from Phone (operator 1)"
    answers = {kind: decided_by(offer(kind), RELYING) for kind in ("vouched unknown", "vouched low", "low", "doubted")}
    assert [*answers.values()] == [by, by, "grant from Phone (operator 1)", Ask()]


def test_so_does_a_profile_that_relies_on_it():
    by = "reviewer A model, under a policy profile reviewed"
    kinds = "vouched risky", "vouched unknown", "allowed", "low", "doubted", "risky"
    assert [decided_by(offer(kind), REVIEWED) for kind in kinds] == [by, by, "policy profile reviewed", *[Ask()] * 3]
    assert (PROFILE.highest_risk, GRANT.highest_risk) == ("low", "low")


def test_a_listed_line_is_covered_only_for_the_risks_that_its_card_named():
    def line(*rules, **fields):
        return replace(claim(**fields), verdict=Verdict("ask", "risky", rules), line="fresh")

    shown = permit.batch(PHONE, replace(line("Running", "Deleting"), line=""), 0)
    figure = Word("12", Box(1, 2, 3, 4), 1)
    fresh = line("Running"), line("Running", "Sending"), line("Running", figures=(figure,))
    assert [decided_by(Offer(each, 1), shown) for each in fresh] == ["Phone (operator 1), with its batch", Ask(), Ask()]
    assert decided_by(Offer(line(), 1), permit.batch(PHONE, claim("unknown"), 0)) == Ask()
    doubted = replace(claim(), verdict=Verdict("ask", "unknown", ("A new doubt",)))
    assert isinstance(decided_by(Offer(doubted, 1), permit.batch(PHONE, claim(), 0)), str)


def test_a_step_that_is_off_the_task_goes_back_once_and_then_to_the_owner():
    verdict = Verdict("ask", "risky", opinion=Opinion("eyes", "off the task", "It plays."))
    offered = replace(offer(), claim=replace(claim(), verdict=verdict))
    told = f"Nothing was sent. The owner's reviewer, eyes: off the task. It plays. {BACK_TO_THE_TASK}"
    assert decided_by(offered) == Refuse("skipped", told)
    assert decided_by(replace(offered, has_strayed=True)) == Ask()
    assert decided_by(offered, permit.tap(PHONE, offered.claim)) == "Phone (operator 1)"


def test_a_claim_knows_when_only_a_picture_can_show_it():
    pointing = Move(x=1, y=1)
    unnamed = clicking(target=ICON), clicking(pointing, target=ICON, held=("left",))
    named = clicking(), clicking(pointing, target=ICON), claim(), clicking(Choose(label="Open"), target=ICON)
    assert [each.is_unnamed for each in (*unnamed, *named)] == [True] * 2 + [False] * 4


def test_a_pattern_covers_nothing_for_a_proposer_that_never_looked():
    for kind in "allowed", "taught", "low":
        assert decided_by(Offer(claim(kind), 1)) == Ask()


def test_a_pattern_covers_nothing_that_was_planned_before_the_latest_note():
    assert decided_by(offer(unread_note=True)).status == "skipped"
    assert decided_by(offer("unknown", unread_note=True)) == Ask()


@pytest.mark.parametrize(
    ("kind", "rechecks", "answer"),
    [
        ("low", False, Ask()),
        ("unknown", False, Ask()),
        ("allowed", False, Refuse("changed", MOVED)),
        ("taught", False, Refuse("changed", MOVED)),
        ("unknown", True, Refuse("changed", MOVED)),
    ],
)
def test_after_a_surprise_a_step_asks_or_goes_back_if_nobody_may_be_there(kind, rechecks, answer):
    surprised = Offer(claim(kind, unforeseen=True), 1, looked=True)
    assert decided_by(replace(surprised, rechecks=True) if rechecks else surprised) == answer
    assert isinstance(decided_by(replace(surprised, same_screen=True)), str) == (kind != "unknown")


def test_on_a_screen_that_has_changed_a_pattern_covers_a_step_whose_target_has_not():
    assert isinstance(decided_by(Offer(claim(), 1, looked=True)), str)
    for aimed_at, covered in (ACME, True), (replace(ACME, row=("Birch", "75.50")), False), (None, False):
        offered = Offer(clicking(target=replace(ACME, frame="now")), 1, True, aimed_at=aimed_at, rechecks=True)
        assert (decided_by(offered) != Ask()) == covered


@pytest.mark.parametrize(
    ("then", "now", "still"),
    [
        (ACME, SeenTarget("now", "open", ("ACME", "75.50")), True),
        (ACME, SeenTarget("now", "Close", ("Acme", "75.50")), False),
        (ACME, SeenTarget("now", "Open", ("Acme Holdings", "75.50")), False),
        (ACME, SeenTarget("now", "Open", ("Acme", "7550")), False),
        (ACME, SeenTarget("now", "Open", ("Acme", "75.50", "Paid")), False),
        (ACME, SeenTarget("now", "Open", ("Acne",), unchanged_since=frozenset({"then"})), True),
        (ACME, SeenTarget("now", "Open", ("Acne",), unchanged_since=frozenset({"another"})), False),
        (ACME, SeenTarget("now", "Close", ACME.row, unchanged_since=frozenset({"then"})), False),
        (ACME, SeenTarget("now", None, ACME.row, unchanged_since=frozenset({"then"})), False),
        (ACME, SeenTarget("now", "Open", ("Acme",)), False),
        (ACME, SeenTarget("now", "Open", ("75.50", "Acme")), False),
        (ACME, SeenTarget("now", "Open", ("Acme", "3", "75.50"), typed=("3", "4")), True),
        (ACME, SeenTarget("now", "Open", ("Acme", "80"), typed=("80",)), True),
        (ACME, SeenTarget("now", "Open", ("Birch", "80"), typed=("80",)), False),
        (SeenTarget("then", None), SeenTarget("now", None), False),
        (SeenTarget("then", None), SeenTarget("now", None, unchanged_since=frozenset({"then"})), True),
        (ICON, replace(ICON, frame="now", unmoved_since=frozenset({"then"})), True),
        (ICON, replace(ICON, frame="now"), False),
        (SeenTarget("then", None), SeenTarget("now", None, unmoved_since=frozenset({"then"})), False),
        (ACME, replace(ACME, frame="now", row_is_read=False), False),
        (replace(ACME, row_is_read=False), replace(ACME, frame="now"), False),
        (SeenTarget("then", "Town", in_sight=False), SeenTarget("now", "Leeds", ("Town",)), True),
    ],
)
def test_a_target_is_the_same_while_its_label_and_its_row_are(then, now, still):
    assert now.is_still(then) == still
    assert ClaimScope(clicking(target=then)).covers(clicking(target=now)) == still


@pytest.mark.parametrize(
    "change",
    [{"batch": 2}, {"number": 9}, {"held": ("left",)}, {"unforeseen": True}, {"actions": (Click(x=6, y=9),)}],
)
def test_a_listed_step_is_covered_only_in_its_own_turn_as_it_was_listed(change):
    fresh = clicking(target=replace(ACME, frame="now"), kind="unknown")
    assert ClaimScope(clicking()).covers(fresh) and not ClaimScope(clicking()).covers(replace(fresh, **change))


@pytest.mark.parametrize(
    ("actions", "covered"),
    [
        ([Click(x=5, y=9, expect="Open")], True),
        ([Click(x=5, y=9, expect="Close")], False),
        ([Click(x=5, y=9)], False),
        ([Click(x=5, y=9, expect="Open", count=2)], False),
        ([Click(x=5, y=9, expect="Open"), Type(text="a")], False),
        ([Move(x=5, y=9, expect="Open")], False),
        ([Type(text="a", expect="Open")], False),
    ],
)
def test_a_listed_choice_stands_only_for_a_plain_click_that_expects_its_label(actions, covered):
    choice = clicking(Choose(label="Open"), target=SeenTarget("then", "Open", in_sight=False))
    assert ClaimScope(choice).covers(clicking(*actions)) == covered


@pytest.mark.parametrize(
    ("actions", "label", "covered"),
    [
        ([Click(x=5, y=9, expect="Name"), Type(text="one\n")], "Name", True),
        ([Type(text="two")], None, True),
        ([Type(text="one\ntwo")], None, True),
        ([Type(text="on")], None, False),
        ([Key(keys="tab")], None, True),
        ([Drag(x=1, y=2, to_x=3, to_y=4, via=((5, 6),))], "a.txt → Archive", True),
        ([Drag(x=1, y=2, to_x=3, to_y=4)], "a.txt → Trash", False),
        ([Drag(x=1, y=2, to_x=3, to_y=4)], None, False),
        ([Click(x=5, y=9)], "Name", False),
        ([Click(x=5, y=9, expect="Name", count=2)], "Name", False),
        ([Click(x=5, y=9, expect="Name"), Type(text="three")], "Name", False),
        ([Key(keys="tab", repeat=2)], None, False),
        ([Move(x=5, y=9)], None, False),
    ],
)
def test_a_trust_covers_only_what_its_file_holds(actions, label, covered):
    steps = Click(x=0, y=0, expect="Name"), Type(text="one\ntwo"), Key(keys="tab")
    written = RoutineScope((*map(WrittenStep, steps), WrittenStep(Drag(x=0, y=0, to_x=0, to_y=0), "Archive")))
    assert written.covers(clicking(*actions, target=SeenTarget("now", label))) == covered


def test_a_claims_evidence_is_all_that_it_shows():
    figure, popup = Word("12.50", Box(1, 2, 3, 4), 1), Popup(Box(0, 0, 9, 9), False, "Pay now?", True, ())
    assert clicking(held=("left",), popup=popup, figures=(figure,)).evidence() == {
        "step": 8,
        "actions": [Click(x=5, y=9).model_dump()],
        "label": "Open",
        "row": ("Acme", "75.50"),
        "held": ("left",),
        "dialog": "Pay now?",
        "figures": [{"text": "12.50", "box": (1, 2, 3, 4)}],
        **VERDICTS["low"].evidence(),
    }
    keys = claim()
    assert (keys.label, keys.row, keys.held, keys.line, keys.evidence()["dialog"]) == (None, (), (), "", None)
    assert SeenTarget("now", None).row == ()


def test_no_value_can_be_edited():
    scopes = (
        ClaimScope(claim()),
        GrantScope(True),
        LessonScope(""),
        ProfileScope(True),
        RoutineScope(()),
        WrittenStep(Key(keys="a")),
    )
    for value in (*scopes, claim(), ACME, offer(), GRANT, Ask(), Refuse("changed", ""), Ticket(offer(), GRANT, 0)):
        with pytest.raises(FrozenInstanceError):
            value.anything = 1
