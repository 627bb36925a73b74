"""Calibration, and then text that the layout lacks, in real programs."""

import asyncio

import pytest
from PIL import Image

from nodkey.config.tables import TargetSettings
from nodkey.core.geometry import Geometry
from nodkey.core.planner import Observation, Outcome, PlannerError, Proposal
from nodkey.run.calibration import Calibrator
from nodkey.sim.bench import Bench
from nodkey.sim.x11 import X11Target
from tests import needs
from tests.appliance.rig import key, running, typing, until
from tests.screen.capture_devices import DEVICES

pytestmark = [needs.program("Xvfb", "xvfb"), needs.program("mousepad"), needs.program("xterm")]

TEXT = "“Café” — naïve… 20 € ½ 中"


async def calibrate(rig, layout):
    """Returns what the owner is told."""
    assert (await rig.operator.post("/ui/calibration", data={"layout": layout})).is_success
    rig.follow(rig.live.id)
    await rig.arm()
    while (run := await rig.reaches(is_waiting))["state"] != "awaiting_review":
        await (rig.decide(run["pending"]) if run["pending"] else rig.answer("Ready"))
    await rig.review(accept=True)
    return run["message"]


def is_waiting(run):
    return run["pending"] or run["question"] or run["state"] == "awaiting_review"


@pytest.mark.parametrize("layout", ["us", "fr"])
async def test_a_gtk_program_gets_what_the_layout_lacks(tmp_path, layout):
    editor = Bench(tmp_path, "x11", layout, ["sh", "-c", "touch saved; exec mousepad --disable-server saved"])
    async with editor as bench, running(bench, tmp_path / "data", calibrated=False) as rig:
        told = await calibrate(rig, layout)
        assert "reads back correctly" in told and "will be entered with Ctrl+Shift+U" in told
        await rig.start()
        for actions in ([key("capslock")], [key("ctrl+a"), typing(TEXT)], [key("ctrl+s")]):
            assert set(await rig.do(*actions)) == {"done"}
        await until(lambda: (bench.home / "saved").stat().st_size)
        assert (bench.home / "saved").read_text() == TEXT


async def test_a_near_relative_is_noticed_and_a_program_without_the_method_is_spared(tmp_path):
    terminal = Bench(tmp_path, "x11", "de", ["xterm", "-u8", "-fa", "DejaVu Sans Mono", "-fs", "14", "-e", "cat"])
    async with terminal as bench, running(bench, tmp_path / "data", calibrated=False) as rig:
        told = await calibrate(rig, "de(nodeadkeys)")
        assert "reads back differently" in told and "It looks like German." in told and "did not work here" in told
        await rig.start()
        refusal = await rig.operator.post(f"{rig.path}/actions", json={"actions": [typing("café ½ 中")]})
        assert "'e' for 'é'" in refusal.text and "U+4E2D" in refusal.text


@pytest.mark.parametrize(("pointer", "degrees"), [("absolute", 90), ("relative", 270)])
async def test_a_portrait_desktop_that_arrives_sideways_is_named_though_its_pointer_is_a_beam(
    tmp_path, pointer, degrees
):
    def seen(*outcomes):
        turned = Image.fromarray(target.picture()).rotate(degrees, expand=True)
        return Observation(DEVICES["bridge"].frame(turned), outcomes)

    calibrator = Calibrator(TargetSettings(pointer=pointer), reader=None)
    with X11Target(tmp_path, program=["xterm", "-e", "cat"], size=(720, 1280)) as target:
        observation = seen()
        with pytest.raises(PlannerError, match=r"arrives sideways.*landscape"):
            while isinstance(reply := await calibrator.plan(observation), Proposal):
                move = reply.actions[0]
                if pointer == "absolute":
                    target.place(*Geometry.whole(1280, 720).to_hid((move.x, move.y)))
                else:
                    target.place(0, 0)
                    target.nudge(move.x, move.y)
                await asyncio.sleep(0.05)
                observation = seen(Outcome("done"))
