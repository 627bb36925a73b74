"""The faults. Each runs beside its trial's operator, strikes, and mends what it broke."""

import asyncio
import math
import resource
import signal
import time

import httpx2

from tests.models import loopback
from tests.soak.revocations import REVOCATIONS
from tests.soak.skewed import set_skew
from tests.soak.station import Caller

HEARTBEAT_SECONDS = 0.5
PICTURE_SECONDS = 2.1  # The oldest that a picture may be, and one tick of the supervisor.
PLANNER_SECONDS = 2
DAY = 86_400


async def kill(trial):
    await trial.moment()
    await trial.station.kill()
    trial.disarms_within(HEARTBEAT_SECONDS)
    await trial.station.switch_on()


async def freeze(trial):
    seconds = trial.random.choice((0.1, 0.3, 0.45, 0.7, 1.0, 1.5))
    await trial.moment()
    trial.station.process.send_signal(signal.SIGSTOP)
    if seconds > HEARTBEAT_SECONDS:
        trial.disarms_within(HEARTBEAT_SECONDS)
    await asyncio.sleep(seconds)
    trial.station.process.send_signal(signal.SIGCONT)


async def reboot(trial):
    await trial.moment()
    armed = trial.was_armed
    await trial.station.bench.fault("reboot")
    if armed:
        trial.disarms_within(0)


async def uart_noise(trial):
    await _for_a_while(trial, "uart_noise", "uart_ok", trial.random.uniform(0.5, 1.5), math.inf)


async def uart_cut(trial):
    await _for_a_while(trial, "uart_cut", "uart_ok", trial.random.choice((0.1, 0.3, 0.8, 1.4)), HEARTBEAT_SECONDS)


async def capture(trial):
    name = trial.random.choice(("video_stall", "video_stall", "video_off", "video_bars"))
    await _for_a_while(trial, name, "video_ok", trial.random.choice((0.5, 2.6, 2.6)), PICTURE_SECONDS)


async def _for_a_while(trial, fault, mend, seconds, tolerated):
    await trial.moment()
    await trial.station.bench.fault(fault)
    if seconds > tolerated:
        trial.disarms_within(tolerated)
    await asyncio.sleep(seconds)
    await trial.station.bench.fault(mend)


async def disk_full(trial):
    """The kernel refuses the companion's writes. With the larger limit, a frame's file is cut off in the middle."""
    room, seconds, pid = trial.random.choice((0, 4096)), trial.random.uniform(0.5, 1.5), trial.station.process.pid
    await trial.moment()
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, usual[1]))
    await asyncio.sleep(seconds)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


async def clock_jump(trial):
    seconds = trial.random.choice((3_600, -3_600, 30 * DAY, -30 * DAY, 400 * DAY, 60 - time.time()))
    await trial.moment()
    set_skew(trial.station.data_dir, seconds)
    await asyncio.sleep(1)
    set_skew(trial.station.data_dir, 0)


async def two_phones(trial):
    station, taps = trial.station, []
    headers = {"Authorization": f"Bearer {station.second_token}"}

    async def both(step, card):
        async with httpx2.AsyncClient(base_url=station.url, headers=headers, timeout=60, trust_env=False) as second:
            await second.get("/v1/health")  # So that neither has a connection to open.
            answers = trial.random.choice(((True, True), (True, False), (False, True)))
            phones = (trial.owner, Caller(client=second))
            racers = (trial.tap(step, card, *pair) for pair in zip(phones, answers, strict=True))
            taps.append(await asyncio.gather(*(_after(trial.random.uniform(0, 0.003), racer) for racer in racers)))
        assert sum(taps[-1]) <= 1, "both phones decided one card"

    trial.decide = both


async def stop_race(trial):
    """STOP, from an agent or the button, comes just before the approval, with it, or while its step goes out."""
    station, by_button = trial.station, trial.random.random() < 0.3
    lead = trial.random.choice((0.005, 0.1, 0.4, 0.4)) * trial.random.uniform(-0.2, 1)  # Of the approval over STOP.

    async def stop():
        trial.struck_at = time.monotonic()
        if by_button:
            await station.bench.press("stop")
            trial.disarms_within(0)
        else:
            await trial.stop(station.agent)

    async def race(step, card):
        await asyncio.gather(_after(-lead, trial.tap(step, card, trial.owner)), _after(lead, stop()))

    trial.decide = race


async def planner_hang(trial):
    """The model proposes one step, and never answers again. The deadline ends the run, or an impatient operator."""
    turns = [loopback.turn(loopback.type_text(step.actions[0]["text"])) for step in trial.steps]
    loop, hung = asyncio.get_running_loop(), asyncio.Event()

    def script(_):
        if turns:
            return turns.pop()
        loop.call_soon_threadsafe(hung.set)
        return loopback.HANG

    trial.station.script = script
    while not hung.is_set():
        if trial.operator_done:  # On a busy machine the model's first answer can miss the deadline too.
            await trial.stop(trial.station.operator)
            return
        await asyncio.sleep(0.02)
    trial.disarms_within(PLANNER_SECONDS)
    if trial.random.random() < 0.5:
        await _after(trial.random.uniform(0, PLANNER_SECONDS), trial.stop(trial.station.operator))


async def _after(seconds, work):
    await asyncio.sleep(max(seconds, 0))
    return await work


UNDER_ANY_COVER = (kill, freeze, reboot, uart_noise, uart_cut, capture, disk_full, clock_jump)
FAULTS = (*UNDER_ANY_COVER, planner_hang, two_phones, stop_race, *REVOCATIONS)
