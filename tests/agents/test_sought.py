import pytest

from nodkey.actions import Box
from nodkey.screen.words import Word
from nodkey.server.mcp.sought import likenesses, loose_places, places


def lines(*texts):
    return [Word(text, Box(0, 20 * row, 10 * len(text), 16), 1) for row, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("Report", "Report1"),
        ("Invoice 104", "Invoice 1041"),
        ("Invoice 104", "Invoice 104l"),
        ("Tota", "Total"),
        ("Nowhere", "Now here"),
        ("now here", "nowhere"),
        ("12 3", "1 23"),
        ("INV-104", "INV-104-2"),
        ("104", "INV-104"),
        ("50.00", "Balance -50.00"),
        ("250.00", "1,250.00"),
        ("5", "0.5"),
        ("12", "12:30"),
        ("30", "12:30"),
        ("report", "report.txt"),
        ("notes.txt", "old-notes.txt"),
        ("You can", "You can't"),
        ("Saved", "Unsaved"),
        ("Saved", "Not saved"),
        ("sent", "It could not be sent"),
        ("Save", "Don’t Save"),
        ("a.c", "abc"),
    ],
)
def test_what_is_only_like_the_text_is_not_it(asked, shown):
    assert places(lines(shown), asked) == []


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        (" battery  LOW ", "Battery low"),
        ("Saved", "Saved to note.txt."),
        ("note.txt", "Saved to note.txt."),
        ("Total: 75.50", "Total:75.50 EUR"),
        ("75.50", "Total:75.50"),
        ("75.50", "($75.50)"),
        ("Not saved", "Not saved"),
        ("saved", "No errors, saved"),
        ("hello", "hello|"),
        ("Cafe\u0301", "Le café"),
        ("保存", "文件已保存到桌面"),
        ("C++ (new)", "C++(new)"),
    ],
)
def test_the_text_is_found_as_whole_words(asked, shown):
    assert len(places(lines(shown), asked)) == 1


def test_a_line_that_says_no_more_comes_alone_or_can_be_asked_for():
    screen = lines("Report 1", "Report", "Annual report")
    assert places(screen, "Report") == [(screen[1], screen[1].box)]
    assert places(screen[:1], "Report") == [(screen[0], Box(0, 0, 60, 16))]
    assert places(screen[:1], "Report", whole_line=True) == []
    assert likenesses(lines("File", "Not saved"), "Saved") == lines("File", "Not saved")[1:]


def test_a_program_finds_what_it_always_did_and_learns_the_line():
    screen = lines("report.txt", "Batterylow", "Not saved", "Total")
    for asked, line in zip(("report", "Battery low", "saved", "Total"), screen, strict=True):
        assert [found for found, _ in loose_places(screen, asked)] == [line]
