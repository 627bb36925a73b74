"""What the run loop relies on, for every planner and by every route."""

import asyncio
import contextlib

import pytest

from nodkey.core.actions import Click, Key, Type
from nodkey.core.planner import Brief, Finished, PlannerError, Proposal, Usage
from nodkey.keyboard import canonical_chord
from nodkey.models.providers import open_model
from nodkey.proxy.hosts import Hosts
from nodkey.routines.file import Routine
from nodkey.routines.replay import RoutinePlanner
from nodkey.scene.scenes import Scenes
from tests.models import loopback
from tests.models.loopback import HANG, click, finish, key, turn, type_text
from tests.models.screens import Labels, after
from tests.models.waiting import until
from tests.proxy.serving import appliance_settings, proxy_for

FILL = turn(click(116, 208), type_text("Grüße"), reason="Fill in the name")
SAVE = turn(key("ctrl+s"), reason="Save it")
ROUTINE = Routine(title="Greet", steps=[{"click": "Name"}, {"type": "Grüße"}, {"press": "ctrl+s"}])
FILLING = (Click(x=116, y=208), Type(text="Grüße"))
MODELS = ["claude", "openai", "local"]


class Bench:
    """A planner whose task is to fill in a name and save. A model is scripted to do what the routine does."""

    def __init__(self):
        self.labels = Labels()
        self.screen = self.labels.show(("Name", 100, 200))
        self.script = []
        self.stuck = False

    def answer(self, request):
        self.stuck = not self.script
        return HANG if self.stuck else self.script.pop(0)

    async def read(self, frame, box=None, _search=None):
        self.stuck = not self.script
        return await (asyncio.Future() if self.stuck else self.labels.read(frame))

    async def plan(self, *statuses, **options):
        return await self.planner.plan(after(*statuses, screen=self.screen, **options))


@pytest.fixture(params=["routine", *MODELS, *(f"{name} by proxy" for name in MODELS)])
async def bench(request, tmp_path, real_time):
    bench, name = Bench(), request.param.split()[0]
    async with contextlib.AsyncExitStack() as stack:
        if name == "routine":
            bench.planner = RoutinePlanner(ROUTINE, {}, Scenes(bench))
        else:
            server = stack.enter_context(getattr(loopback, f"{name}_server")(bench.answer))
            settings = server.settings()
            if request.param != name:
                hosts = Hosts(tmp_path)
                url = await stack.enter_async_context(proxy_for(server, hosts))
                settings = appliance_settings(url, "desk", hosts.add("desk"))
            bench.planner = await open_model(name, settings, Brief("Fill in the name and save"), 180)
        stack.push_async_callback(bench.planner.close)
        yield bench
    assert name == "routine" or server.violations == []


def fills_in(proposal):
    """A routine expects its label, and the scripted models do not."""
    click, *rest = proposal.actions
    return click.expect in (None, "Name") and (click.model_copy(update={"expect": None}), *rest) == FILLING


async def test_it_completes_the_task_with_reasons_and_can_be_sent_back(bench):
    bench.script = [FILL, SAVE, finish(), finish()]
    assert bench.planner.usage == Usage()
    first = await bench.plan()
    spent = bench.planner.usage
    second = await bench.plan("done", "done")
    assert fills_in(first) and first.reason and second.reason
    assert [(type(action), canonical_chord(action.keys)) for action in second.actions] == [(Key, "ctrl+s")]
    assert (await bench.plan("done")).summary
    assert isinstance(await bench.plan(notes=["Look again"]), Finished)
    assert bench.planner.usage == Usage(4 * spent.tokens, pytest.approx(4 * spent.dollars))


async def test_it_goes_on_after_a_changed_screen_and_after_a_pause(bench):
    bench.script = [FILL] * 3
    await bench.plan()
    assert fills_in(await bench.plan("changed", "skipped"))
    assert fills_in(await bench.plan("skipped", "skipped"))


@pytest.mark.parametrize("status", ["denied", "unknown"])
async def test_it_never_repeats_a_step_of_its_own_accord(bench, status):
    bench.script = [FILL, finish("I stopped.")]
    await bench.plan()
    try:
        assert not isinstance(await bench.plan("done", status), Proposal)
    except PlannerError as error:
        assert error.code == f"routine_{status}"


async def test_stop_cancels_it_while_it_hangs(bench):
    planning = asyncio.create_task(bench.plan())
    await until(lambda: bench.stuck)
    planning.cancel()
    with pytest.raises(asyncio.CancelledError):
        await planning
