"""Characters that the layout lacks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.config.preferences import Calibration
from nodkey.config.rules import load_policy
from nodkey.config.tables import TargetSettings
from nodkey.core.actions import Click, Key, Type
from nodkey.core.geometry import Geometry
from nodkey.core.plain import normalise
from nodkey.hid.gestures import Gestures, HidState
from nodkey.hid.link.inputs import HoldModifiers
from nodkey.keyboard import UntypeableText, layouts, reports
from nodkey.keyboard.keys import ALT, CTRL, NAMED, SHIFT
from nodkey.keyboard.layout import load_layout
from nodkey.keyboard.substitutes import substitute
from nodkey.keyboard.text import spell
from nodkey.policy.context import StepContext
from nodkey.policy.judge import judge

HOSTS = [(layout, os) for os in ("linux", "windows", "macos") for layout in layouts(os)]
US = load_layout("us", "linux", by_number=True)
CLICK = Click(x=5, y=5)


def refusal(text, layout=US, **locks):
    with pytest.raises(UntypeableText) as raised:
        spell(text, layout, False, **locks)
    return raised.value


def test_a_refusal_names_every_character_with_a_plain_replacement():
    with pytest.raises(UntypeableText) as raised:
        reports("“café”—é 😀\u200b", layout="us", os="linux")
    assert (raised.value.character, raised.value.characters) == ("“", tuple("“é”—😀\u200b"))
    for words in (
        "'—' (U+2014 EM DASH)",
        "GRINNING FACE",
        "'e' for 'é'",
        "'\"' for '”'",
        "'-' for '—'",
        "nothing for U+200B",
    ):
        assert words in raised.value.message


def test_a_refusal_of_thousands_stays_readable():
    message = refusal("".join(map(chr, range(0x4E00, 0x5E00))), load_layout("us", "linux")).message
    assert "and 3,896 more" in message and len(message) < 2_500


@pytest.mark.parametrize(("character", "plain"), [("…", "..."), ("½", "1/2"), ("Ø", "O"), ("\xa0", " "), ("中", None)])
def test_substitutes(character, plain):
    assert substitute(character) == plain


def test_linux_gets_the_chord_the_number_and_a_space():
    digits, _ = spell("0e9 ", US, False)
    assert spell("éa", US, False) == ([(CTRL | SHIFT, (0x18,)), *digits, (0, (0x04,))], [5, 6])


def test_shift_stays_down_where_digits_need_it():
    first, chord, *rest, last = spell("ñ", load_layout("fr", "linux", by_number=True), False)[0]
    assert (first, chord, last) == ((SHIFT, ()), (CTRL | SHIFT, (0x18,)), (0, ()))
    assert rest == spell("0f1 ", US, False)[0]


def test_caps_lock_is_off_around_the_chord():
    presses, _ = spell("é", US, True)
    assert presses == [US.caps_key, *spell("é", US, False)[0], US.caps_key]


def test_windows_gets_keypad_digits_under_one_press_of_alt():
    gestures = Gestures(TargetSettings(os="windows"), Geometry.whole(1, 1), HidState(False, num_lock=True), True)
    (down, *digits, up), arrivals = gestures.spelt("é")
    assert (down, up, arrivals) == (HoldModifiers(ALT, 4), HoldModifiers(0, 4), [6])
    assert [each.usages for each in digits] == [(0x62,), (0x5A,), (0x5B,), (0x5B,)]
    assert gestures.hid_state.num_lock


def test_alt_codes_need_num_lock_and_the_layouts_code_page():
    us, polish = (load_layout(name, "windows", by_number=True) for name in ("us", "pl"))
    assert "Num Lock" in refusal("é", us).message
    assert refusal("éč…", us, num_lock=True).characters == ("č", "…")
    assert refusal("čñ", polish, num_lock=True).characters == ("ñ",)


@pytest.mark.parametrize("character", "\x1b\0\x7f\x85\u2028\u202e\u200d\ufe0f\u3164\u2800\xa0\xad\ue000\ud800")
def test_what_cannot_be_seen_is_never_entered(character):
    assert refusal(f"a{character}").character == character


@pytest.mark.parametrize(("layout", "os"), [("us", "macos"), ("ru", "linux")])
def test_a_host_with_no_method_refuses(layout, os):
    assert refusal("中", load_layout(layout, os, by_number=True)).character == "中"


@given(st.text(), st.sampled_from(HOSTS), st.booleans())
def test_no_enter_or_tab_is_added_and_nothing_is_held_between_characters(text, host, caps_lock):
    try:
        presses, arrivals = spell(text, load_layout(*host, by_number=True), caps_lock, num_lock=True)
    except UntypeableText as refused:
        assert set(refused.characters) <= set(normalise(text))
        return
    assert len(arrivals) == len(normalise(text))
    for character, key in (("\n", "enter"), ("\t", "tab")):
        assert sum(NAMED[key] in each.usages for each in presses) == normalise(text).count(character)
    assert all(sum(not each.usages for each in presses[:arrival]) % 2 == 0 for arrival in arrivals)


def test_a_released_calibration_enters_nothing_by_number():
    stored = Calibration.model_validate_json('{"target": {"os": "linux", "layout": "us"}, "geometry": null}')
    assert refusal("é", stored.layout).character == "é"


def verdict(folder, actions, shape="field", policy=""):
    (folder / "policy.toml").write_text(policy)
    return judge(load_policy(folder).profile("relaxed"), actions, "Name", shape=shape, context=StepContext(US))


@pytest.mark.parametrize(
    ("actions", "shape", "asks"),
    [
        ([CLICK, Type(text="José")], "field", False),
        ([CLICK, Type(text="Jose")], "body", False),
        ([CLICK, Type(text="José")], "body", True),
        ([CLICK, Type(text="Jo\té")], "field", True),
        ([CLICK, Key(keys="tab"), Type(text="é")], "field", True),
        ([Type(text="José")], "control", True),
        ([Type(text="sudo echo é\n")], "control", True),
    ],
)
def test_the_card_tells_of_the_hidden_keys_unless_a_field_takes_them(tmp_path, actions, shape, asks):
    found = verdict(tmp_path, actions, shape)
    assert (found.ruling == "ask") == asks == any("Enters é as Ctrl+Shift+U" in rule for rule in found.rules)


@pytest.mark.parametrize("chord", ["ctrl+shift+u", "space"])
def test_a_rule_sees_the_hidden_keys(tmp_path, chord):
    policy = f'[[rules]]\nname = "No"\nthen = "refuse"\nchord = "{chord}"'
    assert verdict(tmp_path, [CLICK, Type(text="José")], policy=policy).ruling == "refuse"
    assert verdict(tmp_path, [CLICK, Type(text="Jose")], policy=policy).ruling == "allow"
