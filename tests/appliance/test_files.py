"""What the page says about the owner's files."""

from tests.appliance.rig import running

DEAD = '[[rules]]\nname = "No passwords"\nthen = "refuse"\naction = "type"\nlabel = "Password"\n'


async def test_the_box_starts_on_a_dead_rule_and_the_page_follows_the_files(bench, tmp_path):
    data, policy = tmp_path / "data", tmp_path / "data/policy.toml"
    data.mkdir()
    policy.write_text(DEAD)
    async with running(bench, data) as rig:
        assert "policy.toml, line 4" in (await rig.operator.get("/")).text

        policy.unlink()
        policy.symlink_to("gone.toml")
        (data / "routines").symlink_to("lost")
        refusal = await rig.operator.post("/v1/runs", json={"task": "A test", "planner": "external"})
        assert refusal.status_code == 422 and "policy.toml is a link to gone.toml" in refusal.text
        page = (await rig.operator.get("/")).text
        assert "STOP" in page and "is a link to gone.toml" in page and "routines is a link to lost" in page

        (data / "gone.toml").write_text(DEAD.replace('"type"', '"click"'))
        (data / "lost").mkdir()
        page = (await rig.operator.get("/")).text
        assert "policy.toml" not in page and "is a link" not in page
