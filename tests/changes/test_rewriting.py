"""A patched file means what the patch says, and keeps its comments, however its owner lays it out."""

import tomllib

from hypothesis import given, settings
from hypothesis import strategies as st

from nodkey.changes.rewriting import rewritten

LAYOUTS = [
    "",
    "# one\n[a]\n# two\nx = 1\n\n# three\n[a.b]\ny = 2\n# four\n[c]\nx = 3",
    "# one\na.x = 1\n# two\nc.x = 3\n# three\na.b.y = 2\n",
    "# one\na = {x = 1, b = {y = 2}}\n# two\nc = {x = 3}\n",
    "# one\n[a.b]\ny = 2\n# two\n[c]\nx = 3\n# three\n[a]\nx = 1\n",
    "# one\n[a]\n# two\nb.y = 2\n# three\n# x = 1\n",
]
RULES = """\
# First.
[[rules]]
name = "one"  # Beside it.
chord = "Ctrl+W"

# Second.
[[rules]]
name = "two"

# Profiles.
[profiles.mine]
low_risk = "ask"
"""
TEXT = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters="\n\t"), max_size=8)
VALUES = st.none() | st.integers(0, 9) | st.booleans() | TEXT | st.lists(TEXT, min_size=1, max_size=2)


def table(**within):
    return st.none() | st.fixed_dictionaries({}, optional={"x": VALUES, "y": VALUES, "a key.": VALUES, **within})


def merged(tree, patch):
    """RFC 7386, with no empty table left."""
    tree = dict(tree)
    for key, value in patch.items():
        tree[key] = merged(tree.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in tree.items() if value not in (None, {})}


@settings(max_examples=500, derandomize=True, deadline=None)
@given(
    st.sampled_from(LAYOUTS),
    st.fixed_dictionaries({}, optional={"a": table(b=table(), d=table()), "c": table(), "e": table()}),
)
def test_any_patch_of_any_layout(text, patch):
    edited = rewritten(text, patch, before := tomllib.loads(text), "a.toml")
    assert merged({}, tomllib.loads(edited)) == merged({}, merged(before, patch))
    assert {line for line in text.split("\n") if line.startswith("#")} <= set(edited.split("\n"))


def test_a_rule_that_stays_is_left_as_written_and_one_that_goes_leaves_its_neighbours_comments():
    one, two, new = {"name": "one", "chord": ["ctrl+w"]}, {"name": "two"}, {"name": "new"}

    def with_rules(*rules):
        edited = rewritten(RULES, {"rules": [*rules]}, {"rules": [one, two]}, "policy.toml")
        assert [rule["name"] for rule in tomllib.loads(edited).get("rules", [])] == [rule["name"] for rule in rules]
        assert all(comment in edited for comment in ("# First.", "# Second.", "# Profiles."))
        return edited

    for rules in ([one], [one, two, new], [new, one], [one, new]):
        assert 'name = "one"  # Beside it.\nchord = "Ctrl+W"' in with_rules(*rules)
    assert '# Second.\n[[rules]]\nname = "two"' in with_rules(two)
    with_rules()
