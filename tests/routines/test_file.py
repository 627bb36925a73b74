import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.core.errors import Invalid, NotFound, Unavailable
from nodkey.routines import placeholders
from nodkey.routines.file import RoutineFolder

SIMPLE = """\
title = "Grüße"

[parameters]
note = "default"

[[steps]]
click = "Save"

[[steps]]
type = "text {note}"
"""
TRICKY = st.text("ab1 {}\\.", max_size=12)


@pytest.fixture
def folder(tmp_path):
    return RoutineFolder(tmp_path / "routines")


def test_routines_are_saved_listed_and_deleted(folder):
    assert folder.names() == []
    folder.save("note", SIMPLE)
    folder.save("from-windows", "\ufeff" + SIMPLE.replace("\n", "\r\n"))
    assert (folder.names(), folder.text("note")) == (["from-windows", "note"], SIMPLE)
    assert folder.load("note") == folder.load("from-windows")
    assert (folder.load("note").title, folder.load("note").parameters) == ("Grüße", {"note": "default"})
    folder.delete("note")
    for method in folder.load, folder.text, folder.delete:
        with pytest.raises(NotFound):
            method("note")


def test_a_failed_save_leaves_the_old_file(folder, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    folder.save("note", SIMPLE)
    with pytest.raises(Invalid, match="KiB"):
        folder.save("note", SIMPLE + "#" * 300_000)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Unavailable, match="No space"):
        folder.save("note", SIMPLE.replace("Save", "Open"))
    assert (folder.text("note"), os.listdir(tmp_path / "routines")) == (SIMPLE, ["note.toml"])


@pytest.mark.parametrize("name", ["", "../note", "a/b", ".hidden", "Note", "note\n", "a" * 65])
def test_a_name_is_a_slug(folder, name):
    for method in folder.load, folder.delete, lambda name: folder.save(name, SIMPLE):
        with pytest.raises(Invalid, match="name"):
            method(name)


@pytest.mark.parametrize(
    ("step", "told"),
    [
        ('clik = "a"', "line 12: steps[3].clik: unknown key; did you mean click?"),
        ('click = "a"\ntype = "b"', "line 13: steps[3].type: a step does one thing"),
        ("wait_for_change = false", "exactly one of"),
        ('type = "a"\ncount = 2', "count does not go with type"),
        ('type = "{nope}"', "line 12: steps[3].type: no parameter or earlier read provides {nope}"),
        ('read = "{x}"\ninto = "x"', "provides {x}"),
        ('type = "{note.__class__}"', "write {{ or }}"),
        ('press = "ctrl+nope"', "nope"),
        ('press = "{note}"', "{note}"),
        ('click = " "', "blank"),
        ('read = "a"', "into"),
        ('read = "a"\ninto = "Total"', "lower-case"),
        ('scroll = "a"', "down = 3"),
    ],
)
def test_a_mistake_is_named(folder, step, told):
    with pytest.raises(Invalid, match=re.escape(told)):
        folder.save("note", f"{SIMPLE}[[steps]]\n{step}")


@given(TRICKY, TRICKY, TRICKY)
def test_filling_a_template_gives_back_its_text(text, one, two):
    values = {"a": one, "b": two}
    template = placeholders.template(one + text + two, values)
    assert placeholders.names(template) <= set(values)
    assert placeholders.fill(template, values) == one + text + two


def test_a_value_inside_a_longer_word_stays_text():
    assert (
        placeholders.template("an ant, an_1.txt, an ant hill", {"a": "an", "b": "ant hill"})
        == "{a} ant, {a}_1.txt, {a} {b}"
    )


def test_the_manuals_example_is_a_routine(folder, pytestconfig):
    example = re.search(r"```toml\n(.*?)```", (pytestconfig.rootpath / "docs/routines.md").read_text("utf-8"), re.S)[1]
    assert folder.save("example", example).parameters == {"invoice": None, "note": "To pay:"}


def test_a_routine_that_cannot_be_read_is_listed_and_can_be_deleted(folder, tmp_path):
    folder.save("note", SIMPLE)
    (tmp_path / "routines/lost.toml").symlink_to("gone")
    (tmp_path / "routines/drawer.toml").mkdir()
    assert folder.names() == ["drawer", "lost", "note"]
    folder.delete("lost")
    with pytest.raises(Unavailable, match="Cannot delete"):
        folder.delete("drawer")
    assert folder.names() == ["drawer", "note"]


def test_values_cannot_blow_a_routine_up(folder):
    routine = folder.save("note", SIMPLE.replace("{note}", "{note}" * 1_000))
    assert routine.values({}) == {"note": "default"}
    with pytest.raises(Invalid, match="Shorten"):
        routine.values({"note": "a" * 2_000})
