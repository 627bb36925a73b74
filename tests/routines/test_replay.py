import pytest

from nodkey.config import tomlfile
from nodkey.core.actions import Click, Key, Move, Scroll, Secret, Type, Wait
from nodkey.core.errors import Invalid
from nodkey.core.planner import Finished, PlannerError, Usage
from nodkey.routines.file import Routine
from nodkey.routines.replay import MAX_RETRIES
from tests.models.screens import Labels, after
from tests.routines.support import Replay

SAVE = ("Save", 100, 200)  # Its middle is (116, 208).


@pytest.fixture
def screen():
    return Labels()


@pytest.fixture
def planner(screen):
    def planner(*steps, parameters="", given=None, hand_over=None):
        text = f'title = "Test"\n[parameters]\n{parameters}\n' + "".join(f"[[steps]]\n{step}\n" for step in steps)
        return Replay(tomlfile.parse(text, Routine, "test.toml"), given or {}, screen, hand_over)

    return planner


class Model:
    """Takes over from a routine."""

    usage = Usage(7, 0.5)

    def __init__(self):
        self.summary, self.seen, self.closed = None, [], False

    async def open(self, summary):
        self.summary = summary
        return self

    async def plan(self, observation):
        self.seen.append(observation)
        return Finished("By the model")

    async def close(self):
        self.closed = True


async def test_a_click_and_its_typing_are_one_batch(planner, screen):
    steps = 'click = "Save"', 'type = "a {note}"', 'secret = "wifi"', 'press = "ctrl+s"', 'expect = "Save"'
    routine = planner(*steps, parameters='note = "x"', given={"note": "{note} }{ \\1"})
    shown = screen.show(SAVE)
    first = await routine.plan(after(screen=shown))
    assert first.actions == (Click(x=116, y=208, expect="Save"), Type(text="a {note} }{ \\1"), Secret(name="wifi"))
    assert (first.reason, first.safety_checks) == ('click "Save"', ())
    assert (await routine.plan(after("done", "done", "done", screen=shown))).actions == (Key(keys="ctrl+s"),)
    assert isinstance(await routine.plan(after("done", screen=shown)), Finished)
    assert (screen.reads, routine.usage) == (1, Usage())


@pytest.mark.parametrize(
    ("step", "action"),
    [
        (
            'click = "Save"\noffset = [50, -8]\nbutton = "right"\ncount = 2\nmodifiers = ["ctrl"]',
            Click(x=166, y=200, button="right", count=2, modifiers=("ctrl",)),
        ),
        ('hover = "Save"', Move(x=116, y=208, expect="Save")),
        ('scroll = "Save"\ndown = -3', Scroll(x=116, y=208, dy=-3)),
        ('press = "tab"\nrepeat = 3', Key(keys="tab", repeat=3)),
        ('type = "{{x}}"', Type(text="{x}")),
        ('click = "Delete"\nnear = "pears"', Click(x=924, y=428, expect="Delete")),
        ('click = "Delete"\nnear = "Archive"', Click(x=924, y=608, expect="Delete")),
    ],
)
async def test_each_kind_of_step(planner, screen, step, action):
    rows = ("apples", 10, 400), ("Delete", 900, 400), ("pears", 10, 420), ("Delete", 900, 420)
    shown = screen.show(SAVE, *rows, ("Archive", 900, 560), ("Delete", 900, 600))
    assert (await planner(step).plan(after(screen=shown))).actions == (action,)


@pytest.mark.parametrize(
    ("step", "seconds", "told"),
    [
        ('click = "Open"', 10, 'Step 1 of 1: click "Open". "Open" is not on the screen'),
        ('click = "Save"', 10, '"Save" is on the screen 2 times'),
        ('click = "Save"\nnear = "Between"', 10, '"Save" is near "Between" 2 times'),
        ('click = "Save"\nnear = "Gone"', 10, '"Gone" is not on the screen'),
        ('click = "Between"\noffset = [-900, 0]', 10, "off the screen"),
        ('read = "Between"\ninto = "x"', 10, "No text follows"),
        ('wait_for = "Saved"', 30, '"Saved" is not on the screen'),
        ('wait_for = "Saved"\nseconds = 90', 90, '"Saved" is not on the screen'),
        ('expect = "Saved"', 3, '"Saved" is not on the screen'),
        ("wait_for_change = true", 30, "did not change"),
    ],
)
async def test_it_waits_so_long_and_then_stops_with_the_cause(planner, screen, step, seconds, told):
    labels = SAVE, ("Between", 100, 250), ("Save", 100, 300)
    routine = planner(step)
    for at, outcomes in (1000, ()), (1000 + seconds - 0.1, ("done",)):
        assert (await routine.plan(after(*outcomes, screen=screen.show(*labels, at=at)))).actions == (
            Wait(seconds=0.5),
        )
    with pytest.raises(PlannerError, match=told):
        await routine.plan(after("done", screen=screen.show(*labels, at=1000 + seconds)))
    assert screen.reads <= 1


async def test_a_pause_does_not_use_up_a_wait(planner, screen):
    routine = planner('wait_for = "Saved"')
    await routine.plan(after(screen=screen.show()))
    assert (await routine.plan(after("skipped", screen=screen.show(at=600)))).actions == (Wait(seconds=0.5),)
    assert isinstance(await routine.plan(after("done", screen=screen.show(("Saved", 1, 1), at=601))), Finished)


async def test_a_change_counts_from_before_the_previous_step(planner, screen):
    routine = planner('press = "f5"', "wait_for_change = true", "wait_for_change = true")
    await routine.plan(after(screen=screen.show()))
    assert (await routine.plan(after("done", screen=screen.show(SAVE)))).actions == (Wait(seconds=0.5),)
    assert isinstance(await routine.plan(after("done", screen=screen.show())), Finished)


@pytest.mark.parametrize(
    ("labels", "option"),
    [
        ([("Total: 42.50 EUR|", 10, 10), ("Help", 600, 10)], ""),
        ([("Net", 0, 10), ("Total:", 50, 10), ("42.50 EUR", 200, 12), ("Help", 600, 10)], ""),
        ([("Total:", 10, 10), ("42.50 EUR", 10, 40)], "offset = [0, 30]"),
    ],
)
async def test_text_is_read_for_later_steps(planner, screen, labels, option):
    routine = planner(f'read = "Total:"\ninto = "total"\n{option}', 'type = "Pay {total}"')
    assert (await routine.plan(after(screen=screen.show(*labels)))).actions == (Type(text="Pay 42.50 EUR"),)
    assert "total: 42.50 EUR" in (await routine.plan(after("done"))).summary


@pytest.mark.parametrize("status", ["changed", "skipped"])
async def test_the_anchor_is_found_again(planner, screen, status):
    routine = planner('click = "Save"', 'type = "a"')
    await routine.plan(after(screen=screen.show(SAVE)))
    again = await routine.plan(after(status, "skipped", screen=screen.show(("Save", 300, 400))))
    assert (again.actions, again.safety_checks) == ((Click(x=316, y=408, expect="Save"), Type(text="a")), ())


async def test_what_was_done_is_not_repeated_and_interrupted_keys_go_to_the_operator(planner, screen):
    routine = planner('click = "Save"', 'type = "a"', 'press = "enter"')
    await routine.plan(after(screen=screen.show(SAVE)))
    again = await routine.plan(after("done", "changed", screen=screen.show(SAVE)))
    assert again.actions == (Type(text="a"),) and "interrupted" in again.safety_checks[0]
    assert (await routine.plan(after("done", screen=screen.show(SAVE)))).safety_checks == ()


async def test_retries_are_bounded(planner):
    routine = planner('press = "enter"')
    await routine.plan(after())
    for _ in range(MAX_RETRIES):
        await routine.plan(after("changed"))
    with pytest.raises(PlannerError, match="keeps changing"):
        await routine.plan(after("changed"))


@pytest.mark.parametrize("status", ["denied", "refused", "failed", "unknown", "invalid"])
async def test_a_step_that_did_not_go_well_stops_it_even_with_a_model_at_hand(planner, status):
    routine = planner('type = "a"', 'type = "b"', hand_over=Model().open)
    await routine.plan(after())
    if status == "invalid":  # None of its batch was sent, so the step before it goes first.
        assert (await routine.plan(after("skipped", status))).actions == (Type(text="a"),)
        assert (await routine.plan(after("done"))).actions == (Type(text="b"),)
    with pytest.raises(PlannerError, match=r'Step 2 of 2: type "b".*the particulars') as caught:
        await routine.plan(after(*["done"] * (status != "invalid"), status, detail="the particulars"))
    assert caught.value.code == f"routine_{status}"


async def test_a_lost_anchor_hands_over_what_is_done_and_left(planner, screen):
    model = Model()
    steps = 'type = "{who}"', 'read = "Total"\ninto = "sum"\nseconds = 0', 'type = "{sum}"'
    routine = planner(*steps, parameters='who = "Ada"', hand_over=model.open)
    await routine.plan(after())
    assert await routine.plan(after("done", screen=screen.show())) == Finished("By the model")
    assert model.summary.endswith(
        'Done:\nStep 1 of 3: type "Ada"\nLeft:\nStep 2 of 3: read "Total"\nStep 3 of 3: type "{sum}"'
    )
    await routine.plan(after(notes=["More"]))
    await routine.close()
    assert [(seen.outcomes, seen.notes) for seen in model.seen] == [((), ()), ((), ("More",))]
    assert (routine.usage, model.closed) == (model.usage, True)


async def test_a_failed_expectation_is_never_handed_over(planner, screen):
    with pytest.raises(PlannerError):
        await planner('expect = "Paid"\nseconds = 0', hand_over=Model().open).plan(after(screen=screen.show()))


async def test_a_note_is_never_silently_ignored(planner):
    routine = planner('press = "enter"')
    assert "cannot follow" in (await routine.plan(after(notes=["Not that one"]))).safety_checks[0]
    await routine.plan(after("done"))
    assert "cannot follow" in (await routine.plan(after(notes=["Again"]))).summary
    model = Model()
    await planner('press = "enter"', hand_over=model.open).plan(after(notes=["Not that one"]))
    assert model.seen[0].notes == ("Not that one",)


async def test_an_empty_value_types_nothing(planner):
    routine = planner('type = "{a}"', 'type = "b"', 'type = "{a}"', parameters='a = ""')
    assert (await routine.plan(after())).actions == (Type(text="b"),)
    assert isinstance(await routine.plan(after("done")), Finished)


@pytest.mark.parametrize(
    ("given", "told"),
    [({}, "needs a value for who"), ({"who": "a", "what": "b"}, "It takes: who"), ({"who": "a\nrm"}, "one line")],
)
def test_parameters_are_checked_before_the_run(planner, given, told):
    with pytest.raises(Invalid, match=told):
        planner('type = "{who}"', parameters="who = {}", given=given)
