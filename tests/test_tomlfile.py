import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey import tomlfile
from nodkey.errors import Invalid
from nodkey.policy.rules import Policy
from nodkey.settings.config import Settings, load_settings

SETTINGS = '[target]\nlayout = "de"  # Tastatur für Köln\n\n[limits]\nsteps = 7\n'


def fault(text, model=Settings):
    with pytest.raises(Invalid) as refusal:
        tomlfile.parse(text, model, "file.toml")
    return refusal.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_from_any_editor_reads_the_same(tmp_path, encoding, newline):
    (tmp_path / "settings.toml").write_text(SETTINGS, encoding, newline=newline)
    settings = load_settings(tmp_path)
    assert (settings.target.layout, settings.limits.steps) == ("de", 7)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    (tmp_path / "settings.toml").write_text(SETTINGS, encoding)
    with pytest.raises(Invalid, match="Save it again with the encoding UTF-8"):
        load_settings(tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[limits]\n\nstesp = 3", "file.toml, line 3: limits.stesp: unknown key; did you mean steps?"),
        ("\n[Limits]", "file.toml, line 2: Limits: unknown key; did you mean limits?"),
        ("[planner.local]\nmodle = 'x'", "file.toml, line 2: planner.local.modle: unknown key; did you mean model?"),
        ("limits.steps = 0", "file.toml, line 1: limits.steps: Input should be greater than 0"),
        ("[limits]\nminutes = inf", "file.toml, line 2: limits.minutes: Input should be a finite number"),
    ],
)
def test_a_fault_names_its_key_and_line(text, expected):
    assert fault(text) == expected


def test_a_fault_in_a_repeated_table_names_that_table():
    rule = '[[profiles.shop.rules]]\nname = "x"\nthen = "ask"\n'
    message = fault(f'{rule}action = "click"\n{rule}lable = "Buy"\n', Policy)
    assert message == "file.toml, line 8: profiles.shop.rules[2].lable: unknown key; did you mean label?"


def test_a_key_is_never_quoted_in_a_fault():
    assert "sk-secret" not in fault("[planner.claude]\napi_key = ['sk-secret']")


def test_a_huge_or_deep_file_is_refused(tmp_path):
    assert "nested too deeply" in fault("a = " + "[" * 50_000)
    (tmp_path / "settings.toml").write_text("#" * (tomlfile.MAX_BYTES + 1))
    with pytest.raises(Invalid, match="larger than"):
        load_settings(tmp_path)


WORDS = [
    "[",
    "]",
    "[[",
    "]]",
    "limits",
    "rules",
    "profiles",
    "steps",
    ".",
    "=",
    "1",
    '"ask"',
    "\n",
    "{",
    "}",
    ",",
    "then",
]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join), st.sampled_from([Settings, Policy]))
def test_any_text_gives_a_value_or_a_refusal_that_names_the_file(text, model):
    try:
        assert isinstance(tomlfile.parse(text, model, "file.toml"), model)
    except Invalid as refusal:
        assert refusal.message.startswith("file.toml")
