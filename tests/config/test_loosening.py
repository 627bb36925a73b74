"""What takes a press of ARM."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodkey.config.all_settings import AllSettings
from nodkey.config.editing.loosening import FREE, STRICTNESS, needs_press, no_looser
from nodkey.config.rules import Policy, with_builtin
from nodkey.config.tree import Difference, differences, dotted, schema_at
from nodkey.core.actions import parse_action
from nodkey.policy.judge import judge
from tests.appliance.rig import click, key, typing

ASK, REFUSE, ALLOW = ({"name": "R", "then": then, "chord": "ctrl+w"} for then in ("ask", "refuse", "allow"))


def takes_a_press(before, after):
    before, after = AllSettings.model_validate(before), AllSettings.model_validate(after)
    return needs_press(before, after, differences(before, after))


@pytest.mark.parametrize(
    ("tight", "loose"),
    [
        ({"limits": {"dollars": 1}}, {}),
        ({"record": {"keep_days": 365}}, {}),
        ({}, {"planner": {"consent_to_send_screenshots": True}}),
        ({"policy": {"rules": [ASK]}}, {}),
        ({"policy": {"rules": [REFUSE]}}, {"policy": {"rules": [ASK]}}),
        ({}, {"policy": {"rules": [ALLOW]}}),
        ({}, {"policy": {"default": "relaxed"}}),
        ({}, {"policy": {"default": "reviewed"}}),
        ({}, {"policy": {"profiles": {"careful": {"rely_on_reviewer": True}}}}),
        ({}, {"policy": {"profiles": {"careful": {"low_risk": "allow"}}}}),
        ({}, {"policy": {"profiles": {"new": {"low_risk": "allow"}}}}),
        ({"policy": {"profiles": {"relaxed": {"low_risk": "ask"}}}}, {}),
        ({"policy": {"rules": [REFUSE]}}, {"policy": {"profiles": {"careful": {"rules": [REFUSE]}}}}),
    ],
)
def test_loosening_takes_one_and_the_way_back_does_not(tight, loose):
    assert takes_a_press(tight, loose) and not takes_a_press(loose, tight)


def test_a_strict_profile_cannot_be_removed_and_so_come_back_as_the_default():
    strict, usual = ({"policy": {"profiles": {"night": {"low_risk": ruling}}}} for ruling in ("refuse", "ask"))
    assert takes_a_press(strict, {}) and not takes_a_press(usual, {}) and not takes_a_press({}, usual)


def keys(location=()):
    for name in schema_at(location).get("properties", ()):
        yield from keys((*location, name))
    if "properties" not in schema_at(location):
        yield location


def test_every_limit_can_be_lowered_without_one():
    assert {dotted(location) for location in keys(("limits",))} < FREE.keys()


def test_any_key_that_is_not_named_takes_one_and_each_that_is_named_exists():
    every = {dotted(location): location for location in keys() if location[0] != "policy"}
    assert FREE.keys() < every.keys() and {"planner.claude.base_url", "notify.ntfy_url", "secrets"} < every.keys()
    for location in [*(every[name] for name in every.keys() - FREE.keys()), ("limits", "of_tomorrow")]:
        for before, after in ((1, 2), (2, 1), (None, 1), (1, None)):
            assert needs_press(AllSettings(), AllSettings(), [Difference(location, before, after)]), location


CONDITIONS = [{"chord": "ctrl+w"}, {"chord": "enter"}, {"text": "hi"}, {"action": "click"}, {"region": [0, 0, 9, 9]}]
RULINGS = st.sampled_from([*STRICTNESS])
RULES = st.lists(
    st.builds(lambda c, then: {"name": "R", "then": then, **c}, st.sampled_from(CONDITIONS), RULINGS), max_size=2
)
PROFILES = st.fixed_dictionaries({"low_risk": RULINGS, "rules": RULES})
POLICIES = st.fixed_dictionaries(
    {},
    optional={
        "default": st.sampled_from(["careful", "relaxed"]),
        "rules": RULES,
        "profiles": st.dictionaries(st.sampled_from(["careful", "relaxed", "own"]), PROFILES),
    },
).map(lambda own: with_builtin(Policy.model_validate(own)))
STEPS = [[parse_action(each)] for each in (key("ctrl+w"), key("enter"), typing("hi"), click(5, 5), click(50, 50))]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(POLICIES, POLICIES)
def test_a_policy_that_is_called_no_looser_rules_no_step_more_lightly(before, after):
    if no_looser(before, after):
        for old, new in [(before.default, after.default), *((n, n) for n in after.profiles if n in before.profiles)]:
            for step in STEPS:
                was, now = (judge(profile, step, "Next") for profile in (before.profile(old), after.profile(new)))
                assert STRICTNESS[now.ruling] >= STRICTNESS[was.ruling]
                assert now.risk != "low" or was.risk == "low"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(POLICIES, POLICIES, POLICIES)
def test_two_changes_that_take_no_press_never_add_up_to_one_that_does(first, second, third):
    if no_looser(first, second) and no_looser(second, third):
        assert no_looser(first, third)
