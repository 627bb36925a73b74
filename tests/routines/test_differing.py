"""On a screen that differs, a replay does the right thing, or stops and says why."""

import tomllib
from unittest.mock import AsyncMock

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodkey.config import tomlfile
from nodkey.config.redaction import Redactor
from nodkey.config.secrets import Secrets
from nodkey.core.actions import Box, Button, Click, Key, Move, Type
from nodkey.core.alerts import Alerts
from nodkey.core.errors import Invalid
from nodkey.core.planner import Finished, Proposal
from nodkey.core.signal import Signal
from nodkey.record.sent import SentPart, from_version_1
from nodkey.routines import anchors
from nodkey.routines.file import Routine
from nodkey.routines.recorder import SentStep
from nodkey.scene.names import is_name
from nodkey.scene.ocr import Target, Word
from nodkey.scene.secret_masking import MaskingReader, RecentSecrets
from tests.routines.support import TITLE, Screens, meets, record, replay, table, written

RESTART = ("Restart now?", "OK", "Later")


@pytest.fixture
def screen():
    return Screens()


@pytest.mark.parametrize("across", [170, 300, 900])
@pytest.mark.parametrize("gone", ["INV-1041", "INV-1042", "INV-1043"])
async def test_another_rows_button_is_never_taken(screen, gone, across):
    shown = screen.show(*table("INV-1041", "INV-1042", "INV-1043", without=[gone], across=across))
    assert f'"Pay" is not beside "{gone}"' in await meets(
        replay(written(f'click = "Pay"\nnear = "{gone}"'), screen), shown
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["INV-1041", "INV-10411", "INV-1041-B", "INV-104", "INV-1043"]), unique=True), st.data()
)
async def test_a_recorded_row_is_found_by_its_key_or_not_at_all(names, data):
    screen = Screens()
    only_one_unpaid = screen.show(*table("INV-1041", "INV-1042", without=["INV-1041"]))
    text = await record(screen, [(only_one_unpaid, (Click(x=310, y=130),))], {"invoice": "INV-1042"})
    without = data.draw(st.lists(st.sampled_from(names))) if names else []
    reply = await meets(replay(text, screen, {"invoice": "INV-1041"}), screen.show(*table(*names, without=without)))
    if "INV-1041" in set(names) - set(without):
        assert reply.actions == (Click(x=312, y=108 + 24 * names.index("INV-1041"), expect="Pay"),)
        assert reply.reason == 'click "Pay" near "INV-1041"'
    else:
        assert reply.startswith("The routine stopped")


@pytest.mark.parametrize(
    ("text", "label"),
    [("Save", "Don't Save"), ("Report", "Report 1"), ("Report", "Report I"), ("Pay", "Pay all"), ("a.txt", '"a.txt"')],
)
async def test_part_of_a_label_is_not_that_label(screen, text, label):
    told = await meets(replay(written(f'click = "{text}"'), screen), screen.show((label, 99, 99)))
    assert told.startswith("The routine stopped") and f'"{label}"' in told


@pytest.mark.parametrize("run", ["Applications~Documents - Thunar", "Applications|", "Applications~Ctrl+A"])
async def test_a_label_is_found_though_ocr_joins_it_to_its_neighbour(screen, run):
    reply = await meets(replay(written('click = "Applications"'), screen), screen.show((run, 0, 0)))
    assert reply.actions == (Click(x=48, y=8, expect="Applications"),)


@pytest.mark.parametrize(("confidence", "width", "alone"), [(0.7, 18, True), (0.99, 18, False), (0.7, 9, False)])
def test_a_doubtful_square_letter_before_a_label_is_its_icon(confidence, width, alone):
    words = [Word("H", Box(20 - width, 0, width, 19), confidence), Word("Save", Box(22, 0, 40, 19), 0.99)]
    assert [match.alone for match in anchors.matches(anchors.lines(words), "Save")] == [alone]


def test_words_that_ocr_runs_together_across_a_gap_are_parted():
    run = Word("MenuLog", Box(0, 0, 120, 20), 0.99, (5, 14, 23, 32, 90, 99, 108))
    assert [word.text for word in anchors.pieces(run)] == ["Menu", "Log"]


@pytest.mark.parametrize(("control", "goes_on"), [("Applications", True), ("XApplications", False), (None, False)])
async def test_a_letter_before_a_label_is_an_icon_only_if_the_control_says_so(screen, control, goes_on):
    screen.target = AsyncMock(return_value=Target(control))
    reply = await meets(replay(written('click = "Applications"'), screen), screen.show(("XApplications", 0, 4)))
    assert isinstance(reply, Proposal) == goes_on


async def test_a_recorded_menu_is_not_that_word_in_a_document(screen):
    bar, word = ("File~Edit~Search~View", 100, 50), ("Edit", 100, 300)
    text = await record(screen, [(screen.show(TITLE, bar), (Click(x=150, y=58),))])
    assert (await meets(replay(text, screen), screen.show(TITLE, bar, word))).actions == (
        Click(x=156, y=58, expect="Edit"),
    )
    assert "not beside" in await meets(replay(text, screen), screen.show(TITLE, ("File~Search~View", 100, 50), word))


@pytest.mark.parametrize("action", [Click(x=310, y=108), Click(x=1000, y=108), Type(text="a"), Key(keys="enter")])
@pytest.mark.parametrize("between", [False, True])
async def test_a_dialog_stops_any_recorded_step(screen, action, between):
    plain = screen.show(*table("INV-1041"))
    planner = replay(await record(screen, [(plain, (Key(keys="f5"),))] * between + [(plain, (action,))]), screen)
    if between:
        await meets(planner, plain)
    told = await meets(planner, screen.show(*table("INV-1041"), dialog=RESTART), *["done"] * between)
    assert 'does not expect: "Restart now?"' in told


async def test_a_recorded_answer_goes_only_to_its_own_question(screen):
    asked = screen.show(TITLE, dialog=('Delete "old.txt"?', "OK", "Cancel"))
    text = await record(
        screen, [(asked, (Type(text="old.txt"),)), (asked, (Click(x=768, y=408),))], {"file": "old.txt"}
    )
    for question, goes_on in ('Delete "new.txt"?', True), ('Delete "old.txt"?', False), ("Restart now?", False):
        reply = await meets(
            replay(text, screen, {"file": "new.txt"}), screen.show(TITLE, dialog=(question, "OK", "Cancel"))
        )
        assert isinstance(reply, Proposal) == goes_on


@pytest.mark.parametrize("step", ['type = "a"', 'click = "Pay"', 'click = "Pay"\noffset = [9, 0]'])
async def test_a_dialog_stops_a_file_of_the_first_release(screen, step):
    assert "Restart now?" in await meets(replay(written(step), screen), screen.show(*table("A1"), dialog=RESTART))


@pytest.mark.parametrize("step", ['click = "OK"', 'press = "enter"', 'click = "Pay"\noffset = [250, 220]'])
async def test_a_dialog_that_typing_cannot_have_opened_is_not_answered(screen, step):
    planner = replay(written('type = "a"', "expect = 'Pay'", step), screen)
    await meets(planner, screen.show(*table("A1")))
    assert "Restart now?" in await meets(planner, screen.show(*table("A1"), dialog=RESTART), "done")


@pytest.mark.parametrize(("announcing", "warnings"), [((), 1), (('wait_for = "Restart"',), 0)])
async def test_keys_for_a_dialog_that_no_step_announced_go_to_the_owner(screen, announcing, warnings):
    planner = replay(written('press = "f5"', *announcing, 'press = "enter"'), screen)
    await meets(planner, screen.show(TITLE))
    assert len((await meets(planner, screen.show(TITLE, dialog=RESTART), "done")).safety_checks) == warnings


async def test_text_left_from_the_last_run_proves_nothing(screen):
    stale = screen.show(TITLE, ("Saved", 100, 600))
    for check, told in ("wait_for", "The routine stopped"), ("expect", "ran to its end"):
        planner = replay(written('press = "ctrl+s"', f'{check} = "Saved"'), screen)
        await meets(planner, stale)
        reply = await meets(planner, stale, "done")
        assert told in str(reply) and "has been on the screen all along" in str(reply)
    planner = replay(written('type = "a"', 'press = "ctrl+s"', 'wait_for = "Saved"'), screen)
    await meets(planner, stale)
    await meets(planner, screen.show(TITLE), "done")
    assert await meets(planner, stale, "done") == Finished('The routine "Test" ran to its end.')


async def test_the_result_is_checked_on_the_row_that_was_meant(screen):
    def paid(name):
        row = ("INV-1041", "INV-1042").index(name)
        return screen.show(*table("INV-1041", "INV-1042", without=[name]), ("Settled", 300, 100 + 24 * row))

    before = screen.show(*table("INV-1041", "INV-1042"))
    steps, values = [(before, (Click(x=310, y=130),))], {"invoice": "INV-1042"}
    text = await record(screen, steps, values, "Pay invoice INV-1042", result=paid("INV-1042"))
    for name, told in ("INV-1041", '"Pay invoice INV-1041" ran to its end'), ("INV-1042", "The routine stopped"):
        planner = replay(text, screen, {"invoice": "INV-1041"})
        await meets(planner, before)
        assert told in str(await meets(planner, paid(name), "done"))


async def test_text_that_went_before_the_last_step_is_no_check_of_the_result(screen):
    first, form = screen.show(TITLE, ("Compose", 100, 200)), screen.show(TITLE, ("Send", 100, 300))
    result = screen.show(TITLE, ("Send", 100, 300), icons=[(cv2.MARKER_STAR, 600, 400)])
    text = await record(screen, [(first, (Click(x=120, y=208),)), (form, (Click(x=110, y=308),))], result=result)
    assert tomllib.loads(text)["steps"][-1].keys() == {"wait_for_change", "seconds", "sees"}


async def test_a_routine_passes_its_own_check_on_the_screen_that_was_accepted(screen):
    before, result = screen.show(TITLE, ("list.txt", 100, 200)), screen.show(TITLE, ("/home/list.txt", 100, 400))
    text = await record(screen, [(before, (Click(x=120, y=208),))], {"file": "list.txt"}, result=result)
    await meets(planner := replay(text, screen), before)
    assert isinstance(await meets(planner, result, "done"), Finished)


async def test_an_icon_is_known_by_its_row_and_its_looks(screen):
    def icons(*kinds):
        return screen.show(*table("INV-1041", "INV-1042"), icons=[(k, 500, 108 + 24 * n) for n, k in enumerate(kinds)])

    star, square = cv2.MARKER_STAR, cv2.MARKER_SQUARE
    text = await record(screen, [(icons(star, star), (Click(x=500, y=132),))], {"invoice": "INV-1042"})
    assert (await meets(replay(text, screen, {"invoice": "INV-1041"}), icons(star, star))).actions == (
        Click(x=500, y=108),
    )
    assert "does not look as it did" in await meets(replay(text, screen, {"invoice": "INV-1041"}), icons(square, star))


@pytest.mark.parametrize(("names", "goes_on"), [(["a.txt"], True), (["a.txt", "b.txt", "c.txt", "d.txt"], False)])
async def test_a_right_click_on_blank_space_opens_no_rows_menu(screen, names, goes_on):
    shown = screen.show(TITLE, *((name, 100, 100 + 24 * n) for n, name in enumerate(names)))
    step = 'click = "Accounts payable"\noffset = [400, 150]\nblank = true\nbutton = "right"'
    reply = await meets(replay(written(step), screen), shown)
    assert isinstance(reply, Proposal) if goes_on else "now holds something else" in reply


async def test_a_label_that_the_pointer_spoils_is_proposed_under_its_own_name(screen):
    planner, hidden = replay(written('click = "Archive"'), screen), screen.show(("Arch>ve", 100, 100))
    assert (await meets(planner, hidden, pointer=(130, 105))).actions == (Click(x=128, y=108, expect="Archive"),)
    assert 'nearest reads "Arch>ve"' in await meets(planner, hidden, "changed", pointer=(900, 600))


async def test_the_pointer_is_moved_off_a_digit_that_it_hides(screen):
    planner, hidden = replay(written('click = "Flat 12"'), screen), screen.show(("Flat >2", 100, 100))
    assert (await meets(planner, hidden, pointer=(140, 105))).actions == (Move(x=172, y=108),)
    assert "not on the screen" in await meets(planner, hidden, "done", pointer=(140, 105))


async def test_the_pointer_is_moved_off_a_dialogs_message(screen):
    text = await record(screen, [(screen.show(TITLE, dialog=RESTART), (Click(x=768, y=408),))])
    planner, hidden = replay(text, screen), screen.show(TITLE, dialog=("Res>art now?", "OK", "Later"))
    assert (await meets(planner, hidden, pointer=(490, 295))).actions == (Move(x=572, y=298),)
    assert "does not expect" in await meets(planner, hidden, "done", pointer=(572, 298))


async def test_noise_and_secrets_are_not_written_down(screen):
    after = screen.show(("inbo>", 100, 0), ("Hello hunter2", 100, 20), ("Password:", 100, 60), ("Drafls", 296, 100))
    steps = [(screen.show(*table("A1")), (Click(x=310, y=108),)), (after, (Type(text="a"),))]
    text = await record(
        MaskingReader(screen, Redactor(Secrets({"word": "hunter2"}), Alerts(Signal())), RecentSecrets()), steps
    )
    assert 'wait_for = "Password:"' in text and not any(word in text for word in ("inbo", "hunter", "secret", "Drafls"))


async def test_a_text_that_a_pause_cut_in_two_is_saved_as_one(screen):
    shown = screen.show(TITLE)
    first = SentPart(actions=0, characters=6).of((Type(text="Dear Ada"),))
    steps = [SentStep(1, shown, first, whole=False), SentStep(2, shown, (Type(text="da"),))]
    [step] = tomllib.loads(await record(screen, steps, {"who": "Ada"}))["steps"]
    assert step["type"] == "Dear {who}"


@pytest.mark.parametrize(
    ("detail", "count"),
    [
        ("Stopped before action 2. Something opened.", 1),
        ("Stopped after sending 0 of the 2 characters of this step's action 2.", 1),
        ("Stopped after sending 2 of the 2 characters of this step's action 2.", 2),
        ("Stopped after sending none of this step's action 1.", 0),
        ("Stopped after sending part of this step's action 1.", None),
    ],
)
def test_what_went_out_of_an_earlier_releases_step_is_kept_or_not_known(detail, count):
    actions = Click(x=1, y=1), Type(text="ab")
    assert from_version_1(detail).of(actions) == (None if count is None else actions[:count])


async def test_a_held_button_is_saved_as_a_drag_and_an_error_names_the_runs_own_step(screen):
    shown = screen.show(*table("INV-1041"))
    moves = Button(x=130, y=108, down=True), Move(x=200, y=150), Button(x=310, y=108, down=False)
    [step] = tomllib.loads(await record(screen, [(shown, (action,)) for action in moves]))["steps"]
    assert (step["drag"], step["to"]["text"], step["via"]) == ("INV-1041", "Pay", [[70, 42]])
    with pytest.raises(Invalid, match="Step 13 cannot"):
        await record(screen, [SentStep(13, shown, (Click(x=1250, y=700),))])


@pytest.mark.parametrize(
    ("title", "values", "wanted"),
    [
        ("Pay INV-1 {now}", {"invoice": "INV-{2}"}, "Pay INV-{2} {now}"),
        ("Pay {invoice}", {"invoice": "INV-1"}, "Pay INV-1"),
        ("Pay INV-12", {"invoice": "INV-2"}, "Pay INV-12 (invoice: INV-2)"),
        ("Pay", {"invoice": "INV-1"}, "Pay"),
    ],
)
def test_a_replays_title_names_its_own_values(title, values, wanted):
    text = f'title = "{title}"\nparameters.invoice = "INV-1"\n[[steps]]\npress = "tab"'
    assert tomlfile.parse(text, Routine, "test.toml").titled(values) == wanted


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.text("aB1.,-| 日", min_size=1, max_size=8), max_size=4), st.text("aB1.,- ", max_size=6))
def test_a_match_always_reads_as_its_text(runs, text):
    words = [Word(run, Box(100 * n, 0, 8 * len(run), 16), 1) for n, run in enumerate(runs)]
    assert all(is_name(text, match.text) for match in anchors.matches(anchors.lines(words), text))


async def test_a_name_that_a_link_follows_closely_is_still_taken_whole(screen):
    reply = await meets(
        replay(written('click = "Open"\nnear = "Acme"'), screen), screen.show(("New Acme~Open", 99, 99))
    )
    assert '"New Acme Open"' in reply.safety_checks[0]


async def test_a_landmark_is_not_taken_from_within_an_address(screen):
    step = 'click = "OK"\nsees = {"localhost:8000" = [250, 0]}'
    shown = screen.show(("http://localhost:8000/plan.html", 100, 20), ("OK", 100, 200))
    assert "is not now" in await meets(replay(written(step), screen), shown)


async def test_a_step_may_choose_from_a_menu_that_the_recorder_did_not_see_open(screen):
    plain, items = screen.show(TITLE, ("File", 100, 50)), ("New", "Open", "Save", "Quit")
    unframed = screen.show(TITLE, ("File", 100, 50), *((item, 110, 90 + 30 * n) for n, item in enumerate(items)))
    planner = replay(await record(screen, [(plain, (Click(x=116, y=58),)), (unframed, (Click(x=126, y=158),))]), screen)
    await meets(planner, plain)
    menu = screen.show(TITLE, ("File", 100, 50), tooltip=(Box(100, 80, 200, 130), *items))
    assert (await meets(planner, menu, "done")).actions == (Click(x=126, y=158, expect="Save"),)
