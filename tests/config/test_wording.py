"""A message names a setting as the page does, and says which links lead there."""

import ast
import html
import re
from pathlib import Path

import pytest

import nodkey
from nodkey.config.all_settings import AllSettings
from nodkey.config.tree import leaves, schema_at
from nodkey.core.setting_names import label, page_of
from tests.config.owner import patch
from tests.run.virtual import simulated

PACKAGE = Path(nodkey.__file__).parent
SOURCES = {str(path.relative_to(PACKAGE)): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
# Their words are for a terminal, or for a fault that keeps the page or ARM from mending it.
FOR_THE_FILES = ("cli/", "provision/", "proxy/", "sim/", "hid/link/port.py", "server/auth/origin.py")


def sentences(tree):
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and node not in docstrings and " " in str(node.value):
            yield str(node.value)


def named_settings():
    for tree in SOURCES.values():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setting":
                table, *keys = (getattr(each, "value", None) for each in node.args)
                yield from ((table, key) for key in keys if table and key)


def test_no_message_for_the_page_has_the_files_words():
    tables = "|".join(AllSettings.model_fields)
    keys = "|".join(r"\.".join(key) for key, _ in leaves(AllSettings().model_dump()))
    files_words = re.compile(rf"\[({tables})[.\]]|\b({keys})\b|in settings\.toml|\b(api_key|base_url)\b")
    found = {name for name, tree in SOURCES.items() if any(map(files_words.search, sentences(tree)))}
    assert {name for name in found if not name.startswith(FOR_THE_FILES)} == set()


@simulated
async def test_the_links_that_a_message_names_lead_to_its_field(start):
    named = {*named_settings(), *(("limits", key) for key in schema_at(("limits",))["properties"])}
    assert len(named) > 15
    async with start() as rig:
        for table, key in named:
            page = (await rig.operator.get("/")).text
            for words in page_of(table).split(" › "):
                address = html.unescape(re.search(rf'href="([^"]*)"[^>]*>{words}</a>', page)[1])
                page = (await rig.operator.get(address)).text
            assert f'name="set.{key}"' in page and label(key) in page, (table, key)


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"region": "1, 2, 3"}, "“Region”: this needs 4 entries."),
        ({"region": "1, 2, 0, 4"}, "“Region”, entry 3: this must be greater than 0."),
        ({"chord": "ctrl+w", "then": ""}, "“Then”: this is required."),
        ({}, "A rule needs action, chord, text, label or region."),
    ],
)
@simulated
async def test_a_faulty_rule_is_told_by_its_forms_labels(start, fields, told):
    form = {f"set.{key}": value for key, value in ({"name": "No", "then": "ask"} | fields).items()}
    form["was"] = '{"name": null, "then": null, "chord": null, "region": null}'
    async with start() as rig:
        answer = await rig.operator.post("/ui/settings", params={"at": ["policy", "rules", 0]}, data=form)
        assert answer.json()["error"]["message"] == told


@simulated
async def test_a_change_is_told_in_words_with_all_that_a_rule_allows(start):
    rule = {"name": "Top", "then": "allow", "action": ["click", "scroll"], "region": [1, 2, 30, 40]}
    body = {"policy": {"rules": [rule]}, "planner": {"routines_may_hand_over": True}, "target": {"layout": "de"}}
    async with start() as rig:
        rig.site.preferences.calibration = None
        assert (await patch(rig, body, 202))["confirmation"]["changes"] == [
            "Models › Routines may hand over: off → on",
            "Rules: added: Allow when the action is “click” or “scroll” and the pointer is in the region of 30×40 "
            "at 1, 2. Its name is “Top”",
            "Manual control › Keyboard layout: English (US) → German",
        ]
