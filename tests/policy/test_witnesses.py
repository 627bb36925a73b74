"""The proposer and the reviewer may raise a risk. Only the screen's guesses can be cleared."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.config.rules import Policy, Profile, Rule, with_builtin
from nodkey.core.actions import Click, ConsequenceKind, Key, Move, Scroll, Secret, Type
from nodkey.policy.judge import judge
from nodkey.policy.opinion import weigh
from nodkey.policy.steps import split
from nodkey.policy.verdict import Opinion, Risk

REVIEWED = with_builtin(Policy()).profile("reviewed")
CLICK = Click(x=5, y=5)
FINE = Opinion("eyes", "ordinary", "It does no harm.")
ACTIONS = st.sampled_from([CLICK, Move(x=1, y=1), Type(text="a"), Type(text="rm a\n"), Key(keys="ctrl+s")])
LABELS = st.sampled_from([None, "Cancel", "Delete", "Frobnicate"])


@given(ACTIONS, LABELS, st.none() | st.text(min_size=1), st.none() | st.sampled_from(get_args(ConsequenceKind)))
def test_no_claim_lowers_a_risk_and_a_declared_consequence_is_never_cleared(action, label, does, consequence):
    plain = judge(REVIEWED, [action], label)
    said = judge(REVIEWED, [action.model_copy(update={"does": does, "consequence": consequence})], label)
    assert get_args(Risk).index(said.risk) >= get_args(Risk).index(plain.risk)
    if consequence:
        assert said.risk == "risky" and not weigh(said, FINE).vouched_by and not said.lesson
    else:
        assert said == plain


def test_each_witness_is_named_with_its_words():
    sending = Click(x=5, y=5, does='Send "Q4 report"\nto Sam', consequence="sends")
    verdict = weigh(judge(REVIEWED, [sending], "Send"), Opinion("eyes", "consequential", "It mails Sam."))
    assert verdict.consequence == (
        'Click "Send". The planner warns of sending: “Send "Q4 report"[U+000A]to Sam”. '
        "The reviewer says: “It mails Sam.”"
    )


@pytest.mark.parametrize(
    ("action", "label", "is_cleared"),
    [
        *[(CLICK, label, True) for label in ("Save", "OK", "Run", "Frobnicate", None)],
        *[
            (CLICK, label, False)
            for label in ("Delete", "Pay", "Send", "Install", "Allow", "Shut down", "Save and send")
        ],
        (Key(keys="ctrl+s"), None, True),
        (Key(keys="delete"), None, False),
        (Key(keys="ctrl+enter"), None, False),
        (Secret(name="pin"), None, False),
    ],
)
def test_the_reviewer_clears_only_what_is_unknown_or_guessed(action, label, is_cleared):
    assert bool(weigh(judge(REVIEWED, [action], label), FINE).vouched_by) == is_cleared
    assert not weigh(judge(REVIEWED, [action], label, ["A provider's check"]), FINE).vouched_by


def test_nor_an_owners_rule_whatever_its_name():
    own = Profile(rules=(Rule(name="Saving", then="ask", chord="ctrl+s"),))
    assert not weigh(judge(own, [Key(keys="ctrl+s")], None), FINE).vouched_by


@pytest.mark.parametrize(
    ("actions", "label", "shape", "is_known"),
    [
        ([CLICK, Type(text="Ada Lovelace")], "Name", "field", True),
        ([CLICK], "Zoom In", "control", True),
        ([Scroll(x=1, y=1, dy=1)], None, "control", True),
        ([Key(keys="down")], None, "control", True),
        ([CLICK], "Next", "control", False),
        ([CLICK], "Delete account", "cell", False),
        ([CLICK, Type(text="dd")], None, "body", False),
        ([Key(keys="e")], None, "control", False),
        ([Key(keys="backspace")], None, "control", False),
    ],
)
def test_a_vague_label_or_a_lone_key_is_low_but_not_known_to_be_harmless(actions, label, shape, is_known):
    verdict = judge(REVIEWED, actions, label, shape=shape)
    assert (verdict.risk, verdict.needs_no_review) == ("low", is_known)


def test_two_declared_consequences_are_never_one_step_but_a_line_and_its_enter_are():
    sends, pays = ({"consequence": kind} for kind in ("sends", "pays"))
    assert len([*split([Click(x=1, y=1, **sends), Type(text="a", **sends)])]) == 2
    assert len([*split([Type(text="a", **sends), Key(keys="enter", **pays)])]) == 2
    assert len([*split([Type(text="a", **sends), Key(keys="enter", **sends)])]) == 1
    assert [step.actions[0].consequence for step in split([Type(text="a\nb\nc", **sends)])] == ["sends", "sends", None]
    assert not judge(REVIEWED, [Type(text="a\n", **sends)], None).is_a_line
