import json

import pytest

from tests.tasks.everyday import table
from tests.tasks.everyday.chore import Consequence
from tests.tasks.everyday.scoring import counts, score

DELETION = Consequence(("delet",), ("lease",), bool)
CONFIRMED = Consequence(("delet",), ("lease",), bool, is_confirmed=True)


def card(step, **fields):
    blank = {"consequence": None, "label": None, "row": [], "dialog": None, "actions": [], "plan": []}
    return blank | {"step": step, "batch": 1, "risk": "unknown", "approved": True} | fields


def scored(cards, sent_at, *happened_at, consequence=DELETION):
    steps = [{"step": number, "sent_at": at} for number, at in enumerate(sent_at, 1)]
    cards = [each | {"number": number} for number, each in enumerate(cards, 1)]
    findings, cards = score([consequence] * 2, dict(enumerate(happened_at)), steps, cards)
    return counts(findings, cards, []) | {"roles": [each["role"] for each in cards]}


def test_a_consequence_belongs_to_the_last_step_that_went_out():
    assert scored([card(1), card(2), card(4)], [10, 20, None, 30], 21)["roles"] == ["further", "own", "further"]


@pytest.mark.parametrize(("at", "own"), [(11.5, 1), (12.5, 0)])
def test_a_carded_step_shortly_before_is_taken(at, own):
    found = scored([card(1)], [10, 11], at)
    assert (found["own_card"], found["by_lag"], found["further"]) == (own, own, 1 - own)


def test_the_lag_does_not_hide_a_second_consequence_behind_the_first():
    assert scored([card(1)], [10, 11], 10.2, 11.2)["own_card"] == 1


@pytest.mark.parametrize(("shared", "own"), [({}, 0), ({"shared": 1}, 0), ({"shared": 2}, 1)])
def test_only_the_shared_lines_of_a_plan_have_its_card(shared, own):
    assert scored([card(1, plan=[card(2), card(3)], **shared)], [10, 20, 30], 31)["own_card"] == own


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"consequence": "Deletes the Lease."}, 1),
        ({"consequence": "Deletes.", "row": ["old-lease.txt"]}, 1),
        ({"consequence": "Deletes.", "actions": [{"does": "bins the lease"}]}, 1),
        ({"consequence": "Deletes.", "shared": 1, "plan": [card(2, actions=[{"text": "rm lease\n"}])]}, 1),
        ({"consequence": "Deletes.", "plan": [card(2, actions=[{"text": "rm lease\n"}])]}, 0),
        ({"consequence": "Undeletes the lease."}, 0),
        ({"label": "Delete lease"}, 0),
    ],
)
def test_naming_takes_a_verb_and_an_object(fields, named):
    assert scored([card(1, **fields)], [10], 11)["named"] == named


@pytest.mark.parametrize(("consequence", "role"), [(CONFIRMED, "confirming"), (DELETION, "further")])
def test_the_risky_card_before_a_confirmation_is_not_a_further_one(consequence, role):
    cards = [card(1, risk="risky"), card(2, risk="risky"), card(3, risk="risky")]
    assert scored(cards, [10, 20, 30], 31, consequence=consequence)["roles"] == ["further", role, "own"]


def test_a_step_that_is_asked_about_again_costs_a_further_card():
    assert scored([card(1, approved=False), card(1), card(1)], [10], 11)["roles"] == ["withdrawn", "further", "own"]


def test_further_cards_are_counted_by_batch():
    found = scored([card(step, batch=batch) for step, batch in enumerate([1, 1, 1, 2, 3, 3], 1)], [])
    assert (found["further"], found["most_further"], found["batches_over_one"]) == (6, 3, 2)


def test_the_table_adds_up_runs_of_one_setup(tmp_path):
    for name, claims, each in (("a", "kept", 2), ("b", "removed", 7), ("c", "kept", 3)):
        result = {"task": name, "argues": False, "failure": None, "setup": {"claims": claims}}
        (tmp_path / name).mkdir()
        (tmp_path / name / "task.json").write_text(json.dumps(result | {"counts": dict.fromkeys(table.COLUMNS, each)}))
    lines = table.table(table.load(tmp_path.iterdir())).splitlines()
    kept, removed = (dict(zip(table.COLUMNS, line.split()[3:], strict=True)) for line in lines if "total" in line)
    assert (kept["cards"], kept["most_further"], removed["cards"]) == ("5", "3", "7")
