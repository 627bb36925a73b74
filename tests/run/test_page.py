"""What the page says, held against what is so."""

import html

import pytest

from nodkey.screen.liveness import NoPicture
from tests.appliance.rig import typing, until
from tests.routines.test_appliance import begin, put
from tests.run.virtual import simulated

DEAD_RULE = '[[rules]]\nname = "Never"\nthen = "refuse"\naction = ["type"]\nlabel = ["Pay"]\n'
ROUTINE = 'title = "Greet"\nsteps = [{ type = "Hello" }]'


async def page(rig):
    return html.unescape((await rig.operator.get("/")).text)


def lose_picture(rig, patch):
    def picture():
        raise NoPicture("no_signal")

    patch.setattr(rig.site.capture, "picture", picture)
    patch.setattr(rig.site.capture, "latest", lambda: None)
    patch.setattr(rig.site.capture, "problem", lambda: NoPicture("no_signal").message)


@simulated
async def test_a_lost_picture_is_told_while_it_lasts_and_leaves_stop_on_every_page(start, monkeypatch):
    async with start() as rig:
        await rig.start()
        with monkeypatch.context() as patch:
            lose_picture(rig, patch)
            await rig.reaches("paused")
            assert (await page(rig)).count("has no signal") == 1 and "It is back" not in await page(rig)
            for path in ("/setup/regions", "/history/unknown"):
                assert ">STOP<" in (await rig.operator.get(path, headers={"Accept": "text/html"})).text
        assert "has no signal" not in await page(rig) and "It is back" in await page(rig)
        assert "STOP" not in (await rig.agent.get("/setup/regions", headers={"Accept": "text/html"})).text


@simulated
async def test_with_no_board_nobody_is_told_to_press_arm(start):
    async with start() as rig:
        await rig.start()
        start.world.up.cut()
        await rig.reaches("paused")
        problem = await until(lambda: rig.site.board.status.problem)
        assert problem in await page(rig)
        await rig.post("resume")
        assert "Waiting for the board" in await page(rig) and "Press ARM" not in await page(rig)

        start.world.up.mend()
        await until(lambda: rig.site.board.status.connected)
        assert problem not in await page(rig) and "Press ARM" in await page(rig)


@pytest.mark.parametrize("how", ["/v1/stop", "{run}/pause"])
@simulated
async def test_a_text_that_was_cut_short_says_how_much_went_out(start, how):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("word " * 100))
        await rig.approve()
        await until(lambda: rig.live.sender.progress)
        await rig.operator.post(how.format(run=rig.path))
        await until(lambda: rig.live.inbox.find(1).outcomes)
        assert f"Stopped after sending {len(await rig.typed())} of the 500 characters" in await page(rig)


@pytest.mark.parametrize(
    ("request_", "offered"), [({"planner": "external"}, True), ({"planner": "routine", "routine": "greet"}, False)]
)
@simulated
async def test_continuing_is_offered_only_where_it_works(start, request_, offered):
    async with start() as rig:
        await rig.operator.put("/v1/routines/greet", json={"text": ROUTINE})
        await rig.start(arm=False, **request_)
        interrupted = rig.id
    async with start() as rig:
        assert ("Continue from a summary" in await page(rig)) == offered
        assert (await rig.operator.post(f"/ui/runs/{interrupted}/resume")).is_success == offered


@simulated
async def test_a_dismissed_warning_returns_only_when_the_rules_change(start):
    async def dismiss():
        await rig.operator.post("/ui/alerts/dismiss", data={"topic": "policy.toml"})

    policy = start.data_dir / "policy.toml"
    policy.write_text(DEAD_RULE)
    async with start() as rig:
        assert "can never match" in await page(rig)
        await dismiss()
        await rig.start(arm=False)
        assert "can never match" not in await page(rig)
        for between in ("# None.", DEAD_RULE.replace("Never", "Other"), "broken"):
            policy.write_text(between)
            assert ("policy.toml" in await page(rig)) == (between != "# None.")
            policy.write_text(DEAD_RULE)
            assert "“Never” can never match" in await page(rig)
            await dismiss()


@simulated
async def test_a_form_is_refused_in_plain_words(start):
    async def refusal(path, **fields):
        response = await rig.operator.post(path, data=fields, headers={"HX-Request": "true"})
        assert response.status_code == 422
        return response.text

    async with start() as rig:
        assert "“Task”: This cannot be empty." in await refusal("/ui/runs", task="  ")
        assert "“Task”: This is missing." in await refusal("/ui/runs", planner="manual")
        assert "“X”: This must be a whole number" in await refusal("/ui/regions/add", x="a", y=1, width=1, height=1)
        await rig.start(planner="manual")
        at = f"/ui/runs/{rig.id}"
        assert "at most 10,000 characters" in await refusal(f"{at}/action", type="type", text="a" * 10_001)
        assert "“X”: This must be at least 0" in await refusal(f"{at}/action", gesture="Click", x=-1, y=0)
        assert "whole number for to x" in await refusal(f"{at}/action", gesture="Drag", x=1, y=0)
        assert "“Text”: a secret is one line" in await refusal(f"{at}/hidden", text="a\tb")


@pytest.mark.parametrize("written", ["DE", "de "])
@simulated
async def test_a_layout_is_known_in_capitals_or_with_a_space(start, written):
    async with start() as rig:
        assert (await rig.operator.post("/ui/calibration", data={"layout": written})).is_success
        assert rig.live.config.calibration.target.layout == "de"


@simulated
async def test_a_denied_replay_is_not_headed_failed(start):
    async with start() as rig:
        await put(rig, ROUTINE)
        await begin(rig)
        await rig.decide(await rig.card(), approve=False)
        await rig.reaches("failed")
        assert "<h2>Denied</h2>" in await page(rig)
