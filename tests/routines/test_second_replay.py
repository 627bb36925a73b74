"""A routine replays on the screen that its last run left: with text erased, and with the pointer in the way."""

import tomllib

import cv2
import pytest

from nodkey.core.actions import Box, Click, Key, Move, Type
from nodkey.core.planner import Finished
from tests.routines.support import TITLE, Screens, meets, record, replay, table, written

HEADER = ("Remarks", 100, 60)
SAVE = Click(x=640, y=308)


@pytest.fixture
def screen():
    return Screens()


@pytest.mark.parametrize("at", [(300, 208), (140, 240)], ids=["on its line", "below it"])
@pytest.mark.parametrize("selects", [(), (Key(keys="ctrl+a"),)])
async def test_a_click_is_not_anchored_to_text_that_the_run_types_over(screen, at, selects):
    before, after = (screen.show(TITLE, HEADER, (text, 100, 200)) for text in ("Ring the plumber", "Buy milk"))
    click = Click(x=at[0], y=at[1])
    text = await record(screen, [(before, (click, *selects)), (before, (Type(text="Buy milk"),))], result=after)
    assert (await meets(replay(text, screen), after)).actions[0] == click


async def test_blank_space_is_not_anchored_to_a_row_that_a_later_step_deletes(screen):
    before, after = screen.show(TITLE, HEADER, ("old notes", 100, 200)), screen.show(TITLE, HEADER)
    steps = [(before, (Click(x=140, y=300),)), (before, (Click(x=130, y=208),)), (before, (Key(keys="delete"),))]
    assert tomllib.loads(await record(screen, steps, result=after))["steps"][0]["click"] == "Remarks"


@pytest.mark.parametrize("across", [400, 500], ids=["its blank space", "its icon"])
async def test_a_row_that_is_deleted_still_names_the_click_in_it(screen, across):
    def listing(*names):
        rows = [(name, 100, 200 + 40 * n) for n, name in enumerate(names)]
        return screen.show(TITLE, HEADER, *rows, icons=[(cv2.MARKER_STAR, 500, y + 8) for _, _, y in rows])

    steps = [(listing("old notes", "accounts"), (Click(x=across, y=208), Key(keys="delete")))]
    text = await record(screen, steps, result=listing("accounts"))
    assert '"old notes" is not on the screen' in await meets(replay(text, screen), listing("accounts"))


@pytest.mark.parametrize(
    "later", [{"labels": [("Thank you", 100, 20), HEADER]}, {"labels": [TITLE, HEADER], "dialog": ("Send?", "OK")}]
)
async def test_text_that_is_only_out_of_sight_is_still_the_nearest_anchor(screen, later):
    result = screen.show(*later["labels"], dialog=later.get("dialog", ()))
    text = await record(
        screen, [(screen.show(TITLE, HEADER, ("Street", 500, 320)), (Click(x=520, y=360),))], result=result
    )
    assert tomllib.loads(text)["steps"][0]["click"] == "Street"


async def test_a_line_that_is_typed_over_is_no_landmark(screen):
    before, after = (
        screen.show(TITLE, dialog=("Name it", "OK", "Cancel"), tooltip=(Box(460, 320, 300, 36), text))
        for text in ("Untitled", "Minutes")
    )
    text = await record(screen, [(before, (Type(text="Minutes"),))], result=after)
    assert [*tomllib.loads(text)["steps"][0]["sees"]] == ["Name it"]


async def left_by_its_last_run(screen, text, labels, **later):
    """A planner, with the pointer still on the button that the last run clicked."""
    planner = replay(text, screen)
    await planner.scenes.read(screen.show(*labels))
    planner.scenes.acted((SAVE.x, SAVE.y))
    await planner.scenes.read(screen.show(*labels, pointer=(SAVE.x, SAVE.y)))
    planner.scenes.begin(frame := screen.show(*labels, pointer=(SAVE.x, SAVE.y), **later), planner.scenes.pointer)
    return planner, frame


async def test_what_the_pointer_hides_is_read_as_it_was_before(screen):
    planner, frame = await left_by_its_last_run(screen, written('click = "Flat 12"'), [("Flat 12", 598, 300)])
    reply = await meets(planner, frame)
    assert (reply.actions, reply.safety_checks) == ((Click(x=626, y=308, expect="Flat 12"),), ())


@pytest.mark.parametrize(
    "step", ['click = "Print"', 'type = "a"', 'type = "a"\nsees = {"Accounts payable" = [250, 0]}']
)
async def test_a_tooltip_is_no_dialog(screen, step):
    tooltip = Box(560, 335, 260, 80), "Keeps the note", "Help"
    labels = TITLE, ("Save", 620, 300), ("Print", 100, 300)
    reply = await meets(*await left_by_its_last_run(screen, written(step), labels, tooltip=tooltip))
    assert not (isinstance(reply.actions[0], Move) or reply.safety_checks)


@pytest.mark.parametrize("step", ['click = "Print"', 'type = "a"\nsees = {"Print" = [250, 0]}', 'expect = "Print"'])
async def test_the_pointer_is_moved_aside_once_for_what_its_tooltip_hides(screen, step):
    labels = TITLE, ("Save", 620, 300), ("Print", 700, 340)
    tooltip = Box(600, 335, 200, 34), "Keeps the note"
    planner, frame = await left_by_its_last_run(screen, written(step), labels, tooltip=tooltip)
    [move] = (await meets(planner, frame)).actions
    assert isinstance(move, Move) and not planner.due.steps  # No trust covers it.
    reply = await meets(planner, screen.show(*labels, pointer=(move.x, move.y)), "done")
    assert isinstance(reply, Finished) or not (isinstance(reply.actions[0], Move) or reply.safety_checks)


async def test_a_dialog_that_hangs_from_the_pointer_still_stops_it(screen):
    labels = *table("INV-1041"), ("Save", 620, 300)
    question = Box(560, 335, 260, 80), "Restart now?", "OK"
    planner, frame = await left_by_its_last_run(screen, written('click = "Pay"'), labels, tooltip=question)
    assert isinstance((await meets(planner, frame)).actions[0], Move)
    assert "Restart now?" in await meets(planner, frame, "done")


async def test_an_icon_that_was_saved_with_the_pointer_on_it_is_found_so(screen):
    labels, icons, at = [TITLE, ("Copies", 500, 300)], [(cv2.MARKER_CROSS, SAVE.x, SAVE.y)], (SAVE.x, SAVE.y)
    text = await record(screen, [(screen.show(*labels, icons=icons, pointer=at), (SAVE,))])
    planner = replay(text, screen)
    await planner.scenes.read(screen.show(*labels, icons=icons))
    planner.scenes.acted(at)
    assert (await meets(planner, screen.show(*labels, icons=icons, pointer=at))).actions == (SAVE,)


async def test_the_pointer_is_no_mark_on_the_blank_place_that_it_last_clicked_but_hides_no_other(screen):
    labels, at = [TITLE, ("Remarks", 500, 300)], (SAVE.x, SAVE.y)
    text = await record(screen, [(screen.show(*labels), (SAVE,))])
    assert (await meets(replay(text, screen), screen.show(*labels, pointer=at), pointer=at)).actions == (SAVE,)
    taken = screen.show(*labels, icons=[(cv2.MARKER_SQUARE, *at)], pointer=at)
    assert isinstance((await meets(replay(text, screen), taken, pointer=at)).actions[0], Move)


async def test_the_pointer_is_moved_off_an_icon_that_the_scene_cannot_see_behind(screen):
    labels, icons, at = [TITLE, ("Copies", 500, 300)], [(cv2.MARKER_CROSS, SAVE.x, SAVE.y)], (SAVE.x, SAVE.y)
    planner = replay(await record(screen, [(screen.show(*labels, icons=icons), (SAVE,))]), screen)
    [move] = (await meets(planner, screen.show(*labels, icons=icons, pointer=at), pointer=at)).actions
    assert (await meets(planner, screen.show(*labels, icons=icons, pointer=(move.x, move.y)), "done")).actions == (
        SAVE,
    )


async def test_a_label_that_an_earlier_runs_pointer_spoilt_is_saved_as_its_proposer_read_it(screen):
    hidden = screen.show(TITLE, ("Archive", 100, 100), pointer=(130, 105))
    text = await record(screen, [(hidden, (Click(x=128, y=108, expect="Archive"),))])
    assert tomllib.loads(text)["steps"][0]["click"] == "Archive"


async def test_a_tooltip_is_not_written_down(screen):
    labels = TITLE, ("Save", 620, 300), ("Print", 400, 300)
    raised = screen.show(*labels, tooltip=(Box(600, 335, 200, 34), "Keeps the note"))
    text = await record(screen, [(screen.show(*labels), (SAVE,)), (raised, (Click(x=700, y=400),))], result=raised)
    assert "Keeps" not in text
