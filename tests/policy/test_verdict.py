import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.config.rules import load_policy
from nodkey.core.actions import Click, Drag, Key, Move, Scroll, Secret, Type
from nodkey.core.errors import Invalid
from nodkey.policy.judge import judge

CLICK = Click(x=100, y=100)
OWN = """
default = "own"

[profiles.own]

[[profiles.own.rules]]
name = "Saving"
then = "allow"
chord = "CTRL+S"

[[profiles.own.rules]]
name = "Typing"
then = "allow"
action = ["type", "secret"]

[[profiles.own.rules]]
name = "The form"
then = "allow"
region = [0, 0, 200, 200]

[[rules]]
name = "The task bar"
then = "refuse"
region = [0, 1040, 1920, 40]

[profiles.no_enter]
rules = [{ name = "Enter", then = "refuse", chord = "Return" }]

[profiles.locked]
low_risk = "refuse"
rules = [{ name = "Reading", then = "allow", action = "scroll" }]
"""


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    (folder / "policy.toml").write_text(OWN)
    policy = load_policy(folder)
    return {name: policy.profile(name) for name in policy.profiles}


def test_by_default_every_step_asks(tmp_path):
    policy = load_policy(tmp_path)
    for actions in ([CLICK, Type(text="Ada")], [Move(x=1, y=1)], [Scroll(x=1, y=1, dy=1)], [Key(keys="tab")]):
        verdict = judge(policy.profile(policy.default), actions, "Name")
        assert (verdict.ruling, verdict.risk) == ("ask", "low")


@pytest.mark.parametrize(
    ("label", "rule"),
    [
        *[
            (label, "Deleting")
            for label in ("Delete", "Löschen", "Loschen", "DeIete", "Move to Trash", "Endgültig entfernen")
        ],
        *[(label, "Paying") for label in ("Pay", "Pay€40", "PayNow", "Jetzt bezahlen", "Zahlungspflichtig bestellen")],
        *[(label, "Sending") for label in ("Send", "Absenden", "SUBMIT")],
        *[(label, "Installing") for label in ("Install", "lnstall", "Jetzt installieren")],
        *[(label, "Granting access") for label in ("Allow", "A1low", "Zugriff erlauben")],
        *[(label, "Opening a shell or run dialog") for label in ("Open in Terminal", "Ausführen…")],
        *[(label, "Power") for label in ("Shut down", "Shutdown", "Herunterfahren", "Neu starten")],
        *[(label, "Confirming") for label in ("OK", "0K", "Ja")],
    ],
)
def test_a_risky_label_asks_in_every_profile(profiles, label, rule):
    for name in ("careful", "relaxed", "own"):
        verdict = judge(profiles[name], [CLICK], label)
        assert (verdict.ruling, verdict.risk) == ("ask", "risky") and rule in verdict.rules


@pytest.mark.parametrize("label", ["Name", "Postcode", "Payee", "Sender", "January", "Title", "Straße"])
def test_an_ordinary_caption_is_low_risk(profiles, label):
    assert judge(profiles["relaxed"], [CLICK, Type(text="Ada Lovelace")], label).ruling == "allow"


@pytest.mark.parametrize(
    ("actions", "rule"),
    [
        ([Key(keys="Win+R")], "Opening a shell or run dialog"),
        ([Key(keys="alt+control+Del")], "Power"),
        ([Type(text="su"), Type(text="do ls\n")], "Granting access"),
        ([Key(keys=letter) for letter in [*"sudo", "enter"]], "Granting access"),
        ([*(Key(keys=f"Key{letter}") for letter in "SUDO"), Key(keys="enter")], "Granting access"),
        ([Secret(name="pin")], "Types a secret"),
    ],
)
def test_risky_keys_ask_even_where_typing_is_allowed(profiles, actions, rule):
    verdict = judge(profiles["own"], actions, None)
    assert (verdict.ruling, verdict.risk) == ("ask", "risky") and rule in verdict.rules


@pytest.mark.parametrize(
    "actions",
    [
        [Click(x=1, y=1, count=2)],
        [Click(x=1, y=1, modifiers=("ctrl",))],
        [Drag(x=1, y=1, to_x=5, to_y=5)],
        [Type(text="a b")],
        [Type(text="ls\n")],
        [CLICK, Key(keys="tab"), Type(text=" ")],
        [CLICK, Type(text="a\t ")],
    ],
)
def test_what_cannot_be_told_harmless_is_unknown(profiles, actions):
    verdict = judge(profiles["relaxed"], actions, "Name")
    assert (verdict.ruling, verdict.risk) == ("ask", "unknown")


def test_an_unreadable_label_is_unknown_even_in_an_allowed_region(profiles):
    assert judge(profiles["own"], [CLICK], "Name").ruling == "allow"
    assert judge(profiles["own"], [CLICK], None).risk == "unknown"


def test_a_label_that_is_not_known_is_unknown_unless_a_rule_allows_its_place(profiles):
    verdict = judge(profiles["relaxed"], [CLICK], "Forfeit")
    assert (verdict.ruling, verdict.risk, verdict.rules) == (
        "ask",
        "unknown",
        ("The label is not known to be harmless",),
    )
    assert judge(profiles["own"], [CLICK], "Forfeit").ruling == "allow"


def test_saving_gets_the_same_answer_by_mouse_and_by_key(profiles):
    for actions, label in ([CLICK], "Save"), ([Key(keys="Control+S")], None):
        verdict = judge(profiles["relaxed"], actions, label)
        assert (verdict.ruling, verdict.risk, verdict.rules[0]) == ("ask", "risky", "Saving")
        assert judge(profiles["own"], actions, label).ruling == "allow"


@pytest.mark.parametrize(
    ("shape", "label", "actions", "risk"),
    [
        ("field", "Order number", [CLICK, Type(text="1 2")], "low"),
        ("field", None, [Click(x=1, y=1, count=3)], "low"),
        ("cell", "$5.00", [CLICK], "low"),
        ("cell", "Delete", [Drag(x=1, y=1, to_x=5, to_y=5)], "risky"),
        ("body", None, [CLICK], "low"),
        ("body", None, [CLICK, Type(text="a b")], "unknown"),
        ("entry", "Leeds", [CLICK], "low"),
        ("entry", "Send a message", [CLICK], "unknown"),
        ("tab", "Book Flight Task", [CLICK], "unknown"),
        ("tab", "Travel form", [CLICK], "low"),
        ("item", "Taxes", [CLICK], "low"),
        ("item", "Shut Down", [CLICK], "risky"),
        ("item", None, [CLICK], "unknown"),
        *[("item", "Taxes", [Click(x=1, y=1, count=count)], "unknown") for count in (2, 3)],
    ],
)
def test_a_shape_speaks_for_a_plain_click(profiles, shape, label, actions, risk):
    assert judge(profiles["relaxed"], actions, label, shape=shape).risk == risk


def test_an_owners_label_rule_holds_whatever_the_shape(tmp_path):
    (tmp_path / "policy.toml").write_text('[[rules]]\nname = "Payroll"\nthen = "ask"\nlabel = "salary"')
    profile = load_policy(tmp_path).profile("relaxed")
    assert judge(profile, [CLICK], "Salary", shape="cell").rules == ("Payroll",)
    assert judge(profile, [CLICK], None, shape="cell").risk == "unknown"


def test_a_step_is_allowed_only_if_all_of_it_is(profiles):
    assert judge(profiles["own"], [Key(keys="ctrl+s")], None).rules == ("Saving",)
    assert judge(profiles["own"], [Click(x=500, y=500), Type(text="a")], "Name").ruling == "ask"
    assert judge(profiles["own"], [Drag(x=1, y=1, to_x=500, to_y=1)], "Name").ruling == "ask"


def test_refusal_beats_everything(profiles):
    verdict = judge(profiles["own"], [Drag(x=1, y=1, to_x=5, to_y=1050)], "Name")
    assert (verdict.ruling, verdict.rules) == ("refuse", ("The task bar",))
    assert judge(profiles["no_enter"], [Type(text="\nls")], None).ruling == "refuse"
    assert judge(profiles["locked"], [CLICK], "Delete").ruling == "refuse"
    assert judge(profiles["locked"], [Scroll(x=1, y=1, dy=1)], None).ruling == "allow"


def test_a_providers_safety_check_always_asks(profiles):
    verdict = judge(profiles["own"], [Key(keys="ctrl+s")], None, ["This looks like a prompt injection"])
    assert (verdict.ruling, verdict.risk, verdict.rules) == ("ask", "risky", ("This looks like a prompt injection",))


@given(st.text(max_size=20), st.sampled_from(["careful", "own", "locked"]))
def test_no_label_lets_through_a_click_that_no_rule_allows(profiles, label, name):
    assert judge(profiles[name], [Click(x=500, y=500)], label).ruling != "allow"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[[rules]]\nname = "x"\nthen = "allow"\nlabel = "Next"',
            r"line 1: rules\[1\]: a label can only ask or refuse",
        ),
        ('[[rules]]\nname = "x"\nthen = "ask"', "a rule needs"),
        ('[[rules]]\nname = "x"\nthen = "ask"\nchord = "a"\ntext = "b"', "write a rule for each"),
        ('[[rules]]\nname = "x"\nthen = "ask"\nchord = "ctrl+entr"', r"line 4: rules\[1\]\.chord.*enter"),
        ('[[rules]]\nname = "x"\nthen = "deny"\naction = "key"', r"line 3: rules\[1\]\.then.*'refuse'"),
        ('default = "relaxd"', "Did you mean relaxed"),
    ],
)
def test_a_rule_that_cannot_work_is_an_error(tmp_path, text, message):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(Invalid, match=message):
        load_policy(tmp_path)
