"""A slow box takes longer, and is no less safe."""

import asyncio

import pytest

from nodkey.screen.sudden_windows import SurpriseWatch
from tests.appliance.rig import key, typing, until
from tests.run.test_focus import Lines
from tests.run.test_telling import said
from tests.run.virtual import simulated


def read_slowly(stage, monkeypatch, turns, gets_on=True):
    """A whole frame takes so many turns of 20 s. Returns the turns that were taken."""
    read, taken = stage.read, []

    async def slowly(frame, box=None, search=None):
        for turn in range(turns if search and box[2:] == (frame.width, frame.height) else 0):
            taken.append(turn)
            if gets_on:
                search.on_progress(turn / turns)
            await asyncio.sleep(20)
        return await read(frame, box)

    monkeypatch.setattr(stage, "read", slowly)
    return taken


@simulated
async def test_a_long_reading_shows_its_progress_and_is_no_stall(start, stage, monkeypatch):
    stage.show()
    read_slowly(stage, monkeypatch, 5)
    async with start() as rig:
        await rig.start()
        await rig.propose(key("f5") | {"expect": "Accounts payable"})
        await asyncio.sleep(70)
        assert "Reading, 60%" in (await rig.operator.get("/")).text and "Checking" in await said(rig)
        await rig.card()


@simulated
async def test_a_reading_that_does_not_get_on_is_still_a_stall(start, stage, monkeypatch):
    stage.show()
    read_slowly(stage, monkeypatch, 5, gets_on=False)
    async with start() as rig:
        await rig.start()
        await rig.propose(key("f5") | {"expect": "Accounts payable"})
        await asyncio.sleep(70)
        assert (await rig.run())["reason"] == "stalled"


@simulated
async def test_a_reading_is_dropped_once_nobody_waits_for_it(start, stage, monkeypatch):
    stage.show()
    taken = read_slowly(stage, monkeypatch, 5)
    async with start() as rig:
        await rig.start()
        scene = await rig.live.scene(await rig.live.watcher.look(0))
        readers = [asyncio.create_task(scene.words()) for _ in range(2)]
        for reader, turns in zip(readers, ([0, 1], [0, 1]), strict=True):
            await asyncio.sleep(1)
            reader.cancel()
            await asyncio.sleep(25)
            assert taken == turns
        assert await scene.words()


@simulated
async def test_the_screen_is_read_while_the_planner_thinks(start, stage, planner, monkeypatch):
    boxes, read = [], stage.read
    monkeypatch.setattr(stage, "read", lambda frame, box, *_: (boxes.append(box), read(frame, box))[1])
    async with start() as rig:
        await rig.start(planner="claude")
        await planner.asked(1)
        assert boxes == []
        await until(lambda: boxes == [(0, 0, 1280, 720)])


@pytest.mark.parametrize("seconds_a_frame", [0, 0.3, 2])
@pytest.mark.parametrize("opens_at", [25, 41, 56, 150])
@simulated
async def test_however_slow_the_watch_a_dialog_gets_32_characters_at_most(
    start, monkeypatch, seconds_a_frame, opens_at
):
    class Interrupting(Lines):
        def _meet(self, met):
            if len(self.met) < opens_at:
                super()._meet(met)
                return
            self.met.append(met)
            self.open("An update is ready")

    editor = Interrupting(start.world)
    advance = SurpriseWatch._advance

    async def slow_advance(watch):
        async with busy:
            await asyncio.sleep(seconds_a_frame)
            await advance(watch)

    busy = asyncio.Lock()
    monkeypatch.setattr(SurpriseWatch, "_advance", slow_advance)
    async with start() as rig:
        await rig.start()
        assert await rig.do(typing("abcdefghij" * 16 + "\n")) == ["failed"]
        late = [each.what for each in editor.met[opens_at + 1 :]]
        assert len(late) <= 32 and "\n" not in late
