from itertools import product
from typing import get_args

import pytest

from nodkey.config.all_settings import AllSettings
from nodkey.config.dead_rules import flaws, warning_about
from nodkey.config.rules import Rule
from nodkey.core.actions import ActionKind, Button, Click, Drag, Hold, Key, Move, Scroll, Secret, Type, Wake
from nodkey.core.errors import Invalid
from nodkey.policy.context import StepContext
from nodkey.policy.kinds import presses
from nodkey.policy.matching import matches

AT = {"x": 5, "y": 5}
SAMPLES = [
    *(Click(**AT), Move(**AT), Drag(**AT, to_x=6, to_y=6), Scroll(**AT, dy=1), Button(**AT, down=True)),
    *(Type(text="a"), Type(text="\n"), Secret(name="a"), Wake()),
    *(Key(keys=keys) for keys in ("a", "enter", "ctrl+s")),
    *(Hold(keys=keys, seconds=1) for keys in ("a", "enter", "ctrl+s")),
]
CONDITIONS = [{}, {"chord": "enter"}, {"chord": "ctrl+s"}, {"text": "a"}, {"label": "a"}, {"region": (0, 0, 9, 9)}]
RULE = '[[rules]]\nname = "Mine"\nthen = "{}"\n{}\n'


def warning(text):
    return warning_about(text, AllSettings().with_file("policy.toml", text).policy) or None


def test_a_rule_is_called_dead_exactly_when_no_action_of_its_kind_matches():
    assert {action.type for action in SAMPLES} == set(get_args(ActionKind))
    for then, kind, condition in product(("allow", "ask", "refuse"), get_args(ActionKind), CONDITIONS):
        if not (then == "allow" and "label" in condition):
            rule = Rule(name="Mine", then=then, action=kind, **condition)
            is_alive = any(
                matches(rule, action, "a", "a" if presses(action) else None, StepContext().layout) for action in SAMPLES
            )
            assert is_alive != any(flaws(rule, True)), rule


def test_the_warning_names_file_line_and_fix_and_follows_the_file():
    assert warning(RULE.format("refuse", 'action = "type"\nlabel = "Password"')) == (
        'policy.toml, line 4: rules[1].action: “Mine” can never match "type", as a label goes with "click", '
        '"drag" or "button". Change the action, or remove that condition.'
    )
    with pytest.raises(Invalid, match="line 1: rules"):
        warning("rules = 1")
    assert warning(RULE.format("refuse", 'label = ["Password", "Straße", "Łódź", "€ 5"]')) is None


@pytest.mark.parametrize(
    ("then", "condition", "told"),
    [
        ("refuse", 'action = ["click", "type"]\nlabel = "Pay"', 'never match "type"'),
        ("refuse", "region = [19200, 0, 10, 10]", "line 4: rules[1].region: “Mine” can never match, as it is off"),
        ("refuse", 'text = ["rm", "sudo\u200b"]', "“sudo[U+200B]”"),
        ("ask", 'label = "Удалить"', "Latin"),
        ("ask", 'label = "🗑"', "icon"),
        ("refuse", 'text = "CORP\\tom"', "use single quotes"),
        ("allow", 'text = "git\u00a0status"', "no-break space"),
        ("allow", 'text = "cd\\nls"', "Split lines"),
        ("allow", 'action = "click"\nchord = []', "line 5: rules[1].chord: “Mine” ignores an empty list"),
    ],
)
def test_each_kind_of_dead_rule_is_told(then, condition, told):
    assert told in warning(RULE.format(then, condition))


def test_a_profiles_rules_are_judged_by_that_profile():
    rule = RULE.format("allow", 'text = "cd\\nls"').replace("rules", "profiles.shell.rules")
    assert "line 4: profiles.shell.rules[1].text" in warning(rule)
    assert warning(f"[profiles.shell]\nsplit_lines = false\n{rule}") is None


def test_a_long_list_of_warnings_is_cut_short():
    assert (warning(RULE.format("ask", 'action = "move"\ntext = "a"') * 50)).split("\n")[3:] == ["And 47 more."]


def test_no_rule_of_ours_is_dead(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/policy.md").read_text("utf-8")
    assert warning(manual.split("```toml\n")[1].split("```")[0]) is None
