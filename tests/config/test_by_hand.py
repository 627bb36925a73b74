"""An edit of a file applies while Nodkey runs, and is recorded. A faulty one changes nothing."""

import asyncio

from tests.appliance.rig import typing, until
from tests.run.virtual import simulated


@simulated
async def test_the_next_run_has_the_new_limit_and_the_one_under_way_keeps_its_own(start):
    async with start() as rig:
        await rig.start()
        (rig.data_dir / "settings.toml").write_text("limits.steps = 1")
        await until(lambda: rig.site.settings.limits.steps == 1)
        assert [await rig.do(typing(letter)) for letter in "ab"] == [["done"], ["done"]]
        await rig.post("cancel")
        await rig.start()
        await rig.do(typing("c"))
        await rig.propose(typing("d"))
        assert (await rig.reaches("failed"))["reason"] == "step_limit"
        (change,) = await rig.site.live.changes.latest()
        assert (change.by, change.changes) == ("An edit by hand", ["Limits › Steps: 300 → 1"])


@simulated
async def test_a_faulty_edit_is_told_and_the_earlier_settings_hold_until_it_is_mended(start):
    (path := start.data_dir / "settings.toml").write_text("limits.steps = 7")
    async with start(limits={"steps": 7}) as rig:
        path.write_text("limits.stepz = 9")
        told = await until(lambda: rig.site.alerts.shown.get("settings.toml"))
        assert "line 1: limits.stepz: unknown key; did you mean steps?" in told
        assert rig.site.settings.limits.steps == 7
        path.write_text("limits.steps = 9")
        await until(lambda: not rig.site.alerts.shown)
        assert rig.site.settings.limits.steps == 9


@simulated
async def test_a_file_that_an_editor_empties_for_a_moment_is_not_taken_for_empty(start):
    (path := start.data_dir / "settings.toml").write_text("limits.steps = 7")
    async with start(limits={"steps": 7}) as rig:
        path.write_text("")
        looking = asyncio.create_task(rig.site.live.refresh())
        await asyncio.sleep(0.1)
        path.write_text("limits.steps = 7  # Enough.")
        await looking
        assert await rig.site.live.changes.latest() == []


@simulated
async def test_the_record_and_the_log_name_a_secret_and_never_hold_it(start, caplog):
    async with start() as rig:
        (rig.data_dir / "secrets.toml").write_text('bank = "hush1"')
        (rig.data_dir / "settings.toml").write_text(
            'notify.ntfy_url = "http://127.0.0.1/hush2"\n'
            'planner.claude = {api_key = "hush3", base_url = "http://me:hush4@127.0.0.1/v1?key=hush5"}'
        )
        (change,) = await until(rig.site.live.changes.latest)
        assert sorted(change.changes) == [
            "Models › Claude › API key is set",
            "Models › Claude › Address: not set → “http://**********@127.0.0.1/v1?**********”",
            "Notifications › ntfy address is set",
            "Secrets › “bank” is set",
        ]
    assert "“bank”" in caplog.text and "hush" not in caplog.text


@simulated
async def test_a_job_that_follows_a_table_starts_afresh_only_when_that_table_changes(start):
    async def job(limits):
        seen.append(limits.steps)
        await asyncio.Event().wait()

    seen = []
    async with start() as rig:
        following = asyncio.create_task(rig.site.live.follow(lambda now: now.limits, job))
        for text in ("record.keep_days = 100", "limits.steps = 5"):
            (rig.data_dir / "settings.toml").write_text(text)
            await asyncio.sleep(2)
        following.cancel()
    assert seen == [300, 5]
