"""A routine for each row of a table, on the whole appliance with a simulated clock."""

import asyncio
import random
from dataclasses import replace

import pytest

from nodkey.record.history import History
from nodkey_firmware import interlock
from tests.appliance.rig import until
from tests.routines.test_appliance import answer, put
from tests.run.bookings import BOOK, BY_ENTER, Bookings, approve_the_rows, as_file, enter, guests, outcomes, results
from tests.run.virtual import simulated

FOR_THE_ROWS = "Operator (operator 1), for the remaining rows"


@pytest.fixture
def program(start):
    return Bookings(start.world)


def after(program, rows, change):
    program.after_booking = lambda: len(program.booked) == rows and change()


async def question(rig):
    return (await rig.reaches(lambda run: run["question"]))["question"]


@pytest.mark.parametrize("routine", [BOOK, BY_ENTER])
@simulated
async def test_two_cards_enter_every_row_and_the_results_have_what_was_read(start, program, routine):
    async with start() as rig:
        await enter(rig, guests(4), routine)
        first = await rig.approve()
        assert (first["table_row"], first["rows"], first["risk"]) == (2, None, "risky")
        second = await rig.card()
        assert (second["rows"]["first"], second["rows"]["count"], len(program.booked)) == (3, 3, 1)
        assert [step["consequence"] for step in second["rows"]["steps"]] == [first["consequence"]]
        await rig.approve(scope="rows")
        progress = (await rig.reaches(lambda run: run["table_progress"]["left"] == 1))["table_progress"]
        assert progress["approved"] and progress["row"] == 5 and 0 < progress["seconds_left"] < 20
        run = await rig.reaches("awaiting_review")
        assert program.booked == guests(4) and run["summary"] == "4 of the 4 rows of guests.csv entered."
        assert run["task"] == "Book {name}, for each row of guests.csv"
        assert [step["table_row"] for step in await rig.steps() if step["decided_by"] == FOR_THE_ROWS] == [4, 5]
        assert (await results(rig))[3] == {
            "Row": "5",
            "name": "Guest 0004",
            "amount": "'4.50",
            "Outcome": "entered",
            "code": "B-104",
            "Doubtful": "",
            "Detail": "",
        }
        assert (await rig.agent.get(f"{rig.path}/results.csv")).status_code == 403
        assert "Row 3: entered" in (await rig.operator.get(f"/history/{rig.id}")).text


@simulated
async def test_an_untrusted_routine_asks_at_each_step_of_the_first_row_alone(start, program):
    async with start() as rig:
        await enter(rig, guests(4), trusted=False)
        while not (await rig.card())["rows"]:
            await rig.approve(scope="batch")
        assert len(program.booked) == 1
        await rig.approve(scope="rows")
        await rig.reaches("awaiting_review")
        assert program.booked == guests(4)


@simulated
async def test_a_faulty_row_or_a_full_disk_is_refused_before_the_first_key(start, program, monkeypatch):
    async def refusal(rows, **more):
        request = {"task": "Book", "routine": "note", "table": as_file(rows)} | more
        return (await rig.operator.post("/v1/runs", json=request)).json()["error"]["message"]

    async def little_room(_):
        return 1

    async with start() as rig:
        await put(rig, BOOK)
        assert "Row 3, column “Name”" in await refusal([("Ada", "1"), ("Snow ☃", "2")])
        assert "goes with the name of a routine" in await refusal(guests(1), routine=None, planner="manual")
        monkeypatch.setattr(History, "free_megabytes", little_room)
        assert "Split the table" in await refusal(guests(500))
        assert (await rig.operator.get("/v1/runs")).json()["runs"] == []


@pytest.mark.parametrize("routine", [BOOK, BY_ENTER])
@pytest.mark.parametrize(
    ("shows", "doubt"),
    [
        (lambda text: text.replace("0003", "003"), "the screen reads"),
        (lambda text: "•" * len(text), "not be read back"),
    ],
    ids=["a lost key", "hidden"],
)
@simulated
async def test_a_row_whose_typing_does_not_read_back_asks(start, program, routine, shows, doubt):
    after(program, 2, lambda: setattr(program, "shows", shows))
    async with start() as rig:
        await enter(rig, guests(4), routine)
        await approve_the_rows(rig)
        card = await rig.card()
        assert (card["table_row"], card["rows"], program.booked) == (4, None, guests(2))
        assert doubt in (await rig.operator.get("/")).text
        program.after_booking = lambda: setattr(program, "shows", str)
        await rig.approve()
        await rig.reaches("awaiting_review")
        assert program.booked == guests(4)


@simulated
async def test_trust_does_not_commit_a_row_that_was_not_read_back(start, program):
    program.sender, program.shows = program.sender._replace(text="Insert"), lambda text: "•" * len(text)
    program.draw()
    async with start() as rig:
        await enter(rig, guests(2), BOOK.replace("Send", "Insert"))
        assert "could not be read back" in (await rig.card())["rules"][0] and program.booked == []


@simulated
async def test_nor_does_the_approval_of_the_rows_by_a_step_that_only_its_routine_knows_to_send(start, program):
    program.sender = program.sender._replace(shape="item")
    program.draw()
    after(program, 2, lambda: setattr(program, "shows", lambda text: "•" * len(text)))
    async with start() as rig:
        await enter(rig, guests(3), BOOK.replace('"Send",', '"Send", consequence = "sends",'))
        await approve_the_rows(rig)
        assert "could not be read back" in (await rig.card())["rules"][0] and program.booked == guests(2)


@simulated
async def test_a_field_that_was_read_back_does_not_vouch_for_a_later_one(start, program):
    after(program, 2, lambda: setattr(program, "shows", lambda text: "••••" if program.fields[1] else text))
    async with start() as rig:
        by_clicks = BOOK.replace("\\t", '"}, {click = "Amount"}, {type = "')
        await enter(rig, [*guests(2), ("Guest 1250", "1250")], by_clicks)
        await approve_the_rows(rig)
        assert '"1250" was typed, and could not be read back' in (await rig.card())["rules"]


@simulated
async def test_a_lost_key_is_not_forgotten_behind_many_other_fields(start, program, monkeypatch):
    monkeypatch.setattr("nodkey.run.reading.uncommitted._MOST_TEXTS", 1)
    after(program, 2, lambda: setattr(program, "shows", lambda text: text.replace("0003", "003")))
    async with start() as rig:
        await enter(rig, guests(3))
        await approve_the_rows(rig)
        assert "the screen reads" in (await rig.card())["rules"][0] and program.booked == guests(2)


@simulated
async def test_a_note_at_the_end_of_a_row_holds_the_next_and_an_unchecked_result_is_owned_up_to(start, program):
    program.sender = program.sender._replace(text="Insert")
    program.draw()
    unchecked = BOOK.replace("Send", "Insert").partition("    {wait_for")[0] + "]"
    async with start() as rig:
        await enter(rig, guests(2), unchecked)
        await until(lambda: program.booked)
        await rig.post("steer", note="Stop, wrong file")
        assert "cannot follow your note" in (await rig.card())["rules"][0] and len(program.booked) == 1
        await rig.approve()
        assert "still counts as entered" in (await rig.reaches("awaiting_review"))["summary"]
        assert (await results(rig))[1]["Detail"] == "It has no check of its result."
        preview = await rig.operator.post("/v1/routines/note/preview", json={"table": as_file(guests(3))})
        assert "does not check its result" in preview.json()["remarks"][0]


@simulated
async def test_a_reading_beside_an_answer_that_was_there_before_is_doubtful(start, program):
    program.keeps_its_answer = True
    async with start() as rig:
        await enter(rig, guests(2), BY_ENTER.replace("wait_for", "expect"))
        await rig.approve()
        await rig.approve()
        await rig.reaches("awaiting_review")
        assert [row["Doubtful"] for row in await results(rig)] == ["", "code"]


@simulated
async def test_after_a_crash_the_rows_of_a_revoked_phone_go_to_a_new_run(start, program):
    async with start() as rig:
        await enter(rig, guests(2))
        await rig.approve()
        await rig.card()
        crashed = rig.id
    async with start() as rig:
        (await rig.operator.post("/ui/tokens/1/revoke")).raise_for_status()
        rig.follow(crashed)
        rig.follow((await rig.post("resume"))["id"])
        assert rig.id != crashed
        await finish(rig, program, guests(2))


@simulated
async def test_a_value_is_read_afresh_and_not_as_the_whole_screen_remembers_it(start, program):
    async def read(frame, box, search=None, read=program.read):
        words = await read(frame, box, search)
        is_whole = box.height == frame.height
        return tuple(replace(word, text=word.text.replace("B-102", "B-101")) for word in words) if is_whole else words

    program.read = read
    async with start() as rig:
        await enter(rig, guests(2))
        await rig.approve()
        await rig.approve()
        await rig.reaches("awaiting_review")
        assert [(row["code"], row["Doubtful"]) for row in await results(rig)] == [("B-101", ""), ("B-102", "code")]


@simulated
async def test_a_doubtful_reading_is_marked(start, program):
    program.misread["Booked as B-102"] = "Booked as B-1O2"
    program.read = lambda frame, *rest, read=program.read: unsure(read(frame, *rest))

    async def unsure(reading):
        return tuple(replace(word, confidence=0.85) if word.confidence < 1 else word for word in await reading)

    async with start() as rig:
        await enter(rig, guests(3))
        await approve_the_rows(rig)
        await rig.reaches("awaiting_review")
        found = [(row["code"], row["Doubtful"]) for row in await results(rig)]
        assert found == [("B-101", ""), ("B-1O2", "code"), ("B-103", "")]


@pytest.mark.parametrize(
    ("choice", "booked", "outcome"),
    [("retry", 4, "entered"), ("again", 4, "entered"), ("skip", 3, "skipped"), ("done", 3, "done by hand")],
)
@simulated
async def test_a_row_that_stops_is_retried_skipped_or_done_by_hand(start, program, choice, booked, outcome):
    button = program.sender
    after(program, 2, lambda: setattr(program, "sender", button._replace(text="Offline")))
    async with start() as rig:
        await enter(rig, guests(4))
        await approve_the_rows(rig)
        asked = await question(rig)
        assert asked.startswith("Row 4: Step 3 of 5") and "first finish it by hand or clear it" in asked
        page = (await rig.operator.get("/")).text
        assert "Row 4 stopped" in page and "Guest 0003" in page and "2 of 4 rows" in page
        program.sender = button
        program.draw() if choice == "retry" else program.clear()
        await answer(rig, choice)
        assert not (await rig.run())["table_progress"]["approved"]
        cards = 0
        while (await rig.reaches(lambda run: run["pending"] or run["result_id"]))["pending"]:
            card = await rig.approve()
            assert ("ready for the start of a row" in "".join(card["rules"])) == (choice != "retry" and not cards)
            cards += 1
        assert program.booked == [row for row in guests(4) if booked == 4 or row[0] != "Guest 0003"]
        assert await outcomes(rig) == ["entered", "entered", outcome, "entered"] and cards <= 3
        assert not any("finish it by hand" in row["Detail"] for row in await results(rig))


@simulated
async def test_a_denial_stops_only_its_row(start, program):
    async with start() as rig:
        await enter(rig, guests(2))
        await rig.approve(approve=False)
        assert "was denied" in await answer(rig, "retry")
        assert "Retry this step" not in (await rig.operator.get("/")).text
        program.clear()
        await answer(rig, "skip")
        await rig.approve()
        await rig.approve()
        assert (await rig.reaches("awaiting_review"))["summary"] == "1 of the 2 rows of guests.csv entered, 1 skipped."
        assert program.booked == guests(2)[1:]


@simulated
async def test_a_click_of_unknown_fate_is_put_to_the_owner_and_cannot_be_retried(start, program):
    after(program, 3, start.world.up.cut)
    async with start() as rig:
        await enter(rig, guests(4))
        await approve_the_rows(rig)
        await rig.reaches("paused")
        start.world.up.mend()
        await until(lambda: rig.site.board.status.connected)
        await rig.post("resume")
        await rig.arm()
        assert "nobody knows" in await answer(rig, "retry")
        await answer(rig, "done")
        await finish(rig, program, guests(4))
        assert await outcomes(rig) == ["entered", "entered", "done by hand", "entered"]


@simulated
async def test_a_row_that_cannot_be_retried_is_finished_by_hand(start, program):
    async with start() as rig:
        await enter(rig, guests(2))
        await rig.decide(await rig.card(), approve=False)
        await question(rig)
        assert "retry" not in rig.live.dialogue.question.choices
        await answer(rig, "click {} {}".format(*program.sender.centre))
        assert "You chose this by hand" in (await rig.approve())["rules"]
        assert "Your last input: done" in await answer(rig, "done")
        await finish(rig, program, guests(2))
        assert await outcomes(rig) == ["done by hand", "entered"]


@simulated
async def test_the_limits_hold_for_each_row_and_the_rate_only_slows_a_table(start, program):
    async with start(limits={"steps": 3, "minutes": 1.5, "actions_per_minute": 7}) as rig:
        await enter(rig, guests(7))
        await approve_the_rows(rig)
        await until(lambda: len(program.booked) == 7, seconds=400)
        assert (await rig.reaches("awaiting_review"))["steps"] > 3 and start.world.seconds() > 120


@simulated
async def test_after_stop_one_new_run_takes_the_rows_that_are_left(start, program):
    async with start() as rig:
        await enter(rig, guests(4))
        await rig.approve()
        await rig.card()
        await rig.operator.post("/v1/stop")
        assert await outcomes(rig) == ["entered", "unknown", "not entered", "not entered"]
        stopped = rig.id
        rig.follow((await rig.post("resume"))["id"])
        await rig.post("cancel")  # Before the owner has said what became of that row.
        assert await outcomes(rig) == ["unknown", "not entered", "not entered"]
        assert "already gone on" in (await rig.operator.post(f"/v1/runs/{stopped}/resume")).text
        rig.follow((await rig.post("resume"))["id"])
        await finish(rig, program, guests(4))
        assert await outcomes(rig) == 3 * ["entered"]
        await rig.review(accept=True)
        assert "no rows left" in (await rig.operator.post(f"{rig.path}/resume")).text
        rig.follow(stopped)
        assert await outcomes(rig) == ["entered", *3 * ["passed on"]]


@simulated
async def test_the_preview_warns_of_rows_that_were_entered_before_and_of_pictures_that_history_cannot_keep(
    start, program
):
    async def remarks(rows):
        return (await rig.operator.post("/v1/routines/note/preview", json={"table": as_file(rows)})).json()["remarks"]

    async with start(record={"keep_megabytes": 50}) as rig:
        await enter(rig, guests(2))
        await rig.approve()
        await rig.post("cancel")
        await enter(rig, guests(2), arm=False)
        await rig.post("cancel")
        await rig.site.runs.recorded()
        assert await remarks(guests(3)) == []
        assert "enters them all again" in (await remarks(guests(2)))[0]
        assert "History keeps 50 MB" in (await remarks(guests(2000)))[0]


async def finish(rig, program, rows):
    """As an owner who looks at the program before she answers."""
    while (run := await rig.run())["state"] != "awaiting_review":
        assert program.booked == rows[: len(program.booked)] and run["state"] != "failed", run
        if run["state"] == "paused":
            await rig.post("resume")
        elif run["state"] == "awaiting_arm":
            await rig.bench.press("arm")
        elif run["question"]:
            is_in = rows[run["table_progress"]["row"] - 2] in program.booked
            program.clear()
            await rig.answer("done" if is_in else "again")
        elif card := run["pending"]:
            await rig.decide(card, scope="rows" if card["rows"] else "step")
        await asyncio.sleep(0.1)
    assert program.booked == rows


@pytest.mark.parametrize("arming_ms", [5_300, 7_100])
@simulated
async def test_a_table_goes_on_wherever_an_arming_runs_out(start, program, monkeypatch, arming_ms):
    monkeypatch.setattr(interlock, "LONGEST_ARMING_MS", arming_ms)
    async with start() as rig:
        await enter(rig, guests(6))
        await finish(rig, program, guests(6))
        assert rig.live.phase.armings > 2 and set(await outcomes(rig)) <= {"entered", "done by hand"}


@pytest.mark.parametrize("seed", range(4))
@simulated
async def test_pauses_and_restarts_at_any_moment_enter_each_row_once(start, program, seed):
    pick, rows, run_id = random.Random(seed), guests(6), None
    breaks = 0
    while program.booked != rows:
        async with start() as rig:
            if run_id:
                rig.follow(run_id)
                assert (await rig.post("resume"))["id"] == run_id
            else:
                await enter(rig, rows, pick.choice([BOOK, BY_ENTER]))
            run_id = rig.id
            owner = asyncio.create_task(finish(rig, program, rows))
            for _ in range(2):
                await asyncio.wait([owner], timeout=pick.uniform(0.5, 6))
                await rig.operator.post(f"{rig.path}/pause")
                breaks += 1
            await asyncio.wait([owner], timeout=pick.uniform(0.5, 6))
            if owner.done():
                owner.result()
            owner.cancel()
            assert program.booked == rows[: len(program.booked)]
    assert breaks > 2
