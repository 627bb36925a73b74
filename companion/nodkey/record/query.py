"""What a search asks for. The query and the record's texts are folded alike, so that a plain comparison will do."""

import re
import unicodedata

SHORTEST_ID_PREFIX = 4  # A search for "12" is not meant to find one run in 256 by its id.

_PLAIN = str.maketrans(
    {
        **dict.fromkeys("‘’‚‛‹›ʻʼ′´`", "'"),
        **dict.fromkeys("“”„‟«»″「」『』〝〞", '"'),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        # Unicode does not take these letters apart.
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ħ": "h",
        "ı": "i",
        "æ": "ae",
        "œ": "oe",
    }
)
_IGNORED = re.compile(
    r"[\u0300-\u036f"  # Accents.
    r"\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0655\u0670"  # The vowel marks of Hebrew and Arabic.
    r"\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe0e\ufe0f\ufeff]"  # What is pasted along unseen.
)
_UNFIT_FOR_SQLITE = re.compile(r"[\0\ud800-\udfff\ufffe\uffff]")
_DASHES = re.compile("--+")  # A phone turns two hyphens into one dash.
# A quote opens a phrase only at the start of a word, and an apostrophe within a word closes none.
_TERM = re.compile(r"""(?: "(?P<double>[^"]+)" | '(?P<single>[^ ].*?)'(?!\w) ) [.,;:!?]* | [^ ]+""", re.VERBOSE)


def folded(text: str) -> str:
    """The text on one line, without what a phone makes tiresome to type or changes by itself."""
    text = text.translate(_PLAIN).casefold()  # First, as NFKD would part some quotes.
    text = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)  # Again, as NFKD makes "TM" of "™".
    text = _UNFIT_FOR_SQLITE.sub("\ufffd", _IGNORED.sub("", text))
    return " ".join(_DASHES.sub("-", text).split())


def terms_of(query: str) -> set[str]:
    """The query's words and quoted phrases, folded. A word loses stray quotes, unless it is nothing else."""
    terms = set()
    for match in _TERM.finditer(folded(query)):
        phrase = match["double"] or match["single"]
        terms.add(phrase.strip() if phrase else match[0].strip("\"'") or match[0])
    return terms - {""}


def names_run(term: str, run: str) -> bool:
    return term == run or (len(term) >= SHORTEST_ID_PREFIX and run.startswith(term))
