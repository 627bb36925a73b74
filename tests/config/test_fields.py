"""What an owner types into a settings form, right or wrong."""

import json

import pytest

from nodkey.config.tree import value_at
from tests.config.owner import settings
from tests.run.virtual import simulated


async def save(rig, key, text):
    *table, name = key.split(".")
    form = {"was": json.dumps({name: value_at(await settings(rig), (*table, name))}), f"set.{name}": text}
    return await rig.operator.post("/ui/settings", params={"at": table}, data=form)


@pytest.mark.parametrize(("text", "meant"), [("2,5", 2.5), (" 0.25 ", 0.25), (".5", 0.5), ("3", 3)])
@simulated
async def test_a_number_is_read_with_a_comma_or_a_point(start, text, meant):
    async with start() as rig:
        await save(rig, "limits.dollars", text)
        assert rig.site.settings.limits.dollars == meant


@pytest.mark.parametrize(
    ("key", "text", "told"),
    [
        ("limits.dollars", "1,000", "“Dollars”: this must be a number"),
        ("limits.dollars", "nan", "“Dollars”: this must be an ordinary number"),
        ("limits.steps", "20.000", "“Steps”: this must be a whole number"),
        ("planner.claude.price", "0,8 4", "“Price”: this has too many entries"),
        ("planner.claude.price", "3", "“Price”: this needs 2 entries."),
        ("planner.claude.price", "3 -1", "“Price”, entry 2: this must be at least 0"),
        ("planner.claude.base_url", "http://x:99999", "“Address”: The value is not an address"),
        ("link.port", "no-such-device", "“Port”: Nodkey cannot use that device"),
        ("server.names", "https://box.example", "as a bare host name"),
        ("server.names", "box.example:8443", "as a bare host name"),
    ],
)
@simulated
async def test_what_is_wrong_or_could_mean_two_things_is_refused_in_plain_words(start, key, text, told):
    async with start() as rig:
        assert told in (await save(rig, key, text)).json()["error"]["message"]
        assert not rig.site.presses.waiting and not (rig.data_dir / "settings.toml").exists()
