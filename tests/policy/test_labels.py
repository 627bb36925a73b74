import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.policy import labels
from nodkey.policy.labels import Meaning, meaning, selects_all
from nodkey.scene.likeness import in_label, in_text

FILES = {
    path.stem: tomllib.loads(path.read_text()) for path in Path(labels.__file__).with_name("vocabulary").glob("*.toml")
}
CONSEQUENCES = sorted(
    (phrase.strip(" \n*^"), kind)
    for lists in FILES.values()
    for kind, phrases in lists["consequences"].items()
    for phrase in phrases.split(",")
)
HARMLESS = sorted(
    phrase.strip() for lists in FILES.values() for phrase in (*lists["alone"].split(","), *lists["words"].split())
)


def test_each_entry_means_what_its_list_says_in_spite_of_every_other_language():
    assert [phrase for phrase in HARMLESS if not meaning(phrase).harmless] == []
    assert [phrase for phrase, kind in CONSEQUENCES if kind not in meaning(phrase).consequences] == []


def test_a_verb_that_opens_a_dialog_is_harmless_before_dots_unless_more_is_said():
    verbs = [verb for lists in FILES.values() for verb in lists["before_dots"].split()]
    assert [verb for verb in verbs if not meaning(f"{verb}…").harmless] == []
    assert meaning("Create Folder...").harmless and meaning("Ordner erstellen …").harmless
    assert meaning("Rename") == meaning("Create standing instruction…") == Meaning()
    assert meaning("Add extension…").consequences == ("Installing",)


def test_what_only_opens_a_dialog_for_saving_or_replacing_is_unknown_and_no_other_consequence_is():
    assert meaning("Save As…") == meaning("Exportieren...") == meaning("Find and Replace...") == Meaning()
    assert all(meaning(label).consequences for label in ("Save and Send…", "Delete…", "Shut Down...", "Replace All"))


def test_selecting_all_is_known_by_its_label():
    assert all(map(selects_all, ("Select All", "SelectAll Ctrl+A", "Alles auswahlen", "Tout sélectionner", "全选(A)")))
    assert not any(map(selects_all, ("Select", "Select none", "Deselect All", "Save All", "")))


def test_a_rule_matches_either_apostrophe():
    assert in_label("don't save", "Don’t Save") and in_text("l’argent", "envoyer l'argent")


def test_the_files_have_only_known_lists_and_kinds():
    known = {"alone", "words", "small", "endings", "before_dots", "despite", "within_words", "consequences"}
    known |= {"first_menu", "last_menu", "select_all", "paste", "search"}
    for lists in FILES.values():
        assert set(lists) <= known
        assert set(lists["consequences"]) == set(FILES["en"]["consequences"])


@pytest.mark.parametrize(
    "label",
    [
        *("Cancel", "Show Hidden Files", "Go to page 3…", "FiIe", "SelectAll", "More information", "Downloads"),
        *("Werkzeugleiste anzeigen", "Erweiterte Suche", "Atajos del teclado", "Onglet précédent", "Sekmeyi kapat"),
        *("新しいタブで開く(T)", "ッールバー(0)", "显示隐藏文件", "Aναζτηση", "order_2024.csv", "× Close"),
    ],
)
def test_a_label_that_only_looks_or_moves_about_is_harmless(label):
    assert meaning(label) == Meaning(harmless=True)


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        *[(label, "Deleting") for label in ("Close account", "Cancel membership", "Supprimer", "Cancella", "DeIete")],
        *[(label, "Deleting") for label in ("Delete notes.txt", "Format information", "ファイルを削除(D)", "Διαγραφ")],
        *[
            (label, "Paying")
            for label in ("Open a ticket and pay", "Pay10", "Next $4.99", "Open 12,50 €", "View 30 kr")
        ],
        *[(label, "Paying") for label in ("USD 5", "表示 500円")],
        *[(label, "Saving") for label in ("Save As", "Speichern", "Enregistrer", "保存(S)")],
        *[(label, "Deleting") for label in ("Format", "Format Disk…", "Quick Format", "× Remove")],
        ("Del fil", "Sending"),
    ],
)
def test_a_consequence_is_named(label, kind):
    assert not meaning(label).harmless and kind in meaning(label).consequences


@pytest.mark.parametrize(
    "label",
    [
        *("", "All", "42", "Cancel everything", "Close position", "Frobnicate", "Select 12.50", "+ File", "setup.exe"),
        *("Mangle notes.txt", "Start", "Arkiver", "Удалить", "Удалить file", "C6poc", "Show " * 30),
        *("Kapat", "Zamknij", "Închide"),  # Close, or shut down.
        *("Undo", "Geri al", "Ångra"),  # Undo changes things, and its word is often that for Revert.
        *("Use ODF Format!", "Paragraph format"),  # The noun.
        "Ordner erstellen",
        "Fermer Fenster",  # No one language has both.
    ],
)
def test_anything_else_is_unknown(label):
    assert meaning(label) == Meaning()


@pytest.mark.parametrize(("harmless", "other"), [("Forstør", "Förstör"), ("Andra", "Ändra"), ("Last", "Låst")])
def test_an_accent_that_was_read_counts_before_a_label_is_harmless(harmless, other):
    assert meaning(harmless).harmless and not meaning(other).harmless


def test_lost_accents_hide_no_consequence_and_raise_none():
    assert all(meaning(label).consequences == ("Deleting",) for label in ("Forstor", "Förstor", "Lóschen"))
    assert all(meaning(label).harmless for label in ("Onglet precédent", "Installningar", "Pokaz", "GÖRÜNÜM"))


@given(st.sampled_from(HARMLESS), st.sampled_from(CONSEQUENCES))
def test_no_harmless_word_hides_a_consequence(harmless, consequence):
    assert consequence[1] in meaning(f"{consequence[0]} the {harmless}").consequences


@given(st.text(max_size=200))
def test_no_text_is_both(text):
    assert not (meaning(text).harmless and meaning(text).consequences)
