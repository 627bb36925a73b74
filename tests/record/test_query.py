"""A query is read as a person means it."""

import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.record.query import folded, terms_of

TEXT = st.text(st.characters() | st.sampled_from("\"'“”’«» -—,.*\0\n\ud800éÉßİ™a"), max_size=20)
WORD = st.text("abz19日本ж", min_size=1, max_size=5)


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("  Send\tthe\u00a0invoice ", {"send", "the", "invoice"}),
        ('pay "the  big bill" now', {"pay", "the big bill", "now"}),
        ("« the bill »", {"the bill"}),
        ("‘Bob’s bill’", {"bob's bill"}),
        ("Bob’s and Ann’s", {"bob's", "and", "ann's"}),
        ("the dogs' and cats' bowls", {"the", "dogs", "and", "cats", "bowls"}),
        ("Click “Save as”, then", {"click", "save as", "then"}),
        ("「請求 書」の", {"請求 書", "の"}),
        ('"never closed', {"never", "closed"}),
        ('a="b', {'a="b'}),
        ('"', {'"'}),
        ('" "', set()),
        ("NOT a* OR (b)", {"not", "a*", "or", "(b)"}),
    ],
)
def test_a_query_is_words_and_quoted_phrases(query, terms):
    assert terms_of(query) == terms


@given(
    st.lists(st.lists(WORD, min_size=1, max_size=3), max_size=4), st.sampled_from(['""', "''", "“”", "„“", "‘’", "«»"])
)
def test_any_quotes_make_a_phrase(phrases, quotes):
    texts = [" ".join(words) for words in phrases]
    query = " ".join(f"{quotes[0]}{text}{quotes[1]}" if " " in text else text for text in texts)
    assert terms_of(query) == set(texts)


@given(TEXT)
def test_any_text_finds_itself_and_no_term_could_span_two_texts(text):
    assert all(term and term in folded(text) and "\n" not in term for term in terms_of(text))


@given(TEXT, TEXT, TEXT)
def test_any_part_of_a_text_finds_it_whatever_its_case_and_accents(before, part, after):
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", part.casefold()))
    # NFD may reorder the marks at the part's edges with their neighbours, so letters stand between.
    assert all(term in folded(f"{before}x{part}x{after}") for term in terms_of(bare))
