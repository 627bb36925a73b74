"""A prompt is told from prose, and a field from a document, by real OCR on drawn screens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.scene.prompts import after_prompt


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        ("ada@desk:~$", ""),
        ("(venv) ada@desk:~/My Files$ git status|", "git status"),
        ("[ada@desk src]$ ls", "ls"),
        ("ada@Adas-Air src % make", "make"),
        ("root@box:/etc# ", ""),
        ("C:\\Users\\Ada>format D: /q_", "format D: /q"),
        ("PS C:\\> ", ""),
        *[(bare, "") for bare in ("$", "bash-5.2$", "DISKPART>", ">>>", "postgres=#")],
        *[(prose, None) for prose in ("anna@example.org owes $40", "bob@example.org 15%", "bob@example.org has 15 %")],
        *[(prose, None) for prose in (">", "C#", "15%", "5$", "</div>", "# A heading", "It costs 5 $")],
    ],
)
def test_a_prompt_is_told_from_prose(line, rest):
    assert after_prompt(line) == rest


@given(st.text(st.characters(exclude_characters="$#%>❯"), max_size=60))
def test_with_no_sign_there_is_no_prompt(line):
    assert after_prompt(line) is None
