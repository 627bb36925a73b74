"""A fault in a file never keeps the page away or loosens anything, and the last good text can be put back."""

import asyncio

import pytest

from nodkey.config.parsed_files import settings_at_start
from nodkey.server.trial_settings import vetting
from tests.config.owner import confirm, patch, press, settings
from tests.run.virtual import simulated

GOOD = {
    "settings.toml": 'server.host = "0.0.0.0"\nlimits.steps = 7\nplanner.claude.api_key = "hush-key"\n',
    "policy.toml": '[[rules]]\nname = "No closing"\nthen = "refuse"\nchord = "ctrl+w"\n',
    "secrets.toml": 'bank = "hush-secret"\n',
}
RUN = {"task": "A test", "planner": "external"}


async def used_once(start, **files):
    for name, text in (GOOD | {"settings.toml": "limits.steps = 7\n"} | files).items():
        (start.data_dir / name).write_text(text)
    async with start() as rig:
        return await settings(rig)


async def put_back(rig, name, status):
    response = await rig.operator.post("/v1/settings/put-back", json={"file": name})
    assert response.status_code == status, response.text
    return response.text


def holding(folder, word):
    return [path.name for path in folder.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("name", "content", "told", "takes_a_press"),
    [
        *((name, bytes(60), "has zeros in place of its text", False) for name in GOOD),
        ("policy.toml", b"", "is empty", False),
        ("secrets.toml", b"", "is empty", True),  # Its owner may have emptied it.
        ("policy.toml", b"[[rules]]\nname = '\xc3" + bytes(9), "has zeros", True),
        ("settings.toml", b"limits.stepz = 1", "did you mean steps?", True),
        ("settings.toml", b"server = {certificate = 'no', private_key = 'no'}", "Cannot read", True),
        ("policy.toml", b"default = 'stricter'", "There is no policy profile", True),
    ],
)
@simulated
async def test_the_box_starts_tells_runs_nothing_and_puts_it_back(start, name, content, told, takes_a_press):
    before = await used_once(start)
    good = (path := start.data_dir / name).read_text()
    path.write_bytes(content)
    async with start() as rig:
        for page in ("/", "/setup/settings"):
            text = (await rig.operator.get(page)).text
            assert told in text and f"Put back the last good {name}" in text
        assert (now := await settings(rig))["faults"].keys() == {name} and now | {"faults": {}} == before
        assert told in (await rig.operator.post("/v1/runs", json=RUN)).json()["error"]["message"]
        assert (await rig.agent.post("/v1/settings/put-back", json={"file": name})).status_code == 403

        await put_back(rig, name, 202 if takes_a_press else 200)
        if takes_a_press:
            assert path.read_bytes() == content and await press(rig) == "confirmed"
        assert path.read_text() == good and not rig.site.alerts.shown
        assert (start.data_dir / f"copies/{name}.faulty-1").read_bytes() == content
        assert [change.pressed for change in await rig.site.live.changes.latest()] == [takes_a_press]
        await put_back(rig, name, 409)
        await rig.start()
    copies = start.data_dir / "copies"
    assert not any(each.stat().st_mode & 0o077 for each in (copies, *copies.iterdir()))


@simulated
async def test_a_press_does_not_cover_a_later_edit_nor_what_cannot_be_kept(start):
    await used_once(start)
    (path := start.data_dir / "policy.toml").write_text("broken")
    async with start() as rig:
        await put_back(rig, "policy.toml", 202)
        path.write_text("broken anew")
        assert await press(rig) == "failed" and path.read_text() == "broken anew"
        path.unlink()
        path.mkdir()
        assert "cannot keep" in await put_back(rig, "policy.toml", 409)


@pytest.mark.parametrize("name", GOOD)
@simulated
async def test_with_no_copy_it_starts_all_the_same_and_offers_nothing(start, name):
    (path := start.data_dir / name).write_bytes(bytes(9))
    async with start() as rig:
        page = (await rig.operator.get("/")).text
        assert f"{name} is damaged" in page and "Put back" not in page
        assert (await rig.operator.post("/v1/runs", json=RUN)).status_code == 422
        await put_back(rig, name, 409)
        path.write_text(GOOD[name].replace("0.0.0.0", "127.0.0.1"))
        await rig.start()
        assert rig.site.settings.record.keep_days == 90 and await rig.site.live.changes.latest() == []


@pytest.mark.parametrize("fault", ["stepz = 1", "steps = ", "steps = [", "= 3"])
def test_with_no_copy_the_page_is_where_the_file_says_and_no_run_is_erased(tmp_path, fault):
    (tmp_path / "settings.toml").write_text(
        f'[server]\nhost = "0.0.0.0"\n[limits]\n{fault}\n[record]\nkeep_days = 9999'
    )
    found = settings_at_start(tmp_path, vetting(tmp_path))
    assert found.server.host == "0.0.0.0" and found.record.keep_days >= 9999


@simulated
async def test_an_edit_while_nodkey_is_off_is_listed_once_and_a_deleted_file_is_no_fault(start):
    await used_once(start)
    (start.data_dir / "settings.toml").write_text("limits.steps = 8")
    (start.data_dir / "secrets.toml").unlink()
    for _ in range(2):
        async with start() as rig:
            (change,) = await rig.site.live.changes.latest()
            assert "not running" in change.by and not rig.site.alerts.shown
            assert change.changes == ["Limits › Steps: 7 → 8", "Secrets › “bank” is removed"]
    assert holding(start.data_dir, "hush") == []


@pytest.mark.parametrize("by_hand", [False, True])
@simulated
async def test_a_deleted_secret_or_key_is_in_no_copy(start, by_hand):
    key = 'planner.claude.api_key = "hush-key"\n'
    await used_once(start, **{"settings.toml": key})
    async with start() as rig:
        for name, text in (("settings.toml", key), ("secrets.toml", GOOD["secrets.toml"])):
            (start.data_dir / name).write_text(f"{text}broken")
            await put_back(rig, name, 202)
            assert await press(rig) == "confirmed"
        await patch(rig, {"limits": {"steps": 1}}, 200)
        assert len(holding(start.data_dir, "hush")) == 6
        if by_hand:
            for name in ("settings.toml", "secrets.toml"):
                (start.data_dir / name).write_text("# Nothing.")
            await asyncio.sleep(2)
        else:
            await confirm(rig, {"secrets": {"bank": None}, "planner": {"claude": {"api_key": None}}})
        assert holding(start.data_dir, "hush") == []
    async with start() as rig:  # A file that Nodkey itself emptied is no fault.
        assert (await settings(rig))["faults"] == {}
