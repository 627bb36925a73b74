from hypothesis import given
from hypothesis import strategies as st

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.passage import passage

ALL = Box(0, 0, 2000, 2000)


def line(text, x, y, **sureness):
    centres = tuple(x + 10 * place + 5 for place, character in enumerate(text) if character != " ")
    sure = tuple(sureness.get(character, 1) for character in text)
    return Word(text, Box(x, y, 10 * len(text), 20), 1, centres, sure)


def texts(lines, marked=ALL):
    return [each.text for each in passage(lines, marked)]


CELL = st.from_regex(r"[a-z0-9{}-]{1,5}( [a-z0-9]{1,4})?", fullmatch=True)


@given(st.lists(st.lists(CELL | st.just(""), min_size=3, max_size=3).filter(any), max_size=5), st.randoms())
def test_a_table_comes_back_whole_in_whatever_order_it_was_read(body, chance):
    table = [["first name", "other name", "third name"], *body]
    read = [
        line(cell, 150 * column + (100 - 10 * len(cell) if column == 2 else 0), 30 * row + chance.randint(0, 5))
        for row, cells in enumerate(table)
        for column, cell in enumerate(cells)
        if cell
    ]
    chance.shuffle(read)
    assert texts(read) == ["\t".join(cells).rstrip("\t") for cells in table]


def test_a_title_across_the_columns_does_not_join_them():
    read = [line("Rents for the month of May", 0, 0), line("Ada     900", 0, 30), line("Bo      750", 0, 60)]
    assert texts(read) == ["Rents for the month of May", "Ada\t900", "Bo\t750"]


def test_a_cut_word_is_taken_whole_and_a_thin_stroke_marks_its_line():
    read = [line("Account 00123456 closed", 0, 0), line("Another line", 0, 22)]
    assert texts(read, Box(105, 8, 30, 2)) == ["00123456"]
    assert texts(read, Box(0, 0, 300, 27)) == ["Account 00123456 closed"]


def test_doubts_keep_their_places_and_a_mask_is_no_doubt():
    first, second = passage([line("ab    cOd", 0, 0, O=0.5), Word("PIN [secret]", Box(0, 30, 90, 20), 0)], ALL)
    assert first.pieces() == [("ab\tc", False), ("O", True), ("d", False)]
    assert second.pieces() == [("PIN", True), (" [secret]", False)]


def test_a_caret_is_left_out_and_a_real_bar_is_not():
    read = [line(text, 0, 30 * row) for row, text in enumerate(["4711|", "|", "ls |", "|a|b|"])]
    assert texts(read) == ["4711", "ls |", "|a|b|"]
