"""`done` says what a step did, and whether its text arrived."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodkey.core.actions import Box
from nodkey.core.planner import PlannerError
from nodkey.run import inbox

difference = read_back = None
from nodkey.scene.ocr import Word
from tests import needs
from tests.appliance.rig import key, typing
from tests.run.virtual import Planner, simulated
from tests.screen.capture_devices import DEVICES
from tests.screen.films import Recording

CODE = "def total(rows):\n    first = rows[0]\n    second = rows[1]\n    third = rows[2]\n    return first + second\n"
TYPED = [  # In the order of the recording's frames, each with what must be told.
    (CODE, "indent by itself"),
    (CODE, ""),
    ("if ready:\n\tstart(engine)\n\t\tdeeper(still)\nfinish(now)\n", ""),
    ("we studied teh whole evening long", "thermodynamics"),
    ('echo "Invoice INV-1041, 75.50 EUR" > /dev/null && printf "%s\\n" hello world', ""),
    (
        'The committee met on 14 March and agreed, after some "lively" debate -- to raise the fee from 120.00 to '
        "135.50, i.e. by 12.9%. members who have already paid will not be asked for the difference until next year",
        "",
    ),
    ("A rather long description\t2024-03-01\t1234.50\nTransport costs\t1/2\t0012\nHospital visit\t15%\t3.10\n", ""),
    ("A subject that is far too long for the narrow field in which it is typed, so that its beginning scrolls", ""),
]


def shown(*lines):
    return [
        Word(line.strip(), Box(10 * (len(line) - len(line.lstrip())), 20 * row, 10 * len(line.strip()), 16), 1)
        for row, line in enumerate(lines)
        if line.strip()
    ]


@needs.real_time
async def test_real_programs_are_read_back_through_a_card(reader):
    for number, (picture, (text, told)) in enumerate(zip(Recording("typed").pictures, TYPED, strict=True)):
        found = await read_back(reader, text, DEVICES["dongle"].frame(picture, number, 0), [Box(0, 110, 1280, 600)])
        assert told in found if told else not found, (text, found)


@given(st.text("abcdefgh  \n", max_size=200), st.integers(12, 60), st.integers(0, 3))
def test_a_text_that_is_only_wrapped_or_scrolled_is_as_typed(text, width, scrolled):
    rows = [line[at : at + width] for line in text.split("\n") for at in range(0, len(line), width)]
    assert "a part of the text" not in difference(text, shown(*rows[scrolled:]))
    assert difference(text, shown(*text.split("\n"))) == ""


@pytest.mark.parametrize(
    ("seen", "differs"),
    [
        ("Please send the yearly report today", False),
        ("P1ease send the year|y rep rt today", False),
        ("Please send the report today", True),
        ("Please snd th yarly rport today", True),
        ("Thank you for your message", False),
    ],
)
def test_a_slip_of_ocr_is_not_told_and_lost_keys_are(seen, differs):
    assert bool(difference("Please send the yearly report today", shown(seen))) == differs


def indenting(rig, monkeypatch):
    async def read(_frame, _box=None):
        return shown("if ready:", "    start now", "        and go on")

    monkeypatch.setattr(rig.site.reader, "read", read)
    return typing("if ready:\n    start now\n    and go on")


@simulated
async def test_a_staircase_is_told_to_the_agent_and_the_owner_and_ends_approve_all(start, monkeypatch):
    async with start() as rig:
        await rig.start()
        batch = await rig.propose(indenting(rig, monkeypatch), key("ctrl+t"))
        first = await rig.approve(scope="batch")
        assert (await rig.card(other_than=first))["actions"][0]["keys"] == "ctrl+t"
        assert "did not arrive as typed" in (await rig.operator.get("/")).text
        await rig.approve()
        typed, after = await rig.outcomes(batch)
        assert typed["status"] == "done" and '"and go on" stands further' in typed["detail"] and typed["changed"]
        assert (after["detail"], after["changed"]) == ("", [])
        assert "did not arrive as typed" not in (await rig.operator.get("/")).text
        assert "did not arrive as typed" in (await rig.operator.get(f"/history/{rig.id}")).text


@simulated
async def test_a_planner_learns_what_changed_and_what_did_not(start, monkeypatch):
    planner = Planner(monkeypatch)
    async with start(planner={"consent_to_send_screenshots": True, "claude": {"api_key": "none"}}) as rig:
        await rig.start(planner="claude")
        for turn, (action, changes) in enumerate([(typing("a"), True), (key("ctrl+t"), False)], 2):
            planner.propose(action)
            await rig.approve()
            assert bool((await planner.asked(turn)).outcomes[0].changed) == changes


@pytest.mark.parametrize(("action", "late"), [(key("ctrl+t"), 0.9), (typing("Total"), 2.5)])
@simulated
async def test_a_slow_programs_answer_is_not_reported_as_nothing(start, monkeypatch, action, late):
    async with start() as rig:
        monkeypatch.setattr(rig.desktop, "_edit", lambda *_: None)
        await rig.start()
        batch = await rig.propose(action, key("f7"))
        await rig.approve()
        await asyncio.sleep(late)
        await rig.bench.show_dialog("Here at last")
        await rig.decide(await rig.card(), approve=False)
        assert any(width > 400 for _, _, width, _ in (await rig.outcomes(batch))[0]["changed"])


@simulated
async def test_the_history_shows_the_screen_at_which_a_planner_gave_up(start, monkeypatch):
    async def give_up(_observation):
        raise PlannerError("It cannot go on.")

    monkeypatch.setattr(Planner(monkeypatch), "plan", give_up)
    async with start(planner={"consent_to_send_screenshots": True, "claude": {"api_key": "none"}}) as rig:
        await rig.start(planner="claude")
        await rig.reaches("failed")
        page = (await rig.operator.get(f"/history/{rig.id}")).text
        assert "/frames/" in page.partition("Last look")[2]


@simulated
async def test_an_agents_pictures_do_not_pile_up_nor_outlast_its_run(start):
    async with start(limits={"idle_turns": 1000}) as rig:
        await rig.start()
        await rig.look()
        room = inbox.KEPT_PICTURE_BYTES // len(rig.site.capture.picture().jpeg)
        for _ in range(room // 50 + 2):
            last = await rig.outcomes(await rig.propose(*[{"type": "screenshot"}] * 50))
        outcomes = [outcome for receipt in rig.live.inbox.recent for outcome in receipt.outcomes]
        assert sum(bool(each.frame) for each in outcomes) == room and outcomes[0].detail == inbox.GONE
        assert not any(inbox.GONE in each["detail"] for each in last)
        await rig.post("cancel")
        await rig.site.changed.until(lambda: not rig.site.runs.looping)
        assert not any(outcome.frame for receipt in rig.live.inbox.recent for outcome in receipt.outcomes)
