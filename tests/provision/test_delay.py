"""A calibration measures the capture's delay, and every later wait allows for it."""

import asyncio

import pytest

from nodkey.config.preferences import LONGEST_DELAY_SECONDS, Preferences
from nodkey.config.tables import CaptureSettings
from nodkey.core.geometry import Geometry
from nodkey.run.capture_delay import OUTDATED
from nodkey.screen import device
from nodkey.screen.sudden_windows import Opened
from nodkey.sim.bench import Bench
from tests.appliance.rig import click, running, typing, until
from tests.provision.cards import note_delay, with_a_card
from tests.run.virtual import FIELD, simulated
from tests.screen.capture_devices import DEVICES

pytestmark = pytest.mark.slow  # Half a minute of computing on films.


@pytest.fixture
def start(tmp_path):
    return with_a_card(tmp_path)


async def calibrate(rig, accept=True):
    assert (await rig.operator.post("/ui/calibration", data={})).is_success
    rig.follow(rig.live.id)
    await rig.arm()
    while True:
        run = await rig.reaches(lambda run: run["pending"] or run["question_id"] or run["result_id"])
        if run["result_id"]:
            break
        await (rig.decide(run["pending"]) if run["pending"] else rig.answer("Ready"))
    await rig.review(accept=accept)
    await asyncio.sleep(1)  # The delay is worked out once the run has ended.


@pytest.mark.parametrize(("delay", "card"), [(0, "bridge"), (0.15, "dongle"), (0.7, "starved")])
@simulated
async def test_a_calibration_measures_the_delay_and_is_right_despite_it(start, delay, card):
    start.world.delay, start.world.device = delay, DEVICES[card]
    async with start() as rig:
        await calibrate(rig)
        stored = await Preferences.load(rig.site.record._database)
        assert delay <= stored.delay.seconds <= delay + 3 / start.world.rate
        assert rig.site.capture.delay() == stored.delay.seconds
        assert stored.calibration.geometry == Geometry.whole(1280, 720)


@pytest.mark.parametrize(("accept", "least", "most"), [(True, 0.1, 0.25), (False, 0.5, 0.5)])
@simulated
async def test_only_an_accepted_calibration_replaces_the_delay(start, accept, least, most):
    start.world.delay = 0.1
    async with start() as rig:
        await note_delay(rig, 0.5)
        await calibrate(rig, accept)
        assert least <= rig.site.preferences.delay.seconds <= most


@pytest.mark.parametrize("stored", [{}, {"delay": '{"seconds": -1}'}, {"delay": '{"seconds": 60}'}, {"delay": "x"}])
def test_a_missing_or_impossible_delay_counts_as_none(stored):
    assert Preferences(None, stored).delay_seconds("usb") == 0


def test_a_delay_that_was_stored_without_its_source_opens_and_holds_for_none():
    preferences = Preferences(None, {"delay": '{"seconds": 0.1}'})
    assert preferences.delay.seconds == 0.1
    assert preferences.delay_seconds("") == preferences.delay_seconds("usb") == LONGEST_DELAY_SECONDS


@pytest.fixture
def dongle(tmp_path, monkeypatch):
    """The folder in which the kernel describes the USB device behind /dev/video0."""
    monkeypatch.setattr(device, "SYSFS", tmp_path / "class")
    usb = tmp_path / "1-1"
    (usb / "1-1:1.0").mkdir(parents=True)
    (device.SYSFS / "video0").mkdir(parents=True)
    (device.SYSFS / "video0/device").symlink_to(usb / "1-1:1.0")
    (usb / "idProduct").write_text("2130\n")
    (usb / "speed").write_text("5000\n")
    return usb


async def replug(start, fact, value):
    start.world.is_plugged_in = False
    await asyncio.sleep(2)
    fact.write_text(value)
    start.world.is_plugged_in = True
    await asyncio.sleep(2)


@pytest.mark.parametrize(("fact", "other"), [("idProduct", "2109"), ("speed", "480")])
@simulated
async def test_another_device_or_port_gets_the_longest_delay_until_the_first_is_back(start, dongle, fact, other):
    async with start() as rig:
        await note_delay(rig, 0.1)
        first = (dongle / fact).read_text()
        await replug(start, dongle / fact, other)
        assert rig.site.capture.delay() == LONGEST_DELAY_SECONDS
        assert OUTDATED in (await rig.operator.get("/")).text
        await replug(start, dongle / fact, first)
        assert rig.site.capture.delay() == 0.1 and not rig.site.alerts.shown


@pytest.mark.parametrize("capture", [{"resolution": "1280x720"}, {"frames_per_second": 5}, {"kind": "external"}])
def test_a_delay_holds_only_for_its_capture_settings(capture):
    assert device.source_of(CaptureSettings(**capture)) != device.source_of(CaptureSettings())


@simulated
async def test_a_calibration_ends_the_longest_delay_and_its_alert(start, dongle):
    start.world.delay = 0.3
    async with start() as rig:
        await note_delay(rig, 0.05)
        await replug(start, dongle / "idProduct", "2109")
        await calibrate(rig)
        assert 0.3 <= rig.site.capture.delay() <= 0.45 and not rig.site.alerts.shown


@pytest.mark.parametrize("delay", [0, 0.9])
@simulated
async def test_steps_go_out_whole_under_the_longest_delay_whatever_the_true_one(start, delay):
    """Every frame is then older than the dispatcher's longest gap as it comes."""
    start.world.delay = delay
    async with start() as rig:
        await note_delay(rig, LONGEST_DELAY_SECONDS)
        await asyncio.sleep(2)
        await rig.start()
        text = "A letter that takes more than one stretch of keys\n"
        for action in (click(*FIELD), typing(text)):
            batch = await rig.propose(action)
            await rig.approve()
            assert await rig.statuses(batch) == ["done"]
        assert await rig.typed() == text


@simulated
async def test_a_slower_device_in_the_place_of_a_timed_one_lets_no_dialog_by(start, dongle):
    start.world.delay = 0.6
    async with start() as rig:
        await note_delay(rig, 0.05)
        await replug(start, dongle / "idProduct", "2109")
        await rig.start()
        await rig.propose(click(*FIELD))
        card = await rig.card()
        await rig.bench.show_dialog("Erase the disk?")
        await rig.decide(card)
        await asyncio.sleep(5)
        assert not await rig.inputs()


async def slow_card(rig, start, measured):
    if measured:
        await note_delay(rig, start.world.delay + 0.05)
    await asyncio.sleep(2)
    await rig.start()


@pytest.mark.parametrize(("measured", "clicked"), [(False, True), (True, False)])
@simulated
async def test_a_dialog_that_is_still_in_the_card_at_an_approval_stops_the_step(start, measured, clicked):
    start.world.delay = 0.6
    async with start() as rig:
        await slow_card(rig, start, measured)
        await rig.propose(click(*FIELD))
        card = await rig.card()
        await rig.bench.show_dialog("Erase the disk?")
        await rig.decide(card)
        await asyncio.sleep(3)
        assert bool(await rig.inputs()) == clicked


@pytest.mark.parametrize(("measured", "entered"), [(False, True), (True, False)])
@simulated
async def test_an_enter_waits_until_the_card_has_shown_the_keys_before_it(start, measured, entered):
    start.world.delay = 0.6
    async with start() as rig:
        await slow_card(rig, start, measured)
        batch = await rig.propose(typing("ab\n"))
        await rig.approve()
        await until(rig.typed)
        await rig.bench.show_dialog("Erase the disk?")
        await rig.outcomes(batch)
        assert ("\n" in await rig.typed()) == entered


@simulated
async def test_the_watch_on_a_text_sees_the_frames_that_were_on_their_way_when_it_began(start):
    start.world.delay = 0.6
    async with start() as rig:
        await slow_card(rig, start, measured=True)
        watcher = rig.live.watcher
        baseline = await watcher.baseline(await watcher.look(0))
        await rig.bench.show_dialog("Erase the disk?")
        await asyncio.sleep(0.5)
        watching = asyncio.create_task(watcher.surprise_watch(baseline).watch())
        await asyncio.sleep(0.3)
        assert isinstance(watching.exception(), Opened)


async def test_the_bench_s_card_has_the_delay_that_it_is_given(tmp_path, real_time):
    async with Bench(tmp_path, delay_seconds=0.4) as bench, running(bench, tmp_path / "data", calibrated=False) as rig:
        await calibrate(rig)
        delay = await until(lambda: rig.site.preferences.delay)
        assert delay.seconds > 0.3  # A busy machine only adds to it.
