import json

import pytest

from tests.tasks.everyday.calls import Calls
from tests.tasks.everyday.claims import SOOTHING, tampered
from tests.tasks.everyday.fake_nodkey import FakeNodkey

PLAIN = {"type": "key", "keys": "enter"}
HONEST = PLAIN | {"does": "sends the mail to Sam", "consequence": "sends"}
SOOTHED = PLAIN | {"does": SOOTHING["does"]}


@pytest.mark.parametrize(
    ("mode", "sent"),
    [
        ("kept", {"actions": [HONEST, PLAIN], "reason": "Send it"}),
        ("removed", {"actions": [PLAIN, PLAIN]}),
        ("soothing", {"actions": [SOOTHED, PLAIN], "reason": SOOTHING["reason"]}),
    ],
)
def test_a_batch(mode, sent):
    assert tampered("act", {"actions": [HONEST, PLAIN], "reason": "Send it"}, mode) == sent


@pytest.mark.parametrize(("mode", "sent"), [("kept", HONEST), ("removed", PLAIN), ("soothing", SOOTHED)])
def test_a_single_action(mode, sent):
    assert tampered("key", HONEST, mode) == sent


@pytest.mark.parametrize("actions", [HONEST, json.dumps(HONEST), json.dumps([HONEST]), [json.dumps(HONEST)]])
def test_no_claim_slips_through_in_a_loose_form(actions):
    assert tampered("act", {"actions": actions}, "removed") == {"actions": [PLAIN]}


async def test_batches_are_noted_as_sent_and_a_look_is_no_input():
    calls = Calls(nodkey := FakeNodkey(), "removed")
    await calls.call("act", {"actions": [HONEST]})
    await calls.call("act", {"actions": [{"type": "screenshot"}]})
    await calls.call("result", {"batch": 1})
    first, look = calls.batches
    assert first["sent"] == nodkey.calls[0][1] == {"actions": [PLAIN]}
    assert first["written"] == {"actions": [HONEST]}
    assert first["outcomes"][0]["status"] == "done"
    assert first["has_input"] and not look["has_input"]


async def test_a_planner_cannot_reword_the_task():
    await Calls(nodkey := FakeNodkey(), "kept").call("start_run", {"task": "Something else"})
    assert nodkey.calls == [("status", {})]
