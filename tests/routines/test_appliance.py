"""Trust, stops and edits, on the whole appliance with a simulated clock."""

import pytest

from nodkey.core.caller import Role
from nodkey.core.planner import Finished
from nodkey.routines.file import RoutineFolder, digest
from tests.appliance.rig import typing, until
from tests.routines.support import written
from tests.run.virtual import Planner, Start, simulated

NOTE = written('type = "one\\ntwo\\n"', 'press = "ctrl+s"', 'type = "three\\n"')
LOST = written('type = "a\\n"', 'click = "Print"\nseconds = 0', 'type = "b\\n"')


@pytest.fixture
def start(tmp_path):
    return Start(tmp_path)


async def put(rig, text, trusted_by=None):
    (await rig.operator.put("/v1/routines/note", json={"text": text})).raise_for_status()
    if trusted_by:
        (await trusted_by.put("/v1/routines/note/trust", json={"digest": digest(text)})).raise_for_status()


async def begin(rig, **request):
    await rig.start(planner="routine", routine="note", **request)


async def trusted(rig):
    return [each["trusted_by"] for each in (await rig.operator.get("/v1/routines")).json()["routines"]]


async def answer(rig, words):
    run = await rig.reaches(lambda run: run["question"])
    await rig.post("steer", note=words, question_id=run["question_id"])
    return run["question"]


@simulated
async def test_a_trusted_routine_asks_only_at_its_consequences(start):
    async with start() as rig:
        await put(rig, NOTE, rig.operator)
        await begin(rig)
        assert "Saving" in (await rig.approve())["rules"]
        await rig.reaches("awaiting_review")
        by_trust = "routine note, trusted by Operator (operator 1)"
        deciders = [step["decided_by"] for step in await rig.steps()]
        assert (await rig.typed(), deciders) == (
            "one\ntwo\nthree\n",
            [by_trust] * 2 + ["Operator (operator 1)", by_trust],
        )


@pytest.mark.parametrize("ending", ["edit", "undo", "delete", "revoke", "note"])
@simulated
async def test_trust_ends_at_once(start, ending):
    async with start() as rig:
        teacher = rig.client(await rig.site.tokens.create(Role.OPERATOR, "Tablet"))
        await put(rig, NOTE, teacher)
        await begin(rig)
        card = await rig.card()
        match ending:
            case "edit":
                await put(rig, NOTE + "#")
                await put(rig, NOTE)
            case "undo" | "delete":
                await rig.operator.delete("/v1/routines/note" + "/trust" * (ending == "undo"))
            case "revoke":
                await rig.site.tokens.revoke(3)
            case "note":
                await rig.post("steer", note="Careful")
        await rig.decide(card)
        assert (await rig.card(card))["actions"] == [typing("three\n")]
        assert any(await trusted(rig)) == (ending == "note")


@simulated
async def test_trust_is_of_the_text_that_was_shown_and_not_for_agents(start):
    async with start() as rig:
        await put(rig, NOTE)
        assert (await rig.agent.put("/v1/routines/note/trust", json={"digest": digest(NOTE)})).status_code == 403
        assert (await rig.operator.put("/v1/routines/note/trust", json={"digest": digest(LOST)})).status_code == 409
        await put(rig, NOTE, rig.operator)
        assert "press &#34;ctrl+s&#34;" in (await rig.operator.get("/routines/trust?name=note")).text
        (rig.data_dir / "routines/note.toml").write_text(NOTE.replace("one", "uno"))
        await begin(rig)
        assert (await rig.card())["actions"] == [typing("uno\n")]
        (rig.data_dir / "routines/note.toml").write_text(NOTE)
        assert await trusted(rig) == [None]


@pytest.mark.parametrize("trust", [False, True])
@simulated
async def test_a_dialog_that_opens_over_a_card_stops_the_routine(start, trust):
    async with start() as rig:
        await put(rig, written('press = "ctrl+s"', 'type = "a\\nb\\n"'), trust and rig.operator)
        await begin(rig)
        await rig.approve()
        if not trust:
            await rig.reaches(lambda run: run["pending"] and run["pending"]["actions"] == [typing("a\n")])
        await rig.bench.show_dialog("Restart now?")
        run = await rig.reaches("failed")
        assert (run["reason"], await rig.typed()) == ("unexpected_dialog", "")


@simulated
async def test_the_owner_retries_acts_by_hand_and_goes_on_and_the_trust_is_over(start):
    async with start() as rig:
        await put(rig, LOST, rig.operator)
        await begin(rig, when_stopped="ask")
        assert await answer(rig, "retry") == 'Step 2 of 3: click "Print". "Print" is not on the screen.'
        await answer(rig, "press nothing")
        assert "nothing" in await answer(rig, "type x")
        by_hand = await rig.approve()
        assert "Your last input: done" in await answer(rig, "done")
        await rig.decide(await rig.card(by_hand))
        assert 'done by hand: click "Print"' in (await rig.reaches("awaiting_review"))["message"]
        assert await rig.typed() == "a\nxb\n"
        events = [event async for event in rig.site.history.each_event(rig.id) if event.kind == "question"]
        assert len(events) == 4 and all(event.frame for event in events)


@simulated
async def test_the_owner_hands_over_and_the_model_has_no_trust(start, monkeypatch):
    model = Planner(monkeypatch)
    monkeypatch.setattr("nodkey.run.launch.unavailable", lambda *_: "")
    async with start() as rig:
        await put(rig, LOST, rig.operator)
        await begin(rig, when_stopped="ask")
        await answer(rig, "hand over")
        await model.asked(1)
        model.propose(typing("c\n"))
        assert (await rig.approve())["actions"] == [typing("c\n")] and "Left:\nStep 2" in model.briefs[0].summary
        model.reply(Finished("Printed"))
        await rig.reaches("awaiting_review")


@pytest.mark.parametrize("trust", [False, True])
@simulated
async def test_a_routine_paused_in_a_text_types_the_rest_once(start, trust):
    text = "first line\n" + "abcdefghij" * 20 + "\nlast"
    async with start() as rig:
        await put(rig, written(f'type = """{text}"""'), trust and rig.operator)
        await begin(rig)
        if not trust:
            await rig.approve(scope="batch")
        await until(lambda: len(rig.desktop.text) > 40)
        await rig.post("pause")
        await rig.post("resume")
        await rig.arm()
        assert len(await rig.typed()) < 200
        assert "interrupted" in (await rig.card())["rules"][0]
        while (run := await rig.reaches(lambda run: run["pending"] or run["state"] == "awaiting_review"))["pending"]:
            await rig.decide(run["pending"])
        assert await rig.typed() == text


@simulated
async def test_a_manual_run_cut_by_a_pause_is_saved_whole_under_its_own_title(start):
    async with start() as rig:
        await rig.start(planner="manual", task="Manual control")
        batch = await rig.propose(typing("abcdefghij" * 20))
        await rig.approve()
        await until(lambda: len(rig.desktop.text) > 40)
        await rig.post("pause")
        await rig.outcomes(batch)
        await rig.post("finish")
        await rig.review(accept=True)
        text = (await rig.post("routine", name="note", title="Write the alphabet"))["text"]
        assert 'title = "Write the alphabet"' in text and f'type = "{await rig.typed()}"' in text
        assert 'title = "Short note"' in (await rig.post("routine", name="short-note"))["text"]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('profile = "carefull"\n' + NOTE, "line 1: profile: There is no policy profile 'carefull'"),
        (written('secret = "wifi"'), "line 3: steps[1].secret: There is no secret named 'wifi'"),
        (written('click = "a"\nmodifiers = ["k"]'), "line 4: steps[1].modifiers: 'k' is not a modifier"),
        (written('click = "a"\nmodifiers = "ctrl"'), 'write a list, such as ["ctrl"]'),
        (written('click = "a"\noffset = 4'), "write two whole numbers in brackets"),
        (written('drag = "a"'), "drag needs a place"),
        (written('click = "a"\noffset = [1, 1]\npicture = "00"'), "not a picture"),
    ],
)
@simulated
async def test_a_mistake_is_refused_on_saving(start, text, told):
    async with start() as rig:
        assert told in (await rig.operator.put("/v1/routines/note", json={"text": text})).json()["error"]["message"]
        assert rig.site.library.folder.names() == []


@simulated
async def test_a_newer_edit_is_not_overwritten_and_no_file_goes_unmentioned(start):
    async with start() as rig:
        for replaces, status in ("", 200), ("", 409), (digest(LOST), 409), (digest(NOTE), 200):
            body = {"text": NOTE.replace("\n", "\r\n"), "replaces": replaces}
            assert (await rig.operator.put("/v1/routines/note", json=body)).status_code == status
        for name in ("My <Note>.toml", *(f"r{n}.toml" for n in range(5))):
            (rig.data_dir / "routines" / name).write_text(NOTE)
        page = (await rig.operator.get("/routines")).text
        assert "its name: My &lt;Note&gt;.toml" in page and "Delete the routine note, “Test”?" in page
        assert "See all 6 routines" in (await rig.operator.get("/")).text


@pytest.fixture
def parsed(monkeypatch):
    """The names of the routines whose files are parsed."""
    names, versioned = [], RoutineFolder.versioned
    monkeypatch.setattr(RoutineFolder, "versioned", lambda folder, name: names.append(name) or versioned(folder, name))
    return names


def fill_folder(rig, count):
    folder = rig.data_dir / "routines"
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"a{number:03}.toml").write_text(NOTE)
    return folder


@simulated
async def test_a_list_parses_only_the_files_that_changed(start, parsed):
    async with start() as rig:
        folder = fill_folder(rig, 20)
        await rig.operator.get("/routines")
        assert len(parsed) == 20
        await put(rig, NOTE)
        (folder / "a007.toml").write_text(NOTE.replace("Test", "Edited on the disk"))
        (folder / "a008.toml").unlink()
        page = (await rig.operator.get("/routines")).text
        assert parsed[20:] == ["a007", "note"]
        assert "Edited on the disk" in page and "a008" not in page


@pytest.mark.parametrize("count", [20, 200])
@simulated
async def test_home_reads_only_the_routines_that_it_shows(start, parsed, count):
    async with start() as rig:
        await put(rig, NOTE, rig.operator)
        folder = fill_folder(rig, count - 1)
        (folder / "a001.toml").write_text("faulty")
        parsed.clear()
        for _ in range(2):
            page = (await rig.operator.get("/")).text
            assert page.count("Run routine") == 5 and f"See all {count} routines" in page
        assert parsed == [f"a00{number}" for number in range(6)]
        assert (await rig.site.library.open("note"))[1].trust()

        (folder / "note.toml").unlink()
        await rig.operator.get("/")
        (folder / "note.toml").write_text(NOTE)
        assert (await rig.site.library.open("note"))[1].trust() is None
