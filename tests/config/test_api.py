"""GET and PATCH /v1/settings."""

import asyncio
import errno
import os
import tomllib

import pytest

from nodkey.record.database import RecordError
from tests.appliance.rig import key, typing
from tests.config.owner import LOOSER, confirm, patch, press, refusal, settings
from tests.run.conftest import planner  # noqa: F401
from tests.run.virtual import simulated

BY_HAND = """\
# My box.
[limits]
steps = 50  # Plenty.

# The model.
[planner.claude]
api_key = "hush-key"
base_url = "http://me:hush-password@127.0.0.1:1/v1"

[notify]
ntfy_url = "http://127.0.0.1:1/hush-topic"
token = "hush-token"
"""


@pytest.fixture
def file(start):
    (path := start.data_dir / "settings.toml").write_text(BY_HAND)
    (start.data_dir / "secrets.toml").write_text('bank = "hush-secret"')
    return path


@simulated
async def test_only_an_operator_reads_or_writes(start):
    async with start() as rig:
        for path in ("/v1/settings", "/v1/settings/changes", "/setup/settings", "/setup/guide", "/setup/checks"):
            assert (await rig.agent.get(path)).status_code == 403
        for path in ("/ui/access/phone", "/ui/access/agent", "/ui/settings", "/ui/guide/claude/test"):
            assert (await rig.agent.post(path)).status_code == 403
        await patch(rig, {"limits": {"steps": 1}}, 403, rig.agent)


@simulated
async def test_a_tightening_applies_at_once_and_touches_one_line(start, file):
    async with start() as rig:
        assert (await patch(rig, {"limits": {"steps": 9}}, 200))["limits"]["steps"] == 9
        assert rig.site.settings.limits.steps == 9
        assert file.read_text() == BY_HAND.replace("50", "9") and file.stat().st_mode & 0o777 == 0o600
        await asyncio.sleep(2)
        assert [change.by for change in await rig.site.live.changes.latest()] == ["Operator (operator 1)"]


@simulated
async def test_what_was_read_can_be_sent_back_and_changes_nothing(start, file):
    (start.data_dir / "policy.toml").write_text('[[rules]]\nname = "No"\nthen = "refuse"\nchord = "Ctrl+W"')
    async with start() as rig:
        assert await patch(rig, read := await settings(rig), 200) == read
        assert file.read_text() == BY_HAND and await rig.site.live.changes.latest() == []


@simulated
async def test_no_key_comes_back_on_any_page_in_any_error_or_in_the_record(start, file, caplog, monkeypatch):
    monkeypatch.setattr("nodkey.server.checkup.clock_is_synchronised", lambda: True)  # It starts a process.
    async with start() as rig:
        said = [await confirm(rig, {"secrets": {"mail": "hush-new"}, "planner": {"openai": {"api_key": "hush-2"}}})]
        for faulty in ({"secrets": {"a": "hush\nhush"}}, {"notify": {"ntfy_url": "hush"}}, {"secrets": ["hush"]}):
            said.append(await refusal(rig, faulty))
        tables = ("secrets", "notify", "planner", "planner&at=claude", "planner&at=openai")
        pages = ["/setup/guide/claude", "/setup/changes", "/setup/checks", *(f"/setup/settings?at={t}" for t in tables)]
        for path in ("/v1/settings", "/v1/settings/changes", *pages):
            said.append((await rig.operator.get(path)).raise_for_status().text)
        assert "hush" not in f"{said}{caplog.text}"
    assert all(b"hush" not in path.read_bytes() for path in start.data_dir.glob("nodkey.sqlite*"))


@pytest.mark.parametrize(
    "body",
    [
        lambda guess: {"secrets": {"bank": f"{guess}-secret"}},
        lambda guess: {"planner": {"claude": {"api_key": f"{guess}-key"}}},
        lambda guess: {"notify": {"ntfy_url": f"http://127.0.0.1:1/{guess}-topic"}},
        lambda guess: {"planner": {"claude": {"base_url": f"http://me:{guess}-password@127.0.0.1:1/v1"}}},
    ],
)
@simulated
async def test_a_right_guess_is_answered_as_a_wrong_one_is(start, file, body):
    async with start() as rig:
        answers = []
        for guess in ("hush", "mush"):
            answers.append((await patch(rig, body(guess), 202))["confirmation"]["changes"])
            await rig.operator.post("/v1/stop")
        assert answers[0] == answers[1]


@simulated
async def test_a_stored_key_never_follows_its_address(start, file, monkeypatch):
    elsewhere = "http://127.0.0.1:2"
    async with start() as rig:
        await confirm(rig, {"planner": {"claude": {"model": "claude-sonnet-5-6"}}})
        assert "hush-key" in file.read_text()
        read = await settings(rig)
        read["planner"]["claude"]["base_url"] = read["notify"]["ntfy_url"] = elsewhere
        removed = {"Models › Claude › API key is removed", "Notifications › Token is removed"}
        assert removed < set(await confirm(rig, read))
        assert "hush" not in file.read_text()

        await confirm(rig, {"planner": {"proxy": {"url": elsewhere, "host_id": "desk", "token": "hush"}}})
        assert "Give it again" in await refusal(rig, {"planner": {"proxy": {"url": f"{elsewhere}/other"}}})

        monkeypatch.setenv("OPENAI_API_KEY", "hush")
        assert "OPENAI_API_KEY is never sent" in await refusal(rig, {"planner": {"openai": {"base_url": elsewhere}}})
        await confirm(rig, {"planner": {"openai": {"base_url": elsewhere, "api_key": "mine"}}})
        assert "OPENAI_API_KEY is never sent" in await refusal(rig, {"planner": {"openai": {"api_key": None}}})


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ({"limits": {"stepz": 1}}, "limits.stepz: unknown key; did you mean steps?"),
        ({"limits": {"steps": 5, "dollars": -1}}, "limits.dollars: this must be greater than 0"),
        ({"limits": {"steps": True}}, "limits.steps: this must be a number"),
        ({"link": {"port": "no-such-device"}}, "cannot use that device"),
        ({"limits": 5}, "limits: "),
        ({"capture": {"resolution": "big"}}, "as in 1920x1080"),
        ({"planner": {"local": {"model": "m"}}}, "planner.local.base_url: this is required"),
        ({"planner": {"claude": {"base_url": "ftp://x"}}}, "begins with http:// or https://"),
        ({"planner": {"claude": {"base_url": "http://x:99999"}}}, "is not an address"),
        ({"planner": {"openai": {"api_key": "**********"}}}, "only stands for what is hidden"),
        ({"target": {"layout": "klingon"}}, "klingon"),
        ({"server": {"names": ["a", None]}}, "cannot be written"),
        ({"server": {"certificate": "nothing.pem", "private_key": "nothing.pem"}}, "Cannot read"),
        ({"policy": {"default": "carful"}}, "Did you mean careful?"),
        ({"policy": None}, "Give a table"),
        ({"limits": {"steps": 5}, "policy": {"rules": [{"name": "x", "then": "ask"}]}}, "a rule needs"),
        ({"secrets": {"long": "x" * 300_000}}, "larger than 256 KiB"),
    ],
)
@simulated
async def test_a_faulty_patch_is_refused_in_words_and_changes_nothing(start, file, body, told):
    async with start() as rig:
        before = await settings(rig)
        assert told in await refusal(rig, body)
        assert await settings(rig) == before and file.read_text() == BY_HAND


@simulated
async def test_an_edit_by_hand_while_a_change_waits_is_kept(start, file):
    async with start() as rig:
        await patch(rig, LOOSER, 202)
        file.write_text(f"{BY_HAND}[record]\nkeep_days = 7  # By hand.\n")
        assert await press(rig) == "confirmed"
        assert file.read_text() == f"{BY_HAND.replace('50', '999')}[record]\nkeep_days = 7  # By hand.\n"
        assert (rig.site.settings.record.keep_days, rig.site.settings.limits.steps) == (7, 999)


@pytest.mark.parametrize("line", ["steps = 51", "steps = ="])
@simulated
async def test_one_that_touches_the_same_key_or_is_faulty_is_not_overwritten(start, file, line):
    async with start() as rig:
        await patch(rig, LOOSER, 202)
        file.write_text(by_hand := BY_HAND.replace("steps = 50", line))
        assert await press(rig) == "failed" and file.read_text() == by_hand


@simulated
async def test_a_change_that_cannot_be_written_or_recorded_is_not_made(start, file, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def unrecorded(*_):
        raise RecordError("full")

    async with start() as rig:
        monkeypatch.setattr(os, "fsync", full)
        assert "No space left" in await refusal(rig, {"limits": {"steps": 9}}, 503)
        assert await rig.site.live.changes.latest() == []
        monkeypatch.undo()
        monkeypatch.setattr(os, "replace", full)
        assert "Nothing was changed" in await refusal(rig, {"limits": {"steps": 9}}, 503)
        assert "That change failed" in (await rig.site.live.changes.latest())[0].changes[0]
        monkeypatch.undo()
        monkeypatch.setattr(rig.site.live.changes, "add", unrecorded)
        await patch(rig, {"limits": {"steps": 9}}, 503)
        assert file.read_text() == BY_HAND and (await settings(rig))["limits"]["steps"] == 50


@simulated
async def test_a_linked_file_stays_a_link(start, file, tmp_path):
    file.symlink_to(kept := file.rename(tmp_path / "kept.toml"))
    async with start() as rig:
        await patch(rig, {"limits": {"steps": 9}}, 200)
    assert file.is_symlink() and tomllib.loads(kept.read_text())["limits"] == {"steps": 9}


@simulated
async def test_the_next_run_has_the_new_rule_and_the_new_secret(start):
    async with start() as rig:
        await patch(rig, {"policy": {"rules": [{"name": "No closing", "then": "refuse", "chord": "ctrl+w"}]}}, 200)
        await confirm(rig, {"secrets": {"my bank": "s3cret"}})
        await rig.start()
        assert await rig.statuses(await rig.propose(key("ctrl+w"))) == ["refused"]
        await rig.do({"type": "secret", "name": "my bank"})
        assert await rig.typed() == "s3cret"


@simulated
async def test_a_rule_for_a_built_in_profile_leaves_the_rest_of_it(start):
    rules = [{"name": "No closing", "then": "refuse", "chord": ["ctrl+w"]}]
    async with start() as rig:
        relaxed = (await settings(rig))["policy"]["profiles"]["relaxed"]
        after = await patch(rig, {"policy": {"profiles": {"relaxed": {"rules": rules}}}}, 200)
        assert after["policy"]["profiles"]["relaxed"] == relaxed | {"low_risk": "allow", "rules": rules}


@simulated
async def test_withdrawing_consent_ends_a_models_run(start, planner):  # noqa: F811
    async with start() as rig:
        await confirm(rig, {"planner": {"consent_to_send_screenshots": True}})
        await rig.start(planner="claude")
        planner.propose(typing("a"))
        await rig.card()
        await patch(rig, {"planner": {"consent_to_send_screenshots": False}}, 200)
        assert (await rig.reaches("failed"))["reason"] == "consent_withdrawn"


@simulated
async def test_the_guide_sets_up_no_reviewer_that_could_not_be_used_and_offers_no_profile_without_one(start):
    async with start() as rig:
        (await rig.operator.post("/ui/guide/claude", data={"was": "{}"})).raise_for_status()
        after = await settings(rig)
        assert after["planner"]["reviewer"] is after["confirmation"] is None
        assert "needs a reviewer" in (await rig.operator.post("/ui/profile", data={"profile": "reviewed"})).text


@simulated
async def test_a_rule_added_to_the_profile_reviewed_leaves_it_relying_on_its_reviewer(start):
    async with start() as rig:
        rules = [{"name": "No", "then": "refuse", "chord": "ctrl+w"}]
        await patch(rig, {"policy": {"profiles": {"reviewed": {"rules": rules}}}}, 200)
        profile = rig.site.live.policy.profile("reviewed")
        assert (profile.rely_on_reviewer, profile.low_risk, len(profile.rules)) == (True, "allow", 1)
