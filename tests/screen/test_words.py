import pytest

from nodkey.actions import Box
from nodkey.screen.ocr import Word, find


def lines(*texts):
    return [Word(text, Box(0, 20 * row, 10 * len(text), 20), 0.9) for row, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("screen", "text"),
    [
        ("SAVE AS", "Save as"),
        ("Saveas", "Save  as"),
        ("Sa ve", "Save"),
        ("hello1", "hello"),
        ("hello |", "hello"),
        ("LÖSCHEN", "lo\u0308schen"),
        ("a+b (c)", "a+b (c)"),
        ("Total 10|", "10"),
        ("Total: 10.", "10"),
    ],
)
def test_text_is_found_despite_case_spacing_and_a_caret(screen, text):
    assert len(find(lines(screen), text)) == 1


@pytest.mark.parametrize(
    ("screen", "text"),
    [
        ("Unsaved", "Save"),
        ("Saved", "Save"),
        ("Löschen", "Loschen"),
        ("Pay 101", "10"),
        ("Pay 10.50", "10"),
        ("Pay 1,100", "100"),
        ("hello1 there", "hello"),
        ("anything", " "),
        ("anything", ".*"),
    ],
)
def test_part_of_a_word_or_number_is_not_found(screen, text):
    assert find(lines(screen), text) == ()


def test_each_place_in_a_longer_line_has_its_own_narrow_box():
    assert find(lines("File Edit View Edit"), "edit") == (Box(50, 0, 40, 20), Box(150, 0, 40, 20))


def test_runs_that_are_the_text_and_no_more_win():
    words = lines("Save the file?", "Save", "Save1", "save")
    assert find(words, "Save") == (words[1].box, words[3].box)
