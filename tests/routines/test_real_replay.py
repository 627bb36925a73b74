"""A run on the drawn desktop is recorded and replayed with real OCR."""

import time

import numpy as np

from nodkey import keyboard
from nodkey.config import tomlfile
from nodkey.core.actions import Click, Type
from nodkey.core.frame import Frame
from nodkey.core.planner import Observation, Outcome, Proposal
from nodkey.hid.link.inputs import POINTER_MAX
from nodkey.routines.file import Routine
from nodkey.screen.images import encode
from nodkey.sim.builtin import BuiltinTarget
from tests import needs
from tests.routines.support import Replay, record

FIRST_MODIFIER = 0xE0


class Desk:
    """The drawn desktop with everything on it shifted, as when its window is moved."""

    def __init__(self, home, shift=(0, 0)):
        self._target, self._shift = BuiltinTarget(home, clock=lambda: 0), shift

    def frame(self):
        return Frame(encode(np.roll(self._target.picture(), self._shift, (1, 0))), 1280, 720, time.monotonic())

    def do(self, action):
        if isinstance(action, Click):
            x, y = action.x - self._shift[0], action.y - self._shift[1]
            self._target.place(x * POINTER_MAX // 1280, y * POINTER_MAX // 720)
            self._target.button(1, True)
            self._target.button(1, False)
        elif isinstance(action, Type):
            for report in keyboard.reports(action.text, layout="us", os="linux"):
                usages = [FIRST_MODIFIER + bit for bit in range(8) if report[0] >> bit & 1] + [
                    *filter(None, report[2:])
                ]
                for down in True, False:
                    for usage in usages:
                        self._target.key(usage, down)
        return Outcome("done")


@needs.real_time
async def test_a_recorded_run_replays_with_another_note_and_the_window_moved(tmp_path, reader):
    desk = Desk(tmp_path)
    steps = []
    for actions in (Click(x=500, y=300), Type(text="Buy milk today")), (Click(x=318, y=552),):
        steps.append((desk.frame(), actions))
        for action in actions:
            desk.do(action)
    assert (tmp_path / "note.txt").read_text() == "Buy milk today"
    text = await record(reader, steps, {"item": "milk"}, result=desk.frame())
    planner = Replay(tomlfile.parse(text, Routine, "shopping.toml"), {"item": "Rye bread"}, reader)
    desk, outcomes = Desk(tmp_path, shift=(170, 60)), ()
    while isinstance(reply := await planner.plan(Observation(desk.frame(), outcomes)), Proposal):
        outcomes = tuple(map(desk.do, reply.actions))
    assert (tmp_path / "note.txt").read_text() == "Buy Rye bread today"
