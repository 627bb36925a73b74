"""What lets a step go is the whole name. What is only like it is told apart, and never passes for it."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.likeness import instead, may_be_misread, similar
from nodkey.scene.names import is_label, is_name, places, spans


def lines(*texts):
    return [Word(text, Box(0, 20 * row, 10 * len(text), 16), 1) for row, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("wanted", "read"),
    [
        ("Löschen", "Loschen"),
        ("lo\u0308schen", "LÖSCHEN"),
        ("Förstör", "Forstör"),
        ("Wyłącz", "Wylącz"),
        ("Șterge", "Şterge"),
        ("Rename...", "Rename"),
        ("Save As", "Save As…"),
        ("Name", "Name *:"),
        ("Pay now", "PayNow"),
        ("Delete", "DeIete"),
        ("Flat 12", "Flat12"),
        ("-50", "−50"),
        ('Delete "old.txt"?', "Delete “old.txt”"),
        ("Don't Save", "Don’t Save"),
        ("+", "+"),
        ("...", "..."),
        ("F5", "F5"),
    ],
)
def test_these_are_one_name(wanted, read):
    assert is_name(wanted, read) and is_name(read, wanted)


@pytest.mark.parametrize(("one", "other"), [("Forstør", "Förstör"), ("côte", "coté"), ("Tâche", "Táche")])
def test_two_readings_with_different_accents_are_two_names_but_may_be_a_slip(one, other):
    assert not is_name(one, other) and not is_label(one, f"X {other} Ctrl+S") and not spans(one, f"Then {other} it")
    assert may_be_misread(one, other)


@pytest.mark.parametrize(
    ("wanted", "read"), [("Save", "Save Ctrl+S"), ("Rename", "Rename… F2"), ("Close", "X Close"), ("Zoom", "Zoom ▸")]
)
def test_only_a_controls_label_may_have_an_icon_or_a_shortcut_beside_it(wanted, read):
    assert is_label(wanted, read) and not is_name(wanted, read) and not is_label(read, wanted)


@pytest.mark.parametrize(
    ("wanted", "read"),
    [
        ("Save", "Don't Save"),
        ("Save", "Save As"),
        ("Sav", "Save"),
        ("Report", "Report 1"),
        ("Pay 120.00", "Pay 720.00"),
        ("Pay 120", "Pay 20"),
        ("Subscribe", "Unsubscribe"),
        ("12.00", "1200"),
        ("12.00", "12,00"),
        ("-50", "50"),
        ("50", "-50"),
        ("50", "50%"),
        ("50", "(50)"),
        ("1-24", "12-4"),
        ("Unit 1-12", "Unit 11-2"),
        ("Flat 12", "Flat 12 B"),
        ("Acme", "Acme & Sons"),
        ("C", "C++"),
        ("Room F1", "Room F2"),
        ("Account €", "Account $"),
        ("Account", "Account $"),
    ],
)
def test_these_are_not_and_no_slip_makes_the_one_of_the_other(wanted, read):
    assert not is_label(wanted, read) and not may_be_misread(wanted, read)


@pytest.mark.parametrize(
    ("wanted", "read"),
    [
        ("Save", "Saye"),
        ("Pay", "Pa"),
        ("Text", "ext"),
        ("Joan Smith", "John Smith"),
        ("invoice-may.txt", "invoice-nay.txt"),
        ("Mail", "Mall"),
        ("Grade A +", "Grade A -"),
        ("INV-1042", "INV-1O42"),
        ("Unit 1", "Unit I"),
        ("Now here", "Nowhere"),
    ],
)
def test_these_are_in_doubt(wanted, read):
    assert may_be_misread(wanted, read) and not is_label(wanted, read)


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("Report", "Report1"),
        ("Invoice 104", "Invoice 1041"),
        ("Invoice 104", "Invoice 104l"),
        ("Invoice 104", "Invoice 1042 is locked"),
        ("Tota", "Total"),
        ("Nowhere", "Now here"),
        ("now here", "nowhere"),
        ("12 3", "1 23"),
        ("INV-104", "INV-104-2"),
        ("104", "INV-104"),
        ("50.00", "Balance -50.00"),
        ("-50", "Pages 1-50"),
        ("250.00", "1,250.00"),
        ("10", "Pay 10.50"),
        ("50.00", "- 50.00"),
        ("50.00", "Balance: - 50.00"),
        ("250,00", "1 250,00"),
        ("Pay 1", "Pay 1 250,00"),
        ("Paid", "Paid: No"),
        ("5", "0.5"),
        ("12", "12:30"),
        ("30", "12:30"),
        ("12", "12/4"),
        ("report", "report.txt"),
        ("notes.txt", "old-notes.txt"),
        ("You can", "You can't"),
        ("Saved", "Unsaved"),
        ("Saved", "Not saved"),
        ("Paid", "NOT YET PAID"),
        ("sent", "It could not be sent"),
        ("sent", "No messages were sent"),
        ("gespeichert", "Datei wurde nicht gespeichert"),
        ("enregistré", "Le fichier n'a pas été enregistré"),
        ("保存", "未保存"),
        ("Save", "Don’t Save"),
        ("a.c", "abc"),
        (".*", "anything"),
        (" ", "any thing"),
    ],
)
def test_a_line_does_not_hold_what_is_only_like_a_part_of_it(asked, shown):
    assert places(asked, lines(shown)) == []


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        (" battery  LOW ", "Battery low"),
        ("Saved", "Saved to note.txt."),
        ("note.txt", "Saved to note.txt."),
        ("list.txt", "/home/list.txt"),
        ("notes.txt", "*notes.txt - Mousepad"),
        ("Total: 75.50", "Total:75.50 EUR"),
        ("75.50", "Total:75.50"),
        ("75.50", "($75.50)"),
        ("10", "Total: 10."),
        ("104", "Invoice No 104"),
        ("INV-1042", "Invoice No INV-1042"),
        ("104", "Invoice - 104"),
        ("rows imported", "No errors found and 3 rows imported"),
        ("Saved", "Saved: no errors"),
        ("Not saved", "Not saved"),
        ("saved", "No errors, saved"),
        ("Paid", "No\tPaid"),
        ("hello", "hello|"),
        ("Cafe\u0301", "Le café"),
        ("保存", "文件已保存到桌面"),
        ("C++ (new)", "C++(new)"),
        ("...", "More ..."),
    ],
)
def test_a_line_holds_whole_words(asked, shown):
    assert len(places(asked, lines(shown))) == 1


def test_a_line_that_says_no_more_comes_alone_or_can_be_asked_for():
    screen = lines("Report 1", "Report", "Annual report")
    assert places("Report", screen) == [(screen[1], screen[1].box)]
    assert places("Report", screen[:1]) == [(screen[0], Box(0, 0, 60, 16))]
    assert places("Report", screen[:1], whole_line=True) == []
    assert [box.x for _, box in places("edit", lines("File Edit View Edit"))] == [50, 150]


def test_a_miss_is_explained_by_what_stands_there_instead():
    assert similar("Saved", lines("File", "Not saved", "S")) == lines("File", "Not saved")[1:]
    assert instead("Joan Smith", lines("Ada King", "John Smith")) == ' The nearest reads "John Smith".'
    assert instead("Print", lines("Notes")) == ""


NUMBERS = st.from_regex(r"-?[0-9]{1,3}([-.,:/ ][0-9]{1,3}){0,2}", fullmatch=True)


@settings(max_examples=300, derandomize=True)
@given(NUMBERS, NUMBERS, st.sampled_from(["{}", "Unit {}", "Pay {} EUR"]))
def test_two_figures_are_one_name_only_if_they_are_written_alike(one, other, shape):
    assert is_name(shape.format(one), shape.format(other)) == (one == other)


@settings(max_examples=500, derandomize=True)
@given(st.text(max_size=12), st.text(max_size=30))
@example("¨", "")
def test_any_text_is_its_own_name_and_a_span_is_a_place_in_its_line(wanted, line):
    assert is_name(wanted, wanted)
    for text in (line, f"{line} {wanted}"):
        word = Word(text, Box(0, 0, 100, 10), 1)
        assert all(word.span(*span) for span in spans(wanted, text))
