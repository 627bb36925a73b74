"""A change is answered as done only if what is in force is what was asked."""

import asyncio
import json

import pytest

from tests.appliance.rig import key, typing
from tests.config.owner import confirm, patch, refusal, settings
from tests.run.virtual import simulated

DEAD = {"name": "Never", "then": "refuse", "action": ["type"], "label": ["Password"]}
NO_CLOSING = {"name": "No closing", "then": "refuse", "chord": ["ctrl+w"]}


async def save(rig, table, was, **fields):
    """The page that a form leads to, or its refusal."""
    data = {"was": json.dumps(was)} | {f"set.{name}": value for name, value in fields.items()}
    response = await rig.operator.post("/ui/settings", params={"at": table}, data=data)
    target = response.headers.get("HX-Redirect")
    return (await rig.operator.get(target)).text if target else response.text


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        ({"target": {"layout": "de"}, "limits": {"steps": 5}}, 409, "calibrate again"),
        ({"policy": {"profiles": {"relaxed": None}}}, 422, "relaxed is built in"),
        ({"policy": {"rules": [DEAD]}}, 422, "“Never” can never match"),
        ({"policy": {"profiles": {"mine": {"rules": [DEAD]}}}}, 422, "“Never” can never match"),
        ({"policy": {"rules": [{"name": "a", "then": "refuse", "text": "D:\tax\new"}]}}, 422, "a Tab or an Enter"),
        ({"secrets": {"bank": "ab\bcd"}}, 422, "control character"),
        ({"limits": {"stepz": None}}, 422, "limits.stepz: unknown key"),
    ],
)
@simulated
async def test_what_would_have_no_effect_is_refused(start, body, status, told):
    async with start() as rig:
        before = await settings(rig)
        assert told in await refusal(rig, body, status)
        assert await settings(rig) == before and not [*start.data_dir.glob("*.toml")]


@simulated
async def test_the_page_says_saved_only_then(start):
    async with start() as rig:
        assert "calibrate again" in await save(rig, ["target"], {"layout": "us"}, layout="de")
        assert "set.layout" not in (await rig.operator.get("/setup/settings?at=target")).text
        assert "Nothing was changed" in await save(rig, ["limits"], {"steps": 300}, steps="")
        assert "Saved." in await save(rig, ["limits"], {"steps": 300}, steps="9")
        await rig.start()
        assert "Saved for the next run" in await save(rig, ["limits"], {"steps": 9}, steps="8")
        await rig.post("cancel")
        rig.site.preferences.calibration = None
        assert "Saved." in await save(rig, ["target"], {"layout": "us"}, layout="de")


@simulated
async def test_a_built_in_profile_can_only_be_reset(start):
    page = "/setup/settings?at=policy&at=profiles&at=relaxed"
    async with start() as rig:
        assert "settings/remove" not in (await rig.operator.get(page)).text
        await patch(rig, {"policy": {"profiles": {"relaxed": {"low_risk": "ask"}}}}, 200)
        assert "Reset to the built-in one" in (await rig.operator.get(page)).text
        changes = await confirm(rig, {"policy": {"profiles": {"relaxed": None}}})
        assert changes == ["Rules › Profiles › “relaxed” › Low-risk steps: Ask → Allow"]


@simulated
async def test_a_dead_rule_in_the_file_blocks_no_other_edit_and_can_be_mended(start):
    (start.data_dir / "policy.toml").write_text('[[rules]]\nname = "All"\nthen = "ask"\naction = "key"\nchord = []\n')
    async with start() as rig:
        (dead,) = (await settings(rig))["policy"]["rules"]
        await patch(rig, {"policy": {"rules": [NO_CLOSING, dead]}}, 200)
        assert "ignores an empty list" in rig.site.alerts.shown["policy.toml"]
        await patch(rig, {"policy": {"rules": [NO_CLOSING, dead | {"name": "Keys"}]}}, 200)
        assert not rig.site.alerts.shown


@simulated
async def test_a_new_rule_holds_for_the_run_under_way_and_for_its_open_card(start):
    async with start() as rig:
        await rig.start()
        await patch(rig, {"policy": {"profiles": {"relaxed": {"rules": [NO_CLOSING]}}}}, 200)  # Not this run's.
        assert await rig.do(typing("a")) == ["done"]
        await rig.propose(key("ctrl+w"))
        card, sent = await rig.card(), await rig.inputs()
        await patch(rig, {"policy": {"rules": [NO_CLOSING]}}, 200)
        assert (await rig.decide(card)).status_code == 409
        assert (await rig.reaches("paused"))["reason"] == "rules_changed"
        await rig.post("resume")
        await rig.arm()
        assert await rig.statuses(await rig.propose(key("ctrl+w"))) == ["refused"]
        assert await rig.inputs() == sent


@pytest.mark.parametrize(("name", "reason"), [("secrets.toml", "secrets_changed"), ("policy.toml", "profile_removed")])
@simulated
async def test_a_run_ends_when_its_secret_or_its_profile_is_taken_away(start, name, reason):
    (start.data_dir / "secrets.toml").write_text('bank = "hush"')
    (start.data_dir / "policy.toml").write_text("[profiles.mine]")
    async with start() as rig:
        await rig.start(profile="mine")
        (start.data_dir / name).unlink()
        assert (await rig.reaches("failed"))["reason"] == reason


@simulated
async def test_a_run_ends_when_its_profile_is_no_longer_the_default(start):
    (start.data_dir / "policy.toml").write_text('default = "relaxed"')
    async with start() as rig:
        await rig.start()
        await patch(rig, {"policy": {"default": "careful"}}, 200)
        assert (await rig.reaches("failed"))["reason"] == "default_changed"


@simulated
async def test_a_new_secret_spares_a_result_until_it_is_sent_back(start):
    async with start() as rig:
        await rig.start()
        await rig.post("finish")
        await rig.reaches("awaiting_review")
        (start.data_dir / "secrets.toml").write_text('bank = "hush"')
        await asyncio.sleep(2)
        assert (await rig.run())["state"] == "awaiting_review"
        await rig.post("steer", note="Once more")
        assert (await rig.reaches("failed"))["reason"] == "secrets_changed"


@simulated
async def test_nothing_is_armed_while_a_file_has_a_fault(start):
    async with start() as rig:
        await rig.start(arm=False)
        (file := start.data_dir / "policy.toml").write_text("defualt = 'careful'")
        await rig.reaches("paused")
        await rig.bench.press("arm")
        await rig.post("resume")
        await asyncio.sleep(1)
        assert (await rig.run())["reason"] == "file_faulty" and not (await rig.status())["armed"]
        file.write_text("default = 'careful'")
        await asyncio.sleep(2)
        await rig.post("resume")
        await rig.arm()
        assert await rig.do(typing("a")) == ["done"]
