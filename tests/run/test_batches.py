"""One tap covers a batch as it was shown, up to a consequence or a surprise."""

import asyncio

import cv2
import pytest

from nodkey.core.actions import Box
from nodkey.core.errors import Unavailable
from nodkey.core.words import Target, Word
from tests.appliance.rig import click, key, typing, until
from tests.run.virtual import CLEAR, DELETE, FIELD, SAVE, simulated

ENTER = key("Return") | {"repeat": 1}
LETTER = "Dear Sir,\n\nThe heating is off.\nYours"


def move(point, **fields):
    return {"type": "move", "x": point[0], "y": point[1], **fields}


@simulated
async def test_one_tap_covers_the_steps_that_its_card_listed(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*FIELD), typing(LETTER), {"type": "wait", "seconds": 0}, key("Return"))
        card = await rig.approve(scope="batch")
        assert [step["actions"] for step in card["plan"]] == [
            *([typing(line)] for line in LETTER.splitlines(keepends=True)),
            [ENTER],
        ]
        assert await rig.statuses(batch) == ["done"] * 4 and rig.desktop.text == LETTER + "\n"
        assert [step["decided_by"].endswith("with its batch") for step in await rig.steps()] == [False] + [True] * 5
        await rig.propose(key("Return"))
        assert (await rig.card())["plan"] == []


@simulated
async def test_a_plain_approval_still_covers_one_step(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a\nb\n"))
        assert (await rig.card(other_than=await rig.approve()))["actions"] == [typing("b\n")]
        assert await rig.typed() == "a\n"


@pytest.mark.parametrize(
    ("action", "sentence"),
    [
        (key("f5") | {"consequence": "sends"}, "The planner warns of sending"),
        (click(*SAVE), 'Click "Save"'),
        (click(*CLEAR, expect="Clear"), 'Click "Clear"'),
        (key("ctrl+s"), "Save: press Ctrl+S"),
    ],
)
@simulated
async def test_a_consequence_gets_a_card_of_its_own_that_names_it(start, action, sentence):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("ls\npwd\n"), action, typing("ls\n"))
        await rig.card()
        assert "Approve all 2<" in (await rig.operator.get("/")).text
        first = await rig.approve(scope="batch", grant={})
        assert [step["risk"] for step in (first, *first["plan"])] == ["unknown", "unknown", "risky", "unknown"]
        assert first["plan"][1]["consequence"] == sentence
        own = await rig.card(other_than=first)
        assert (own["consequence"], own["risk"], await rig.typed()) == (sentence, "risky", "ls\npwd\n")
        assert own["frame"] != first["frame"]
        await rig.approve()
        assert (await rig.card(other_than=own))["actions"] == [typing("ls\n")]


@pytest.mark.parametrize("second", [typing("b"), move(FIELD), ENTER | {"expect": "Notes"}])
@simulated
async def test_a_dialog_that_the_card_did_not_announce_ends_the_cover(start, second):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a\n"), {"type": "wait", "seconds": 2}, second)
        first = await rig.approve(scope="batch")
        await asyncio.sleep(1.5)
        await rig.bench.show_dialog("Updates are ready")
        assert (await rig.card(other_than=first))["actions"] == [second] and await rig.typed() == "a\n"


@pytest.mark.parametrize(("top", "asks"), [(FIELD[1] - 20, False), (FIELD[1] + 20, False), (FIELD[1] + 90, True)])
@simulated
async def test_a_fields_suggestions_keep_the_cover_and_a_list_apart_from_it_does_not(start, monkeypatch, top, asks):
    async def field(*_):
        return Target("Search for a town", "field")

    def with_a_list():
        picture, left = plain().copy(), FIELD[0] - 150
        if rig.bench.world.reports:
            cv2.rectangle(picture, (left, top), (left + 400, top + 150), (225, 225, 225), -1)
            cv2.rectangle(picture, (left, top), (left + 400, top + 150), (60, 60, 60), 1)
            for row in range(4):
                cv2.putText(picture, f"Newtown district {row}", (left + 12, top + 30 + 32 * row), 0, 0.7, (0, 0, 0))
        return picture

    async with start() as rig:
        plain = rig.desktop.picture
        monkeypatch.setattr(rig.site.reader, "target", field)
        await rig.start()
        await rig.propose(click(*FIELD), typing("Newtown\n"))
        rig.bench.world.reports.clear()
        monkeypatch.setattr(rig.desktop, "picture", with_a_list)
        await rig.approve(scope="batch")
        await asyncio.sleep(5)
        assert await rig.typed() == ("" if asks else "Newtown\n")


@simulated
async def test_a_dialog_that_a_step_expects_is_no_surprise(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*DELETE), key("Escape") | {"expect": "remove this note"})
        await rig.approve(scope="batch")
        assert await rig.statuses(batch) == ["done", "done"] and not rig.desktop._dialogs


@simulated
async def test_a_target_whose_row_has_changed_is_asked_about_again(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("abc"), move((600, 400)), click(900, 205))
        first = await rig.approve(scope="batch")
        assert (await rig.card(other_than=first))["actions"][0]["y"] == 205


@pytest.mark.parametrize("end", ["a note", "its phone"])
@simulated
async def test_the_cover_ends_with(start, end):
    async with start() as rig:
        await rig.start()
        phone = rig.client(await rig.site.tokens.create("operator", "Phone"))
        await rig.propose(typing("a\n"), {"type": "wait", "seconds": 3}, typing("b"))
        await rig.decide(first := await rig.card(), phone, scope="batch")
        await asyncio.sleep(2)
        await (rig.post("steer", note="Wait") if end == "a note" else rig.site.tokens.revoke(3))
        assert (await rig.card(other_than=first))["actions"] == [typing("b")]


@pytest.mark.parametrize(("expect", "status"), [("Save", "denied"), ("Sav", "changed"), ("Don't Save", "changed")])
@simulated
async def test_a_click_goes_only_where_it_expects_to(start, expect, status):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*SAVE, expect=expect))
        if status == "denied":
            await rig.decide(await rig.card(), approve=False)
        (outcome,) = await rig.outcomes(batch)
        assert outcome["status"] == status and await rig.inputs() == []
        assert status == "denied" or 'reads "Save"' in outcome["detail"]


@pytest.mark.parametrize(("row", "status"), [([], "denied"), ([Word("INV-7", Box(700, 392, 60, 16), 1)], "changed")])
@simulated
async def test_an_icon_is_known_by_the_name_below_it_unless_it_is_in_a_row(start, monkeypatch, row, status):
    async def read(_frame, box, _search=None):
        return [word for word in (*row, Word("Home", Box(580, 432, 44, 16), 1)) if box.contains(word.box.centre)]

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "read", read)
        monkeypatch.setattr(rig.desktop, "_under_pointer", lambda: None)
        await rig.start()
        batch = await rig.propose(click(601, 400, expect="Home"))
        if status == "denied":
            await rig.decide(await rig.card(), approve=False)
        assert await rig.statuses(batch) == [status]


@pytest.mark.parametrize(("caption", "status"), [("Replace with:", "denied"), ("Replace with", "changed")])
@simulated
async def test_a_field_that_is_not_known_for_one_meets_expect_by_the_caption_to_its_left(
    start, monkeypatch, caption, status
):
    async def read(_frame, box, _search=None):
        return [word for word in [Word(caption, Box(300, 392, 100, 16), 1)] if box.contains(word.box.centre)]

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "read", read)
        monkeypatch.setattr(rig.desktop, "_under_pointer", lambda: None)
        await rig.start()
        batch = await rig.propose(click(601, 400, expect="Replace with"))
        if status == "denied":
            await rig.decide(await rig.card(), approve=False)
        assert await rig.statuses(batch) == [status]


@simulated
async def test_keys_go_only_to_a_screen_that_shows_what_they_expect(start):
    async with start() as rig:
        await rig.start()
        assert await rig.statuses(await rig.propose(typing("a") | {"expect": "Terminal"})) == ["changed"]
        assert await rig.do(typing("a") | {"expect": "notes"}) == ["done"]


@pytest.mark.parametrize("expect", [None, "Name"])
@simulated
async def test_under_a_grant_a_later_step_goes_on_while_its_own_row_is_as_it_was(start, expect):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("a"))
        await rig.approve(grant={})
        await rig.outcomes(batch)
        await rig.look()
        batch = await rig.propose(typing("bc"), click(*FIELD, expect=expect))
        assert await rig.statuses(batch) == ["done", "done"]
        assert (await rig.steps())[2]["decided_by"].startswith("grant")


@pytest.mark.parametrize("opened", ["by a step", "by itself", "before the run"])
@pytest.mark.parametrize("answer", [key("Return"), click(834, 432)])
@simulated
async def test_the_answer_to_a_dialog_is_judged_by_its_text(start, opened, answer):
    async with start() as rig:
        if opened == "before the run":
            await rig.bench.show_dialog("Remove this note for good?")
            await asyncio.sleep(1)
        await rig.start(profile="relaxed")
        if opened == "by a step":
            await rig.do(click(*DELETE))
        elif opened == "by itself":
            await rig.bench.show_dialog("Remove this note for good?")
            await asyncio.sleep(1)
        await rig.propose(answer)
        card = await rig.card()
        assert card["consequence"].startswith('Confirm "Remove this note for good?"') and "Deleting" in card["rules"]
        assert "The open dialog, magnified" in (await rig.operator.get("/")).text


@simulated
async def test_a_bare_enter_shows_the_line_and_a_word_is_found_across_steps(start):
    (start.data_dir / "policy.toml").write_text('[[rules]]\nname = "No root"\nthen = "refuse"\ntext = "sudo"')
    async with start() as rig:
        await rig.start()
        await rig.do(typing("su"))
        assert await rig.statuses(await rig.propose(key("KeyD"), key("KeyO"))) == ["refused", "skipped"]
        await rig.do(typing("n"))
        await rig.propose(key("Return"))
        assert (await rig.card())["risk"] == "unknown" and ">sun</pre>" in (await rig.operator.get("/")).text


@simulated
async def test_a_dialog_that_opens_during_a_text_stops_it_and_gets_no_enter(start):
    async def begun():
        return len(await rig.typed()) > 40

    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("word " * 80 + "\n"))
        await rig.approve()
        await until(begun)
        await rig.bench.show_dialog("Restart now?")
        before = len(await rig.typed())
        (outcome,) = await rig.outcomes(batch)
        typed = await rig.typed()
        assert outcome["status"] == "failed" and f"{len(typed)} of the 401 characters" in outcome["detail"]
        assert len(typed) - before <= 50 and outcome["changed"] and rig.desktop._dialogs and rig.live.armed


@pytest.mark.parametrize("line", [[typing("yes\n")], [typing("yes"), key("Return")]])
@simulated
async def test_no_enter_follows_a_surprise_in_even_the_shortest_line(start, line):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(*line)
        await rig.approve()
        await until(rig.typed)
        await rig.bench.show_dialog("Restart now?")
        assert (await rig.statuses(batch))[-1] in ("failed", "changed") and await rig.typed() == "yes"


@simulated
async def test_typing_does_not_follow_a_click_into_what_the_click_opened(start):
    async with start() as rig:
        await rig.start()
        assert await rig.do(click(*DELETE), typing("r")) == ["done", "changed"] and await rig.typed() == ""


@simulated
async def test_an_outcome_says_where_the_screen_changed_or_that_it_did_not(start):
    async with start() as rig:
        await rig.start()
        for action, changes in [(typing("abc"), True), (key("Left"), False)]:
            batch = await rig.propose(action)
            await rig.approve()
            (outcome,) = await rig.outcomes(batch)
            assert (
                any(x < 290 < x + width and y < 205 < y + height for x, y, width, height in outcome["changed"])
                == changes
            )
        assert outcome["changed"] == []


@simulated
async def test_a_card_whose_target_has_changed_goes_back_to_the_proposer(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(click(*SAVE))
        await rig.card()
        await rig.bench.show_dialog("A row was added")
        (outcome,) = await rig.outcomes(batch)
        assert outcome["status"] == "changed" and outcome["changed"] and await rig.inputs() == []


@simulated
async def test_a_slip_of_ocr_does_not_hide_a_consequence_that_the_proposer_names(start, monkeypatch):
    async def misread(*_):
        return Target("Speicherm")

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "target", misread)
        await rig.start()
        await rig.propose(click(*SAVE, expect="Speichern"))
        assert (await rig.card())["consequence"] == 'Click "Speichern"'


@pytest.mark.parametrize(
    ("read", "expect", "has_a_consequence"),
    [
        ("Save As...", "Save As", False),
        ("Exportieren …", "Exportieren", False),
        ("Speicherm unter...", "Speichern unter", False),
        ("Save As", "Save As...", True),
        ("Speicherm", "Speichern...", True),
        ("Entfermen...", "Entfernen", True),
    ],
)
@simulated
async def test_only_the_screen_says_whether_a_label_ends_in_dots(start, monkeypatch, read, expect, has_a_consequence):
    async def target(*_):
        return Target(read)

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "target", target)
        await rig.start()
        await rig.propose(click(*SAVE, expect=expect))
        assert bool((await rig.card())["consequence"]) == has_a_consequence


@pytest.mark.parametrize(("read", "expect", "shown"), [("4 Save", "Save", "Save"), ("5 EUR", "EUR", "5 EUR")])
@simulated
async def test_a_card_leaves_out_an_icon_that_was_read_as_a_digit(start, monkeypatch, read, expect, shown):
    async def target(*_):
        return Target(read)

    async def beside(*_):
        return [Word(expect, Box(300, 544, 40, 16), 1)]

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "target", target)
        monkeypatch.setattr(rig.site.reader, "read", beside)
        await rig.start()
        await rig.propose(click(*SAVE, expect=expect))
        assert (await rig.card())["consequence"] == f'Click "{shown}"'


@simulated
async def test_with_ocr_out_of_order_keys_still_go_out_on_a_card_and_meet_no_expectation(start, monkeypatch):
    async def broken(*_):
        raise Unavailable("OCR failed")

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "read", broken)
        await rig.start()
        assert await rig.do(ENTER) == ["done"]
        assert await rig.statuses(await rig.propose(ENTER | {"expect": "Notes"})) == ["changed"]


@simulated
async def test_enter_in_a_form_names_the_button_that_it_may_press(start, monkeypatch):
    async def field(*_):
        return Target("Town", "field")

    async def form(*_):
        return [Word("Pay 120.00", Box(500, 480, 90, 20), 1)]

    async with start() as rig:
        monkeypatch.setattr(rig.site.reader, "target", field)
        monkeypatch.setattr(rig.site.reader, "read", form)
        await rig.start()
        await rig.propose(click(*FIELD), typing("Newtown\n"))
        card = await rig.card(other_than=await rig.approve(scope="batch"))
        assert card["consequence"].endswith('Press Enter, which may choose "Pay 120.00"') and await rig.typed() == ""


@simulated
async def test_a_later_step_waits_a_while_for_the_dialog_that_it_expects(start):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(typing("a\n"), key("Escape") | {"expect": "Updates"}, {"type": "wait", "seconds": 0})
        await rig.approve(scope="batch")
        await asyncio.sleep(3)
        await rig.bench.show_dialog("Updates are ready")
        *_, escaped, waited = await rig.outcomes(batch)
        assert escaped["changed"] and waited == {"status": "done", "detail": ""} and not rig.desktop._dialogs
        batch = await rig.propose(typing("a\n"), key("Escape") | {"expect": "Updates"})
        await rig.approve(scope="batch")
        assert await rig.statuses(batch) == ["done", "changed"]
