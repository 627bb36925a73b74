"""Where the keys go decides what Enter is, and a card states nothing that it does not know."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.config.rules import Policy, Profile, Rule, with_builtin
from nodkey.core.actions import Click, Hold, Key, Secret, Type
from nodkey.core.words import Target
from nodkey.policy import commands
from nodkey.policy.context import StepContext
from nodkey.policy.focus import Focus
from nodkey.policy.judge import judge
from tests.policy.test_consequences import popup

RELAXED = with_builtin(Policy()).profile("relaxed")
ENTER = Key(keys="enter")
CLICK = Click(x=5, y=5)


def entered(line, focus, profile=RELAXED, **context):
    return judge(profile, [Type(text=f"{line}\n")], None, context=StepContext(focus=Focus(focus), **context))


def after(*actions, target=Target(), focus=None):  # noqa: B008, frozen
    return StepContext(focus=Focus(focus, is_seen=bool(focus))).after(actions, target)


@pytest.mark.parametrize(
    "line", ["format D: /q", "diskpart", "RD /S /Q old", "diskutil eraseVolume", "git checkout .", "git commit --amend"]
)
def test_in_a_terminal_every_line_is_run(line):
    verdict = entered(line, "terminal")
    assert (verdict.risk, verdict.consequence, verdict.is_a_line) == ("risky", f'Run "{line}"', True)


@given(st.text(st.characters(exclude_characters="\n"), max_size=40))
def test_whatever_the_line_a_terminal_asks_and_a_document_claims_nothing(line):
    assert entered(line, "terminal").consequence.startswith("Run ")
    assert (entered(line, "document").risk, entered(line, "document").consequence) == ("unknown", None)


@pytest.mark.parametrize("line", ["Maria del Carmen will come", "We land at Terminal 2", "Kill time", "3 > 2"])
def test_where_nothing_tells_the_card_says_may_and_prose_is_no_command(line):
    unread, unclear = entered(line, None), entered(line, "unclear")
    assert unread.consequence == unclear.consequence == f'Enter "{line}", which may send or run it'
    assert (unread.risk, unclear.risk, unclear.rules) == ("unknown", "risky", ("Submitting",))


def test_a_field_submits_each_line_by_itself_and_a_search_does_not():
    verdict = entered("See you at 5", "field")
    assert (verdict.consequence, verdict.is_a_line) == ('Submit "See you at 5", which may send it', False)
    assert entered("weather", "search").consequence is None


def test_in_a_dialogs_field_enter_presses_one_of_its_buttons():
    assert entered("Bills", "field", popup=popup(400, "New folder", ["Cancel", "Create"])).risk == "unknown"
    assert entered("Bills", "field", popup=popup(400, "Chat with Sam", ["Gif", "Wave"])).risk == "risky"


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("grep shutdown notes.txt", []),
        ("echo a >> log 2>&1", []),
        ("systemctl status cups", []),
        ("grep -c shutdown log", []),
        ("grep -E 'reboot|shutdown' log && echo 'a > b'", []),
        ("https://example.org/curl/logout", []),
        ("mail.example.org", []),
        ("ssh host 'rm -rf /srv'", ["Opening a shell or run dialog", "Deleting"]),
        ("timeout 5 rm a", ["Deleting"]),
        ("DROP TABLE users;", ["Deleting"]),
        ("Remove-Item x", ["Deleting"]),
        ("echo key >> ~/.ssh/authorized_keys", ["Granting access"]),
        ("cd x && git push", ["Sending"]),
        ("A=1 /bin/kill 7", ["Power"]),
        ("r'm' x", ["Deleting"]),
        ("ls | xargs -n1 rm", ["Deleting"]),
        ("sudo mkfs.ext4 /dev/sdb", ["Granting access", "Deleting"]),
        ("echo hi > notes.txt", ["Overwriting"]),
    ],
)
def test_a_command_is_known_only_where_one_stands_and_then_no_reviewer_clears_it(line, kinds):
    assert commands.consequences_of(line) == kinds
    for focus in "terminal", "field", "search", "unclear", None:
        assert entered(line, focus).may_be_cleared == (not kinds)


def test_a_command_is_seen_through_corrections_held_keys_and_clicks():
    typo = [Type(text="rx"), Key(keys="backspace"), Hold(keys="m", seconds=0.1), Type(text=" a"), ENTER]
    inserted = [Type(text="m a"), Key(keys="home"), Key(keys="KeyR"), ENTER]
    for actions in typo, inserted:
        assert judge(RELAXED, actions, None, context=after(focus="terminal")).consequence == 'Run "rm a"'
    assert "Deleting" in judge(RELAXED, [Type(text="m a\n")], None, context=after(Type(text="r"), CLICK)).rules


def test_a_rule_that_allows_enter_outweighs_all_but_a_known_command():
    own = Profile(rules=(Rule(name="Enter", then="allow", chord="enter"),))
    for line, ruling in ("ls", "allow"), ("rm a", "ask"):
        assert judge(own, [ENTER], None, context=after(Type(text=line), focus="terminal")).ruling == ruling


@pytest.mark.parametrize(
    "leaving", [Key(keys="down"), Key(keys="tab"), Type(text="\t"), Key(keys="ctrl+l"), Key(keys="ctrl+end"), CLICK]
)
def test_a_card_quotes_nothing_from_another_line(leaving):
    assert after(Type(text="Dear Sam"), leaving, Type(text="Leeds")).sure_line.text == "Leeds"
    assert after(Type(text="eds"), Key(keys="home"), Type(text="Le")).sure_line.text == "Leeds"


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        (Target("Message", "field"), "field"),
        (Target("Search or send a message", "entry"), "field"),
        (Target("Q Search mail", "entry"), "search"),
        (Target("https://example.org/", "field"), "search"),
        (Target(None, "body"), "document"),
        (Target("Compose"), None),
    ],
)
def test_a_click_suggests_where_the_keys_go_until_a_shortcut_may_have_moved_them(target, kind):
    assert after(CLICK, Type(text="a"), target=target, focus="terminal").focus.kind == kind
    assert after(CLICK, Key(keys="alt+tab"), target=target).focus == Focus()


@pytest.mark.parametrize(("focus", "risk"), [("field", "unknown"), ("document", "unknown"), (None, "risky")])
def test_at_a_caret_delete_erases_a_letter_and_elsewhere_perhaps_a_file(focus, risk):
    assert judge(RELAXED, [Key(keys="delete")], None, context=after(focus=focus)).risk == risk
    assert judge(RELAXED, [Key(keys="shift+delete")], None, context=after(focus=focus)).risk == "risky"


def test_a_secret_is_never_quoted_and_shares_no_card():
    verdict = judge(RELAXED, [Secret(name="pin"), ENTER], None, context=after(focus="terminal"))
    assert verdict.consequence == "Type the secret “pin”, and press Enter"
    assert not (verdict.is_a_line or verdict.may_be_cleared)
