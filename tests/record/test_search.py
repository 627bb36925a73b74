"""Search finds the same runs with its index as without, reads only those, and forgets what the record has."""

import asyncio
import time
from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.record.database import Database, RecordError
from nodkey.record.history import LAST_ID, History
from nodkey.record.query import folded, terms_of
from nodkey.record.search import Search
from nodkey.record.text_index import MAX_BYTES, TextIndex
from nodkey.record.writer import Record
from tests.record.support import CREATED, tamper, tidy
from tests.record.test_query import TEXT
from tests.record.test_story import listed
from tests.run.virtual import simulated

TASKS = {
    "3fa9c1d2e4b5": "Send Bob's invoice",
    "3fa9ffffffff": "Don’t close “Q3 plan” – it is open",
    "77aa00000000": "Run ls --all in the\nterminal for 2024-25",
    "88bb00000000": "Søren in Łódź, İstanbul, Straße, Acme™",
    "99cc00000000": "請求書を送る Счёт שָׁלוֹם",
    "aadd00000000": 'a* NEAR(b c) text:d ^e 100% x_y "zq',
}
BOB, PLAN, SHELL, NAMES, SCRIPTS, SYNTAX = TASKS
FINDS = {
    BOB: [
        "Bob’s",
        "BOBʼS",
        "bob´s",
        "“bob’s invoice”",
        "invoice send",
        '"voi"',
        "in\u00advoice",
        BOB,
        "3FA9C",
        "3fa9 bob",
    ],
    PLAN: ["don't", '"q3 plan"', "„Q3 plan“", "'q3 plan'", "close —", '"q3', "q3"],
    SHELL: ["—all", "--all", "2024–25", '"the terminal"', "77aa"],
    NAMES: ["soren", "lodz", "istanbul", "ıstanbul", "STRASSE", "acmetm"],
    SCRIPTS: ["請求", "る", "請求書", "счет", "שלום"],
    SYNTAX: ["a*", "*", "NEAR(b", "text:d", "^e", "%", "_", '"zq'],
}
FINDS_NONE = [
    '"invoice send"',
    "bob plan",
    "bob OR plan",
    "inv*",
    "b_b",
    "3fa",
    "c1d2e4",
    '"invoice external"',
    "\0",
    '""',
]


async def write(database, tasks, **state):
    record = Record(database)
    for run, task in tasks.items():
        record.append(run, "created", CREATED | {"task": task})
        record.append(run, "state", {"state": "completed"} | state)
    await record.flushed()


async def ids(search, query="", outcome=""):
    return [run.id for run, _ in (await search.find(1_000, query=query, outcome=outcome))[0]]


@pytest.fixture
def search(database, index):
    return Search(History(database), index)


@pytest.mark.parametrize("indexed", [False, True])
async def test_a_run_is_found_as_a_person_would_ask_for_it(database, search, indexed):
    await write(database, TASKS | {"latest": ""})
    if indexed:
        await search.catch_up()
    for run, queries in FINDS.items():
        for query in queries:
            assert await ids(search, query) == [run], query
    for query in FINDS_NONE:
        assert await ids(search, query) == [], query
    assert await ids(search, "3fa9") == [PLAN, BOB]
    assert await ids(search, "".join(map(chr, range(0xAC00, 0xAC00 + 200 * 29, 29)))) == []  # The most trigrams.
    assert await ids(search, " ".join(map(chr, range(0x4E00, 0x4E64)))) == []  # The most terms.
    assert await ids(search, outcome='\0" OR "completed') == []


@given(st.lists(TEXT, max_size=4), TEXT, st.integers(0, 20), st.integers(1, 6))
def test_the_index_picks_exactly_the_texts_that_hold_the_terms(texts, noise, at, length):
    async def check(index):
        for start, text in enumerate(texts, 1):
            await index.add(start, "", "failed", [folded(text)])
        for query in (noise, *(text[at % (len(text) + 1) :][:length] for text in texts)):
            terms = terms_of(query)
            holding = [start for start, text in enumerate(texts, 1) if all(term in folded(text) for term in terms)]
            assert await index.candidates(terms, "", LAST_ID, 9) == holding[::-1]

    with closing(TextIndex()) as index:
        asyncio.run(check(index))


async def test_with_no_match_only_the_latest_run_is_read(database, search):
    await write(database, {f"run{n}": "Turn the page" for n in range(120)})
    await search.catch_up()
    for asked in ({"query": "zeppelin"}, {"query": "日"}, {"query": '"page the"'}, {"outcome": "revoked"}):
        with patch.object(History, "run_started_at", autospec=True, side_effect=History.run_started_at) as read:
            assert await ids(search, **asked) == [] and read.call_count == 1


async def test_pages_go_from_the_record_into_the_index_with_no_gap_or_repeat(database, search):
    await write(database, {f"run{n}": "odd" if n % 2 else "even" for n in range(130)})
    await search.catch_up()
    await write(database, {f"run{n}": "odd" if n % 2 else "even" for n in range(130, 240)})
    pages, before = [], LAST_ID
    while before:
        page, before = await search.find(40, before, "odd")
        pages.append([run.id for run, _ in page])
    assert [*map(len, pages)] == [40, 40, 40]  # No empty page is offered.
    assert [run for page in pages for run in page] == [f"run{n}" for n in range(239, 0, -2)]


async def test_what_the_latest_run_says_later_is_found(database, search):
    record = Record(database)
    await record.append("first", "created", CREATED)
    await search.catch_up()
    record.append("first", "note", {"text": "An afterthought"})
    await record.append("first", "state", {"state": "cancelled", "reason": "revoked"})
    assert await ids(search, "afterthought", "revoked") == ["first"]
    await write(database, {"second": ""})
    await search.catch_up()
    assert await ids(search, "afterthought", "revoked") == ["first"]


async def test_a_dropped_run_leaves_no_trace_in_the_index(database, index, search):
    def traces():
        memory = index._connection.serialize() + repr(index._runs).encode()
        return [letter for letter in "жщю" if letter.encode()[1:] + "ф".encode() in memory]

    with patch("time.time", return_value=time.time() - 2 * 86_400):
        await write(database, {"old": "жф щф юф"})
    await write(database, {f"run{n}": "Kept" for n in range(30)})
    await search.catch_up()
    assert len(traces()) == 3
    await tidy(database, keep_days=1)
    assert await ids(search, "жф") == []  # Even before the index has heard of it.
    await search.catch_up()
    assert traces() == [] and len(await ids(search, "kept")) == 30


async def test_a_full_index_stops_growing_and_all_is_still_found(database, index, search, monkeypatch):
    monkeypatch.setattr("nodkey.record.text_index.MAX_BYTES", MAX_BYTES - await index.room() + 50_000)
    await write(database, {f"run{n}": f"word{n}. " * 1_000 for n in range(20)})
    await search.catch_up()
    assert 0 < len(await index.candidates({"word"}, "", LAST_ID, 99)) < 10
    assert [await ids(search, f"word{n}.") for n in range(20)] == [[f"run{n}"] for n in range(20)]


async def test_a_damaged_run_is_indexed_by_what_is_left_of_it(database, search):
    await write(database, {"first": "Lost", "second": "Whole", "third": ""})
    tamper(database, "UPDATE events SET data = '[]' WHERE id = 1")
    await search.catch_up()
    assert await ids(search, "firs") == ["first"] and await ids(search, "whole") == ["second"]


async def test_indexing_writes_nothing_to_the_data_folder(tmp_path, index):
    with closing(Database(tmp_path)) as database:
        await write(database, TASKS)
    with closing(Database(tmp_path, read_only=True)) as database:
        await Search(History(database), index).catch_up()
    assert len(await index.candidates({"invoice"}, "completed", LAST_ID, 9)) == 1


@simulated
async def test_the_appliance_indexes_after_each_run_and_outlasts_a_fault(start):
    async with start() as rig:
        index = rig.site.search._index
        with patch.object(History, "texts", side_effect=RecordError("a bad sector")) as texts:
            for task in ("Bob's first", "Bob's second"):
                await rig.start(task=task)
                await rig.post("cancel")
            await rig.skip(1)
        assert await listed(rig, q="“Bob’s first”") == ["Bob's first"] and texts.called and not index.newest
        await rig.start(task="Bob's third")
        await rig.post("cancel")
        await rig.skip(1)
        assert len(await index.candidates({"bob"}, "", LAST_ID, 9)) == 2
        assert await listed(rig, q=rig.id[:8]) == ["Bob's third"]
