"""No grant, lesson, profile or trust lets a consequence out without a card of its own."""

import pytest

from nodkey.core.words import Target
from tests.access.test_lessons import asks, teach
from tests.appliance.rig import click, key, typing
from tests.routines.support import written
from tests.routines.test_appliance import begin, put
from tests.run.stage import Text
from tests.run.virtual import FIELD, simulated

SELECT_ALL = key("ctrl+a")


async def granted(rig, *first):
    await rig.start()
    batch = await rig.propose(*first)
    await rig.approve(grant={})
    await rig.outcomes(batch)


@pytest.mark.parametrize(("label", "read"), [("Save", "Saye"), ("Pay", "Pa"), ("Delete", "De ete")])
@pytest.mark.parametrize("misread_by", ["the gate", "both"])
@simulated
async def test_a_trusted_routines_misread_button_gets_a_card_with_both_names(
    start, stage, monkeypatch, label, read, misread_by
):
    async def misread(*_):
        return Target(read)

    stage.show(Text(label, 300, 500))
    if misread_by == "both":
        stage.misread[label] = read
    else:
        monkeypatch.setattr(stage, "target", misread)
    async with start() as rig:
        await put(rig, written('type = "milk"', f'click = "{label}"'), rig.operator)
        await begin(rig)
        card = await rig.card()
        assert (card["consequence"], card["risk"], stage.clicked) == (f'Click "{label}"', "risky", [])
        assert await rig.typed() == "milk" and len(await rig.steps()) == 2


@simulated
async def test_nor_what_a_trusted_routine_declares(start):
    async with start() as rig:
        await put(rig, written('press = "f5"\ndoes = "Publish the prices"\nconsequence = "sends"'), rig.operator)
        await begin(rig)
        assert (await rig.card())["consequence"] == "The planner warns of sending: “Publish the prices”"


@pytest.mark.parametrize("erasing", [key("Backspace"), typing("x"), key("x"), key("ctrl+x"), key("ctrl+v")])
@pytest.mark.parametrize("together", [False, True])
@simulated
async def test_no_grant_covers_erasing_all_that_is_selected(start, erasing, together):
    async with start() as rig:
        await granted(rig, typing("A day's work"))
        if not together:
            assert not await asks(rig, SELECT_ALL)
        await rig.look()
        await rig.propose(*[SELECT_ALL] * together, erasing)
        card = await rig.card()
        assert "Deleting" in card["rules"] and "selected" in card["consequence"]
        assert rig.desktop.text == "A day's work"


@simulated
async def test_nor_does_approve_all(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a\n"), SELECT_ALL, key("ctrl+c"), key("Backspace"))
        first = await rig.approve(scope="batch")
        assert [step["risk"] for step in first["plan"]] == ["low", "unknown", "risky"]
        assert "Deleting" in (await rig.card(other_than=first))["rules"] and rig.desktop.text == "a\n"


@pytest.mark.parametrize("selecting", [click(340, 310), key("ctrl+shift+end")])
@simulated
async def test_nor_when_all_was_selected_in_another_way(start, stage, selecting):
    stage.show(Text("Select all", 300, 300))
    async with start() as rig:
        await rig.start()
        await rig.propose(selecting, {"type": "wait", "seconds": 0}, key("Backspace"))
        assert "Deleting" in (await rig.card(other_than=await rig.approve(scope="batch")))["rules"]


@pytest.mark.parametrize(("shape", "risk"), [("field", "unknown"), ("body", "risky")])
@simulated
async def test_what_seems_a_dialog_may_be_a_document_unless_it_has_a_field(start, stage, shape, risk):
    stage.show()
    stage.answers["f2"] = lambda: stage.open("notes.txt", Text("Text", 480, 335, shape), Text("Close", 750, 400))
    async with start() as rig:
        await rig.start()
        await rig.do(key("f2"))
        await rig.propose(SELECT_ALL, typing("x"))
        card = await rig.card()
        assert card["dialog"] and card["risk"] == risk


@pytest.mark.parametrize("selecting", [key("shift+up") | {"repeat": 90}, key("shift+pagedown"), key("shift+home")])
@simulated
async def test_no_grant_covers_typing_over_any_other_selection(start, selecting):
    async with start() as rig:
        await granted(rig, typing("A day's work"))
        assert not await asks(rig, selecting) and await asks(rig, key("Backspace"))
        assert not await asks(rig, key("right")) and not await asks(rig, key("Backspace"))


@simulated
async def test_a_fields_text_is_replaced_under_a_grant(start, stage):
    stage.show(town := Text("Town", 300, 300, "entry"))
    async with start() as rig:
        await granted(rig, click(*town.centre))
        assert not await asks(rig, SELECT_ALL) and not await asks(rig, typing("Leeds"))


@pytest.mark.parametrize(
    "actions",
    [[typing("\t\t ")], [typing("\t"), typing("\t"), typing(" ")], [typing(" ")], [typing("\t"), typing("a b")]],
)
@simulated
async def test_a_lesson_on_typing_lets_no_space_press_a_button(start, actions):
    async with start() as rig:
        await rig.start()
        await teach(rig, typing("hello"), "learn")
        assert [await asks(rig, action) for action in actions][-1]
        assert " " not in await rig.typed() and not await asks(rig, typing("again"))


@simulated
async def test_a_lesson_on_typing_covers_the_spaces_between_words(start):
    async with start() as rig:
        await rig.start()
        await teach(rig, typing("hello world"), "learn")
        assert not await asks(rig, typing("and again"))


@simulated
async def test_a_lesson_on_a_click_with_its_typing_lets_no_tab_lead_a_space_to_a_button(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(click(*FIELD), typing("Ada Lovelace,"))
        card = await rig.card()
        await rig.operator.post(
            f"/ui/runs/{rig.id}/decision", data={"nonce": card["nonce"], "frame": card["frame"], "answer": "learn"}
        )
        await rig.outcomes(1)
        await rig.look()
        assert await rig.statuses(await rig.propose(click(*FIELD), typing("Grace Hopper"))) == ["done"] * 2
        await rig.look()
        await rig.propose(click(*FIELD), typing("a\t "))
        assert (await rig.card())["risk"] == "unknown"
