"""The history page and the export tell all that happened, and who did it."""

import html
import re
import tarfile
from contextlib import closing

from nodkey.core.planner import Finished, Question
from nodkey.record import story
from nodkey.record.database import Database
from nodkey.record.history import History
from nodkey.record.search import Search
from nodkey.record.writer import Record
from tests.appliance.rig import click, typing
from tests.record.support import CREATED, TYPING
from tests.record.test_released import RELEASED
from tests.run.virtual import simulated

OWNER = "Operator (operator 1)"


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def titles(page):
    return [words(title) for title in re.findall(r"<h2><span>(.*?) <time", page)]


async def pages(rig):
    return [(await rig.operator.get(f"/history/{rig.id}{path}")).text for path in ("", "/export.html")]


async def listed(rig, **query):
    page = (await rig.operator.get("/history", params=query)).text
    return [*map(html.unescape, re.findall(r'<p class="task">(.*?)</p>', page))]


@simulated
async def test_all_that_was_said_is_told_in_its_order(start, planner):
    async with start() as rig:
        await rig.start(planner="claude", task="Tidy the notes")
        planner.reply(Question("Which notes?"))
        await rig.reaches(lambda run: run["question"])
        await rig.answer("The old ones")
        planner.propose(click(9000, 5))
        planner.propose(typing("a"))
        await rig.approve()
        await planner.asked(4)
        await rig.post("pause")
        await rig.post("steer", note="Keep May")
        await rig.post("resume")
        await rig.arm()
        for _ in range(2):  # The first was thought of before the note.
            planner.reply(Finished("Three are gone."))
        await rig.reaches("awaiting_review")
        await rig.review(accept=False, note="May is gone too")
        page, export = await pages(rig)
        for told in (page, export):
            assert titles(told) == [
                "ARM was pressed",
                "Question",
                f"Answer by {OWNER}",
                "Invalid batch, not sent",
                "Step 1 done",
                f"Paused by {OWNER}",
                f"Note by {OWNER}",
                f"Resumed by {OWNER}",
                "ARM was pressed",
                "Result",
                f"Rejected by {OWNER}",
            ]
            assert '<h1 class="task">Tidy the notes</h1>' in told and f"rejected by {OWNER}" in words(told)
            said = ("Which notes?", "The old ones", "9000", "Keep May", "was: Three are gone.", "May is gone too")
            assert all(each in words(told) for each in said)
            assert told.count("<img") == 3  # Before, after, and the result.
        assert (await rig.run())["state"] == "cancelled"


@simulated
async def test_each_ending_says_what_happened_and_who_did_it(start):
    async def ended_as(outcome, words_after, state):
        assert (await rig.reaches(lambda run: run["state"] in ("completed", "cancelled", "failed")))["state"] == state
        for page in (*await pages(rig), (await rig.operator.get("/history")).text):
            assert f"{outcome} {words_after}" in words(page)
        assert (await listed(rig, outcome=outcome))[0] == (await rig.run())["task"]

    async with start() as rig:
        await rig.operator.put("/v1/routines/r", json={"text": 'title = "Tab"\n[[steps]]\npress = "enter"'})
        await rig.start(planner="routine", routine="r", task="Tab")
        await rig.approve(approve=False)
        await ended_as("denied", f"by {OWNER}", "failed")
        await rig.start(task="By an agent")
        await rig.agent.post("/v1/stop")
        await ended_as("stopped", "by Agent (agent 2)", "cancelled")
        await rig.start(task="By the button")
        await rig.bench.press("stop")
        await ended_as("stopped", "by the button on the box", "cancelled")
        await rig.start(task="Thought better of", arm=False)
        await rig.post("cancel")
        await ended_as("cancelled", f"by {OWNER}", "cancelled")
        await rig.start(task="Good", arm=False)
        await rig.post("finish")
        await rig.review(accept=True)
        await ended_as("completed", f"and accepted by {OWNER}", "completed")
        assert await listed(rig, outcome="failed") == [] and len(await listed(rig, outcome="stopped")) == 2


@simulated
async def test_search_finds_words_wherever_they_were_said_and_pages_on(start):
    async with start() as rig:
        record = rig.site.record
        for number in range(70):
            run, values = f"r{number}", {"invoice": f"INV-{number}."}
            record.append(run, "created", CREATED | {"task": f"Task {number}", "parameters": values})
            record.append(run, "step", {"step": 1, "actions": [typing("Café 100% ΟΔΟΣ" if number % 3 == 0 else "tea")]})
            record.append(run, "note", {"text": '"quoted" 日本語' * (number == 4)})
            await record.append(run, "state", {"state": "failed" if number % 2 else "completed"})
        for query in ("inv-4.", '"QUOTED"', "日本", "r4", " task  日本語 "):
            assert await listed(rig, q=query) == ["Task 4"], query
        for query in ("cafe", "%", "οδος"):
            assert await listed(rig, q=query, outcome="failed") == [f"Task {n}" for n in range(69, 0, -6)], query
        for query in ("_", "invoice", "tea cafe", "' OR 1=1 --", "\0"):
            assert await listed(rig, q=query) == [], query
        first = (await rig.operator.get("/history?q=caf%C3%A9")).text
        older = await rig.operator.get(html.unescape(re.search(r'href="([^"]*)">Older runs', first)[1]))
        assert re.findall(r'"task">Task (\d+)', first + older.text) == [str(n) for n in range(69, -1, -3)]
        assert "invoice INV-69." in words(first) and "Older runs" not in older.text


@simulated
async def test_a_long_run_comes_in_pages_with_no_gap_or_repeat(start):
    async with start() as rig:
        record, expected = rig.site.record, []
        record.append("long", "created", CREATED)
        for number in range(1, 61):
            record.append("long", "step", {"step": number, "actions": TYPING})
            for _ in range(notes := 150 if number == 30 else 1):
                record.append("long", "note", {"text": "Mind", "by": number})
            await record.append("long", "outcome", {"step": number, "status": "done"})
            expected += [f"Step {number} done", *[f"Note by {number}"] * notes]
        told, link = [], "/history/long"
        while link:
            page = (await rig.operator.get(html.unescape(link))).text
            assert len(titles(page)) <= 100
            told += titles(page)
            link = next(iter(re.findall(r'href="([^"]*)">Later steps', page)), None)
        assert told == expected == titles((await rig.operator.get("/history/long/export.html")).text)
        assert titles((await rig.operator.get("/history/long?start=58")).text) == expected[-5:]


@simulated
async def test_an_export_is_dated_in_the_zone_that_is_asked_for(start):
    async with start() as rig:
        await rig.start(arm=False)
        for zone, known in (("Asia/Tokyo", True), ("Mars/Olympus", False), ("../../etc", False), ("Asia", False)):
            export = await rig.operator.get(f"/history/{rig.id}/export.html", params={"zone": zone})
            assert export.status_code == 200 and ("JST</time>" in export.text) is known


async def test_an_event_of_a_later_version_is_shown_under_its_own_name(database):
    await Record(database).append("run", "second_opinion", {"text": "Fine {by}", "by": "a model"})
    [(_, moment)] = [each async for each in story.entries(History(database), "run")]
    assert (moment.title, moment.text) == ("Second opinion by a model", "Fine {by}")


async def test_the_first_release_s_record_tells_its_story_too(tmp_path, index):
    with tarfile.open(RELEASED / "e3af5c6.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(Database(tmp_path)) as database:
        search = Search(history := History(database), index)
        await search.catch_up()
        found, _ = await search.find(100)
        assert {f"{word} by Laptop (operator 1)" for word in ("completed", "rejected", "stopped")} <= {
            str(ending) for _, ending in found
        }
        [(run, _)], _ = await search.find(100, query="leave it as")
        told = [entry async for _, entry in story.entries(history, run.id)]
        assert "Leave it as it is." in [entry.text for entry in told if isinstance(entry, story.HistoryEntry)]
