import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodkey.config import tomlfile
from nodkey.core.actions import Button, Click, Drag, Hold, Key, Move, Screenshot, Scroll, Secret, Type
from nodkey.core.errors import Invalid
from nodkey.core.plain import normalise
from nodkey.routines.file import Routine
from tests.models.screens import after
from tests.routines.support import Replay, Screens, meets, record, replay

FORM = [
    ("File~Edit~Search~View", 100, 50),
    ("12:45", 700, 50),
    ("Name", 100, 100),
    ("I", 196, 122),  # The pointer.
    ("Cancel~OK", 300, 300),
    ("invoice-7", 100, 200),
    ("Delete", 600, 200),
    ("invoice-8", 100, 220),
    ("Delete", 600, 220),
    ("Save", 100, 300),
]


async def recorded(*actions, parameters=None):
    screen = Screens()
    text = await record(screen, [(screen.show(*FORM), actions)], parameters)
    return unchecked(text)


def unchecked(text):
    """The steps without their surroundings, which each must have."""
    steps = tomllib.loads(text)["steps"]
    assert all(step.pop("sees") for step in steps if "wait_for" not in step)
    return steps


@pytest.mark.parametrize(
    ("action", "step"),
    [
        (Click(x=105, y=305), {"click": "Save"}),
        (
            Click(x=300, y=108, count=2, button="right", modifiers=("shift",)),
            {
                "click": "Name",
                "offset": [184, 0],
                "blank": True,
                "button": "right",
                "count": 2,
                "modifiers": ["shift"],
            },
        ),
        (Click(x=180, y=130), {"click": "Name", "offset": [64, 22], "blank": True}),
        (Click(x=110, y=58), {"click": "File", "near": "Edit", "away": [-40, 0]}),
        (Click(x=366, y=308), {"click": "OK", "near": "Cancel", "away": [56, 0]}),
        (Click(x=610, y=225), {"click": "Delete", "near": "invoice-8", "away": [500, 0]}),
        (Scroll(x=116, y=228, dy=3), {"scroll": "Save", "offset": [0, -80], "down": 3}),
        (Move(x=105, y=305), {"hover": "Save"}),
        (Key(keys="tab", repeat=2), {"press": "tab", "repeat": 2}),
        (Hold(keys="down", seconds=2), {"press": "down", "hold": 2}),
        (
            Drag(x=130, y=208, to_x=110, to_y=108, via=((130, 150),)),
            {"drag": "invoice-7", "to": {"text": "Name"}, "via": [[0, -58]]},
        ),
        (Secret(name="wifi"), {"secret": "wifi"}),
    ],
)
async def test_each_action_is_anchored_to_text(action, step):
    assert await recorded(Screenshot(), action) == [step]


async def test_a_replay_takes_another_parameter_in_a_moved_window():
    screen = Screens()
    actions = Click(x=610, y=225), Click(x=180, y=130), Type(text="About invoice-8 {draft}")
    steps = [(screen.show(*FORM), actions[:1]), (screen.show(*FORM), actions[1:])]
    text = await record(screen, steps, {"invoice": "invoice-8"}, profile="careful")
    routine = tomlfile.parse(text, Routine, "test.toml")
    assert (routine.profile, routine.parameters, screen.reads) == ("careful", {"invoice": "invoice-8"}, 1)

    moved = screen.show(*((label, x + 300, y + 150) for label, x, y in FORM))
    planner = Replay(routine, {"invoice": "invoice-7"}, screen)
    assert (await planner.plan(after(screen=moved))).actions == (Click(x=924, y=358, expect="Delete"),)
    second = await planner.plan(after("done", screen=moved))
    assert second.actions == (Click(x=480, y=280), Type(text="About invoice-7 {draft}"))


async def test_keys_wait_for_the_dialog_that_they_were_typed_into():
    screen = Screens()
    typed = [*FORM, ("my long and winding note|", 100, 400)]
    steps = [
        (screen.show(*FORM), (Type(text="my long and winding note"),)),
        (screen.show(*typed), (Key(keys="ctrl+s"),)),
        (
            screen.show(*typed, ("Changed at 12:46", 400, 500), dialog=("Save as", "OK", "Cancel")),
            (Type(text="a.txt"),),
        ),
    ]
    assert unchecked(await record(screen, steps))[1:] == [
        {"press": "ctrl+s"},
        {"wait_for": "Save as"},
        {"type": "a.txt"},
    ]


@pytest.mark.parametrize(
    ("action", "parameters", "told"),
    [
        (Click(x=1200, y=700), {}, r"Step 1 .* no unambiguous text within 600 pixels of its click at \(1200, 700\)"),
        (Button(x=110, y=108, down=True), {}, "Step 1 .* no later step lets go"),
        (Screenshot(), {}, "nothing to save"),
        (Type(text="hello"), {"who": "Ada"}, "never typed or clicked the value of who"),
        (Type(text="a"), {"one": "a", "two": "a"}, "same value"),
        (Type(text="a"), {"my name": "a"}, "not a name"),
    ],
)
async def test_what_cannot_be_replayed_is_not_saved(action, parameters, told):
    with pytest.raises(Invalid, match=told):
        await recorded(action, parameters=parameters)


@settings(max_examples=25, deadline=None)
@given(st.text(st.one_of(st.characters(codec="utf-8"), st.sampled_from('{}"\\\n\x7f')), min_size=1))
async def test_any_text_is_replayed_exactly(text):
    screen = Screens()
    written = await record(screen, [(screen.show(), (Type(text=text),))])
    planner = Replay(tomlfile.parse(written, Routine, "test.toml"), {}, screen)
    assert (await planner.plan(after())).actions == (Type(text=normalise(text)),)


async def test_a_routine_keeps_what_its_steps_do_and_says_it_with_the_values_of_the_day():
    screen = Screens()
    frame = screen.show(*FORM)
    sending = Type(text="Ada\n", does="Send {it} to Ada", consequence="sends")
    text = await record(screen, [(frame, [sending]), (frame, [Type(text="Thanks\n")])], {"name": "Ada"})
    assert [step.get("consequence") for step in unchecked(text)] == ["sends", None]
    for name, does in ("Sam", "Send {it} to Sam"), ("x" * 200, f"Send {{it}} to {'x' * 106}…"):
        (action,) = (await meets(replay(text, screen, {"name": name}), frame)).actions
        assert (action.does, action.consequence) == (does, "sends")
